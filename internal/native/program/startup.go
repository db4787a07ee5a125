package program

import (
	"context"
	"slices"
	"strings"

	"rea/internal/native/image"
	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// mainFunction is the result of the search for main.
type mainFunction struct {
	addr  uint64
	found bool
}

// Main returns the function at which the program's own code starts: main,
// WinMain, Go's main.main, or the main that a Rust program's wrapper passes to
// its runtime. In a stripped program it is found by reading the start-up code.
func (p *Program) Main() (uint64, bool) {
	m := p.main.Get(func() mainFunction {
		addr, ok := p.findMain()
		if ok && p.arch != nil && p.language() == dialectRust {
			addr = p.rustMain(addr)
		}
		return mainFunction{addr, ok}
	})
	return m.addr, m.found
}

func (p *Program) findMain() (uint64, bool) {
	names := []string{"main.main", "main"}
	if p.img.OS == "windows" {
		names = []string{"main.main", "wWinMain", "WinMain", "wmain", "main"}
	}
	for _, name := range names {
		if s := p.img.SymbolNamed(name); s != nil && p.mem.isCode(s.Address) {
			return s.Address, true
		}
	}
	for _, h := range p.img.Hints() {
		if h.Source == image.HintMain {
			return h.Address, true
		}
	}
	if p.arch == nil || !p.img.HasEntry || p.img.Kind != image.Executable || p.language() == dialectGo {
		return 0, false
	}
	if p.img.OS == "windows" {
		return p.calledMain()
	}
	return p.passedMain(p.img.Entry, 0)
}

// startupCall is a call or tail call in start-up code.
type startupCall struct {
	at, target uint64
	argument   uint64 // the first, when that is a known address in a register
}

// startupSize is how much of a start-up function with no declared end is read.
const startupSize = 1024

// readStartup walks the function at addr without waiting for Analyze.
func (p *Program) readStartup(addr uint64) (*walker, []startupCall) {
	var calls []startupCall
	w := p.newWalker(context.Background())
	w.onCall = func(at, target uint64, r *registers) {
		call := startupCall{at: at, target: target}
		if args := p.convention.IntArgs; len(args) > 0 && has(r.known, args[0]) {
			call.argument = r.value[args[0]]
		}
		calls = append(calls, call)
	}
	w.reset()
	bounds := Range{addr, addr + startupSize}
	if e := p.extentAt(addr); e != nil {
		bounds.End = min(e.End, addr+16*startupSize)
	}
	if p.mem.isCode(addr) {
		w.addSpan(bounds)
		w.restart(addr)
		w.enter(addr, noFrame)
		w.drain()
	}
	return w, calls
}

// passedMain finds the function that start-up code hands to the C library, as
// the first argument of its first call: directly in glibc, through a helper in musl.
func (p *Program) passedMain(addr uint64, depth int) (uint64, bool) {
	w, calls := p.readStartup(addr)
	if len(calls) == 0 {
		return 0, false
	}
	main := calls[0].argument
	if len(p.convention.IntArgs) == 0 { // the last address to be pushed
		for _, ref := range w.refs {
			if ref.From == calls[0].at {
				break
			}
			if ref.Kind == RefAddress && p.mem.isCode(ref.To) {
				main = ref.To
			}
		}
	}
	if !p.mem.isCode(main) || p.mem.codeRegion(main).inferred && !w.decodesWell(main) {
		if depth == 0 {
			return p.passedMain(calls[0].target, 1)
		}
		return 0, false
	}
	// Static arm64 start-up code passes a jump to main that sits right after itself.
	if t, ok := p.thunkAt(main); ok && !t.slot && main-addr < 128 && p.align > 1 {
		main = t.target
	}
	return main, true
}

// calledMain finds the call that a Windows C runtime makes with argc, argv and
// the environment, or with the image's base and three more arguments.
func (p *Program) calledMain() (uint64, bool) {
	const maxDepth, maxFunctions = 3, 24
	level, seen := []uint64{p.img.Entry}, 0
	for range maxDepth {
		var next []uint64
		for _, addr := range level {
			if seen++; seen > maxFunctions {
				return 0, false
			}
			w, calls := p.readStartup(addr)
			for i, call := range calls {
				if _, imported := p.ImportAt(call.target); imported || !p.mem.isCode(call.target) {
					continue
				}
				if w.passesMainArguments(call.at, p.exitsNext(calls[i+1:])) {
					return p.pastJumps(call.target), true
				}
				if len(calls) <= 4 { // start-up code reaches its main part through short functions
					next = append(next, call.target)
				}
			}
		}
		slices.Reverse(next)
		level = next
	}
	return 0, false
}

// exitsNext reports whether the first of calls is to the C library's exit.
func (p *Program) exitsNext(calls []startupCall) bool {
	if len(calls) == 0 {
		return false
	}
	imp, ok := p.ImportAt(calls[0].target)
	return ok && imp.Name == "exit"
}

// pastJumps follows the stub that incremental linking puts before a function.
func (p *Program) pastJumps(addr uint64) uint64 {
	if t, ok := p.thunkAt(addr); ok && !t.slot && p.mem.isCode(t.target) {
		return t.target
	}
	return addr
}

// passesMainArguments looks at what is set up between the previous call and the one at addr.
// Older runtimes keep argc in a local, which is believed only if thenExits.
func (w *walker) passesMainArguments(addr uint64, thenExits bool) bool {
	p := w.p
	i := slices.IndexFunc(w.steps, func(st step) bool { return st.addr == addr })
	if w.steps[i].flow != isa.Call {
		return false
	}
	var written uint32
	var in isa.Inst
	stacked, count, base := 0, false, false
	args := p.convention.IntArgs
	for n, at := 0, w.steps[i].from; at >= 0 && n < 12; n, at = n+1, w.steps[at].from {
		st := &w.steps[at]
		if !w.decodeStep(st, &in) || in.Flow != isa.Next {
			break
		}
		op := &in.Operand
		first := len(args) == 0 || has(in.Writes&^written, args[0])
		count = count || first && op.Use == isa.Read && op.Size == 4 && (thenExits || op.Base != p.machine.SP && op.Base != p.machine.FP)
		base = base || first && (op.Use == isa.TakeAddr && (op.Base == ir.NoReg && uint64(op.Disp) == p.img.Base || op.Disp == 0 && st.base == p.img.Base) || in.Traits&isa.HasImm != 0 && in.Imm == p.img.Base)
		if op.Use == isa.Write && op.Base == p.machine.SP || in.Writes == 1<<p.machine.SP && op.Use != isa.TakeAddr {
			stacked++
		}
		written |= in.Writes
	}
	if len(args) == 0 {
		return count && stacked == 3 || base && stacked >= 2
	}
	return written&maskOf(args[:3]) == maskOf(args[:3]) && (count || base)
}

// rustMain returns the function whose address a Rust program's short C main takes.
func (p *Program) rustMain(wrapper uint64) uint64 {
	w, calls := p.readStartup(wrapper)
	for _, ref := range w.refs {
		if len(calls) == 0 || ref.From == calls[0].at {
			break
		}
		if ref.Kind == RefAddress && p.mem.isCode(ref.To) && len(calls) == 1 {
			if name := p.rawNameAt(ref.To); name == "" || strings.Contains(name, "main") {
				return ref.To
			}
		}
	}
	return wrapper
}
