package arm64

import (
	"strings"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// goStackCheck is ldr x16, [x28, #16], with which most Go functions start.
const goStackCheck = 0xf9400b90

// Decode implements isa.Arch.
func (a arch) Decode(code []byte, addr uint64, out *isa.Inst) bool {
	in, ok := a.match(code, addr)
	if !ok {
		return false
	}
	*out = isa.Inst{} // a filled literal would be built on the stack and copied, which stalls
	out.Len, out.Traits, out.Dest, out.Via, out.Operand.Base = 4, in.traits, ir.NoReg, ir.NoReg, ir.NoReg
	for _, o := range in.outputs {
		if o.isGeneral() && !in.isZero(o) {
			out.Writes |= 1 << in.reg(o.field)
		}
	}
	switch {
	case in.mode != modeNone:
		in.describeAccess(out)
	case in.class >= classJump && in.class <= classTrap:
		in.describeFlow(out)
	case in.class == classBulk:
		out.Writes = 1<<in.reg(fieldD) | 1<<in.reg(fieldN)
		if in.operands[0].name == "copied" {
			out.Writes |= 1 << in.reg(fieldM)
		}
	case in.class == classSupervisor:
		out.Writes = 1 << X0
	case in.class >= classMove && in.class <= classPage:
		in.describeValue(out)
	case in.class == classInteger && len(in.outputs) > 0 && out.Writes == 0 && !strings.HasSuffix(in.name, "s"):
		out.Traits |= isa.Unusual // it sets no flags and throws its result away
	}
	return true
}

func (in inst) describeFlow(out *isa.Inst) {
	switch in.class {
	case classJump:
		out.Flow, out.Target = isa.Jump, in.target()
	case classBranch:
		out.Flow, out.Target = isa.Branch, in.target()
	case classCall:
		out.Flow, out.Target, out.Writes = isa.Call, in.target(), 1<<X30
	case classReturn:
		out.Flow = isa.Return
	case classTrap:
		out.Flow = isa.Trap
	default:
		out.Flow = isa.JumpIndirect
		if in.class == classCallVia {
			out.Flow, out.Writes = isa.CallIndirect, 1<<X30
		}
		if n := in.reg(fieldN); n != 31 {
			out.Via = ir.Reg(n)
		} else {
			out.Traits |= isa.Unusual
		}
	}
}

// describeValue covers the instructions that build addresses and constants.
func (in inst) describeValue(out *isa.Inst) {
	if out.Writes == 0 {
		out.Traits |= isa.Unusual
		return
	}
	dest, source := ir.Reg(in.reg(fieldD)), in.operands[1]
	switch {
	case in.class == classAdr:
		out.Dest, out.Operand.Use, out.Operand.Disp = dest, isa.TakeAddr, int64(in.target())
	case in.class == classPage:
		out.Dest, out.Operand.Use, out.Operand.Disp = dest, isa.TakePage, int64(in.target())
	case in.class == classConstant:
		out.Dest, out.Imm = dest, in.immediate(source.name)
		out.Traits |= isa.HasImm
	case in.isZero(source):
		out.Dest = dest
		out.Traits |= isa.HasImm
	case in.is(31):
		out.Dest, out.Operand.Use, out.Operand.Base = dest, isa.TakeAddr, ir.Reg(in.reg(source.field))
		if in.class != classOffset {
			return
		}
		out.Operand.Disp = int64(in.immediate("imm12"))
		if in.is(30) {
			out.Operand.Disp = -out.Operand.Disp
			if dest == SP && out.Operand.Base == SP {
				out.Traits |= isa.Prologue
			}
		}
	}
}

func (in inst) describeAccess(out *isa.Inst) {
	base := ir.Reg(in.reg(fieldN))
	out.Operand.Use, out.Operand.Base, out.Operand.Size = in.use(), base, in.accessed()
	out.Operand.Indexed = in.mode == modeIndex
	switch {
	case in.mode == modeLiteral:
		out.Operand.Base, out.Operand.Disp = ir.NoReg, int64(in.target())
	case !in.mode.after():
		out.Operand.Disp = in.displacement()
	}
	if in.class == classLoad && in.regs == 1 && !in.signed && out.Writes != 0 {
		out.Dest = ir.Reg(in.reg(fieldD))
	}
	if in.class == classSwap && in.regs == 2 && in.reg(fieldM) != 30 {
		out.Writes |= out.Writes << 1
	}
	if in.class == classLoad && in.regs == 2 && in.reg(fieldD) == in.reg(fieldA) {
		out.Traits |= isa.Unusual // the architecture leaves its result open
	}
	if in.mode.before() || in.mode.after() {
		if out.Writes&(1<<base) != 0 {
			out.Traits |= isa.Unusual
		}
		out.Writes |= 1 << base
	}
	if in.class == classStore && base == SP && in.mode.before() && out.Operand.Disp < 0 || in.word == goStackCheck {
		out.Traits |= isa.Prologue
	}
}

func (in inst) use() isa.Use {
	switch in.class {
	case classStore, classExclusive:
		return isa.Write
	case classSwap, classAtomic:
		return isa.ReadWrite
	case classPrefetch:
		return isa.NoUse
	case classTag:
		if len(in.outputs) == 0 {
			return isa.Write
		}
	case classStructure, classLane:
		if !in.is(22) {
			return isa.Write
		}
	}
	return isa.Read
}
