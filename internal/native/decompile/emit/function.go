package emit

import (
	"cmp"
	"fmt"
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/frame"
	"rea/internal/native/decompile/infer"
	"rea/internal/native/decompile/schedule"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/decompile/structure"
	"rea/internal/native/decompile/syntax"
	"rea/internal/native/ir"
)

// Input is a function that is ready to be written.
type Input struct {
	Entry uint64
	Plan  *schedule.Plan
	Types *infer.Types
	// SourceName returns what debug information calls a value, or "". It may be nil.
	SourceName func(*ssa.Value) string
	// Counted has the strings that the function uses with a length, as Go and Rust do, by address.
	Counted map[uint64]string
	// Observe, which may be nil, is told of each value that leaves the function.
	Observe func(Use)
	// Effort bounds the search for a form with fewer gotos.
	Effort int
}

// UseKind is a way in which a value leaves a function.
type UseKind uint8

// The kinds of use.
const (
	Argument UseKind = iota
	Returned
	Stored
)

// Use is a value that is passed, returned or stored.
type Use struct {
	Kind         UseKind
	Func         *ssa.Func
	At           *ssa.Value // the call or the store
	Addr         uint64
	Index        int
	Value        *ssa.Value
	Expr, Target *syntax.Expr
}

// Local is a variable and where it comes from.
type Local struct {
	*syntax.Var
	Storage string
	Values  []*ssa.Value  // that it holds
	Object  *frame.Object // or nil

	stem  string // of its name, when that is settled by where it comes from
	depth int    // of the loop that it counts, from 1
}

// Function is a function in C.
type Function struct {
	*syntax.Definition
	Params, Locals []*Local
	Structs        []*ctype.Type // that were recovered
	Limitations    []string
}

type emitter struct {
	*Unit
	abi.Platform
	Input
	f           *ssa.Func
	plan        *schedule.Plan
	types       *infer.Types
	params      []*Local
	variables   []*syntax.Var // by the plan's number
	objects     map[*frame.Object]*syntax.Var
	unset       map[*ssa.Value]*syntax.Var
	locals      map[*syntax.Var]*Local
	limitations []string
}

// Emit writes a function, and adds what it refers to to the unit.
func (u *Unit) Emit(in Input) *Function {
	e := &emitter{
		Unit: u, Platform: in.Types.Platform, Input: in, f: in.Types.Func, plan: in.Plan, types: in.Types,
		variables: make([]*syntax.Var, len(in.Plan.Variables)),
		objects:   map[*frame.Object]*syntax.Var{}, unset: map[*ssa.Value]*syntax.Var{}, locals: map[*syntax.Var]*Local{},
	}
	own := e.types.Own
	def := &syntax.Definition{Name: u.Function(in.Entry).Name, Entry: in.Entry, Result: cmp.Or(abi.LargeResult(own.Params), abi.ResultType(own.Results)), Variadic: own.Variadic}
	e.declareParams(def)
	nodes := make([]structure.Node, len(e.f.Blocks))
	for i, b := range e.f.Blocks {
		nodes[i] = e.node(b)
	}
	var used []*syntax.Var
	def.Body, used = structure.Declare(structure.Structure(nodes, in.Effort))
	fn := &Function{Definition: def, Params: e.params, Structs: e.types.Structs, Limitations: e.limitations}
	for _, v := range used {
		fn.Locals = append(fn.Locals, e.locals[v])
	}
	e.name(fn)
	for _, s := range u.Symbols {
		s.Settled = s.Type != nil && !s.Function
	}
	return fn
}

func (e *emitter) limit(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(e.limitations, text) {
		e.limitations = append(e.limitations, text)
	}
}

func (e *emitter) observe(use Use) {
	if e.Observe != nil {
		if use.Func = e.f; use.At != nil {
			use.Addr = use.At.Addr
		}
		e.Observe(use)
	}
}

func (e *emitter) newLocal(l *Local) *syntax.Var {
	e.locals[l.Var] = l
	return l.Var
}

