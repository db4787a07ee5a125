package program

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"rea/internal/native/image"
)

// isLinkerTable reports whether a section holds tables for the loader or the
// unwinder, in which neither text nor pointers mean anything to a reader.
func isLinkerTable(name string) bool {
	switch name {
	case ".eh_frame", ".eh_frame_hdr", ".gcc_except_table", ".sframe", ".dynsym", ".dynamic", ".hash", ".gnu.hash",
		".pdata", ".xdata", ".gfids", ".eh_fram", "__unwind_info", "__eh_frame", "__gcc_except_tab",
		".gopclntab", "__gopclntab", ".typelink", "__typelink", ".ARM.exidx", ".ARM.extab":
		return true
	}
	for _, prefix := range []string{".rel", ".gnu.version", ".note", ".debug", ".zdebug", "__debug", "__zdebug"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// dataRanges returns the initialised data, sorted and without overlaps. It
// includes code that may be mixed with data.
func (p *Program) dataRanges() []Range {
	var ranges []Range
	add := func(addr, size uint64) {
		if size = min(size, uint64(len(p.img.Bytes(addr)))); size > 0 {
			ranges = append(ranges, Range{addr, addr + size})
		}
	}
	for _, s := range p.img.Sections {
		if s.Loaded && s.Perm&image.Exec == 0 && !isLinkerTable(s.Name) {
			add(s.Address, min(s.Size, s.FileSize))
		}
	}
	for i := range p.mem.code {
		if r := &p.mem.code[i]; r.inferred {
			add(r.Start, r.End-r.Start)
		}
	}
	if len(p.img.Sections) == 0 || slices.ContainsFunc(p.img.Code(), func(c image.CodeRange) bool { return c.Inferred }) {
		for _, r := range p.img.Regions() {
			add(r.Start, uint64(len(r.Bytes)))
		}
	}
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	var end uint64
	out := ranges[:0]
	for _, r := range ranges {
		if r.Start = max(r.Start, end); r.Start < r.End {
			out, end = append(out, r), r.End
		}
	}
	return out
}

// dataPointers returns the pointers in data: those that relocations vouch for
// and, in a file that needs none, every aligned word that is an address.
func (p *Program) dataPointers() []Ref {
	var refs []Ref
	add := func(from, to uint64) {
		refs = append(refs, Ref{From: from, To: to, Kind: RefPointer, Length: p.headerLength(from, to)})
	}
	for from, ptr := range p.img.Pointers() {
		if r := p.mem.codeRegion(from); r != nil && !r.inferred {
			continue // an operand, which the walk finds
		}
		if ptr.Import != nil && ptr.Import.Slot != 0 && ptr.Import.Slot != from && !p.mem.inGOT(from) {
			add(from, ptr.Import.Slot)
		} else if ptr.Import == nil && p.mem.mapped(ptr.Target) {
			add(from, ptr.Target)
		}
	}
	if p.img.PositionIndependent || p.ptrSize < 4 || p.img.BigEndian {
		return refs
	}
	size := uint64(p.ptrSize)
	for _, r := range p.dataRanges() {
		b := p.img.Bytes(r.Start)
		for from := r.Start + -r.Start%size; from+size <= r.End && from >= r.Start; from += size {
			to := uint64(binary.LittleEndian.Uint32(b[from-r.Start:]))
			if size == 8 {
				to = binary.LittleEndian.Uint64(b[from-r.Start:])
			}
			if to > 0xffff && p.mem.all.Contains(to) && p.mem.mapped(to) && p.img.RelocationAt(from) == nil {
				add(from, to)
			}
		}
	}
	return refs
}

// pointersOutsideStrings drops the would-be pointers that turned out to be text or code.
func (j *job) pointersOutsideStrings() []Ref {
	a := j.result
	return slices.DeleteFunc(j.pointers, func(ref Ref) bool {
		if j.p.mem.isCode(ref.From) && a.Containing(ref.From) != nil {
			return true
		}
		return !j.p.img.PositionIndependent && a.StringContaining(ref.From) != nil
	})
}
