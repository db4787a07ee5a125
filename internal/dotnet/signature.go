package dotnet

import (
	"fmt"
	"strconv"

	md "rea/internal/dotnet/metadata"
)

// Limits on one name or signature, which may refer to itself.
const (
	maxDepth = 64
	maxText  = 4096
)

// The element types of II.23.1.16 that are not in primitives.
const (
	elementBool      = 0x02
	elementChar      = 0x03
	elementInt32     = 0x08
	elementFloat32   = 0x0c
	elementFloat64   = 0x0d
	elementString    = 0x0e
	elementPointer   = 0x0f
	elementByRef     = 0x10
	elementValueType = 0x11
	elementClass     = 0x12
	elementVar       = 0x13
	elementArray     = 0x14
	elementGeneric   = 0x15
	elementFunction  = 0x1b
	elementObject    = 0x1c
	elementVector    = 0x1d
	elementMethodVar = 0x1e
	elementRequired  = 0x1f
	elementOptional  = 0x20
	elementSentinel  = 0x41
	elementPinned    = 0x45
)

// The first byte of a signature.
const (
	signatureField    = 0x06
	signatureLocals   = 0x07
	signatureGeneric  = 0x10
	signatureInstance = 0x20
)

var primitives = [256]string{
	0x01: "void", "bool", "char", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64", "string",
	0x16: "typedref", 0x18: "native int", "native uint", 0x1c: "object",
}

var conventions = [16]string{1: "unmanaged cdecl ", "unmanaged stdcall ", "unmanaged thiscall ", "unmanaged fastcall ", "vararg ", 9: "unmanaged "}

// scope says whose generic parameters !0 and !!0 are. With none, they keep their numbers.
type scope struct{ typ, method Token }

func (a *Assembly) scopeOf(t Token) (s scope) {
	if s.typ = t; t.Table() != md.TypeDef {
		s = scope{a.owner(t), t}
	}
	if a.generics(s.typ) == nil && a.generics(s.method) == nil {
		return scope{}
	}
	return s
}

func (a *Assembly) generics(t Token) []Token { return a.about(t, md.GenericParam, md.GenericOwner) }

// speller writes types and members as ILAsm does, without its "class", "valuetype" and [assembly].
type speller struct {
	*Assembly
	scope
	out    []byte
	depth  int
	failed bool
}

// spell returns what write makes. subject is blamed if that fails.
func (a *Assembly) spell(subject Token, in scope, write func(*speller)) string {
	s := speller{Assembly: a, scope: in, out: make([]byte, 0, 128)}
	if write(&s); s.failed {
		a.note("signatures or tokens that cannot be read in full", subject)
		s.out = append(s.out, "<unreadable "+subject.String()+">"...)
	}
	return string(s.out)
}

func (s *speller) put(text string) {
	if s.failed = s.failed || len(s.out) > maxText || !s.spend(len(text)); !s.failed {
		s.out = append(s.out, text...)
	}
}

// enter guards a step of recursion, which leave ends.
func (s *speller) enter() bool {
	s.depth++
	s.failed = s.failed || s.depth > maxDepth
	return !s.failed
}

func (s *speller) leave() { s.depth-- }

func (s *speller) typeName(t Token) {
	defer s.leave()
	if s.failed = s.failed || !s.meta.Has(t); !s.enter() {
		return
	}
	switch t.Table() {
	case md.TypeDef, md.TypeRef:
		outer := s.owner(t)
		if t.Table() == md.TypeRef {
			outer = s.meta.Ref(t, md.TypeScope)
		}
		if outer.Table() == t.Table() {
			s.typeName(outer)
			s.put("/")
		}
		if namespace := s.text(t, md.TypeNamespace); namespace != "" {
			s.put(namespace)
			s.put(".")
		}
		s.put(s.name(t))
	case md.TypeSpec:
		s.element(new(s.signature(t)))
	case md.ModuleRef:
		s.put("[.module " + s.text(t, md.OnlyColumn) + "]")
	default:
		s.failed = true
	}
}

// element writes one type of a signature (II.23.2.12).
func (s *speller) element(r *md.Reader) {
	defer s.leave()
	if !s.enter() {
		return
	}
	switch kind := r.Byte(); kind {
	case elementPointer:
		s.suffixed(r, "*")
	case elementByRef:
		s.suffixed(r, "&")
	case elementVector:
		s.suffixed(r, "[]")
	case elementPinned:
		s.suffixed(r, " pinned")
	case elementValueType, elementClass:
		s.typeName(r.TypeToken())
	case elementVar:
		s.variable("!", s.typ, r.Compressed())
	case elementMethodVar:
		s.variable("!!", s.method, r.Compressed())
	case elementArray:
		s.element(r)
		s.shape(r)
	case elementGeneric:
		s.element(r)
		s.list(r, "<", r.Compressed(), ">", nil)
	case elementFunction:
		s.put("method ")
		s.function(r, func(uint32) { s.put("*") })
	case elementRequired, elementOptional:
		modifier := r.TypeToken()
		s.suffixed(r, [...]string{" modreq(", " modopt("}[kind-elementRequired])
		s.typeName(modifier)
		s.put(")")
	case elementSentinel:
		s.put("..., ")
		s.element(r)
	default:
		s.put(primitives[kind])
		s.failed = s.failed || primitives[kind] == ""
	}
	s.failed = s.failed || r.Failed
}

