package program

import (
	"context"
	"sync/atomic"

	"rea/internal/native/isa"
)

// NoReturn reports whether a call to addr never comes back. The address may be
// a function, an import's stub or an import's slot.
func (p *Program) NoReturn(addr uint64) bool {
	if p.arch == nil {
		return false
	}
	s := returnSolver{p: p, ctx: context.Background()}
	return !s.mayReturn(addr)
}

// verdict is what is known about returning from an address.
type verdict uint32

const (
	undecided verdict = iota
	doesReturn
	neverReturns
)

// verdicts holds two bits for each byte of a region of code. Pages of it that
// are never touched cost no memory.
type verdicts []atomic.Uint32

func (v verdicts) get(at uint64) verdict { return verdict(v[at/16].Load() >> (at % 16 * 2) & 3) }

func (v verdicts) set(at uint64, to verdict) { v[at/16].Or(uint32(to) << (at % 16 * 2)) }

// returnBudget is how many instructions are read from one address in search of
// a return. Code that is any longer is taken to return.
const returnBudget = 2048

// returnSolver decides which code can return: that from which a path reaches a
// return through calls that themselves can. This is a least fixed point, so
// the answer is the same whichever function is asked about first, and solvers
// that run side by side can share their verdicts.
type returnSolver struct {
	p      *Program
	ctx    context.Context
	inst   isa.Inst
	goals  []goal
	byRun  map[uint64]int32 // goals by address
	seen   map[run]struct{}
	work   []run
	waits  []wait
	wanted []want
}

// want is a goal that another waits for.
type want struct{ goal, by int32 }

// goal is an address whose verdict is wanted.
type goal struct {
	bounds  Range // its declared extent, if it has one
	addr    uint64
	spent   int
	waiters int32 // the head of a list in waits, or -1
	opened  bool
	returns bool
}

// run is a stretch of the code of a goal.
type run struct {
	addr uint64
	goal int32
}

// wait is a run that becomes reachable if some goal returns.
type wait struct {
	run  run
	next int32
}

// goalReturns is the address of the run that stands for returning: no code is there.
const goalReturns = ^uint64(0)

func (s *returnSolver) mayReturn(addr uint64) bool {
	if v := s.p.verdictOf(addr); v != undecided {
		return v == doesReturn
	}
	if len(s.seen) > 256 || s.seen == nil {
		s.seen, s.byRun = map[run]struct{}{}, map[uint64]int32{}
	}
	clear(s.seen)
	clear(s.byRun)
	s.goals, s.work, s.waits, s.wanted = s.goals[:0], s.work[:0], s.waits[:0], s.wanted[:0]
	s.open(s.addGoal(addr))
	// A goal is opened only once the work on the open ones is done, since most
	// functions have a path to a return that calls nothing.
	for turn := 1; !s.goals[0].returns; turn++ {
		switch {
		case turn%1024 == 0 && s.ctx.Err() != nil:
			return true
		case len(s.work) > 0:
			r := s.work[len(s.work)-1]
			s.work = s.work[:len(s.work)-1]
			s.follow(r)
		case len(s.wanted) > 0:
			want := s.wanted[len(s.wanted)-1]
			s.wanted = s.wanted[:len(s.wanted)-1]
			if !s.goals[want.by].returns {
				s.open(want.goal)
			}
		default:
			s.settle()
			return false
		}
	}
	return true
}

func (s *returnSolver) open(id int32) {
	s.goals[id].opened = true
	s.reach(id, s.goals[id].addr)
}

// settle records that the goals which were not shown to return never do.
func (s *returnSolver) settle() {
	for _, g := range s.goals {
		if g.opened && !g.returns {
			s.p.setVerdict(g.addr, neverReturns)
		}
	}
}

func (s *returnSolver) addGoal(addr uint64) int32 {
	id, ok := s.byRun[addr]
	if !ok {
		id = int32(len(s.goals))
		s.byRun[addr] = id
		g := goal{addr: addr, waiters: -1}
		if e := s.p.extentAt(addr); e != nil {
			g.bounds = e.Range
		}
		s.goals = append(s.goals, g)
	}
	return id
}

