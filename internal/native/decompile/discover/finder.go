// Package discover finds out how the functions of a program are called.
//
// Each function is read once, alone, for its facts: which registers and stack slots it
// uses, what it leaves in the result registers, and which of those it only hands on to
// or takes from a callee. A prototype is then a short walk over the facts. So it does
// not depend on the order in which functions are asked for, even when they are recursive.
package discover

import (
	"context"
	"fmt"
	"strings"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/build"
	"rea/internal/native/image"
	"rea/internal/native/ir"
	"rea/internal/native/program"
)

// Finder holds what has been found of one program. It is safe for concurrent use.
type Finder struct {
	Program  *program.Program
	Platform abi.Platform
	// Declared returns the declared type of a function or an import's slot, or nil.
	Declared func(addr uint64) *ctype.Type
	// Budget returns the work that may be spent on a function of so many instructions.
	Budget func(instructions int) int

	functions memo[*program.Function]
	facts     memo[*facts]
	protos    memo[*abi.Proto]
	callees   memo[build.Callee]
	leaves    memo[*leaf]
	sites     memo[*callSites]
	hardened  memo[bool] // has one answer
	uses      [maxReturns + 1]memo[callerUse]
}

// Query asks a Finder on behalf of one request. When its context ends, its methods
// panic with Stopped, so that nothing half done is remembered.
type Query struct {
	*Finder
	ctx context.Context
}

// Stopped carries the error of a context.
type Stopped struct{ Err error }

// Query returns a query that ends with ctx.
func (f *Finder) Query(ctx context.Context) Query { return Query{f, ctx} }

// Check panics with Stopped if the query's context has ended.
func (q Query) Check() {
	if err := q.ctx.Err(); err != nil {
		panic(Stopped{err})
	}
}

// Function returns the function that starts at entry, or nil.
func (q Query) Function(entry uint64) *program.Function {
	return q.functions.get(entry, func() *program.Function {
		fn, err := q.Program.Function(q.ctx, entry)
		if q.Check(); err != nil || fn.Entry != entry || len(fn.Blocks) == 0 {
			return nil
		}
		return fn
	})
}

// Containing returns the function that starts at or contains addr.
func (f *Finder) Containing(ctx context.Context, addr uint64) (*program.Function, error) {
	if fn := f.functions.known(addr); fn != nil {
		return fn, nil
	}
	fn, err := f.Program.Function(ctx, addr)
	if err == nil && len(fn.Blocks) == 0 {
		return nil, fmt.Errorf("%w: its first bytes are no instruction", program.ErrNoFunction)
	}
	if err == nil {
		f.functions.get(fn.Entry, func() *program.Function { return fn })
	}
	return fn, err
}

// Known returns the function that starts at entry if it has been read, and otherwise nil.
func (f *Finder) Known(entry uint64) *program.Function { return f.functions.known(entry) }

// analyseUpTo is the most code for which the callers of a function are worth waiting for.
const analyseUpTo = 6 << 20

// Analysis returns the analysis of the whole program, or nil for a program too large to wait for.
func (q Query) Analysis() *program.Analysis {
	size := uint64(0)
	for _, r := range q.Program.Image().Code() {
		size += r.End - r.Start
	}
	if size > analyseUpTo {
		return nil
	}
	a, _ := q.Program.Analyze(q.ctx, nil)
	q.Check()
	return a
}

// PlatformOf returns the platform with the convention of the function at entry.
func (f *Finder) PlatformOf(entry uint64) abi.Platform {
	table := f.Program.Image().Go()
	if table == nil || len(table.Functions) == 0 {
		return f.Platform
	}
	first, last := table.Functions[0], table.Functions[len(table.Functions)-1]
	if c := f.Platform.Machine.Convention("go"); c != nil && entry >= first.Address && entry < last.Address+last.Size && strings.Contains(f.Program.NameAt(entry), ".") {
		return f.Platform.With(c)
	}
	return f.Platform
}

// Callee describes the target of a call, prototype and all.
func (q Query) Callee(target uint64) build.Callee {
	c := q.bare(target)
	if c.Pending {
		c.Pending, c.Proto = false, q.Proto(c.Target)
	}
	return c
}

