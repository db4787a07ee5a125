package emit

import (
	"slices"
	"strings"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/build"
	"rea/internal/native/decompile/frame"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/decompile/syntax"
	"rea/internal/native/ir"
)

// SingleResult reports whether a call or an intrinsic gives just one value that is used or declared.
func SingleResult(call *ssa.Value) bool {
	if c, ok := call.Aux.(*abi.Call); ok && c.Proto != nil {
		return len(c.Results) == 1
	}
	results := resultsOf(call)
	if len(results) != 1 {
		return false
	}
	c, ok := call.Aux.(*abi.Call)
	if at := results[0].Imm; ok {
		return at == 0 || c.Results[at].Float != c.Results[at-1].Float
	}
	return results[0].Imm == 0 && !hasSeveralOutputs(call.Aux.(ir.IntrinsicInfo).Name)
}

func hasSeveralOutputs(intrinsic string) bool { return intrinsic == "double_to_long_double" }

func resultsOf(call *ssa.Value) []*ssa.Value {
	rest := call.Block.Effects[slices.Index(call.Block.Effects, call)+1:]
	n := slices.IndexFunc(rest, func(v *ssa.Value) bool { return v.Op != ssa.Result })
	if n < 0 {
		return rest
	}
	return rest[:n]
}

// result returns the call itself when it gives one value, and otherwise a member of the struct that it gave.
func (e *emitter) result(v *ssa.Value) *expr {
	call := v.Args[0]
	switch {
	case call.Op == ir.Intrinsic:
		return e.intrinsic(call, e.types.Int(v.Size, false))
	case !e.plan.Named(call):
		return e.call(call)
	}
	reg := call.Aux.(*abi.Call).Results[v.Imm].Reg
	whole := e.variable(call)
	f := whole.Type.Fields[slices.IndexFunc(e.types.Results(call), func(s abi.Slot) bool { return s.Reg == reg })]
	return syntax.New(syntax.Member, f.Name, f.Type, syntax.Ref(whole))
}

func (e *emitter) call(v *ssa.Value) *expr {
	c := v.Aux.(*abi.Call)
	callee, t := e.callee(v, c)
	x := &expr{Kind: syntax.Call, Type: t.Elem, Addr: v.Addr, Args: append(make([]*expr, 0, len(v.Args)), callee)}
	slots, args, large := c.Args, v.Args[1:], abi.LargeResult(c.Args)
	if large != nil {
		slots, args = slots[1:], args[1:]
	}
	for i, s := range slots {
		arg := args[i]
		var a *expr
		switch {
		case i < len(t.Params):
			if a = e.as(arg, t.Params[i].Type); arg.Op == ir.Const && arg.Size == 4 && arg.Int() < 0 && arg.Int() >= -4096 && a.Kind == syntax.Number && a.Type.IsInteger() {
				a = e.number(arg.Int())
			}
			if name := t.Params[i].Name; (name == "c" || name == "ch") && c.Import != "" {
				a = character(a)
			}
			if a.Kind == syntax.Cast && (a.Args[0].Kind == syntax.String && isPointer(a.Type) || e.IsGo() && isPointer(a.Args[0].Type)) && (c.Proto == nil || !c.Proto.Declared) {
				a = a.Args[0] // what the callee was taken to want is only a guess
			}
			e.lengthen(a, arg, countedBytes(v, i))
		default:
			a = e.extraArgument(arg, e.types.SlotType(s, arg))
		}
		x.Args = append(x.Args, a)
		e.observe(Use{Kind: Argument, At: v, Index: i, Value: arg, Expr: a, Target: callee})
	}
	if large != nil {
		return assign(e.pointed(v.Args[1], large), x)
	}
	return x
}

