// Package measure times commands and prints the tables that the benchmarks share.
package measure

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// Cost is what one run of a command took.
type Cost struct {
	Wall    time.Duration
	CPU     time.Duration
	PeakMiB float64
}

// Run runs a command once, discarding its output.
func Run(argv ...string) (Cost, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return Cost{}, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return CostOf(cmd.ProcessState, time.Since(start)), nil
}

// CostOf reads the cost of a process that has ended.
func CostOf(state *os.ProcessState, wall time.Duration) Cost {
	return Cost{Wall: wall, CPU: state.UserTime() + state.SystemTime(), PeakMiB: peakMiB(state)}
}

// Compare runs the commands in turn, rounds times over, so that all meet the
// same load, and returns the run of median wall time for each.
func Compare(rounds int, commands ...[]string) ([]Cost, error) {
	runs := make([][]Cost, len(commands))
	for range rounds {
		for i, argv := range commands {
			cost, err := Run(argv...)
			if err != nil {
				return nil, err
			}
			runs[i] = append(runs[i], cost)
		}
	}
	medians := make([]Cost, len(commands))
	for i := range runs {
		medians[i] = Median(runs[i])
	}
	return medians, nil
}

// Median returns the run of median wall time.
func Median(runs []Cost) Cost {
	sorted := slices.SortedFunc(slices.Values(runs), func(a, b Cost) int { return cmp.Compare(a.Wall, b.Wall) })
	return sorted[len(sorted)/2]
}

// Header starts a Markdown table.
func Header(columns ...string) {
	fmt.Println()
	Row(columns...)
	fmt.Println("|" + strings.Repeat("---|", len(columns)))
}

// Row prints one row of the table.
func Row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// GrowthHeader starts a table of Growth's rows.
func GrowthHeader() { Header("At ten times the input", "Time", "CPU", "Peak memory", "Target", "") }

// Growth prints how the cost grew from one input to ten times as much.
func Growth(name string, one, ten Cost) {
	wall, cpu, memory := ten.Wall.Seconds()/one.Wall.Seconds(), ten.CPU.Seconds()/one.CPU.Seconds(), ten.PeakMiB/one.PeakMiB
	Row(name, fmt.Sprintf("%.1f", wall), fmt.Sprintf("%.1f", cpu), fmt.Sprintf("%.1f", memory), "at most 12", Verdict(wall <= 12 && memory <= 12))
}

// Verdict words whether a target was met.
func Verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

// Must ends the benchmark on an error.
func Must[T any](v T, err error) T {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	return v
}
