package x86

import (
	"strings"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// intrinsic lifts an instruction by its name alone.
//
// The inputs are the operands that it reads, in order and 8 bytes at a time,
// then the write mask, then the registers that it reads without naming them.
// The outputs follow the same order. Memory of no simple size is passed by
// address. An intrinsic that touches such memory, or the upper half of a zmm
// register, is never pure.
func (l *lifter) intrinsic() {
	info := ir.IntrinsicInfo{Name: l.intrinsicName(), Pure: l.pure && l.vecShift < 2 && l.args[0].kind != 0}
	var args []ir.Val
	if l.memory && l.opaqueMemory() || l.implicitRegs().usesDI() {
		info.Pure = false
	}
	if l.stem == "unnamed" {
		args = l.unnamedInputs()
	}
	for i, s := range l.args[:l.nargs] {
		merges := s.write && l.opmask != 0 && !l.zeroing && s.kind != 'K'
		if o := l.operand(i); o.class == memory && l.opaqueMemory() {
			args = l.appendAddress(args, s)
		} else if s.read || merges {
			args = l.appendOperand(args, i)
		}
	}
	if l.opmask != 0 {
		args = append(args, l.c.Get(K0+ir.Reg(l.opmask), 8))
	}
	for _, r := range l.implicitRegs().reads {
		if l.exists(r) {
			args = append(args, l.c.Get(r, l.registerSize(r)))
		}
	}
	if l.repeats() {
		args = append(args, l.get(RCX, l.ptrSize))
	}
	if l.memory {
		l.address(0)
	}
	results := results{call: l.c.Intrinsic(info, args...)}
	l.writeResults(&results)
	l.intrinsicTransfer(&results)
}

func (l *lifter) repeats() bool { return l.role == roleString && l.prefixes&(hasRep|hasRepNE) != 0 }

func (l *lifter) exists(r ir.Reg) bool { return l.ptrSize == 8 || r < R8 || r > R15 }

func (l *lifter) implicitRegs() implicit {
	if l.implicit == nil {
		return implicit{}
	}
	return *l.implicit
}

// usesDI reports the masked moves, which store through rdi.
func (regs implicit) usesDI() bool { return len(regs.reads) > 0 && regs.reads[0] == RDI }

func (l *lifter) registerSize(r ir.Reg) uint8 {
	switch {
	case r <= R15:
		return l.ptrSize
	case r <= OF:
		return 1
	}
	return 8
}

func (l *lifter) intrinsicName() string {
	for i := range int(l.nargs) {
		if o := l.operand(i); o.class == segment || o.class == control || o.class == debug {
			return [2]string{"write_", "read_"}[i] + o.registerName()
		}
	}
	switch {
	case l.stem == "unnamed":
		return strings.Trim(l.name, "()")
	case l.stem == "int":
		return "interrupt"
	case l.repeats():
		return "rep_" + l.name
	case l.broadcast && !l.memory:
		return l.name + "_" + strings.ReplaceAll(strings.Trim(l.roundingText(), "{}"), "-", "_")
	}
	return l.name
}

// opaqueMemory reports whether the memory operand is not a plain run of bytes.
func (l *lifter) opaqueMemory() bool {
	size := l.memoryBytes()
	return size == 0 || size == 10 || size > 32 || l.opmask != 0 || l.vsib || l.packs || strings.Contains(l.stem, "maskmov")
}

func (l *lifter) appendAddress(args []ir.Val, s spec) []ir.Val {
	args = append(args, l.address(0))
	if l.vsib {
		args = l.appendParts(args, operand{class: vector, n: l.index, size: max(l.size(s.size), 8)})
		args = append(args, l.c.Const(1, 1<<l.scale))
	}
	return args
}

func (l *lifter) appendOperand(args []ir.Val, i int) []ir.Val {
	switch o := l.operand(i); o.class {
	case segment, control, debug:
		return args
	case tile: // the tiles have no registers, so they go by number
		return append(args, l.c.Const(1, uint64(o.n)))
	case vector, mmx, opmask, memory:
		return l.appendParts(args, o)
	}
	return append(args, l.read(i))
}

func (l *lifter) appendParts(args []ir.Val, o operand) []ir.Val {
	v := l.vectorOf(o)
	for i := range max(int(min(o.size, 32))/8, 1) {
		args = append(args, v.lane(l, min(o.size, 8), i))
	}
	return args
}

// results hands out the outputs of an intrinsic in order.
type results struct {
	call ir.Val
	n    int
}

func (r *results) next(c *ir.Code, size uint8) ir.Val {
	r.n++
	return c.Result(size, r.call, r.n-1)
}

func (l *lifter) writeResults(r *results) {
	if l.stem == "unnamed" {
		l.writeResult(r, operand{class: vector, n: l.reg, size: l.size('x')})
	}
	for i, s := range l.args[:l.nargs] {
		switch o := l.operand(i); {
		case !s.write, o.class == segment, o.class == control, o.class == debug, o.class == memory && l.opaqueMemory():
		case o.class == general || o.class == highByte:
			l.write(i, r.next(l.c, o.size))
		default:
			l.writeResult(r, o)
		}
	}
	for _, reg := range l.implicitRegs().writes {
		if l.exists(reg) {
			l.c.Set(reg, r.next(l.c, l.registerSize(reg)))
		}
		if reg == XMM0 {
			l.clearFrom(operand{class: vector}, 2)
		}
	}
	if l.repeats() {
		l.c.Set(RCX, r.next(l.c, l.ptrSize))
	}
	if l.vsib && l.opmask != 0 {
		l.c.Set(K0+ir.Reg(l.opmask), l.c.Const(8, 0))
	}
}

func (l *lifter) writeResult(r *results, o operand) {
	var parts lanes
	for range max(min(o.size, 32)/8, 1) {
		parts.add(r.next(l.c, min(o.size, 8)))
	}
	l.store(o, &parts)
}

// unnamedInputs takes every register and address that the encoding names as an input.
func (l *lifter) unnamedInputs() (args []ir.Val) {
	size := l.size('x')
	args = l.appendParts(args, operand{class: vector, n: l.reg, size: size})
	args = l.appendParts(args, operand{class: vector, n: l.vvvv, size: size})
	if !l.memory {
		return l.appendParts(args, operand{class: vector, n: l.rm, size: size})
	}
	return append(args, l.address(0))
}

// intrinsicTransfer ends a far or system transfer as Decode describes it.
func (l *lifter) intrinsicTransfer(r *results) {
	summary := isa.Inst{Flow: l.flow}
	if l.role == roleInt {
		l.refine(&summary)
	}
	switch summary.Flow {
	case isa.Branch:
		l.branch(r.next(l.c, 1))
	case isa.JumpIndirect:
		l.transfer(ir.Jump, r.next(l.c, l.ptrSize), ir.None, 0)
	case isa.CallIndirect:
		l.transfer(ir.Call, r.next(l.c, l.ptrSize), ir.None, 0)
	case isa.Return:
		l.transfer(ir.Return, ir.None, ir.None, l.value&0xffff)
	case isa.Trap:
		l.transfer(ir.Trap, ir.None, ir.None, 0)
	}
}
