package ssa

import (
	"fmt"
	"slices"
	"strings"

	"rea/internal/native/ir"
)

// Check reports the first way in which f is not well formed. f must be in Order.
func (f *Func) Check() error {
	position := map[*Value]int{}
	for _, b := range f.Blocks {
		if err := b.checkEdges(); err != nil {
			return fmt.Errorf("b%d: %w", b.ID, err)
		}
		for _, v := range b.Phis {
			position[v] = -1
		}
		for i, v := range b.Effects {
			position[v] = i
		}
	}
	for _, v := range f.Live() {
		if err := v.checkSizes(); err != nil {
			return err
		}
		if _, placed := position[v]; v.replaced || v.Block != nil && !placed {
			return fmt.Errorf("%v is used but was removed", v)
		}
	}
	return f.checkDominance(position)
}

func (b *Block) checkEdges() error {
	if want := [...]int{Plain: 1, If: 2, Switch: len(b.Succs), Return: 0, Stop: 0}[b.Kind]; len(b.Succs) != want {
		return fmt.Errorf("%d successors", len(b.Succs))
	}
	for i, s := range b.Succs {
		if s.PredIndex(b) < 0 || slices.Index(b.Succs, s) != i {
			return fmt.Errorf("the edge to b%d is one-sided or doubled", s.ID)
		}
	}
	for _, p := range b.Preds {
		if !slices.Contains(p.Succs, b) {
			return fmt.Errorf("b%d is not a predecessor", p.ID)
		}
	}
	for _, phi := range b.Phis {
		if len(phi.Args) != len(b.Preds) {
			return fmt.Errorf("%v has %d arguments for %d predecessors", phi, len(phi.Args), len(b.Preds))
		}
	}
	return nil
}

func (v *Value) checkSizes() error {
	ok := true
	same := func(size uint8, args []*Value) {
		for _, a := range args {
			ok = ok && a.Size == size
		}
	}
	switch op := v.Op; {
	case op == Phi, op >= ir.Add && op <= ir.Xor, op == ir.Neg, op == ir.Not:
		same(v.Size, v.Args)
	case op >= ir.Shl && op <= ir.RotR:
		same(v.Size, v.Args[:1])
	case op == ir.Select:
		same(1, v.Args[:1])
		same(v.Size, v.Args[1:])
	case IsComparison(op):
		same(v.Args[0].Size, v.Args)
	case op == ir.ZeroExt, op == ir.SignExt:
		ok = v.Args[0].Size < v.Size
	case op == ir.Extract:
		ok = v.Imm+uint64(v.Size) <= uint64(v.Args[0].Size)
	case op == ir.Insert:
		ok = v.Args[0].Size == v.Size && v.Imm+uint64(v.Args[1].Size) <= uint64(v.Size)
	}
	if !ok {
		return fmt.Errorf("%s has an argument of the wrong size", v.describe())
	}
	return nil
}

func (f *Func) checkDominance(position map[*Value]int) error {
	var err error
	// latest is the placed value, of those that a floating one depends on, that comes last.
	latest := map[*Value]*Value{}
	before := func(def *Value, b *Block, at int) bool {
		return def == nil || def.Block == b && position[def] < at || def.Block != b && f.Dominates(def.Block, b)
	}
	for _, v := range f.Live() {
		if v.Block != nil {
			latest[v] = v
			continue
		}
		for _, a := range v.Args {
			if l := latest[a]; l != nil && before(latest[v], l.Block, position[l]) {
				latest[v] = l
			}
		}
	}
	use := func(v *Value, b *Block, at int) {
		if err == nil && !before(latest[v], b, at) {
			err = fmt.Errorf("b%d uses %v, which needs %v before it is set", b.ID, v, latest[v])
		}
	}
	for _, b := range f.Blocks {
		for _, phi := range b.Phis {
			for i, a := range phi.Args {
				use(a, b.Preds[i], len(b.Preds[i].Effects))
			}
		}
		for i, v := range b.Effects {
			for _, a := range v.Args {
				use(a, b, i)
			}
		}
		for _, v := range b.Controls {
			use(v, b, len(b.Effects))
		}
	}
	return err
}

func opName(op ir.Op) string {
	if op >= Phi && op < numOps {
		return [...]string{"Phi", "Entry", "Incoming", "Param", "Frame", "Import", "Result", "Alloca", "Errno"}[op-Phi]
	}
	return op.String()
}

// String names a value, or spells it when it has no arguments.
func (v *Value) String() string {
	switch {
	case v.Op == ir.Const:
		return fmt.Sprintf("%#x", v.Int())
	case v.Block == nil && len(v.Args) == 0:
		return fmt.Sprintf("%s.%d[%#x]", opName(v.Op), v.Size, int64(v.Imm))
	}
	return fmt.Sprintf("v%d", v.ID)
}

func (v *Value) describe() string {
	text := fmt.Sprintf("%v = %s.%d %v", v, opName(v.Op), v.Size, v.Args)
	if v.Imm != 0 {
		text += fmt.Sprintf(" #%#x", v.Imm)
	}
	return text
}

// String lists the function, with each floating value before its first use.
func (f *Func) String() string {
	var out strings.Builder
	shown := map[*Value]bool{}
	var show func(values []*Value)
	show = func(values []*Value) {
		for _, v := range values {
			if v.Block == nil && len(v.Args) > 0 && !shown[v] {
				shown[v] = true
				show(v.Args)
				fmt.Fprintf(&out, "      %s\n", v.describe())
			}
		}
	}
	ids := func(blocks []*Block) (list []int) {
		for _, b := range blocks {
			list = append(list, b.ID)
		}
		return list
	}
	for _, b := range f.Blocks {
		fmt.Fprintf(&out, "b%d: %#x from %v\n", b.ID, b.Start, ids(b.Preds))
		for _, v := range slices.Concat(b.Phis, b.Effects) {
			show(v.Args)
			fmt.Fprintf(&out, "  %s\n", v.describe())
		}
		show(b.Controls)
		fmt.Fprintf(&out, "  %s %v to %v\n", [...]string{"Plain", "If", "Switch", "Return", "Stop"}[b.Kind], b.Controls, ids(b.Succs))
	}
	return out.String()
}
