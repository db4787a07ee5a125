package ssa

import (
	"slices"

	"rea/internal/native/decompile/flowgraph"
)

// Kind is how a block ends.
type Kind uint8

// The kinds of block.
const (
	Plain  Kind = iota // to its one successor
	If                 // to the first successor if its control holds, otherwise to the second
	Switch             // by its Cases; with HasDefault, other values go to the last successor
	Return             // with its controls as the results
	Stop               // after an effect that does not come back
)

// Case sends one value of a Switch to a successor, by index.
type Case struct {
	Value int64
	Succ  int
}

// Block is a run of effects with one way in.
type Block struct {
	ID           int
	Kind         Kind
	HasDefault   bool
	TestsFirst   bool   // it is the test at the top of a loop, even if the body has nothing else
	Start, End   uint64 // the addresses of its first and last instructions
	Phis         []*Value
	Effects      []*Value
	Controls     []*Value
	Cases        []Case
	Succs, Preds []*Block // no block is twice in either

	owner *Func
}

// NewBlock adds an empty block.
func (f *Func) NewBlock(addr uint64) *Block {
	b, edges := f.blockStore.New(), f.edges.Make(4)
	b.ID, b.Start, b.End, b.Succs, b.Preds = len(f.Blocks), addr, addr, edges[:0:2], edges[2:2]
	b.owner, f.Blocks = f, append(f.Blocks, b)
	return b
}

// AddEdge adds a last successor. The caller extends its phis.
func (b *Block) AddEdge(to *Block) {
	b.Succs, to.Preds = append(b.Succs, to), append(to.Preds, b)
}

// PredIndex returns which argument of b's phis comes from p, or -1.
func (b *Block) PredIndex(p *Block) int { return slices.Index(b.Preds, p) }

// RemovePred forgets the edge from p, whose successors the caller mends.
func (b *Block) RemovePred(p *Block) {
	i := b.PredIndex(p)
	b.Preds = slices.Delete(b.Preds, i, i+1)
	for _, phi := range b.Phis {
		phi.Args = slices.Delete(phi.Args, i, i+1)
	}
}

// AddPredLike records an edge from p that carries the same values as the edge from like.
func (b *Block) AddPredLike(p, like *Block) {
	i := b.PredIndex(like)
	b.Preds = append(b.Preds, p)
	for _, phi := range b.Phis {
		phi.Args = append(phi.Args, phi.Args[i])
	}
}

// SameInputs reports whether the edges from p and q carry the same values into b.
func (b *Block) SameInputs(p, q *Block) bool {
	i, j := b.PredIndex(p), b.PredIndex(q)
	for _, phi := range b.Phis {
		if phi.Args[i] != phi.Args[j] {
			return false
		}
	}
	return true
}

// Redirect moves b's edge from one successor to a block that it has no edge to.
// The caller records the edge at its new end.
func (b *Block) Redirect(from, to *Block) {
	b.Succs[slices.Index(b.Succs, from)] = to
	from.RemovePred(b)
}

// JumpTo makes b go to one of its successors whatever its control.
func (b *Block) JumpTo(keep *Block) {
	for _, s := range b.Succs {
		if s != keep {
			s.RemovePred(b)
		}
	}
	b.Kind, b.Controls, b.Cases, b.HasDefault, b.Succs = Plain, nil, nil, false, append(b.Succs[:0], keep)
}

// SplitEdge puts a new block on the edge from b to s.
func (f *Func) SplitEdge(b, s *Block) *Block {
	mid := f.NewBlock(b.End)
	mid.Preds, mid.Succs = []*Block{b}, []*Block{s}
	b.Succs[slices.Index(b.Succs, s)] = mid
	s.Preds[s.PredIndex(b)] = mid
	return mid
}

// Empty makes b a block that nothing reaches, once another has taken over what it held.
func (b *Block) Empty() { *b = Block{Kind: Stop, owner: b.owner} }

// IsEmpty reports whether b computes nothing but its controls.
func (b *Block) IsEmpty() bool { return len(b.Phis) == 0 && len(b.Effects) == 0 }

// Order drops unreachable blocks, sorts and numbers the rest, and brings Graph up to date.
func (f *Func) Order() {
	g, succs := &f.graph, f.successors()
	f.Graph = g
	f.Spend(4 * len(f.Blocks))
	if g.Sort(succs); len(g.Order) < len(f.Blocks) || !slices.IsSorted(g.Order) {
		sorted := make([]*Block, len(g.Order), len(g.Order)+4)
		for i, b := range f.Blocks {
			if g.Rank[i] != flowgraph.None {
				sorted[g.Rank[i]] = b
				continue
			}
			for _, s := range b.Succs {
				if s.PredIndex(b) >= 0 {
					s.RemovePred(b)
				}
			}
		}
		f.Blocks = sorted
		succs = f.successors()
		g.Sort(succs)
	}
	g.Analyse(succs)
}

func (f *Func) successors() [][]int {
	edges := 0
	for i, b := range f.Blocks {
		b.ID = i
		edges += len(b.Succs)
	}
	f.succs, f.ids = slices.Grow(f.succs[:0], len(f.Blocks)), slices.Grow(f.ids[:0], edges)
	succs, store := f.succs[:len(f.Blocks)], f.ids
	for i, b := range f.Blocks {
		for _, s := range b.Succs {
			store = append(store, s.ID)
		}
		succs[i] = store[len(store)-len(b.Succs):]
	}
	return succs
}

// Dominates reports whether every path to b passes through a, as of the last Order.
func (f *Func) Dominates(a, b *Block) bool { return f.Graph.Dominates(a.ID, b.ID) }

// InLoop reports whether b is in any loop, as of the last Order.
func (f *Func) InLoop(b *Block) bool { return f.Graph.Loop[b.ID] != flowgraph.None }
