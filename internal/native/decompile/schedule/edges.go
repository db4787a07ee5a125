package schedule

import (
	"slices"

	"rea/internal/native/decompile/rules"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// prepareEdges gives the copies for phis a block to stand in, shared by the edges that carry the same values.
func prepareEdges(m *rules.Maker) {
	for _, b := range m.Blocks {
		if len(b.Phis) > 0 {
			testNextValue(m, b)
			shareEdges(m.Func, b)
		}
	}
	for _, b := range m.Blocks {
		for _, p := range b.Preds {
			if len(b.Phis) > 0 && len(p.Succs) > 1 {
				m.SplitEdge(p, b)
			}
		}
	}
	m.Order()
}

func shareEdges(f *ssa.Func, b *ssa.Block) {
	f.Spend(len(b.Preds) * len(b.Preds) / 8)
	for i := 0; i < len(b.Preds); i++ {
		first := b.Preds[i]
		var alike []*ssa.Block
		for j, p := range b.Preds[i+1:] {
			if !slices.ContainsFunc(b.Phis, func(phi *ssa.Value) bool { return phi.Args[i] != phi.Args[i+1+j] }) {
				alike = append(alike, p)
			}
		}
		if len(alike) == 0 {
			continue
		}
		shared := f.SplitEdge(first, b)
		for _, p := range alike {
			p.Redirect(b, shared)
			shared.Preds = append(shared.Preds, p)
		}
	}
}

// testNextValue makes a latch that compares a counter with a constant compare its next value
// instead, as in "while (--n != 0)", so that the old value need not be kept.
func testNextValue(m *rules.Maker, header *ssa.Block) {
	for i, latch := range header.Preds {
		if !testsLast(m.Func, latch, header) {
			continue
		}
		test := latch.Controls[0]
		if test.Op != ir.Eq && test.Op != ir.Ne {
			continue
		}
		for side, phi := range test.Args {
			if phi.Op != ssa.Phi || phi.Block != header || !test.Args[1-side].IsFixed() {
				continue
			}
			if from, step := phi.Args[i].Offset(); from == phi && step != 0 && (test.Args[1-side].Op == ir.Const) {
				m.At = test.Addr
				latch.Controls[0] = m.Intern(test.Op, 1, 0, phi.Args[i], m.WithConst(ir.Add, test.Args[1-side], uint64(step)))
			}
		}
	}
}

// testsLast reports whether a block is the test at the bottom of the loop that header starts.
func testsLast(f *ssa.Func, latch, header *ssa.Block) bool {
	return latch.Kind == ssa.If && !latch.TestsFirst && latch.ID < len(f.Graph.Loop) && f.Graph.Loop[latch.ID] == header.ID
}
