// Command all runs every benchmark, or those that it is given, and says which missed a target.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"rea/bench/measure"
	"rea/internal/testenv"
)

// benchmarks finds the programs beside this one.
func benchmarks() (names []string) {
	for _, path := range measure.Must(filepath.Glob(filepath.Join(testenv.Root(), "bench", "*", "main.go"))) {
		names = append(names, filepath.Base(filepath.Dir(path)))
	}
	// The sweep is no measurement, and takes as long as the system is large.
	return slices.DeleteFunc(names, func(name string) bool { return name == "all" || name == "sweep" })
}

func run(name, profiles string) (verdict string) {
	fmt.Printf("\n## %s\n", name)
	cmd := exec.Command("go", "run", "./bench/"+name)
	if name == "roundtrip" {
		cmd.Args = append(cmd.Args, "-all")
	}
	if profiles != "" {
		folder := measure.Must(filepath.Abs(filepath.Join(profiles, name)))
		measure.Must(0, os.MkdirAll(folder, 0o755))
		cmd.Env = append(os.Environ(), "REA_PROFILE="+folder)
	}
	var out bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = testenv.Root(), io.MultiWriter(os.Stdout, &out), os.Stderr
	if err := cmd.Run(); err != nil {
		return "FAILED: " + err.Error()
	}
	return measure.Verdict(!bytes.Contains(out.Bytes(), []byte(measure.Verdict(false))))
}

func main() {
	profiles := flag.String("profile", "", "keep a CPU profile of each rea process below this `folder`")
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = benchmarks()
	}
	var rows [][]string
	for _, name := range names {
		start := time.Now()
		verdict := run(name, *profiles)
		rows = append(rows, []string{name, time.Since(start).Round(time.Second).String(), verdict})
	}
	measure.Header("Benchmark", "Took", "Targets")
	for _, row := range rows {
		measure.Row(row...)
	}
	if slices.ContainsFunc(rows, func(row []string) bool { return row[2] != measure.Verdict(true) }) {
		os.Exit(1)
	}
}
