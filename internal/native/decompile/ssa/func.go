package ssa

import (
	"errors"
	"slices"
	"sync"

	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/arena"
	"rea/internal/native/decompile/flowgraph"
	"rea/internal/native/ir"
)

// ErrBudget is what a Func panics with when it has spent its budget.
var ErrBudget = errors.New("the budget of work for one function is spent")

// Func is a function under decompilation.
type Func struct {
	// Blocks starts with the entry, which has no predecessors. After Order,
	// they are in reverse postorder and a block's ID is its index.
	Blocks []*Block
	Graph  *flowgraph.Graph // as of the last Order
	// At is the instruction address that new values are given.
	At uint64
	// Budget is the work that is left; see Spend.
	Budget int
	// Fresh is cleared whenever a value is replaced, or one is made from others.
	Fresh bool

	values int32
	filled int // of the table
	stamp  uint32
	args   [3]*Value
	*memory
}

// memory is what one function hands on to the next.
type memory struct {
	// Lists is for lists of values that live no longer than the function.
	Lists arena.Of[*Value]
	// Slots is for the arguments and results of its calls.
	Slots      arena.Of[abi.Slot]
	valueStore arena.Of[Value]
	blockStore arena.Of[Block]
	edges      arena.Of[*Block]

	table, oldTable   []*Value
	live, phis, marks []*Value
	words             []uint64
	graph             flowgraph.Graph
	succs             [][]int
	ids               []int
}

var memories = sync.Pool{New: func() any { return new(memory) }}

// NewFunc returns a function with no blocks, which may spend so much work.
func NewFunc(budget int) *Func { return &Func{Budget: budget, memory: memories.Get().(*memory)} }

// Release gives up the function's memory. None of its values and blocks may be used afterwards.
func (f *Func) Release() {
	f.Lists.Reset()
	f.Slots.Reset()
	f.valueStore.Reset()
	f.blockStore.Reset()
	f.edges.Reset()
	f.table = f.table[:0]
	memories.Put(f.memory)
	*f = Func{}
}

// Words returns a zero for each value, by ID. They last until the next call.
func (f *Func) Words() []uint64 {
	f.words = arena.Zeroed(f.words, f.NumValues())
	return f.words
}

// Marks returns a place for each value, by ID, that holds whatever its last user left there.
func (f *Func) Marks() []*Value {
	f.marks = slices.Grow(f.marks[:0], f.NumValues())[:f.NumValues()]
	return f.marks
}

// NumValues returns a bound on the IDs of values.
func (f *Func) NumValues() int { return int(f.values) }

// Spend counts work, and panics with ErrBudget when there has been too much.
func (f *Func) Spend(work int) {
	if f.Budget -= work; f.Budget < 0 {
		panic(ErrBudget)
	}
}

func (f *Func) allocate(op ir.Op, size uint8, imm uint64, args []*Value) *Value {
	v := f.valueStore.New()
	v.Op, v.Size, v.Imm, v.ID, v.Addr = op, size, imm, f.values, f.At
	if len(args) > 0 {
		v.Args = f.roomForArgs(v, len(args))
		copy(v.Args, args)
	}
	v.Zero = ^ir.Mask(size)
	f.values++
	return v
}

func (f *Func) roomForArgs(v *Value, n int) []*Value {
	if n <= len(v.fewArgs) {
		return v.fewArgs[:n:n]
	}
	return f.Lists.Make(n)
}

// NewEffect returns a value of b that the caller puts among its Effects.
func (f *Func) NewEffect(b *Block, op ir.Op, size uint8, imm uint64, args ...*Value) *Value {
	v := f.allocate(op, size, imm, args)
	v.Block = b
	return v
}

// Append adds an effect at the end of b.
func (f *Func) Append(b *Block, op ir.Op, size uint8, imm uint64, args ...*Value) *Value {
	v := f.NewEffect(b, op, size, imm, args...)
	b.Effects = f.Lists.Append(b.Effects, v)
	return v
}

// NewPhi adds a phi to b. The caller appends its arguments.
func (f *Func) NewPhi(b *Block, size uint8) *Value {
	v := f.NewEffect(b, Phi, size, 0)
	v.Args, b.Phis = f.roomForArgs(v, max(2, len(b.Preds)))[:0], f.Lists.Append(b.Phis, v)
	return v
}

// Const returns a constant.
func (f *Func) Const(size uint8, c uint64) *Value { return f.Intern(ir.Const, size, c&ir.Mask(size)) }

// Intern returns the one floating value with these parts, applying no rule.
func (f *Func) Intern(op ir.Op, size uint8, imm uint64, args ...*Value) *Value {
	if 2*f.filled >= len(f.table) {
		f.grow()
	}
	mask := uint64(len(f.table) - 1)
	i := hash(op, size, imm, args) & mask
	for ; f.table[i] != nil; i = (i + 1) & mask {
		if v := f.table[i]; v.Op == op && v.Size == size && v.Imm == imm && sameArgs(op, v.Args, args) {
			if len(args) > 0 {
				v.Zero |= ^v.possible()
			}
			return v
		}
	}
	v := f.allocate(op, size, imm, args)
	v.Zero |= ^v.possible()
	f.table[i], f.Fresh = v, f.Fresh && len(args) == 0
	f.filled++
	return v
}