// bare describes the target of a call as far as that needs no inference.
func (q Query) bare(target uint64) build.Callee {
	return q.callees.get(target, func() build.Callee {
		if final := q.throughStubs(target); final != target {
			c := q.bare(final)
			c.Writes = abi.All()
			return c
		}
		c := build.Callee{Writes: abi.All(), Target: target}
		name := q.Program.NameAt(target)
		if imp := q.importAt(target); imp != nil {
			c.Import, name = imp.Name, imp.Name
		} else if l := q.leaf(target); l != nil {
			c.Pending, c.Pops, c.PopsSure, c.Role, c.Register = true, l.pops, l.returns, l.role, l.register
			c.Writes = q.writes(target)
		}
		if t := q.Declared(target); t != nil {
			if c.Proto = q.PlatformOf(target).Assign(t); c.Proto != nil {
				c.Pending = false
				if !c.PopsSure {
					c.Pops, c.PopsSure = c.Proto.Pops, true
				}
			}
		}
		c.Role = max(c.Role, roleOf(name))
		return c
	})
}

// throughStubs returns the function that a linker's stub jumps to, or target when it is none.
func (q Query) throughStubs(target uint64) uint64 {
	img := q.Program.Image()
	if q.importAt(target) != nil || img.SymbolAt(target) != nil {
		return target
	}
	fn := q.Function(target)
	if fn == nil || !fn.Thunk || guardBehind(img, fn) != build.Ordinary {
		return target
	}
	final := fn.ThunkTarget
	if p, ok := img.Pointer(final); !img.IsCode(final) && ok && img.CodeAt(target).Stub {
		final = p.Target
	}
	if next := q.Function(final); q.importAt(final) == nil && (next == nil || next.Thunk && img.SymbolAt(final) == nil) {
		return target
	}
	return final
}

func (q Query) importAt(target uint64) *image.Import {
	if imp, ok := q.Program.ImportAt(target); ok {
		return imp
	}
	return nil
}

// leaf is what a function's own instructions do to the machine, whatever they mean.
type leaf struct {
	writes   abi.RegSet
	calls    []uint64
	pops     int64
	returns  bool
	role     build.Role
	register ir.Reg
}

func (q Query) leaf(entry uint64) *leaf {
	return q.leaves.get(entry, func() *leaf {
		fn := q.Function(entry)
		if fn == nil {
			return nil
		}
		l := &leaf{}
		unknown := len(fn.UnresolvedCalls) > 0
		for _, b := range fn.Blocks {
			unknown = unknown || b.Exit == program.ExitUnresolved || b.Exit == program.ExitTailCall && b.TailCall == 0
			l.returns = l.returns || b.Exit == program.ExitReturn
		}
		for _, r := range fn.Refs {
			if r.Kind.IsCall() {
				l.calls, unknown = append(l.calls, r.To), unknown || q.importAt(r.To) != nil || q.inStubs(r.To)
			}
		}
		// What calls unknown code may write anything, and need only be read for what it pops.
		if !unknown || q.Platform.PtrSize == 4 || fn.Instructions <= 24 {
			code := build.Lift(q.Program.Image(), q.Program.Arch(), fn)
			l.writes, l.pops = code.Writes()
			l.role, l.register = q.helperRole(fn, code)
			if moved := q.cookieMove(code); moved != 0 {
				l.role, l.pops = build.MovesStack, moved
			}
			code.Release()
		}
		if unknown {
			l.writes, l.calls = abi.All(), nil
		}
		return l
	})
}

// writes returns the registers that a call may change. Compilers keep values in the others.
func (q Query) writes(entry uint64) abi.RegSet {
	const most = 48
	var regs abi.RegSet
	seen := map[uint64]bool{entry: true}
	for work := []uint64{entry}; len(work) > 0; work = work[1:] {
		l := q.leaf(work[0])
		if l == nil || len(seen) > most || l.writes == abi.All() {
			return abi.All()
		}
		regs = regs.Or(l.writes)
		for _, callee := range l.calls {
			if !seen[callee] {
				seen[callee], work = true, append(work, callee)
			}
		}
	}
	return regs
}

func (q Query) inStubs(addr uint64) bool {
	code := q.Program.Image().CodeAt(addr)
	return code == nil || code.Stub
}
