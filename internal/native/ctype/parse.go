package ctype

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

type parser struct {
	lexer
	scope     *Scope
	model     Model
	depth     int
	redefined bool // a record that others may hold has changed
}

// specifiers is what stands before the declarators of one declaration.
type specifiers struct {
	typ     *Type
	typedef bool
	unnamed bool // typ is a struct, union or enum that has no tag yet
	attributes
}

type attributes struct {
	convention       Convention
	format           Format
	noReturn, packed bool
}

func (p *parser) enter() {
	if p.depth++; p.depth > maxDepth {
		p.fail(fmt.Sprintf("the declaration nests more than %d deep", maxDepth), "simplify it")
	}
}

func (p *parser) leave() { p.depth-- }

func (p *parser) declarations() {
	for p.token != "" {
		if p.accept(";") {
			continue
		}
		spec := p.specifiers()
		for more := p.token != ";" && p.token != ""; more; more = p.accept(",") {
			start := p.start
			name, t := p.declarator(spec)
			if name == "" {
				p.failAt(start, "the declaration has no name", "give it one")
			}
			p.nameUnnamed(&spec, name)
			if spec.typedef {
				p.scope.names[name] = entry{typ: Named(name, t)}
			} else {
				p.scope.names[name] = entry{kind: objectEntry, typ: t}
			}
		}
		if p.token != "" {
			p.expect(";")
		}
	}
}

// nameUnnamed gives a tag, made from hint, to a type that was written without one.
func (p *parser) nameUnnamed(spec *specifiers, hint string) {
	if !spec.unnamed {
		return
	}
	spec.unnamed = false
	t := spec.typ.Under()
	delete(p.scope.names, t.baseName())
	t.Name = hint
	for n := 2; ; n++ {
		if _, taken := p.scope.names[t.baseName()]; !taken {
			break
		}
		t.Name = fmt.Sprintf("%s_%d", hint, max(n, len(p.scope.names)))
	}
	p.scope.names[t.baseName()] = entry{typ: t}
}

func (p *parser) specifiers() specifiers {
	var spec specifiers
	var words []string
	start, isConst := p.start, false
	for reading := true; reading; {
		hasType := spec.typ != nil || words != nil
		switch word := p.token; {
		case p.attribute(&spec.attributes):
		case p.accept("const"):
			isConst = true
		case p.accept("typedef"):
			spec.typedef = true
		case isScalarWord(word) && spec.typ == nil:
			words = append(words, p.next())
		case hasType:
			reading = false
		case word == "struct" || word == "union" || word == "enum":
			spec.typ, spec.unnamed = p.tagged()
		case p.atName():
			if spec.typ = p.typeNamed(word); spec.typ == nil {
				p.fail(fmt.Sprintf("unknown type %.40q", word), "declare it first with typedef or struct, or use a type such as int, uint32_t or void *")
			}
			p.next()
		default:
			p.unexpected("start with a type, such as int")
		}
	}
	if words != nil {
		if spec.typ = p.model.scalar(words); spec.typ == nil {
			p.failAt(start, fmt.Sprintf("%.60q is not a type", strings.Join(words, " ")), "remove a word, or add the semicolon that is missing")
		}
	}
	if isConst {
		spec.typ = ConstOf(spec.typ)
	}
	return spec
}

// typeNamed finds a typedef or, as C++ does, a tag.
func (p *parser) typeNamed(word string) *Type {
	switch word {
	case "va_list", "__builtin_va_list": // every convention passes it as one pointer
		return p.model.PointerTo(VoidType())
	case "__WCHAR_TYPE__":
		return p.model.Int(int(p.model.WChar), !p.model.Windows)
	}
	for _, prefix := range [...]string{"", "struct ", "union ", "enum "} {
		if e, ok := p.scope.lookup(prefix + word); ok && e.kind == typeEntry {
			return e.typ
		}
	}
	return nil
}

func isScalarWord(word string) bool {
	switch word {
	case "void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "bool", "_Bool",
		"__int8", "__int16", "__int32", "__int64", "__int128", "__intptr":
		return true
	}
	return false
}

