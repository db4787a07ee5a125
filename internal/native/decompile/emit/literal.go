package emit

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/decompile/syntax"
	"rea/internal/native/ir"
)

// number returns the literal for n, with the type that C gives it.
func (e *emitter) number(n int64) *expr {
	x := &expr{Kind: syntax.Number, Int: n, Text: strconv.FormatInt(n, 10), Type: e.types.Int(4, true)}
	switch {
	case n == math.MinInt64:
		x.Text, x.Type = "(-0x7fffffffffffffff - 1)", e.types.Int(8, true)
	case n > 0 && looksLikeBits(uint64(n)):
		return e.hex(uint64(n))
	case n > math.MaxInt32 || n <= math.MinInt32:
		x.Type = e.types.Int(8, true)
	}
	return x
}

// NumberText spells a number in the base that suits it.
func NumberText(n int64) string {
	if n > 0 && looksLikeBits(uint64(n)) {
		return "0x" + strconv.FormatInt(n, 16)
	}
	return strconv.FormatInt(n, 10)
}

func (e *emitter) unsigned(n uint64) *expr {
	if n > math.MaxInt64 {
		return e.hex(n)
	}
	return e.number(int64(n))
}

func (e *emitter) hex(n uint64) *expr {
	x := &expr{Kind: syntax.Number, Int: int64(n), Text: "0x" + strconv.FormatUint(n, 16)}
	switch {
	case n < 10:
		return e.number(int64(n))
	case n <= math.MaxInt32:
		x.Type = e.types.Int(4, true)
	case n <= math.MaxUint32:
		x.Type = e.types.Int(4, false)
	default:
		x.Type = e.types.Int(8, n <= math.MaxInt64)
	}
	return x
}

// looksLikeBits reports whether a number is rounder, or less arbitrary, in hexadecimal.
func looksLikeBits(n uint64) bool {
	switch {
	case n <= 4096, n%1000 == 0, n%1000 < 10 && n > 999999, (n+1)%1000 == 0:
		return false
	case n < 1<<24:
		return bits.TrailingZeros64(n) >= 8 || bits.TrailingZeros64(^n) >= 8
	}
	return true
}

// constant returns the literal whose value is v read with that sign.
func (e *emitter) constant(v *ssa.Value, signed bool) *expr {
	if signed {
		return e.number(v.Int())
	}
	return e.unsigned(v.Imm)
}

// bitsOf returns a literal for v where only its bits count: small negative numbers keep their sign.
func (e *emitter) bitsOf(v *ssa.Value) *expr {
	n := v.Int()
	return e.constant(v, n > -1<<16 && v.Size >= 4 || n == -1 || n < 0 && n%1000 == 0)
}

// mask returns a literal for an operand of a bitwise operator.
func (e *emitter) mask(v *ssa.Value, and bool) *expr {
	if inverse := ^v.Imm & ir.Mask(v.Size); and && inverse < v.Imm && inverse <= math.MaxInt32 && (inverse < 1<<16 && v.Size >= 4 || bits.OnesCount64(inverse) <= 2) {
		return syntax.New(syntax.Unary, "~", e.types.Int(4, true), e.hex(inverse))
	}
	if v.Size == 1 && and && (v.Imm == 31 || v.Imm == 63) {
		return e.unsigned(v.Imm) // most often the amount of a shift
	}
	return e.hex(v.Imm)
}

// character returns a literal as a character, if it is an ordinary one.
func character(x *expr) *expr {
	if x.Kind != syntax.Number || (x.Int < ' ' || x.Int > '~') && x.Int != '\n' && x.Int != '\t' && x.Int != '\r' {
		return x
	}
	c := *x
	c.Text = strconv.QuoteRune(rune(x.Int))
	return &c
}

// typedConstant returns the literal for v where one of that integer type is expected.
func (e *emitter) typedConstant(v *ssa.Value, t *ctype.Type) *expr {
	u := t.Under()
	if u.Kind == ctype.Bool && v.Imm <= 1 {
		e.Enums = append(e.Enums, t)
		return &expr{Kind: syntax.Word, Text: strconv.FormatBool(v.Imm == 1), Type: t}
	}
	if u.Kind == ctype.Enum {
		if name, ok := u.ValueName(v.Int()); ok && v.Size <= 4 {
			e.Enums = append(e.Enums, t)
			return &expr{Kind: syntax.Word, Text: name, Type: e.types.Int(4, true)}
		}
	}
	x := e.constant(v, u.Signed && (v.Int() > -1<<16 || v.Int()%1000 == 0) || v.Size == 8 && v.Int() == -1)
	if u.Name == "char" && v.Imm >= ' ' || v.Size == 1 && v.Imm == '\n' {
		return character(x)
	}
	return x
}

func (e *emitter) floatConstant(v *ssa.Value) *expr {
	t, suffix := ctype.FloatType(int(v.Size)), ""
	f := math.Float64frombits(v.Imm)
	if v.Size == 4 {
		f, suffix = float64(math.Float32frombits(uint32(v.Imm))), "f"
	}
	switch {
	case math.IsNaN(f):
		return e.helper("as_float", v.Size, t, e.hex(v.Imm))
	case math.IsInf(f, 1):
		return callTo("__builtin_inf"+suffix, 0, t)
	case math.IsInf(f, -1):
		return syntax.New(syntax.Unary, "-", t, callTo("__builtin_inf"+suffix, 0, t))
	}
	return &expr{Kind: syntax.Number, Text: FloatText(f, int(v.Size)), Type: t}
}

// FloatText spells a finite float of a size so that it reads back the same.
func FloatText(f float64, size int) string {
	format := byte('g')
	if abs := math.Abs(f); abs >= 1 && abs < 1e15 {
		format = 'f'
	}
	text := strconv.FormatFloat(f, format, -1, 8*size)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	if size == 4 {
		text += "f"
	}
	return text
}

// Quote spells text as a C string.
func Quote(text string, wide bool) string {
	var b strings.Builder
	if wide {
		b.WriteByte('u')
	}
	b.WriteByte('"')
	for i, r := range text {
		size := utf8.RuneLen(r)
		switch at := strings.IndexRune("\"\\\n\t\r\a\b\f\v", r); {
		case at >= 0:
			b.WriteByte('\\')
			b.WriteByte(`"\ntrabfv`[at])
		case r == 0 && (i+1 == len(text) || text[i+1] < '0' || text[i+1] > '7'):
			b.WriteString(`\0`)
		case r == '?' && i > 0 && text[i-1] == '?':
			b.WriteString(`\?`)
		case r != utf8.RuneError && unicode.IsPrint(r):
			b.WriteRune(r)
		case wide && r >= 0xa0:
			fmt.Fprintf(&b, `\U%08x`, r)
		default:
			if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
				size = 1
			}
			for _, c := range []byte(text[i : i+size]) {
				fmt.Fprintf(&b, `\%03o`, c)
			}
		}
	}
	b.WriteByte('"')
	return b.String()
}

// withText adds a comment to a number whose bytes are all text, as when a short string is compared at once.
func (e *emitter) withText(x *expr, c *ssa.Value) *expr {
	text := binary.LittleEndian.AppendUint64(nil, c.Imm)[:c.Size]
	letters := 0
	for _, b := range text {
		if b < ' ' || b > '~' || strings.IndexByte(`*"\`, b) >= 0 {
			return x
		}
		if unicode.IsLetter(rune(b)) {
			letters++
		}
	}
	if letters < 2 || c.Size < 4 && !e.IsGo() {
		return x
	}
	x = e.hex(c.Imm)
	x.Text += ` /* "` + string(text) + `" */`
	return x
}
