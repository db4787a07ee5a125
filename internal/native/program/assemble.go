package program

import (
	"slices"

	"rea/internal/native/image"
)

// ties is how a piece is joined to others. Each field is the index of a piece, or -1.
type ties struct {
	branchedFrom   int32 // one that jumps to it in a way that no tail call does
	tailCalledFrom int32
	rejoins        int32 // one whose middle it jumps to
	handles        int32 // the one whose exceptions it handles, in 32-bit Windows code
	tailCallers    int32 // how many others might tail-call it
}

// classify decides which pieces are functions.
func (d *discovery) classify(pieces []piece) (links []ties, isFunction []bool) {
	isFunction = make([]bool, len(pieces))
	for i := range pieces {
		isFunction[i] = pieces[i].certain || pieces[i].look >= lookNeutral
	}
	// A jump says more once it is known whether its two ends are functions.
	for range 2 {
		links = d.tie(pieces, isFunction)
		for i := range pieces {
			isFunction[i] = links[i].handles < 0 && (pieces[i].certain || d.score(&pieces[i], links[i]) >= 0)
		}
	}
	return links, isFunction
}

// assemble makes functions of the pieces, giving each that is none to one
// that is. It also returns the entries of those with more parts than they can hold.
func (d *discovery) assemble(pieces []piece) (functions []Summary, crowded []uint64) {
	links, isFunction := d.classify(pieces)
	owners := ownersOf(pieces, links, isFunction)
	number := make([]int, len(pieces))
	for i := range pieces {
		if owners[i] == int32(i) {
			number[i] = len(functions)
			functions = append(functions, Summary{Entry: pieces[i].Start, Ranges: []Range{pieces[i].Range}, Provenance: d.reason(&pieces[i], links[i])})
		}
	}
	for i, owner := range owners {
		if owner < 0 || owner == int32(i) {
			continue
		}
		fn := &functions[number[owner]]
		follows := i > 0 && owners[i-1] == owner && !pieces[i].first && !pieces[i].afterData
		switch last := &fn.Ranges[len(fn.Ranges)-1]; {
		case follows && fn.Ranges[0].End == pieces[i-1].End:
			fn.Ranges[0].End = pieces[i].End
		case follows && last.End == pieces[i-1].End:
			last.End = pieces[i].End
		case len(fn.Ranges) <= maxParts:
			fn.Ranges = append(fn.Ranges, pieces[i].Range)
		default:
			crowded = append(crowded, fn.Entry)
		}
	}
	slices.Sort(crowded)
	return functions, slices.Compact(crowded)
}

func (d *discovery) tie(pieces []piece, isFunction []bool) []ties {
	links := make([]ties, len(pieces))
	for i := range links {
		links[i] = ties{-1, -1, -1, -1, 0}
	}
	d.tieHandlers(pieces, links)
	for i := range pieces {
		from := int32(i)
		for _, e := range pieces[i].exits {
			to := pieceAt(pieces, e.to)
			switch {
			case to < 0 || to == i:
			case e.to != pieces[to].Start && isFunction[to]:
				if links[i].rejoins < 0 || to < i {
					links[i].rejoins = int32(to)
				}
			case e.tail && (isFunction[i] || links[i].handles >= 0 || pieces[to].look == lookPrologue):
				if e.to == pieces[to].Start && links[to].tailCalledFrom != from {
					links[to].tailCalledFrom = from
					links[to].tailCallers++
				}
			case e.frameless && pieces[to].look == lookPrologue && d.alignment <= 4:
				// Code that is packed this tightly was compiled for size, and has conditional tail calls.
			case links[to].branchedFrom < 0 || isFunction[i] && !isFunction[links[to].branchedFrom]:
				links[to].branchedFrom = from
			}
		}
	}
	return links
}

// tieHandlers gives a function the handler that it registers, and the
// clean-up code before that, which runs in its frame.
func (d *discovery) tieHandlers(pieces []piece, links []ties) {
	users := map[uint64][]int32{}
	for _, h := range d.p.img.Hints() {
		if h.Source == image.HintSafeSEH {
			users[h.Address] = nil
		}
	}
	for i := 0; i < len(pieces) && len(users) > 0; i++ {
		for _, addr := range pieces[i].addresses {
			if list, ok := users[addr]; ok {
				users[addr] = append(list, int32(i))
			}
		}
	}
	for addr, list := range users {
		at := pieceAt(pieces, addr)
		if at < 0 || len(list) == 0 || len(pieces[at].exits) != 1 || !pieces[at].exits[0].tail || list[0] == int32(at) {
			continue
		}
		links[at].handles = list[0]
		for at--; at >= 0 && !pieces[at].certain && pieces[at].look == lookBroken; at-- {
			links[at].handles = list[0]
		}
	}
}

// score weighs the evidence that a piece is a function. Below zero, it is a part of one.
func (d *discovery) score(pc *piece, t ties) int {
	score := 0
	add := func(points int, when bool) {
		if when {
			score += points
		}
	}
	aligned, alignsFunctions := pc.Start%d.alignment == 0, d.alignment > 4
	if d.trustLooks {
		score += [...]int{lookBroken: -7, lookDoubtful: -3, lookNeutral: 0, lookPrologue: 3}[pc.look]
	}
	add(4, d.isPointedAt(pc.Start))
	add(2, t.tailCallers > 1)
	add(1, alignsFunctions && aligned)
	add(1, alignsFunctions && aligned && pc.padded)
	add(-3, alignsFunctions && !aligned)
	add(-4, t.branchedFrom >= 0)
	add(-4, t.rejoins >= 0)
	add(-1, pc.afterCall)
	add(-3, pc.trap || pc.restarts)
	add(8, pc.stub)
	return score
}

func (d *discovery) reason(pc *piece, t ties) Provenance {
	switch {
	case pc.certain:
		return pc.provenance
	case t.tailCallers > 0:
		return FromTailCall
	case d.isPointedAt(pc.Start):
		return FromCodePointer
	}
	return FromGap
}

// ownersOf returns, for each piece, the index of its function, or -1 for code that belongs to none.
func ownersOf(pieces []piece, links []ties, isFunction []bool) []int32 {
	const unset, visiting = -2, -3
	owners := make([]int32, len(pieces))
	for i := range owners {
		if owners[i] = unset; isFunction[i] {
			owners[i] = int32(i)
		}
	}
	parent := func(i int32) int32 {
		t := links[i]
		for _, other := range [...]int32{t.handles, t.branchedFrom, t.rejoins, t.tailCalledFrom} {
			if other >= 0 && owners[other] != visiting {
				return other
			}
		}
		if pieces[i].first || pieces[i].afterData || owners[i-1] == visiting {
			return -1
		}
		return i - 1
	}
	var chain []int32
	for i := range pieces {
		at := int32(i)
		for chain = chain[:0]; at >= 0 && owners[at] == unset; at = parent(at) {
			owners[at], chain = visiting, append(chain, at)
		}
		if at >= 0 {
			at = owners[at]
		}
		for _, part := range chain {
			owners[part] = at
		}
	}
	return owners
}
