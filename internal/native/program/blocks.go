package program

import (
	"cmp"
	"slices"

	"rea/internal/native/isa"
)

// blocks cuts the steps of the walk into basic blocks. The function's
// references and switches must be sorted.
func (w *walker) blocks(fn *Function) []Block {
	steps := slices.Clone(w.steps)
	slices.SortFunc(steps, func(a, b step) int { return cmp.Compare(a.addr, b.addr) })
	hasUnreached := slices.ContainsFunc(steps, func(st step) bool { return st.unreached })
	leaders := 0
	for i := range steps {
		if w.markAt(steps[i].addr)&markLeader != 0 {
			leaders++
		}
	}
	blocks := slices.Grow([]Block(nil), leaders)
	for i := range steps {
		mark := w.markAt(steps[i].addr)
		if mark&markLeader == 0 {
			continue
		}
		b := Block{Start: steps[i].addr, LandingPad: mark&markPad != 0, Unreached: steps[i].unreached}
		for at := i; ; {
			last := &steps[at]
			b.Last, b.End = last.addr, last.addr+uint64(last.size)
			if !last.continues() || w.markAt(b.End)&(markStart|markLeader) != markStart {
				w.endBlock(&b, last, fn, hasUnreached)
				break
			}
			for steps[at].addr != b.End { // only overlapping instructions lie between
				at++
			}
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func (st *step) continues() bool {
	return st.flow == isa.Next || (st.flow == isa.Call || st.flow == isa.CallIndirect) && !st.stops
}

func (w *walker) markAt(addr uint64) uint8 {
	if s := w.spanOf(addr); s != nil {
		return s.marks[addr-s.Start]
	}
	return 0
}

// link adds to as a successor of b, or as where it leaves the function.
func (w *walker) link(b *Block, to uint64) bool {
	if w.markAt(to)&markStart != 0 {
		b.Successors = append(b.Successors, to)
		return true
	}
	if w.spanOf(to) == nil {
		b.TailCall = to
	}
	return false
}

func (w *walker) endBlock(b *Block, last *step, fn *Function, hasUnreached bool) {
	var in isa.Inst
	w.decodeStep(last, &in)
	switch {
	case last.stops, last.continues() && in.Flow != isa.Next && w.markAt(b.End)&markStart == 0:
		b.Exit = ExitNoReturnCall
	case last.continues():
		w.leaveBlock(b, b.End, ExitFallThrough)
	case in.Flow == isa.Jump:
		w.leaveBlock(b, in.Target, ExitJump)
	case in.Flow == isa.Branch:
		b.Exit = ExitBranch
		w.link(b, b.End)
		w.link(b, in.Target)
	case in.Flow == isa.JumpIndirect:
		w.endIndirect(b, last, fn, hasUnreached)
	case in.Flow == isa.Return:
		b.Exit = ExitReturn
	default:
		b.Exit = ExitTrap
	}
}

func (w *walker) leaveBlock(b *Block, to uint64, within Exit) {
	switch {
	case w.link(b, to):
		b.Exit = within
	case b.TailCall != 0 && (within == ExitJump || w.p.mem.isCode(to)):
		b.Exit = ExitTailCall
	default:
		b.Exit, b.TailCall = ExitInvalid, 0
	}
}

func (w *walker) endIndirect(b *Block, last *step, fn *Function, hasUnreached bool) {
	if i, ok := slices.BinarySearchFunc(fn.Switches, b.Last, func(s Switch, addr uint64) int { return cmp.Compare(s.Jump, addr) }); ok {
		b.Exit = ExitSwitch
		for _, c := range fn.Switches[i].Cases {
			if w.markAt(c.Target)&markStart != 0 {
				b.Successors = append(b.Successors, c.Target)
			}
		}
		slices.Sort(b.Successors)
		b.Successors = slices.Compact(b.Successors)
		return
	}
	for _, ref := range refsFrom(fn.Refs, Range{b.Last, b.Last + 1}) {
		if ref.Kind == RefTailCall {
			b.Exit, b.TailCall = ExitTailCall, ref.To
			return
		}
	}
	b.Exit = ExitUnresolved
	if w.leavesFrame(last) && (last.stack != noFrame || !hasUnreached) {
		b.Exit = ExitTailCall
	}
}

// refsFrom returns those of refs, which are sorted by source, whose source is in r.
func refsFrom(refs []Ref, r Range) []Ref {
	find := func(addr uint64) int {
		i, _ := slices.BinarySearchFunc(refs, addr, func(ref Ref, addr uint64) int { return cmp.Compare(ref.From, addr) })
		return i
	}
	lo := find(r.Start)
	hi := max(lo, find(r.End))
	return refs[lo:hi:hi]
}
