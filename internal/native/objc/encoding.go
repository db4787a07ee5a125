package objc

import (
	"cmp"
	"strconv"
	"strings"
)

// maxNesting bounds the pointers, arrays and structures within one another in a type.
const maxNesting = 32

// decoder reads the runtime's encoding of types.
type decoder struct {
	rest string
	bad  bool
}

// Types returns the types of an encoding as source spells them: for a method,
// its result, self, _cmd and its parameters. It is nil if they cannot be read.
func Types(encoding string) (types []string) {
	d := decoder{rest: encoding}
	for d.rest != "" && !d.bad {
		types = append(types, d.next(0))
		d.digits()
	}
	if d.bad {
		return nil
	}
	return types
}

func (d *decoder) digits() string {
	rest := strings.TrimLeft(d.rest, "0123456789")
	digits := d.rest[:len(d.rest)-len(rest)]
	d.rest = rest
	return digits
}

func (d *decoder) take(prefix string) (ok bool) {
	d.rest, ok = strings.CutPrefix(d.rest, prefix)
	return ok
}

// nested returns what is before the bracket that closes one already taken.
func (d *decoder) nested(open, shut byte) string {
	for i, depth := 0, 1; i < len(d.rest); i++ {
		switch d.rest[i] {
		case open:
			depth++
		case shut:
			if depth--; depth == 0 {
				inside := d.rest[:i]
				d.rest = d.rest[i+1:]
				return inside
			}
		}
	}
	d.bad = true
	return ""
}

func (d *decoder) next(depth int) string {
	if d.bad = d.bad || d.rest == "" || depth > maxNesting; d.bad {
		return ""
	}
	code := d.rest[0]
	d.rest = d.rest[1:]
	if i := strings.IndexByte("cislqCISLQfdDBv*#:?tT", code); i >= 0 {
		return [...]string{
			"char", "int", "short", "int", "long long", "unsigned char", "unsigned int", "unsigned short", "unsigned int", "unsigned long long",
			"float", "double", "long double", "bool", "void", "char *", "Class", "SEL", "void", "__int128", "unsigned __int128",
		}[i]
	}
	switch code {
	case 'r':
		return "const " + d.next(depth+1)
	case 'n', 'N', 'o', 'O', 'R', 'V', 'A':
		return d.next(depth + 1)
	case 'j':
		return "_Complex " + d.next(depth+1)
	case '^':
		return declare(d.next(depth+1), "*")
	case 'b':
		return "unsigned int:" + d.digits()
	case '[':
		length, element := d.digits(), d.next(depth+1)
		d.bad = d.bad || !d.take("]")
		return element + "[" + length + "]"
	case '{':
		name, _, _ := strings.Cut(d.nested('{', '}'), "=")
		return "struct " + name
	case '(':
		name, _, _ := strings.Cut(d.nested('(', ')'), "=")
		return "union " + name
	case '@':
		return d.object()
	}
	d.bad = true
	return ""
}

func (d *decoder) object() (name string) {
	switch {
	case d.take("?"):
		if d.take("<") {
			d.nested('<', '>')
		}
		return "id /* block */"
	case !d.take(`"`):
		return "id"
	}
	name, d.rest, _ = strings.Cut(d.rest, `"`)
	if name == "" || name[0] == '<' {
		return "id" + name
	}
	return name + " *"
}

func declare(typeName, name string) string {
	if strings.HasSuffix(typeName, "*") {
		return typeName + name
	}
	return typeName + " " + name
}

// Declaration returns the method as a header declares it, as in "- (void)greet:(id)a1".
func (m Method) Declaration() string {
	types, labels := Types(m.Types), strings.SplitAfter(m.Selector, ":")
	if len(types) != len(labels)+2 {
		return m.sign() + " " + m.Selector
	}
	for i, t := range types[3:] {
		labels[i] += "(" + t + ")a" + strconv.Itoa(i+1)
	}
	return m.sign() + " (" + types[0] + ")" + strings.TrimSpace(strings.Join(labels, " "))
}

// Declaration returns the variable as a header declares it. Swift's have no type.
func (v Ivar) Declaration() string {
	if types := Types(v.Type); len(types) == 1 {
		return declare(types[0], v.Name)
	}
	return v.Name
}

// Declaration returns the property as a header declares it.
func (p Property) Declaration() string {
	var attributes []string
	text := p.Name
	for attribute := range strings.SplitSeq(p.Attributes, ",") {
		switch code := cmp.Or(attribute, " ")[0]; code {
		case 'T':
			if types := Types(attribute[1:]); len(types) == 1 {
				text = declare(types[0], p.Name)
			}
		case 'G':
			attributes = append(attributes, "getter="+attribute[1:])
		case 'S':
			attributes = append(attributes, "setter="+attribute[1:])
		case 'R', 'C', '&', 'N', 'W':
			attributes = append(attributes, [...]string{"readonly", "copy", "strong", "nonatomic", "weak"}[strings.IndexByte("RC&NW", code)])
		}
	}
	if attributes == nil {
		return "@property " + text
	}
	return "@property (" + strings.Join(attributes, ", ") + ") " + text
}