func (m Model) scalar(words []string) *Type {
	slices.Sort(words)
	sign := ""
	if last := words[len(words)-1]; last == "signed" || last == "unsigned" {
		sign, words = last, words[:len(words)-1]
	}
	size := 0
	switch spelling := strings.Join(words, " "); {
	case sign != "" || strings.Contains(spelling, "int"):
	case spelling == "void":
		return VoidType()
	case spelling == "bool" || spelling == "_Bool":
		return BoolType()
	case spelling == "char":
		return CharType()
	case spelling == "float":
		return FloatType(4)
	case spelling == "double":
		return FloatType(8)
	case spelling == "double long":
		return FloatType(int(m.LongDouble))
	}
	switch strings.Join(words, " ") {
	case "char", "__int8":
		size = 1
	case "short", "int short", "__int16":
		size = 2
	case "", "int", "__int32":
		size = 4
	case "long", "int long":
		size = int(m.Long)
	case "long long", "int long long", "__int64":
		size = 8
	case "__int128":
		size = 16
	case "__intptr":
		size = int(m.Pointer)
	default:
		return nil
	}
	return m.Int(size, sign != "unsigned")
}

// attribute reads one word, or one __attribute__, that is not part of the type proper.
func (p *parser) attribute(a *attributes) bool {
	switch p.token {
	case "volatile", "restrict", "__restrict", "__restrict__", "extern", "static", "inline", "__inline",
		"register", "__extension__", "_In_", "_In_opt_", "_Out_", "_Out_opt_", "_Inout_", "_Inout_opt_":
	case "_Noreturn", "__noreturn", "noreturn":
		a.noReturn = true
	case "__packed":
		a.packed = true
	case "__cdecl", "_cdecl", "WINAPIV":
		a.convention = Cdecl
	case "__stdcall", "_stdcall", "WINAPI", "CALLBACK", "APIENTRY", "NTAPI":
		a.convention = Stdcall
	case "__fastcall", "_fastcall":
		a.convention = Fastcall
	case "__thiscall":
		a.convention = Thiscall
	case "__attribute__", "__declspec":
		p.attributeList(a)
		return true
	default:
		return false
	}
	p.next()
	return true
}

func (p *parser) attributeList(a *attributes) {
	doubled := p.next() == "__attribute__"
	if p.expect("("); doubled {
		p.expect("(")
	}
	for more := p.token != ")"; more; more = p.accept(",") {
		start := p.start
		switch word := strings.Trim(p.next(), "_"); word {
		case "noreturn":
			a.noReturn = true
		case "packed":
			a.packed = true
		case "cdecl", "stdcall", "fastcall", "thiscall", "ms_abi", "sysv_abi":
			a.convention = Convention(word)
		case "format":
			a.format = p.formatAttribute()
		case "aligned", "align", "vector_size", "mode", "regparm":
			p.failAt(start, fmt.Sprintf("the attribute %s is not supported", word), "remove it; add padding members to move a field")
		default:
			p.skipGroup()
		}
	}
	if p.expect(")"); doubled {
		p.expect(")")
	}
}

func (p *parser) formatAttribute() (f Format) {
	p.expect("(")
	if style := p.next(); strings.Contains(style, "printf") {
		f.Style = Printf
	} else if strings.Contains(style, "scanf") {
		f.Style = Scanf
	}
	p.expect(",")
	f.Param = int(p.constant()) - 1
	p.expect(",")
	p.constant()
	p.expect(")")
	return f
}

// declarator reads what follows the specifiers. The name may be missing.
func (p *parser) declarator(spec specifiers) (string, *Type) {
	start := p.start
	name, steps := p.derivations(&spec.attributes)
	for p.attribute(&spec.attributes) {
	}
	t := spec.typ
	var function *Type
	for _, step := range steps {
		p.checkDerivation(start, step, t)
		if step.Elem, t = t, step; t.Kind == Func {
			function = t
		}
	}
	if function != nil {
		function.NoReturn, function.Convention = spec.noReturn, spec.convention
		function.Format = formatOf(name, function, spec.format)
	}
	if budget := maxTypeLen; !within(t, maxDepth, &budget) {
		p.failAt(start, "the type is too deeply built", "simplify it")
	}
	return name, t
}

// within reports whether walking t is cheap, so that nothing else needs to check.
func within(t *Type, depth int, budget *int) bool {
	if *budget--; depth == 0 || *budget < 0 {
		return false
	}
	for _, p := range t.Params {
		if !within(p.Type, depth-1, budget) {
			return false
		}
	}
	return t.Elem == nil || within(t.Elem, depth-1, budget)
}

