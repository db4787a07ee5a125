package build

import (
	"fmt"
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/flowgraph"
	"rea/internal/native/decompile/rules"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/image"
	"rea/internal/native/ir"
)

// Canary is the register that an ssa.Entry names when it stands for the stack protector's secret.
const Canary = ir.NoReg

// redZone is how far below the stack pointer a function that calls nothing may keep its variables.
const redZone = 128

// Input is what building needs besides the code.
type Input struct {
	abi.Platform
	Image *image.Image
	// Callee describes the function at an address, or the import with that slot.
	Callee func(target uint64) Callee
	// Own is the function's prototype. While that is being found out it is nil: every
	// register then starts as an ssa.Entry, and every result register is returned.
	Own *abi.Proto
	// Supplied has, while Own is nil, the registers that the callers seem to fill.
	Supplied abi.RegSet
	Budget   int
}

// Function is the result of building.
type Function struct {
	*rules.Maker
	// Purposeful has the result registers that are set for no other reason before some return.
	Purposeful abi.RegSet
	// FramePointer and StackPointer are where those registers stand in the body, from the entry's stack pointer.
	FramePointer, StackPointer int64
	// Bottom is the lowest offset that a variable can have.
	Bottom int64
	// ReturnsTwice is set when the function calls setjmp.
	ReturnsTwice bool
	Limitations  []string
}

// state is what is known at one point of the function.
type state struct {
	regs []*ssa.Value // by dense index
	// set has the registers written, on every path, since a call could last have changed them.
	// fresh has those written, on some path, for no instruction to read.
	set, fresh abi.RegSet
	outgoing   []stored // the stack slots written since the last call
	called     bool     // on every path, a call has been made
}

type stored struct {
	offset int64
	size   uint8
}

type builder struct {
	*Input
	*Function
	code                 *Code
	usage                *usage
	arguments, clobbered abi.RegSet
	// idle has the registers that can at most be handed on to a callee, and so need no phis.
	idle    abi.RegSet
	results []ir.Reg
	dense   [256]int16
	regs    []ir.Reg
	values  []*ssa.Value // by operation
	entries []*ssa.Block // by block of code
	exits   []*state     // by the ID of a block
	loops   []loopPhi
	checks  []*ssa.Block // blocks that only a failed run-time check reaches
	// dynamic is set when the stack pointer takes values that are not constant offsets.
	dynamic bool

	state
	block     *ssa.Block
	readLater abi.RegSet   // the registers that instructions read after the call in hand
	calling   *ssa.Value   // the target of the call in hand
	pending   []*ssa.Value // the inputs of the next intrinsic
}

// loopPhi is a phi that waits for the blocks behind it.
type loopPhi struct {
	phi *ssa.Value
	reg ir.Reg
}

// Build returns the function in SSA form, and releases the code. It panics with ssa.ErrBudget when the budget is spent.
func Build(code *Code, in *Input) *Function {
	u := code.usage(in.Platform)
	b := newBuilder(code, in, u, false)
	if b.run(); b.dynamic {
		b = newBuilder(code, in, u, true)
		b.run()
	}
	code.Release()
	return b.Function
}

func newBuilder(code *Code, in *Input, u *usage, dynamic bool) *builder {
	code.values = slices.Grow(code.values[:0], len(code.Insts))[:len(code.Insts)]
	clear(code.values)
	b := &builder{
		Input: in, Function: &Function{Maker: &rules.Maker{Func: ssa.NewFunc(in.Budget)}},
		code: code, usage: u, dynamic: dynamic,
		values: code.values, arguments: in.Arguments(), clobbered: in.Clobbered(), results: in.Results(),
	}
	used := in.Arguments().Or(abi.SetOf(in.Results(), []ir.Reg{in.SP}))
	if in.Own == nil {
		b.idle = abi.SetOf(in.Convention.FloatArgs).And(abi.SetOf(b.results).Not())
	}
	for i := range code.blocks {
		used = used.Or(code.blocks[i].writes).Or(u.in[i].all)
		b.idle = b.idle.And(code.blocks[i].writes.Or(u.in[i].explicit).Not())
	}
	for r := range in.Registers {
		if b.dense[r] = -1; used.Has(ir.Reg(r)) {
			b.dense[r] = int16(len(b.regs))
			b.regs = append(b.regs, ir.Reg(r))
		}
	}
	return b
}

