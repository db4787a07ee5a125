// Package msvc demangles the names that Microsoft's C++ compiler gives to
// functions and data. It prints them as the Itanium demangler does, with no
// access, calling convention or return type, so that all names read alike.
package msvc

import (
	"slices"
	"strconv"
	"strings"
)

// Limits on one name: how deep its types nest, and all the text made on the way.
const (
	maxDepth = 64
	maxWork  = 256 << 10
)

// Demangle returns the qualified name and, for a function, its parameter list
// with any qualifiers. It reports false for a name that it cannot read.
func Demangle(mangled string) (name, parameters string, ok bool) {
	p := parser{rest: mangled}
	name, parameters = p.symbol()
	if p.failed || p.rest != "" {
		return "", "", false
	}
	return name, parameters, true
}

// parser consumes a name. After a failure nothing is left, so every loop ends.
type parser struct {
	rest   string
	failed bool
	depth  int
	work   int
	memory
}

// memory holds what a digit can refer back to.
type memory struct{ names, types []string }

func (p *parser) fail() string {
	p.failed, p.rest = true, ""
	return ""
}

func (p *parser) accept(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

func (p *parser) peek() byte {
	if p.rest == "" {
		return 0
	}
	return p.rest[0]
}

func (p *parser) next() byte {
	c := p.peek()
	if c == 0 {
		p.fail()
	} else {
		p.rest = p.rest[1:]
	}
	return c
}

func (p *parser) atDigit() bool { return p.peek() >= '0' && p.peek() <= '9' }

// until reports whether a list goes on, and consumes its terminator if not.
func (p *parser) until(end string) bool { return !p.failed && !p.accept(end) }

func (p *parser) enter() {
	if p.depth++; p.depth > maxDepth {
		p.fail()
	}
}

func (p *parser) leave() { p.depth-- }

// recall returns the entry of list that the next digit picks.
func (p *parser) recall(list []string) string {
	i := int(p.next() - '0')
	if i >= len(list) {
		return p.fail()
	}
	if p.work += len(list[i]); p.work > maxWork {
		return p.fail()
	}
	return list[i]
}

func (p *parser) remember(name string) string {
	if len(p.names) < 10 && !slices.Contains(p.names, name) {
		p.names = append(p.names, name)
	}
	return name
}

func (p *parser) number() int64 {
	sign := int64(1)
	if p.accept("?") {
		sign = -1
	}
	if p.atDigit() {
		return sign * int64(p.next()-'0'+1)
	}
	var n int64
	for p.until("@") {
		digit := p.next() - 'A'
		if digit > 15 {
			p.fail()
		}
		n = n<<4 | int64(digit)
	}
	return sign * n
}

func (p *parser) numberText() string { return strconv.FormatInt(p.number(), 10) }

// Placeholders in a name for what is only known later.
const (
	ownClass   = "\x00"
	returnType = "\x01"
)

func (p *parser) symbol() (name, parameters string) {
	p.enter()
	defer p.leave()
	switch {
	case !p.accept("?"):
		return p.fail(), ""
	case p.accept("?_R0"):
		name = p.qualifiedType().String() + " `RTTI Type Descriptor'"
		p.accept("@8")
		return name, ""
	case p.accept("?$"):
		name = p.template()
	case p.accept("?"):
		name = p.operator()
	default:
		name = p.part()
	}
	name = p.scoped(name)
	switch kind := p.next(); {
	case kind >= '0' && kind <= '4':
		if t := p.anyType(); t.pointer {
			p.modifiers()
		}
		p.qualifiers()
	case kind == '6' || kind == '7':
		for p.qualifiers(); p.until("@"); {
			name += "{for `" + p.typeName() + "'}"
		}
	case kind == '8' || kind == '9':
	case kind >= 'A' && kind <= 'Z' || kind == '$':
		var result typ
		result, parameters = p.signature(p.functionClass(kind))
		name = strings.ReplaceAll(name, returnType, result.String())
	default:
		p.fail()
	}
	if strings.ContainsAny(name, ownClass+returnType) {
		p.fail()
	}
	return name, parameters
}

// functionClass skips a thunk's adjustments, and reports whether the function has a this.
func (p *parser) functionClass(kind byte) (member bool) {
	adjustments, group := 0, (kind-'A')%8/2
	switch {
	case kind == '$' && p.accept("R"):
		p.next()
		adjustments = 4
	case kind == '$':
		p.next()
		adjustments = 2
	case kind >= 'Y' || group == 1:
		return false
	case group == 3:
		adjustments = 1
	}
	for range adjustments {
		p.number()
	}
	return true
}

// scoped reads the scopes around name, which come innermost first.
func (p *parser) scoped(name string) string {
	for p.until("@") {
		scope := p.part()
		name = scope + "::" + strings.Replace(name, ownClass, scope, 1)
	}
	return name
}

func (p *parser) typeName() string { return p.scoped(p.part()) }

func (p *parser) part() string {
	switch {
	case p.atDigit():
		return p.recall(p.names)
	case p.accept("?$"):
		return p.remember(p.template())
	case p.accept("?A0x"):
		p.identifier()
		return p.remember("(anonymous namespace)")
	case p.accept("?"):
		block := p.numberText()
		if !p.accept("?") {
			return p.fail()
		}
		name, parameters := p.symbol()
		return "`" + name + parameters + "'::`" + block + "'"
	}
	return p.remember(p.identifier())
}

func (p *parser) identifier() string {
	name, rest, ok := strings.Cut(p.rest, "@")
	if !ok || name == "" || strings.ContainsAny(name, ownClass+returnType) {
		return p.fail()
	}
	p.rest = rest
	return name
}

// template reads a name and its arguments, which refer back only to each other.
func (p *parser) template() string {
	p.enter()
	outer := p.memory
	p.memory = memory{}
	defer func() { p.memory = outer; p.leave() }()
	var name string
	if p.accept("?") {
		name = p.operator()
	} else {
		name = p.remember(p.identifier())
	}
	var arguments []string
	for p.until("@") {
		switch {
		case p.accept("$$V"), p.accept("$$$V"), p.accept("$$Z"), p.accept("$S"): // an empty pack
		case p.accept("$0"):
			arguments = append(arguments, p.numberText())
		case p.accept("$1"):
			target, _ := p.symbol()
			p.remember(target[strings.LastIndexByte(target, ':')+1:])
			arguments = append(arguments, "&"+target)
		default:
			arguments = append(arguments, p.anyType().String())
		}
	}
	return name + "<" + strings.Join(arguments, ", ") + ">"
}

// The operators, in the order of their codes: 0 to 9, then A to Z.
const (
	plainOperators = ownClass + ";~" + ownClass + ";operator new;operator delete;=;>>;<<;!;==;!=;[];operator " + returnType +
		";->;*;++;--;-;+;&;->*;/;%;<;<=;>;>=;,;();~;^;|;&&;||;*=;+=;-="
	underscoreOperators = "/=;%=;>>=;<<=;&=;|=;^=;`vftable';`vbtable';`vcall';`typeof';`local static guard';;`vbase dtor';" +
		"`vector deleting dtor';`default ctor closure';`scalar deleting dtor';`vector ctor iterator';`vector dtor iterator';" +
		"`vector vbase ctor iterator';`virtual displacement map';`eh vector ctor iterator';`eh vector dtor iterator';" +
		"`eh vector vbase ctor iterator';`copy ctor closure';;;;`local vftable';`local vftable ctor closure';operator new[];operator delete[];;;;"
)

func (p *parser) operator() string {
	table := plainOperators
	switch {
	case p.accept("_R1"):
		return "`RTTI Base Class Descriptor at (" + strings.Join([]string{p.numberText(), p.numberText(), p.numberText(), p.numberText()}, ", ") + ")'"
	case p.accept("_R2"):
		return "`RTTI Base Class Array'"
	case p.accept("_R3"):
		return "`RTTI Class Hierarchy Descriptor'"
	case p.accept("_R4"):
		return "`RTTI Complete Object Locator'"
	case p.accept("__E"):
		return "`dynamic initializer for '" + p.part() + "''"
	case p.accept("__F"):
		return "`dynamic atexit destructor for '" + p.part() + "''"
	case p.accept("__M"):
		return "operator<=>"
	case p.accept("_"):
		table = underscoreOperators
	}
	i := strings.IndexByte("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", p.next())
	if i < 0 {
		return p.fail()
	}
	switch name := strings.Split(table, ";")[i]; {
	case name == "":
		return p.fail()
	case strings.ContainsAny(name, "`o"+ownClass):
		return name
	default:
		return "operator" + name
	}
}
