// Package build turns the machine code of a function into SSA form: registers
// become values, and calls get their arguments. The stack is still memory.
package build

import (
	"cmp"
	"slices"
	"sync"

	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/arena"
	"rea/internal/native/decompile/flowgraph"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/image"
	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/program"
)

// Code is a function's instructions, lifted but not yet in SSA form.
type Code struct {
	ir.Code
	Function *program.Function
	blocks   []block // the entry's is first
	steps    []step
	graph    flowgraph.Graph

	// The rest is the builder's.
	values []*ssa.Value // by operation
	use    usage
	states arena.Of[state]
	stores arena.Of[stored]
	edges  arena.Of[int]
}

// step is one machine instruction: the operations from first up to end.
type step struct {
	addr       uint64
	first, end ir.Val
}

type block struct {
	*program.Block
	steps    []step
	succs    []int
	selector ir.Val // of its switch, or ir.None
	table    *program.Switch
	writes   abi.RegSet
	calls    bool
}

var codes = sync.Pool{New: func() any { return new(Code) }}

// Release gives up the code's memory for another function to use.
func (c *Code) Release() { codes.Put(c) }

// Lift lifts every block of fn.
func Lift(img *image.Image, arch isa.Arch, fn *program.Function) *Code {
	c := codes.Get().(*Code)
	c.Reset()
	c.states.Reset()
	c.stores.Reset()
	c.edges.Reset()
	c.Function, c.blocks, c.steps = fn, c.blocks[:0], slices.Grow(c.steps[:0], fn.Instructions+len(fn.Blocks))
	const usualOperations = 10 // of an instruction
	c.Insts = slices.Grow(c.Insts, usualOperations*fn.Instructions)
	index := make(map[uint64]int, len(fn.Blocks))
	for i := range fn.Blocks {
		b := block{Block: &fn.Blocks[i], selector: ir.None}
		if at, found := slices.BinarySearchFunc(fn.Switches, b.Last, func(s program.Switch, jump uint64) int { return cmp.Compare(s.Jump, jump) }); found {
			b.table = &fn.Switches[at]
		}
		if c.blocks = append(c.blocks, b); b.Start == fn.Entry {
			c.blocks[0], c.blocks[i] = c.blocks[i], c.blocks[0]
		}
	}
	selectors := map[uint64]*block{}
	for i := range c.blocks {
		b := &c.blocks[i]
		index[b.Start] = i
		if b.table != nil && b.table.Selector.Size != 0 {
			selectors[b.table.Selector.At] = b
		}
	}
	succs := make([][]int, len(c.blocks))
	for i := range c.blocks {
		b := &c.blocks[i]
		c.liftBlock(img, arch, b, selectors)
		for _, addr := range b.Successors {
			if s, ok := index[addr]; ok {
				b.succs = c.edges.Append(b.succs, s)
			}
		}
		succs[i] = b.succs
	}
	c.graph.Sort(succs)
	c.graph.Analyse(succs)
	return c
}

func (c *Code) liftBlock(img *image.Image, arch isa.Arch, b *block, selectors map[uint64]*block) {
	code, start := img.Bytes(b.Start), len(c.steps)
	var inst isa.Inst
	for addr := b.Start; addr < b.End && arch.Decode(code, addr, &inst); addr, code = addr+uint64(inst.Len), code[inst.Len:] {
		first := ir.Val(len(c.Insts))
		if owner := selectors[addr]; owner != nil {
			reg := owner.table.Selector.Reg
			owner.selector = c.Get(reg, arch.Machine().Registers[reg].Size)
			c.Emit(ir.Invalid, 0, owner.selector, ir.None, ir.None, 0) // keeps it from being dead
		}
		arch.Lift(code, addr, &c.Code)
		c.steps = append(c.steps, step{addr, first, ir.Val(len(c.Insts))})
	}
	b.steps = c.steps[start:]
	for _, in := range c.of(b) {
		switch in.Op {
		case ir.Set:
			b.writes.Add(ir.Reg(in.Imm))
		case ir.Call:
			b.calls = true
		}
	}
}

func (c *Code) of(b *block) []ir.Inst {
	if len(b.steps) == 0 {
		return nil
	}
	return c.Insts[b.steps[0].first:b.steps[len(b.steps)-1].end]
}

