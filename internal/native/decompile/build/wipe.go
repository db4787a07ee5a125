package build

import (
	"slices"

	"rea/internal/native/decompile/abi"
	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/program"
)

// Wipe is the registers that a function zeroes right before each of its returns. Hardened
// code (-fzero-call-used-regs) does that to all that hold no result.
type Wipe struct {
	abi.RegSet
	// Sure is set when one of them could not be a result.
	Sure bool
}

// Wipe finds what the function may be wiping.
func (c *Code) Wipe(p abi.Platform) (w Wipe) {
	first := true
	for i := range c.blocks {
		if b := &c.blocks[i]; b.Exit == program.ExitReturn && first {
			w.RegSet, first = c.zeroedLast(b, p), false
		} else if b.Exit == program.ExitReturn {
			w.RegSet = w.And(c.zeroedLast(b, p))
		}
	}
	if p.IsGo() || w.RegSet == (abi.RegSet{}) {
		return Wipe{}
	}
	spare := w.And(abi.SetOf(p.Results()).Not())
	for r, reg := range p.Registers {
		w.Sure = w.Sure || reg.Class == isa.General && spare.Has(ir.Reg(r))
	}
	return w
}

// zeroedLast returns what is set by the run of instructions before a block's last that only set registers to zero.
func (c *Code) zeroedLast(b *block, p abi.Platform) (regs abi.RegSet) {
	for _, s := range slices.Backward(b.steps[:max(0, len(b.steps)-1)]) {
		more := regs
		for _, in := range c.Insts[s.first:s.end] {
			switch r := ir.Reg(in.Imm); {
			case in.Op == ir.Load, in.Op == ir.Store, in.Op == ir.Call:
				return regs
			case in.Op != ir.Set || p.Registers[r].Class == isa.Flag:
			case !c.isZero(in.A):
				return regs
			default:
				more.Add(r)
			}
		}
		regs = more
	}
	return regs
}

func (c *Code) isZero(v ir.Val) bool {
	switch in := c.Insts[v]; in.Op {
	case ir.ZeroExt:
		return c.isZero(in.A)
	case ir.Const:
		return in.Imm == 0
	}
	return false
}
