package discover

import (
	"cmp"
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/rules"
	"rea/internal/native/ir"
)

const (
	// maxDepth and maxVisits bound the walk through callees for one parameter or result.
	maxDepth  = 8
	maxVisits = 48
	// maxStackArgs bounds the offset of a stack parameter.
	maxStackArgs = 512
	// maxLargeResult bounds a struct that is returned in memory.
	maxLargeResult = 4096
)

// Proto returns the prototype of the function at entry, or nil when it cannot be read.
func (q Query) Proto(entry uint64) *abi.Proto {
	if c := q.bare(entry); c.Proto != nil {
		return c.Proto
	}
	return q.protos.get(entry, func() *abi.Proto {
		f := q.factsOf(entry)
		if f == nil {
			return nil
		}
		p := &abi.Proto{Convention: f.Convention, NoReturn: f.noReturn, Variadic: f.variadic != nil, Pops: q.bare(entry).Pops}
		w := walk{Query: q, results: map[uint64][]abi.Slot{}, visited: make([]visit, 0, 16)}
		p.Results = w.resultsOf(entry, maxDepth)
		p.Params = w.params(entry, f, p)
		p.Variadic = p.Variadic && len(p.Params) > 0
		w.settleResults(f, p)
		return p
	})
}

type walk struct {
	Query
	results map[uint64][]abi.Slot
	visited []visit
}

type visit struct {
	entry uint64
	at    abi.Place
}

func (w *walk) resultsOf(entry uint64, depth int) []abi.Slot {
	if c := w.bare(entry); c.Proto != nil {
		return c.Proto.Results
	}
	if slots, seen := w.results[entry]; seen {
		return slots
	}
	f := w.factsOf(entry)
	if f == nil || f.noReturn {
		return nil
	}
	// A function that is met again, or too deep, is taken to give what its own code suggests.
	assumed := f.choose(func(_ uint64, r ir.Reg) bool { return r == f.results[0].reg })
	w.results[entry] = w.slots(f, assumed, nil)
	if depth == 0 || len(w.results) > maxVisits {
		return w.results[entry]
	}
	given := func(callee uint64, r ir.Reg) *abi.Slot {
		slots := w.resultsOf(callee, depth-1)
		if i := slices.IndexFunc(slots, func(s abi.Slot) bool { return s.Reg == r }); i >= 0 {
			return &slots[i]
		}
		return nil
	}
	w.results[entry] = w.slots(f, f.choose(func(callee uint64, r ir.Reg) bool { return given(callee, r) != nil }), given)
	return w.results[entry]
}

func (w *walk) slots(f *facts, outputs []*output, given func(uint64, ir.Reg) *abi.Slot) (slots []abi.Slot) {
	for _, o := range outputs {
		s := abi.Slot{Place: abi.InRegister(o.reg), Float: f.IsFloat(o.reg), Size: f.sizeOf(o), Type: o.t}
		opaque := o.opaque || given == nil && len(o.callees) > 0
		for _, callee := range o.callees {
			if given == nil || o.byteSized {
				break
			}
			if from := given(callee, o.reg); from != nil && from.Size == 0 {
				opaque = true
			} else if from != nil && from.Size == 4 && f.PtrSize == 8 && o.address && !o.purposeful && !f.callers.reads.Has(o.reg) {
				return nil // an int here and a pointer there is what a void function leaves
			} else if from != nil && from.Size >= s.Size {
				if from.Size > s.Size || s.Type == nil {
					s.Type = from.Type
				}
				s.Size, s.Pair = from.Size, from.Pair
			}
		}
		// Zero may be an int or a null pointer, and an unknown function may return either: the callers tell.
		switch whole := f.callers.readsWhole.Has(o.reg); {
		case s.Float || s.Pair || o.byteSized:
		case !whole && (o.negative && !o.wide || f.callers.all && f.callers.reads.Has(o.reg) && !f.callers.mayRead.Has(o.reg) && s.Size > 4) && !f.IsGo() && len(outputs) == 1:
			s.Size = 4
		case whole && (opaque || s.Size == 0):
			s.Size = f.PtrSize
		case s.Size == 0 && (f.callers.reads.Has(o.reg) || !opaque && !o.untouched):
			s.Size = 4
		}
		slots = append(slots, s)
	}
	if f.PtrSize == 4 && len(slots) == 2 && !f.IsGo() {
		return []abi.Slot{{Place: slots[0].Place, Pair: true, Size: 8}}
	}
	return slots
}

