package discover

import (
	"slices"

	"rea/internal/native/decompile/abi"
	"rea/internal/native/image"
	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/program"
)

// callerUse is what the callers of a function do with the result registers.
type callerUse struct {
	// known is set when enough calls can be seen, or every way to the function is one.
	known          bool
	all            bool // every call was looked at
	reads, mayRead abi.RegSet
	readsWhole     abi.RegSet
}

const (
	enoughCallers = 3
	maxCallers    = 12
	maxLookAhead  = 40 // instructions after one call
)

func (q Query) callersOf(fn *program.Function, p abi.Platform) (use callerUse) {
	a := q.Analysis()
	if a == nil {
		return use
	}
	calls := a.Callers(fn.Entry)
	use.known = len(calls) >= enoughCallers || len(calls) > 0 && !IsExported(q.Program.Image(), fn.Entry) &&
		!slices.ContainsFunc(a.RefsTo(fn.Entry), func(r program.Ref) bool { return r.Kind == program.RefAddress || r.Kind == program.RefPointer })
	use.all = use.known && len(calls) <= maxCallers && !IsExported(q.Program.Image(), fn.Entry)
	s := scanner{img: q.Program.Image(), arch: q.Program.Arch(), Platform: p, use: &use}
	results := abi.SetOf(p.Results())
	for i := range min(len(calls), maxCallers) {
		call := calls[i*len(calls)/min(len(calls), maxCallers)]
		var inst isa.Inst
		if call.Kind == program.RefTailCall {
			use.mayRead = results
		} else if s.arch.Decode(s.img.Bytes(call.From), call.From, &inst) && !fn.NoReturn {
			s.left = maxLookAhead
			s.scan(call.From+uint64(inst.Len), results)
		}
	}
	return use
}

// IsExported reports whether other files can link to addr.
func IsExported(img *image.Image, addr uint64) bool {
	_, found := slices.BinarySearchFunc(img.Exports(), addr, func(e image.Export, at uint64) int {
		return int(min(1, max(-1, int64(e.Address-at))))
	})
	return found
}

type scanner struct {
	abi.Platform
	img  *image.Image
	arch isa.Arch
	code ir.Code
	left int
	use  *callerUse
}

// scan follows the code from addr until each of the registers is read or overwritten.
func (s *scanner) scan(addr uint64, regs abi.RegSet) {
	var inst isa.Inst
	for ; s.left > 0 && regs != (abi.RegSet{}); addr += uint64(inst.Len) {
		bytes := s.img.Bytes(addr)
		if s.left--; !s.arch.Decode(bytes, addr, &inst) {
			return
		}
		s.code.Reset()
		s.arch.Lift(bytes, addr, &s.code)
		regs = s.step(regs)
		switch inst.Flow {
		case isa.Next:
		case isa.Branch:
			s.scan(addr+uint64(inst.Len), regs)
			fallthrough
		case isa.Jump:
			addr = inst.Target - uint64(inst.Len)
		case isa.Call, isa.CallIndirect:
			if s.PtrSize == 8 {
				passed := regs.And(s.Arguments())
				passed.Remove(s.Convention.FloatCount)
				s.use.mayRead = s.use.mayRead.Or(passed)
			}
			return
		case isa.Trap:
			return
		default:
			s.left = 0
		}
	}
	s.use.mayRead = s.use.mayRead.Or(regs)
}

// step returns the registers that still hold the callee's values after the lifted instruction.
func (s *scanner) step(regs abi.RegSet) abi.RegSet {
	insts, after := s.code.Insts, regs
	pushes := slices.ContainsFunc(insts, func(in ir.Inst) bool { return in.Op == ir.Set && ir.Reg(in.Imm) == s.SP })
	for _, in := range insts {
		if in.Op == ir.Set {
			after.Remove(ir.Reg(in.Imm))
		}
		for i, arg := range [...]ir.Val{in.A, in.B, in.C} {
			if arg == ir.None || insts[arg].Op != ir.Get || !regs.Has(ir.Reg(insts[arg].Imm)) {
				continue
			}
			r := ir.Reg(insts[arg].Imm)
			switch {
			case in.Op == ir.Insert && i == 0:
			case pushes && in.Op == ir.Store, in.Op == ir.Set && s.IsFloat(r) && s.PtrSize == 4, s.ignoresInput():
				s.use.mayRead.Add(r)
			default:
				if s.use.reads.Add(r); in.Op != ir.Extract {
					s.use.readsWhole.Add(r)
				}
			}
		}
	}
	return after
}

// ignoresInput reports whether the instruction only seems to read a register, as "or eax, -1" and "sbb eax, eax" do.
func (s *scanner) ignoresInput() bool {
	insts := s.code.Insts
	source := func(v ir.Val) ir.Inst {
		for insts[v].Op == ir.Extract {
			v = insts[v].A
		}
		return insts[v]
	}
	return slices.ContainsFunc(insts, func(in ir.Inst) bool {
		switch in.Op {
		case ir.Or:
			return insts[in.B].Op == ir.Const && insts[in.B].Imm == ir.Mask(in.Size)
		case ir.Sub, ir.Xor:
			return source(in.A).Op == ir.Get && source(in.A) == source(in.B)
		}
		return false
	})
}

// supplied returns the argument registers that the callers of a function seem to fill: those that
// each sets shortly before its call, and the first unless one is seen to leave it to chance.
// They matter where the function hands registers, untouched, to code that is not known.
func (q Query) supplied(fn *program.Function, p abi.Platform) (regs abi.RegSet) {
	args := p.Convention.IntArgs
	if len(args) == 0 {
		return regs
	}
	always, spoilt, sites := ^uint32(0), false, 0
	if a := q.Analysis(); a != nil {
		for _, call := range a.Callers(fn.Entry) {
			owner := a.Containing(call.From)
			if sites == maxCallers || owner == nil || q.Function(owner.Entry) == nil {
				continue
			}
			written, afterCall := q.writtenBefore(q.Function(owner.Entry), call.From)
			always, spoilt, sites = always&written, spoilt || afterCall && written>>args[0]&1 == 0, sites+1
		}
	}
	for i, r := range args {
		if i == 0 && spoilt || i > 0 && (sites == 0 || always>>r&1 == 0) {
			break
		}
		regs.Add(r)
	}
	return regs
}

// writtenBefore returns the general registers that a block sets before the instruction at addr, since any call in it.
func (q Query) writtenBefore(fn *program.Function, addr uint64) (written uint32, afterCall bool) {
	i := slices.IndexFunc(fn.Blocks, func(b program.Block) bool { return b.Start <= addr && addr < b.End })
	if i < 0 {
		return 0, false
	}
	var inst isa.Inst
	for at := fn.Blocks[i].Start; at < addr && q.Program.Arch().Decode(q.Program.Image().Bytes(at), at, &inst); at += uint64(inst.Len) {
		if written |= inst.Writes; inst.Flow == isa.Call || inst.Flow == isa.CallIndirect {
			written, afterCall = 0, true
			if r := q.Platform.Convention.IntResults[0]; q.Platform.Arguments().Has(r) {
				written = 1 << r
			}
		}
	}
	return written, afterCall
}
