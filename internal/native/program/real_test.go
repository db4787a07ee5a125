package program_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"rea/internal/native/fixture"
	"rea/internal/native/image"
	"rea/internal/native/program"
	"rea/internal/testenv"
)

const (
	msvcX64   = "node-pty/prebuilds/win32-x64/winpty-agent.exe"
	msvcArm64 = "node-pty/prebuilds/win32-arm64/winpty-agent.exe"
	msvcX86   = "electron-winstaller/vendor/Setup.exe"
)

func systemGit(t *testing.T) string {
	if runtime.GOOS != "linux" {
		t.Skip("skipped: the system's git is an ELF file only on Linux")
	}
	return testenv.Program(t, "git")
}

func TestOneFunctionNeedsNoAnalysisAndIsTheSameAfterIt(t *testing.T) {
	path := systemGit(t)
	whole, lazy := open(t, path), open(t, path)
	parts := 0
	for i, summary := range analyze(t, whole).Functions {
		if summary.Provenance != program.FromUnwind || i%8 != 0 && len(summary.Ranges) == 1 {
			continue
		}
		after := function(t, whole, summary.Entry)
		if !reflect.DeepEqual(after.Summary, summary) {
			t.Fatalf("the table has %+v, and the function %+v", summary, after.Summary)
		}
		parts += len(summary.Ranges) - 1
		last := summary.Ranges[len(summary.Ranges)-1]
		if before := function(t, lazy, last.Start); !reflect.DeepEqual(before, after) {
			t.Fatalf("the function at %#x differs before analysis", summary.Entry)
		}
	}
	if lazy.Analysis() != nil {
		t.Errorf("reading declared functions, with %d cold parts, analysed the whole program", parts)
	}
}

func TestResultIsTheSameOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, path := range []string{systemGit(t), testenv.NPM(t, "native", msvcX86)} {
		runtime.GOMAXPROCS(1)
		one := analyze(t, open(t, path))
		runtime.GOMAXPROCS(7)
		many := analyze(t, open(t, path))
		if !reflect.DeepEqual(one.Functions, many.Functions) || !slices.Equal(one.Refs, many.Refs) || !slices.Equal(one.Strings, many.Strings) {
			t.Errorf("%s: one core and seven disagree", path)
		}
	}
}