func (e *emitter) declareParams(def *syntax.Definition) {
	own := e.types.Own
	for i, s := range own.Params {
		if s.Holds != nil {
			continue
		}
		l := &Local{Var: &syntax.Var{Type: s.Type, IsParam: true}, stem: s.Name, Storage: e.Describe(s.Place)}
		if v := e.f.Intern(ssa.Param, s.Size, uint64(i)); e.plan.Named(v) {
			l.Values, e.variables[e.plan.Variable(v)] = e.plan.Variables[e.plan.Variable(v)], l.Var
			if t := e.types.Of(v); !own.Declared && !s.IsLong() && (isFloat(t) == s.Float || s.Reg == ir.NoReg && isFloat(t) == isFloat(s.Type)) && (isPointer(t) || !isPointer(s.Type)) {
				l.Type = t
			}
			if t := e.types.Declared[v]; t != nil {
				l.Type = t
			}
		}
		e.params, def.Params = append(e.params, l), append(def.Params, e.newLocal(l))
	}
}

// variable returns the variable of a named value.
func (e *emitter) variable(v *ssa.Value) *syntax.Var {
	n := e.plan.Variable(v)
	if e.variables[n] != nil {
		return e.variables[n]
	}
	l := &Local{Var: &syntax.Var{}, Values: e.plan.Variables[n]}
	switch declared := slices.IndexFunc(l.Values, func(x *ssa.Value) bool { return e.types.Declared[x] != nil }); {
	case v.Op == ir.Call:
		l.Type, l.stem = abi.ResultType(e.types.Results(v)), "results"
	case declared >= 0:
		l.Type = e.types.Declared[l.Values[declared]]
	case !slices.ContainsFunc(l.Values, func(x *ssa.Value) bool { return !x.IsBool() || x.Op == ir.And && x.Args[1].Op == ir.Const }):
		l.Type = ctype.BoolType()
	default:
		l.Type = e.types.Of(v)
	}
	for _, x := range l.Values {
		if x.Home.OnStack {
			l.Storage = e.Describe(abi.OnStack(int64(x.Home.Offset)))
		} else if x.Home.InRegister && l.Storage == "" {
			l.Storage = e.Describe(abi.InRegister(x.Home.Reg))
		}
	}
	e.variables[n] = e.newLocal(l)
	return l.Var
}

func (e *emitter) object(o *frame.Object) *syntax.Var {
	if e.objects[o] == nil {
		v := &syntax.Var{Type: e.types.Object(o), InMemory: true}
		e.objects[o] = e.newLocal(&Local{Var: v, Object: o, stem: o.Name, Storage: e.Describe(abi.OnStack(o.Start))})
	}
	return e.objects[o]
}

func (e *emitter) node(b *ssa.Block) structure.Node {
	n := structure.Node{Addr: b.End}
	for _, v := range e.plan.Steps[b.ID] {
		if halves := e.storeInHalves(v); halves != nil {
			n.Stmts = append(n.Stmts, halves...)
		} else if x := e.statement(v); x != nil {
			n.Stmts = append(n.Stmts, &syntax.Stmt{Kind: syntax.Do, X: x, Addr: v.Addr})
		}
	}
	for _, s := range b.Succs {
		n.Succs = append(n.Succs, s.ID)
	}
	switch b.Kind {
	case ssa.Plain:
		n.Stmts = append(n.Stmts, e.copies(b, b.Succs[0])...)
	case ssa.If:
		n.X = e.condition(b.Controls[0])
	case ssa.Switch:
		e.dispatch(b, &n)
	case ssa.Return:
		n.Stmts = append(n.Stmts, &syntax.Stmt{Kind: syntax.Return, X: e.returned(b), Addr: b.End})
	case ssa.Stop:
		if len(n.Stmts) == 0 {
			n.Stmts = []*syntax.Stmt{{Kind: syntax.Do, X: callTo("__builtin_trap", 0, ctype.VoidType())}}
		}
		n.Stmts[len(n.Stmts)-1].NoReturn = true
	}
	return n
}

