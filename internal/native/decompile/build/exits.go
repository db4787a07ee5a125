package build

import (
	"slices"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
	"rea/internal/native/program"
)

// finish ends the block, whose last instruction may have had a transfer of control.
func (b *builder) finish(code *block, transfer *ir.Inst) {
	succs := make([]*ssa.Block, 0, 2)
	for _, s := range code.succs {
		succs = append(succs, b.entries[s])
	}
	switch exit := code.Exit; {
	case exit == program.ExitBranch && transfer != nil && transfer.Op == ir.Branch:
		b.branch(code, transfer, succs)
	case exit == program.ExitSwitch && transfer != nil && code.table != nil && len(succs) > 0:
		b.dispatch(code, b.values[transfer.A])
	case exit == program.ExitReturn:
		b.leave()
	case exit == program.ExitTailCall || exit == program.ExitUnresolved:
		if exit == program.ExitUnresolved {
			b.limit("the jump at %#x goes to places that could not be found, and is shown as a call", b.At)
		}
		if transfer != nil && transfer.Op == ir.Jump {
			b.tailCall(b.values[transfer.A])
		} else {
			b.tailCall(b.Intern(ir.Addr, b.PtrSize, code.TailCall))
		}
	case exit == program.ExitNoReturnCall:
		b.block.Kind = ssa.Stop
	case len(succs) > 0:
		b.link(succs[0])
	default:
		if exit != program.ExitTrap {
			b.limit("the bytes at %#x are not an instruction; a trap stands for them", code.End)
		}
		b.intrinsic(ir.IntrinsicInfo{Name: "__builtin_trap"})
		b.block.Kind = ssa.Stop
	}
}

func (b *builder) branch(code *block, transfer *ir.Inst, succs []*ssa.Block) {
	cond, target := b.values[transfer.A], b.values[transfer.B]
	// A side that leaves the function gets a block of its own.
	sides := [2]*ssa.Block{}
	for _, s := range succs {
		if s.Start == target.Imm {
			sides[0] = s
		}
		if s.Start == code.End {
			sides[1] = s
		}
	}
	if sides[0] != nil && sides[0] == sides[1] {
		b.link(sides[0])
		return
	}
	if sides[0] == b.block && sides[1] != nil && b.skipProbe(code) {
		b.link(sides[1])
		return
	}
	from := b.block
	from.Kind, from.Controls = ssa.If, b.Lists.Append(nil, cond)
	leaves := sides
	for i, s := range sides {
		if s == nil {
			sides[i] = b.NewBlock(b.At)
		}
	}
	b.link(sides[:]...)
	for i, to := range [...]uint64{target.Imm, code.End} {
		if leaves[i] == nil {
			b.block, b.state = sides[i], *b.exits[from.ID]
			b.state.regs = slices.Clone(b.state.regs)
			b.tailCall(b.Intern(ir.Addr, b.PtrSize, to))
		}
	}
}

// skipProbe passes over a loop that touches each page of a large frame, moving the stack pointer to where it ends.
func (b *builder) skipProbe(code *block) bool {
	if !code.writes.Has(b.SP) || code.calls || b.get(b.SP).Op != ssa.Frame {
		return false
	}
	for _, in := range b.code.of(code) {
		if r := ir.Reg(in.Imm); in.Op == ir.Get && r != b.SP && b.get(r).Op == ssa.Frame && int64(b.get(r).Imm) < int64(b.get(b.SP).Imm) {
			b.put(b.SP, b.get(r))
			b.block.Effects = nil
			return true
		}
	}
	return false
}

// dispatch ends the block with a switch on the table's index or, when no register held that, on the address.
func (b *builder) dispatch(code *block, target *ssa.Value) {
	table, block := code.table, b.block
	index := b.indexInAddress(target, table)
	if code.selector != ir.None && b.values[code.selector] != nil {
		index = b.WithConst(ir.Add, b.Extract(table.Selector.Size, b.values[code.selector], 0), uint64(table.Selector.Bias))
	}
	var succs []*ssa.Block
	for _, c := range table.Cases {
		at := slices.IndexFunc(code.succs, func(s int) bool { return b.entries[s].Start == c.Target })
		if at < 0 {
			continue
		}
		to := b.entries[code.succs[at]]
		if !slices.Contains(succs, to) {
			succs = append(succs, to)
		}
		row := ssa.Case{Value: c.Value, Succ: slices.Index(succs, to)}
		if index == nil {
			row.Value = int64(c.Target)
		}
		if index != nil || !slices.Contains(block.Cases, row) {
			block.Cases = append(block.Cases, row)
		}
	}
	if index == nil {
		b.limit("the index of the switch at %#x was not found, so its cases are addresses", b.At)
		index = target
	}
	block.Kind, block.Controls = ssa.Switch, []*ssa.Value{index}
	b.link(succs...)
}

// indexInAddress finds the index of a table in the address of the load that reads it.
func (b *builder) indexInAddress(v *ssa.Value, table *program.Switch) *ssa.Value {
	for range 6 {
		if len(v.Args) == 0 || v.Op == ssa.Phi {
			break
		}
		if a := v.Args[0]; v.Op == ir.Load && a.Op == ir.Add && a.Args[1].Imm == table.Table && len(table.Cases) > 0 {
			if index, scale := a.Args[0].Scaled(); scale == uint64(table.EntrySize) {
				if index.Op == ir.ZeroExt {
					index = index.Args[0]
				}
				return b.WithConst(ir.Add, index, uint64(table.Cases[0].Value))
			}
		}
		v = v.Args[0]
	}
	return nil
}

// leave ends the block with a return.
func (b *builder) leave() {
	block := b.block
	block.Kind = ssa.Return
	if b.Own == nil {
		for _, r := range b.results {
			block.Controls = append(block.Controls, b.get(r))
		}
		b.Purposeful = b.Purposeful.Or(b.fresh)
		return
	}
	for _, s := range b.Own.Results {
		v := b.get(s.Reg)
		switch {
		case s.Pair:
			v = b.Insert(b.Resize(ir.ZeroExt, 8, v), b.get(b.Convention.IntResults[1]), 4)
		case s.Float && b.PtrSize == 4 && s.Size == 4:
			v = b.Make(ir.FConvert, 4, 0, v)
		}
		block.Controls = append(block.Controls, b.Extract(s.Size, v, 0))
	}
}
