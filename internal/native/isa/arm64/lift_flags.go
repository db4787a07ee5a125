package arm64

import "rea/internal/native/ir"

// flags holds values for N, Z, C and V.
type flags [4]ir.Val

func (l lifter) setFlags(f flags) {
	for i, v := range f {
		l.Set(FlagN+ir.Reg(i), v)
	}
}

func (l lifter) flag(r ir.Reg) ir.Val { return l.Get(r, 1) }

func (l lifter) not(v ir.Val) ir.Val { return l.Unary(ir.BoolNot, v) }

// condition evaluates a condition code. The odd codes are the inverses of the even ones.
func (l lifter) condition(code uint32) ir.Val {
	inverse := code&1 != 0
	signs := func() ir.Val { return l.Compare(pick(inverse, ir.Ne, ir.Eq), l.flag(FlagN), l.flag(FlagV)) }
	test := func(r ir.Reg, set bool) ir.Val {
		if set == inverse {
			return l.not(l.flag(r))
		}
		return l.flag(r)
	}
	join := pick(inverse, ir.Or, ir.And)
	switch code >> 1 {
	case 4: // hi
		return l.Binary(join, test(FlagC, true), test(FlagZ, false))
	case 5: // ge
		return signs()
	case 6: // gt
		return l.Binary(join, test(FlagZ, false), signs())
	case 7:
		return l.Const(1, 1)
	}
	return test([...]ir.Reg{FlagZ, FlagC, FlagN, FlagV}[code>>1], true)
}

func (l lifter) subtractionFlags(a, b, difference ir.Val) flags {
	return flags{
		l.negative(difference), l.Compare(ir.Eq, a, b),
		l.not(l.Compare(ir.LtU, a, b)), l.Compare(ir.SubOverflow, a, b),
	}
}

func (l lifter) additionFlags(a, b, sum ir.Val) flags {
	// Adding an immediate sets the flags as comparing with its negative does.
	if imm := l.Insts[b]; imm.Op == ir.Const && imm.Imm != 0 {
		negated := l.like(a, -imm.Imm)
		return l.subtractionFlags(a, negated, l.Binary(ir.Sub, a, negated))
	}
	return flags{
		l.negative(sum), l.Compare(ir.Eq, sum, l.like(sum, 0)),
		l.Compare(ir.LtU, sum, a), l.Compare(ir.AddOverflow, a, b),
	}
}

func (l lifter) logicalFlags(v ir.Val) flags {
	return flags{l.negative(v), l.Compare(ir.Eq, v, l.like(v, 0)), l.Const(1, 0), l.Const(1, 0)}
}

func (l lifter) floatFlags(a, b ir.Val) flags {
	less := l.Compare(ir.FLt, a, b)
	return flags{less, l.Compare(ir.FEq, a, b), l.not(less), l.Compare(ir.FUnordered, a, b)}
}

// setFlagsIf ends a conditional compare: when its condition fails, the flags come from the immediate.
func (l lifter) setFlagsIf(f flags) {
	holds := l.condition(l.bits(15, 12))
	for i := range f {
		f[i] = l.Select(holds, f[i], l.Const(1, uint64(l.bit(uint8(3-i)))))
	}
	l.setFlags(f)
}

// withCarry lifts adc, sbc and ngc.
func (l lifter) withCarry() {
	size := uint8(4) << l.bit(31)
	a, b, carry := l.general(l.reg(fieldN), size), l.general(l.reg(fieldM), size), l.flag(FlagC)
	op, overflow := ir.Add, ir.AddOverflow
	if l.is(30) {
		op, overflow, carry = ir.Sub, ir.SubOverflow, l.not(carry)
	}
	partial, extra := l.Binary(op, a, b), l.extend(carry, size, false)
	v := l.Binary(op, partial, extra)
	if l.is(29) {
		var carryOut ir.Val
		if l.is(30) {
			carryOut = l.not(l.Binary(ir.Or, l.Compare(ir.LtU, a, b), l.Compare(ir.LtU, partial, extra)))
		} else {
			carryOut = l.Binary(ir.Or, l.Compare(ir.LtU, partial, a), l.Compare(ir.LtU, v, partial))
		}
		l.setFlags(flags{
			l.negative(v), l.Compare(ir.Eq, v, l.like(v, 0)), carryOut,
			l.Compare(ir.Ne, l.Compare(overflow, a, b), l.Compare(overflow, partial, extra)),
		})
	}
	l.result(v)
}
