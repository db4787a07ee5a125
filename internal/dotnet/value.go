package dotnet

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	md "rea/internal/dotnet/metadata"
)

// primitiveSizes is by element type, for those with a fixed size.
var primitiveSizes = [256]uint8{elementBool: 1, 2, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8}

// quote spells UTF-16 text as a literal. Halves of pairs, which encrypted strings are full of, are kept as escapes.
func quote(text []byte) string {
	out := append(make([]byte, 0, len(text)/2+2), '"')
	for i := 0; i+1 < len(text); i += 2 {
		r := rune(binary.LittleEndian.Uint16(text[i:]))
		if utf16.IsSurrogate(r) && i+3 < len(text) {
			if whole := utf16.DecodeRune(r, rune(binary.LittleEndian.Uint16(text[i+2:]))); whole != utf8.RuneError {
				r, i = whole, i+2
			}
		}
		switch escape := strings.IndexRune("\"\\\n\r\t", r); {
		case escape >= 0:
			out = append(out, '\\', `"\nrt`[escape])
		case strconv.IsPrint(r):
			out = utf8.AppendRune(out, r)
		case r > 0xffff:
			out = fmt.Appendf(out, `\U%08x`, r)
		default:
			out = fmt.Appendf(out, `\u%04x`, r)
		}
	}
	return string(append(out, '"'))
}

func (a *Assembly) literalBytes(t Token) ([]byte, bool) {
	text, ok := a.meta.Literal(t)
	if !ok {
		a.note("string literals that cannot be read", t)
	}
	return text, ok && a.spend(len(text))
}

// Literal returns the text of a string token.
func (a *Assembly) Literal(t Token) string {
	text, ok := a.literalBytes(t)
	if !ok {
		return "<unreadable " + t.String() + ">"
	}
	units := make([]uint16, len(text)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(text[2*i:])
	}
	return string(utf16.Decode(units))
}

func (a *Assembly) quotedLiteral(t Token) string {
	if text, ok := a.literalBytes(t); ok {
		return quote(text)
	}
	return "<unreadable " + t.String() + ">"
}

// number takes a value of a primitive type, and spells it.
func number(r *md.Reader, element byte) string {
	size := int(primitiveSizes[element])
	bits := r.Uint(size)
	switch {
	case size == 0:
		r.Fail()
		return ""
	case element == elementBool:
		return strconv.FormatBool(bits != 0)
	case element == elementChar && !utf16.IsSurrogate(rune(bits)):
		return strconv.QuoteRune(rune(bits))
	case element == elementFloat32, element == elementFloat64:
		return float(bits, 8*size)
	case element%2 == 0: // the signed types have the even numbers
		return strconv.FormatInt(int64(bits)<<(64-8*size)>>(64-8*size), 10)
	}
	return strconv.FormatUint(bits, 10)
}

func float(bits uint64, size int) string {
	if size == 32 {
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(bits))), 'g', -1, 32)
	}
	return strconv.FormatFloat(math.Float64frombits(bits), 'g', -1, 64)
}

// constant returns the value that the metadata gives a field or parameter, or "".
func (a *Assembly) constant(t Token) string {
	row := a.firstAbout(t, md.Constant, md.ConstantParent)
	if row == 0 {
		return ""
	}
	r, text := a.meta.Blob(row, md.ConstantValue), "null"
	switch element := byte(a.meta.Number(row, md.ConstantType)); {
	case !a.spend(len(r.Rest)):
		r.Fail()
	case element == elementString:
		text = quote(r.Rest)
	case element != elementClass:
		text = number(&r, element)
	}
	if r.Failed {
		a.note("constants that cannot be read", t)
		return "<unreadable " + row.String() + ">"
	}
	return text
}

// fieldData returns the bytes that a field is mapped to, as those that fill an array are.
func (a *Assembly) fieldData(t Token) []byte {
	row := a.firstAbout(t, md.FieldRVA, md.FieldPlaced)
	if row == 0 {
		return nil
	}
	signature := a.signature(t)
	signature.Byte()
	element := signature.Byte()
	size := uint32(primitiveSizes[element])
	if element == elementValueType {
		size = a.meta.Number(a.firstAbout(signature.TypeToken(), md.ClassLayout, md.LayoutParent), md.LayoutSize)
	}
	// Native globals of a mixed-mode file may have no bytes in it.
	data := at(a.img, a.meta.Number(row, md.FieldPlace))
	if data = data[:min(uint64(size), uint64(len(data)))]; !a.spend(len(data)) {
		return nil
	}
	return data
}