func (e *emitter) statement(v *ssa.Value) *expr {
	switch v.Op {
	case ir.Store:
		to := e.place(v.Args[0], v.Args[1], nil, true)
		x := e.as(v.Args[1], to.Type)
		if x.Kind == syntax.Number && x.Text[0] == '\'' && (to.Kind == syntax.Arrow || to.Kind == syntax.Member) {
			x = e.number(x.Int) // a byte in a struct is seldom text
		}
		x = e.errorCode(v.Args[0], x)
		e.observe(Use{Kind: Stored, At: v, Value: v.Args[1], Expr: x, Target: to})
		return assign(to, x)
	case ir.MemCopy, ir.MemFill:
		return e.block(v)
	case ir.Intrinsic:
		return e.intrinsic(v, ctype.VoidType())
	case ir.Call:
		if !e.plan.Named(v) {
			return e.call(v)
		}
		return assign(syntax.Ref(e.variable(v)), e.call(v))
	case ssa.Result:
		if call := v.Args[0]; call.Op == ir.Intrinsic && e.plan.Named(call) {
			return nil
		}
	}
	to := e.variable(v)
	return assign(syntax.Ref(to), e.convert(e.compute(v, to.Type), v, to.Type))
}

// assign returns to = x in its shortest form.
func assign(to, x *expr) *expr {
	if x.Kind != syntax.Binary || x.IsCondition() || to.HasEffects() {
		if x.Is(syntax.Unary, "&") && x.Args[0].Kind == syntax.Index && syntax.Equal(x.Args[0].Args[0], to) {
			return syntax.New(syntax.Assign, "+=", to.Type, to, x.Args[0].Args[1])
		}
		return syntax.New(syntax.Assign, "=", to.Type, to, x)
	}
	left, right := x.Args[0], x.Args[1]
	if !syntax.Equal(left, to) && slices.Contains([]string{"+", "*", "&", "|", "^"}, x.Text) && !isPointer(left.Type) {
		left, right = right, left
	}
	short := syntax.New(syntax.Assign, x.Text+"=", to.Type, to, right)
	switch {
	case !syntax.Equal(left, to):
		return syntax.New(syntax.Assign, "=", to.Type, to, x)
	case right.Is(syntax.Number, "1") && (x.Text == "+" || x.Text == "-") && to.Type.Under().Kind != ctype.Bool:
		short = syntax.New(syntax.Postfix, x.Text+x.Text, to.Type, to)
	}
	short.Addr = x.Addr
	return short
}

// copies returns the assignments that give the phis of a block their values, which take place all at once.
func (e *emitter) copies(from, to *ssa.Block) (list []*syntax.Stmt) {
	type move struct {
		to *syntax.Var
		x  *expr
	}
	var moves []move
	for _, phi := range to.Phis {
		v, arg := e.variable(phi), phi.Args[to.PredIndex(from)]
		if arg.Op != ir.Undef && (!e.plan.Named(arg) || e.variable(arg) != v) && !e.alreadyHolds(v, arg, from) {
			moves = append(moves, move{v, e.as(arg, v.Type)})
		}
	}
	add := func(v *syntax.Var, x *expr) {
		s := &syntax.Stmt{Kind: syntax.Do, X: assign(syntax.Ref(v), x)}
		if len(x.Args) == 0 {
			s.Addr = from.End
		}
		list = append(list, s)
	}
	for len(moves) > 0 {
		e.f.Spend(len(moves))
		free := slices.IndexFunc(moves, func(m move) bool {
			return !slices.ContainsFunc(moves, func(other move) bool { return other.to != m.to && other.x.Uses(m.to) > 0 })
		})
		if free >= 0 {
			add(moves[free].to, moves[free].x)
			moves = slices.Delete(moves, free, free+1)
			continue
		}
		// They form a cycle: one value waits in a variable of its own.
		i := slices.IndexFunc(moves, func(m move) bool {
			return slices.ContainsFunc(moves, func(other move) bool { return other.to != m.to && m.x.Uses(other.to) > 0 })
		})
		spare := e.newLocal(&Local{Var: &syntax.Var{Type: moves[i].to.Type}, stem: "next"})
		add(spare, moves[i].x)
		moves[i].x = syntax.Ref(spare)
	}
	return list
}

