// Package ctype models C types: it prints them, parses what an analyst types,
// knows the prototypes of common library functions, and reads DWARF.
//
// A Type is not changed once it is shared, so any number of goroutines may read it.
package ctype

import "fmt"

// Kind says which fields of a Type apply.
type Kind uint8

// The kinds of type.
const (
	Void     Kind = iota
	Bool          // Name
	Integer       // Name, Signed
	Floating      // Name
	Pointer       // Elem
	Array         // Elem, Len
	Struct        // Name, Fields, Opaque
	Union         // Name, Fields, Opaque
	Enum          // Name, Values, Signed
	Func          // Elem (the result), Params, Variadic, NoReturn, Convention
	Typedef       // Name, Elem
	Const         // Elem
)

// Type is a C type. Call Under before looking at Kind, to see through typedefs and const.
type Type struct {
	Kind     Kind
	Signed   bool
	Opaque   bool // a struct or union whose members are not known
	Variadic bool
	NoReturn bool
	// Name is a scalar's spelling, a tag or a typedef's name. Every struct,
	// union and enum has a tag: those that had none are given one.
	Name string
	// Bytes is the size of a scalar, pointer, struct, union or enum. Size covers every kind.
	Bytes      int64
	Elem       *Type
	Len        int64   // 0 when the array has no stated length
	Fields     []Field // in order of offset
	Values     []Enumerator
	Params     []Param
	Convention Convention
	Format     Format
}

// Field is a member of a struct or union. Every one has a name.
type Field struct {
	Name   string
	Type   *Type
	Offset int64
	// A bit-field is Bits wide and starts Shift (0 to 7) bits into the byte at Offset.
	Bits, Shift uint8
}

// Enumerator is one named value of an enum.
type Enumerator struct {
	Name  string
	Value int64
}

// Param is a function's parameter. Its name may be empty.
type Param struct {
	Name string
	Type *Type
}

// Convention is a calling convention that a declaration asks for; empty is the platform's own.
type Convention string

// The conventions that can be declared.
const (
	Cdecl    Convention = "cdecl"
	Stdcall  Convention = "stdcall"
	Fastcall Convention = "fastcall"
	Thiscall Convention = "thiscall"
	MSABI    Convention = "ms_abi"
	SysVABI  Convention = "sysv_abi"
)

// Model is what C leaves to the platform.
type Model struct {
	Pointer, Long, WChar, LongDouble uint8 // sizes in bytes
	MaxAlign                         uint8 // of a scalar inside a struct
	Windows                          bool
}

// LP64 is 64-bit Linux, BSD and macOS.
func LP64() Model { return Model{Pointer: 8, Long: 8, WChar: 4, LongDouble: 16, MaxAlign: 16} }

// LLP64 is 64-bit Windows.
func LLP64() Model {
	return Model{Pointer: 8, Long: 4, WChar: 2, LongDouble: 8, MaxAlign: 16, Windows: true}
}

// ILP32 is 32-bit Linux and BSD.
func ILP32() Model { return Model{Pointer: 4, Long: 4, WChar: 4, LongDouble: 12, MaxAlign: 4} }

// ModelOf returns the model of a platform with pointers of that many bytes.
func ModelOf(pointer int, windows bool) Model {
	switch {
	case windows && pointer == 4:
		return Model{Pointer: 4, Long: 4, WChar: 2, LongDouble: 8, MaxAlign: 8, Windows: true}
	case windows:
		return LLP64()
	case pointer == 4:
		return ILP32()
	}
	return LP64()
}

// VoidType returns void.
func VoidType() *Type { return &Type{Kind: Void, Name: "void"} }

// BoolType returns bool.
func BoolType() *Type { return &Type{Kind: Bool, Name: "bool", Bytes: 1} }

// CharType returns plain char, which is taken to be signed.
func CharType() *Type { return &Type{Kind: Integer, Name: "char", Bytes: 1, Signed: true} }

// Int returns the integer type of 1, 2, 4, 8 or 16 bytes. Its spelling has that
// size both on the platform and on a 64-bit Unix, so a 32-bit long is "int".
func (m Model) Int(size int, signed bool) *Type {
	var names [2]string
	switch {
	case size == 1:
		names = [2]string{"unsigned char", "signed char"}
	case size == 2:
		names = [2]string{"unsigned short", "short"}
	case size <= 4:
		size, names = 4, [2]string{"unsigned int", "int"}
	case size > 8:
		size, names = 16, [2]string{"unsigned __int128", "__int128"}
	case m.Long == 8:
		size, names = 8, [2]string{"unsigned long", "long"}
	default:
		size, names = 8, [2]string{"unsigned long long", "long long"}
	}
	t := &Type{Kind: Integer, Name: names[0], Bytes: int64(size), Signed: signed}
	if signed {
		t.Name = names[1]
	}
	return t
}

