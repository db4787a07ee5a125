package rules

import (
	"slices"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// counter says that a loop runs as "for (i = from; i < to; i++)" would.
type counter struct {
	from, to value
	less     ir.Op // ir.LtS or ir.LtU
	tested   value // the phi that the machine code tests
	through  bool  // it runs for i <= to
	guarded  bool  // the loop's guard is from < to
}

func (c *counter) extension() ir.Op {
	if c.less == ir.LtS {
		return ir.SignExt
	}
	return ir.ZeroExt
}

// findCounter matches a test "phi != end" whose number of rounds is constant, or follows from the guard.
func (l *loop) findCounter(test value) *counter {
	if test.Op != ir.Ne {
		return nil
	}
	for i, side := range test.Args {
		inner, _ := side.Offset()
		if inner.Op == ir.Extract && inner.Imm == 0 {
			inner = inner.Args[0]
		}
		phi, end := inner, test.Args[1-i]
		if phi.Op != ssa.Phi || phi.Block != l.header || l.step(phi) == 0 || l.varies(end) {
			continue
		}
		step, distance := l.step(phi), l.Binary(ir.Sub, end, l.atStart(side))
		if start := phi.Args[l.entry]; step == -1 && !l.walksMemory() || step == 1 && start.Op == ir.Const && distance.Op == ir.Const {
			return l.plainCounter(phi, start, distance, step)
		}
		if distance.Op == ir.Const {
			if rounds := distance.Int() / step; distance.Int()%step == 0 && rounds > 0 && rounds < 1<<31 {
				return &counter{from: l.Const(4, 0), to: l.Const(4, uint64(rounds)), less: ir.LtS, tested: phi}
			}
			continue
		}
		for _, known := range l.conditions() {
			c := l.guardedCounter(phi, known)
			if c != nil && l.spans(c, l.WithConst(ir.Sub, distance, uint64(step*int64(boolInt(c.through)))), step) {
				return c
			}
		}
	}
	return nil
}

// plainCounter keeps the values of a counter that already goes up by one between constants.
func (l *loop) plainCounter(phi, start, distance value, step int64) *counter {
	const limit = 1 << 30
	if step != 1 || distance.Int() <= 0 || distance.Int() > limit || start.Int() < -limit || start.Int() >= limit {
		return nil
	}
	return &counter{from: l.Const(4, uint64(start.Int())), to: l.Const(4, uint64(start.Int()+distance.Int())), less: ir.LtS, tested: phi}
}

// walksMemory reports whether the loop has a pointer or an offset that goes up, as clang keeps beside a count down.
func (l *loop) walksMemory() bool {
	return slices.ContainsFunc(l.header.Phis, func(phi value) bool { return l.step(phi) > 0 && (phi.Size == 8 || phi.Args[l.entry].IsConst(0)) })
}

// conditions returns what was last tested, and holds, on the way to the loop.
func (l *loop) conditions() (list []value) {
	const most = 8
	if l.guard != nil {
		list = append(list, l.entered)
	}
	for b := l.before; len(list) < most && b.ID != 0; b = l.Blocks[l.Graph.Idom[b.ID]] {
		if p := b.Preds[0]; len(b.Preds) == 1 && p.Kind == ssa.If {
			list = append(list, l.Taken(p, slices.Index(p.Succs, b)))
		}
	}
	return list
}

func (l *loop) guardedCounter(phi, g value) *counter {
	c := &counter{tested: phi, guarded: g == l.entered, less: g.Op}
	switch {
	case g.Op == ir.LtS || g.Op == ir.LtU:
		c.from, c.to = g.Args[0], g.Args[1]
	case (g.Op == ir.LeS || g.Op == ir.LeU) && g.Args[0].Op == ir.Const && g.Args[0].Int() > 0:
		c.from, c.to, c.less = l.WithConst(ir.Sub, g.Args[0], 1), g.Args[1], g.Op-1
	case g.Op == ir.LeS:
		c.from, c.to, c.less, c.through = g.Args[0], g.Args[1], ir.LtS, true
	case g.Op == ir.Ne && g.Args[1].IsConst(0):
		c.from, c.to, c.less = g.Args[1], g.Args[0], ir.LtU
	default:
		return nil
	}
	if c.to.Size < 4 {
		return nil
	}
	return c
}

// spans reports whether distance is step*(to-from), given that from < to.
func (l *loop) spans(c *counter, distance value, step int64) bool {
	size := distance.Size
	wide := func(v value) value { return l.Resize(c.extension(), size, v) }
	var s sum
	l.expand(&s, c, distance, 1, 6)
	l.expand(&s, c, wide(c.to), -uint64(step), 6)
	l.expand(&s, c, wide(c.from), uint64(step), 6)
	if s.full || size < c.to.Size {
		return false
	}
	// The test is for equality, so no earlier round may reach the end by wrapping around, as no pointer does.
	if size == c.to.Size && step != 1 && step != -1 && size < 8 && c.tested.Args[l.entry].Op == ir.Const {
		return false
	}
	return !slices.ContainsFunc(s.terms[:s.n], func(t term) bool { return t.factor&ir.Mask(size) != 0 })
}

// expand adds v to the sum term by term, opening the extensions that from < to makes harmless.
func (l *loop) expand(s *sum, c *counter, v value, factor uint64, depth int) {
	inner, scale := v.Scaled()
	switch {
	case v.Op == ir.Const:
		s.put(l.Const(v.Size, 1), factor*v.Imm)
	case depth == 0:
		s.put(v, factor)
	case v.Op == ir.Add || v.Op == ir.Sub:
		l.expand(s, c, v.Args[0], factor, depth-1)
		if v.Op == ir.Sub {
			factor = -factor
		}
		l.expand(s, c, v.Args[1], factor, depth-1)
	case v.Op == ir.Neg:
		l.expand(s, c, v.Args[0], -factor, depth-1)
	case inner != v:
		l.expand(s, c, inner, factor*scale, depth-1)
	case isExtension(v) && v.Args[0].Size == c.to.Size:
		l.expand(s, c, l.opened(c, v), factor, min(depth-1, 2*boolInt(l.opened(c, v) != v)))
	default:
		s.put(v, factor)
	}
}

func boolInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

// opened returns an extension as arithmetic on the extended bounds, when it is the count or one less.
func (l *loop) opened(c *counter, v value) value {
	wide := func(x value) value { return l.Resize(c.extension(), v.Size, x) }
	count := l.Binary(ir.Sub, c.to, c.from)
	if v.Op == ir.ZeroExt || c.less == ir.LtS && c.from.NonNegative() {
		if rest := l.Binary(ir.Sub, v.Args[0], count); rest.IsConst(0) || rest.IsConst(^uint64(0)) && !c.through || rest.IsConst(1) && c.less == ir.LtS && c.from.NonNegative() && v.Op == ir.ZeroExt {
			return l.WithConst(ir.Add, l.Binary(ir.Sub, wide(c.to), wide(c.from)), uint64(rest.Int()))
		}
		if v.Args[0] == c.to && c.from.NonNegative() {
			return wide(c.to)
		}
	}
	return v
}

// count gives the loop its counter, and spells the other phis that go in step in terms of it.
func (l *loop) count(top *ssa.Block, c *counter) {
	phis := top.Phis
	l.At = top.Start
	i := l.NewPhi(top, c.to.Size)
	i.Home, i.Args = c.tested.Home, []value{c.from, c.from}
	i.Args[l.back] = l.WithConst(ir.Add, i, 1)
	top.Controls[0] = l.Binary(c.less+ir.Op(boolInt(c.through)), i, c.to)
	for _, phi := range phis {
		step, start := l.step(phi), phi.Args[l.entry]
		if step == 0 || phi != c.tested && (phi.Size < 8 && step != 1 || phi.Size < 4) {
			continue
		}
		wide := func(v value) value { return l.WithConst(ir.Mul, l.Resize(c.extension(), phi.Size, v), uint64(step)) }
		if start.Op == ssa.Frame || start.Op == ir.Addr { // it must stay within its own object
			rounds := l.Binary(ir.Sub, l.Resize(c.extension(), phi.Size, i), l.Resize(c.extension(), phi.Size, c.from))
			phi.ReplaceWith(l.Binary(ir.Add, start, l.WithConst(ir.Mul, rounds, uint64(step))))
		} else {
			phi.ReplaceWith(l.Binary(ir.Add, l.Binary(ir.Sub, start, wide(c.from)), wide(i)))
		}
	}
}
