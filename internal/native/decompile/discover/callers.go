package discover

import (
	"cmp"
	"slices"
	"sync"

	"rea/internal/native/decompile/abi"
	"rea/internal/native/image"
	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/program"
)

// callerUse is what the callers of a function do with the result registers.
type callerUse struct {
	// known is set when enough calls can be seen, or every way to the function is one.
	known          bool
	some, exported bool
	all            bool // every call was looked at
	reads, mayRead abi.RegSet
	readsWhole     abi.RegSet
	// needed has the registers that some caller reads, or returns to one that does.
	needed abi.RegSet
}

const (
	enoughCallers = 3
	maxCallers    = 12
	maxLookAhead  = 40 // instructions after one call
	maxGlances    = 256
	glance        = 2 // instructions
	maxReturns    = 3 // that a result is followed through
)

// callersOf follows a function's results through up to depth functions that may only be returning them.
// Code often ends with a call, so a result that is returned counts for little beside callers that drop it.
func (q Query) callersOf(entry uint64, depth int) callerUse {
	return q.uses[depth].get(entry, func() callerUse {
		sites := q.callSites(entry)
		use := sites.callerUse
		for _, r := range q.PlatformOf(entry).Results() {
			dropped, unsure := 0, 0
			for _, site := range sites.fates {
				var above callerUse
				if site.returned.Has(r) && site.caller != 0 && depth > 0 {
					above = q.callersOf(site.caller, depth-1)
				}
				switch {
				case site.passed.Has(r), above.needed.Has(r):
					use.needed.Add(r)
				case site.lost.Has(r), site.returned.Has(r) && (!above.known || above.mayRead.Has(r)):
					unsure++
				default:
					dropped++
				}
			}
			if use.needed.Has(r) || unsure > 0 && (dropped < 2 || 3*dropped < unsure) {
				use.mayRead.Add(r)
			}
		}
		return use
	})
}

// callSites is what the code right after the calls to a function shows.
type callSites struct {
	callerUse
	fates []fate
}

// fate is what one caller does with the result registers that it neither reads nor overwrites.
type fate struct {
	caller                 uint64
	passed, returned, lost abi.RegSet // lost is of sight
}

func (q Query) callSites(entry uint64) *callSites {
	return q.sites.get(entry, func() *callSites {
		sites, a, img := &callSites{}, q.Analysis(), q.Program.Image()
		if a == nil {
			return sites
		}
		calls, fn := a.Callers(entry), a.Containing(entry)
		sites.some, sites.exported = len(calls) > 0, IsExported(img, entry)
		sites.known = len(calls) >= enoughCallers || sites.some && !sites.exported &&
			!slices.ContainsFunc(a.RefsTo(entry), func(r program.Ref) bool { return r.Kind == program.RefAddress || r.Kind == program.RefPointer })
		sites.all = sites.known && len(calls) <= maxCallers && !sites.exported
		s := scanner{Query: q, Platform: q.PlatformOf(entry), use: &sites.callerUse, code: scratchCode.Get().(*ir.Code)}
		defer scratchCode.Put(s.code)
		results := abi.SetOf(s.Results())
		sites.fates = make([]fate, min(len(calls), maxCallers))
		for i := range sites.fates {
			call := calls[i*len(calls)/len(sites.fates)]
			s.fate = &sites.fates[i]
			if owner := a.Containing(call.From); owner != nil {
				s.caller = owner.Entry
			}
			if call.Kind == program.RefTailCall {
				s.returned = results
			} else if q.Program.Arch().Decode(img.Bytes(call.From), call.From, &s.inst) && (fn == nil || !fn.NoReturn) {
				s.left = maxLookAhead
				s.scan(call.From+uint64(s.inst.Len), results)
			}
		}
		if first := s.Convention.IntResults[0]; len(calls) > maxCallers && !sites.reads.Has(first) && (fn == nil || !fn.NoReturn) {
			s.findReader(calls[:min(len(calls), maxGlances)], first)
		}
		sites.needed = sites.reads
		return sites
	})
}

var scratchCode = sync.Pool{New: func() any { return new(ir.Code) }}

