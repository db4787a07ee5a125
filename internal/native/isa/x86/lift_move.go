package x86

import "rea/internal/native/ir"

func (l *lifter) liftMove() bool {
	switch l.stem {
	case "nop", "endbr64", "endbr32", "fwait", "cld", "emms", "femms", "cldemote",
		"prefetch", "prefetchw", "prefetchwt1", "prefetchnta", "prefetcht0", "prefetcht1", "prefetcht2":
	case "mov", "movnti", "movdiri":
		l.write(0, l.read(1))
	case "movzx":
		l.write(0, l.resize(ir.ZeroExt, l.opSize, l.read(1)))
	case "movsx", "movsxd":
		l.write(0, l.resize(ir.SignExt, l.opSize, l.read(1)))
	case "movbe":
		l.write(0, l.c.Unary(ir.ByteSwap, l.read(1)))
	case "lea":
		l.write(0, l.resize(ir.ZeroExt, l.opSize, l.sum(min(l.opSize, l.addrSize))))
	case "cmov":
		l.write(0, l.c.Select(l.condition(), l.read(1), l.read(0)))
	case "set":
		l.write(0, l.condition())
	case "xchg":
		a, b := l.read(0), l.read(1)
		l.write(0, b)
		l.write(1, a)
	case "cbw", "cwde", "cdqe":
		l.set(RAX, l.resize(ir.SignExt, l.opSize, l.get(RAX, l.opSize/2)))
	case "cwd", "cdq", "cqo":
		l.set(RDX, l.with(ir.ShrS, l.get(RAX, l.opSize), 8*uint64(l.opSize)-1))
	case "xlatb":
		index := l.resize(ir.ZeroExt, l.addrSize, l.get(RAX, 1))
		l.set(RAX, l.c.Load(1, l.inSegment(l.c.Binary(ir.Add, l.get(RBX, l.addrSize), index))))
	case "rdfsbase", "rdgsbase":
		l.write(0, l.get(FSBase+ir.Reg(l.reg&1), l.size('y')))
	case "wrfsbase", "wrgsbase":
		l.set(FSBase+ir.Reg(l.reg&1), l.read(0))
	default:
		return l.liftStack()
	}
	return true
}

func (l *lifter) push(v ir.Val) {
	sp := l.offset(l.get(RSP, l.ptrSize), -int64(l.c.Size(v)))
	l.c.Set(RSP, sp)
	l.c.Store(sp, v)
}

func (l *lifter) pop(size uint8) ir.Val {
	sp := l.get(RSP, l.ptrSize)
	v := l.c.Load(size, sp)
	l.c.Set(RSP, l.offset(sp, int64(size)))
	return v
}

func (l *lifter) liftStack() bool {
	switch slot := l.size('s'); l.stem {
	case "push":
		if o := l.operand(0); o.class == segment {
			l.push(l.c.Result(slot, l.c.Intrinsic(ir.IntrinsicInfo{Name: "read_" + o.registerName()}), 0))
		} else {
			l.push(l.resize(ir.SignExt, slot, l.read(0)))
		}
	case "pop":
		if o, v := l.operand(0), l.pop(slot); o.class == segment {
			l.c.Intrinsic(ir.IntrinsicInfo{Name: "write_" + o.registerName()}, v)
		} else {
			l.write(0, v)
		}
	case "leave":
		l.c.Set(RSP, l.get(RBP, l.ptrSize))
		l.set(RBP, l.pop(slot))
	case "enter":
		l.enter(slot)
	case "pusha":
		sp := l.get(RSP, slot)
		for r := RAX; r <= RDI; r++ {
			if r == RSP {
				l.push(sp)
			} else {
				l.push(l.get(r, slot))
			}
		}
	case "popa":
		for n := range ir.Reg(8) {
			if v := l.pop(slot); RDI-n != RSP {
				l.set(RDI-n, v)
			}
		}
	default:
		return false
	}
	return true
}

func (l *lifter) enter(slot uint8) {
	outer := l.get(RBP, l.ptrSize)
	l.push(l.c.Extract(slot, outer, 0))
	frame := l.get(RSP, slot)
	if depth := int64(l.value2 & 31); depth > 0 {
		for level := int64(1); level < depth; level++ {
			l.push(l.c.Load(slot, l.offset(outer, -level*int64(slot))))
		}
		l.push(frame)
	}
	l.set(RBP, frame)
	l.c.Set(RSP, l.offset(l.get(RSP, l.ptrSize), -int64(uint16(l.value))))
}
