package dotnet

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	md "rea/internal/dotnet/metadata"
)

// Member is a type, or something that a type declares.
type Member struct {
	Token Token  `json:"token"`
	Kind  string `json:"kind" enum:"type,field,property,event,method"`
	// Name is a type's full name, or a member's own.
	Name          string   `json:"name"`
	DeclaringType string   `json:"declaring_type,omitzero"`
	Signature     string   `json:"signature" doc:"The declaration. !T is a type's generic parameter, and !!T a method's."`
	Attributes    []string `json:"attributes,omitempty"`
	Value         string   `json:"value,omitzero" doc:"Of a constant."`
	DataSize      int      `json:"data_size,omitzero"`
	DataHex       string   `json:"data_hex,omitzero" doc:"The first 256 bytes that a field is mapped to."`
	ILSize        int      `json:"il_size,omitzero"`
	Problem       string   `json:"problem,omitzero"`
	Uses          []string `json:"uses,omitempty" doc:"The first operands that matched the uses argument."`
}

const shownData = 256

var kinds = [256]string{md.TypeDef: "type", md.Field: "field", md.Property: "property", md.Event: "event", md.MethodDef: "method"}

// Members lists each type followed by its members, and then those that damage has left without a type.
func (a *Assembly) Members() []Token {
	var all []Token
	for t := range a.meta.Rows(md.TypeDef) {
		all = append(append(all, t), a.children[t]...)
	}
	for _, table := range [...]md.Table{md.Field, md.Property, md.Event, md.MethodDef} {
		for t := range a.meta.Rows(table) {
			if a.owner(t) == 0 {
				a.note("members that no type declares", t)
				all = append(all, t)
			}
		}
	}
	return all
}

// KindOf returns the Kind of the Member that t names.
func KindOf(t Token) string { return kinds[t.Table()] }

// Select lists the types and members whose names match. A type brings its
// members. A member is tried as Name, Type::Name and Type.Name.
func (a *Assembly) Select(ctx context.Context, matches func(string) bool) ([]Token, error) {
	whole := map[Token]bool{}
	return slices.DeleteFunc(a.Members(), func(t Token) bool {
		switch owner := a.owner(t); {
		case ctx.Err() != nil:
			return true
		case t.Table() == md.TypeDef:
			whole[t] = matches(a.FullName(t))
			return !whole[t]
		case owner == 0:
			return !matches(a.name(t))
		default:
			name, outer := a.name(t), a.FullName(owner)
			return !whole[owner] && !matches(name) && !matches(outer+"::"+name) && !matches(outer+"."+name)
		}
	}), ctx.Err()
}

// Member describes a token that Members lists.
func (a *Assembly) Member(t Token) Member {
	m := Member{Token: t, Kind: kinds[t.Table()], Name: a.name(t), Signature: a.declaration(t), Attributes: a.attributes(t)}
	if t.Table() == md.TypeDef {
		m.Name = a.FullName(t)
	} else if owner := a.owner(t); owner != 0 {
		m.DeclaringType = a.FullName(owner)
	}
	switch t.Table() {
	case md.Field:
		data := a.fieldData(t)
		m.Value, m.DataSize, m.DataHex = a.constant(t), len(data), hex.EncodeToString(data[:min(len(data), shownData)])
	case md.MethodDef:
		body, err := a.body(t)
		if m.ILSize = len(body.Code); err != nil {
			m.Problem = err.Error()
		}
	}
	return m
}

// flag is a word for some bits.
type flag struct {
	mask, value uint32
	word        string
}

const (
	typeInterface      = 0x20
	typeImport         = 0x1000
	methodVirtual      = 0x40
	methodNewSlot      = 0x100
	methodPInvoke      = 0x2000
	methodCodeType     = 3
	methodNative       = 1
	methodInternalCall = 0x1000
)

