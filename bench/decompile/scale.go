package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"rea/bench/measure"
	"rea/internal/testenv"
)

const (
	goalGrowth = 12  // for ten times the input
	usualParts = 210 // of one function: about 3,000 instructions
)

// reportScale measures what ten times the functions cost, and a function of ten times the size.
func reportScale() {
	dir := measure.Must(os.MkdirTemp("", "rea-bench"))
	defer os.RemoveAll(dir)
	rea := measure.Must(testenv.BuildRea())
	measure.Header("Ten times the", "CPU", "Growth", "Memory", "Growth", "Goal")
	sqlite := sealedSQLite(dir)
	reportGrowth("functions of SQLite", 1, func(times int) []string {
		path := filepath.Join(dir, fmt.Sprint("copies", times))
		measure.Must(measure.Run(append([]string{"gcc", "-shared", "-s", "-o", path}, strings.Fields(strings.Repeat(" "+sqlite, times)+" -lm")...)...))
		return []string{rea, "decompile", path, "--all"}
	})
	reportGrowth("size of one function", 5, func(times int) []string {
		path := filepath.Join(dir, fmt.Sprint("long", times))
		measure.Must(0, os.WriteFile(path+".c", []byte(longFunction(times*usualParts)), 0o600))
		measure.Must(measure.Run("gcc", "-O1", "-shared", "-fPIC", "-s", "-o", path, path+".c"))
		return []string{rea, "decompile", path, "work"}
	})
}

// reportGrowth takes off what an empty input costs, which would flatter both figures.
func reportGrowth(what string, rounds int, command func(times int) []string) {
	costs := measure.Must(measure.Compare(rounds, command(0), command(1), command(10)))
	empty, usual, large := costs[0], costs[1], costs[2]
	time := float64(large.CPU-empty.CPU) / float64(usual.CPU-empty.CPU)
	memory := (large.PeakMiB - empty.PeakMiB) / (usual.PeakMiB - empty.PeakMiB)
	measure.Row(what, fmt.Sprintf("%.2f s, %.2f s", usual.CPU.Seconds(), large.CPU.Seconds()), fmt.Sprintf("%.1f", time),
		fmt.Sprintf("%.0f MiB, %.0f MiB", usual.PeakMiB, large.PeakMiB), fmt.Sprintf("%.1f", memory),
		fmt.Sprintf("at most %d: %s", goalGrowth, measure.Verdict(max(time, memory) <= goalGrowth)))
}

// sealedSQLite returns an object with all of SQLite and no global names, so that it can be linked many times over.
func sealedSQLite(dir string) string {
	path := filepath.Join(dir, "sqlite.o")
	measure.Must(measure.Run("ld", "-r", "-o", path, "--whole-archive", systemLibrary("libsqlite3.a")))
	measure.Must(measure.Run("objcopy", "--wildcard", "--localize-symbol=*", path))
	return path
}

// longFunction returns a function of so many loops, branches, switches and early exits.
func longFunction(parts int) string {
	shapes := []string{
		"for (int i = 0; i < p[N]; i++) a += p[i] * b;",
		"if (a > p[N]) b = step(a, N); else if (b & N) c ^= p[b & 63];",
		"if (step(c, N) < 0) { a = -N; goto fail; }",
		"switch (p[N]) { case 0: a++; break; case 1: b = step(b, N); case 2: c -= b; break; case 3: p[1] = a; break; case 4: a = step(N, c); }",
		"while (*s && *s != (char)N) { if (*s == '%' && step(*s, a)) break; s++; }",
		"if (a && (b > N || step(c, b))) { fill(buffer, N); c += buffer[a & 15]; }",
		"p[N] = a * N + (b >> 3) - c / 7;",
	}

	var b strings.Builder
	b.WriteString("int step(int, int); void fill(int *, int);\nint work(int *p, char *s, int a, int b, int c) {\nint buffer[16];\n")
	for i := range parts {
		b.WriteString(strings.ReplaceAll(shapes[i%len(shapes)], "N", fmt.Sprint(i+2)) + "\n")
	}
	b.WriteString("return a + b + c;\nfail: fill(p, a); return step(b, c);\n}\n")
	return b.String()
}
