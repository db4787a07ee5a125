package jumptable

import (
	"slices"

	"rea/internal/native/ir"
)

// fact is what is known of a node.
type fact struct {
	bits  uint64
	round uint32 // of the evaluation that bits belongs to
	fixed bool   // bits is the same for every index
	ok    bool
}

// slice looks for a table behind target.
func (r *Resolver) slice(target ir.Val, hideConstants bool) (Table, bool) {
	r.forget(hideConstants)
	t := Table{r: r, target: r.of(target)}
	for _, g := range r.guards {
		r.of(g.cond)
	}
	for _, p := range r.pins {
		r.of(p.val)
	}
	r.fixConstants()
	r.followChain(t.target)
	first := slices.IndexFunc(r.chain, r.isLoad)
	if first < 0 || !r.readsTable(r.chain[first]) {
		return Table{}, false
	}
	below := r.chain[first+1:]
	if !r.bound(&t, below) {
		r.guess(&t, below)
	}
	for _, n := range r.chain[:slices.Index(r.chain, t.index)] {
		if r.isLoad(n) {
			t.loads = append(t.loads, n)
		}
	}
	t.EntrySize = r.nodes[t.loads[0]].size
	if n := r.nodes[r.bare(t.index)]; n.op == ir.Add && r.isConst(n.b) {
		t.Bias = -ir.Signed(r.nodes[n.b].imm, n.size)
	}
	r.locateIndex(&t)
	return t, true
}

func (r *Resolver) isLoad(n ref) bool { return r.nodes[n].op == ir.Load }

// fixConstants finds the nodes that do not depend on the index.
func (r *Resolver) fixConstants() {
	r.facts = append(r.facts[:0], make([]fact, len(r.nodes))...)
	for _, p := range r.pins {
		r.facts[r.of(p.val)] = fact{bits: p.bits, fixed: true, ok: true}
	}
	r.round++
	for i, n := range r.nodes {
		if r.facts[i].fixed || n.op == unknown || n.op == ir.Load || !r.isFixed(n.a) || !r.isFixed(n.b) || !r.isFixed(n.c) {
			continue
		}
		_, r.facts[i].fixed = r.eval(ref(i))
	}
}

func (r *Resolver) isFixed(n ref) bool { return n == none || r.facts[n].fixed }

// assume starts an evaluation in which n has the given value.
func (r *Resolver) assume(n ref, bits uint64) {
	r.round++
	r.facts[n].bits, r.facts[n].round, r.facts[n].ok = bits&ir.Mask(r.nodes[n].size), r.round, true
}

// eval computes a node from the constants and from what was assumed.
func (r *Resolver) eval(at ref) (uint64, bool) {
	f := &r.facts[at]
	if f.fixed || f.round == r.round {
		return f.bits, f.ok
	}
	f.round, f.ok = r.round, false
	n := r.nodes[at]
	var args [3]ir.Arg
	for i, arg := range [3]ref{n.a, n.b, n.c} {
		if arg == none {
			break
		}
		bits, ok := r.eval(arg)
		if !ok {
			return 0, false
		}
		args[i] = ir.Arg{Bits: bits, Size: r.nodes[arg].size}
	}
	switch n.op {
	case unknown:
	case ir.Load:
		// A load from a fixed address reads a variable, not a table.
		if !r.isFixed(n.a) {
			f.bits, f.ok = r.Memory.Uint(args[0].Bits, n.size)
		}
	default:
		f.bits, f.ok = ir.Eval(n.op, n.size, n.imm, args[0], args[1], args[2])
	}
	return f.bits, f.ok
}

// followChain lists the nodes from n down, for as long as each is a function
// of the next alone.
func (r *Resolver) followChain(at ref) {
	r.chain = r.chain[:0]
	for !r.isFixed(at) {
		r.chain = append(r.chain, at)
		n := r.nodes[at]
		if n.op == ir.Load && !r.readsTable(at) {
			return
		}
		next := none
		for _, arg := range [3]ref{n.a, n.b, n.c} {
			if r.isFixed(arg) || arg == next {
				continue
			}
			if next != none {
				return
			}
			next = arg
		}
		at = next
	}
}

// readsTable reports whether a load is from a known place plus an unknown.
func (r *Resolver) readsTable(load ref) bool {
	n := r.nodes[load]
	if r.isFixed(n.a) {
		return false
	}
	var base uint64
	for at := n.a; r.nodes[at].op == ir.Add; {
		add := r.nodes[at]
		switch {
		case r.isFixed(add.a):
			base, at = base+r.facts[add.a].bits, add.b
		case r.isFixed(add.b):
			base, at = base+r.facts[add.b].bits, add.a
		default:
			return false
		}
		base &= ir.Mask(add.size)
		if _, ok := r.Memory.Uint(base, n.size); ok && (base >= smallestAddress || r.holdsAddress(at)) {
			return true
		}
	}
	return false
}

