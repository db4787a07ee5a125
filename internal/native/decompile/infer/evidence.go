package infer

import (
	"cmp"
	"sync"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/arena"
	"rea/internal/native/decompile/frame"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// Input is a function and what is already known of its types.
type Input struct {
	abi.Platform
	Func   *ssa.Func
	Live   []*ssa.Value
	Own    *abi.Proto // or nil
	Layout *frame.Layout
	// Named reports whether a value has a variable, which hides how it was computed.
	Named func(*ssa.Value) bool
	// Global returns the start of the variable that holds an address, or an import's slot, and its type if known.
	Global func(v *ssa.Value) (start uint64, t *ctype.Type)
	// Declared has the types that values are known to have.
	Declared map[*ssa.Value]*ctype.Type
	// NewTag names a recovered struct.
	NewTag func() string
}

// Types is the result of inference.
type Types struct {
	Input
	// Structs has the structs that have been recovered so far.
	Structs []*ctype.Type
	classes []*class // by ID; most values are dead, and have none
	store   arena.Of[class]
	objects map[*frame.Object]*shape
	globals map[uint64]*shape
	// recovered has the structs that were made up; measured has the addresses that others are compared with.
	recovered map[*ctype.Type]bool
	measured  map[*ssa.Value]bool
	ints      [2][9]*ctype.Type
}

var spare = sync.Pool{New: func() any { return new(Types) }}

// Release gives up the memory of t. The C types that it has returned stay valid.
func (t *Types) Release() { spare.Put(t) }

// Infer weighs the evidence in a function.
func Infer(in Input) *Types {
	t := spare.Get().(*Types)
	*t = Types{Input: in, classes: arena.Zeroed(t.classes, in.Func.NumValues()), store: t.store, objects: map[*frame.Object]*shape{}, globals: map[uint64]*shape{}}
	t.store.Reset()
	t.recovered, t.measured = map[*ctype.Type]bool{}, map[*ssa.Value]bool{}
	in.Func.Spend(4 * len(in.Live))
	for _, v := range in.Live {
		t.classes[v.ID] = t.store.New()
		t.classes[v.ID].size = v.Size
		if decl := in.Declared[v]; decl != nil {
			t.declare(v, decl)
		}
	}
	t.findTables()
	for _, v := range in.Live {
		t.observe(v)
	}
	t.observeReturns()
	// Addresses that leave no doubt come first, and help to tell the base from the index in the others.
	for _, v := range in.Live {
		if v.Op == ir.Load || v.Op == ir.Store {
			if base, _ := v.Args[0].Offset(); base.Op != ir.Add && base.Op != ir.Sub && t.likelihood(base, 0) > 0 {
				t.class(base).target()
			}
		}
	}
	for _, v := range in.Live {
		if v.Op == ir.Load || v.Op == ir.Store {
			t.access(v)
		}
	}
	t.followSums()
	t.foldElements()
	return t
}

// class returns the class of v. Numbers, which are shared, each time get a class of their own.
func (t *Types) class(v *ssa.Value) *class {
	if v.Op == ir.Const || v.Op == ir.Undef || int(v.ID) >= len(t.classes) {
		c := t.store.New()
		c.size = v.Size
		return c
	}
	if t.classes[v.ID] == nil {
		t.classes[v.ID] = t.store.New()
	}
	return t.classes[v.ID].find()
}

func (t *Types) vote(weight int, values ...*ssa.Value) {
	for _, v := range values {
		t.class(v).signs().sign += weight
	}
}

func (t *Types) declare(v *ssa.Value, decl *ctype.Type) { declare(t.class(v), decl) }

func declare(c *class, decl *ctype.Type) {
	if c = c.find(); c.decl != nil || decl.Size() != int64(c.size) || !abi.IsScalar(decl) {
		return
	}
	if expect(c, decl); decl.Pointee() == nil || decl.Pointee().Under().Kind != ctype.Void {
		c.decl = decl.Unqualified()
	}
}

// expect notes that a value is used as, or comes from, something of that type.
func expect(c *class, decl *ctype.Type) {
	switch u := decl.Under(); {
	case u.Kind == ctype.Floating:
		c.float = true
	case u.Kind == ctype.Pointer:
		s := c.target()
		switch elem := u.Elem.Unqualified(); {
		case elem.Under().Kind == ctype.Void:
		case elem.Size() == 1 && elem.Under().Signed:
			s.text = true
		case elem.Kind == ctype.Integer && elem.Bytes == u.Bytes: // it may well be a pointer
		case s.decl == nil:
			s.decl = elem
		}
	case u.Signed:
		c.signs().sign++
		c.computed = true
	default:
		c.signs().sign--
		c.computed = true
	}
}

func (t *Types) observe(v *ssa.Value) {
	c := t.class(v)
	if op := v.Op; op >= ir.Add && op < ir.Eq || op > ir.Ne && op < ir.Select || op >= ir.FAdd && op <= ir.MemFill {
		c.computed = true
		for _, a := range v.Args {
			t.class(a).computed = true
		}
	}
	c.passed = c.passed || v.Op == ssa.Param || v.Op == ssa.Entry || v.Op == ssa.Incoming || v.Op == ssa.Result
	switch op := v.Op; {
	case op == ssa.Phi || op == ir.Select:
		t.observeMerge(v)
	case op == ssa.Param:
		t.observeSlot(v, t.Own.Params[v.Imm], t.Own.Declared)
	case op == ssa.Frame || op == ir.Addr || op == ssa.Import:
		t.observeFixed(v)
	case op == ssa.Errno:
		declare(c, t.Model.PointerTo(t.Int(4, true)))
	case op == ir.Load && v.Args[0].Op == ssa.Errno:
		c.hint = "error"
	case op == ssa.Alloca:
		c.target()
	case op == ir.Call:
		t.observeCall(v)
	case op == ssa.Result:
		if call, ok := v.Args[0].Aux.(*abi.Call); ok {
			t.observeSlot(v, call.Results[v.Imm], call.Proto != nil && call.Proto.Declared && call.Results[v.Imm].Type.Size() >= 4)
			t.class(v).hint = cmp.Or(resultName(call.Import), t.class(v).hint)
		}
	case op == ir.MemCopy || op == ir.MemFill:
		if s := t.class(v.Args[0]).target(); v.Aux != nil {
			s.text = true
		} else if op == ir.MemCopy {
			t.class(v.Args[1]).target()
		}
	case op >= ir.FAdd && op <= ir.FloatToUint:
		t.observeFloat(v)
	case ssa.IsComparison(op):
		t.observeComparison(v)
	default:
		t.observeInteger(v)
	}
}

func (t *Types) observeMerge(v *ssa.Value) {
	args := v.Args
	if v.Op == ir.Select {
		args = args[1:]
	}
	for _, a := range args {
		if unify(t.class(v), t.class(a)); a.Op == ir.Const && a.Imm != 0 {
			t.class(v).integer = true
			if a.Size >= 4 && a.Int() < 0 && a.Int() > -256 {
				t.vote(1, v)
			}
		}
	}
}

func (t *Types) observeSlot(v *ssa.Value, s abi.Slot, declared bool) {
	c := t.class(v)
	c.float = c.float || s.Float
	switch {
	case s.Type == nil:
	case v.Op == ssa.Param && !declared && s.Type.Pointee() != nil && s.Type.Pointee().Kind == ctype.Void && s.Least == 0:
	case declared:
		declare(c, s.Type)
	case s.Type.Size() == int64(v.Size):
		expect(c, s.Type)
	}
}

func (t *Types) observeFixed(v *ssa.Value) {
	own := t.class(v).target()
	if whole, offset := t.container(v); offset == 0 {
		unifyShapes(whole, own)
	} else if whole != nil {
		whole.taken = append(whole.taken, member{offset, own})
	}
}

// container returns the shape of the variable that a fixed address is in, and its offset there.
func (t *Types) container(v *ssa.Value) (*shape, int64) {
	if v.Op == ssa.Frame {
		o := t.Layout.Owner(int64(v.Imm))
		if o == nil {
			return &shape{}, -1
		}
		if t.objects[o] == nil {
			t.objects[o] = &shape{decl: element(o.Type), sure: o.Type != nil}
		}
		return t.objects[o].find(), int64(v.Imm) - o.Start
	}
	start, decl := t.Global(v)
	if t.globals[start] == nil {
		t.globals[start] = &shape{decl: element(decl), sure: decl != nil}
	}
	return t.globals[start].find(), int64(v.Imm - start)
}

func element(t *ctype.Type) *ctype.Type {
	if t != nil && t.Under().Kind == ctype.Array {
		return t.Under().Elem
	}
	return t
}

func (t *Types) observeCall(v *ssa.Value) {
	call := v.Aux.(*abi.Call)
	if call.Target == 0 {
		s := t.class(v.Args[0]).target()
		s.call = cmp.Or(s.call, v)
	}
	for i, s := range call.Args {
		if call.Likely != nil {
			break
		}
		arg := v.Args[i+1]
		t.observeSlot(arg, s, false)
		if c := t.class(arg.Core()); c.hint == "" && telling(s.Name) {
			c.hint = s.Name
		}
		if arg.Op == ir.SignExt || arg.Op == ir.ZeroExt || s.Type == nil {
			continue
		}
		if c := t.class(arg); s.Type.Name == "size_t" && c.decl == nil && arg.Size == t.PtrSize {
			c.integer = true
		}
	}
}

func (t *Types) observeReturns() {
	var first []*ssa.Value
	for _, b := range t.Func.Blocks {
		for _, v := range b.Controls {
			if v.Op == ir.Load && (b.Kind == ssa.Return || t.Own == nil && b.ID == 0) {
				base, _ := v.Args[0].Offset()
				t.class(v).passed = t.class(v).passed || base.Op != ir.Add && base != v.Args[0]
			}
		}
		if b.Kind != ssa.Return {
			continue
		}
		for i, v := range b.Controls {
			if t.Own != nil {
				t.observeSlot(v, t.Own.Results[i], false)
			}
			if first != nil && !v.IsFixed() && !first[i].IsFixed() {
				shareSign(t.class(first[i]), t.class(v))
			}
		}
		first = b.Controls
	}
}

func (t *Types) observeFloat(v *ssa.Value) {
	op := v.Op
	if op != ir.FloatToInt && op != ir.FloatToUint && !ssa.IsComparison(op) {
		t.class(v).float = true
	}
	switch op {
	case ir.IntToFloat:
		t.vote(2, v.Args[0])
	case ir.UintToFloat:
		t.vote(-2, v.Args[0])
	default:
		for _, a := range v.Args {
			t.class(a).float = true
		}
	}
}

func (t *Types) observeComparison(v *ssa.Value) {
	x, y := v.Args[0], v.Args[1]
	t.measure(x, y)
	switch v.Op {
	case ir.LtS, ir.LeS:
		t.vote(2, x, y)
		t.class(x).integer, t.class(y).integer = true, true
	case ir.LtU, ir.LeU:
		// Subtracting and comparing unsigned is how a range is tested, whatever the type.
		if x.Op == ir.Add && y.Op == ir.Const || y.Op == ir.Add && x.Op == ir.Const {
			return
		}
		t.vote(-2, x, y)
	}
	if y.Op == ir.Const && y.Imm != 0 {
		t.class(x).computed = true
	}
	if y.Op == ir.Const && y.Size >= 4 && y.Int() < 0 && y.Int() > -256 {
		t.vote(1, x)
	}
	if x.Size == t.PtrSize && v.Op <= ir.LeU {
		unify(t.class(x), t.class(y))
	} else {
		shareSign(t.class(x), t.class(y))
	}
}

// measure notes the fixed addresses behind two values that are compared or subtracted.
func (t *Types) measure(x, y *ssa.Value) {
	if x.Op == ir.Const || y.Op == ir.Const {
		return
	}
	for _, v := range [...]*ssa.Value{x, y} {
		v, _ = v.Offset()
		if v.Op == ir.Addr {
			t.measured[v] = true
		} else if v.Op == ssa.Phi && (x.Op == ir.Addr || y.Op == ir.Addr) {
			for _, a := range v.Args {
				t.measured[a] = a.Op == ir.Addr
			}
		}
	}
}

// IsSignMask reports whether c holds just the sign bit of its size, or all but that.
func IsSignMask(c *ssa.Value) bool {
	return c.Op == ir.Const && c.Size >= 4 && (c.Imm == c.SignBit() || c.Imm == c.SignBit()-1)
}

func (t *Types) observeInteger(v *ssa.Value) {
	c := t.class(v)
	switch v.Op {
	case ir.SignExt:
		t.vote(2, v.Args[0])
		c.integer = true
	case ir.ZeroExt:
		if x := v.Args[0]; !x.NonNegative() {
			t.vote(-1, x)
		}
		c.integer = true
	case ir.And, ir.Or, ir.Xor:
		if IsSignMask(v.Args[1]) {
			unify(c, t.class(v.Args[0]))
			return
		}
		if v.Op == ir.Xor && v.Args[1].Op != ir.Const {
			t.vote(-1, v)
		}
		fallthrough
	case ir.Add, ir.Sub, ir.Neg, ir.Not:
		for _, a := range v.Args {
			shareSign(c, t.class(a))
		}
	case ir.Mul, ir.DivS, ir.RemS, ir.DivU, ir.RemU, ir.Shl, ir.ShrS, ir.ShrU, ir.RotL, ir.RotR:
		c.integer, t.class(v.Args[0]).integer, t.class(v.Args[1]).integer = true, true, true
		if shareSign(c, t.class(v.Args[0])); v.Op < ir.Shl {
			shareSign(c, t.class(v.Args[1]))
		}
		switch v.Op {
		case ir.DivS, ir.RemS, ir.ShrS:
			t.vote(2, v)
		case ir.DivU, ir.RemU, ir.ShrU, ir.RotL, ir.RotR:
			if !v.Args[0].NonNegative() && !v.Args[1].IsConst(v.Bits()-1) {
				t.vote(-2, v)
			}
		}
	}
}
