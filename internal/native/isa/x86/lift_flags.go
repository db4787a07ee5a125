package x86

import "rea/internal/native/ir"

// flagBits is where each flag, from CF on, lies in the flags register.
var flagBits = [5]uint64{0, 2, 6, 7, 11}

func (l *lifter) flag(f ir.Reg) ir.Val { return l.c.Get(f, 1) }

func (l *lifter) clearFlags(flags ...ir.Reg) {
	zero := l.c.Const(1, 0)
	for _, f := range flags {
		l.c.Set(f, zero)
	}
}

func (l *lifter) undefineFlags(flags ...ir.Reg) {
	undefined := l.c.Undef(1)
	for _, f := range flags {
		l.c.Set(f, undefined)
	}
}

func (l *lifter) parity(x ir.Val) ir.Val {
	return l.is(ir.Eq, l.with(ir.And, l.c.Unary(ir.PopCount, l.c.Extract(1, x, 0)), 1), 0)
}

// resultFlags sets the flags that depend on the result alone.
func (l *lifter) resultFlags(x ir.Val) {
	zero := l.like(x, 0)
	l.c.Set(ZF, l.c.Compare(ir.Eq, x, zero))
	l.c.Set(SF, l.c.Compare(ir.LtS, x, zero))
	l.c.Set(PF, l.parity(x))
}

func (l *lifter) logicFlags(x ir.Val) {
	l.resultFlags(x)
	l.clearFlags(CF, OF)
}

// subtract returns a-b, and sets the flags as comparisons of a with b.
func (l *lifter) subtract(a, b ir.Val) ir.Val {
	difference := l.c.Binary(ir.Sub, a, b)
	l.c.Set(ZF, l.c.Compare(ir.Eq, a, b))
	l.c.Set(CF, l.c.Compare(ir.LtU, a, b))
	l.c.Set(SF, l.negative(difference))
	l.c.Set(OF, l.c.Compare(ir.SubOverflow, a, b))
	l.c.Set(PF, l.parity(difference))
	return difference
}

// add returns a+b and sets the flags.
func (l *lifter) add(a, b ir.Val) ir.Val {
	sum := l.c.Binary(ir.Add, a, b)
	l.resultFlags(sum)
	l.c.Set(CF, l.c.Compare(ir.LtU, sum, a))
	l.c.Set(OF, l.c.Compare(ir.AddOverflow, a, b))
	return sum
}

// floatOrder returns the carry, parity and zero flags of a comparison of floats.
func (l *lifter) floatOrder(a, b ir.Val) (below, unordered, equal ir.Val) {
	unordered = l.c.Compare(ir.FUnordered, a, b)
	return l.not(l.c.Compare(ir.FLe, b, a)), unordered, l.c.Binary(ir.Or, l.c.Compare(ir.FEq, a, b), unordered)
}

func (l *lifter) compareFloats(a, b ir.Val) {
	below, unordered, equal := l.floatOrder(a, b)
	l.c.Set(CF, below)
	l.c.Set(PF, unordered)
	l.c.Set(ZF, equal)
	l.clearFlags(SF, OF)
}

func (l *lifter) condition() ir.Val { return l.test(l.cond) }

// test evaluates a condition code, whose low bit negates it.
func (l *lifter) test(code uint8) ir.Val {
	var cond ir.Val
	switch code >> 1 {
	case 3:
		cond = l.c.Binary(ir.Or, l.flag(CF), l.flag(ZF))
	case 6:
		cond = l.c.Compare(ir.Ne, l.flag(SF), l.flag(OF))
	case 7:
		cond = l.c.Binary(ir.Or, l.flag(ZF), l.c.Compare(ir.Ne, l.flag(SF), l.flag(OF)))
	default:
		cond = l.flag([6]ir.Reg{0: OF, 1: CF, 2: ZF, 4: SF, 5: PF}[code>>1])
	}
	if code&1 != 0 {
		return l.not(cond)
	}
	return cond
}

func (l *lifter) bit(x ir.Val, n uint64) ir.Val { return l.is(ir.Ne, l.with(ir.And, x, 1<<n), 0) }

func (l *lifter) liftFlags() bool {
	switch l.stem {
	case "clc":
		l.clearFlags(CF)
	case "stc":
		l.c.Set(CF, l.c.Const(1, 1))
	case "cmc":
		l.c.Set(CF, l.not(l.flag(CF)))
	case "sahf":
		ah := l.c.Extract(1, l.get(RAX, l.ptrSize), 1)
		for i, n := range flagBits[:4] {
			l.c.Set(CF+ir.Reg(i), l.bit(ah, n))
		}
	case "lahf":
		ah := l.c.Const(1, 2)
		for i, n := range flagBits[:4] {
			ah = l.c.Binary(ir.Or, ah, l.with(ir.Shl, l.flag(CF+ir.Reg(i)), n))
		}
		l.c.Set(RAX, l.c.Insert(l.get(RAX, l.ptrSize), ah, 1))
	case "pushf", "pushfw":
		call := l.c.Intrinsic(ir.IntrinsicInfo{Name: "read_flags"}, l.flag(CF), l.flag(PF), l.flag(ZF), l.flag(SF), l.flag(OF))
		l.push(l.c.Result(l.size('s'), call, 0))
	case "popf", "popfw":
		flags := l.pop(l.size('s'))
		l.c.Intrinsic(ir.IntrinsicInfo{Name: "write_flags"}, flags)
		for i, n := range flagBits {
			l.c.Set(CF+ir.Reg(i), l.bit(flags, n))
		}
	default:
		return false
	}
	return true
}