// holdsAddress tells a table near address 0 from a field of a structure: the
// table's index is scaled or extended, and a pointer is not.
func (r *Resolver) holdsAddress(at ref) bool {
	n := r.nodes[at]
	if n.op != ir.Add {
		return n.op == ir.Shl || n.op == ir.Mul || n.op == ir.ZeroExt || n.op == ir.SignExt
	}
	if r.isFixed(n.a) {
		return r.holdsAddress(n.b)
	}
	return r.holdsAddress(n.a)
}

// bound finds the branch nearest to the jump that limits one of the candidates.
// Branches further back are not used: other paths may avoid them.
func (r *Resolver) bound(t *Table, candidates []ref) bool {
	for _, g := range slices.Backward(r.guards) {
		cond := r.of(g.cond)
		for i, n := range candidates {
			if first, last, ok := r.admitted(cond, g.taken, n); ok && !r.isMasked(candidates[:i], last) {
				t.Bounded, t.Check, t.Default = true, g.step, g.other
				t.index, t.First, t.Last = n, first, last
				return true
			}
		}
	}
	return false
}

// isMasked reports whether one of the nodes narrows a value of up to last, so
// that the mask, and not a check before it, sets the size of the table.
func (r *Resolver) isMasked(nodes []ref, last uint64) bool {
	return slices.ContainsFunc(nodes, func(at ref) bool {
		n := r.nodes[at]
		return n.op == ir.And && r.isConst(n.b) && r.nodes[n.b].imm < last
	})
}

// admitted returns the run of values of n for which cond comes out as the path needs.
func (r *Resolver) admitted(cond ref, want bool, n ref) (first, last uint64, ok bool) {
	passes := func(v uint64) (passed, known bool) {
		r.assume(n, v)
		bits, known := r.eval(cond)
		return (bits != 0) == want, known
	}
	top := min(ir.Mask(r.nodes[n].size), MaxEntries-1)
	if passed, known := passes(top); passed || !known {
		return 0, 0, false
	}
	// The check may be on a copy of the value with the lowest case subtracted.
	for passed, _ := passes(0); !passed; passed, _ = passes(first) {
		if first++; first > min(top, maxLowestCase) {
			return 0, 0, false
		}
	}
	for last = first; last < top; last++ {
		if passed, _ := passes(last + 1); !passed {
			break
		}
	}
	const wordBits = 64
	for v := last + 2; v <= min(top, last+wordBits); v++ {
		if again, _ := passes(v); again {
			return 0, 0, false // it tests some values, or bits of a mask
		}
	}
	return first, last, last > first
}

// maxLowestCase limits the search for the first value that a check admits.
const maxLowestCase = 256

// guess takes the value under the table's scaling as the index, and limits it by its form.
func (r *Resolver) guess(t *Table, candidates []ref) {
	scaled := false
	for _, t.index = range candidates {
		op := r.nodes[t.index].op
		if op == ir.Add && scaled || op != ir.Add && op != ir.Shl && op != ir.Mul && op != ir.ZeroExt && op != ir.SignExt {
			break
		}
		scaled = scaled || op != ir.Add
	}
	n := r.nodes[t.index]
	t.Last = min(ir.Mask(n.size), MaxEntries-1)
	switch {
	case n.op == ir.And && r.isConst(n.b):
		t.Last = min(t.Last, r.nodes[n.b].imm)
	case n.op == ir.ShrU && r.isConst(n.b):
		t.Last = min(t.Last, ir.Mask(n.size)>>r.nodes[n.b].imm)
	}
}

// locateIndex finds the last read of a register that holds the index.
func (r *Resolver) locateIndex(t *Table) {
	index := r.bare(t.index)
	for _, use := range slices.Backward(r.reads) {
		held := r.memo[use.get]
		if held == none {
			continue
		}
		if r.bare(held) == index || r.sameLow(held, index) {
			t.IndexAt, t.IndexReg = use.at, ir.Reg(r.code.Insts[use.get].Imm)
			t.IndexSize = min(r.nodes[t.index].size, r.nodes[index].size, 4)
			return
		}
	}
}

// sameLow reports whether index is the low part of held.
func (r *Resolver) sameLow(held, index ref) bool {
	n := r.nodes[held]
	return n.op == ir.Insert && n.imm == 0 && r.bare(n.b) == index
}
