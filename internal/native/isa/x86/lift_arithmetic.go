package x86

import "rea/internal/native/ir"

func (l *lifter) liftArithmetic() bool {
	switch l.stem {
	case "add":
		l.write(0, l.add(l.read(0), l.read(1)))
	case "cmp":
		l.subtract(l.read(0), l.read(1))
	case "sub", "xor", "and", "or", "test":
		l.subtractOrLogic()
	case "adc":
		l.addWithCarry()
	case "sbb":
		l.subtractWithBorrow()
	case "adcx":
		l.addThroughFlag(CF)
	case "adox":
		l.addThroughFlag(OF)
	case "inc":
		l.step(ir.Add, ir.AddOverflow)
	case "dec":
		l.step(ir.Sub, ir.SubOverflow)
	case "not":
		l.write(0, l.c.Unary(ir.Not, l.read(0)))
	case "neg":
		l.negate()
	case "mul":
		l.multiplyWide(ir.MulHiU, ir.ZeroExt)
	case "imul":
		l.multiplySigned()
	case "mulx":
		b := l.read(2)
		a := l.get(RDX, l.c.Size(b))
		l.write(1, l.c.Binary(ir.Mul, a, b))
		l.write(0, l.c.Binary(ir.MulHiU, a, b))
	case "div":
		l.divide(ir.DivWideU, ir.RemWideU)
	case "idiv":
		l.divide(ir.DivWideS, ir.RemWideS)
	case "xadd":
		old := l.read(0)
		sum := l.add(old, l.read(1))
		l.write(1, old)
		l.write(0, sum)
	case "cmpxchg":
		l.compareExchange()
	case "cmpxchg8b", "cmpxchg16b":
		l.compareExchangePair()
	default:
		return false
	}
	return true
}

func (l *lifter) subtractOrLogic() {
	first, second := l.operand(0), l.operand(1)
	same := first.sameRegister(second)
	constant := func(v uint64) bool { return second.class == immediate && second.value == v }
	var v ir.Val
	switch {
	case same && (l.stem == "sub" || l.stem == "xor"), l.stem == "and" && constant(0):
		v = l.c.Const(first.size, 0)
	case l.stem == "or" && constant(sizeMask(first.size)):
		v = l.read(1)
	case same:
		v = l.read(0)
	case l.stem == "sub":
		l.write(0, l.subtract(l.read(0), l.read(1)))
		return
	case l.stem == "xor":
		v = l.c.Binary(ir.Xor, l.read(0), l.read(1))
	case l.stem == "or":
		v = l.c.Binary(ir.Or, l.read(0), l.read(1))
	default:
		v = l.c.Binary(ir.And, l.read(0), l.read(1))
	}
	l.logicFlags(v)
	if l.stem != "test" {
		l.write(0, v)
	}
}

// carrySum returns a+b+carry, and the carry out of it.
func (l *lifter) carrySum(a, b, carry ir.Val) (sum, carryOut ir.Val) {
	partial := l.c.Binary(ir.Add, a, b)
	sum = l.c.Binary(ir.Add, partial, l.resize(ir.ZeroExt, l.c.Size(a), carry))
	return sum, l.c.Binary(ir.Or, l.c.Compare(ir.LtU, partial, a), l.c.Compare(ir.LtU, sum, partial))
}

func (l *lifter) addWithCarry() {
	a, b := l.read(0), l.read(1)
	sum, carry := l.carrySum(a, b, l.flag(CF))
	l.resultFlags(sum)
	l.c.Set(CF, carry)
	l.c.Set(OF, l.negative(l.c.Binary(ir.And, l.c.Binary(ir.Xor, a, sum), l.c.Binary(ir.Xor, b, sum))))
	l.write(0, sum)
}

func (l *lifter) addThroughFlag(f ir.Reg) {
	sum, carry := l.carrySum(l.read(0), l.read(1), l.flag(f))
	l.c.Set(f, carry)
	l.write(0, sum)
}

func (l *lifter) subtractWithBorrow() {
	borrow := l.flag(CF)
	wide := l.resize(ir.ZeroExt, l.operand(0).size, borrow)
	if l.same(0, 1) {
		l.c.Set(ZF, l.not(borrow))
		l.c.Set(SF, borrow)
		l.c.Set(PF, l.c.Const(1, 1))
		l.clearFlags(OF)
		l.write(0, l.c.Unary(ir.Neg, wide))
		return
	}
	a, b := l.read(0), l.read(1)
	difference := l.c.Binary(ir.Sub, l.c.Binary(ir.Sub, a, b), wide)
	tie := l.c.Binary(ir.And, l.c.Compare(ir.Eq, a, b), borrow)
	l.resultFlags(difference)
	l.c.Set(CF, l.c.Binary(ir.Or, l.c.Compare(ir.LtU, a, b), tie))
	// Written so that "less", which is SF != OF, cancels to a plain comparison.
	less := l.c.Binary(ir.Or, l.c.Compare(ir.LtS, a, b), tie)
	l.c.Set(OF, l.c.Binary(ir.Xor, l.flag(SF), less))
	l.write(0, difference)
}