func (b *builder) run() {
	b.Blocks, b.entries = make([]*ssa.Block, 0, len(b.code.blocks)+4), make([]*ssa.Block, 0, len(b.code.blocks))
	b.At = b.code.Function.Entry
	b.block = b.NewBlock(b.At)
	b.enter()
	for i := range b.code.blocks {
		b.entries = append(b.entries, b.NewBlock(b.code.blocks[i].Start))
	}
	b.link(b.entries[0])
	written := b.loopWrites()
	for _, n := range b.code.graph.Order {
		if b.block = b.entries[n]; len(b.block.Preds) > 0 {
			b.merge(n, written[n])
			b.translate(&b.code.blocks[n])
		}
	}
	for _, l := range b.loops {
		for _, p := range l.phi.Block.Preds {
			l.phi.Args = append(l.phi.Args, b.valueIn(b.exits[p.ID], l.reg))
		}
	}
	if !slices.ContainsFunc(b.code.blocks, func(code block) bool { return code.calls }) {
		b.Bottom -= redZone
	}
	b.dropChecks()
	b.Order()
	if n := len(b.code.blocks) - len(b.code.graph.Order); n == 1 {
		b.limit("a block that only an exception or an unknown jump reaches is left out")
	} else if n > 1 {
		b.limit("%d blocks that only an exception or an unknown jump reaches are left out", n)
	}
	if b.Own != nil {
		b.noteInstructions()
	}
}

func (b *builder) limit(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(b.Limitations, text) {
		b.Limitations = append(b.Limitations, text)
	}
}

// enter gives the registers and the stack what they hold when the function is called.
func (b *builder) enter() {
	b.state.regs = make([]*ssa.Value, len(b.regs))
	b.put(b.SP, b.frame(0))
	if b.IsGo() && b.Name == "x86_64" {
		for _, r := range b.Convention.Preserved {
			if b.IsFloat(r) && b.dense[r] >= 0 {
				b.put(r, b.Const(8, 0)) // Go keeps one vector register zero
			}
		}
	}
	if b.Own == nil {
		return
	}
	// What is not a parameter is at most passed on to a function that ignores it.
	for _, r := range b.regs {
		if !b.Own.Variadic && (b.arguments.Has(r) || slices.Contains(b.results, r)) {
			b.put(r, b.Undef(b.Registers[r].Size))
		}
	}
	for i, s := range b.Own.Params {
		param := b.Intern(ssa.Param, s.Size, uint64(i))
		if s.Holds != nil {
			b.put(s.Reg, b.frame(b.LargeResultAt(b.Own)))
		} else if s.IsLong() {
			b.storeLong(s.Offset, param)
		} else if s.Reg == ir.NoReg {
			b.Append(b.block, ir.Store, s.Size, 0, b.frame(s.Offset), param)
		} else if b.dense[s.Reg] >= 0 {
			b.put(s.Reg, b.widen(param, s))
		}
	}
}

// widen returns what a register holds when it carries v.
func (b *builder) widen(v *ssa.Value, s abi.Slot) *ssa.Value {
	if s.Float && b.PtrSize == 4 && s.Size == 4 { // the x87 stack holds doubles
		return b.Make(ir.FConvert, 8, 0, v)
	}
	if s.Size < 4 && s.Type != nil && s.Type.Under().Signed && s.Type.Under().Kind == ctype.Integer {
		v = b.Resize(ir.SignExt, 4, v)
	}
	return b.Resize(ir.ZeroExt, b.Registers[s.Reg].Size, v)
}

func (b *builder) frame(offset int64) *ssa.Value {
	return b.Intern(ssa.Frame, b.PtrSize, uint64(offset))
}

func (b *builder) get(r ir.Reg) *ssa.Value { return b.valueIn(&b.state, r) }

func (b *builder) valueIn(s *state, r ir.Reg) *ssa.Value {
	if i := b.dense[r]; i >= 0 && s.regs[i] != nil {
		return s.regs[i]
	}
	return b.Intern(ssa.Entry, b.Registers[r].Size, uint64(r))
}