// formatOf keeps a stated format that makes sense, or else trusts a last parameter named format.
func formatOf(name string, function *Type, stated Format) Format {
	isText := func(i int) bool {
		if !function.Variadic || i < 0 || i >= len(function.Params) {
			return false
		}
		to := function.Params[i].Type.Pointee()
		return to != nil && to.Size() == 1
	}
	last := len(function.Params) - 1
	switch {
	case stated.Style != NoFormat && isText(stated.Param):
		return stated
	case !isText(last) || function.Params[last].Name != "format" && function.Params[last].Name != "fmt":
		return Format{}
	case strings.Contains(name, "scanf"):
		return Format{Scanf, last}
	}
	return Format{Printf, last}
}

func (p *parser) checkDerivation(at int, step, elem *Type) {
	under := elem.Under()
	switch {
	case step.Kind == Func && (under.Kind == Func || under.Kind == Array):
		p.failAt(at, "a function cannot return a function or an array", "return a pointer")
	case step.Kind != Array:
	case elem.Size() == 0:
		p.failAt(at, fmt.Sprintf("an array of %s, whose size is unknown", elem), "define that type first, or use pointers")
	case step.Len > maxObject/elem.Size():
		p.failAt(at, "the array is too large", "check its length")
	}
}

// derivations returns the pointers, arrays and functions of a declarator, in
// the order in which they apply to the base type. Each lacks its Elem.
func (p *parser) derivations(a *attributes) (name string, steps []*Type) {
	p.enter()
	defer p.leave()
	for reading := true; reading; {
		switch {
		case len(steps) > maxDepth:
			p.fail("there are too many levels of pointer", "remove some")
		case p.accept("*"), p.accept("&"):
			steps = append(steps, p.model.PointerTo(nil))
		case p.accept("const"):
			steps = append(steps, &Type{Kind: Const})
		default:
			reading = p.attribute(a)
		}
	}
	var inner, suffixes []*Type
	if p.atName() {
		name = p.next()
	} else if p.atGroup() {
		p.next()
		name, inner = p.derivations(a)
		p.expect(")")
	}
	for len(suffixes) <= maxDepth && (p.token == "[" || p.token == "(") {
		if p.next() == "[" {
			suffixes = append(suffixes, p.arraySuffix())
		} else {
			suffixes = append(suffixes, p.parameterList())
		}
	}
	slices.Reverse(suffixes)
	return name, slices.Concat(steps, suffixes, inner)
}

// atGroup tells "(*f)" from a list of parameters.
func (p *parser) atGroup() bool {
	if p.token != "(" {
		return false
	}
	saved := p.lexer
	defer func() { p.lexer = saved }()
	for p.next(); p.attribute(&attributes{}); {
	}
	if p.atName() && p.typeNamed(p.token) == nil {
		p.next()
		return p.accept(")") && p.token == "("
	}
	return p.token == "*" || p.token == "("
}

func (p *parser) arraySuffix() *Type {
	t := &Type{Kind: Array}
	if start := p.start; p.token != "]" {
		if t.Len = p.constant(); t.Len < 0 {
			p.failAt(start, "the array's length is negative", "give a positive length")
		}
	}
	p.expect("]")
	return t
}

func (p *parser) parameterList() *Type {
	function := &Type{Kind: Func}
	seen := map[string]bool{}
	for more := p.token != ")"; more; more = p.accept(",") {
		if function.Variadic = p.accept("..."); function.Variadic {
			break
		}
		start := p.start
		name, t := p.declarator(p.specifiers())
		switch under := t.Under(); {
		case under.Kind == Void && name == "" && function.Params == nil && p.token == ")":
			continue
		case under.Kind == Void:
			p.failAt(start, "a parameter cannot be void", "write void * for a pointer to anything")
		case name != "" && !once(&seen, name):
			p.failAt(start, fmt.Sprintf("two parameters are named %.40q", name), "rename one")
		case under.Kind == Array || under.Kind == Func:
			if under.Kind == Array {
				t = under.Elem
			}
			t = p.model.PointerTo(t)
		}
		function.Params = append(function.Params, Param{name, t})
	}
	p.expect(")")
	return function
}

// orElse returns name, or a numbered stand-in when it is empty.
func orElse(name, stem string, n int) string { return cmp.Or(name, fmt.Sprintf("%s%d", stem, n)) }