func (l *lifter) step(op, overflow ir.Op) {
	a := l.read(0)
	v := l.with(op, a, 1)
	l.resultFlags(v)
	l.c.Set(OF, l.is(overflow, a, 1))
	l.write(0, v)
}

func (l *lifter) negate() {
	a := l.read(0)
	v := l.c.Unary(ir.Neg, a)
	l.c.Set(ZF, l.is(ir.Eq, a, 0))
	l.c.Set(CF, l.is(ir.Ne, a, 0))
	l.c.Set(SF, l.negative(v))
	l.c.Set(OF, l.c.Compare(ir.SubOverflow, l.like(a, 0), a))
	l.c.Set(PF, l.parity(v))
	l.write(0, v)
}

// productFlags sets CF and OF when the high half is more than the extension of the low one.
func (l *lifter) productFlags(low, high ir.Val, signed bool) {
	extension := l.like(low, 0)
	if signed {
		extension = l.with(ir.ShrS, low, l.width(low)-1)
	}
	overflow := l.c.Compare(ir.Ne, high, extension)
	l.c.Set(CF, overflow)
	l.c.Set(OF, overflow)
	l.undefineFlags(ZF, SF, PF)
}

func (l *lifter) multiplyWide(highOp, extend ir.Op) {
	b := l.read(0)
	a := l.get(RAX, l.c.Size(b))
	low, high := l.c.Binary(ir.Mul, a, b), l.c.Binary(highOp, a, b)
	l.productFlags(low, high, highOp == ir.MulHiS)
	if l.c.Size(b) == 1 {
		l.set(RAX, l.c.Binary(ir.Mul, l.resize(extend, 2, a), l.resize(extend, 2, b)))
		return
	}
	l.set(RAX, low)
	l.set(RDX, high)
}

func (l *lifter) multiplySigned() {
	if l.nargs == 1 {
		l.multiplyWide(ir.MulHiS, ir.SignExt)
		return
	}
	a, b := l.read(int(l.nargs)-2), l.read(int(l.nargs)-1)
	low := l.c.Binary(ir.Mul, a, b)
	l.productFlags(low, l.c.Binary(ir.MulHiS, a, b), true)
	l.write(0, low)
}

func (l *lifter) divide(quotient, remainder ir.Op) {
	divisor := l.read(0)
	size := l.c.Size(divisor)
	l.undefineFlags(CF, PF, ZF, SF, OF)
	if size == 1 {
		extend, quotient, remainder := ir.ZeroExt, ir.DivU, ir.RemU
		if l.stem == "idiv" {
			extend, quotient, remainder = ir.SignExt, ir.DivS, ir.RemS
		}
		a, b := l.get(RAX, 2), l.resize(extend, 2, divisor)
		l.set(RAX, l.c.Extract(1, l.c.Binary(quotient, a, b), 0))
		l.c.Set(RAX, l.c.Insert(l.get(RAX, l.ptrSize), l.c.Extract(1, l.c.Binary(remainder, a, b), 0), 1))
		return
	}
	high, low := l.get(RDX, size), l.get(RAX, size)
	l.set(RAX, l.c.Emit(quotient, size, high, low, divisor, 0))
	l.set(RDX, l.c.Emit(remainder, size, high, low, divisor, 0))
}

// setIf writes a register only when cond holds; otherwise even its upper half stays.
func (l *lifter) setIf(cond ir.Val, r ir.Reg, v ir.Val) {
	old := l.get(r, l.ptrSize)
	l.set(r, v)
	l.c.Set(r, l.c.Select(cond, l.get(r, l.ptrSize), old))
}

func (l *lifter) compareExchange() {
	old, replacement := l.read(0), l.read(1)
	l.subtract(l.get(RAX, l.c.Size(old)), old)
	equal := l.flag(ZF)
	if l.c.Size(old) == 4 && l.ptrSize == 8 {
		l.setIf(l.not(equal), RAX, old)
		if !l.memory {
			l.setIf(equal, ir.Reg(l.rm), replacement)
			return
		}
	} else {
		l.set(RAX, old)
	}
	l.write(0, l.c.Select(equal, replacement, old))
}

func (l *lifter) compareExchangePair() {
	size := l.memoryBytes() / 2
	lowAt, highAt := l.address(0), l.address(int(size))
	low, high := l.c.Load(size, lowAt), l.c.Load(size, highAt)
	equal := l.c.Binary(ir.And, l.c.Compare(ir.Eq, low, l.get(RAX, size)), l.c.Compare(ir.Eq, high, l.get(RDX, size)))
	l.c.Store(lowAt, l.c.Select(equal, l.get(RBX, size), low))
	l.c.Store(highAt, l.c.Select(equal, l.get(RCX, size), high))
	l.c.Set(ZF, equal)
	if size == l.ptrSize {
		l.set(RAX, low)
		l.set(RDX, high)
		return
	}
	l.setIf(l.not(equal), RAX, low)
	l.setIf(l.not(equal), RDX, high)
}