// IsExported reports whether other files can link to addr.
func IsExported(img *image.Image, addr uint64) bool {
	_, found := slices.BinarySearchFunc(img.Exports(), addr, func(e image.Export, at uint64) int {
		return int(min(1, max(-1, int64(e.Address-at))))
	})
	return found
}

type scanner struct {
	Query
	abi.Platform
	*fate
	inst isa.Inst
	code *ir.Code
	left int
	use  *callerUse
}

// findReader glances at the code after each call, for the rare caller that uses a result which most drop.
func (s *scanner) findReader(calls []program.Ref, r ir.Reg) {
	s.fate = &fate{}
	for _, call := range calls {
		if call.Kind != program.RefTailCall && s.Program.Arch().Decode(s.Program.Image().Bytes(call.From), call.From, &s.inst) {
			s.left = glance
			if s.scan(call.From+uint64(s.inst.Len), abi.SetOf([]ir.Reg{r})); s.use.reads.Has(r) {
				return
			}
		}
	}
}

// scan follows the code from addr until each of the registers is read or overwritten.
func (s *scanner) scan(addr uint64, regs abi.RegSet) {
	img, arch := s.Program.Image(), s.Program.Arch()
	for s.left > 0 && regs != (abi.RegSet{}) {
		bytes := img.Bytes(addr)
		if s.left--; !arch.Decode(bytes, addr, &s.inst) {
			return
		}
		s.code.Reset()
		arch.Lift(bytes, addr, s.code)
		regs, addr = s.step(regs), addr+uint64(s.inst.Len)
		switch target := s.inst.Target; s.inst.Flow {
		case isa.Next:
		case isa.Branch:
			s.scan(addr, regs)
			addr = target
		case isa.Jump:
			addr = target
		case isa.Call, isa.CallIndirect:
			s.call(target, regs)
			return
		case isa.Return:
			s.returned = s.returned.Or(regs)
			return
		case isa.Trap:
			return
		default:
			s.left = 0
		}
	}
	s.lost = s.lost.Or(regs)
}

// call notes which of the registers may be arguments of the next call.
func (s *scanner) call(target uint64, regs abi.RegSet) {
	regs = regs.And(s.Arguments())
	if regs.Remove(s.Convention.FloatCount); s.PtrSize != 8 || regs == (abi.RegSet{}) {
		return
	}
	var taken abi.RegSet
	switch {
	case target == 0:
		taken = regs
	case s.IsGo():
		var spilled map[abi.Place]uint8
		if fn := s.Function(target); fn != nil {
			spilled = s.spilledArguments(fn, s.Platform)
		}
		for at := range spilled {
			taken.Add(at.Reg)
		}
		if spilled == nil {
			s.lost = s.lost.Or(regs)
		}
	default:
		proto := s.bare(target).Proto
		if proto == nil || proto.Variadic {
			taken = regs
			break
		}
		for _, param := range proto.Params {
			taken.Add(param.Reg)
		}
	}
	s.passed = s.passed.Or(regs.And(taken))
}

// step returns the registers that still hold the callee's values after the lifted instruction.
func (s *scanner) step(regs abi.RegSet) abi.RegSet {
	insts, after := s.code.Insts, regs
	pushes := slices.ContainsFunc(insts, func(in ir.Inst) bool { return in.Op == ir.Set && ir.Reg(in.Imm) == s.SP })
	for _, in := range insts {
		if in.Op == ir.Set {
			after.Remove(ir.Reg(in.Imm))
		}
		for i, arg := range [...]ir.Val{in.A, in.B, in.C} {
			if arg == ir.None || insts[arg].Op != ir.Get || !regs.Has(ir.Reg(insts[arg].Imm)) {
				continue
			}
			r := ir.Reg(insts[arg].Imm)
			switch {
			case in.Op == ir.Insert && i == 0:
			case pushes && in.Op == ir.Store, in.Op == ir.Set && s.IsFloat(r) && s.PtrSize == 4, s.ignoresInput():
				s.lost.Add(r)
			default:
				if s.use.reads.Add(r); in.Op != ir.Extract {
					s.use.readsWhole.Add(r)
				}
			}
		}
	}
	return after
}