func (f *Func) grow() {
	old := f.table
	f.table, f.oldTable = arena.Zeroed(f.oldTable, max(256, 4*len(old))), old
	mask := uint64(len(f.table) - 1)
	for _, v := range old {
		if v != nil {
			i := hash(v.Op, v.Size, v.Imm, v.Args) & mask
			for f.table[i] != nil {
				i = (i + 1) & mask
			}
			f.table[i] = v
		}
	}
}

// hash ignores the order of the arguments, so that a+b finds b+a.
func hash(op ir.Op, size uint8, imm uint64, args []*Value) uint64 {
	const golden = 0x9e3779b97f4a7c15
	h := imm*golden ^ uint64(op)<<8 ^ uint64(size)
	for _, a := range args {
		id := uint64(a.ID+1) * golden
		h += id ^ id>>29
	}
	return h * golden >> 32
}

func sameArgs(op ir.Op, a, b []*Value) bool {
	for i := range a {
		if a[i] != b[i] {
			return Commutes(op) && a[0] == b[1] && a[1] == b[0]
		}
	}
	return true
}

// Rewrite brings every use up to date. Each floating value is passed to
// rebuild once, after its arguments, and what comes back takes its place.
func (f *Func) Rewrite(rebuild func(v *Value, args []*Value) *Value) {
	f.stamp++
	update := func(uses []*Value) {
		for i, v := range uses {
			if v.replaced || v.Block == nil && len(v.Args) > 0 {
				if w := f.rewrite(v, rebuild); w != v {
					uses[i] = w
				}
			}
		}
	}
	for _, b := range f.Blocks {
		for _, list := range [...]*[]*Value{&b.Phis, &b.Effects} {
			keep(list, func(v *Value) bool { return !v.replaced })
			for _, v := range *list {
				update(v.Args)
			}
		}
		update(b.Controls)
	}
}

// keep drops the other values from a list. It writes nothing while there are none.
func keep(list *[]*Value, wanted func(*Value) bool) {
	n := 0
	for i, v := range *list {
		if wanted(v) {
			if n != i {
				(*list)[n] = v
			}
			n++
		}
	}
	*list = (*list)[:n]
}

func (f *Func) rewrite(v *Value, rebuild func(*Value, []*Value) *Value) *Value {
	if v = v.Current(); v.Block != nil || len(v.Args) == 0 {
		return v
	}
	if v.stamp != f.stamp {
		var args [3]*Value
		for i, a := range v.Args {
			args[i] = f.rewrite(a, rebuild)
		}
		f.At = v.Addr
		v.stamp, v.rewritten = f.stamp, rebuild(v, f.scratch(args[:len(v.Args)]))
		if v.rewritten != v && v.Home != (Home{}) {
			v.rewritten.KeptIn(v.Home)
		}
	}
	return v.rewritten
}

// scratch keeps argument lists off the heap: rebuild must not hold on to them.
func (f *Func) scratch(args []*Value) []*Value { return append(f.args[:0], args...) }

// Live returns the values that an effect or a transfer of control depends on.
// A floating value comes after its arguments. The list lasts until the next call.
func (f *Func) Live() []*Value {
	f.stamp++
	f.live, f.phis = f.live[:0], f.phis[:0]
	for _, b := range f.Blocks {
		for _, v := range b.Effects {
			if v.stamp != f.stamp && v.mustRun() {
				f.visit(v)
			}
		}
		f.visitAll(b.Controls)
	}
	for i := 0; i < len(f.phis); i++ {
		f.visitAll(f.phis[i].Args)
	}
	f.Spend(len(f.live))
	return f.live
}

func (f *Func) visitAll(values []*Value) {
	for _, v := range values {
		if v.stamp != f.stamp {
			f.visit(v)
		}
	}
}

func (f *Func) visit(v *Value) {
	if v.stamp = f.stamp; v.Op == Phi {
		f.phis = append(f.phis, v)
	} else {
		f.visitAll(v.Args)
	}
	f.live = append(f.live, v)
}

func (v *Value) mustRun() bool {
	switch v.Op {
	case ir.Load, Result, Alloca:
		return false
	case ir.Intrinsic:
		return !v.Aux.(ir.IntrinsicInfo).Pure
	}
	return true
}

// Sweep removes the phis and effects that nothing needs, and returns what is Live.
func (f *Func) Sweep() []*Value {
	live := f.Live()
	visited := func(v *Value) bool { return v.stamp == f.stamp }
	for _, b := range f.Blocks {
		keep(&b.Phis, visited)
		keep(&b.Effects, visited)
	}
	return live
}

// Uses counts, by ID, the uses of each of the live values.
func (f *Func) Uses(live []*Value) []int32 {
	uses := make([]int32, f.values)
	for _, v := range live {
		for _, a := range v.Args {
			uses[a.ID]++
		}
	}
	for _, b := range f.Blocks {
		for _, v := range b.Controls {
			uses[v.ID]++
		}
	}
	return uses
}
