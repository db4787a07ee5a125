// Command javascript times the analysis of npm's prettier beside esbuild
// minifying the same files, and the growth of its cost with the input.
package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"rea/bench/measure"
	"rea/internal/javascript/syntax"
	"rea/internal/testenv"
)

const rounds = 3

func main() {
	rea := measure.Must(testenv.BuildRea())
	modules := filepath.Join(testenv.Root(), "test", "npm", "javascript", "node_modules")
	scratch := measure.Must(os.MkdirTemp("", "rea-bench-"))
	defer os.RemoveAll(scratch)
	analyze := func(dir string) []string { return []string{rea, "analyze-javascript-application", dir, "--json"} }

	prettier := filepath.Join(modules, "prettier")
	costs := measure.Must(measure.Compare(rounds, analyze(prettier), minify(modules, prettier, scratch)))
	ratio := costs[0].Wall.Seconds() / costs[1].Wall.Seconds()
	measure.Header("Input", "rea", "Baseline", "Ratio", "Target", "Result")
	measure.Row("prettier, time", word(costs[0]), "esbuild --minify: "+word(costs[1]), fmt.Sprintf("%.1f", ratio), "at most 5", measure.Verdict(ratio <= 5))
	measure.Row("prettier, memory", fmt.Sprintf("%.0f MiB", costs[0].PeakMiB), fmt.Sprintf("%.0f MiB", costs[1].PeakMiB), "", "at most 600 MiB", measure.Verdict(costs[0].PeakMiB <= 600))
	for _, name := range []string{"npm", "monaco-editor"} {
		cost := measure.Must(measure.Run(analyze(filepath.Join(modules, name))...))
		measure.Row(name, fmt.Sprintf("%s, %.0f MiB", word(cost), cost.PeakMiB), "", "", "none", "")
	}

	// The input grows in two ways: more files, and one larger file.
	measure.GrowthHeader()
	lib := filepath.Join(modules, "npm", "lib")
	bundle := string(measure.Must(os.ReadFile(filepath.Join(prettier, "plugins", "babel.js"))))
	for _, input := range []struct {
		name  string
		write func(dir string, copies int) error
	}{
		{"npm's lib, ten copies", func(dir string, copies int) (err error) {
			for i := 0; i < copies && err == nil; i++ {
				err = os.CopyFS(filepath.Join(dir, fmt.Sprint("copy", i)), os.DirFS(lib))
			}
			return err
		}},
		{"one bundle, ten times as long", func(dir string, copies int) error {
			return os.WriteFile(filepath.Join(dir, "bundle.js"), []byte(strings.Repeat(bundle+";\n", copies)), 0o644)
		}},
	} {
		one, ten := measure.Must(os.MkdirTemp(scratch, "")), measure.Must(os.MkdirTemp(scratch, ""))
		measure.Must(0, input.write(one, 1))
		measure.Must(0, input.write(ten, 10))
		costs = measure.Must(measure.Compare(rounds, analyze(ten), analyze(one)))
		measure.Growth(input.name, costs[1], costs[0])
	}
}

func word(c measure.Cost) string {
	return fmt.Sprintf("%v (%v CPU)", c.Wall.Round(time.Millisecond), c.CPU.Round(time.Millisecond))
}

// minify is the command that has esbuild's own executable minify every script under dir.
func minify(modules, dir, scratch string) []string {
	platform := runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	argv := []string{
		filepath.Join(modules, "@esbuild", platform, "bin", "esbuild"), "--minify", "--log-level=error",
		"--outdir=" + filepath.Join(scratch, "minified"),
	}
	measure.Must(0, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if syntax.IsScript(path) {
			argv = append(argv, fmt.Sprintf("out%d=%s", len(argv), path))
		}
		return err
	}))
	return argv
}