// extraArgument returns an argument that no parameter converts, so its own type must be right.
func (e *emitter) extraArgument(v *ssa.Value, t *ctype.Type) *expr {
	x := e.value(v, t)
	if isPointer(x.Type) && !isFloat(t) {
		return x
	}
	if x = e.convert(x, v, t); !t.IsInteger() {
		// An expression with a long double in it has that type, whatever the machine code rounded it to.
		exact := (x.Kind == syntax.Local || x.Kind == syntax.Call && x.Args[0].Target != 0) && x.Type.Size() == t.Size()
		if !exact && (e.IsLong(t) || isFloat(t) && x.Any(func(part *expr) bool { return e.IsLong(part.Type) })) {
			return syntax.New(syntax.Cast, "", t, x)
		}
		return x
	}
	if x.Type.Size() > int64(max(v.Size, e.PtrSize)) {
		return e.cast(t, x)
	}
	return e.widen(x, v.Size)
}

// callee returns what is called and its function type.
func (e *emitter) callee(v *ssa.Value, c *abi.Call) (*expr, *ctype.Type) {
	if c.Proto != nil {
		s := e.Function(c.Target)
		t := c.Proto.Type()
		if s.Type == nil {
			s.Type = t
		}
		return &expr{Kind: syntax.Function, Text: s.Name, Target: c.Target, Type: t}, t
	}
	needed := e.types.CallType(v)
	var x *expr
	if c.Target != 0 && (e.Known(c.Target) == nil || e.Known(c.Target).Function) {
		s := e.Function(c.Target)
		if s.Type == nil || !abi.Representable(s.Type) {
			s.Type = e.guessedType(c.Target, needed)
		}
		x = &expr{Kind: syntax.Function, Text: s.Name, Target: c.Target, Type: s.Type}
	} else {
		x = e.pointerValue(v.Args[0])
	}
	if has := pointee(x.Type).Under(); has.Kind == ctype.Func && serves(has, needed) {
		return x, has
	}
	return e.cast(e.Model.PointerTo(needed), x), needed
}

// guessedType returns a type for a function that is known only from the calls to it: one
// with no prototype, and the result of the first call that uses any.
func (e *emitter) guessedType(target uint64, first *ctype.Type) *ctype.Type {
	if slices.ContainsFunc(first.Params, func(p ctype.Param) bool { return isFloat(p.Type) && p.Type.Size() == 4 }) {
		return first
	}
	result := first.Elem
	for _, v := range e.plan.Live {
		if c, ok := v.Aux.(*abi.Call); ok && c.Target == target {
			if t := abi.ResultType(e.types.Results(v)); t.Size() > result.Size() {
				result = t
			}
		}
	}
	return unprototyped(result)
}

// serves reports whether calling a function of one type passes and returns what the machine code does.
func serves(has, needed *ctype.Type) bool {
	alike := func(a, b *ctype.Type) bool {
		return ctype.Same(a, b) || abi.IsScalar(a) && abi.IsScalar(b) && isFloat(a) == isFloat(b) && a.Size() == b.Size()
	}
	wider := has.Elem.IsInteger() && needed.Elem.IsInteger() && has.Elem.Size() >= needed.Elem.Size()
	if needed.Elem.Size() != 0 && !alike(has.Elem, needed.Elem) && !wider {
		return false
	}
	if len(has.Params) > len(needed.Params) || len(has.Params) < len(needed.Params) && !has.Variadic {
		return false
	}
	for i, p := range needed.Params {
		if i < len(has.Params) && !alike(has.Params[i].Type, p.Type) || i >= len(has.Params) && isFloat(p.Type) && p.Type.Size() == 4 {
			return false
		}
	}
	return true
}

