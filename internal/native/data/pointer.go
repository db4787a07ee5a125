package data

import (
	"bytes"
	"fmt"
	"math/big"

	"rea/internal/native/ctype"
	"rea/internal/native/program"
)

// targetWords is how much is shown of the data that a pointer leads to.
const targetWords = 6

// ref returns the pointer that the analysis found at addr.
func (r *Reader) ref(addr uint64) (program.Ref, bool) {
	for _, ref := range r.Analysis.RefsFrom(program.Range{Start: addr, End: addr + 1}) {
		if ref.Kind == program.RefPointer {
			return ref, true
		}
	}
	return program.Ref{}, false
}

// pointer writes the pointer at addr. One to void is any word, and is a number unless it is known to be an address.
func (r *Reader) pointer(addr uint64, to *ctype.Type) string {
	p, stored := r.Image.Pointer(addr)
	ref, found := r.ref(addr)
	switch {
	case p.Import != nil && p.Addend != 0:
		return fmt.Sprintf("&%s%+d", p.Import.Name, p.Addend)
	case p.Import != nil:
		return "&" + p.Import.Name
	case p.Resolver:
		return r.Name(p.Target) + "()"
	case !stored && r.Image.RelocationAt(addr) != nil:
		return "/* set by the loader */ ?"
	case !stored:
		p.Target = r.number(addr, int64(r.Image.PointerSize)).Uint64()
	}
	if p.Target == 0 && to.Kind != ctype.Void {
		return "NULL"
	}
	if p.Target == 0 || !r.Image.Mapped(p.Target) || to.Kind == ctype.Void && !found && !p.Relocated {
		return integer(new(big.Int).SetUint64(p.Target), 8*r.Image.PointerSize, &ctype.Type{Signed: to.Kind == ctype.Void})
	}
	if text, ok := r.text(program.Ref{To: p.Target, Length: ref.Length, Kind: program.RefPointer}, to); ok {
		return r.quote(text[:min(len(text), maxString)], len(text) > maxString)
	}
	return "&" + r.Name(p.Target)
}

// text returns the string that ref leads to. A pointer to char is believed, however short the string.
func (r *Reader) text(ref program.Ref, to *ctype.Type) (string, bool) {
	if to.Kind != ctype.Void && to.Kind != ctype.Integer {
		return "", false
	}
	b := r.Image.Bytes(ref.To)
	// An empty string, with those that follow it, can read as a wide one.
	if s, ok := r.String(ref); ok && (s.Encoding == program.UTF8 || to.Size() != 1 && len(b) > 0 && b[0] != 0) {
		return s.Text, true
	}
	text, _, _ := bytes.Cut(b[:min(len(b), maxString+1)], []byte{0})
	before := r.Analysis.StringContaining(ref.To - 1) // linkers make "" the end of another string
	return string(text), len(b) > 0 && (to.Name == "char" || len(text) == 0 && before != nil && before.Terminated)
}

// Target returns the start of the data that the pointer at addr leads to. It is
// empty if t is no pointer, or leads to code, to a string or to nothing in the file.
func (r *Reader) Target(addr uint64, t *ctype.Type) string {
	to := t.Pointee()
	ref, found := r.ref(addr)
	if to == nil || !found || r.Image.IsCode(ref.To) || len(r.Image.Bytes(ref.To)) == 0 {
		return ""
	}
	if p, _ := r.Image.Pointer(addr); p.Import != nil {
		return ""
	}
	if _, isText := r.text(ref, to.Under()); isText {
		return ""
	}
	if to.Size() == 0 {
		to = ctype.ArrayOf(r.word(), int64(min(targetWords, r.sizeAt(ref.To)/uint64(r.Image.PointerSize))))
	}
	if to.Size() == 0 || uint64(to.Size()) > r.Extent(ref.To) {
		return ""
	}
	return r.Value(ref.To, to)
}
