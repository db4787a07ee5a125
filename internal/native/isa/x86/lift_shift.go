package x86

import "rea/internal/native/ir"

// count is the masked count of a shift. With a constant, arithmetic on it folds.
type count struct {
	val      ir.Val // ir.None when it is constant
	constant uint64
}

func (l *lifter) shiftCount(i int) count {
	mask := uint64(31)
	if l.operand(0).size == 8 {
		mask = 63
	}
	if o := l.operand(i); o.class == immediate {
		return count{ir.None, o.value & mask}
	}
	return count{val: l.with(ir.And, l.read(i), mask)}
}

func (l *lifter) amount(n count) ir.Val {
	if n.val == ir.None {
		return l.c.Const(1, n.constant)
	}
	return n.val
}

// shifted shifts x by n, which for a byte or word may pass its width.
func (l *lifter) shifted(op ir.Op, x ir.Val, n count) ir.Val {
	size := l.c.Size(x)
	if size >= 4 || n.val == ir.None && n.constant < l.width(x) {
		return l.c.Binary(op, x, l.amount(n))
	}
	extend := ir.ZeroExt
	if op == ir.ShrS {
		extend = ir.SignExt
	}
	return l.c.Extract(size, l.c.Binary(op, l.resize(extend, 4, x), l.amount(n)), 0)
}

// lastOut is the last bit that a shift by n, which is not 0, moves out of x.
func (l *lifter) lastOut(op ir.Op, x ir.Val, n count) ir.Val {
	switch {
	case n.val != ir.None:
		x = l.shifted(op, x, count{val: l.with(ir.And, l.with(ir.Sub, n.val, 1), max(l.width(x), 32)-1)})
	case n.constant > l.width(x) && op == ir.ShrS:
		return l.negative(x)
	case n.constant > l.width(x):
		return l.c.Undef(1)
	case op == ir.Shl:
		return l.bit(x, l.width(x)-n.constant)
	default:
		return l.bit(x, n.constant-1)
	}
	if op == ir.Shl {
		return l.negative(x)
	}
	return l.bit(x, 0)
}

func (l *lifter) liftShift() bool {
	switch l.stem {
	case "shl", "shr", "sar", "rol", "ror", "rcl", "rcr", "shld", "shrd":
		l.shiftWithFlags()
	case "shlx":
		l.write(0, l.shifted(ir.Shl, l.read(1), l.shiftCount(2)))
	case "shrx":
		l.write(0, l.shifted(ir.ShrU, l.read(1), l.shiftCount(2)))
	case "sarx":
		l.write(0, l.shifted(ir.ShrS, l.read(1), l.shiftCount(2)))
	case "rorx":
		l.write(0, l.c.Binary(ir.RotR, l.read(1), l.amount(l.shiftCount(2))))
	default:
		return false
	}
	return true
}

// shiftWithFlags handles what all shifts share: a count of 0 leaves the flags,
// and only a count of 1 defines OF.
func (l *lifter) shiftWithFlags() {
	x, n := l.read(0), l.shiftCount(int(l.nargs)-1)
	if n.val == ir.None && n.constant == 0 {
		l.write(0, x)
		return
	}
	var before [5]ir.Val
	if n.val != ir.None {
		before = l.allFlags()
	}
	v := l.shiftOrRotate(x, n)
	if n.val == ir.None && n.constant != 1 {
		l.undefineFlags(OF)
	} else {
		l.c.Set(OF, l.negative(l.c.Binary(ir.Xor, x, v)))
	}
	if n.val != ir.None {
		l.c.Set(OF, l.c.Select(l.is(ir.Eq, n.val, 1), l.flag(OF), l.c.Undef(1)))
		l.keepFlagsIf(l.is(ir.Eq, n.val, 0), before)
	}
	l.write(0, v)
}

// shiftOrRotate returns the result, and sets every flag but OF.
func (l *lifter) shiftOrRotate(x ir.Val, n count) (v ir.Val) {
	op := ir.ShrU
	switch l.stem {
	case "rol":
		v = l.c.Binary(ir.RotL, x, l.amount(n))
		l.c.Set(CF, l.bit(v, 0))
		return v
	case "ror":
		v = l.c.Binary(ir.RotR, x, l.amount(n))
		l.c.Set(CF, l.negative(v))
		return v
	case "rcl":
		return l.rotateThroughCarry(ir.Shl, ir.ShrU, x, n)
	case "rcr":
		return l.rotateThroughCarry(ir.ShrU, ir.Shl, x, n)
	case "shl", "shld":
		op = ir.Shl
	case "sar":
		op = ir.ShrS
	}
	v = l.shifted(op, x, n)
	carry := l.lastOut(op, x, n)
	if l.nargs == 3 {
		v = l.c.Binary(ir.Or, v, l.shiftedIn(op, l.read(1), n))
		carry = l.undefinedPast(l.width(x), n, carry)
	}
	l.c.Set(CF, carry)
	l.resultFlags(v)
	return v
}

// shiftedIn is what a double shift by n takes from its second operand.
func (l *lifter) shiftedIn(op ir.Op, x ir.Val, n count) ir.Val {
	width, back := l.width(x), ir.Shl
	if op == ir.Shl {
		back = ir.ShrU
	}
	if n.val == ir.None {
		if n.constant > width {
			return l.c.Undef(l.c.Size(x))
		}
		return l.with(back, x, width-n.constant)
	}
	rest := l.with(ir.And, l.c.Binary(ir.Sub, l.like(n.val, width), n.val), width-1)
	v := l.c.Select(l.is(ir.Eq, n.val, 0), l.like(x, 0), l.c.Binary(back, x, rest))
	return l.undefinedPast(width, n, v)
}

// undefinedPast is v, or undefined when a variable count passes the width, as a double shift's result and CF are.
func (l *lifter) undefinedPast(width uint64, n count, v ir.Val) ir.Val {
	if n.val == ir.None || width >= 32 {
		return v
	}
	return l.c.Select(l.is(ir.LeU, n.val, width), v, l.c.Undef(l.c.Size(v)))
}

// rotateThroughCarry rotates by forward; back is the opposite shift.
func (l *lifter) rotateThroughCarry(forward, back ir.Op, x ir.Val, n count) ir.Val {
	width, oldCarry := l.width(x), l.flag(CF)
	carry := l.resize(ir.ZeroExt, l.c.Size(x), oldCarry)
	if forward == ir.ShrU {
		carry = l.with(ir.Shl, carry, width-1)
	}
	first := l.c.Binary(ir.Or, l.with(forward, x, 1), carry)
	if n.val == ir.None && n.constant == 1 {
		l.c.Set(CF, l.lastOut(forward, x, n))
		return first
	}
	// After the first step, the other steps-1 bring in the old bits.
	steps := l.with(ir.RemU, l.amount(n), width+1)
	more := l.with(ir.And, l.with(ir.Sub, steps, 1), width-1)
	wrapped := l.c.Binary(back, l.with(back, x, 1), l.c.Binary(ir.Sub, l.like(more, width-1), more))
	none := l.is(ir.Eq, steps, 0)
	l.c.Set(CF, l.c.Select(none, oldCarry, l.lastOut(forward, x, count{val: steps})))
	return l.c.Select(none, x, l.c.Binary(ir.Or, l.c.Binary(forward, first, more), wrapped))
}