// intrinsic returns a call that stands for an instruction. Several outputs are written through pointers.
func (e *emitter) intrinsic(v *ssa.Value, result *ctype.Type) *expr {
	name := ctype.Identifier(v.Aux.(ir.IntrinsicInfo).Name)
	var args []*expr
	for _, a := range v.Args {
		switch {
		case e.types.IsPointer(a):
			args = append(args, e.pointerValue(a))
		case build.IsSystemCall(v):
			args = append(args, e.plainly(a, len(args) == 0))
		default:
			args = append(args, e.widen(e.exact(a, false), a.Size))
		}
	}
	if e.plan.Named(v) {
		args = append(args, e.outputs(v, name)...)
	}
	switch text := intrinsicText(name); {
	case name == frame.StartArguments:
		args = append(args, e.lastParameter())
	case name == frame.SaveArguments:
		e.limit("it walks its own variable arguments, which are shown as a copy: once compiled, it sees 24 beyond those in registers, or none on another architecture")
		args = slices.Insert(args, 0, e.lastParameter())
		fallthrough
	case text != "":
		e.define(name, text)
	case !strings.HasPrefix(name, "__builtin_"):
		if build.IsSystemCall(v) {
			e.limit("each __sys_ function is a system call, which gives a failure as a negative error number, and has no definition in C")
		} else {
			e.limit("the instruction %s has no meaning in C, and is shown as a call to __%s", name, name)
		}
		name = "__" + name
		e.define(name, e.types.Int(8, false).Declare(name)+"();")
		if result.Size() != 0 {
			result = e.types.Int(8, false)
		}
	}
	x := callTo(name, 0, result, args...)
	x.Addr = v.Addr
	return x
}

// plainly spells an argument of a system call without the widening to its register.
// Only the first is sure to be an int when it looks like a small negative one, as AT_FDCWD does.
func (e *emitter) plainly(v *ssa.Value, first bool) *expr {
	switch {
	case v.Op == ir.Const && v.Imm>>32 == 0 && (int32(v.Imm) >= 0 || first && int32(v.Imm) > -1024):
		return e.number(int64(int32(v.Imm)))
	case (v.Op == ir.ZeroExt || v.Op == ir.SignExt) && v.Args[0].Size == 4 && !e.plan.Named(v):
		if first {
			return e.value(v.Args[0], nil)
		}
		return e.exact(v.Args[0], v.Op == ir.SignExt)
	}
	return e.value(v, nil)
}

func (e *emitter) outputs(v *ssa.Value, name string) (args []*expr) {
	for _, r := range resultsOf(v) {
		for uint64(len(args)) < r.Imm {
			args = append(args, e.null())
		}
		out := e.variable(r)
		out.InMemory = true
		args = append(args, syntax.New(syntax.Unary, "&", e.Model.PointerTo(out.Type), syntax.Ref(out)))
	}
	if hasSeveralOutputs(name) && len(args) == 1 {
		args = append(args, e.null())
	}
	return args
}

func (e *emitter) lastParameter() *expr { return syntax.Ref(e.params[len(e.params)-1].Var) }

// block returns the call that copies or fills memory.
func (e *emitter) block(v *ssa.Value) *expr {
	void := ctype.VoidType()
	to, count := e.as(v.Args[0], e.Model.PointerTo(void)), e.exact(v.Args[2], false)
	bytes := count
	if count.Kind == syntax.Number {
		bytes = e.number(count.Int * int64(v.Size))
	} else if v.Size > 1 {
		bytes = e.wrapping("*", count, e.number(int64(v.Size)), e.PtrSize)
	}
	switch from := v.Args[1]; {
	case v.Aux != nil:
		text := Quote(strings.TrimSuffix(v.Aux.(string), "\x00"), false)
		return callTo(e.library("memcpy").Name, 0, void, to, &expr{Kind: syntax.String, Text: text, Type: to.Type}, bytes)
	case v.Op == ir.MemCopy && count.Kind == syntax.Number:
		source := e.as(from, e.Model.PointerTo(void))
		e.lengthen(source, from, uint64(bytes.Int))
		return callTo(e.library("memcpy").Name, 0, void, to, source, bytes)
	case v.Op == ir.MemCopy:
		return e.helper("copy_up", v.Size, void, to, e.as(from, e.Model.PointerTo(void)), count)
	case v.Size == 1 || from.IsConst(0):
		return callTo(e.library("memset").Name, 0, void, to, e.integer(from), bytes)
	}
	return e.helper("fill", v.Size, void, to, e.integer(v.Args[1]), count)
}
