package rules

import (
	"slices"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// leastCases is how many tests of one value make a switch.
const leastCases = 4

// RecoverSwitches folds the tests around a jump table into it, and makes a switch of a tree of tests of one value.
func (m *Maker) RecoverSwitches() {
	changed := false
	taken := map[*ssa.Block]bool{}
	for _, b := range m.Blocks {
		if taken[b] {
			continue
		}
		subject := testedValue(b)
		if subject == nil || subject.Size == 0 {
			continue
		}
		t := decisionTree{m: m, root: b, subject: subject, inner: map[*ssa.Block]bool{b: true}}
		if t.grow(b); t.rebuild() {
			changed = true
			for inner := range t.inner {
				taken[inner] = true
			}
		}
	}
	if changed {
		m.Order()
		m.Simplify()
	}
}

// testedValue returns the value that a block compares with constants or switches on, or nil.
func testedValue(b *ssa.Block) value {
	var v value
	switch {
	case b.Kind == ssa.Switch:
		v = b.Controls[0]
	case b.Kind != ssa.If || b.Controls[0].Op < ir.Eq || b.Controls[0].Op > ir.LeS:
		return nil
	case b.Controls[0].Args[0].Op == ir.Const:
		v = b.Controls[0].Args[1]
	case b.Controls[0].Args[1].Op == ir.Const:
		v = b.Controls[0].Args[0]
	default:
		return nil
	}
	for {
		inner, _ := v.Offset()
		if isExtension(inner) || inner.Op == ir.Extract && inner.Imm == 0 && inner.Args[0].Op == ir.Add && isExtension(inner.Args[0].Args[0]) {
			inner = inner.Args[0]
		}
		if inner == v {
			return v
		}
		v = inner
	}
}

// decisionTree is a set of blocks that do nothing but test one value.
type decisionTree struct {
	m       *Maker
	root    *ssa.Block
	subject value
	inner   map[*ssa.Block]bool
	order   []*ssa.Block
	aliases []value // loads of the subject again
}

func (t *decisionTree) grow(b *ssa.Block) {
	t.order = append(t.order, b)
	if b.Kind == ssa.Switch {
		return
	}
	for _, s := range b.Succs {
		v := testedValue(s)
		reload := v != nil && len(s.Effects) == 1 && s.Effects[0] == v && t.isReload(v)
		if len(s.Preds) == 1 && !t.inner[s] && len(s.Phis) == 0 && (v == t.subject && len(s.Effects) == 0 || reload) {
			if t.inner[s] = true; reload {
				t.aliases = append(t.aliases, v)
			}
			t.grow(s)
		}
	}
}

func (t *decisionTree) isReload(v value) bool {
	effects := t.root.Effects
	return v.Op == ir.Load && len(effects) > 0 && effects[len(effects)-1] == t.subject && t.subject.Op == ir.Load &&
		v.Size == t.subject.Size && v.Args[0] == t.subject.Args[0]
}

// edge is a way out of the tree.
type edge struct{ from, to *ssa.Block }

func (e edge) like(other edge) bool {
	if e.to == other.to {
		return e.to.SameInputs(e.from, other.from)
	}
	bare := func(b *ssa.Block) bool { return b.Kind == ssa.Return && len(b.Effects) == 0 }
	return bare(e.to) && bare(other.to) && slices.EqualFunc(e.to.Controls, other.to.Controls, func(v, w value) bool { return e.same(v, other, w, 4) })
}

// same reports whether v after one edge is what w is after the other.
func (e edge) same(v value, other edge, w value, depth int) bool {
	if v.Op == ssa.Phi && v.Block == e.to {
		v = v.Args[e.to.PredIndex(e.from)]
	}
	if w.Op == ssa.Phi && w.Block == other.to {
		w = w.Args[other.to.PredIndex(other.from)]
	}
	return v == w || depth > 0 && v.Block == nil && v.Op == w.Op && v.Size == w.Size && v.Imm == w.Imm &&
		slices.EqualFunc(v.Args, w.Args, func(a, b value) bool { return e.same(a, other, b, depth-1) })
}

func (t *decisionTree) run(v value, x uint64) uint64 {
	if v == t.subject || slices.Contains(t.aliases, v) {
		return x & ir.Mask(v.Size)
	}
	c, _ := evaluate(v.Op, v.Size, v.Imm, v.Args, func(a value) uint64 { return t.run(a, x) })
	return c
}

// follow returns the way out that x takes. It has no end when a table has no row for x.
func (t *decisionTree) follow(x uint64) edge {
	for b := t.root; ; {
		t.m.Spend(1)
		var next *ssa.Block
		control := b.Controls[0]
		c := t.run(control, x)
		if b.Kind == ssa.If {
			next = b.Succs[1-c]
		} else if i := slices.IndexFunc(b.Cases, func(row ssa.Case) bool { return uint64(row.Value)&ir.Mask(control.Size) == c }); i >= 0 {
			next = b.Succs[b.Cases[i].Succ]
		} else {
			return edge{}
		}
		if !t.inner[next] || next == t.root {
			if next.Kind == ssa.Plain && next.IsEmpty() && len(next.Preds) == 1 {
				return edge{next, next.Succs[0]}
			}
			return edge{b, next}
		}
		b = next
	}
}

// points returns, in order, the values at which the way through the tree may change.
func (t *decisionTree) points() (points []int64, tests int) {
	size := t.subject.Size
	add := func(v value, c uint64) {
		x := c - t.run(v, 0)
		for d := range uint64(3) {
			points = append(points, ir.Signed(x+d-1, size))
		}
	}
	add(t.subject, 0)
	add(t.subject, t.subject.SignBit())
	for _, b := range t.order {
		control := b.Controls[0]
		for _, row := range b.Cases {
			add(control, uint64(row.Value))
			tests += leastCases
		}
		if b.Kind == ssa.If {
			v, c := control.Args[0], control.Args[1]
			if v.Op == ir.Const {
				v, c = c, v
			}
			add(v, c.Imm)
			add(v, 0)
			add(v, v.SignBit())
			tests++
		}
	}
	slices.Sort(points)
	return slices.Compact(points), tests
}

// rebuild replaces the tree by one switch, when all but a few values take one way out.
func (t *decisionTree) rebuild() bool {
	const longestRun = 16
	points, tests := t.points()
	if len(t.order) == 1 || tests < leastCases {
		return false
	}
	var fallback edge
	ways := make([]edge, len(points))
	for i, x := range points {
		ways[i] = t.follow(uint64(x))
		wide := i+1 < len(points) && uint64(points[i+1]-x) > longestRun
		switch {
		case !wide || ways[i].to == nil:
		case fallback.to == nil:
			fallback = ways[i]
		case !fallback.like(ways[i]):
			return false
		}
	}
	if fallback.to == nil {
		return false
	}
	var exits []edge
	var cases []ssa.Case
	for i, way := range ways {
		if way.to == nil || way.like(fallback) {
			continue
		}
		at := slices.IndexFunc(exits, way.like)
		if at < 0 {
			at, exits = len(exits), append(exits, way)
		}
		cases = append(cases, ssa.Case{Value: points[i], Succ: at})
		for x := points[i] + 1; i+1 < len(points) && x < points[i+1]; x++ {
			cases = append(cases, ssa.Case{Value: x, Succ: at})
		}
	}
	if len(exits) < 3 && len(cases) <= leastCases+1 && tests < 2*leastCases || len(exits) == 0 {
		return false
	}
	t.install(append(exits, fallback), cases)
	return true
}

func (t *decisionTree) install(exits []edge, cases []ssa.Case) {
	root := t.root
	var succs []*ssa.Block
	for _, e := range exits {
		way := t.m.NewBlock(e.to.Start)
		way.Preds, way.Succs = []*ssa.Block{root}, []*ssa.Block{e.to}
		e.to.AddPredLike(way, e.from)
		succs = append(succs, way)
	}
	for _, s := range root.Succs {
		s.RemovePred(root)
	}
	for _, v := range t.aliases {
		v.ReplaceWith(t.subject)
	}
	root.Kind, root.Controls, root.Cases, root.Succs, root.HasDefault = ssa.Switch, []value{t.subject}, cases, succs, true
}