var (
	memberAccess = [8]string{"privatescope ", "private ", "private protected ", "internal ", "protected ", "protected internal ", "public ", ""}
	typeAccess   = [8]string{"internal ", "public ", "public ", "private ", "protected ", "internal ", "private protected ", "protected internal "}
	typeFlags    = []flag{
		{0x1a0, 0x180, "static "}, {0x1a0, 0x80, "abstract "}, {0x1a0, 0x100, "sealed "}, {0x18, 0x10, "explicit "},
		{0x2000, 0x2000, "serializable "}, {typeImport, typeImport, "import "},
	}
	fieldFlags  = []flag{{0x50, 0x10, "static "}, {0x40, 0x40, "const "}, {0x20, 0x20, "readonly "}, {0x80, 0x80, "notserialized "}}
	methodFlags = []flag{
		{0x10, 0x10, "static "}, {0x20, 0x20, "final "}, {0x400, 0x400, "abstract "}, {0x540, 0x140, "virtual "},
		{0x150, 0x40, "override "}, {methodPInvoke, methodPInvoke, "extern "},
	}
	implementationFlags = []flag{
		{methodCodeType, methodNative, " native"}, {methodCodeType, 3, " runtime"}, {methodInternalCall, methodInternalCall, " internalcall"},
		{0x20, 0x20, " synchronized"}, {8, 8, " noinlining"}, {0x100, 0x100, " aggressiveinlining"},
	}
	parameterFlags = []flag{{1, 1, "[in] "}, {2, 2, "[out] "}, {0x10, 0x10, "[opt] "}}
	varianceFlags  = []flag{{3, 1, "out "}, {3, 2, "in "}}
	genericFlags   = []flag{{4, 4, "class"}, {8, 8, "struct"}, {0x18, 0x10, "new()"}}
	accessorFlags  = []flag{{2, 2, " get;"}, {1, 1, " set;"}, {8, 8, " add;"}, {0x10, 0x10, " remove;"}, {0x20, 0x20, " raise;"}}
)

func (s *speller) words(bits uint32, flags []flag) {
	for _, f := range flags {
		if bits&f.mask == f.value {
			s.put(f.word)
		}
	}
}

// declaration reads like C#, with the type names of IL.
func (a *Assembly) declaration(t Token) string {
	return a.spell(t, a.scopeOf(t), func(s *speller) {
		switch t.Table() {
		case md.TypeDef:
			s.declareType(t)
		case md.MethodDef:
			s.declareMethod(t)
		case md.Field:
			s.declareField(t)
		case md.Property:
			r := a.signature(t)
			first, _, count := methodHead(&r)
			s.words(uint32(first), []flag{{signatureInstance, 0, "static "}})
			s.suffixed(&r, " ")
			if s.put(a.name(t)); count > 0 {
				s.list(&r, "[", count, "]", nil)
			}
			s.accessors(t)
		case md.Event:
			s.put("event ")
			s.typeName(a.meta.Ref(t, md.EventType))
			s.put(" " + a.name(t))
			s.accessors(t)
		}
	})
}

func (s *speller) declareField(t Token) {
	r, flags := s.signature(t), s.meta.Number(t, md.MemberFlags)
	if row := s.firstAbout(t, md.FieldLayout, md.FieldPlaced); row != 0 {
		s.put(fmt.Sprintf("[offset %d] ", s.meta.Number(row, md.FieldPlace)))
	}
	s.put(memberAccess[flags&7])
	s.words(flags, fieldFlags)
	r.Byte()
	s.element(&r)
	s.marshalling(t)
	s.put(" " + s.name(t))
}

func (s *speller) accessors(t Token) {
	var present uint32
	for _, row := range s.about(t, md.MethodSemantics, md.SemanticsOwner) {
		present |= s.meta.Number(row, md.SemanticsKind)
	}
	s.put(" {")
	s.words(present, accessorFlags)
	s.put(" }")
}

// supertypes lists the base of a type, if it has one, and then its interfaces.
func (a *Assembly) supertypes(t Token) (all []Token) {
	if base := a.meta.Ref(t, md.TypeExtends); base != 0 {
		all = append(all, base)
	}
	for _, row := range a.about(t, md.InterfaceImpl, md.InterfaceClass) {
		all = append(all, a.meta.Ref(row, md.InterfaceType))
	}
	return all
}