// settleResults gives each result its final size and type, now that the parameters that it may be are known.
func (w *walk) settleResults(f *facts, p *abi.Proto) {
	p.Results = slices.Clone(p.Results)
	for i := range p.Results {
		s := &p.Results[i]
		if slices.Contains(f.Convention.LongResults, s.Reg) {
			*s = abi.Long(s.Place)
			continue
		}
		if at := slices.IndexFunc(p.Params, func(param abi.Slot) bool { return param.Place == s.Place }); at >= 0 && f.output(s.Reg).untouched {
			if param := p.Params[at]; param.Size > s.Size || param.Size == s.Size && s.Type == nil {
				s.Size, s.Type = param.Size, param.Type
			}
		} else if f.output(s.Reg).untouched && s.Size == 0 && len(p.Results) == 1 && !f.output(s.Reg).fromCall {
			p.Results = nil
			return
		}
		// In a struct, all but the last must fill their registers; arm64 gives each float one of its own.
		if s.Size == 0 || i+1 < len(p.Results) && !f.IsGo() && (!s.Float || f.Link == ir.NoReg) {
			s.Size = f.Registers[s.Reg].Size
		}
		if s.Type == nil && s.Size == 8 && f.PtrSize == 8 && !s.Float && !f.IsGo() && !f.output(s.Reg).wide {
			s.Type = f.Model.PointerTo(ctype.VoidType())
		}
		if s.Type = f.fitting(*s); len(p.Results) > 1 && s.Type.Pointee() != nil {
			s.Type = f.Model.PointerTo(ctype.VoidType())
		}
	}
}

// output returns what a register may hold on return, or nil when it is no result register.
func (f *facts) output(r ir.Reg) *output {
	for i := range f.results {
		if f.results[i].reg == r {
			return &f.results[i]
		}
	}
	return nil
}

// fitting returns the slot's type if that suits its size and register, and otherwise a plain one.
func (f *facts) fitting(s abi.Slot) *ctype.Type {
	switch t := s.Type; {
	case t != nil && t.Size() == int64(s.Size) && (t.Under().Kind == ctype.Floating) == s.Float:
		return t
	case s.Float:
		return ctype.FloatType(int(s.Size))
	case s.Size == 1:
		return ctype.CharType()
	}
	return f.Model.Int(int(s.Size), true)
}

// use is how a parameter is used by a function and its callees together.
type use struct {
	abi.Slot
	used     bool
	accessed bool // its type is that of a pointer that is read or written through
	bits     uint64
}

func (w *walk) useOf(entry uint64, f *facts, at abi.Place) use {
	u := use{Slot: abi.Slot{Place: at}}
	w.visited = w.visited[:0]
	w.follow(&u, entry, at, maxDepth)
	if at.Reg == ir.NoReg && f.IsLong(u.Type) && (at.Offset-f.Convention.StackArgs)%16 == 0 {
		u.Slot = abi.Long(at)
		return u
	}
	if in := f.inputs[at]; f.IsGo() && in != nil && in.bits != 0 {
		u.bits = in.bits
	}
	if u.Size = rules.SizeFor(u.bits); u.bits == 0 {
		u.Size = f.PtrSize
	}
	if u.Float = f.IsFloat(at.Reg) || at.Reg == ir.NoReg && u.Type != nil && u.Type.Under().Kind == ctype.Floating; u.Float {
		u.Size = max(u.Size, 4)
	} else if u.Size < 4 && u.bits != ir.Mask(u.Size) && !f.Convention.PackedStack {
		u.Size = 4 // a few bits of an int, such as the amount of a shift
	}
	if w.visited = w.visited[:0]; u.used && u.Size == f.PtrSize && !u.Float {
		w.reach(&u.Slot, entry, at, 0, maxDepth)
	}
	if u.used && u.Type == nil && u.Size == 8 && !u.Float && !f.IsGo() {
		u.Type = f.Model.PointerTo(ctype.VoidType())
	}
	u.Type = f.fitting(u.Slot)
	return u
}

