package discover

import (
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/build"
	"rea/internal/native/decompile/frame"
	"rea/internal/native/decompile/infer"
	"rea/internal/native/decompile/rules"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
	"rea/internal/native/program"
)

// facts is what one function shows by itself.
type facts struct {
	abi.Platform
	arguments abi.RegSet
	inputs    map[abi.Place]*input
	results   []output // by the platform's result registers
	callers   callerUse
	tails     []uint64 // callees that find this function's stack arguments as they were
	variadic  *frame.SaveArea
	// unoptimised code leaves nothing in a result register by design without setting it for the purpose.
	unoptimised  bool
	singleFloats bool // it computes with floats but no doubles
	usesFloats   bool
	noReturn     bool
	// clobbersFirst means that callers cannot count on the first result register to be left alone.
	clobbersFirst bool
	void          bool // its name shows that it has no result
}

// input is the use of a register or a stack slot as it was at entry.
type input struct {
	bits     uint64 // that are read
	t        *ctype.Type
	name     string
	extent   frame.Extent
	forwards []forward
}

// forward is an input that goes to a callee unchanged.
type forward struct {
	callee uint64
	to     abi.Place
	likely bool
}

func (f *facts) input(at abi.Place) *input {
	if f.inputs[at] == nil {
		f.inputs[at] = &input{}
	}
	return f.inputs[at]
}

// factsOf returns the facts of a function, or nil when it cannot be read.
func (q Query) factsOf(entry uint64) *facts {
	return q.facts.get(entry, func() (f *facts) {
		fn := q.Function(entry)
		if fn == nil {
			return nil
		}
		defer func() {
			// Its callers then guess, and its own decompilation meets the fault again and reports it.
			if stopped, ok := recover().(Stopped); ok {
				panic(stopped)
			}
		}()
		return q.read(fn)
	})
}

// Read learns the facts of the function at entry, for later questions.
func (q Query) Read(entry uint64) { q.factsOf(entry) }

type reader struct {
	*facts
	*build.Function
	// roots has the values that count as used, beyond the function's own effects and branches.
	roots  []*ssa.Value
	isText func(addr uint64) bool
	wiped  abi.RegSet
	// seen has, by ID, the last of the walks through phis that met a value.
	seen  []int32
	walks int32
}

func (q Query) read(fn *program.Function) *facts {
	p := q.PlatformOf(fn.Entry)
	in := &build.Input{Platform: p, Image: q.Program.Image(), Callee: q.bare, Budget: q.Budget(fn.Instructions)}
	supply := q.supplyOf(fn, p)
	in.Supplied = supply.filled
	code := build.Lift(in.Image, q.Program.Arch(), fn)
	r := reader{
		wiped:    q.wiped(code, p),
		facts:    &facts{Platform: p, arguments: p.Arguments(), inputs: map[abi.Place]*input{}, noReturn: fn.NoReturn, callers: q.callersOf(fn.Entry, maxReturns)},
		Function: build.Build(code, in),
	}
	r.clobbersFirst = !p.IsGo() && (r.callers.exported || q.bare(fn.Entry).Writes.Has(p.Convention.IntResults[0]))
	r.void = p.IsGo() && isGoProcedure(q.Program.NameAt(fn.Entry))
	r.isText = func(addr uint64) bool {
		_, ok := q.Program.StringAt(addr)
		return ok
	}
	r.Tidy()
	stack := frame.Frame{Platform: p, Bottom: r.Bottom, Discover: true}
	if r.variadic = frame.FindSaveArea(r.Func, p); r.variadic != nil {
		stack.SaveArguments(r.Maker, r.variadic)
	}
	for round := 0; round < 2 && stack.Promote(r.Maker); round++ {
		r.Tidy()
	}
	in.FoldLoads(r.Maker)
	r.Simplify()
	r.unoptimised = stack.Layout.Unoptimised()
	r.readResults()
	for root, e := range frame.Extents(r.Func, r.Live(), isInput) {
		if at, ok := r.placeOf(root); ok {
			r.input(at).extent = *e
			r.input(at).extent.Meets = nil
		}
	}
	r.readForwards()
	r.readInputs(stack.Layout)
	for at, use := range r.inputs {
		// Only a function that the compiler sees all calls to gets a convention of its own.
		standard := p.PtrSize == 4 && !p.Model.Windows && !p.IsGo() && (r.callers.exported || !r.callers.some)
		if at.Reg != ir.NoReg && (standard || supply.mostly.Has(at.Reg) || supply.spoilt.Has(at.Reg) && use.bits == 0) {
			delete(r.inputs, at)
		} else if at.Reg < 32 && supply.numbers>>at.Reg&1 != 0 && use.t == nil {
			use.t = p.Model.Int(int(p.PtrSize), true)
		}
	}
	if p.IsGo() {
		r.keepGoArguments(q.spilledArguments(fn, p))
	}
	r.Release()
	return r.facts
}

