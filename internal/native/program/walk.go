package program

import (
	"context"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/program/jumptable"
)

// Limits on one function.
const (
	maxInstructions = 1 << 20
	maxParts        = 256
)

// What a walk notes about each byte of a span.
const (
	markStart   = 1 << iota // an instruction starts here
	markCovered             // an instruction or a table occupies it
	markLeader              // a block starts here
	markPad                 // the unwinder enters here
	markSwept               // a linear sweep starts an instruction here
	markJoin                // more than one path leads here
	markChecked             // it lies between a bounds check and the jump that it guards
	markRead                // an instruction reads it
)

// span is a range of code that a walk may enter.
type span struct {
	Range
	code  []byte
	marks []uint8
}

// step is an instruction that a walk visited.
type step struct {
	addr uint64
	base uint64 // the value of baseReg
	from int32  // the step that first led here, or -1
	// stack is the last step on the path that moved the stack pointer, or noFrame or inFrame.
	stack     int32
	size      uint8
	flow      isa.Flow
	baseReg   ir.Reg
	hint      bool // it might take part in a table lookup
	stops     bool // a call that does not return
	readsPC   bool // a call that only fetches the program counter
	guessed   bool // a call through a register whose value this path knows
	unreached bool
}

const (
	noFrame = -1 // nothing has moved the stack pointer
	inFrame = -2 // a call was made since something did
)

// pending is a path that waits its turn. The values of its registers are on walker.saved.
type pending struct {
	addr        uint64
	from, stack int32
	holds       holds
}

// how is the way in which control moves.
type how uint8

const (
	byJump how = iota
	byBranch
	byTable
	byUnwinder
)

// walker follows the flow of control through a set of spans, depth first. One
// walker serves many functions in turn, and keeps its memory between them.
type walker struct {
	tracker
	ctx context.Context

	entry uint64
	home  *extent // the declared extent that starts at entry, if any
	spans []span
	arena []uint8
	queue []pending
	saved []uint64
	inst  isa.Inst // the current step's
	spare isa.Inst // for looking ahead without allocating

	steps      []step
	current    int32 // the step whose effects are being followed
	refs       []Ref
	switches   []Switch
	unresolved []uint64
	unreached  bool // the paths now followed start in leftover code
	returned   bool // a path came to a return
	fuel       int  // for jump tables
	limits     limitSet

	carving   *carving // set while the walker is finding functions rather than reading one
	postponed []postponed
	prober    *prober
	// onCall sees the registers at each call or tail call.
	onCall func(at, target uint64, r *registers)

	tables   jumptable.Resolver
	path     []jumptable.Step
	checked  map[uint64]*checkedJump // by the address of each markChecked instruction
	arrivals []arrival
	swept    bool
	objects  []uint64           // addresses that the spans refer to, sorted, once swept
	held     map[place][]uint64 // the addresses that they put in each place, once swept
	lifted   ir.Code
	batch    []Ref // the references of several functions
	returns  returnSolver
}

func (p *Program) newWalker(ctx context.Context) *walker {
	w := &walker{ctx: ctx, tracker: tracker{p: p}, checked: map[uint64]*checkedJump{}, returns: returnSolver{p: p, ctx: ctx}}
	w.tables = jumptable.Resolver{Arch: p.arch, Memory: &p.mem, Preserved: p.preserved}
	return w
}

// reset forgets the spans and everything found in them.
func (w *walker) reset() {
	w.spans, w.arena, w.home, w.swept, w.fuel, w.limits = w.spans[:0], w.arena[:0], nil, false, baseFuel, 0
	w.restart(0)
}

// restart keeps the spans and their marks, for another function within them.
func (w *walker) restart(entry uint64) {
	w.entry, w.picBase, w.poppedPC, w.unreached, w.returned = entry, 0, poppedPC{}, false, false
	w.queue, w.saved, w.steps, w.refs = w.queue[:0], w.saved[:0], w.steps[:0], w.refs[:0]
	w.switches, w.unresolved, w.arrivals = nil, w.unresolved[:0], w.arrivals[:0]
	if len(w.checked) > 0 {
		w.checked = map[uint64]*checkedJump{}
	}
}

func (w *walker) addSpan(r Range) {
	code := w.p.mem.codeAt(r.Start)
	size := int(min(r.End-r.Start, uint64(len(code))))
	if cap(w.arena)-len(w.arena) < size {
		w.arena = make([]uint8, 0, max(size, 2*cap(w.arena), 256))
	}
	marks := w.arena[len(w.arena) : len(w.arena)+size]
	w.arena = w.arena[:len(w.arena)+size]
	clear(marks)
	w.spans = append(w.spans, span{Range{r.Start, r.Start + uint64(size)}, code, marks})
	w.fuel += size * fuelPerByte
	w.swept = false
}

