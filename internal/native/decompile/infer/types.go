package infer

import (
	"slices"
	"strconv"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/frame"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// maxStruct bounds the offsets that become members.
const maxStruct = 1 << 20

// Int returns the integer type of a size. A signed byte is plain char.
func (t *Types) Int(size uint8, signed bool) *ctype.Type {
	slot := &t.ints[0][size]
	if signed {
		slot = &t.ints[1][size]
	}
	if *slot == nil {
		if *slot = t.Model.Int(int(size), signed); size == 1 && signed {
			*slot = ctype.CharType()
		}
	}
	return *slot
}

// IsFloat reports whether v is taken to be a float.
func (t *Types) IsFloat(v *ssa.Value) bool { return t.class(v).isFloat() }

func (c *class) isFloat() bool {
	if c.decl != nil {
		return c.decl.Under().Kind == ctype.Floating
	}
	return c.float && !c.pointer && c.size >= 4
}

// IsPointer reports whether v is taken to be a pointer.
func (t *Types) IsPointer(v *ssa.Value) bool {
	c := t.class(v)
	if c.decl != nil {
		return c.decl.Pointee() != nil
	}
	return c.pointer && v.Size == t.PtrSize || t.isHandle(c)
}

// IsHandle reports whether v is a word that is only handed on, which is most often a pointer.
func (t *Types) IsHandle(v *ssa.Value) bool { return t.isHandle(t.class(v)) }

func (t *Types) isHandle(c *class) bool {
	return c.size == 8 && t.PtrSize == 8 && !c.pointer && c.decl == nil && !t.IsGo() && c.passed && !c.computed && !c.integer && !c.float && c.signs().sign == 0
}

// IsSigned reports whether v, as an integer, is taken to be signed.
func (t *Types) IsSigned(v *ssa.Value) bool { return t.class(v).signs().sign >= 0 }

// Hint returns a name for v from how it is used, or "".
func (t *Types) Hint(v *ssa.Value) string { return t.class(v).hint }

// Of returns the type of a variable that holds v.
func (t *Types) Of(v *ssa.Value) *ctype.Type { return t.typeOf(t.class(v)) }

func (t *Types) typeOf(c *class) *ctype.Type {
	switch c = c.find(); {
	case c.t != nil:
	case c.decl != nil:
		c.t = c.decl
	case c.pointer && c.size == t.PtrSize:
		c.t = t.Model.PointerTo(t.elementOf(c.target()))
	case c.isFloat():
		c.t = ctype.FloatType(int(c.size))
	case t.isHandle(c):
		c.t = t.Model.PointerTo(ctype.VoidType())
	default:
		c.t = t.Int(c.size, c.signs().sign >= 0)
	}
	return c.t
}

// Outward returns the type of v as other functions see it, which names none of this one's structs.
func (t *Types) Outward(v *ssa.Value) *ctype.Type {
	c := t.class(v)
	if c.decl == nil && c.pointer && c.size == t.PtrSize {
		if s := c.target(); s.decl == nil && !s.text && (s.call != nil || t.uniform(s) == nil || len(s.fields) == 1 && s.stride == 0 && !s.fields[0].indexed && s.fields[0].class.find().pointer) {
			return t.Model.PointerTo(ctype.VoidType())
		}
	}
	return t.outward(t.typeOf(c), 2)
}

func (t *Types) outward(typ *ctype.Type, depth int) *ctype.Type {
	switch {
	case typ.Kind == ctype.Pointer && depth > 0:
		return t.Model.PointerTo(t.outward(typ.Elem, depth-1))
	case typ.Kind == ctype.Pointer, typ.Kind == ctype.Func, t.recovered[typ]:
		return ctype.VoidType()
	}
	return typ
}

// elementOf returns the type of what has that shape.
func (t *Types) elementOf(s *shape) *ctype.Type {
	switch s = s.find(); {
	case s.t != nil:
		return s.t
	case s.busy:
		return ctype.VoidType()
	}
	s.busy = true
	switch f := t.uniform(s); {
	case s.decl != nil && s.fits(s.decl):
		s.t = s.decl
	case s.call != nil && len(s.fields) == 0:
		s.t = t.CallType(s.call)
	case s.text && (!slices.ContainsFunc(s.fields, func(f *field) bool { return f.size > 1 && !f.isBulk() }) || f != nil && (f.size == 1 || len(s.fields) > 1 || f.offset == 0)):
		s.t = ctype.CharType()
	case f != nil:
		s.t = t.typeOf(f.class)
	case len(s.fields) == 0 && s.stride != 0:
		s.t = t.Int(uint8(min(8, s.stride&-s.stride)), true)
	case len(s.fields) == 0 && !slices.ContainsFunc(s.taken, func(m member) bool { return m.offset >= 8 && m.offset%4 == 0 }):
		s.t = ctype.VoidType()
	default:
		t.structOf(s, 0)
	}
	return s.t
}

// fits reports whether a type that a callee expects is likely to be all that the shape is.
func (s *shape) fits(decl *ctype.Type) bool {
	if decl.IsRecord() || decl.Size() == 0 {
		return decl.Size() == 0 && len(s.fields) == 0 || decl.IsRecord()
	}
	return !slices.ContainsFunc(s.fields, func(f *field) bool {
		return int64(f.size) != decl.Size() || f.offset != 0 && s.stride == 0 && !f.indexed || f.class.find().pointer && decl.Pointee() == nil
	})
}

// uniform returns a field that stands for all, when the shape is a scalar or an array of them; otherwise nil.
func (t *Types) uniform(s *shape) *field {
	if len(s.fields) == 0 {
		return nil
	}
	if s.element == nil && !s.judged {
		s.judged, s.element = true, s.judge()
		for _, f := range s.fields {
			if s.element != nil && f.class.find().t == nil && s.element.class.find().t == nil {
				shareSign(s.element.class, f.class)
				s.element.class.find().float = s.element.class.find().float || f.size == s.element.size && f.class.find().float
			}
		}
	}
	return s.element
}

func (s *shape) judge() *field {
	first := s.fields[0]
	narrowest, indexed := first, false
	for _, f := range s.fields {
		if f.size < narrowest.size || f.size == narrowest.size && f.indexed && !narrowest.indexed {
			narrowest = f
		}
		indexed = indexed || f.indexed
	}
	size := int64(narrowest.size)
	alike := !slices.ContainsFunc(s.fields, func(f *field) bool {
		return f.size != first.size || f.offset%size != 0 || f.class.find().pointer != first.class.find().pointer && s.stride != size
	})
	last := s.fields[len(s.fields)-1]
	switch {
	case s.stride != 0 && s.stride <= size, first.offset < 0 && alike:
		return narrowest
	case narrowest.indexed && narrowest.offset <= size && (alike || narrowest.offset == 0 && last.offset < 8*size), last.offset == 0 && !s.hasMembersTaken():
		return narrowest
	case narrowest.indexed && narrowest.offset <= size && !slices.ContainsFunc(s.fields, func(f *field) bool { return f.size != narrowest.size && !f.isBulk() }):
		return narrowest
	case !alike:
		return nil
	case size == 1 && last.offset < 64 && first.offset <= 1, s.stride%16 == 0 && s.stride != 0 && len(s.fields) >= 4:
		return narrowest // bytes, or a loop that was unrolled or vectorised
	}
	return nil
}

// isBulk reports whether a field looks like part of filling or copying many elements at once.
func (f *field) isBulk() bool {
	c := f.class.find()
	return !c.pointer && !c.float && (f.loads == 0 || !c.computed)
}

func (s *shape) hasMembersTaken() bool {
	return s.stride == 0 && !s.fields[0].indexed && s.fields[0].size > 1 && len(s.taken) > 0
}

// structOf makes the shape a struct of at least size bytes.
func (t *Types) structOf(s *shape, size int64) {
	stride := int64(0)
	if s.stride > 1 && !slices.ContainsFunc(s.fields, func(f *field) bool { return f.indexed || s.stride < int64(f.size) }) && s.stride < maxStruct {
		stride = s.stride
	}
	members := s.members(stride)
	if len(members) == 0 {
		s.t = t.Int(1, true)
		return
	}
	s.t = ctype.StructOf(t.NewTag(), max(size, stride), nil)
	t.recovered[s.t], t.Structs = true, append(t.Structs, s.t)
	var fields []ctype.Field
	for i := 0; i < len(members); i++ {
		f := members[i]
		member := ctype.Field{Name: "field_" + strconv.FormatInt(f.offset, 16), Offset: f.offset, Type: t.typeOf(f.class)}
		if unit := int64(f.size); f.indexed {
			// Neighbours of its size are its elements, unless they are far off.
			for at := f.offset; i+1 < len(members) && (members[i+1].size == f.size || members[i+1].size > f.size && members[i+1].isBulk()) && members[i+1].offset-at <= max(3*unit, 8) && (members[i+1].offset-at)%unit == 0; i++ {
				at = members[i+1].offset
			}
			end := max(f.offset, size)
			if i+1 < len(members) {
				end = members[i+1].offset
			}
			member.Type = ctype.ArrayOf(member.Type, (end-f.offset)/unit)
		}
		fields = append(fields, member)
	}
	*s.t = *ctype.StructOf(s.t.Name, s.t.Bytes, fields)
}

// members picks fields that do not overlap. Of two that do, the one with more uses wins.
func (s *shape) members(stride int64) (members []*field) {
	var all []*field
	for _, f := range s.fields {
		c := *f
		if stride != 0 {
			c.offset = (c.offset%stride + stride) % stride
		}
		if c.offset >= 0 && c.offset < maxStruct && (stride == 0 || c.offset+int64(c.size) <= stride) {
			all = append(all, &c)
		}
	}
	for _, m := range s.taken {
		if f := m.field(); m.offset > 0 && m.offset < maxStruct && (stride == 0 || m.offset+int64(f.size) <= stride) {
			all = append(all, f)
		}
	}
	slices.SortStableFunc(all, func(a, b *field) int { return int(a.offset - b.offset) })
	for _, f := range all {
		n := len(members)
		switch {
		case n > 0 && f.count < 0 && members[n-1].indexed && f.offset-members[n-1].offset < 4*int64(members[n-1].size):
		case n == 0 || members[n-1].offset+int64(members[n-1].size) <= f.offset:
			members = append(members, f)
		case f.count > members[n-1].count && (f.loads > 0 || members[n-1].count < 0 || f.size > members[n-1].size), f.loads > 0 && members[n-1].loads == 0 && f.offset > members[n-1].offset:
			members[n-1] = f
		}
	}
	return members
}

// field returns what stands for a member that is only pointed to: a scalar if it is used as one, and otherwise its first byte.
func (m member) field() *field {
	c := &class{size: 1}
	switch s := m.shape.find(); {
	case len(s.fields) == 1 && s.fields[0].offset == 0:
		c = s.fields[0].class
	case len(s.fields) == 0 && s.decl != nil && abi.IsScalar(s.decl):
		c = &class{size: uint8(s.decl.Size()), decl: s.decl}
	}
	return &field{offset: m.offset, size: c.size, count: -1, class: c}
}

// CallType returns the type of the function that a call with no prototype reaches.
func (t *Types) CallType(call *ssa.Value) *ctype.Type {
	c := call.Aux.(*abi.Call)
	params := slices.Clone(c.Args)
	for i := range params {
		params[i].Name, params[i].Type = "", t.SlotType(params[i], call.Args[i+1])
	}
	return abi.FuncType(params, t.Results(call), false)
}

// SlotType returns a plain type for a value in a slot that has none.
func (t *Types) SlotType(s abi.Slot, v *ssa.Value) *ctype.Type {
	switch {
	case s.Type != nil:
		return s.Type
	case s.Float, s.Reg == ir.NoReg && t.IsFloat(v):
		return ctype.FloatType(int(s.Size))
	case t.IsPointer(v) && t.class(v).target().text:
		return t.Model.PointerTo(ctype.CharType())
	case t.IsPointer(v):
		return t.Model.PointerTo(ctype.VoidType())
	}
	return t.Int(s.Size, t.IsSigned(v))
}

// Results returns the slots of the results that a call gives, with their types.
func (t *Types) Results(call *ssa.Value) []abi.Slot {
	c := call.Aux.(*abi.Call)
	if c.Proto != nil {
		return c.Proto.Results
	}
	var used []abi.Slot
	effects := call.Block.Effects
	for _, v := range effects[slices.Index(effects, call)+1:] {
		if v.Op != ssa.Result {
			break
		}
		// A register that is used comes with those before it of its kind.
		for i, s := range c.Results[:v.Imm+1] {
			if s.Float != c.Results[v.Imm].Float || slices.ContainsFunc(used, func(u abi.Slot) bool { return u.Reg == s.Reg }) {
				continue
			}
			if s.Type = t.SlotType(s, v); uint64(i) != v.Imm && !s.Float {
				s.Type = t.Int(s.Size, true)
			}
			used = append(used, s)
		}
	}
	if len(used) > 1 {
		for i := range used {
			if !used[i].Float && used[i].Size < t.PtrSize {
				used[i].Size, used[i].Type = t.PtrSize, t.Int(t.PtrSize, true)
			}
		}
	}
	return used
}

// Object returns the type of a variable on the stack.
func (t *Types) Object(o *frame.Object) *ctype.Type {
	if o.Type != nil {
		return o.Type
	}
	s, size := t.objects[o], o.End-o.Start
	if s == nil {
		s = &shape{}
	}
	s = s.find()
	elem := t.elementOf(s)
	if t.recovered[elem] && s.stride == 0 && elem.Size() < size {
		if last := &elem.Fields[len(elem.Fields)-1]; last.Type.Kind == ctype.Array {
			last.Type = ctype.ArrayOf(last.Type.Elem, (size-last.Offset)/last.Type.Elem.Size())
		}
		elem.Bytes = size
	}
	if elem.Size() == 0 {
		elem = ctype.CharType()
	}
	unit := elem.Size()
	alone := s.stride == 0 && !slices.ContainsFunc(s.fields, func(f *field) bool { return f.indexed || f.offset >= unit }) && len(s.taken) == 0
	if size <= unit || alone && s.decl == elem && !t.recovered[elem] && elem.IsRecord() {
		return elem.Unqualified()
	}
	return ctype.ArrayOf(elem.Unqualified(), (size+unit-1)/unit)
}

// GlobalType returns the type of the variable that starts at an address. An array has no length.
func (t *Types) GlobalType(start uint64) *ctype.Type {
	s := t.globals[start]
	if s == nil {
		s = &shape{}
	}
	s = s.find()
	elem := t.elementOf(s)
	if elem.Size() == 0 {
		return ctype.ArrayOf(ctype.CharType(), 0)
	}
	many := s.stride != 0 || s.text || len(s.fields) == 0 && !elem.IsRecord() ||
		slices.ContainsFunc(s.fields, func(f *field) bool {
			return f.indexed && !elem.IsRecord() || f.offset < 0 || f.offset >= elem.Size() && !elem.IsRecord()
		})
	if many {
		return ctype.ArrayOf(elem.Unqualified(), 0)
	}
	return elem.Unqualified()
}

// Text says how a fixed address is used, for telling a string from other data.
type Text struct {
	Sure   bool // it is given to a function that takes a string
	Cannot bool // it is read in words, or measured against another address
}

// Text returns the evidence that v is the address of a string.
func (t *Types) Text(v *ssa.Value) Text {
	s := t.class(v).target()
	wide := slices.ContainsFunc(s.fields, func(f *field) bool { return f.size > 1 }) || s.stride > 1 || s.decl != nil && s.decl.Size() > 2
	return Text{Sure: s.text, Cannot: wide && !s.text || t.measured[v]}
}