func TestCancelledAnalysisCanBeRetried(t *testing.T) {
	path := systemGit(t)
	p := open(t, path)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var phases []string
	_, err := p.Analyze(ctx, func(phase string, done, _ int) {
		if phases = append(phases, phase); phase == "reading functions" && done > 0 {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) || p.Analysis() != nil || phases[len(phases)-1] != "reading functions" {
		t.Fatalf("got %v after the phases %v", err, slices.Compact(phases))
	}
	results := make([]*program.Analysis, 3)
	var callers sync.WaitGroup
	for i := range results {
		callers.Go(func() { results[i], _ = p.Analyze(t.Context(), nil) })
	}
	callers.Wait()
	if results[0] == nil || results[0] != results[1] || results[0] != results[2] {
		t.Fatalf("callers got different results: %p %p %p", results[0], results[1], results[2])
	}
	if !reflect.DeepEqual(results[0].Functions, analyze(t, open(t, path)).Functions) {
		t.Error("the cancelled run changed the result")
	}
}

func TestMSVC(t *testing.T) {
	// The addresses of main are those in the PDBs beside the programs.
	for path, main := range map[string]uint64{msvcX64: 0x140012c50, msvcArm64: 0x140012550, msvcX86: 0x407326} {
		p := open(t, testenv.NPM(t, "native", path))
		if got, _ := p.Main(); got != main {
			t.Errorf("%s: main is %#x, want %#x", path, got, main)
		}
		a := analyze(t, p)
		if len(a.Callers(address(t, p, "GetLastError"))) < 10 {
			t.Errorf("%s: GetLastError has few callers", path)
		}
		switches := 0
		for _, summary := range a.Functions {
			fn := function(t, p, summary.Entry)
			if !reflect.DeepEqual(fn.Summary, summary) {
				t.Fatalf("%s: the table has %+v, and the function %+v", path, summary, fn.Summary)
			}
			switches += len(fn.Switches)
			for _, sw := range fn.Switches {
				if slices.ContainsFunc(fn.Blocks, func(b program.Block) bool { return b.Start <= sw.Table && sw.Table < b.End }) {
					t.Errorf("%s: the table at %#x is read as code", path, sw.Table)
				}
			}
		}
		if switches < 10 {
			t.Errorf("%s: only %d switches", path, switches)
		}
	}
}

func TestGoStringsAreCutByTheirLengths(t *testing.T) {
	for _, path := range []string{fixture.Go(t, runtime.GOOS, runtime.GOARCH), testenv.NPM(t, "native", "@esbuild/darwin-arm64/bin/esbuild")} {
		p := open(t, path)
		if main, _ := p.Main(); p.NameAt(main) != "main.main" {
			t.Errorf("main is named %q", p.NameAt(main))
		}
		if p.NoReturn(address(t, p, "runtime.gopark")) || !p.NoReturn(address(t, p, "runtime.throw")) {
			t.Error("gopark returns, and throw does not")
		}
		a := analyze(t, p)
		// One is loaded by code, and the other is in a table of string headers.
		for text, kind := range map[string]program.RefKind{"all goroutines are asleep - deadlock!": program.RefAddress, "chan receive": program.RefPointer} {
			s := findString(t, a, text)
			if refs := a.RefsToString(s); s.Terminated || !slices.ContainsFunc(refs, func(r program.Ref) bool { return r.Kind == kind }) {
				t.Errorf("%+v has references %+v", s, refs)
			}
		}
	}
}

func TestCppNamesAndLandingPads(t *testing.T) {
	const source = `
		#include <stdexcept>
		#include <string>
		namespace shop { struct Cart { int add(int); int add(const char *) const; }; }
		__attribute__((noinline)) int shop::Cart::add(int n) { if (n > 9) throw std::range_error("full"); return n; }
		int shop::Cart::add(const char *s) const {
			std::string text(s);
			try { return Cart().add(text.size()); } catch (const std::exception &) { return -1; }
		}
		int main(int, char **argv) { return shop::Cart().add(argv[0]); }`
	in, out := filepath.Join(t.TempDir(), "cart.cc"), filepath.Join(t.TempDir(), "cart")
	if err := os.WriteFile(in, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, "x86_64-linux-gnu-g++", "-O2", "-o", out, in)
	p := open(t, out)
	byText := address(t, p, "_ZNK4shop4Cart3addEPKc")
	for _, name := range []string{"shop::Cart::add(char const*) const", "shop::Cart::add(char const *)", "ZNK4shop4Cart3addEPKc"} {
		if got := p.Lookup(name); !slices.Equal(got, []uint64{byText}) {
			t.Errorf("%s is at %x, want %x", name, got, byText)
		}
	}
	if got := p.Lookup("shop::Cart::add"); len(got) != 2 || p.NameAt(byText) != "shop::Cart::add" || p.Lookup("shop::Cart::remove") != nil {
		t.Errorf("the overloads are at %x, and one is named %q", got, p.NameAt(byText))
	}
	stripped := open(t, fixture.Strip(t, out))
	fn := function(t, stripped, byText)
	if !slices.ContainsFunc(fn.Blocks, func(b program.Block) bool { return b.LandingPad }) ||
		!slices.ContainsFunc(fn.Refs, func(r program.Ref) bool { return stripped.NameAt(r.To) == "__cxa_begin_catch" }) {
		t.Errorf("the function lacks its handler: %+v", fn)
	}
}

func TestOtherArchitectureKeepsNamesAndStrings(t *testing.T) {
	data := fixture.Read(t, fixture.Build(t, fixture.ELFx64, shapes))
	const machineAt, riscv = 18, 243
	data[machineAt] = riscv
	p := load(t, data, image.Options{})
	if _, err := p.Function(t.Context(), address(t, p, "main")); !errors.Is(err, program.ErrNoDecoder) || p.Arch() != nil {
		t.Errorf("got %v", err)
	}
	a := analyze(t, p)
	findString(t, a, "héllo from main")
	if len(a.Limitations) != 1 || !strings.Contains(a.Limitations[0], "missing") {
		t.Errorf("limitations: %q", a.Limitations)
	}
	if !slices.ContainsFunc(a.Names(), func(n program.Name) bool { return n.Name == "from_zero" && n.Function }) {
		t.Error("from_zero is not among the names")
	}
}
