package data

import (
	"sort"

	"rea/internal/native/ctype"
	"rea/internal/native/isa"
	"rea/internal/native/program"
)

const (
	guessedElements = 16 // of a table whose size no symbol gives
	consultedUses   = 32
)

func (r *Reader) model() ctype.Model { return ctype.ModelOf(r.Image.PointerSize, false) }

func (r *Reader) word() *ctype.Type {
	return &ctype.Type{Kind: ctype.Pointer, Elem: ctype.VoidType(), Bytes: int64(r.Image.PointerSize)}
}

// sizeAt returns the size of the symbol at addr, or else all that is loaded from there up to the next symbol.
func (r *Reader) sizeAt(addr uint64) uint64 {
	if s := r.Image.SymbolAt(addr); s != nil && s.Size > 0 {
		return min(s.Size, r.Extent(addr))
	}
	symbols := r.Image.Symbols()
	if i := sort.Search(len(symbols), func(i int) bool { return symbols[i].Address > addr }); i < len(symbols) {
		return min(symbols[i].Address-addr, r.Extent(addr))
	}
	return r.Extent(addr)
}

// Guess returns a type for the data at addr, which must be loaded: a string, a
// number as wide as code reads it, or else the start of a table.
func (r *Reader) Guess(addr uint64) *ctype.Type {
	size, word := r.sizeAt(addr), uint64(r.Image.PointerSize)
	width, direct := r.access(addr)
	if s := r.Analysis.StringContaining(addr); s != nil && s.Encoding == program.UTF8 && (!direct || width == 1) {
		return ctype.ArrayOf(ctype.CharType(), int64(s.Addr+uint64(s.Size)-addr))
	}
	if _, isPointer := r.ref(addr); isPointer || width == 0 || width > 8 {
		width = word
	}
	for width > size {
		width /= 2
	}
	element := r.word()
	if width != word {
		element = r.model().Int(int(width), width >= 4)
	}
	count := size / max(width, 1)
	if s := r.Image.SymbolAt(addr); s == nil || s.Size == 0 {
		if count = min(count, guessedElements); direct {
			count = 1
		}
	}
	if count <= 1 {
		return element
	}
	return ctype.ArrayOf(element, int64(count))
}

// access returns the bytes at a time in which code uses addr, or 0. direct means that none indexes it.
func (r *Reader) access(addr uint64) (width uint64, direct bool) {
	refs := r.Analysis.RefsInto(program.Range{Start: addr, End: addr + 1})
	indexed := false
	for _, ref := range refs[:min(len(refs), consultedUses)] {
		var in isa.Inst
		if r.Arch == nil || ref.Kind != program.RefRead && ref.Kind != program.RefWrite || !r.Arch.Decode(r.Image.Bytes(ref.From), ref.From, &in) {
			continue
		}
		width, indexed = max(width, uint64(in.Operand.Size)), indexed || in.Operand.Indexed
	}
	return width, width > 0 && width <= 8 && !indexed
}
