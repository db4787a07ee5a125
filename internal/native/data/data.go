// Package data reads a program's variables and tables as values of C types, as
// they are once the loader is done.
package data

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"rea/internal/native/ctype"
	"rea/internal/native/image"
	"rea/internal/native/isa"
	"rea/internal/native/program"
)

const (
	maxValue  = 4 << 10 // bytes of text, past which a value's members are left out
	maxString = 200     // bytes shown of one string
)

// Reader reads one program. It is not for concurrent use.
type Reader struct {
	Image    *image.Image
	Analysis *program.Analysis
	Arch     isa.Arch // or nil, if the code cannot be read
	// Name returns what to call an address.
	Name func(addr uint64) string
	// String returns the text that a reference points at.
	String func(program.Ref) (program.String, bool)

	zeros, cut bool
}

// Limitations says what is to be known of the values read so far.
func (r *Reader) Limitations() (all []string) {
	if r.zeros {
		all = append(all, "some of it is not in the file: it starts as zeros, and the code that xrefs lists fills it in")
	}
	if r.cut {
		all = append(all, "what ends in … is cut short; read it from its own address")
	}
	return all
}

// Elements returns the rows in which to show t. An array of char is one row, as text.
func Elements(t *ctype.Type) (element *ctype.Type, count uint64) {
	if u := t.Under(); u.Kind == ctype.Array && !isText(u) {
		return u.Elem, uint64(u.Len)
	}
	return t, 1
}

func isText(array *ctype.Type) bool {
	element := array.Elem.Under()
	return element.Kind == ctype.Integer && element.Name == "char"
}

// Spell returns t in C, with the members of a structure that was given no tag.
func Spell(t *ctype.Type) string {
	element, _ := Elements(t)
	if !element.IsRecord() || element.Kind == ctype.Typedef || !strings.HasPrefix(element.Under().Name, "anon") {
		return t.String()
	}
	var members strings.Builder
	for _, f := range element.Under().Fields {
		if members.WriteString(f.Type.Declare(f.Name)); f.Bits != 0 {
			fmt.Fprintf(&members, " : %d", f.Bits)
		}
		members.WriteString("; ")
	}
	return strings.Replace(t.String(), element.Under().Name, "{ "+members.String()+"}", 1)
}

// Extent returns how many bytes are loaded from addr on, without a gap.
func (r *Reader) Extent(addr uint64) uint64 {
	end := addr
	for region := r.Image.RegionAt(end); region != nil && region.End > end; region = r.Image.RegionAt(end) {
		end = region.End
	}
	return end - addr
}

// bytes returns size bytes, which must be few and within the Extent.
func (r *Reader) bytes(addr uint64, size int64) []byte {
	out := make([]byte, size)
	for done := 0; done < len(out); {
		n := copy(out[done:], r.Image.Bytes(addr+uint64(done)))
		r.zeros = r.zeros || n == 0
		done += max(n, 1)
	}
	return out
}

// number reads size bytes in the file's order.
func (r *Reader) number(addr uint64, size int64) *big.Int {
	b := r.bytes(addr, size)
	if !r.Image.BigEndian {
		slices.Reverse(b)
	}
	return new(big.Int).SetBytes(b)
}

// Value writes the object at addr, which must be within the Extent, as an initialiser.
func (r *Reader) Value(addr uint64, t *ctype.Type) string {
	var out strings.Builder
	r.write(&out, addr, t.Under())
	return out.String()
}

func (r *Reader) write(out *strings.Builder, addr uint64, t *ctype.Type) {
	switch t.Kind {
	case ctype.Array:
		if isText(t) {
			text := string(r.bytes(addr, min(t.Len, maxValue/4)))
			out.WriteString(r.quote(strings.TrimRight(text, "\x00"), t.Len > int64(len(text))))
			return
		}
		r.list(out, t.Len, func(i int64) { r.write(out, addr+uint64(i*t.Elem.Size()), t.Elem.Under()) })
	case ctype.Struct, ctype.Union:
		r.list(out, int64(len(t.Fields)), func(i int64) { r.member(out, addr, t.Fields[i]) })
	case ctype.Pointer:
		out.WriteString(r.pointer(addr, t.Elem.Under()))
	case ctype.Floating:
		out.WriteString(r.floating(addr, t.Bytes))
	default:
		out.WriteString(integer(r.number(addr, t.Bytes), int(t.Bytes*8), t))
	}
}

func (r *Reader) list(out *strings.Builder, count int64, item func(i int64)) {
	out.WriteByte('{')
	for i := range count {
		if i > 0 {
			out.WriteString(", ")
		}
		if out.Len() > maxValue {
			r.cut = true
			out.WriteString("…")
			break
		}
		item(i)
	}
	out.WriteByte('}')
}

func (r *Reader) member(out *strings.Builder, base uint64, f ctype.Field) {
	addr := base + uint64(f.Offset)
	if out.WriteString("." + f.Name + " = "); f.Bits == 0 {
		r.write(out, addr, f.Type.Under())
		return
	}
	size, shift := f.End()-f.Offset, uint(f.Shift)
	if r.Image.BigEndian { // bit-fields are then laid out from the high end
		shift = uint(size*8) - shift - uint(f.Bits)
	}
	n := r.number(addr, size)
	n.Mod(n.Rsh(n, shift), powerOfTwo(int(f.Bits)))
	out.WriteString(integer(n, int(f.Bits), f.Type.Under()))
}

func powerOfTwo(bits int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(bits)) }

// integer writes small numbers in decimal, and large ones, which are mostly masks and hashes, in hexadecimal.
func integer(n *big.Int, bits int, t *ctype.Type) string {
	if t.Signed && n.Bit(bits-1) == 1 {
		n.Sub(n, powerOfTwo(bits))
	}
	if name, ok := t.ValueName(n.Int64()); ok {
		return name
	}
	if n.BitLen() > 20 {
		return fmt.Sprintf("%#x", n)
	}
	return n.String()
}

func (r *Reader) floating(addr uint64, size int64) string {
	switch n := r.number(addr, size); size {
	case 4:
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(n.Uint64()))), 'g', -1, 32)
	case 8:
		return strconv.FormatFloat(math.Float64frombits(n.Uint64()), 'g', -1, 64)
	default:
		return fmt.Sprintf("/* bits */ %#x", n)
	}
}

func (r *Reader) quote(text string, more bool) string {
	if r.cut = r.cut || more; more {
		return strconv.Quote(text) + "…"
	}
	return strconv.Quote(text)
}
