package program_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rea/internal/native/fixture"
	"rea/internal/native/image"
	"rea/internal/native/program"
	"rea/internal/testenv"
)

// pair is a program with its symbols, which give the right answers, and without.
type pair struct {
	named, stripped *program.Program
	target          fixture.Target
	flags           string
}

func TestStrippedShapes(t *testing.T) {
	const noTables = "-O2 -fno-asynchronous-unwind-tables -fno-unwind-tables"
	builds := map[fixture.Target][]string{
		fixture.ELFx64:     {"-O2", "-O0", "-Os -fno-pie -no-pie", "-O2 -static", "-O2 -fno-plt -fcf-protection", noTables},
		fixture.ELFx86:     {"-O2", "-O0", "-O2 -fno-pie -no-pie", "-O2 -static", noTables},
		fixture.ELFArm64:   {"-O2", "-O0", "-O2 -static -mbranch-protection=standard", noTables},
		fixture.PEx64:      {"-O2", "-O0"},
		fixture.PEx86:      {"-O2", noTables},
		fixture.MachOx64:   {"-O2", "-O0"},
		fixture.MachOArm64: {"-O2", "-O0"},
	}
	for target, variants := range builds {
		for _, flags := range variants {
			t.Run(string(target)+" "+flags, func(t *testing.T) {
				t.Parallel()
				path := fixture.Build(t, target, shapes, append(strings.Fields(flags), "-fvisibility=hidden")...)
				p := pair{open(t, path), open(t, strip(t, target, path)), target, flags}
				p.checkMain(t)
				p.checkStarts(t)
				p.checkSwitches(t)
				p.checkReturns(t)
				p.checkCalls(t)
				p.checkStrings(t)
			})
		}
	}
}

// strip uses binutils for ELF, since llvm-strip refuses static programs.
func strip(t *testing.T, target fixture.Target, path string) string {
	prefix, ok := map[fixture.Target]string{fixture.ELFx64: "x86_64", fixture.ELFx86: "i686", fixture.ELFArm64: "aarch64"}[target]
	if !ok {
		return fixture.Strip(t, path)
	}
	testenv.Run(t, prefix+"-linux-gnu-strip", "-o", path+".stripped", path)
	return path + ".stripped"
}

func (p pair) function(t *testing.T, name string) *program.Function {
	t.Helper()
	return function(t, p.stripped, address(t, p.named, name))
}

func (p pair) checkMain(t *testing.T) {
	want := address(t, p.named, "main")
	if got, ok := p.stripped.Main(); got != want || !ok || p.stripped.NameAt(got) != "main" {
		t.Errorf("main is %#x, named %q; want %#x", got, p.stripped.NameAt(got), want)
	}
	if p.stripped.Analysis() != nil {
		t.Error("finding main analysed the whole program")
	}
}

func (p pair) checkStarts(t *testing.T) {
	a := analyze(t, p.stripped)
	for _, name := range []string{"arm0", "arm107", "from_zero", "unchecked", "die", "pong", "forwards", "only_pointed_at", "wide", "suffix"} {
		if addr := address(t, p.named, name); a.FunctionAt(addr) == nil {
			t.Errorf("%s at %#x is not a function", name, addr)
		}
	}
	for _, s := range p.named.Image().Symbols() {
		if s.Name != "has_cold_part.cold" {
			continue
		}
		for _, prog := range []*program.Program{p.named, p.stripped} {
			if fn := function(t, prog, s.Address); fn.Entry != address(t, p.named, "has_cold_part") || len(fn.Ranges) != 2 {
				t.Errorf("the cold part at %#x belongs to %#x, with ranges %x", s.Address, fn.Entry, fn.Ranges)
			}
		}
	}
}

// firstCallee returns the name of the first function that is called from addr on.
func (p pair) firstCallee(fn *program.Function, addr uint64) string {
	for range len(fn.Blocks) {
		i := slices.IndexFunc(fn.Blocks, func(b program.Block) bool { return b.Start == addr })
		if i < 0 {
			return "no block"
		}
		b := fn.Blocks[i]
		for _, ref := range fn.Refs {
			if ref.Kind.IsCall() && ref.From >= b.Start && ref.From < b.End {
				return p.named.NameAt(ref.To)
			}
		}
		if len(b.Successors) != 1 {
			break
		}
		addr = b.Successors[0]
	}
	return "no call"
}

func (p pair) checkSwitches(t *testing.T) {
	low, high := []int64{0, 1, 2, 3, 4, 5, 6, 7}, []int64{100, 101, 102, 103, 104, 105, 106, 107}
	want := map[string][]int64{"from_zero": low, "with_bias": high, "in_loop": low, "masked": low, "unchecked": slices.Concat(low, high)}
	for name, values := range want {
		fn := p.function(t, name)
		if slices.ContainsFunc(fn.Blocks, func(b program.Block) bool { return b.Exit == program.ExitUnresolved }) {
			t.Errorf("%s has an unresolved jump", name)
		}
		if len(fn.Switches) == 0 && p.target == fixture.ELFArm64 {
			continue // gcc prefers comparisons there, for so few cases
		}
		var got []int64
		for _, sw := range fn.Switches {
			for _, c := range sw.Cases {
				arm := fmt.Sprint("arm", c.Value)
				if name == "in_loop" && c.Value == -1 {
					continue // clang adds the end of the loop to the table
				}
				if c.Value == 103 {
					arm = "otherwise"
				}
				if callee := p.firstCallee(fn, c.Target); callee != arm {
					t.Errorf("%s: case %d leads to %s", name, c.Value, callee)
				}
				got = append(got, c.Value)
			}
			if name == "from_zero" && p.firstCallee(fn, sw.Default) != "otherwise" {
				t.Errorf("%s: the default leads to %s", name, p.firstCallee(fn, sw.Default))
			}
		}
		slices.Sort(got)
		// A compiler may leave one case of a masked switch to the bounds check.
		if got = slices.Compact(got); !slices.Equal(got, values) && (name != "masked" || len(got) != len(values)-1) {
			t.Errorf("%s has cases %v, want %v", name, got, values)
		}
	}
}

