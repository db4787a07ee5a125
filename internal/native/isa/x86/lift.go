package x86

import (
	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// lifter turns one instruction into IR. Its methods read every input before
// they write an output, because operands may be the same register.
//
// The adjust flag is not modelled, and the direction flag is taken as clear.
type lifter struct {
	inst
	c    *ir.Code
	end  uint64 // the address of the next instruction
	addr ir.Val // of the memory operand, once it has been computed
}

// Lift implements isa.Arch.
func (a *arch) Lift(code []byte, addr uint64, out *ir.Code) bool {
	l := lifter{c: out, addr: ir.None}
	if !a.decode(code, addr, &l.inst) {
		return false
	}
	l.end = addr + uint64(l.length)
	if l.prefixes&hasLock != 0 || l.stem == "xchg" && l.memory {
		out.Intrinsic(ir.IntrinsicInfo{Name: "atomic"})
	}
	if !l.lift(code[l.length:]) {
		l.intrinsic()
	}
	return true
}

// lift reports false, having emitted nothing, for an instruction that it can only name.
func (l *lifter) lift(following []byte) bool {
	switch {
	case l.vector:
		return l.liftVector()
	case l.x87:
		return l.liftX87()
	case l.role == roleString:
		return l.liftString()
	case l.flow != isa.Next:
		return l.liftTransfer(following)
	}
	for _, s := range l.args[:l.nargs] {
		if s.kind == 'S' || s.kind == 'C' || s.kind == 'D' {
			return false
		}
	}
	return l.liftMove() || l.liftArithmetic() || l.liftShift() || l.liftBits() || l.liftFlags()
}

func (l *lifter) like(x ir.Val, v uint64) ir.Val { return l.c.Const(l.c.Size(x), v) }

// with applies op to x and a constant.
func (l *lifter) with(op ir.Op, x ir.Val, v uint64) ir.Val { return l.c.Binary(op, x, l.like(x, v)) }

// is compares x with a constant.
func (l *lifter) is(op ir.Op, x ir.Val, v uint64) ir.Val { return l.c.Compare(op, x, l.like(x, v)) }

func (l *lifter) width(x ir.Val) uint64 { return 8 * uint64(l.c.Size(x)) }

func (l *lifter) negative(x ir.Val) ir.Val { return l.is(ir.LtS, x, 0) }

func (l *lifter) not(cond ir.Val) ir.Val { return l.c.Unary(ir.BoolNot, cond) }

func (l *lifter) offset(x ir.Val, by int64) ir.Val {
	if by == 0 {
		return x
	}
	return l.with(ir.Add, x, uint64(by))
}

// resize cuts x to size, or extends it with op.
func (l *lifter) resize(op ir.Op, size uint8, x ir.Val) ir.Val {
	if size < l.c.Size(x) {
		return l.c.Extract(size, x, 0)
	}
	return l.c.Convert(op, size, x)
}

// get reads the low size bytes of a general register.
func (l *lifter) get(r ir.Reg, size uint8) ir.Val {
	return l.c.Extract(size, l.c.Get(r, l.ptrSize), 0)
}

// set writes the low bytes of a general register: four clear the rest, and fewer keep it.
func (l *lifter) set(r ir.Reg, v ir.Val) {
	if l.c.Size(v) >= 4 {
		l.c.Set(r, l.c.Convert(ir.ZeroExt, l.ptrSize, v))
		return
	}
	l.c.Set(r, l.c.Insert(l.c.Get(r, l.ptrSize), v, 0))
}

// sum computes the memory operand's base, index and displacement in size bytes.
func (l *lifter) sum(size uint8) ir.Val {
	v := ir.None
	if l.base != noReg {
		v = l.get(ir.Reg(l.base), size)
	}
	if l.index != noReg && !l.vsib {
		index := l.get(ir.Reg(l.index), size)
		if l.scale != 0 {
			index = l.with(ir.Mul, index, 1<<l.scale)
		}
		if v != ir.None {
			index = l.c.Binary(ir.Add, v, index)
		}
		v = index
	}
	switch {
	case v != ir.None:
		return l.offset(v, l.disp)
	case l.pcRelative || l.role != roleLea && !l.threadLocal():
		return l.c.Addr(size, uint64(l.disp))
	}
	return l.c.Const(size, uint64(l.disp))
}

// inSegment makes a pointer of an offset in the instruction's segment.
func (l *lifter) inSegment(offset ir.Val) ir.Val {
	offset = l.c.Convert(ir.ZeroExt, l.ptrSize, offset)
	if !l.threadLocal() {
		return offset
	}
	return l.c.Binary(ir.Add, l.c.Get(FSBase+ir.Reg(l.segment-prefixFS), l.ptrSize), offset)
}

// address returns the address of the byte at offset in the memory operand.
func (l *lifter) address(offset int) ir.Val {
	if l.addr == ir.None {
		l.addr = l.inSegment(l.sum(l.addrSize))
	}
	if start := l.c.Insts[l.addr]; start.Op == ir.Addr && offset != 0 {
		return l.c.Addr(l.ptrSize, start.Imm+uint64(offset))
	}
	return l.offset(l.addr, int64(offset))
}

// read returns the value of operand i, which is at most 8 bytes.
func (l *lifter) read(i int) ir.Val {
	switch o := l.operand(i); o.class {
	case memory:
		return l.c.Load(o.size, l.address(0))
	case immediate:
		return l.c.Const(o.size, o.value)
	case target:
		return l.c.Addr(o.size, o.value)
	case highByte:
		return l.c.Extract(1, l.c.Get(ir.Reg(o.n), l.ptrSize), 1)
	default:
		return l.get(ir.Reg(o.n), o.size)
	}
}

func (l *lifter) write(i int, v ir.Val) {
	switch o := l.operand(i); o.class {
	case memory:
		l.c.Store(l.address(0), v)
	case highByte:
		l.c.Set(ir.Reg(o.n), l.c.Insert(l.c.Get(ir.Reg(o.n), l.ptrSize), v, 1))
	default:
		l.set(ir.Reg(o.n), v)
	}
}

// same reports whether operands i and j are one register.
func (l *lifter) same(i, j int) bool { return l.operand(i).sameRegister(l.operand(j)) }

func (l *lifter) transfer(op ir.Op, x, y ir.Val, imm uint64) { l.c.Emit(op, 0, x, y, ir.None, imm) }

func (l *lifter) liftTransfer(following []byte) bool {
	switch l.stem {
	case "j":
		l.branch(l.condition())
	case "jmp":
		l.transfer(ir.Jump, l.resize(ir.ZeroExt, l.ptrSize, l.read(0)), ir.None, 0)
	case "call":
		// 32-bit code learns its own address by calling a pop.
		if l.ptrSize == 4 && l.relative && l.value == l.end && len(following) > 0 && following[0]&0xf8 == 0x58 {
			l.push(l.read(0))
			break
		}
		l.transfer(ir.Call, l.resize(ir.ZeroExt, l.ptrSize, l.read(0)), ir.None, 0)
	case "ret":
		l.transfer(ir.Return, ir.None, ir.None, l.value&0xffff)
	case "jrcxz", "jecxz", "jcxz":
		l.branch(l.is(ir.Eq, l.get(RCX, l.addrSize), 0))
	case "loop", "loope", "loopne":
		l.loop()
	case "ud0", "ud1", "ud2", "int3", "hlt":
		l.transfer(ir.Trap, ir.None, ir.None, 0)
	default:
		return false
	}
	return true
}

func (l *lifter) branch(cond ir.Val) { l.transfer(ir.Branch, cond, l.c.Addr(l.ptrSize, l.value), 0) }

func (l *lifter) loop() {
	count := l.with(ir.Sub, l.get(RCX, l.addrSize), 1)
	l.set(RCX, count)
	cond := l.is(ir.Ne, count, 0)
	switch l.stem {
	case "loope":
		cond = l.c.Binary(ir.And, cond, l.flag(ZF))
	case "loopne":
		cond = l.c.Binary(ir.And, cond, l.not(l.flag(ZF)))
	}
	l.branch(cond)
}