func (b *builder) put(r ir.Reg, v *ssa.Value) { b.state.regs[b.dense[r]] = v }

// link ends the current block with an edge to each of the successors.
func (b *builder) link(succs ...*ssa.Block) {
	for _, s := range succs {
		b.block.AddEdge(s)
	}
	b.exits = append(b.exits, make([]*state, len(b.Blocks)-len(b.exits))...)
	b.exits[b.block.ID] = b.code.states.New()
	*b.exits[b.block.ID] = b.state
}

// loopWrites returns, for each block that is entered from later on, the registers that may have changed by then.
func (b *builder) loopWrites() []*abi.RegSet {
	g := &b.code.graph
	written := make([]*abi.RegSet, len(b.code.blocks))
	for _, n := range g.Order {
		writes := b.code.blocks[n].writes
		if b.code.blocks[n].calls {
			writes = writes.Or(b.clobbered)
		}
		for h := g.Loop[n]; h != flowgraph.None; h = g.Outer[h] {
			if written[h] == nil {
				written[h] = new(abi.RegSet)
			}
			*written[h] = written[h].Or(writes)
		}
	}
	for _, n := range g.Order {
		for _, p := range g.Preds[n] {
			if g.Rank[p] >= g.Rank[n] && !g.Dominates(n, p) {
				all := b.changeable()
				written[n] = &all
			}
		}
	}
	return written
}

// changeable returns every register but the thread pointers that the function leaves alone, by which its canary is known.
func (b *builder) changeable() abi.RegSet {
	all := abi.All()
	for _, r := range b.ThreadPointers {
		if !slices.ContainsFunc(b.code.blocks, func(code block) bool { return code.writes.Has(r) }) {
			all.Remove(r)
		}
	}
	return all
}

// merge starts block n with the states of its predecessors.
func (b *builder) merge(n int, loop *abi.RegSet) {
	preds := b.block.Preds
	first := b.exits[preds[0].ID]
	b.At = b.block.Start
	b.state = state{regs: b.Lists.Append(nil, first.regs...), set: first.set, fresh: first.fresh, outgoing: b.code.stores.Append(nil, first.outgoing...), called: first.called}
	b.Spend(len(b.regs) / 8)
	if len(preds) == 1 && loop == nil {
		return
	}
	others := make([]*state, 0, 8)
	for _, p := range preds[1:] {
		s := b.exits[p.ID]
		others = append(others, s)
		b.set, b.fresh, b.called = b.set.And(s.set), b.fresh.Or(s.fresh), b.called && s.called
		b.outgoing = slices.DeleteFunc(b.outgoing, func(o stored) bool { return !slices.Contains(s.outgoing, o) })
	}
	for i, r := range b.regs {
		differs := slices.ContainsFunc(others, func(s *state) bool { return s.regs[i] != first.regs[i] })
		switch {
		case r == b.SP && !b.dynamic:
			if differs {
				b.limit("the stack pointer differs between the paths to %#x, so stack variables may be wrong", b.At)
			}
		case !differs && (loop == nil || !loop.Has(r)):
		case !b.usage.in[n].all.Has(r):
			b.put(r, b.Undef(b.Registers[r].Size))
		case b.idle.Has(r):
			if slices.ContainsFunc(others, func(s *state) bool { return s.regs[i] == nil }) {
				b.state.regs[i] = nil // as it was on entry
			}
		default:
			b.put(r, b.phi(r, loop != nil))
		}
	}
}

func (b *builder) phi(r ir.Reg, later bool) *ssa.Value {
	phi := b.NewPhi(b.block, b.Registers[r].Size)
	phi.Home = ssa.Home{Reg: r, InRegister: true}
	if later {
		b.loops = append(b.loops, loopPhi{phi, r})
		return phi
	}
	for _, p := range b.block.Preds {
		phi.Args = append(phi.Args, b.valueIn(b.exits[p.ID], r))
	}
	return phi
}

// dropChecks takes out the branches to stack overflow handlers, which are no part of the source.
func (b *builder) dropChecks() {
	for _, check := range b.checks {
		for _, p := range slices.Clone(check.Preds) {
			if p.Kind == ssa.If {
				p.JumpTo(p.Succs[1-slices.Index(p.Succs, check)])
			}
		}
	}
}
