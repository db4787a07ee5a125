package ssa

import (
	"errors"
	"sync"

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

	values int32
	slabs  []*slab
	spare  []Value
	table  []*Value
	filled int
	lived  int // about how many values are live
	stamp  uint32
	args   [3]*Value
}

// slab is memory for values. Reusing it saves the collector a third of the decompiler's time.
type slab [128]Value

var slabs = sync.Pool{New: func() any { return new(slab) }}

// Release gives up the function's memory. None of its values may be used afterwards.
func (f *Func) Release() {
	for _, s := range f.slabs {
		*s = slab{}
		slabs.Put(s)
	}
	*f = Func{}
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
	if len(f.spare) == 0 {
		s := slabs.Get().(*slab)
		f.slabs, f.spare = append(f.slabs, s), s[:]
	}
	v := &f.spare[0]
	f.spare = f.spare[1:]
	v.Op, v.Size, v.Imm, v.ID, v.Addr = op, size, imm, f.values, f.At
	v.Args = append(v.storage[:0], args...)
	v.Zero = ^ir.Mask(size)
	f.values++
	return v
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
	b.Effects = append(b.Effects, v)
	return v
}

// NewPhi adds a phi to b. The caller appends its arguments.
func (f *Func) NewPhi(b *Block, size uint8) *Value {
	v := f.NewEffect(b, Phi, size, 0)
	b.Phis = append(b.Phis, v)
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
	f.table[i] = v
	f.filled++
	return v
}

func (f *Func) grow() {
	old := f.table
	f.table = make([]*Value, max(256, 4*len(old)))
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
	for _, b := range f.Blocks {
		b.Phis, b.Effects = unreplaced(b.Phis), unreplaced(b.Effects)
		b.EachUse(func(use **Value) { *use = f.rewrite(*use, rebuild) })
	}
}

func unreplaced(values []*Value) []*Value {
	kept := values[:0]
	for _, v := range values {
		if v.replacement == nil {
			kept = append(kept, v)
		}
	}
	return kept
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
// A floating value comes after its arguments.
func (f *Func) Live() []*Value {
	f.stamp++
	live := make([]*Value, 0, max(f.lived, 64))
	var phis []*Value
	var visit func(v *Value)
	visit = func(v *Value) {
		if v.stamp == f.stamp {
			return
		}
		v.stamp = f.stamp
		if v.Op == Phi {
			phis = append(phis, v)
		} else {
			for _, a := range v.Args {
				visit(a)
			}
		}
		live = append(live, v)
	}
	for _, b := range f.Blocks {
		for _, v := range b.Effects {
			if v.mustRun() {
				visit(v)
			}
		}
		for _, v := range b.Controls {
			visit(v)
		}
	}
	for i := 0; i < len(phis); i++ {
		for _, a := range phis[i].Args {
			visit(a)
		}
	}
	f.lived = len(live) + len(live)/8
	f.Spend(len(live))
	return live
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
	keep := func(values []*Value) []*Value {
		kept := values[:0]
		for _, v := range values {
			if v.stamp == f.stamp {
				kept = append(kept, v)
			}
		}
		return kept
	}
	for _, b := range f.Blocks {
		b.Phis, b.Effects = keep(b.Phis), keep(b.Effects)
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
