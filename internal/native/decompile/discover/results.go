package discover

import (
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/infer"
	"rea/internal/native/decompile/rules"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// output is what a result register may hold when the function returns.
type output struct {
	reg             ir.Reg
	purposeful      bool
	meant           bool // it cannot have been set for the sake of a call
	wiped           bool // it is zeroed on return whether or not it holds a result
	spoilt          bool // on some path it holds what a call left by chance
	untouched       bool // on some path it is as it was at entry
	computed        bool // on some path the function itself set it
	fromCall        bool // on some path it is the result of a declared or an unknown function
	stored          bool // it has just been stored through a pointer
	opaque          bool // on some path it is the result of an unknown function, of unknown size
	callees         []uint64
	size            uint8 // 0 when nothing tells
	wide            bool  // on some path the function itself computes all 8 bytes
	narrow, address bool  // on some path it is a computed int, or what looks like a pointer
	varied          bool  // it may be any of several values
	negative        bool  // on some path it is a small negative int
	byteSized       bool  // only its lowest byte was written
	t               *ctype.Type
	values          []*ssa.Value
}

func (r *reader) readResults() {
	returns := map[*ssa.Block][]*ssa.Value{}
	for _, b := range r.Blocks {
		if b.Kind == ssa.Return {
			returns[b], b.Controls = b.Controls, nil
		}
	}
	needed := make([]bool, r.NumValues())
	floats, calls := [9]bool{}, false
	for _, v := range r.Live() {
		needed[v.ID], calls = true, calls || v.Op == ir.Call
	}
	results := r.Results()
	r.Purposeful = r.Purposeful.And(r.wiped.Not())
	firstFloat := len(r.Convention.IntResults)
	// A pointer or a count that only serves to add up a floating-point result is no result itself.
	serving := needed
	if r.PtrSize == 8 && slices.ContainsFunc(r.Blocks, r.InLoop) {
		serving = r.alsoNeeded(needed, returns, firstFloat)
	}
	for i, reg := range results {
		o := output{reg: reg, purposeful: r.Purposeful.Has(reg), wiped: r.wiped.Has(reg)}
		others := serving
		if i == firstFloat {
			others = needed
		}
		read := func(v *ssa.Value) {
			o.meant = o.meant || r.Purposeful.Has(reg) && (!calls || len(v.Args) > 0 && v.Block == nil && int(v.Core().ID) < len(needed) && !needed[v.Core().ID])
			r.readOutput(&o, v)
		}
		var nulls []*ssa.Value
		for _, b := range r.Blocks {
			if b.Kind == ssa.Return {
				if n := len(b.Effects); n > 0 && b.Effects[n-1].Op == ir.Store {
					o.stored = o.stored || b.Effects[n-1].Args[1].Core() == returns[b][i].Core()
				}
				// A register that the result was copied from is no second result.
				copied := i > 0 && r.IsFloat(reg) == r.IsFloat(results[i-1]) && returns[b][i].Core() == returns[b][i-1].Core()
				o.purposeful = o.purposeful || !copied && r.accumulated(returns[b][i], others)
				nulls = append(nulls, r.returned(returns[b][i], b, read)...)
			}
		}
		// A null pointer may stand for an int's zero, so it tells the size only alone or beside other whole words.
		without := o
		for _, v := range nulls {
			r.leaves(v, read)
		}
		o.varied = len(o.values)+len(o.callees) >= 3
		if !without.wide && (without.computed || without.fromCall || len(without.callees) > 0) {
			o.size, o.wide, o.values, o.callees = without.size, false, without.values, without.callees
		}
		// A wipe spares only the result.
		o.purposeful = o.purposeful || i == 0 && o.computed && !o.wiped && r.wiped != (abi.RegSet{})
		r.results = append(r.results, o)
	}
	for b, controls := range returns {
		b.Controls = controls
	}
	for _, v := range r.Live() {
		if v.Op >= ir.FAdd && v.Op <= ir.FConvert {
			floats[v.Args[0].Size] = true
		}
	}
	r.singleFloats, r.usesFloats = floats[4] && !floats[8], floats[4] || floats[8]
	chosen := r.choose(func(_ uint64, reg ir.Reg) bool { return !slices.Contains(r.Convention.LongResults, reg) })
	for i := range r.results {
		o := &r.results[i]
		if !slices.Contains(chosen, o) {
			o.values = nil
		}
		for j, v := range o.values {
			if size := r.sizeOf(o); size != 0 && size < v.Size {
				o.values[j] = r.Extract(size, v, 0)
			}
			r.roots = append(r.roots, o.values[j])
		}
	}
	for b, controls := range returns {
		b.Controls = nil
		for i, v := range controls {
			if slices.Contains(chosen, &r.results[i]) && !isInput(v) {
				b.Controls = append(b.Controls, v)
			}
		}
	}
}

// returned visits the values that v may be when block b returns it, but for the null pointers, which it lists.
func (r *reader) returned(v *ssa.Value, b *ssa.Block, visit func(*ssa.Value)) (nulls []*ssa.Value) {
	if !isInput(v) && rules.IsNullIn(v, b) {
		return []*ssa.Value{v}
	}
	r.leavesBut(func(phi *ssa.Value, i int) bool {
		a := phi.Args[i]
		null := !isInput(a) && rules.IsNull(a, phi.Block.Preds[i], phi.Block)
		if null && !slices.Contains(nulls, a) {
			nulls = append(nulls, a)
		}
		return null
	}, v, visit)
	return nulls
}

// alsoNeeded returns needed, with what result i is made from if a loop accumulates it.
func (r *reader) alsoNeeded(needed []bool, returns map[*ssa.Block][]*ssa.Value, i int) []bool {
	all := slices.Clone(needed)
	var work []*ssa.Value
	for _, values := range returns {
		if r.accumulated(values[i], needed) {
			work = append(work, values[i])
		}
	}
	for ; len(work) > 0; work = work[1:] {
		if v := work[0]; !all[v.ID] {
			all[v.ID], work = true, append(work, v.Args...)
		}
	}
	return all
}

func (r *reader) readOutput(o *output, v *ssa.Value) {
	switch core := v.Core(); {
	case v.Op == ir.Undef:
		o.spoilt = true
		return
	case v.Op == ssa.Entry && ir.Reg(v.Imm) == o.reg:
		o.untouched = true
		return
	case v.Op == ssa.Entry && !r.arguments.Has(ir.Reg(v.Imm)):
		o.spoilt = true
		return
	case core.Op == ssa.Result && core.Args[0].Op == ir.Call:
		c := core.Args[0].Aux.(*abi.Call)
		from := c.Results[core.Imm]
		if from.Reg != o.reg || v.Op == ir.SignExt && c.Proto == nil || v.Op == ir.ZeroExt && v.Args[0].Op == ir.Extract {
			break
		}
		switch {
		case c.Likely != nil:
			if !slices.Contains(o.callees, c.Target) {
				o.callees = append(o.callees, c.Target)
			}
		case c.Proto != nil:
			o.narrow, o.address = o.narrow || from.Size == 4 && r.PtrSize == 8, o.address || from.Type.Pointee() != nil
			o.fromCall, o.size, o.values = true, max(o.size, from.Size), append(o.values, v)
		case o.reg == r.Results()[0]:
			o.fromCall, o.opaque = true, true
		}
		return
	}
	o.computed, o.values = true, append(o.values, v)
	if r.IsFloat(o.reg) {
		o.size = max(o.size, floatSize(v))
	} else {
		size := r.integerSize(o, v)
		o.size, o.wide = max(o.size, size), o.wide || size == 8
		o.narrow, o.address = o.narrow || v.Op == ir.ZeroExt && !v.Args[0].IsBool(), o.address || v.Size == 8 && (v.Op == ir.Load || v.Op == ir.Addr || v.Op == ssa.Frame)
	}
}

func floatSize(v *ssa.Value) uint8 {
	switch {
	case v.Op == ir.Const && v.Imm>>32 == 0:
		return uint8(min(v.Imm, 1)) * 4
	case v.Op == ir.ZeroExt, v.Op == ir.Insert && v.Imm == 0:
		return 4
	case v.Op == ir.Select:
		return max(floatSize(v.Args[1]), floatSize(v.Args[2]))
	case v.Op == ssa.Entry, v.Op == ssa.Phi, v.Op >= ir.And && v.Op <= ir.Xor:
		return 0
	}
	return 8
}

func (r *reader) integerSize(o *output, v *ssa.Value) uint8 {
	r.leaves(v.Core(), func(x *ssa.Value) {
		if x = x.Core(); x.Op == ir.Insert && x.Imm == 0 && x.Args[1].Size == 1 {
			base := x.Args[0].Core()
			o.byteSized = o.byteSized || x.Args[1].IsBool() || base.Op == ssa.Entry && ir.Reg(base.Imm) == o.reg
		}
	})
	o.negative = o.negative || v.Op == ir.Const && v.Size == 8 && v.Imm>>8 == 0xffffff
	switch {
	case v.IsConst(0):
		return 0
	case v.Op == ir.ZeroExt, v.Op == ir.Const && v.Imm>>32 == 0:
		return 4
	case v.Op == ir.Select:
		return max(r.integerSize(o, v.Args[1]), r.integerSize(o, v.Args[2]))
	}
	return v.Size
}

func (f *facts) sizeOf(o *output) uint8 {
	switch {
	case o.byteSized:
		return 1
	case o.size == 0 && f.IsFloat(o.reg) && f.singleFloats && f.PtrSize == 8:
		return 4
	}
	return o.size
}

func (r *reader) typeResults(types *infer.Types) {
	for i := range r.results {
		o := &r.results[i]
		allBool := o.byteSized
		for _, v := range o.values {
			allBool = allBool && v.IsBool()
			if v = v.Current(); v.Op == ir.Const {
				if v.Int() < 0 && v.Int() > -256 && o.t == nil {
					o.t = types.Int(v.Size, true)
				}
				continue
			}
			if t := types.Outward(v); o.t == nil || t.Pointee() != nil && (o.t.Pointee() == nil || o.t.Pointee().Size() == 0) {
				o.t = t
			}
			if v.Op == ir.Addr && o.t.Pointee() != nil && o.t.Pointee().Size() == 0 && r.isText(v.Imm) {
				o.t = r.Model.PointerTo(ctype.CharType())
			}
		}
		if o.values = nil; allBool && len(o.callees) == 0 && !o.untouched {
			o.t = ctype.BoolType()
		}
	}
}

// The strengths of evidence that a register holds a result.
const (
	none = iota
	unchanged
	leftOver
	passedOn
	purposeful
	wanted
)

// strength weighs one register. gives reports whether a callee has a result in a register.
func (f *facts) strength(o *output, gives func(uint64, ir.Reg) bool) int {
	given := 0
	read := f.callers.reads.Has(o.reg)
	if o.spoilt && !read && (!o.purposeful || !f.unoptimised) {
		return none
	} // without asking the callees
	for _, callee := range o.callees {
		if gives(callee, o.reg) {
			given++
		}
	}
	isArgument := f.arguments.Has(o.reg) && o.reg != f.Convention.FloatCount && f.PtrSize == 8
	broken := o.spoilt || o.untouched && !isArgument || given < len(o.callees)
	switch {
	case read && (o.computed || o.fromCall || len(o.callees) > 0 || o == &f.results[0] && isArgument && o.untouched && !o.spoilt && f.clobbersFirst):
		return wanted
	case broken && (!o.purposeful || o.spoilt && !f.unoptimised || o.reg != f.results[0].reg || len(o.callees) > given):
		return none
	case o.purposeful && o.computed:
		return purposeful
	case f.callers.known && !f.callers.mayRead.Has(o.reg) && (!f.callers.exported || o.computed || o.untouched),
		f.callers.some && !f.callers.mayRead.Has(o.reg) && o.varied, o.narrow && o.address && f.PtrSize == 8:
		return none
	case (o.fromCall || given > 0) && (!o.computed || !f.unoptimised):
		return passedOn
	case o.computed && (!f.unoptimised || o.stored) && (!f.IsFloat(o.reg) || f.usesFloats):
		return leftOver
	case o.untouched && !o.computed && !f.unoptimised && !f.callers.known:
		return unchanged
	}
	return none
}

// choose returns the registers that hold the function's results.
func (f *facts) choose(gives func(uint64, ir.Reg) bool) []*output {
	if f.void {
		return nil
	}
	ints := len(f.Convention.IntResults)
	floats := ints + len(f.Convention.FloatResults)
	// The x87 stack is left empty unless it holds the result.
	if long := f.results[floats:]; len(long) > 0 {
		o := &long[0]
		if !o.spoilt && !o.untouched && !slices.ContainsFunc(o.callees, func(callee uint64) bool { return !gives(callee, o.reg) }) && (o.computed || o.fromCall || len(o.callees) > 0) {
			return []*output{o}
		}
	}
	var strengths [2]int
	var lists [2][]*output
	for kind, outputs := range [...][]output{f.results[:ints], f.results[ints:floats]} {
		n := 0
		for i := range outputs {
			o := &outputs[i]
			s := f.strength(o, gives)
			if i == 0 {
				strengths[kind] = s
			}
			if i > 0 && f.Convention.SharedSlots && s == purposeful {
				continue // on Windows only Rust has a second result, and then a caller reads it
			}
			alongside := s == passedOn && !o.computed && !o.fromCall
			if f.IsGo() && f.callers.needed.Has(outputs[0].reg) && !f.callers.needed.Has(o.reg) {
				alongside = false // with so many result registers, what a callee left often survives
			}
			if i == 0 && s > none || s == wanted || (s == purposeful && (!o.untouched || o.meant) || alongside) && (n == i || i == 1 && outputs[0].untouched) {
				n, strengths[kind] = i+1, max(strengths[kind], s)
			}
		}
		for i := range n {
			lists[kind] = append(lists[kind], &outputs[i])
		}
	}
	// Of the first two, one that is spared from a wipe has the result.
	for kind, o := range [...]*output{&f.results[0], &f.results[ints]} {
		if o.wiped && strengths[kind] < wanted && (kind == 1 || !f.results[ints].wiped && strengths[1] > unchanged) {
			strengths[kind], lists[kind] = none, nil
		}
	}
	mixes := f.IsGo() || f.Convention.FloatCount != ir.NoReg && len(lists[0]) == 1 && len(lists[1]) == 1
	switch {
	case mixes && min(strengths[0], strengths[1]) >= purposeful:
		return slices.Concat(lists[0], lists[1])
	case strengths[1] > strengths[0], strengths[1] == leftOver && strengths[0] == leftOver && !f.results[ints].untouched:
		if strengths[1] > unchanged || f.inputs[abi.InRegister(f.results[ints].reg)] != nil {
			return lists[1]
		}
	}
	return lists[0]
}
