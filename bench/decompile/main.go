// Decompile measures the decompiler on real programs: how many functions of
// zlib and SQLite compile, whether all of git decompiles, how many prototypes
// match their headers, the time that SQLite takes beside objdump -d, and what
// ten times the input costs.
//
//	go run ./bench/decompile                               # every figure
//	go run ./bench/decompile -part compile -sample 100 -errors 10
//	go run ./bench/decompile -part survive FILE...         # other programs
//	go run ./bench/decompile -source sqlite3_step FILE     # one function's file
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"rea/bench/measure"
	"rea/internal/testenv"
)

const (
	goalCompile = 0.90
	goalTime    = 5 // times that of objdump
)

func systemLibrary(name string) string {
	paths, _ := filepath.Glob("/usr/lib/*-linux-gnu/" + name)
	if len(paths) == 0 {
		measure.Must(0, fmt.Errorf("%s is not installed; run `make deps`", name))
	}
	return paths[0]
}

// filesOr returns the files named on the command line, or else the usual ones.
func filesOr(usual func() []string) []string {
	if flag.NArg() > 0 {
		return flag.Args()
	}
	return usual()
}

func main() {
	part := flag.String("part", "all", "compile, survive, prototypes, time, scale or all")
	sample := flag.Int("sample", 0, "take only this many functions of each file, chosen by -seed")
	seed := flag.Uint64("seed", 1, "chooses the sample")
	groups := flag.Int("errors", 0, "list this many of the commonest errors, each with its smallest example")
	source := flag.String("source", "", "print the C file of this function, by name or as sub_ADDRESS")
	flag.Parse()
	if !slices.Contains([]string{"compile", "survive", "prototypes", "time", "scale", "all"}, *part) || *source != "" && flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	switch {
	case *source != "":
		printSource(open(flag.Arg(0)), *source)
		return
	}
	sqlite := func() []string { return []string{systemLibrary("libsqlite3.so.0")} }
	// These go first: a child's peak memory is never below that of this process when it was started.
	if *part == "scale" || *part == "all" {
		reportScale()
	}
	if *part == "time" || *part == "all" {
		reportTime(filesOr(sqlite))
	}
	if *part == "compile" || *part == "all" {
		files := filesOr(func() []string { return append([]string{systemLibrary("libz.so.1")}, sqlite()...) })
		report("Compile", goalCompile, files, *sample, *seed, *groups, compiles)
	}
	if *part == "survive" || *part == "all" {
		files := filesOr(func() []string { return []string{measure.Must(exec.LookPath("git"))} })
		report("Decompile with no error", 1, files, *sample, *seed, *groups, nil)
	}
	if *part == "prototypes" || *part == "all" {
		reportPrototypes(*groups)
	}
}

func printSource(s *subject, name string) {
	entries := s.program.Lookup(name)
	if len(entries) == 0 {
		measure.Must(0, errors.New("no function has that name"))
	}
	fmt.Print(measure.Must(s.decompiler.Function(context.Background(), entries[0])).Source())
}

func report(title string, goal float64, files []string, sample int, seed uint64, groups int, check func(source string) error) {
	measure.Header("File", "Functions", title, "Gotos a function", "Slowest", "Goal")
	var all []outcome
	for _, path := range files {
		s := open(path)
		outcomes := s.each(s.functions(sample, seed), check)
		var good, gotos int
		var slowest outcome
		for _, o := range outcomes {
			if gotos += o.gotos; o.err == nil {
				good++
			}
			if o.took > slowest.took {
				slowest = o
			}
		}
		n := float64(len(outcomes))
		measure.Row(filepath.Base(path), fmt.Sprint(n), fmt.Sprintf("%d (%.1f%%)", good, 100*float64(good)/n), fmt.Sprintf("%.2f", float64(gotos)/n),
			fmt.Sprint(slowest.name, ", ", slowest.took.Round(time.Millisecond)), fmt.Sprintf("%.0f%%: %s", 100*goal, measure.Verdict(float64(good)/n >= goal)))
		all = append(all, outcomes...)
	}
	printErrors(all, groups)
}

func reportTime(files []string) {
	measure.Header("File", "Functions", "Decompile all", "CPU", "Peak", "objdump -d", "Ratio", "Goal")
	for _, path := range files {
		costs := measure.Must(measure.Compare(3, []string{measure.Must(testenv.BuildRea()), "decompile", path, "--all"}, []string{"objdump", "-d", path}))
		ours, theirs := costs[0], costs[1]
		ratio := ours.Wall.Seconds() / theirs.Wall.Seconds()
		measure.Row(filepath.Base(path), fmt.Sprint(len(open(path).functions(0, 0))), fmt.Sprintf("%.2f s", ours.Wall.Seconds()), fmt.Sprintf("%.2f s", ours.CPU.Seconds()),
			fmt.Sprintf("%.0f MiB", ours.PeakMiB), fmt.Sprintf("%.2f s", theirs.Wall.Seconds()), fmt.Sprintf("%.1f", ratio), fmt.Sprintf("at most %d: %s", goalTime, measure.Verdict(ratio <= goalTime)))
	}
}