func (p pair) checkReturns(t *testing.T) {
	for name, want := range map[string]bool{"die": true, "die_twice": true, "ping": false, "pong": false, "forwards": false, "from_zero": false} {
		if got := p.function(t, name).NoReturn; got != want {
			t.Errorf("%s: NoReturn is %v", name, got)
		}
	}
	if blocks := p.function(t, "die").Blocks; blocks[0].Exit != program.ExitNoReturnCall {
		t.Errorf("die ends with %v", blocks[0].Exit)
	}
}

func (p pair) checkCalls(t *testing.T) {
	a := analyze(t, p.stripped)
	callers := func(addr uint64) (names []string) {
		for _, ref := range a.Callers(addr) {
			names = append(names, p.named.NameAt(a.Containing(ref.From).Entry))
		}
		return names
	}
	if !strings.Contains(p.flags, "-static") {
		puts := address(t, p.stripped, "puts")
		if imp, ok := p.stripped.ImportAt(puts); !ok || imp.Name != "puts" {
			t.Errorf("puts at %#x is the import %v", puts, imp)
		}
		if got := callers(puts); !slices.Contains(got, "main") || !slices.Contains(got, "die") || len(got) != 2 {
			t.Errorf("puts is called by %v", got)
		}
	}
	if got := callers(address(t, p.named, "arm3")); !slices.Contains(got, "forwards") {
		t.Errorf("arm3 is called by %v", got)
	}
	if fn := p.function(t, "forwards"); p.flags == "-O2" && p.stripped.Image().Architecture != image.X86 {
		if last := fn.Blocks[len(fn.Blocks)-1]; last.Exit != program.ExitTailCall || last.TailCall != address(t, p.named, "arm3") {
			t.Errorf("forwards ends with %+v", last)
		}
	}
	if got := p.function(t, "main").UnresolvedCalls; len(got) != 1 {
		t.Errorf("main has unresolved calls at %x, want the one through hook", got)
	}
	hook := program.Ref{From: address(t, p.named, "hook"), To: address(t, p.named, "only_pointed_at"), Kind: program.RefPointer}
	if got := a.RefsTo(hook.To); !slices.Contains(got, hook) {
		t.Errorf("only_pointed_at has references %+v", got)
	}
}

func (p pair) checkStrings(t *testing.T) {
	a := analyze(t, p.stripped)
	for text, user := range map[string]string{"héllo from main": "main", "Grüße, wide world": "wide", "head and a tail": "suffix"} {
		refs := a.RefsToString(findString(t, a, text))
		if !slices.ContainsFunc(refs, func(r program.Ref) bool { return p.function(t, user).Contains(r.From) }) {
			t.Errorf("%q has references %+v, and none from %s", text, refs, user)
		}
	}
	die := address(t, p.named, "die_twice")
	var listing strings.Builder
	for _, line := range p.stripped.Listing(p.function(t, "main"), func(addr uint64) string { return map[uint64]string{die: "my_name"}[addr] }) {
		fmt.Fprintln(&listing, line.Text.Mnemonic, line.Text.Operands, ";", line.Note)
	}
	for _, want := range []string{`"héllo from main"`, "my_name", fmt.Sprintf("sub_%x", address(t, p.named, "ping"))} {
		if !strings.Contains(listing.String(), want) {
			t.Errorf("the listing of main lacks %s:\n%s", want, &listing)
		}
	}
}

func TestMainWithMusl(t *testing.T) {
	for _, linking := range []string{"-static", "-pie"} {
		out := filepath.Join(t.TempDir(), "shapes")
		testenv.Run(t, "musl-gcc", "-O2", linking, "-o", out, filepath.Join("testdata", "shapes.c"))
		pair{named: open(t, out), stripped: open(t, strip(t, fixture.ELFx64, out))}.checkMain(t)
	}
}

func TestELFWithoutSectionHeaders(t *testing.T) {
	path := fixture.Build(t, fixture.ELFx64, shapes)
	data := fixture.Read(t, path)
	clear(data[0x28:0x30]) // e_shoff
	clear(data[0x3c:0x40]) // e_shnum and e_shstrndx
	p := pair{named: open(t, path), stripped: load(t, data, image.Options{}), target: fixture.ELFx64}
	p.checkMain(t)
	p.checkStarts(t)
	p.checkSwitches(t)
	p.checkReturns(t)
	p.checkCalls(t)
	p.checkStrings(t)
}
