package program

// ties is how a piece is joined to others. Each field is the index of a piece, or -1.
type ties struct {
	branchedFrom   int32 // one that jumps to it in a way that no tail call does
	tailCalledFrom int32
	rejoins        int32 // one whose middle it jumps to
	tailCallers    int32 // how many others might tail-call it
}

// assemble decides which pieces are functions, and gives each of the others to one.
func (d *discovery) assemble(pieces []piece) []Summary {
	isFunction := make([]bool, len(pieces))
	for i := range pieces {
		isFunction[i] = pieces[i].certain || pieces[i].look >= lookNeutral
	}
	// A jump says more once it is known whether its two ends are functions.
	var links []ties
	for range 2 {
		links = d.tie(pieces, isFunction)
		for i := range pieces {
			isFunction[i] = pieces[i].certain || d.score(&pieces[i], links[i]) >= 0
		}
	}
	owners := ownersOf(pieces, links, isFunction)
	var functions []Summary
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
		}
	}
	return functions
}

func (d *discovery) tie(pieces []piece, isFunction []bool) []ties {
	links := make([]ties, len(pieces))
	for i := range links {
		links[i] = ties{-1, -1, -1, 0}
	}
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
			case e.tail && isFunction[i]:
				if e.to == pieces[to].Start && links[to].tailCalledFrom != from {
					links[to].tailCalledFrom = from
					links[to].tailCallers++
				}
			case links[to].branchedFrom < 0 || isFunction[i] && !isFunction[links[to].branchedFrom]:
				links[to].branchedFrom = from
			}
		}
	}
	return links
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
		for _, other := range [...]int32{t.branchedFrom, t.rejoins, t.tailCalledFrom} {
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
