// Package frame turns the stack into variables. A slot whose address is never taken becomes
// SSA values. The rest is divided into objects, and where the evidence for a boundary is
// weak, two objects are left as one: that reads worse but behaves the same.
package frame

import (
	"slices"
	"sync"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/arena"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// Extent is what is done through a pointer and those derived from it. Offsets are from the pointer.
type Extent struct {
	Low, High int64 // the bytes that are surely touched
	// Open means that more may be touched: the pointer is indexed, kept, or given to unknown code.
	Open bool
	// Stride is the step of an index or of a walk, or 0. Backward is set when it goes down.
	Stride   int64
	Backward bool
	// Relative means that what is read through it is added to it, as in a table of offsets.
	Relative bool
	Kept     bool // in memory
	Used     bool // for more than comparing
	// Meets has the other roots that it is compared or merged with.
	Meets []*ssa.Value
	// Passed has the arguments of calls whose prototypes are not known yet.
	Passed []Passed
}

// Passed is a pointer given to a function, at an offset from its root.
type Passed struct {
	Callee uint64
	To     abi.Place
	Offset int64
}

// origin says that a value is root + offset, give or take an index.
type origin struct {
	root   *ssa.Value
	offset int64
	varies bool
}

type tracer struct {
	index    []int32  // by ID, into origins
	origins  []origin // the first is none
	carriers []*ssa.Value
	extents  map[*ssa.Value]*Extent
}

var tracers = sync.Pool{New: func() any { return new(tracer) }}

// Extents follows each root through the function. A load or store at exactly a Frame is not counted.
func Extents(f *ssa.Func, live []*ssa.Value, isRoot func(*ssa.Value) bool) map[*ssa.Value]*Extent {
	t := tracers.Get().(*tracer)
	defer tracers.Put(t)
	t.extents = map[*ssa.Value]*Extent{}
	if !slices.ContainsFunc(live, isRoot) {
		return t.extents
	}
	t.index, t.origins = arena.Zeroed(t.index, f.NumValues()), append(t.origins[:0], origin{})
	// Only roots, sums and merges have an origin.
	t.carriers = t.carriers[:0]
	for _, v := range live {
		if op := v.Op; op == ir.Add || op == ir.Sub || op == ir.Or || op == ir.And || op == ssa.Phi || op == ir.Select || len(v.Args) == 0 && isRoot(v) {
			t.carriers = append(t.carriers, v)
		}
	}
	for again := true; again; {
		again = false
		f.Spend(len(t.carriers))
		for _, v := range t.carriers {
			again = t.update(v) || again
		}
	}
	for _, v := range live {
		for i, a := range v.Args {
			if o := t.origin(a); o.root != nil {
				t.use(v, i, o)
			}
		}
	}
	for _, b := range f.Blocks {
		for _, v := range b.Controls {
			if o := t.origin(v); o.root != nil {
				t.of(o.root).escape()
			}
		}
	}
	return t.extents
}

func (t *tracer) origin(v *ssa.Value) origin { return t.origins[t.index[v.ID]] }

// update reports whether v has got an origin, or is now known to vary.
func (t *tracer) update(v *ssa.Value) bool {
	at := t.index[v.ID]
	if t.origins[at].varies {
		return false
	}
	o := origin{root: v}
	if len(v.Args) > 0 {
		o = t.derive(v)
	}
	switch {
	case o.root == nil || at != 0 && !o.varies:
		return false
	case at == 0:
		t.index[v.ID], t.origins = int32(len(t.origins)), append(t.origins, o)
	default:
		t.origins[at] = o
	}
	return true
}

func (e *Extent) escape() { e.Open, e.Used = true, true }

func (e *Extent) touch(offset, size int64) {
	e.Low, e.High, e.Used = min(e.Low, offset), max(e.High, offset+size), true
}

func (t *tracer) of(root *ssa.Value) *Extent {
	if t.extents[root] == nil {
		t.extents[root] = &Extent{}
	}
	return t.extents[root]
}

func (t *tracer) derive(v *ssa.Value) origin {
	switch v.Op {
	case ir.Add, ir.Or, ir.And, ir.Sub:
		x, y := t.origin(v.Args[0]), t.origin(v.Args[1])
		switch {
		case v.Op == ir.Sub && y.root != nil:
			return origin{}
		case x.root == nil || v.Args[1].Op == ssa.Frame:
			x = y
		case v.Op == ir.Add && v.Args[1].Op == ir.Const:
			return origin{x.root, x.offset + v.Args[1].Int(), x.varies}
		}
		x.varies = true
		return x
	case ssa.Phi, ir.Select:
		var first origin
		for _, a := range v.Args {
			if o := t.origin(a); first.root == nil {
				first = o
			} else if o.root != nil && o != first {
				first.varies = true
			}
		}
		return first
	}
	return origin{}
}

func (t *tracer) use(v *ssa.Value, i int, o origin) {
	direct := v.Args[i].Op == ssa.Frame
	if direct && i == 0 && (v.Op == ir.Load || v.Op == ir.Store) {
		return
	}
	e := t.of(o.root)
	switch op := v.Op; {
	case i == 0 && (op == ir.Load || op == ir.Store):
		e.touch(o.offset, int64(v.Size))
		e.Open = e.Open || o.varies
	case op == ir.MemCopy && i < 2 || op == ir.MemFill && i == 0:
		if n := v.Args[2]; n.Op == ir.Const && n.Imm < maxObject {
			e.touch(o.offset, int64(n.Imm)*int64(v.Size))
			e.Open = e.Open || o.varies
		} else {
			e.escape()
		}
	case op == ir.Call && i > 0:
		e.pass(v, i-1, o)
	case ssa.IsComparison(op), op == ir.Sub && t.origin(v).root == nil:
		t.meet(o, t.origin(v.Args[1-i]))
	case op == ssa.Phi || op == ir.Select:
		t.meet(o, t.origin(v))
		if from, step := v.Args[i].Offset(); from == v || t.origin(v).root == o.root && o.varies && step != 0 {
			e.step(step)
		}
	case op == ir.Add || op == ir.Sub:
		if index := v.Args[1-i]; index.Op != ir.Const {
			e.index(index, op == ir.Sub)
			if x := index.Core(); x.Op == ir.Load && x.Size == 4 && t.origin(x.Args[0]).root == o.root {
				e.Relative = true
			}
			t.meet(o, t.origin(v))
		}
	case op == ir.Or || op == ir.And:
		e.Open = true
	default:
		e.escape()
		e.Kept = e.Kept || op == ir.Store
	}
}

func (t *tracer) meet(a, b origin) {
	if b.root != nil && a.root != b.root {
		t.of(a.root).Meets = append(t.of(a.root).Meets, b.root)
		t.of(b.root).Meets = append(t.of(b.root).Meets, a.root)
	}
}

func (e *Extent) step(step int64) {
	e.Stride, e.Backward, e.Open = max(e.Stride, step, -step), e.Backward || step < 0, true
}

func (e *Extent) index(index *ssa.Value, subtracted bool) {
	if index.Op == ir.Add {
		e.index(index.Args[0], subtracted)
		index = index.Args[1]
	}
	_, factor := index.Scaled()
	step := ir.Signed(factor, index.Size)
	if subtracted {
		step = -step
	}
	e.step(step)
}

func (e *Extent) pass(call *ssa.Value, i int, o origin) {
	c := call.Aux.(*abi.Call)
	s := c.Args[i]
	if c.Likely != nil {
		e.Passed = append(e.Passed, Passed{c.Target, s.Place, o.offset})
		if o.root.Op == ssa.Frame && c.Likely[i] || o.varies {
			e.escape()
		}
		return
	}
	e.touch(o.offset, max(s.Least, s.Reach))
	e.Open = e.Open || o.varies || s.Reach == abi.Unbounded && (c.Import == "" || !pointsToOne(s))
	if n := sizeArgument(call, c); n > 0 {
		e.touch(o.offset, n)
	}
}

// pointsToOne reports whether a parameter points to a struct of which the C library never takes an array.
func pointsToOne(s abi.Slot) bool {
	if s.Type == nil || s.Type.Pointee() == nil || s.Least == 0 {
		return false
	}
	t := s.Type.Pointee().Under()
	return t.Kind == ctype.Struct && slices.Contains([]string{"stat", "stat64", "termios", "utsname", "rlimit", "itimerval", "utimbuf", "addrinfo"}, t.Name)
}

// sizeArgument returns the constant count of bytes that a function like memset is given, or 0.
func sizeArgument(call *ssa.Value, c *abi.Call) int64 {
	switch c.Import {
	case "memset", "memcpy", "memmove", "memcmp", "__memset_chk", "__memcpy_chk", "read", "write":
		if len(call.Args) > 3 && call.Args[3].Op == ir.Const && call.Args[3].Imm < maxObject {
			return int64(call.Args[3].Imm)
		}
	}
	return 0
}
