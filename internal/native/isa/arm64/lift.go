package arm64

import "rea/internal/native/ir"

// Lift implements isa.Arch. It describes one thread: atomic and exclusive
// updates are plain ones after an AtomicMark, and an exclusive store always succeeds.
func (a arch) Lift(code []byte, addr uint64, out *ir.Code) bool {
	in, ok := a.match(code, addr)
	if !ok {
		return false
	}
	l := lifter{inst: in, Code: out}
	start := len(out.Insts)
	if !l.lift() {
		out.Insts = out.Insts[:start]
		l.intrinsic()
	}
	return true
}

// lifter appends the meaning of one instruction. Every source is read before
// any destination is written, since they may be the same register.
type lifter struct {
	inst
	*ir.Code
}

// lift reports false for an instruction that the IR can only name.
func (l lifter) lift() bool {
	switch l.class {
	case classInteger, classMove, classConstant, classOffset:
		l.integer()
	case classAdr, classPage:
		l.result(l.Addr(8, l.target()))
	case classJump, classCall, classBranch, classJumpVia, classCallVia, classReturn, classTrap:
		l.transfer()
	case classLoad, classStore, classExclusive, classSwap, classAtomic,
		classPrefetch, classTag, classStructure, classLane, classReplicate:
		l.memory()
	case classBulk:
		l.bulk()
	case classConvert:
		return l.convert()
	case classFloat:
		return l.float()
	case classVector:
		return l.lanewise()
	case classPairwise:
		return l.pairwise()
	case classReduce:
		return l.reduce()
	case classDot:
		l.dot()
	case classBitwise:
		l.bitwise()
	case classCopy:
		l.copyElement()
	case classPermute:
		l.permute()
	case classSupervisor:
		l.supervisorCall()
	case classSystem:
		return l.systemMove()
	case classHint:
	default:
		return false
	}
	return true
}

func (l lifter) transfer() {
	op, a, b := ir.Jump, ir.None, ir.None
	switch l.class {
	case classJump:
		a = l.Addr(8, l.target())
	case classCall:
		op, a = ir.Call, l.Addr(8, l.target())
	case classJumpVia:
		a = l.source(0)
	case classCallVia:
		op, a = ir.Call, l.source(0)
	case classBranch:
		op, a, b = ir.Branch, l.taken(), l.Addr(8, l.target())
	case classReturn:
		op = ir.Return
	default:
		op = ir.Trap
	}
	l.Emit(op, 0, a, b, ir.None, 0)
}

// taken returns the condition of a conditional branch.
func (l lifter) taken() ir.Val {
	if len(l.operands) == 1 {
		return l.condition(l.bits(3, 0))
	}
	v, ifSet := l.source(0), l.is(24)
	if l.is(25) {
		bit := l.immediate("%bit")
		if bit == uint64(l.dataBits()-1) {
			if ifSet {
				return l.negative(v)
			}
			return l.Compare(ir.LeS, l.like(v, 0), v)
		}
		v = l.with(ir.And, v, 1<<bit)
	}
	return l.Compare(pick(ifSet, ir.Ne, ir.Eq), v, l.like(v, 0))
}

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// general reads size bytes of register n, where 31 is the zero register.
func (l lifter) general(n int, size uint8) ir.Val {
	if n == 31 {
		return l.Const(size, 0)
	}
	return l.Extract(size, l.Get(ir.Reg(n), 8), 0)
}

// setGeneral writes register n, where 31 is the zero register.
func (l lifter) setGeneral(n int, v ir.Val) {
	if n != 31 {
		l.Set(ir.Reg(n), l.widen(v))
	}
}

// widen extends v with zeros to a whole register.
func (l lifter) widen(v ir.Val) ir.Val {
	if in := l.Insts[v]; in.Op == ir.Const && in.Size != 8 {
		return l.Const(8, in.Imm)
	}
	return l.Convert(ir.ZeroExt, 8, v)
}

// source reads operand i.
func (l lifter) source(i int) ir.Val { return l.read(l.operands[i]) }

// read returns the value of an operand of at most 8 bytes.
func (l lifter) read(o operand) ir.Val {
	size := uint8(4) << l.bit(31)
	switch {
	case o.isGeneral() && l.isZero(o):
		return l.Const(l.width(o), 0)
	case o.isGeneral():
		return l.Extract(l.width(o), l.Get(ir.Reg(l.number(o)), 8), 0)
	case o.isVector():
		v := l.vectorOf(o)
		return v.lane(0)
	case o.name == "shifted":
		op := [...]ir.Op{ir.Shl, ir.ShrU, ir.ShrS, ir.RotR}[l.bits(23, 22)]
		return l.shift(op, l.general(l.reg(fieldM), size), uint64(l.bits(15, 10)))
	case o.name == "extended":
		return l.shift(ir.Shl, l.extendedM(size), uint64(l.bits(12, 10)))
	}
	return l.Const(size, l.immediate(o.name))
}

// extendedM reads register m, extended to size bytes as the option field says.
func (l lifter) extendedM(size uint8) ir.Val {
	return l.extend(l.general(l.reg(fieldM), min(size, 1<<l.bits(14, 13))), size, l.is(15))
}

// result writes the first operand, if the form writes it.
func (l lifter) result(v ir.Val) {
	if len(l.outputs) > 0 {
		l.write(l.outputs[0], v)
	}
}

// write stores v in a general register, a scalar or one element.
func (l lifter) write(o operand, v ir.Val) {
	switch n := l.number(o); {
	case o.isElement():
		l.setLane(n, l.elementIndex(o), v)
	case o.isVector():
		l.setHalves(n, l.widen(v), ir.None)
	case !l.isZero(o):
		l.Set(ir.Reg(n), l.widen(v))
	}
}

// like returns the constant n with the size of v.
func (l lifter) like(v ir.Val, n uint64) ir.Val { return l.Const(l.Size(v), n) }

// with applies op to v and the constant n.
func (l lifter) with(op ir.Op, v ir.Val, n uint64) ir.Val { return l.Binary(op, v, l.like(v, n)) }

// bitsOf returns the width of v in bits.
func (l lifter) bitsOf(v ir.Val) uint64 { return 8 * uint64(l.Size(v)) }

// shift shifts or rotates v by a constant, which may be 0 or, for a shift, the whole width.
func (l lifter) shift(op ir.Op, v ir.Val, n uint64) ir.Val {
	switch {
	case n == 0:
		return v
	case n < l.bitsOf(v):
		return l.with(op, v, n)
	case op == ir.ShrS:
		return l.with(op, v, l.bitsOf(v)-1)
	}
	return l.like(v, 0)
}

func (l lifter) extend(v ir.Val, size uint8, signed bool) ir.Val {
	return l.Convert(pick(signed, ir.SignExt, ir.ZeroExt), size, v)
}

func (l lifter) negative(v ir.Val) ir.Val { return l.Compare(ir.LtS, v, l.like(v, 0)) }

// offset returns addr+n, spelled as a subtraction when n is negative.
func (l lifter) offset(addr ir.Val, n int64) ir.Val {
	switch {
	case n == 0:
		return addr
	case l.Insts[addr].Op == ir.Addr:
		return l.Addr(8, l.Insts[addr].Imm+uint64(n))
	case n < 0:
		return l.with(ir.Sub, addr, uint64(-n))
	}
	return l.with(ir.Add, addr, uint64(n))
}
