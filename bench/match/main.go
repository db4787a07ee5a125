// Match measures how well the functions of two stripped builds are paired, with
// their symbols as the truth, so a function that was renamed counts as an error.
// The baseline pairs only identical code, as a hash of each function would.
//
//	go run ./bench/match           # releases of SQLite and zstd, built once into the cache folder
//	go run ./bench/match OLD NEW   # any two builds that have symbols
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"rea/bench/measure"
	"rea/internal/native/image"
	"rea/internal/native/match"
	"rea/internal/native/program"
)

// release is C source that a Go module carries, and a way to build it.
type release struct{ module, files, compiler string }

func sqlite(version, compiler string) release {
	return release{"github.com/mattn/go-sqlite3@" + version, "sqlite3-binding.c", compiler}
}

func zstd(version, compiler string) release {
	return release{"github.com/DataDog/zstd@" + version, "*.c", compiler + " -DZSTD_DISABLE_ASM"}
}

func run(argv ...string) []byte {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stderr = os.Stderr
	return measure.Must(cmd.Output())
}

// build makes a program that exports nothing, so that stripping leaves no name.
func (r release) build(cache string) string {
	path := filepath.Join(cache, strings.ReplaceAll(filepath.Base(r.module)+r.compiler, " ", ""))
	if _, err := os.Stat(path); err == nil {
		return path
	}
	var module struct{ Dir string }
	measure.Must(0, json.Unmarshal(run("go", "mod", "download", "-json", r.module), &module))
	argv := append(strings.Fields(r.compiler), "-w", "-nostartfiles", "-Wl,-e,0", "-o", path)
	run(append(append(argv, measure.Must(filepath.Glob(filepath.Join(module.Dir, r.files)))...), "-lm")...)
	return path
}

func load(path string) *program.Program {
	return program.New(measure.Must(image.Load(measure.Must(os.ReadFile(path)), image.Options{})))
}

// truth names each function. Of "f.part.0" and "f.isra.0", one stands for f
// when f itself is gone. A name that occurs twice says nothing.
func truth(path string) map[uint64]string {
	p := load(path)
	places := map[string][]uint64{}
	for _, f := range measure.Must(p.Analyze(context.Background(), nil)).Functions {
		if name, _ := p.NameOf(f.Entry); name.Raw != "" && !name.Import {
			key := name.Raw
			if stem, _, ok := strings.Cut(key, "."); ok && p.Image().SymbolNamed(stem) == nil && p.Image().Go() == nil {
				key = stem
			}
			places[key] = append(places[key], f.Entry)
		}
	}
	names := map[uint64]string{}
	for name, entries := range places {
		if len(entries) == 1 {
			names[entries[0]] = name
		}
	}
	return names
}

func stripped(path, cache string) *program.Program {
	out := filepath.Join(cache, fmt.Sprint("stripped-", os.Getpid()))
	defer os.Remove(out)
	run("llvm-strip", "-o", out, path)
	return load(out)
}

func compare(title, before, after, cache string, list bool) {
	oldNames, newNames := truth(before), truth(after)
	inOld, common := map[string]bool{}, 0
	for _, name := range oldNames {
		inOld[name] = true
	}
	for _, name := range newNames {
		if inOld[name] {
			common++
		}
	}
	a, b := stripped(before, cache), stripped(after, cache)
	start := time.Now()
	result := measure.Must(match.Functions(context.Background(), a, b, nil))
	took := time.Since(start)
	var right, judged, byCode, changed int
	for _, p := range result.Pairs {
		x, y := oldNames[p.Old.Entry], newNames[p.New.Entry]
		if x == "" || y == "" {
			continue
		}
		if judged++; p.Changed {
			changed++
		}
		if x == y {
			if right++; p.Method == match.ByCode {
				byCode++
			}
		} else if list {
			fmt.Fprintln(os.Stderr, x, y, p.Method, p.Similarity, p.Old.Instructions, p.New.Instructions)
		}
	}
	percent := func(n, of int) string { return fmt.Sprintf("%.1f%%", 100*float64(n)/float64(of)) }
	measure.Row(title, fmt.Sprint(common), percent(changed, judged), percent(right, judged), percent(right, common), percent(byCode, common), took.Round(time.Millisecond).String())
}

func main() {
	list := flag.Bool("list", false, "list the pairs whose names differ")
	flag.Parse()
	cache := filepath.Join(measure.Must(os.UserCacheDir()), "rea-bench", "match")
	measure.Must(0, os.MkdirAll(cache, 0o700))
	measure.Header("Builds", "Functions in both", "Changed", "Precision", "Recall", "Recall of identical code alone", "Time, with analysis")
	if flag.NArg() == 2 {
		compare(filepath.Base(flag.Arg(0))+" and "+filepath.Base(flag.Arg(1)), flag.Arg(0), flag.Arg(1), cache, *list)
		return
	}
	for _, c := range []struct {
		title         string
		before, after release
	}{
		{"SQLite, two releases, gcc -O1", sqlite("v1.14.22", "gcc -O1"), sqlite("v1.14.53", "gcc -O1")},
		{"SQLite, one release, gcc -O1 and -Os", sqlite("v1.14.53", "gcc -O1"), sqlite("v1.14.53", "gcc -Os")},
		{"zstd, two releases, arm64 gcc -Os", zstd("v1.4.5", "aarch64-linux-gnu-gcc -Os"), zstd("v1.5.0", "aarch64-linux-gnu-gcc -Os")},
	} {
		compare(c.title, c.before.build(cache), c.after.build(cache), cache, *list)
	}
}