func (w *walker) step() *step { return &w.steps[w.current] }

func (w *walker) spanOf(addr uint64) *span {
	for i := range w.spans {
		if w.spans[i].Contains(addr) {
			return &w.spans[i]
		}
	}
	return nil
}

// enter queues a path that starts with nothing known.
func (w *walker) enter(addr uint64, stack int32) {
	if s := w.spanOf(addr); s != nil {
		s.marks[addr-s.Start] |= markLeader
		w.queue = append(w.queue, pending{addr: addr, from: -1, stack: stack})
	}
}

// fork queues the path from the current step to addr, which is in s.
func (w *walker) fork(s *span, addr uint64) {
	mark := &s.marks[addr-s.Start]
	if *mark&markStart == 0 {
		w.queue = append(w.queue, pending{addr, w.current, w.step().stack, w.holds})
		w.saved = w.push(w.saved)
	} else {
		w.join(mark, addr, w.current)
	}
	*mark |= markLeader
}

// join notes that a path came to an instruction that another had reached.
func (w *walker) join(mark *uint8, addr uint64, from int32) {
	*mark |= markLeader | markJoin
	if *mark&markChecked != 0 && from >= 0 && w.steps[from].flow != isa.JumpIndirect {
		w.arrivals = append(w.arrivals, arrival{addr, from})
	}
}

// drain follows every queued path.
func (w *walker) drain() {
	for len(w.queue)+len(w.arrivals) > 0 {
		if n := len(w.arrivals); n > 0 {
			last := w.arrivals[n-1]
			w.arrivals = w.arrivals[:n-1]
			w.widenTable(last)
			continue
		}
		next := w.queue[len(w.queue)-1]
		w.queue = w.queue[:len(w.queue)-1]
		w.saved = w.pop(next.holds, w.saved)
		w.run(next.addr, next.from, next.stack)
	}
}

// run follows one path for as long as it falls through.
func (w *walker) run(addr uint64, from, stack int32) {
	s := *w.spanOf(addr)
	in, arch, sp := &w.inst, w.p.arch, uint32(1)<<w.p.machine.SP
	for {
		at := addr - s.Start
		if at >= uint64(len(s.marks)) {
			w.runOff(addr)
			return
		}
		if s.marks[at]&markStart != 0 {
			w.join(&s.marks[at], addr, from)
			return
		}
		if len(w.steps)&0xfff == 0xfff && w.exhausted() || !arch.Decode(s.code[at:], addr, in) {
			return
		}
		next := addr + uint64(in.Len)
		s.marks[at] |= markStart
		for i, end := at, min(at+uint64(in.Len), uint64(len(s.marks))); i < end; i++ {
			s.marks[i] |= markCovered
		}
		index := int32(len(w.steps))
		w.current = index
		if in.Writes&sp != 0 && in.Flow == isa.Next {
			stack = index
		}
		w.steps = append(w.steps, step{addr: addr, from: from, stack: stack, size: in.Len, flow: in.Flow, baseReg: ir.NoReg, unreached: w.unreached})
		if w.carving != nil {
			w.carving.end = max(w.carving.end, next)
		}
		switch in.Flow {
		case isa.Next:
			w.operate(addr, in)
		case isa.Branch:
			w.forget(in.Writes)
			w.transfer(addr, in.Target, byBranch)
			if at := next - s.Start; at < uint64(len(s.marks)) {
				s.marks[at] |= markLeader
			}
		case isa.Jump:
			w.transfer(addr, in.Target, byJump)
			return
		case isa.Call, isa.CallIndirect:
			if !w.call(addr, in) || next >= s.End || s.marks[next-s.Start]&markRead != 0 || w.carving != nil && w.postponeReturn(next) {
				w.steps[index].stops = true
				return
			}
			if stack != noFrame {
				stack = inFrame
			}
		case isa.JumpIndirect:
			w.jumpIndirect(addr, in)
			return
		default:
			w.returned = w.returned || in.Flow == isa.Return
			return
		}
		addr, from = next, index
	}
}

func (w *walker) exhausted() bool {
	if len(w.steps) >= maxInstructions-1 {
		w.limits.add(limitInstructions)
		return true
	}
	return w.ctx.Err() != nil
}

// runOff handles a path that falls out of its span, as hand-written code does
// into the next routine.
func (w *walker) runOff(addr uint64) {
	last := w.step()
	if s := w.spanOf(addr); s != nil {
		w.fork(s, addr)
	} else if w.inst.Traits&isa.Padding == 0 && w.inst.Flow == isa.Next && !last.unreached && w.p.mem.isCode(addr) {
		w.refs = append(w.refs, Ref{From: last.addr, To: addr, Kind: RefJump})
	}
}
