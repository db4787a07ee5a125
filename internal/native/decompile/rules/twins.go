package rules

import "rea/internal/native/ir"

// MergeTwins makes one of two phis that are always a constant apart, as when a compiler keeps both i and i + 1.
func (m *Maker) MergeTwins() {
	changed := false
	for _, b := range m.Blocks {
		m.Spend(len(b.Phis) * len(b.Phis) / 8)
		for i, p := range b.Phis {
			for _, q := range b.Phis[:i] {
				if p.Current() != p || q.Current() != q {
					continue
				}
				distance, ok := apart(p, q)
				if !ok {
					continue
				}
				kept, gone := q, p
				if offsets(p) < offsets(q) {
					kept, gone, distance = p, q, -distance
				}
				m.At = gone.Addr
				gone.ReplaceWith(m.WithConst(ir.Add, kept, distance))
				changed = true
			}
		}
	}
	if changed {
		m.Simplify()
	}
}

// apart returns p - q when that is the same on every path, and they are more than a choice of constants.
func apart(p, q value) (distance uint64, ok bool) {
	if p.Size != q.Size {
		return 0, false
	}
	known, related := false, false
	for i, a := range p.Args {
		x, dx := a.Offset()
		y, dy := q.Args[i].Offset()
		d := uint64(dx - dy)
		switch {
		case x == p && y == q && d == 0:
			related = true
			continue
		case x.Op == ir.Const && y.Op == ir.Const:
			d = x.Imm - y.Imm
		case x == y && x != p && x != q:
			related = true
		default:
			return 0, false
		}
		if d &= ir.Mask(p.Size); known && d != distance {
			return 0, false
		}
		distance, known = d, true
	}
	return distance, known && related
}

// offsets counts the inputs of a phi that are a constant away from something plainer.
func offsets(phi value) (n int) {
	for _, a := range phi.Args {
		if x, offset := a.Offset(); x != phi && offset != 0 || a.Op == ir.Const && a.Imm != 0 {
			n++
		}
	}
	return n
}
