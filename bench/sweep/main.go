// Command sweep runs `rea analyze` on every executable and library under some
// folders, and decompiles a sample of each. The files are only read. Each run is
// capped in memory and time, and any panic, hang or runaway makes the sweep fail.
//
//	go run ./bench/sweep [flags] [FOLDER|FILE ...]
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"rea/bench/measure"
	"rea/internal/testenv"
)

func main() {
	memory := flag.Int64("memory", 3072, "the cap on each run's memory, in MiB")
	cpu := flag.Duration("cpu", 5*time.Minute, "the cap on each run's CPU time")
	sample := flag.Int("sample", 8, "how many functions of each file to draw, beside its largest and main")
	seed := flag.Uint64("seed", 1, "chooses the sample")
	skip := flag.Int("skip", 0, "leave out this many of the smallest files, to resume a sweep")
	flag.Parse()
	roots := flag.Args()
	if len(roots) == 0 {
		roots = []string{"/usr", "/opt", "/bin", "/sbin", "/lib"}
	}
	home := measure.Must(os.MkdirTemp("", "rea-sweep-"))
	s := sweeper{
		rea: measure.Must(testenv.BuildRea()), home: home, sample: *sample, seed: *seed,
		caps: testenv.Caps{Memory: *memory << 20, CPU: *cpu},
	}
	found := binaries(roots)
	var results []result
	for i := *skip; i < len(found); i++ {
		r := s.examine(found[i])
		for _, f := range r.findings {
			fmt.Printf("%s: %s: %s\n", f.kind, r.path, f.text)
		}
		if results = append(results, r); i%100 == 0 || r.size > 16<<20 {
			fmt.Fprintf(os.Stderr, "%d of %d: %s, %.1f s, %.0f MiB\n", i+1, len(found), r.path, r.cpu.Seconds(), r.peakMiB)
		}
	}
	os.RemoveAll(home)
	if faults := report(results); faults > 0 || len(results) == 0 {
		os.Exit(1)
	}
}

// report prints the totals, and returns how many findings are faults of rea.
func report(results []result) (faults int) {
	var size int64
	var cpu time.Duration
	decompiled, kinds := 0, map[kind]int{}
	for _, r := range results {
		size, cpu, decompiled = size+r.size, cpu+r.cpu, decompiled+r.decompiled
		for _, f := range r.findings {
			kinds[f.kind]++
		}
	}
	measure.Header("Total", "")
	measure.Row("Files", fmt.Sprintf("%d, of %d MiB", len(results), size>>20))
	measure.Row("Functions decompiled", strconv.Itoa(decompiled))
	measure.Row("CPU time", cpu.Round(time.Second).String())
	for _, k := range []kind{panicked, hung, outOfMemory, failed, refused} {
		measure.Row(string(k), strconv.Itoa(kinds[k]))
		if k != refused {
			faults += kinds[k]
		}
	}
	const floor = 4 << 20 // below it, the cost of starting would decide
	for _, order := range []struct {
		title string
		by    func(result) float64
	}{
		{"Most memory", func(r result) float64 { return r.peakMiB }},
		{"Most memory for its size", func(r result) float64 { return r.peakMiB / float64(r.size+floor) }},
		{"Most time for its size", func(r result) float64 { return r.cpu.Seconds() / float64(r.size+floor) }},
	} {
		slices.SortFunc(results, func(a, b result) int { return cmp.Compare(order.by(b), order.by(a)) })
		measure.Header(order.title, "Size", "CPU time", "Peak memory")
		for _, r := range results[:min(5, len(results))] {
			measure.Row(r.path, fmt.Sprintf("%.1f MiB", float64(r.size)/(1<<20)), fmt.Sprintf("%.1f s", r.cpu.Seconds()), fmt.Sprintf("%.0f MiB", r.peakMiB))
		}
	}
	return faults
}
