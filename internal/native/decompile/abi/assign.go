package abi

import (
	"slices"
	"strconv"
	"strings"

	"rea/internal/native/ctype"
	"rea/internal/native/ir"
	"rea/internal/native/isa"
)

// Cursor hands out the places of arguments, in order.
type Cursor struct {
	Platform
	Ints, Floats int   // the registers taken
	Stack        int64 // the next free offset
	// Variadic is set once the fixed parameters are past.
	Variadic bool
}

// After returns a cursor that stands after the parameters of proto.
func (p Platform) After(proto *Proto) *Cursor {
	c := &Cursor{Platform: p.With(proto.Convention), Stack: proto.Convention.StackArgs, Variadic: true}
	for _, s := range proto.Params {
		c.Ints = max(c.Ints, 1+slices.Index(c.Convention.IntArgs, s.Reg))
		c.Floats = max(c.Floats, 1+slices.Index(c.Convention.FloatArgs, s.Reg))
		if s.Reg == ir.NoReg {
			c.Stack = max(c.Stack, roundUp(s.Offset+s.Width(), int64(p.PtrSize)))
		}
	}
	if c.Convention.SharedSlots {
		c.Ints = max(c.Ints, c.Floats)
		c.Floats = c.Ints
	}
	return c
}

// Next returns the slot of the next argument, which is a scalar.
func (c *Cursor) Next(name string, t *ctype.Type) Slot {
	conv := c.Convention
	if c.IsLong(t) {
		s := Long(OnStack(conv.StackArgs + roundUp(c.Stack-conv.StackArgs, longBytes)))
		s.Name, c.Stack = name, s.Offset+longBytes
		return s
	}
	s := Slot{Size: uint8(t.Size()), Float: t.Under().Kind == ctype.Floating, Name: name, Type: t, Reach: Unbounded}
	if elem := t.Pointee(); elem != nil {
		s.Least = elem.Size()
	}
	inFloat := s.Float && (!c.Variadic || !conv.SharedSlots)
	switch {
	case c.Variadic && conv.VariadicOnStack:
	case inFloat && c.Floats < len(conv.FloatArgs):
		s.Reg = conv.FloatArgs[c.Floats]
		c.Floats++
		if conv.SharedSlots {
			c.Ints++
		}
		return s
	case !inFloat && c.Ints < len(conv.IntArgs) && s.Size <= c.PtrSize:
		s.Reg = conv.IntArgs[c.Ints]
		c.Ints++
		if conv.SharedSlots {
			c.Floats++
		}
		return s
	}
	unit := int64(c.PtrSize)
	if conv.PackedStack && !c.Variadic {
		unit = int64(s.Size)
	}
	s.Place = OnStack(roundUp(c.Stack, min(unit, int64(c.PtrSize))))
	c.Stack = s.Offset + roundUp(int64(s.Size), unit)
	return s
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// IsScalar reports whether t is a number or a pointer that one value can hold.
func IsScalar(t *ctype.Type) bool {
	k := t.Under().Kind
	return (t.IsInteger() || k == ctype.Floating || k == ctype.Pointer) && t.Size() > 0 && t.Size() <= 8
}

// Assign lays out a declared function. It returns nil for one that takes or
// returns something other than scalars, whose slots are then left to inference.
func (p Platform) Assign(fn *ctype.Type) *Proto {
	fn = fn.Under()
	conv := p.declaredConvention(fn)
	proto := &Proto{Convention: conv, Variadic: fn.Variadic, NoReturn: fn.NoReturn, Format: fn.Format, Declared: true}
	c := Cursor{Platform: p.With(conv), Stack: conv.StackArgs}
	for i, param := range fn.Params {
		t := param.Type
		if u := t.Under(); u.Kind == ctype.Array {
			t = p.Model.PointerTo(u.Elem)
		}
		if !IsScalar(t) && !c.IsLong(t) {
			return nil
		}
		name := param.Name
		if name == "" {
			name = "a" + strconv.Itoa(i+1)
		}
		proto.Params = append(proto.Params, c.Next(name, t.Unqualified()))
	}
	if conv.CalleePops && !fn.Variadic {
		proto.Pops = c.Stack - conv.StackArgs
	}
	result := fn.Elem.Unqualified()
	s := Slot{Size: uint8(result.Size()), Float: result.Under().Kind == ctype.Floating, Type: result}
	switch {
	case result.Under().Kind == ctype.Void:
		return proto
	case c.IsLong(result):
		s = Long(InRegister(conv.LongResults[0]))
	case !IsScalar(result) || len(conv.IntResults) == 0:
		return nil
	case s.Float:
		s.Reg = conv.FloatResults[0]
	default:
		s.Reg, s.Pair = conv.IntResults[0], s.Size > p.PtrSize
	}
	proto.Results = []Slot{s}
	return proto
}

func (p Platform) declaredConvention(fn *ctype.Type) *isa.Convention {
	name := string(fn.Convention)
	switch fn.Convention {
	case ctype.MSABI:
		name = "win64"
	case ctype.SysVABI:
		name = "sysv"
	}
	if c := p.Machine.Convention(name); c != nil {
		return c
	}
	return p.Convention
}

// ResultType returns the C type that carries the results. Several travel as a
// struct, which a C compiler returns in the same registers.
func ResultType(results []Slot) *ctype.Type {
	switch len(results) {
	case 0:
		return ctype.VoidType()
	case 1:
		return results[0].Type
	}
	tag := "tuple"
	if len(results) == 2 {
		tag = "pair"
	}
	var fields []ctype.Field
	var end, align int64
	for i, s := range results {
		name := "r" + strconv.Itoa(i)
		if len(results) == 2 {
			name = [...]string{"first", "second"}[i]
		}
		size := int64(s.Size)
		fields = append(fields, ctype.Field{Name: name, Type: s.Type, Offset: roundUp(end, size)})
		end, align = roundUp(end, size)+size, max(align, size)
		tag += "_" + shortName(s.Type)
	}
	return ctype.StructOf(tag, roundUp(end, align), fields)
}

// LargeResult returns the struct that is returned through the first of the parameters, or nil.
func LargeResult(params []Slot) *ctype.Type {
	if len(params) == 0 {
		return nil
	}
	return params[0].Holds
}

// LargeResultType returns a struct of exactly size bytes, made of the widest integers that fill it.
func (p Platform) LargeResultType(size int64) *ctype.Type {
	unit := min(8, size&-size)
	var fields []ctype.Field
	for at := int64(0); at < size; at += unit {
		fields = append(fields, ctype.Field{Name: "field_" + strconv.FormatInt(at, 16), Type: p.Model.Int(int(unit), true), Offset: at})
	}
	return ctype.StructOf("result_"+strconv.FormatInt(size, 10), size, fields)
}

// LargeResultAt returns where a function is taken to keep its large result: just past its stack parameters.
func (p Platform) LargeResultAt(proto *Proto) int64 { return roundUp(p.After(proto).Stack, 16) + 16 }

func shortName(t *ctype.Type) string {
	u, bits := t.Under(), strconv.FormatInt(8*t.Size(), 10)
	switch {
	case u.Kind == ctype.Pointer:
		return "ptr"
	case u.Kind == ctype.Floating:
		return "f" + bits
	case u.Signed:
		return "i" + bits
	}
	return "u" + bits
}

// FuncType returns the C type of a function whose slots all have types.
func FuncType(params, results []Slot, variadic bool) *ctype.Type {
	fn := ctype.FuncOf(ResultType(results))
	if large := LargeResult(params); large != nil {
		fn.Elem, params = large, params[1:]
	}
	for _, s := range params {
		if slices.ContainsFunc(fn.Params, func(p ctype.Param) bool { return p.Name == s.Name }) {
			s.Name = ""
		}
		fn.Params = append(fn.Params, ctype.Param{Name: s.Name, Type: s.Type})
	}
	fn.Variadic = variadic
	return fn
}

// Representable reports whether a function takes and returns only what slots can describe.
func Representable(fn *ctype.Type) bool {
	fn = fn.Under()
	return (fn.Elem.Size() <= 8 && !fn.Elem.IsRecord() || fn.Variadic && len(fn.Params) == 0 || isTuple(fn.Elem)) &&
		!slices.ContainsFunc(fn.Params, func(p ctype.Param) bool { return !IsScalar(p.Type) && p.Type.Under().Kind != ctype.Array })
}

func isTuple(t *ctype.Type) bool {
	return t.Kind == ctype.Struct && (strings.HasPrefix(t.Name, "pair_") || strings.HasPrefix(t.Name, "tuple_") || strings.HasPrefix(t.Name, "result_"))
}