func (s *speller) declareType(t Token) {
	const sealed, abstract = 0x100, 0x80
	flags, supertypes, word := s.meta.Number(t, md.TypeFlags), s.supertypes(t), "class "
	if flags&typeInterface != 0 {
		word = "interface "
	} else if base := s.meta.Ref(t, md.TypeExtends); base != 0 {
		switch name := s.describe(base, scope{}); {
		case name == "System.Object":
			supertypes = supertypes[1:]
		case flags&(sealed|abstract) != sealed:
		case name == "System.ValueType":
			word, supertypes, flags = "struct ", supertypes[1:], flags&^sealed
		case name == "System.Enum":
			word, supertypes, flags = "enum ", supertypes[1:], flags&^sealed
		case name == "System.MulticastDelegate":
			word, supertypes, flags = "delegate ", supertypes[1:], flags&^sealed
		}
	}
	if row := s.firstAbout(t, md.ClassLayout, md.LayoutParent); row != 0 {
		s.put(fmt.Sprintf("[pack %d, size %d] ", s.meta.Number(row, md.LayoutPacking), s.meta.Number(row, md.LayoutSize)))
	}
	s.put(typeAccess[flags&7])
	s.words(flags, typeFlags)
	s.put(word)
	s.typeName(t)
	if s.genericParameters(t); len(supertypes) > 0 {
		s.list(nil, " : ", uint32(len(supertypes)), "", func(i uint32) { s.typeName(supertypes[i]) })
	}
	s.constraints(t)
}

func (s *speller) genericParameters(t Token) {
	if all := s.generics(t); all != nil {
		s.list(nil, "<", uint32(len(all)), ">", func(i uint32) {
			s.words(s.meta.Number(all[i], md.GenericFlags), varianceFlags)
			s.put(s.text(all[i], md.GenericName))
		})
	}
}

func (s *speller) constraints(t Token) {
	for _, p := range s.generics(t) {
		var all []string
		for _, f := range genericFlags {
			if s.meta.Number(p, md.GenericFlags)&f.mask == f.value {
				all = append(all, f.word)
			}
		}
		for _, row := range s.about(p, md.GenericParamConstraint, md.ConstraintOwner) {
			if name := s.describe(s.meta.Ref(row, md.ConstraintType), s.scope); name != "System.ValueType" {
				all = append(all, name)
			}
		}
		if all != nil {
			s.put(" where " + s.text(p, md.GenericName) + " : " + strings.Join(all, ", "))
		}
	}
}

// parameter returns the row of a method's parameter, which counts from 1; 0 is its result.
func (a *Assembly) parameter(method Token, sequence uint32) Token {
	rows := a.children[method]
	for _, row := range rows[:min(len(rows), maxText)] {
		if a.spend(1) && a.meta.Number(row, md.ParamSequence) == sequence {
			return row
		}
	}
	return 0
}

func (s *speller) declareMethod(t Token) {
	r, flags := s.signature(t), s.meta.Number(t, md.MethodFlags)
	first, _, count := methodHead(&r)
	s.put(memberAccess[flags&7])
	s.words(flags, methodFlags)
	s.put(conventions[first&0xf])
	s.element(&r)
	s.marshalling(s.parameter(t, 0))
	s.put(" " + s.name(t))
	s.genericParameters(t)
	s.list(&r, "(", count, ")", func(i uint32) {
		p := s.parameter(t, i+1)
		s.words(s.meta.Number(p, md.ParamFlags), parameterFlags)
		if s.element(&r); p == 0 {
			return
		}
		s.marshalling(p)
		s.put(" " + s.text(p, md.ParamName))
		if value := s.constant(p); value != "" {
			s.put(" = " + value)
		}
	})
	s.constraints(t)
	s.words(s.meta.Number(t, md.MethodImplFlags), implementationFlags)
}

// nativeTypes are the names that UnmanagedType gives them.
var nativeTypes = [256]string{
	2: "Bool", "I1", "U1", "I2", "U2", "I4", "U4", "I8", "U8", "R4", "R8", 15: "Currency", 19: "BStr", "LPStr", "LPWStr", "LPTStr", "ByValTStr",
	25: "IUnknown", "IDispatch", "Struct", "Interface", "SafeArray", "ByValArray", "SysInt", "SysUInt", 34: "VBByRefStr", "AnsiBStr", "TBStr",
	"VariantBool", "FunctionPtr", 40: "AsAny", 42: "LPArray", "LPStruct", "CustomMarshaler", "Error", "IInspectable", "HString", "LPUTF8Str",
}

// marshalling writes how a field or parameter is handed to native code (II.23.4).
func (s *speller) marshalling(t Token) {
	row := s.firstAbout(t, md.FieldMarshal, md.MarshalParent)
	if row == 0 {
		return
	}
	r := s.meta.Blob(row, md.MarshalType)
	kind := r.Byte()
	name := nativeTypes[kind]
	if name == "" {
		name = fmt.Sprintf("%#x", kind)
	} else if strings.HasPrefix(name, "ByVal") {
		name += fmt.Sprintf("[%d]", r.Compressed())
	}
	s.put(" marshal(" + name + ")")
}
