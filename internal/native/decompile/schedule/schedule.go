// Package schedule takes a function out of SSA form. It decides which values are written
// into the expressions that use them and which get a variable, where those are computed,
// and which of them can share one variable.
package schedule

import (
	"cmp"
	"slices"
	"sync"

	"rea/internal/native/decompile/arena"
	"rea/internal/native/decompile/rules"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// Plan is how a function is written.
type Plan struct {
	Live []*ssa.Value
	// Steps has, by block, the values that are statements: each is an effect, or is assigned to its variable.
	Steps [][]*ssa.Value
	// Variables has the values that each variable holds.
	Variables [][]*ssa.Value

	f        *ssa.Func
	info     []placement
	variable []int32
	numbers  arena.Of[int32]
}

// site is a place in a block: before the effect at index or, past them, before the block's end.
type site struct {
	block *ssa.Block
	index int
}

type placement struct {
	site                   // the last that comes before every use
	uses        int        // as written, so that a use in a repeated expression counts each time
	user        *ssa.Value // the last one seen
	position    int        // of an effect in its block
	named       bool
	usedAtSite  bool // one of the uses is in the site's block
	address     bool // it is used to form an address
	notAddress  bool // it is used other than to form an address
	feedsPhi    bool
	conditional bool // it is evaluated only on some condition within its statement
	early       bool
	emitted     bool
	results     int // of a call
}

// Named reports whether v has a variable.
func (p *Plan) Named(v *ssa.Value) bool { return int(v.ID) < len(p.info) && p.info[v.ID].named }

// Variable returns the index of the variable of a named value.
func (p *Plan) Variable(v *ssa.Value) int { return int(p.variable[v.ID]) }

// HasOneResult reports whether a call or an intrinsic is written as the expression of its result.
func (p *Plan) HasOneResult(call *ssa.Value) bool {
	return p.info[call.ID].results == 1 && !p.info[call.ID].named
}

var plans = sync.Pool{New: func() any { return new(Plan) }}

// Release gives up the plan's memory.
func (p *Plan) Release() { plans.Put(p) }

// New plans a function, to which it adds a block on some edges.
func New(m *rules.Maker, singleResult func(call *ssa.Value) bool) *Plan {
	prepareEdges(m)
	p := plans.Get().(*Plan)
	*p = Plan{f: m.Func, Live: append(p.Live[:0], m.Sweep()...), info: arena.Zeroed(p.info, m.NumValues()), numbers: p.numbers}
	p.numbers.Reset()
	for _, b := range m.Blocks {
		p.seed(b)
	}
	for _, v := range slices.Backward(p.Live) {
		p.decide(v, singleResult)
	}
	p.order()
	p.coalesce()
	return p
}

// seed counts the uses by a block's controls and phis.
func (p *Plan) seed(b *ssa.Block) {
	for i, v := range b.Effects {
		p.info[v.ID].position = i
	}
	for _, v := range b.Controls {
		p.use(v, nil, site{b, len(b.Effects)}, 1, true).notAddress = true
	}
	for _, phi := range b.Phis {
		for i, a := range phi.Args {
			pred := b.Preds[i]
			at := site{pred, len(pred.Effects) + 1}
			// Before the test at the bottom of a loop, it leaves the way back empty: that is a do-while.
			if latch := pred.Preds; len(latch) == 1 && pred.IsEmpty() && pred.ID >= b.ID && testsLast(p.f, latch[0], b) && testsNext(latch[0], b, i) &&
				len(a.Core().Args) > 0 && a.Block == nil && !p.mayTrap(a, map[*ssa.Value]bool{}) && !mentions(latch[0].Controls[0], phi, a, 6) && !readOnExit(latch[0], pred, phi, a) {
				at, p.info[a.ID].early = site{latch[0], len(latch[0].Effects)}, true
			}
			info := p.use(a, phi, at, 1, true)
			info.notAddress, info.feedsPhi = true, true
		}
	}
}

// readOnExit reports whether the code that a latch leaves its loop for starts by reading phi, other than through next.
func readOnExit(latch, back *ssa.Block, phi, next *ssa.Value) bool {
	reads := func(v *ssa.Value) bool { return mentions(v, phi, next, 4) }
	exit := latch.Succs[1-slices.Index(latch.Succs, back)]
	if slices.ContainsFunc(exit.Controls, reads) || slices.ContainsFunc(exit.Effects, func(v *ssa.Value) bool { return slices.ContainsFunc(v.Args, reads) }) {
		return true
	}
	return exit.Kind == ssa.Plain && slices.ContainsFunc(exit.Succs[0].Phis, func(p *ssa.Value) bool { return reads(p.Args[p.Block.PredIndex(exit)]) })
}

// testsNext reports whether a latch's condition reads what the phis of its header are about to become.
func testsNext(latch, header *ssa.Block, edge int) bool {
	return slices.ContainsFunc(header.Phis, func(phi *ssa.Value) bool {
		next := phi.Args[edge]
		return next.Op != ir.Const && next.Op != ssa.Phi && mentions(latch.Controls[0], next, nil, 6)
	})
}

// mayTrap reports whether v divides by a variable, and so must not be computed on a path that did not.
func (p *Plan) mayTrap(v *ssa.Value, seen map[*ssa.Value]bool) bool {
	if v.Block != nil || seen[v] {
		return false
	}
	p.f.Spend(1)
	seen[v] = true
	return v.Op >= ir.DivU && v.Op <= ir.RemWideS && v.Imm != 0 || slices.ContainsFunc(v.Args, func(a *ssa.Value) bool { return p.mayTrap(a, seen) })
}

// mentions reports whether v reads leaf other than through except.
func mentions(v, leaf, except *ssa.Value, depth int) bool {
	if v == leaf {
		return true
	}
	return v != except && v.Block == nil && depth > 0 && slices.ContainsFunc(v.Args, func(a *ssa.Value) bool { return mentions(a, leaf, except, depth-1) })
}

// use counts a use. It is exact when it is at the site, and not just somewhere past it.
func (p *Plan) use(v, user *ssa.Value, at site, times int, exact bool) *placement {
	info := &p.info[v.ID]
	info.uses, info.user = min(info.uses+times, 1<<20), user
	switch {
	case len(v.Args) == 0 || v.Op == ssa.Phi:
	case info.block == nil:
		info.site, info.usedAtSite = at, exact
	case info.block == at.block:
		info.index, info.usedAtSite = min(info.index, at.index), info.usedAtSite || exact
	default:
		switch common := p.f.Blocks[p.f.Graph.Common(info.block.ID, at.block.ID)]; common {
		case info.block:
		case at.block:
			info.site, info.usedAtSite = at, exact
		default:
			info.site, info.usedAtSite = site{common, len(common.Effects)}, false
		}
	}
	return info
}

// decide settles v, all of whose users are settled, and counts its uses of its arguments.
func (p *Plan) decide(v *ssa.Value, singleResult func(*ssa.Value) bool) {
	info := &p.info[v.ID]
	times, own := 1, site{v.Block, info.position}
	switch {
	case v.Op == ssa.Phi || v.Op == ssa.Param:
		info.named = true
		return
	case v.Block == nil:
		if info.named = len(v.Args) > 0 && (info.early || info.uses > 1 && !p.repeats(v)); !info.named {
			times = info.uses
		}
	case v.Op == ssa.Result:
		call := v.Args[0]
		p.info[call.ID].results++
		if single := singleResult(call); !single && call.Op == ir.Call && info.uses == 1 && !info.address {
			info.named = false // it is a member of the call's variable
		} else if info.named = !single || !p.moves(v); info.named {
			info.site = own
		}
	case v.Op == ir.Call || v.Op == ir.Intrinsic:
		if info.named = info.results > 0 && !singleResult(v); info.results == 0 || info.named {
			info.site = own
		}
	case v.Op == ir.Load:
		if info.named = !p.moves(v); info.named {
			info.site = own
		}
	default:
		info.named, info.site = v.Op == ssa.Alloca, own
	}
	for i, a := range v.Args {
		arg := p.use(a, v, info.site, times, info.named || info.usedAtSite || v.Block != nil)
		formsAddress := i == 0 && (v.Op == ir.Load || v.Op == ir.Store) || !info.named && !info.notAddress && (v.Op == ir.Add || v.Op == ir.Sub)
		arg.address, arg.notAddress = arg.address || formsAddress, arg.notAddress || !formsAddress
		shortCircuits := (v.Op == ir.And || v.Op == ir.Or) && v.IsBool() || v.Op == ir.Select && i > 0
		arg.conditional = shortCircuits || !info.named && info.conditional
	}
}

// repeats reports whether a value with several uses is better written out at each.
func (p *Plan) repeats(v *ssa.Value) bool {
	info := &p.info[v.ID]
	x, _ := v.Scaled()
	simple := func(a *ssa.Value) bool {
		a = a.Core()
		return len(a.Args) == 0 || a.Op == ssa.Phi
	}
	switch {
	case v.Core() != v:
		return true
	case !info.notAddress && (v.Op == ir.Add || v.Op == ir.Sub || x != v):
		return true
	case info.feedsPhi && info.usedAtSite:
		return false
	case v.Op == ir.Add && v.Args[1].IsFixed() && ((info.uses <= 2 || info.address) && simple(v.Args[0]) || !info.usedAtSite):
		return true
	case v.Op == ir.BoolNot:
		return true
	case len(v.Args) > 2 || v.Imm != 0 && v.Op != ir.Extract:
		return false
	}
	cheap := !slices.ContainsFunc(v.Args, func(a *ssa.Value) bool { return !simple(a) })
	return cheap && (ssa.IsComparison(v.Op) || !info.usedAtSite) || !info.usedAtSite && info.uses <= 3 && operators(v, 4) <= 3
}

// moves reports whether a load or a call can be written where its one use is.
func (p *Plan) moves(v *ssa.Value) bool {
	info := &p.info[v.ID]
	isCall := v.Op == ssa.Result
	if info.uses != 1 || isCall && (info.conditional || info.block != v.Block) {
		return false
	}
	// What v is an operand of comes after it wherever it goes; a call among them takes v along.
	var above [8]*ssa.Value
	n, to := 0, info.site
	for u := info.user; u != nil && u.Op != ssa.Phi; u = p.info[u.ID].user {
		if u.Op == ir.Call || u.Op == ir.Intrinsic {
			to = site{u.Block, p.info[u.ID].position}
			break
		}
		if u.Op == ir.Load && n < len(above) {
			above[n], n = u, n+1
		}
		if p.info[u.ID].named || u.Block != nil && u.Op != ir.Load {
			break
		}
	}
	const farthest = 48
	b, end := to.block, min(to.index, len(to.block.Effects))
	for range 4 {
		start := 0
		if b == v.Block {
			start = info.position + 1
		}
		if end-start > farthest {
			return false
		}
		for _, e := range b.Effects[min(start, end):end] {
			if isCall && !slices.Contains(above[:n], e) || !isCall && e.MayWrite(v.Args[0], v.Size) {
				return false
			}
		}
		if b == v.Block || len(b.Preds) != 1 {
			break
		}
		b = b.Preds[0]
		end = len(b.Effects)
	}
	return b == v.Block
}

// order lists the statements of each block.
func (p *Plan) order() {
	floating := make([][]*ssa.Value, len(p.f.Blocks))
	for _, v := range p.Live {
		if info := &p.info[v.ID]; v.Block == nil && info.named && v.Op != ssa.Param {
			floating[info.block.ID] = append(floating[info.block.ID], v)
		}
	}
	p.Steps = make([][]*ssa.Value, len(p.f.Blocks))
	for _, b := range p.f.Blocks {
		list := floating[b.ID]
		// A counter is stepped last, when its old value has no more uses.
		slices.SortStableFunc(list, func(x, y *ssa.Value) int {
			return cmp.Or(cmp.Compare(p.info[x.ID].index, p.info[y.ID].index), cmp.Compare(p.lateness(x), p.lateness(y)))
		})
		for i, e := range b.Effects {
			for ; len(list) > 0 && p.info[list[0].ID].index <= i; list = list[1:] {
				p.stepAfterReaders(b, list, 0, 4)
			}
			if info := &p.info[e.ID]; info.named || info.uses == 0 {
				p.step(b, e)
			}
		}
		for ; len(list) > 0; list = list[1:] {
			p.stepAfterReaders(b, list, 0, 4)
		}
	}
}

// stepAfterReaders adds list[i]. If that is the next value of a phi, the statements
// of its site that read the old value go first, so that one variable can hold both.
func (p *Plan) stepAfterReaders(b *ssa.Block, list []*ssa.Value, i, depth int) {
	const most = 12
	v := list[i]
	if at := slices.IndexFunc(v.Args, func(a *ssa.Value) bool { return a.Op == ssa.Phi && slices.Contains(a.Args, v) }); at >= 0 && depth > 0 {
		for j, w := range list[:min(len(list), most)] {
			if j != i && !p.info[w.ID].emitted && p.info[w.ID].index == p.info[v.ID].index && mentions(w, v.Args[at], nil, 4) && !mentions(w, v, nil, 6) {
				p.stepAfterReaders(b, list, j, depth-1)
			}
		}
	}
	p.step(b, v)
}

func (p *Plan) lateness(v *ssa.Value) uint64 {
	if x, step := v.Offset(); step != 0 && x.Op == ssa.Phi && p.info[v.ID].feedsPhi {
		return 1<<63 | v.Addr
	}
	return v.Addr
}

// step adds a statement, after those of the same site that it reads.
func (p *Plan) step(b *ssa.Block, v *ssa.Value) {
	if p.info[v.ID].emitted {
		return
	}
	p.info[v.ID].emitted = true
	p.Operands(v, func(a *ssa.Value) {
		if a.Block == nil && a.Op != ssa.Param && p.info[a.ID].block == b {
			p.step(b, a)
		}
	})
	p.Steps[b.ID] = append(p.Steps[b.ID], v)
}

// Operands visits the named values in the expression that computes v.
func (p *Plan) Operands(v *ssa.Value, visit func(*ssa.Value)) {
	for _, a := range v.Args {
		p.Reads(a, visit)
	}
}

// Reads visits the named values in the expression that stands for v.
func (p *Plan) Reads(v *ssa.Value, visit func(*ssa.Value)) {
	p.f.Spend(1)
	if p.info[v.ID].named {
		visit(v)
	} else {
		p.Operands(v, visit)
	}
}

// operators counts what it takes to write v from variables, up to a depth.
func operators(v *ssa.Value, depth int) (n int) {
	if v = v.Core(); v.Block != nil || len(v.Args) == 0 {
		return 0
	}
	for _, a := range v.Args {
		if depth > 0 {
			n += operators(a, depth-1)
		}
	}
	return n + 1
}
