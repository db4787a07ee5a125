// Package jumptable finds where an indirect jump can go.
//
// It lifts one path that leads to the jump, slices the target back to a single
// unknown, finds the branch on the path that bounds that unknown, and runs the
// slice for each value. No compiler's idiom is spelled out, so one model
// serves absolute, relative, two-level, byte and halfword tables.
package jumptable

import (
	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// MaxEntries is the most rows that are read from one table.
const MaxEntries = 4096

// Step is one instruction of a path.
type Step struct {
	Addr uint64
	Code []byte // the instruction's own bytes
	// Base is a register that is known to hold Value before the instruction, or ir.NoReg.
	Base  ir.Reg
	Value uint64
	// Harmless marks a call that leaves the registers as they were.
	Harmless bool
}

// Path leads to an indirect jump, which is its last step.
type Path struct {
	Steps []Step
	// Known has a bit for each register whose value at the jump is in Values.
	Known  uint32
	Values *[32]uint64
	// IgnoreChecks asks for the table as if no branch on the path bounded it.
	IgnoreChecks bool
}

// Memory reads the constant data of a program.
type Memory interface {
	Uint(addr uint64, size uint8) (uint64, bool)
}

// Table is a table that a jump goes through. It is valid until the Resolver's next use.
type Table struct {
	// Bounded reports that a branch on the path limits the index. Without
	// one, the caller must judge by the rows where the table ends.
	Bounded bool
	Check   int    // the index of that branch among the path's steps
	Default uint64 // where that branch sends other values
	// First and Last are the lowest and highest index that can be asked for.
	First, Last uint64
	// Bias is what the program subtracted from its own value to get the index.
	Bias      int64
	EntrySize uint8
	// Before the instruction at IndexAt, the low IndexSize bytes of IndexReg
	// hold the index. IndexSize is 0 when no register does.
	IndexAt   uint64
	IndexReg  ir.Reg
	IndexSize uint8

	r             *Resolver
	index, target ref
	loads         []ref
}

// Row is what the jump does for one index.
type Row struct {
	Target uint64
	Entry  uint64 // where the target was read
	// Inner is where the index into the table of targets was read, in a
	// two-level table. Otherwise it is 0.
	Inner uint64
}

// Row runs the jump for one index. It reports false when the table cannot be read there.
func (t *Table) Row(index uint64) (Row, bool) {
	t.r.assume(t.index, index)
	target, ok := t.r.eval(t.target)
	if !ok {
		return Row{}, false
	}
	row := Row{Target: target}
	row.Entry, _ = t.r.eval(t.r.nodes[t.loads[0]].a)
	if len(t.loads) > 1 {
		row.Inner, _ = t.r.eval(t.r.nodes[t.loads[1]].a)
	}
	return row, true
}

// Resolver resolves jumps one after another, reusing its memory.
type Resolver struct {
	Arch   isa.Arch
	Memory Memory
	// Preserved has a bit for each general register that calls leave alone.
	Preserved uint32

	graph
	guards []guard
	reads  []read
	pins   []pin
	facts  []fact
	chain  []ref
	round  uint32
}

// guard is a conditional branch on the path.
type guard struct {
	cond  ir.Val
	step  int
	taken bool
	other uint64 // where the path did not go
}

// read is a use of a general register.
type read struct {
	at  uint64
	get ir.Val
}

// pin is a lifted value whose content the caller knows.
type pin struct {
	val  ir.Val
	bits uint64
}

// Resolve returns the table of the jump that ends path.
func (r *Resolver) Resolve(path Path) (Table, bool) {
	target, ok := r.lift(path)
	if !ok {
		return Table{}, false
	}
	t, ok := r.slice(target, false)
	if ok && t.Bounded {
		return t, true
	}
	if hidden, found := r.slice(target, true); found || !ok {
		return hidden, found
	}
	return r.slice(target, false)
}

// lift lifts the path, linking each read of a register to its value, and returns the jump's target.
func (r *Resolver) lift(path Path) (ir.Val, bool) {
	r.code.Reset()
	r.source, r.stores, r.guards, r.reads, r.pins = r.source[:0], r.stores[:0], r.guards[:0], r.reads[:0], r.pins[:0]
	var held [256]ir.Val
	for i := range held {
		held[i] = ir.None
	}
	registers := r.Arch.Machine().Registers
	target := ir.None
	for i, step := range path.Steps {
		if !r.Arch.Lift(step.Code, step.Addr, &r.code) {
			return ir.None, false
		}
		base := step.Base
		if base != ir.NoReg && held[base] != ir.None {
			r.pins, base = append(r.pins, pin{held[base], step.Value}), ir.NoReg
		}
		for v := ir.Val(len(r.source)); int(v) < len(r.code.Insts); v++ {
			r.source = append(r.source, v)
			switch in := &r.code.Insts[v]; in.Op {
			case ir.Get:
				if held[in.Imm] == ir.None {
					held[in.Imm] = v
				}
				r.source[v] = held[in.Imm]
				if registers[in.Imm].Class == isa.General {
					r.reads = append(r.reads, read{step.Addr, v})
				}
				if ir.Reg(in.Imm) == base {
					r.pins, base = append(r.pins, pin{v, step.Value}), ir.NoReg
				}
			case ir.Set:
				held[in.Imm] = in.A
			case ir.Store:
				r.stores = append(r.stores, v)
			case ir.Call:
				for reg := range registers {
					if !step.Harmless && (reg >= 32 || r.Preserved>>reg&1 == 0) {
						held[reg] = ir.None
					}
				}
			case ir.Branch:
				if i+1 < len(path.Steps) && !path.IgnoreChecks {
					r.addGuard(in, path.Steps, i)
				}
			case ir.Jump:
				target = in.A
			}
		}
	}
	for reg := range 32 {
		if path.Known>>reg&1 != 0 && held[reg] != ir.None {
			r.pins = append(r.pins, pin{held[reg], path.Values[reg]})
		}
	}
	return target, target != ir.None
}

func (r *Resolver) addGuard(branch *ir.Inst, steps []Step, i int) {
	after := steps[i].Addr + uint64(len(steps[i].Code))
	g := guard{cond: branch.A, step: i, taken: steps[i+1].Addr != after, other: after}
	if !g.taken {
		g.other = r.code.Insts[branch.B].Imm
	}
	r.guards = append(r.guards, g)
}