func (s *returnSolver) reach(id int32, addr uint64) {
	r := run{addr, id}
	if _, ok := s.seen[r]; !ok {
		s.seen[r] = struct{}{}
		s.work = append(s.work, r)
	}
}

// after makes then reachable once callee is known to return.
func (s *returnSolver) after(callee uint64, then run) {
	switch s.p.verdictOf(callee) {
	case doesReturn:
		s.reach(then.goal, then.addr)
	case undecided:
		id := s.addGoal(callee)
		s.waits = append(s.waits, wait{then, s.goals[id].waiters})
		s.goals[id].waiters = int32(len(s.waits) - 1)
		s.wanted = append(s.wanted, want{id, then.goal})
	}
}

func (s *returnSolver) succeed(id int32) {
	g := &s.goals[id]
	g.returns = true
	s.p.setVerdict(g.addr, doesReturn)
	for i := g.waiters; i >= 0; i = s.waits[i].next {
		s.reach(s.waits[i].run.goal, s.waits[i].run.addr)
	}
}

// follow reads one run, up to its first transfer of control.
func (s *returnSolver) follow(r run) {
	g := &s.goals[r.goal]
	if g.returns {
		return
	}
	in := &s.inst
	in.Flow = isa.Next
	bounds, code, addr := g.bounds, s.p.mem.codeAt(r.addr), r.addr
	for in.Flow == isa.Next {
		// What cannot be read is given the benefit of the doubt.
		if g.spent++; g.spent > returnBudget || !s.p.arch.Decode(code, addr, in) {
			s.succeed(r.goal)
			return
		}
		code, addr = code[in.Len:], addr+uint64(in.Len)
	}
	switch in.Flow {
	case isa.Branch:
		s.jump(r.goal, in.Target, bounds.End == 0 || bounds.Contains(in.Target))
		s.reach(r.goal, addr)
	case isa.Jump:
		s.jump(r.goal, in.Target, bounds.Contains(in.Target))
	case isa.Call, isa.CallIndirect:
		callee, known := in.Target, in.Flow == isa.Call
		if !known {
			callee, known = s.p.slotOperand(in)
		}
		switch {
		case s.p.endsExtent(bounds, addr):
		case known && callee != addr:
			s.after(callee, run{addr, r.goal})
		default:
			s.reach(r.goal, addr)
		}
	case isa.JumpIndirect:
		if slot, ok := s.p.slotOperand(in); !ok || s.p.verdictOf(slot) != neverReturns {
			s.succeed(r.goal)
		}
	case isa.Return:
		s.succeed(r.goal)
	}
}

func (s *returnSolver) jump(id int32, to uint64, local bool) {
	if local {
		s.reach(id, to)
	} else {
		s.after(to, run{goalReturns, id})
	}
}

// endsExtent reports whether nothing but a byte of padding follows a call in its function.
func (p *Program) endsExtent(bounds Range, next uint64) bool {
	if next == bounds.End {
		return true
	}
	if next+1 != bounds.End {
		return false
	}
	var in isa.Inst
	return p.arch.Decode(p.mem.codeAt(next), next, &in) && in.Traits&isa.Padding != 0
}

// slotOperand returns the import's slot, or the function, that an indirect transfer names outright.
func (p *Program) slotOperand(in *isa.Inst) (uint64, bool) {
	t := tracker{p: p}
	addr, _, ok := t.destination(in)
	return addr, ok
}

// verdictOf returns what is known of addr without reading its code.
func (p *Program) verdictOf(addr uint64) verdict {
	r := p.mem.codeRegion(addr)
	if r == nil {
		if imp := p.importOfSlot(addr); imp != nil && verdictByName(imp.Name) == neverReturns {
			return neverReturns
		}
		return doesReturn
	}
	v := r.verdicts().get(addr - r.Start)
	if v != undecided {
		return v
	}
	if imp, ok := p.ImportAt(addr); ok {
		v = max(verdictByName(imp.Name), doesReturn)
	} else if name := p.rawNameAt(addr); name != "" {
		v = verdictByName(name)
	}
	if v != undecided {
		r.verdicts().set(addr-r.Start, v)
	}
	return v
}

func (p *Program) setVerdict(addr uint64, v verdict) {
	r := p.mem.codeRegion(addr)
	r.verdicts().set(addr-r.Start, v)
}
