package rules

import (
	"slices"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// maxLookBack bounds the effects and blocks that are searched for a write between a load and a merge.
const maxLookBack = 64

// Reload undoes the elimination of partly redundant loads. A compiler keeps p->x in a register, and loads it again only
// on the paths that may have changed it. A phi that holds what is at one address on every path becomes a load of it.
func (m *Maker) Reload() {
	changed := false
	for _, b := range m.Blocks {
		for _, phi := range b.Phis {
			first := slices.IndexFunc(phi.Args, func(a value) bool { return a.Current().Op == ir.Load })
			if first < 0 {
				continue
			}
			model := phi.Args[first].Current()
			addr := model.Args[0]
			if !m.mirrors(phi, addr, 3) || !m.available(addr, b, 6) {
				continue
			}
			m.At = model.Addr
			load := m.NewEffect(b, ir.Load, phi.Size, 0, addr)
			load.Home, b.Effects = phi.Home, slices.Insert(b.Effects, 0, load)
			phi.ReplaceWith(load)
			changed = true
		}
	}
	if changed {
		m.Simplify()
	}
}

// available reports whether all that v is made of is set before b is entered.
func (m *Maker) available(v value, b *ssa.Block, depth int) bool {
	if v = v.Current(); v.Block != nil {
		return v.Block != b && m.Dominates(v.Block, b)
	}
	return !slices.ContainsFunc(v.Args, func(a value) bool { return depth == 0 || !m.available(a, b, depth-1) })
}

// mirrors reports whether each input of a phi is what is at addr when its block is entered.
func (m *Maker) mirrors(phi, addr value, depth int) bool {
	for i, a := range phi.Args {
		s := search{Maker: m, addr: addr, holder: a.Current(), phi: phi, depth: depth, left: maxLookBack}
		if !s.holds(phi.Block.Preds[i]) {
			return false
		}
	}
	return true
}

// search looks back along every path for the load or store that shows that holder is what is at addr.
type search struct {
	*Maker
	addr, holder, phi value
	depth, left       int
	seen              []*ssa.Block
}

func (s *search) holds(b *ssa.Block) bool {
	if slices.Contains(s.seen, b) {
		return true
	}
	s.seen = append(s.seen, b)
	s.Spend(1 + len(b.Effects)/8)
	for _, e := range slices.Backward(b.Effects) {
		here := (e.Op == ir.Load || e.Op == ir.Store) && e.Size == s.holder.Size && e.Args[0].Current() == s.addr.Current()
		if here && (e == s.holder || e.Op == ir.Store && e.Args[1].Current() == s.holder) {
			return true
		}
		if s.left--; s.left < 0 || e == s.holder || e.MayWrite(s.addr, s.holder.Size) {
			return false
		}
	}
	switch s.left--; {
	case s.holder.Block == b:
		return s.holder == s.phi || s.depth > 0 && s.available(s.addr, b, 6) && s.mirrors(s.holder, s.addr, s.depth-1)
	case s.left < 0 || len(b.Preds) == 0 || !s.available(s.holder, b, 3) || !s.available(s.addr, b, 6):
		return false
	}
	return !slices.ContainsFunc(b.Preds, func(p *ssa.Block) bool { return !s.holds(p) })
}