// ignoresInput reports whether the instruction only seems to read a register, as "or eax, -1" and "sbb eax, eax" do.
func (s *scanner) ignoresInput() bool {
	insts := s.code.Insts
	source := func(v ir.Val) ir.Inst {
		for insts[v].Op == ir.Extract {
			v = insts[v].A
		}
		return insts[v]
	}
	return slices.ContainsFunc(insts, func(in ir.Inst) bool {
		switch in.Op {
		case ir.Or:
			return insts[in.B].Op == ir.Const && insts[in.B].Imm == ir.Mask(in.Size)
		case ir.Sub, ir.Xor:
			return source(in.A).Op == ir.Get && source(in.A) == source(in.B)
		}
		return false
	})
}

// supply is what the callers of a function put in the integer argument registers.
type supply struct {
	// filled has the registers that most callers set shortly before their calls, and the first unless it is spoilt.
	// They matter where the function hands registers, untouched, to code that is not known.
	filled abi.RegSet
	// spoilt has those that some caller leaves as another call left them; mostly those that half of them do.
	spoilt, mostly abi.RegSet
	// numbers has those that some caller sets to a number that is no address.
	numbers uint32
}

func (q Query) supplyOf(fn *program.Function, p abi.Platform) (s supply) {
	args := p.Convention.IntArgs
	sites, set, spoilt := 0, make([]int, len(args)), make([]int, len(args))
	if a := q.Analysis(); a != nil && len(args) > 0 {
		for _, call := range a.Callers(fn.Entry) {
			if sites == maxCallers/2 {
				break
			}
			if owner := a.Containing(call.From); owner != nil && q.Function(owner.Entry) != nil && !owner.Thunk {
				written, lost, numbers := q.before(q.Function(owner.Entry), call.From, p)
				s.numbers |= numbers
				sites++
				for i, r := range args {
					set[i] += int(written >> r & 1)
					spoilt[i] += int(lost >> r & 1)
				}
			}
		}
	}
	filling := true
	for i, r := range args {
		if filling = filling && spoilt[i] == 0 && (i == 0 || sites > 0 && 2*set[i] >= sites); filling {
			s.filled.Add(r)
		}
		if spoilt[i] > 0 {
			s.spoilt.Add(r)
		}
		if spoilt[i] > 0 && 2*spoilt[i] >= sites {
			s.mostly.Add(r)
		}
	}
	return s
}

// before returns the general registers that a block sets before the instruction at addr, since
// any call in it, those that such a call left to chance, and those that hold a small number.
func (q Query) before(fn *program.Function, addr uint64, p abi.Platform) (written, lost, numbers uint32) {
	i, found := slices.BinarySearchFunc(fn.Blocks, addr, func(b program.Block, at uint64) int { return cmp.Compare(b.Start, at) })
	if !found {
		i--
	}
	if i < 0 {
		return 0, 0, 0
	}
	var inst isa.Inst
	code, previous, called := q.Program.Image().Bytes(fn.Blocks[i].Start), uint64(0), false
	for at := fn.Blocks[i].Start; at < addr && q.Program.Arch().Decode(code, at, &inst); at, code = at+uint64(inst.Len), code[inst.Len:] {
		if numbers &^= inst.Writes; inst.Traits&isa.HasImm != 0 && inst.Dest < 32 && inst.Imm != 0 && (inst.Imm < 1<<16 || !q.Program.Image().Mapped(inst.Imm)) {
			numbers |= 1 << inst.Dest
		}
		if written |= inst.Writes; inst.Flow == isa.Call || inst.Flow == isa.CallIndirect {
			written, numbers, previous, called = 0, 0, inst.Target, true
		}
	}
	if !called {
		return written, 0, numbers
	}
	changed := abi.All()
	if previous != 0 {
		changed = q.bare(previous).Writes
	}
	results := uint32(abi.SetOf(p.Convention.IntResults)[0])
	if first := p.Convention.IntResults[0]; p.Arguments().Has(first) {
		written |= 1 << first
	}
	return written, uint32(changed[0]) &^ written &^ results, numbers
}
