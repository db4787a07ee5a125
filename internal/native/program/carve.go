package program

import (
	"slices"

	"rea/internal/native/isa"
)

// piece is a stretch of undeclared code that holds together: a function, or a part of one.
type piece struct {
	Range
	exits      []exit
	addresses  []uint64 // code whose address it takes
	calls      []uint64
	provenance Provenance
	certain    bool // something vouches that a function starts here
	look       look
	padded     bool // padding comes before it
	trap       bool // it is the lone trap, or dead return, that compilers put where control cannot come
	stub       bool // it only jumps to an import
	restarts   bool // it only goes back to the start of the piece before it, as Go does once it has grown the stack
	endsInCall bool
	afterData  bool
	afterCall  bool // the piece before it ends in a call that may return
	first      bool // nothing undeclared comes straight before it
}

// exit is a jump out of a piece.
type exit struct {
	to   uint64
	tail bool // it could be a tail call: it has no condition, and the frame is gone
	// frameless means that only its condition speaks against a tail call.
	frameless bool
}

// carving is the state of a walker that is cutting an interval into pieces.
// A piece reaches as far as its branches do. Only a jump that could be a tail
// call, or the return from a call, to code that could be a function, is not
// followed past its end.
type carving struct {
	d         *discovery
	root, end uint64
	exits     []exit
	postponed []postponed
}

// postponed is a path that is followed only if the piece turns out to reach past it.
type postponed struct {
	pending
	regs      registers
	afterCall bool
}

// maxPostponed bounds the work of looking through postponed paths.
const maxPostponed = 64

// isOtherFunction reports whether a jump table's target is known not to be in the piece.
func (c *carving) isOtherFunction(addr uint64) bool { return addr == c.root || c.d.isStart(addr) }

func (w *walker) carveTransfer(to uint64, by how) {
	c, s := w.carving, &w.spans[0]
	last := w.step()
	switch {
	case to < c.root || to >= s.End:
		gone := by != byTable && w.leavesFrame(last)
		c.exits = append(c.exits, exit{to: to, tail: gone && by == byJump, frameless: gone})
	case to >= c.end && by == byJump && w.leavesFrame(last) && w.probe(to) >= lookNeutral:
		w.postpone(to, false)
	default:
		w.fork(s, to)
	}
}

// postponeReturn reports whether the code after a call looks so like a new
// function that the call is taken not to return.
func (w *walker) postponeReturn(next uint64) bool {
	c, s := w.carving, &w.spans[0]
	if next < c.end || s.marks[next-s.Start]&markStart != 0 {
		return false
	}
	var in isa.Inst
	if !w.p.arch.Decode(s.code[next-s.Start:], next, &in) || in.Flow == isa.Trap {
		return false
	}
	start, need := next, lookPrologue
	if in.Traits&isa.Padding != 0 {
		if start = w.skipFiller(s, next, min(s.End, next+longestPadding)); start == s.End {
			return true
		}
		if start-next > w.p.align || w.p.align > 1 {
			need = lookNeutral
		}
	} else if in.Traits&(isa.Prologue|isa.Landing) == 0 || w.p.ptrSize == 4 {
		return false
	}
	if start%c.d.alignment != 0 && (start != next || w.p.align == 1) || w.probe(start) < need {
		return false
	}
	w.postpone(next, true)
	return true
}

func (w *walker) postpone(addr uint64, afterCall bool) {
	c := w.carving
	if len(c.postponed) == maxPostponed {
		c.exits = append(c.exits, exit{to: addr, tail: true})
		return
	}
	c.postponed = append(c.postponed, postponed{pending{addr, w.current, w.step().stack, w.holds}, w.registers, afterCall})
}

