package x86

import (
	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// fastFail is the interrupt with which Windows programs end themselves.
const fastFail = 0x29

// Decode implements isa.Arch. Writes leaves out what the callee of a call changes.
func (a *arch) Decode(code []byte, addr uint64, out *isa.Inst) bool {
	var d inst
	if !a.decode(code, addr, &d) {
		return false
	}
	f := d.form
	// Fields are set one by one: copying a literal would stall on its byte stores.
	*out = isa.Inst{}
	out.Operand.Base, out.Dest, out.Via = ir.NoReg, ir.NoReg, ir.NoReg
	out.Writes, out.Len, out.Flow, out.Traits = f.writes|d.writtenFields(), d.length, f.flow, f.traits
	if d.memory && f.memUse != isa.NoUse && !d.threadLocal() {
		o := &out.Operand
		o.Disp, o.Use, o.Base, o.Size, o.Indexed = d.disp, f.memUse, ir.Reg(d.base), d.memoryBytes(), d.index != noReg
	}
	if f.relative {
		out.Target = d.value
	} else if f.imm > 'p' && f.imm != 'w' { // sizes s, v and z: as wide as the operation
		out.Imm = d.value & sizeMask(d.immediateWidth())
		out.Traits |= isa.HasImm
	}
	if d.prefixes != 0 && d.oddPrefixes() {
		out.Traits |= isa.Unusual
	}
	if f.role != roleNone {
		d.refine(out)
	}
	return true
}

// immediateWidth is the size to which the immediate is extended.
func (d *inst) immediateWidth() uint8 {
	if d.role == rolePush {
		return d.size('s')
	}
	return d.opSize
}

func (d *inst) writtenFields() uint32 {
	reg, rm := d.reg, d.rm
	if d.fields&writesByte != 0 && d.rex == 0 && d.enc == legacy {
		reg, rm = reg&3, rm&3
	}
	fields := uint32(d.fields)
	inRM := fields / writesRM & 1 &^ uint32(asByte(d.memory))
	return fields&writesReg<<(reg&15) | inRM<<(rm&15) | fields/writesVVVV&1<<(d.vvvv&15)
}

// oddPrefixes reports prefixes that no compiler puts on this instruction.
func (d *inst) oddPrefixes() bool {
	if d.role == roleNop {
		return false
	}
	if d.prefixes&hasAddrSize != 0 && (d.ptrSize == 4 || !d.memory && !d.relative) {
		return d.flow != isa.Call // a linker pads a relaxed call with it
	}
	if d.prefixes&hasSegment != 0 && d.threadLocal() && !d.memory {
		return true
	}
	if d.prefixes&hasSegment != 0 && !d.threadLocal() && d.flow == isa.Next && d.role != roleLea {
		return true
	}
	if d.flow != isa.Next {
		return d.opSize == 2
	}
	mandatory := d.mask&(3<<keyPrefixAt) != 0
	return d.prefixes&(hasRep|hasRepNE) != 0 && !mandatory && d.role != roleString && !d.lockable
}

// refine adds what only some instructions have.
func (d *inst) refine(out *isa.Inst) {
	switch d.role {
	case roleMov:
		d.refineMove(out)
	case roleLea:
		d.refineLea(out)
	case roleAdd, roleSub:
		d.refineAdd(out)
	case roleCmp:
		// Go compares the stack pointer with the goroutine's limit.
		if d.memory && d.ptrSize == 8 && ir.Reg(d.base) == R14 && d.disp == 16 && ir.Reg(d.reg) == RSP && d.imm == 0 {
			out.Traits |= isa.Prologue
		}
	case rolePush:
		const saved = 1<<RBX | 1<<RBP | 1<<RSI | 1<<RDI | 1<<R12 | 1<<R13 | 1<<R14 | 1<<R15
		if d.args[0].kind == 'Z' && saved>>d.rm&1 != 0 {
			out.Traits |= isa.Prologue
		}
	case roleInt:
		if d.value == fastFail || d.value == 3 {
			out.Flow = isa.Trap
		} else if uint8(d.value) != 0x80 {
			out.Traits |= isa.Unusual
		}
	case roleString:
		if d.prefixes&(hasRep|hasRepNE) != 0 {
			out.Writes |= 1 << RCX
		}
	case roleIndirect:
		if d.modRM && !d.memory {
			out.Via = ir.Reg(d.rm)
		}
	}
}

// ends returns the destination and source of an instruction between two registers.
func (d *inst) ends() (dst, src ir.Reg) {
	if d.fields&writesReg != 0 {
		return ir.Reg(d.reg), ir.Reg(d.rm)
	}
	return ir.Reg(d.rm), ir.Reg(d.reg)
}

func (d *inst) refineMove(out *isa.Inst) {
	if d.args[0].size == 'b' || d.opSize == 2 {
		return
	}
	switch dst, src := d.ends(); {
	case d.memory:
		if out.Operand.Use == isa.Read {
			out.Dest = ir.Reg(d.reg)
		} else if d.spillsToHomeArea() {
			out.Traits |= isa.Prologue
		}
	case d.imm != 0:
		out.Dest = dst
	case d.opSize == d.ptrSize:
		out.Dest, out.Operand = dst, isa.Operand{Use: isa.TakeAddr, Base: src}
		if dst == RBP && src == RSP || d.ptrSize == 4 && dst == RDI && src == RDI && d.opcode == 0x8b {
			out.Traits |= isa.Prologue
		} else if dst == src {
			out.Traits |= isa.Padding
		}
	}
}

// spillsToHomeArea matches the stores with which Windows functions begin.
func (d *inst) spillsToHomeArea() bool {
	const spilled = 1<<RCX | 1<<RDX | 1<<R8 | 1<<R9 | 1<<RBX
	return d.opSize == 8 && d.opcode == 0x89 && ir.Reg(d.base) == RSP && d.index == noReg &&
		d.disp >= 8 && d.disp <= 32 && spilled>>d.reg&1 != 0
}

func (d *inst) refineLea(out *isa.Inst) {
	if d.opSize == d.ptrSize && d.base == d.reg && d.index == noReg && d.disp == 0 {
		out.Traits |= isa.Padding
	}
	out.Operand = isa.Operand{Base: ir.NoReg}
	if d.opSize == d.ptrSize || d.opSize == 4 && d.base == noReg {
		out.Dest = ir.Reg(d.reg)
		out.Operand = isa.Operand{Disp: d.disp, Use: isa.TakeAddr, Base: ir.Reg(d.base), Indexed: d.index != noReg}
	}
}

func (d *inst) refineAdd(out *isa.Inst) {
	if d.opcode == 0 && d.memory && d.reg == 0 && d.rm == 0 {
		out.Traits |= isa.Unusual // what zero bytes decode to
	}
	if d.memory || out.Traits&isa.HasImm == 0 || d.opSize != d.ptrSize {
		return
	}
	dst, disp := RAX, int64(d.value)
	if d.modRM {
		dst = ir.Reg(d.rm)
	}
	if d.role == roleSub {
		disp = -disp
	}
	out.Dest, out.Operand = dst, isa.Operand{Disp: disp, Use: isa.TakeAddr, Base: dst}
	if dst == RSP && disp < 0 {
		out.Traits |= isa.Prologue
	}
}