// enter returns the input at a place, or nil when there is none or it has been visited.
func (w *walk) enter(entry uint64, at abi.Place, depth int) (f *facts, in *input, cut bool) {
	if depth == 0 || len(w.visited) > maxVisits || slices.Contains(w.visited, visit{entry, at}) {
		return nil, nil, true
	}
	w.visited = append(w.visited, visit{entry, at})
	if f = w.factsOf(entry); f == nil {
		return nil, nil, true
	}
	return f, f.inputs[at], false
}

func (w *walk) follow(u *use, entry uint64, at abi.Place, depth int) {
	if proto := w.bare(entry).Proto; proto != nil {
		if i := slices.IndexFunc(proto.Params, func(s abi.Slot) bool { return s.Place == at }); i >= 0 {
			u.add(ir.Mask(proto.Params[i].Size), proto.Params[i].Type, proto.Params[i].Name)
		}
		return
	}
	f, in, _ := w.enter(entry, at, depth)
	if f != nil && at.Reg == ir.NoReg && in == nil {
		for _, callee := range f.tails {
			w.follow(u, callee, at, depth-1)
		}
	}
	if f != nil && f.PtrSize == 8 && at.Reg != ir.NoReg && f.output(at.Reg) != nil && f.output(at.Reg).untouched && f.output(at.Reg).purposeful {
		u.add(ir.Mask(max(4, f.sizeOf(f.output(at.Reg)))), nil, "")
	}
	if in == nil {
		return
	}
	if in.bits == 0 && u.Type == nil {
		u.Type = in.t
	} else if in.bits != 0 {
		name := in.name
		if depth < maxDepth-1 || depth < maxDepth && (name == "dst" || name == "src") {
			name = "" // it says little from so far away
		}
		u.add(in.bits, in.t, name)
	}
	for _, next := range in.forwards {
		if next.likely {
			if callee := w.factsOf(next.callee); callee == nil || callee.variadic != nil || next.to != at {
				u.used = true
			}
		}
		w.follow(u, next.callee, next.to, depth-1)
	}
}

func (u *use) add(bits uint64, t *ctype.Type, name string) {
	u.used, u.bits, u.Name = true, u.bits|bits, cmp.Or(u.Name, name)
	if t == nil {
		return
	}
	if u.Type != nil && u.Type.Size() > 8 {
		return // a long double
	}
	vague := u.Type == nil || t.Size() == int64(rules.SizeFor(u.bits)) && u.Type.Size() != t.Size() || t.Size() > u.Type.Size() || t.Pointee() != nil && u.Type.Pointee() == nil
	if vague || t.Pointee() != nil && u.Type.Pointee().Size() == 0 && t.Pointee().Size() == 1 && u.Type.Pointee().Under().Kind == ctype.Void && !u.accessed {
		u.Type = t
	}
	u.accessed = u.accessed || t.Pointee() != nil
}

// reach widens s.Least and s.Reach by what a function and its callees touch through a pointer that is offset from s.
func (w *walk) reach(s *abi.Slot, entry uint64, at abi.Place, offset int64, depth int) {
	_, in, cut := w.enter(entry, at, depth)
	if in != nil {
		if s.Least = max(s.Least, offset+in.extent.High); s.Reach != abi.Unbounded {
			s.Reach = s.Least
		}
		for _, p := range in.extent.Passed {
			w.reach(s, p.Callee, p.To, offset+p.Offset, depth-1)
		}
	}
	if cut || in != nil && (in.extent.Open || offset+in.extent.Low < 0) {
		s.Reach = abi.Unbounded
	}
	if f := w.factsOf(entry); f != nil && f.variadic != nil && in == nil {
		s.Reach = abi.Unbounded
	}
}