// carve cuts an interval into pieces. If start is set, a function is known to start it.
func (w *walker) carve(d *discovery, interval Range, start *start) []piece {
	w.reset()
	w.addSpan(interval)
	s := &w.spans[0]
	for _, r := range d.dataIn(interval) {
		for addr := max(r.Start, s.Start); addr < min(r.End, s.End); addr++ {
			s.marks[addr-s.Start] |= markCovered
		}
	}
	var pieces []piece
	next := piece{first: true}
	for addr := interval.Start; addr < s.End && w.ctx.Err() == nil; {
		root := addr
		if start != nil && addr == interval.Start {
			next.certain, next.provenance = true, start.provenance
		} else if root = w.skipFiller(s, addr, s.End); root == s.End {
			break
		}
		if over := root % d.alignment; over == w.p.align && over > 1 && d.alignment > 8 && root-over > addr {
			root -= over // a function that starts with a nop
		}
		next.padded = root > addr && s.marks[root-1-s.Start]&markCovered == 0
		if !next.certain && !w.couldStart(d, root, &next) {
			next.afterData, addr = true, root+w.p.align
			continue
		}
		afterCall := w.carvePiece(d, root, &next)
		if n := len(pieces); n > 0 && !next.padded && len(next.exits) == 1 && next.exits[0].to == pieces[n-1].Start {
			next.restarts = pieces[n-1].endsInCall
		}
		pieces = append(pieces, next)
		addr, next = next.End, piece{afterCall: afterCall}
	}
	return pieces
}

// couldStart reports whether addr holds code, and notes how it looks.
func (w *walker) couldStart(d *discovery, addr uint64, pc *piece) bool {
	// In the midst of data, much decodes by chance.
	need := lookBroken
	if pc.afterData || pc.first && w.p.mem.codeRegion(addr).inferred {
		if need = lookNeutral; !d.isPointedAt(addr) {
			if need = lookPrologue; !w.startsPrologue(addr) {
				return false
			}
		}
	}
	if !w.looksLikeCode(&w.spans[0], addr) {
		return false
	}
	pc.look = w.probe(addr)
	return pc.look >= need
}

func (w *walker) startsPrologue(addr uint64) bool {
	var in isa.Inst
	return w.p.arch.Decode(w.p.mem.codeAt(addr), addr, &in) && in.Traits&(isa.Prologue|isa.Landing) != 0
}

// carvePiece walks one piece, and reports whether it ends in a call that was taken not to return.
func (w *walker) carvePiece(d *discovery, root uint64, pc *piece) (afterCall bool) {
	c := &carving{d: d, root: root, end: root + w.p.align, postponed: w.postponed[:0]}
	w.carving = c
	defer func() { w.carving, w.postponed = nil, c.postponed }()
	w.restart(root)
	w.enter(root, noFrame)
	s := &w.spans[0]
	for swept := root; ; {
		w.drain()
		if w.resumePostponed() {
			continue
		}
		end := min(c.end, s.End)
		if swept == end {
			break
		}
		w.sweepLeftovers(Range{swept, end})
		swept = end
	}
	pc.Range = Range{root, min(c.end, s.End)}
	for pc.End < s.End && s.marks[pc.End-s.Start]&markCovered != 0 {
		pc.End++ // its tables
	}
	for _, path := range c.postponed {
		if path.afterCall {
			afterCall = true
		} else {
			c.exits = append(c.exits, exit{to: path.addr, tail: true})
		}
	}
	pc.exits = slices.Compact(c.exits)
	pc.endsInCall = slices.ContainsFunc(w.steps, func(st step) bool { return st.stops && st.addr+uint64(st.size) == pc.End })
	pc.trap = len(w.steps) == 1 && (w.steps[0].flow == isa.Trap || w.steps[0].flow == isa.Return && w.followsTrap(root))
	if len(w.steps) <= longestThunk {
		_, pc.stub = w.p.ImportAt(root)
	}
	for _, ref := range w.refs {
		if ref.Kind == RefAddress && w.p.mem.isCode(ref.To) {
			pc.addresses = append(pc.addresses, ref.To)
		} else if ref.Kind == RefCall && !d.isStart(ref.To) && !d.callsOwnCode(w, ref.From, ref.To) {
			pc.calls = append(pc.calls, ref.To)
		}
	}
	w.limits = 0
	return afterCall
}

// followsTrap reports whether the instruction before addr is a trap that is not padding.
func (w *walker) followsTrap(addr uint64) bool {
	var in isa.Inst
	addr -= w.p.align
	return w.p.arch.Decode(w.p.mem.codeAt(addr), addr, &in) && in.Flow == isa.Trap && in.Traits&isa.Padding == 0 && w.p.align > 1
}

// resumePostponed queues a postponed path that now lies within the piece, if there is one.
func (w *walker) resumePostponed() bool {
	c := w.carving
	for i := range c.postponed {
		if path := &c.postponed[i]; path.addr < c.end {
			w.queue, w.saved = append(w.queue, path.pending), path.regs.push(w.saved)
			c.postponed = slices.Delete(c.postponed, i, i+1)
			return true
		}
	}
	return false
}