func (s *speller) suffixed(r *md.Reader, suffix string) {
	s.element(r)
	s.put(suffix)
}

func (s *speller) variable(mark string, owner Token, number uint32) {
	s.put(mark)
	for _, p := range s.generics(owner) {
		if s.meta.Number(p, md.GenericNumber) == number {
			s.put(s.text(p, md.GenericName))
			return
		}
	}
	s.put(strconv.Itoa(int(number)))
}

// shape writes an array's dimensions (II.23.2.13).
func (s *speller) shape(r *md.Reader) {
	const maxRank = 32
	var sizes [maxRank]uint32
	rank, sized := r.Compressed(), r.Compressed()
	if rank > maxRank || sized > rank {
		r.Fail()
		return
	}
	for i := range sized {
		sizes[i] = r.Compressed()
	}
	bounded := r.Compressed()
	s.put("[")
	for i := range rank {
		if i > 0 {
			s.put(",")
		}
		low := int64(0)
		if i < bounded {
			low = int64(r.Signed())
			s.put(fmt.Sprintf("%d...", low))
		}
		if i < sized && i < bounded {
			s.put(strconv.FormatInt(low+int64(sizes[i])-1, 10))
		} else if i < sized {
			s.put(strconv.Itoa(int(sizes[i])))
		}
	}
	s.put("]")
}

// list writes count types between two brackets. item, if given, writes each in place of element.
func (s *speller) list(r *md.Reader, open string, count uint32, end string, item func(i uint32)) {
	s.put(open)
	for i := uint32(0); i < count && !s.failed; i++ {
		if i > 0 {
			s.put(", ")
		}
		if item != nil {
			item(i)
		} else {
			s.element(r)
		}
	}
	s.put(end)
}

// methodHead takes what comes before a method's return type (II.23.2.1).
func methodHead(r *md.Reader) (first byte, arity, parameters uint32) {
	if first = r.Byte(); first&signatureGeneric != 0 {
		arity = r.Compressed()
	}
	return first, arity, r.Compressed()
}

// function writes the signature of a method, with what name writes before its parameters.
func (s *speller) function(r *md.Reader, name func(arity uint32)) {
	first, arity, count := methodHead(r)
	if first&signatureInstance != 0 {
		s.put("instance ")
	}
	s.put(conventions[first&0xf])
	s.suffixed(r, " ")
	name(arity)
	s.list(r, "(", count, ")", nil)
}

// member writes a method or a field, or a reference to one, as an operand.
func (s *speller) member(t Token) {
	var arguments *md.Reader
	if t.Table() == md.MethodSpec {
		arguments, t = new(s.meta.Blob(t, md.SpecArguments)), s.meta.Ref(t, md.SpecMethod)
	}
	r, caller := s.signature(t), s.scope
	s.scope = scope{} // the signature is in terms of the member's own generic parameters
	name := func(arity uint32) {
		s.scope = caller
		if parent := s.parent(t); parent != 0 {
			s.typeName(parent)
			s.put("::")
		}
		if s.put(s.name(t)); arguments != nil {
			arguments.Byte()
			s.list(arguments, "<", arguments.Compressed(), ">", nil)
		} else if arity > 0 {
			s.put(fmt.Sprintf("<[%d]>", arity))
		}
		s.scope = scope{}
	}
	if r.Skip(signatureField) {
		s.suffixed(&r, " ")
		name(0)
	} else {
		s.function(&r, name)
	}
	s.scope = caller
}

// describe spells any token that an instruction can hold, but a string.
func (a *Assembly) describe(t Token, in scope) string {
	if text, ok := a.names[t]; ok && in == (scope{}) && a.spend(len(text)) {
		return text
	}
	text := a.spell(t, in, func(s *speller) {
		switch t.Table() {
		case md.MethodDef, md.Field, md.MemberRef, md.MethodSpec:
			s.member(t)
		case md.StandAloneSig:
			s.function(new(a.signature(t)), func(uint32) {})
		default:
			s.typeName(t)
		}
	})
	if in == (scope{}) {
		a.names[t] = text
	}
	return text
}

// FullName returns the name of a type, or Type::Name for a member, with no signature or type arguments.
func (a *Assembly) FullName(t Token) string {
	switch t = a.Definition(t); t.Table() {
	case md.MethodDef, md.Field, md.MemberRef, md.Property, md.Event:
		if parent := a.parent(t); parent != 0 {
			return a.describe(a.generic(parent), scope{}) + "::" + a.name(t)
		}
		return a.name(t)
	}
	return a.describe(a.generic(t), scope{})
}

// parameterTypes returns a method's parameters as "(int32, string)".
func (a *Assembly) parameterTypes(t Token, in scope) string {
	return a.spell(t, in, func(s *speller) {
		r := a.signature(t)
		_, _, count := methodHead(&r)
		s.element(&r)
		s.out = s.out[:0]
		s.list(&r, "(", count, ")", nil)
	})
}

// Label names a member and tells it from its overloads: Type::Name(int32, string).
func (a *Assembly) Label(t Token) string {
	t = a.Definition(t)
	if r := a.signature(t); t.Table() == md.MethodDef || t.Table() == md.MemberRef && !r.Skip(signatureField) {
		return a.FullName(t) + a.parameterTypes(t, a.scopeOf(t))
	}
	return a.FullName(t)
}
