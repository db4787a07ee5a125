package ctype

import "strings"

// FormatStyle is the language of a format string.
type FormatStyle uint8

// The styles of format string.
const (
	NoFormat FormatStyle = iota
	Printf
	Scanf
)

// Format says which parameter of a variadic function describes the rest.
type Format struct {
	Style FormatStyle
	Param int // counted from 0
}

// maxFormatArguments bounds a position such as %99999$d.
const maxFormatArguments = 128

// FormatArguments returns the types of the variadic arguments that a format
// string calls for. It is not ok when the string has a conversion it does not
// know; the types are then those of the arguments before it.
func (m Model) FormatArguments(style FormatStyle, format string) (args []*Type, ok bool) {
	f := formatReader{model: m, rest: format, scan: style == Scanf}
	for ok = true; ok; ok = f.conversion() {
		var more bool
		if _, f.rest, more = strings.Cut(f.rest, "%"); !more {
			break
		}
	}
	for i, t := range f.args {
		if t == nil {
			return f.args[:i], false
		}
	}
	return f.args, ok
}

type formatReader struct {
	model Model
	rest  string
	scan  bool
	args  []*Type
}

func (f *formatReader) take(prefix string) (found bool) {
	f.rest, found = strings.CutPrefix(f.rest, prefix)
	return found
}

// position reads "3$", and returns 0 when there is none.
func (f *formatReader) position() int {
	n, i := 0, 0
	for ; i < len(f.rest) && isDigit(f.rest[i]) && n <= maxFormatArguments; i++ {
		n = n*10 + int(f.rest[i]-'0')
	}
	if n == 0 || n > maxFormatArguments || !strings.HasPrefix(f.rest[i:], "$") {
		return 0
	}
	f.rest = f.rest[i+1:]
	return n
}

func (f *formatReader) add(position int, t *Type) {
	if position == 0 {
		position = len(f.args) + 1
	}
	for len(f.args) < position {
		f.args = append(f.args, nil)
	}
	f.args[position-1] = t
}

func (f *formatReader) width() {
	if !f.scan && f.take("*") {
		f.add(f.position(), f.model.Int(4, true))
	}
	f.rest = strings.TrimLeft(f.rest, "0123456789")
}

func (f *formatReader) conversion() bool {
	position := f.position()
	skipped := f.scan && f.take("*")
	f.rest = strings.TrimLeft(f.rest, "-+ #0'")
	f.width()
	if f.take(".") {
		f.width()
	}
	allocates := f.scan && f.take("m")
	length := ""
	for _, l := range [...]string{"hh", "ll", "I64", "I32", "h", "l", "L", "q", "j", "z", "Z", "t", "I", "w"} {
		if f.take(l) {
			length = l
			break
		}
	}
	if f.rest == "" || len(f.args) >= maxFormatArguments {
		return false
	}
	verb := f.rest[0]
	f.rest = f.rest[1:]
	if verb == '%' || verb == 'm' && !f.scan {
		return true
	}
	if verb == '[' && f.scan {
		f.take("^")
		f.take("]")
		_, f.rest, _ = strings.Cut(f.rest, "]")
		verb = 's'
	}
	t := f.argument(verb, length)
	if t != nil && allocates {
		t = f.model.PointerTo(t)
	}
	if t != nil && !skipped {
		f.add(position, t)
	}
	return t != nil
}

func (f *formatReader) argument(verb byte, length string) *Type {
	m := f.model
	var t *Type
	switch verb {
	case 'd', 'i', 'u', 'o', 'x', 'X', 'b', 'n':
		size := f.integerSize(length)
		if !f.scan && verb != 'n' {
			size = max(size, 4)
		}
		t = m.Int(size, verb == 'd' || verb == 'i' || verb == 'n')
	case 'f', 'F', 'e', 'E', 'g', 'G', 'a', 'A':
		switch {
		case length == "L":
			t = FloatType(int(m.LongDouble))
		case f.scan && length != "l":
			t = FloatType(4)
		default:
			t = FloatType(8)
		}
	case 'p':
		t = m.PointerTo(VoidType())
	case 'c', 'C', 's', 'S':
		t = CharType()
		if length == "l" || length == "w" || verb < 'a' {
			t = Named("wchar_t", m.Int(int(m.WChar), !m.Windows))
		}
		if !f.scan && verb|0x20 == 'c' {
			t = m.Int(4, true)
		} else if !f.scan {
			t = m.PointerTo(ConstOf(t))
		}
	default:
		return nil
	}
	if f.scan || verb == 'n' {
		return m.PointerTo(t)
	}
	return t
}

func (f *formatReader) integerSize(length string) int {
	switch length {
	case "hh":
		return 1
	case "h":
		return 2
	case "l":
		return int(f.model.Long)
	case "ll", "L", "q", "j", "I64":
		return 8
	case "z", "Z", "t", "I":
		return int(f.model.Pointer)
	}
	return 4
}