// Writes returns the registers that the function's own instructions set, and the bytes that it pops on return.
func (c *Code) Writes() (regs abi.RegSet, pops int64) {
	for i := range c.blocks {
		regs = regs.Or(c.blocks[i].writes)
	}
	for _, in := range c.Insts {
		if in.Op == ir.Return {
			pops = int64(in.Imm)
		}
	}
	return regs, pops
}

// liveness holds the registers that may be read, in two senses. all counts what calls and
// returns might read. explicit counts only instructions that name the register, so a write
// that is not live in that sense was made for a call or a return, and for nothing else.
type liveness struct{ all, explicit abi.RegSet }

// usage is what the builder needs to know ahead.
type usage struct {
	in, out []liveness // by block
	// needed and purposeful are by operation.
	needed, purposeful []bool
	afterCall          map[ir.Val]abi.RegSet // what is explicitly live
}

type transfers struct {
	arguments, results, clobbered, flags abi.RegSet
	sp                                   ir.Reg
}

func (c *Code) usage(p abi.Platform) *usage {
	t := transfers{arguments: p.Arguments(), results: abi.SetOf(p.Results()), clobbered: p.Clobbered(), sp: p.SP}
	for r, reg := range p.Registers {
		if reg.Class == isa.Flag {
			t.flags.Add(ir.Reg(r))
		}
	}
	t.arguments.Add(p.SP)
	if p.Convention.SharedSlots { // a call that Dispatches takes its target there
		t.arguments.Add(p.Convention.IntResults[0])
	}
	u := &c.use
	u.in, u.out = arena.Zeroed(u.in, len(c.blocks)), arena.Zeroed(u.out, len(c.blocks))
	u.needed, u.purposeful = arena.Zeroed(u.needed, len(c.Insts)), arena.Zeroed(u.purposeful, len(c.Insts))
	u.afterCall = map[ir.Val]abi.RegSet{}

	for first, again := true, true; again; first = false {
		again = false
		for _, n := range slices.Backward(c.graph.Order) {
			b := &c.blocks[n]
			var out liveness
			out.all.Add(p.SP)
			for _, s := range b.succs {
				out = liveness{out.all.Or(u.in[s].all), out.explicit.Or(u.in[s].explicit)}
			}
			if b.Exit == program.ExitReturn {
				out.all = out.all.Or(t.results)
			} else if b.TailCall != 0 || b.Exit == program.ExitTailCall || b.Exit == program.ExitUnresolved {
				out.all = out.all.Or(t.arguments).Or(t.results)
			}
			if first || out != u.out[n] {
				u.out[n], u.in[n], again = out, c.walkBack(b, out, &t, u), true
			}
		}
	}
	return u
}

func (c *Code) walkBack(b *block, live liveness, t *transfers, u *usage) liveness {
	for _, s := range slices.Backward(b.steps) {
		// A register that is set beside another, or for the flags' sake, may be a by-product.
		outputs, last := 0, ir.None
		for i := s.end - 1; i >= s.first; i-- {
			in := &c.Insts[i]
			r := ir.Reg(in.Imm)
			switch in.Op {
			case ir.Set:
				u.needed[i] = u.needed[i] || live.all.Has(r)
				u.purposeful[i] = !live.explicit.Has(r)
				if live.explicit.Has(r) && (t.flags.Has(r) || t.results.Has(r)) || r == t.sp {
					outputs++
				}
				last = i
				live.all.Remove(r)
				live.explicit.Remove(r)
			case ir.Get:
				if u.needed[i] {
					live.all.Add(r)
					live.explicit.Add(r)
				}
			case ir.Call:
				u.needed[i], u.afterCall[i] = true, live.explicit
				live.all = live.all.And(t.flags.Not()).Or(t.arguments)
				live.explicit = live.explicit.And(t.clobbered.Not())
			case ir.Store, ir.MemCopy, ir.MemFill, ir.IntrinsicArg, ir.Intrinsic, ir.Jump, ir.Branch, ir.Trap, ir.Invalid:
				u.needed[i] = true
			}
			if u.needed[i] {
				for _, arg := range [...]ir.Val{in.A, in.B, in.C} {
					if arg != ir.None {
						u.needed[arg] = true
					}
				}
			}
		}
		if outputs > 0 {
			clear(u.purposeful[last:s.end])
		}
	}
	return live
}