// alreadyHolds reports whether an empty block is reached by finding that v equals x.
func (e *emitter) alreadyHolds(v *syntax.Var, x *ssa.Value, b *ssa.Block) bool {
	if len(b.Preds) != 1 || b.Preds[0].Kind != ssa.If || len(b.Phis) > 0 || len(e.plan.Steps[b.ID]) > 0 {
		return false
	}
	test := b.Preds[0].Controls[0]
	if e.plan.Named(test) || test.Op != [...]ir.Op{ir.Eq, ir.Ne}[slices.Index(b.Preds[0].Succs, b)] {
		return false
	}
	at := slices.Index(test.Args, x)
	return at >= 0 && e.plan.Named(test.Args[1-at]) && e.variable(test.Args[1-at]) == v
}

func (e *emitter) returned(b *ssa.Block) *expr {
	own := e.types.Own
	if t := abi.LargeResult(own.Params); t != nil {
		at := e.f.Intern(ssa.Frame, e.PtrSize, uint64(e.LargeResultAt(own)))
		return e.pointed(at, t)
	}
	results := own.Results
	var parts []*expr
	for i, v := range b.Controls {
		parts = append(parts, e.as(v, results[i].Type))
		e.observe(Use{Kind: Returned, Addr: b.End, Index: i, Value: v, Expr: parts[i]})
	}
	switch len(parts) {
	case 0:
		return nil
	case 1:
		return parts[0]
	}
	return syntax.New(syntax.Compound, "", abi.ResultType(results), parts...)
}

func (e *emitter) dispatch(b *ssa.Block, n *structure.Node) {
	v := b.Controls[0]
	x := e.integer(v)
	signed := fits(x, v, true) || !fits(x, v, false) && v.Size >= 4
	n.X, n.Arms = e.toExact(x, v, signed), make([]structure.Arm, len(b.Succs))
	letters := onCharacters(v, b.Cases)
	for _, c := range b.Cases {
		constant := e.f.Const(v.Size, uint64(c.Value))
		label := e.constant(constant, signed)
		if x.Type.Under().Kind == ctype.Enum {
			label = e.typedConstant(constant, x.Type)
		} else if letters {
			label = character(label)
		}
		arm := &n.Arms[c.Succ]
		if len(arm.Values) == 0 {
			arm.Least = c.Value
		}
		arm.Values = append(arm.Values, label)
	}
	last := &n.Arms[len(n.Arms)-1]
	if !b.HasDefault { // no other value can occur, so the commonest way takes them
		for i := range n.Arms {
			if len(n.Arms[i].Values) > len(last.Values) {
				last = &n.Arms[i]
			}
		}
	}
	if last.IsDefault = true; len(last.Values) > 8 {
		last.Values = nil
	}
}

// onCharacters reports whether the cases of a switch look like text: a byte that is
// no small code, or anything that is mostly letters with gaps between them, as options are.
func onCharacters(v *ssa.Value, cases []ssa.Case) bool {
	letters, least, most := int64(0), int64('z'), int64('A')
	for _, c := range cases {
		if c.Value > 0 && c.Value < '\t' {
			return false
		}
		if n := c.Value; n >= 'a' && n <= 'z' || n >= 'A' && n <= 'Z' {
			letters, least, most = letters+1, min(least, n), max(most, n)
		}
	}
	return v.Size == 1 || letters >= 3 && 3*letters >= int64(len(cases)) && 3*letters <= 2*(most-least+1)
}
