package build

import (
	"slices"

	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// guess adds the arguments from the cursor on, going by what the caller prepared.
// With keepAll, the other places that could hold one are added too.
func (b *builder) guess(c *abi.Call, cursor *abi.Cursor, keepAll bool) {
	conv := cursor.Convention
	ints, floats := conv.IntArgs[cursor.Ints:], conv.FloatArgs[cursor.Floats:]
	if b.PtrSize == 4 && (keepAll || b.Model.Windows) {
		ints = b.IntArgs()
	}
	if cursor.Variadic && conv.VariadicOnStack {
		ints, floats = nil, nil
	} else if cursor.Variadic && conv.SharedSlots {
		floats = nil
	}
	stack := b.stackArguments(cursor.Stack, c.Tail)
	nInts, nFloats := b.prepared(ints, !keepAll && c.Proto == nil), b.prepared(floats, false)
	if cursor.Variadic && conv.FloatCount != ir.NoReg {
		if count := b.Extract(1, b.get(conv.FloatCount), 0); count.Op == ir.Const {
			nFloats = min(len(floats), max(0, int(count.Imm)-cursor.Floats))
		}
	}
	if cursor.Variadic && b.endsWithText(c) {
		for nInts > 0 && !b.fresh.Has(ints[nInts-1]) {
			nInts--
		}
	}
	if conv.SharedSlots {
		nInts, nFloats = max(nInts, nFloats), 0
	}
	if b.PtrSize == 8 && nInts < len(ints) {
		if len(stack) > 0 && !slices.ContainsFunc(ints, func(r ir.Reg) bool { return b.get(r).Op == ir.Undef }) && b.set.Has(ints[len(ints)-1]) {
			nInts = len(ints)
		} else if !keepAll {
			stack = nil
		}
	}
	if keepAll {
		c.Args, c.Likely = b.Slots.Make(len(ints))[:0], make([]bool, 0, 16)
	}
	add := func(s abi.Slot, likely bool) {
		if !likely && (!keepAll || b.get(s.Reg).Op == ir.Undef) {
			return
		}
		if c.Args = b.Slots.Append(c.Args, s); keepAll {
			c.Likely = append(c.Likely, likely)
		}
	}
	if r := conv.IndirectResult; r != ir.NoReg && !keepAll && c.Proto == nil && b.Own != nil && b.fresh.Has(r) && b.get(r).Op == ssa.Frame {
		b.limit("the call at %#x is given the place for its result in %s, which is shown as its first argument", b.At, b.Registers[r].Name)
		add(b.Whole(r), true)
	}
	for i, r := range ints {
		if conv.SharedSlots && i < len(floats) && b.fresh.Has(floats[i]) && !b.fresh.Has(r) {
			add(b.Whole(floats[i]), i < nInts)
		} else {
			add(b.Whole(r), i < nInts)
		}
	}
	for i, r := range floats {
		if !conv.SharedSlots || !b.fresh.Has(r) {
			add(b.Whole(r), i < nFloats)
		}
	}
	if r := conv.IndirectResult; r != ir.NoReg && keepAll {
		add(b.Whole(r), b.fresh.Has(r))
	}
	for _, s := range stack {
		add(s, true)
	}
}

// prepared returns how many of the registers seem to hold arguments: those up to the last
// that was set for no other use, and those after it that hold something of the function's.
// A function that is wholly unknown is likely to take at least one.
func (b *builder) prepared(regs []ir.Reg, unknown bool) int {
	n := 0
	for i, r := range regs {
		if v := b.get(r); v.Op == ir.Undef && (b.fresh.And(abi.SetOf(regs[i:])) == abi.RegSet{} || b.Own == nil) || v.Op == ssa.Result && v.Imm > 0 && !b.set.Has(r) {
			if !b.Convention.SharedSlots {
				break
			}
		} else if b.fresh.Has(r) {
			n = i + 1
		}
	}
	if b.PtrSize == 4 {
		return n
	}
	for ; n < len(regs); n++ {
		r := regs[n]
		v := b.get(r)
		own := b.Own != nil && v.Core().Op == ssa.Param && b.Own.Params[v.Core().Imm].Reg == r
		first := n == 0 && unknown && v.Op != ir.Undef
		if v.Op == ssa.Entry && ir.Reg(v.Imm) == r {
			own, first = unknown && b.Supplied.Has(r), false
		}
		if b.isTarget(v) || b.holdsCanary(v) || !first && !own && (!b.set.Has(r) || b.IsFloat(r) && n > 0 || n > 2) {
			break
		}
	}
	return n
}

// isTarget reports whether v is, or only leads to, the pointer that is being called.
func (b *builder) isTarget(v *ssa.Value) bool {
	if v == b.calling {
		return true
	}
	if b.calling.Op != ir.Load || v.Op != ir.Load {
		return false
	}
	base, _ := b.calling.Args[0].Offset()
	return base == v && v != b.get(b.Convention.IntArgs[0])
}

// stackArguments returns the run of slots, from offset up, that were written since the last call.
func (b *builder) stackArguments(offset int64, tail bool) (slots []abi.Slot) {
	for range maxGuessedStackArgs {
		addr := b.stackAddress(offset, tail)
		i := slices.IndexFunc(b.outgoing, func(s stored) bool { return s.offset == int64(addr.Imm) })
		if addr.Op != ssa.Frame || i < 0 {
			break
		}
		size := b.outgoing[i].size
		slots = append(slots, abi.Slot{Place: abi.OnStack(offset), Size: size, Reach: abi.Unbounded})
		offset += int64(max(size, b.PtrSize))
	}
	return slots
}
