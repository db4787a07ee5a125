package msvc

import "strings"

// typ is a type's text, split where a declarator's name would go.
type typ struct {
	before, after string
	pointer       bool
}

func (t typ) String() string { return t.before + t.after }

// pointerTo returns a pointer or reference to t.
func pointerTo(t typ, mark string) typ {
	if t.after != "" && !t.pointer {
		return typ{t.before + " (" + mark, ")" + t.after, true}
	}
	return typ{t.before + mark, t.after, true}
}

func (p *parser) qualifiers() string {
	i := p.next() - 'A'
	if i > 3 {
		return p.fail()
	}
	return [...]string{"", " const", " volatile", " const volatile"}[i]
}

// modifiers skips __ptr64, __restrict and __unaligned.
func (p *parser) modifiers() {
	p.accept("E")
	p.accept("I")
	p.accept("F")
}

// qualifiedType reads a type that may start with qualifiers, as a result does.
func (p *parser) qualifiedType() typ {
	if p.accept("?") {
		return p.withQualifiers()
	}
	return p.anyType()
}

func (p *parser) withQualifiers() typ {
	qualifiers := p.qualifiers()
	t := p.anyType()
	if !strings.HasSuffix(t.before, qualifiers) {
		t.before += qualifiers
	}
	return t
}

func (p *parser) anyType() typ {
	p.enter()
	defer p.leave()
	switch {
	case p.accept("$$Q"):
		return p.pointer("&&")
	case p.accept("$$T"):
		return typ{before: "std::nullptr_t"}
	case p.accept("$$C"):
		return p.withQualifiers()
	case p.accept("$$B"):
		return p.anyType()
	case p.accept("$$A6"):
		return p.functionType(false)
	case p.accept("W4"):
		return typ{before: p.typeName()}
	case p.accept("_"):
		return p.primitive("JKNQSUWPT", "__int64;unsigned __int64;bool;char8_t;char16_t;char32_t;wchar_t;auto;decltype(auto)")
	}
	if !strings.ContainsRune("TUV?APQRSY", rune(p.peek())) {
		return p.primitive("CDEFGHIJKMNOX", "signed char;char;unsigned char;short;unsigned short;int;unsigned int;long;unsigned long;float;double;long double;void")
	}
	switch c := p.next(); c {
	case 'A':
		return p.pointer("&")
	case 'P', 'Q', 'R', 'S':
		return p.pointer([...]string{"*", "* const", "* volatile", "* const volatile"}[c-'P'])
	case 'Y':
		return p.array()
	}
	return typ{before: p.typeName()}
}

func (p *parser) primitive(codes, names string) typ {
	i := strings.IndexByte(codes, p.next())
	if i < 0 {
		return typ{before: p.fail()}
	}
	return typ{before: strings.Split(names, ";")[i]}
}

func (p *parser) pointer(mark string) typ {
	switch {
	case p.accept("6"):
		return pointerTo(p.functionType(false), mark)
	case p.accept("8"):
		class := p.typeName()
		return pointerTo(p.functionType(true), class+"::"+mark)
	}
	p.modifiers()
	if c := p.peek(); c >= 'Q' && c <= 'T' { // a pointer to a data member
		p.next()
		class := p.typeName()
		return pointerTo(p.anyType(), " "+class+"::"+mark)
	}
	return pointerTo(p.withQualifiers(), mark)
}

func (p *parser) array() typ {
	var bounds string
	for n := p.number(); n > 0 && !p.failed; n-- {
		bounds += "[" + strings.TrimPrefix(p.numberText(), "0") + "]"
	}
	t := p.anyType()
	return typ{before: t.before, after: bounds + t.after}
}

func (p *parser) functionType(member bool) typ {
	result, parameters := p.signature(member)
	return typ{before: result.before, after: parameters + result.after}
}

func (p *parser) signature(member bool) (result typ, parameters string) {
	var qualifiers string
	if member {
		p.modifiers()
		if p.accept("G") {
			qualifiers = " &"
		} else if p.accept("H") {
			qualifiers = " &&"
		}
		qualifiers = p.qualifiers() + qualifiers
	}
	p.next() // the calling convention
	if !p.accept("@") {
		result = p.qualifiedType()
	}
	parameters = "(" + strings.Join(p.parameters(), ", ") + ")" + qualifiers
	if p.accept("_E") {
		parameters += " noexcept"
	} else if !p.accept("Z") {
		p.fail()
	}
	return result, parameters
}

func (p *parser) parameters() (list []string) {
	if p.accept("X") {
		return nil
	}
	for p.until("@") {
		if p.accept("Z") {
			return append(list, "...")
		}
		if p.atDigit() {
			list = append(list, p.recall(p.types))
			continue
		}
		before := len(p.rest)
		text := p.anyType().String()
		if before-len(p.rest) > 1 && len(p.types) < 10 {
			p.types = append(p.types, text)
		}
		list = append(list, text)
	}
	return list
}