func isInput(v *ssa.Value) bool { return v.Op == ssa.Entry || v.Op == ssa.Incoming }

func (r *reader) placeOf(v *ssa.Value) (abi.Place, bool) {
	if v.Op == ssa.Incoming {
		return abi.OnStack(int64(v.Imm)), int64(v.Imm) >= r.Convention.StackArgs
	}
	reg := ir.Reg(v.Imm)
	return abi.InRegister(reg), v.Op == ssa.Entry && reg != build.Canary && r.arguments.Has(reg) && reg != r.Convention.FloatCount
}

// leaves visits the values that v may be, through phis.
func (r *reader) leaves(v *ssa.Value, visit func(*ssa.Value)) { r.leavesBut(nil, v, visit) }

// leavesBut passes over the inputs of phis that skip picks.
func (r *reader) leavesBut(skip func(phi *ssa.Value, i int) bool, v *ssa.Value, visit func(*ssa.Value)) {
	if v.Op != ssa.Phi {
		visit(v)
		return
	}
	r.walks++
	walk, work := r.walks, append(make([]*ssa.Value, 0, 32), v)
	if len(r.seen) < r.NumValues() {
		r.seen = make([]int32, r.NumValues()+64)
	}
	seen := r.seen
	seen[v.ID] = walk
	for i := 0; i < len(work); i++ {
		if work[i].Op != ssa.Phi {
			continue
		}
		for j, a := range work[i].Args {
			if seen[a.ID] != walk && (skip == nil || !skip(work[i], j)) {
				seen[a.ID], work = walk, append(work, a)
			}
		}
	}
	r.Spend(len(work))
	for _, x := range work {
		if x.Op != ssa.Phi {
			visit(x)
		}
	}
}

// readForwards notes the inputs that reach callees whose prototypes are not known yet, and
// then leaves those calls only the other values that seem meant for them.
func (r *reader) readForwards() {
	for _, b := range r.Blocks {
		for _, v := range b.Effects {
			c, ok := v.Aux.(*abi.Call)
			if !ok || c.Likely == nil {
				continue
			}
			if c.Tail {
				r.tails = append(r.tails, c.Target)
			}
			for i, s := range c.Args {
				r.leaves(v.Args[i+1], func(x *ssa.Value) {
					if at, ok := r.placeOf(x); ok {
						in := r.input(at)
						if f := (forward{c.Target, s.Place, c.Likely[i]}); len(in.forwards) < 16 && !slices.Contains(in.forwards, f) {
							in.forwards = append(in.forwards, f)
						}
					} else if c.Likely[i] {
						r.root(x)
					}
				})
			}
			v.Args, c.Args = v.Args[:1], nil
		}
	}
}

// root counts a value as used, but for the remains of a register that it was written into a part of.
func (r *reader) root(v *ssa.Value) {
	if v.Op == ir.Insert && v.Imm == 0 {
		v = v.Args[1]
	}
	r.roots = append(r.roots, v)
}

func (r *reader) readInputs(layout *frame.Layout) {
	for _, b := range r.Blocks {
		if b.Kind == ssa.Return {
			b.Controls = nil
		}
	}
	r.Blocks[0].Controls = append(r.Blocks[0].Controls, r.roots...)
	live := r.Live()
	demand := rules.Demanded(r.Func, live)
	types := infer.Infer(infer.Input{
		Platform: r.Platform, Func: r.Func, Live: live, Layout: layout,
		Named:  func(*ssa.Value) bool { return false },
		Global: func(v *ssa.Value) (uint64, *ctype.Type) { return v.Imm, nil },
		NewTag: func() string { return "" },
	})
	defer types.Release()
	for _, v := range live {
		whole := v
		if v.Op == ir.Extract && v.Imm == 0 {
			whole = v.Args[0]
		}
		at, ok := r.placeOf(whole)
		if !ok || demand[whole.ID] == 0 {
			continue
		}
		in := r.input(at)
		if in.bits |= demand[whole.ID]; in.t == nil || v.Size == rules.SizeFor(in.bits) {
			if in.t, in.name = types.Outward(v), types.Hint(v); types.IsHandle(v) {
				in.t = nil // its callees may know better
			}
		}
	}
	for _, v := range live {
		if build.IsIntrinsic(v, build.FromLong) && v.Args[0].Op == ssa.Incoming && len(r.Convention.LongResults) > 0 {
			if at, ok := r.placeOf(v.Args[0]); ok {
				r.input(at).t = abi.Long(at).Type
			}
		}
	}
	r.typeResults(types)
	for _, o := range layout.Objects {
		if o.End > r.Convention.StackArgs && r.variadic == nil && !r.IsGo() {
			unit := int64(r.PtrSize)
			for at := max(o.Start, r.Convention.StackArgs) / unit * unit; at < min(o.End, maxStackArgs); at += unit {
				r.input(abi.OnStack(at)).bits = ir.Mask(r.PtrSize)
			}
		}
	}
}