// params lists the parameters: the integers, the floats, and then those on the stack. The machine
// code does not show how the first two kinds were interleaved, and a C compiler does not mind.
func (w *walk) params(entry uint64, f *facts, p *abi.Proto) []abi.Slot {
	conv := f.Convention
	uses := func(regs []ir.Reg, fixed int) (list []use) {
		list = make([]use, 0, len(regs))
		for _, r := range regs[:min(fixed, len(regs))] {
			u := w.useOf(entry, f, abi.InRegister(r))
			if i := slices.IndexFunc(p.Results, func(s abi.Slot) bool { return s.Reg == r }); i >= 0 && f.PtrSize == 8 && f.output(r).untouched && !u.used && (f.output(r).computed || len(f.inputs) == 0 && r == regs[0]) {
				u.used, u.Size = true, cmp.Or(p.Results[i].Size, u.Size)
				u.Type = f.fitting(u.Slot)
			}
			list = append(list, u)
		}
		return list
	}
	ints, floats := uses(f.IntArgs(), 64), uses(conv.FloatArgs, 64)
	if f.variadic != nil && f.PtrSize == 8 {
		ints, floats = ints[:f.variadic.Ints], floats[:min(len(floats), f.variadic.Floats)]
	}
	stack := upToLastUsed(w.stackParams(entry, f, p.Pops), false)
	if conv.SharedSlots {
		for i := range floats {
			if floats[i].used && !ints[i].used {
				ints[i] = floats[i]
			}
		}
		floats = nil
	}
	// A stack parameter means that the registers ran out.
	full := f.variadic != nil && !conv.VariadicOnStack && f.variadic.Ints < len(conv.IntArgs) || slices.ContainsFunc(stack, func(s abi.Slot) bool { return !s.IsLong() }) && f.PtrSize == 8 && !f.IsGo() && (len(floats) == 0 || !floats[len(floats)-1].used)
	var slots []abi.Slot
	if r := conv.IndirectResult; r != ir.NoReg {
		if u := w.useOf(entry, f, abi.InRegister(r)); u.used && u.Size == 8 {
			u.Name, u.Type = "result", f.Model.PointerTo(ctype.VoidType())
			if u.Reach > 2*int64(f.PtrSize) && u.Reach <= maxLargeResult && f.variadic == nil {
				u.Holds = f.LargeResultType(u.Reach)
				u.Type = f.Model.PointerTo(u.Holds)
			}
			slots, p.Results = append(slots, u.Slot), nil
		}
	}
	if f.PtrSize == 4 {
		ints = slices.DeleteFunc(ints, func(u use) bool { return !u.used })
	}
	return slices.Concat(slots, upToLastUsed(ints, full), upToLastUsed(floats, false), stack)
}

func upToLastUsed(uses []use, all bool) (slots []abi.Slot) {
	for !all && len(uses) > 0 && !uses[len(uses)-1].used {
		uses = uses[:len(uses)-1]
	}
	for _, u := range uses {
		if !u.used {
			u.Name = "unused"
		}
		slots = append(slots, u.Slot)
	}
	return slots
}

// stackParams returns the stack slots up to the last that is used, or that the function pops.
func (w *walk) stackParams(entry uint64, f *facts, pops int64) (list []use) {
	first, unit := f.Convention.StackArgs, int64(f.PtrSize)
	end := first + pops
	for at := range f.inputs {
		if at.Reg == ir.NoReg {
			end = max(end, at.Offset+1)
		}
	}
	if len(f.tails) > 0 {
		end = max(end, first+12*unit)
	}
	if f.variadic != nil {
		end = f.variadic.RestAt
	}
	for at := first; at < min(end, maxStackArgs); {
		u := w.useOf(entry, f, abi.OnStack(at))
		next := at + max(unit, u.Width())
		for inner := at + 1; inner < next && !u.IsLong(); inner++ {
			switch in := f.inputs[abi.OnStack(inner)]; {
			case in == nil || inner < at+int64(u.Size) && u.used:
			case f.Convention.PackedStack && u.used:
				next = inner
			default: // the members of a struct share the slot
				u.used, u.Size, u.Float = true, uint8(next-at), false
				u.Type = f.fitting(u.Slot)
			}
		}
		u.used = u.used || at < first+pops || f.variadic != nil
		list, at = append(list, u), next
	}
	return list
}