// FloatType returns float, double or long double, by size in bytes.
func FloatType(size int) *Type {
	switch size {
	case 4:
		return &Type{Kind: Floating, Name: "float", Bytes: 4}
	case 8:
		return &Type{Kind: Floating, Name: "double", Bytes: 8}
	}
	return &Type{Kind: Floating, Name: "long double", Bytes: int64(size)}
}

// PointerTo returns a pointer to elem.
func (m Model) PointerTo(elem *Type) *Type {
	return &Type{Kind: Pointer, Elem: elem, Bytes: int64(m.Pointer)}
}

// ArrayOf returns an array of n elements.
func ArrayOf(elem *Type, n int64) *Type { return &Type{Kind: Array, Elem: elem, Len: n} }

// ConstOf returns t, qualified as const.
func ConstOf(t *Type) *Type {
	switch t.Kind {
	case Const, Func:
		return t
	case Array:
		return ArrayOf(ConstOf(t.Elem), t.Len)
	}
	return &Type{Kind: Const, Elem: t}
}

// Named returns a typedef of t.
func Named(name string, t *Type) *Type { return &Type{Kind: Typedef, Name: name, Elem: t} }

// StructOf returns a struct whose fields, sorted and not overlapping, lie at
// the offsets they state. It grows beyond size if they need it to.
func StructOf(tag string, size int64, fields []Field) *Type {
	for _, f := range fields {
		size = max(size, f.End())
	}
	return &Type{Kind: Struct, Name: tag, Bytes: size, Fields: fields}
}

// FuncOf returns the type of a function.
func FuncOf(result *Type, params ...Param) *Type {
	return &Type{Kind: Func, Elem: result, Params: params}
}

// Under returns t without typedefs and const.
func (t *Type) Under() *Type {
	for t.Kind == Typedef || t.Kind == Const {
		t = t.Elem
	}
	return t
}

// IsConst reports whether an object of this type cannot be assigned to.
func (t *Type) IsConst() bool {
	for t.Kind == Typedef || t.Kind == Array {
		t = t.Elem
	}
	return t.Kind == Const
}

// Unqualified returns t without its outermost const, keeping typedefs where it can.
func (t *Type) Unqualified() *Type {
	for t.Kind != Array && t.IsConst() {
		t = t.Elem
	}
	return t
}

// IsInteger reports whether t is an integer, bool or enum.
func (t *Type) IsInteger() bool {
	k := t.Under().Kind
	return k == Integer || k == Bool || k == Enum
}

// IsRecord reports whether t is a struct or union.
func (t *Type) IsRecord() bool {
	k := t.Under().Kind
	return k == Struct || k == Union
}

// Pointee returns what t points to, or nil when it is no pointer.
func (t *Type) Pointee() *Type {
	if u := t.Under(); u.Kind == Pointer {
		return u.Elem
	}
	return nil
}

// Size returns sizeof, or 0 for void, functions and incomplete types.
func (t *Type) Size() int64 {
	if t = t.Under(); t.Kind == Array {
		return t.Len * t.Elem.Size()
	}
	return t.Bytes
}

// End returns the offset of the first byte after the field.
func (f Field) End() int64 {
	if f.Bits != 0 {
		return f.Offset + (int64(f.Shift)+int64(f.Bits)+7)/8
	}
	return f.Offset + f.Type.Size()
}

// FieldAt returns the first field, not a bit-field, that holds the byte at
// offset. A last field that is an array of no length holds all that follows it.
func (t *Type) FieldAt(offset int64) (Field, bool) {
	fields := t.Under().Fields
	for i, f := range fields {
		if f.Bits != 0 || offset < f.Offset {
			continue
		}
		if u := f.Type.Under(); offset < f.End() || i == len(fields)-1 && u.Kind == Array && u.Len == 0 {
			return f, true
		}
	}
	return Field{}, false
}

// ValueName returns the name of an enum's value.
func (t *Type) ValueName(value int64) (string, bool) {
	for _, e := range t.Under().Values {
		if e.Value == value {
			return e.Name, true
		}
	}
	return "", false
}

// Same reports whether a and b are one type but for typedefs, const and the
// spelling of integers. Structs, unions and enums compare by tag.
func Same(a, b *Type) bool {
	if a, b = a.Under(), b.Under(); a == b {
		return true
	}
	if a.Kind != b.Kind {
		return false
	}
	switch a.Kind {
	case Pointer, Array:
		return a.Len == b.Len && Same(a.Elem, b.Elem)
	case Struct, Union, Enum:
		return a.Name == b.Name
	case Func:
		if len(a.Params) != len(b.Params) || a.Variadic != b.Variadic {
			return false
		}
		for i, p := range a.Params {
			if !Same(p.Type, b.Params[i].Type) {
				return false
			}
		}
		return Same(a.Elem, b.Elem)
	}
	return a.Bytes == b.Bytes && a.Signed == b.Signed
}

func (k Kind) String() string {
	names := [...]string{"void", "bool", "integer", "floating", "pointer", "array", "struct", "union", "enum", "function", "typedef", "const"}
	if int(k) < len(names) {
		return names[k]
	}
	return fmt.Sprintf("kind %d", k)
}
