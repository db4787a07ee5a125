package program

import (
	"encoding/binary"

	"rea/internal/native/image"
	"rea/internal/native/ir"
	"rea/internal/native/lazy"
)

// memory answers the questions that are asked of the image for nearly every instruction.
type memory struct {
	img  *image.Image
	all  Range // from the lowest mapped address to the highest
	code []codeRegion
	got  []Range
}

// codeRegion is a range that may hold instructions.
type codeRegion struct {
	Range
	bytes    []byte
	stubs    bool
	inferred bool // it may hold data too
	returns  lazy.Value[verdicts]
}

func (r *codeRegion) verdicts() verdicts {
	return r.returns.Get(func() verdicts { return make(verdicts, len(r.bytes)/16+1) })
}

// maxGOTs bounds the search through a hostile file's sections.
const maxGOTs = 8

func (m *memory) init(img *image.Image) {
	m.img = img
	if regions := img.Regions(); len(regions) > 0 {
		m.all = Range{regions[0].Start, regions[len(regions)-1].End}
	}
	m.code = make([]codeRegion, len(img.Code()))
	// Linkers can be told to put the constants among the code.
	merged := img.Section(".rodata", ".rdata") == nil && img.Format == image.PE
	for i, c := range img.Code() {
		r := &m.code[i]
		r.Range, r.bytes, r.stubs, r.inferred = Range(c.Range), img.Bytes(c.Start)[:c.End-c.Start], c.Stub, c.Inferred || merged
	}
	for _, s := range img.Sections {
		switch s.Name {
		case ".got", ".got.plt", "__got", "__auth_got", "__la_symbol_ptr", "__nl_symbol_ptr":
			if s.Loaded && len(m.got) < maxGOTs {
				m.got = append(m.got, Range{s.Address, s.Address + s.Size})
			}
		}
	}
}

func (m *memory) codeRegion(addr uint64) *codeRegion {
	lo, hi := 0, len(m.code)
	for lo < hi {
		mid := int(uint(lo+hi) >> 1)
		switch r := &m.code[mid]; {
		case addr < r.Start:
			hi = mid
		case addr >= r.End:
			lo = mid + 1
		default:
			return r
		}
	}
	return nil
}

func (m *memory) isCode(addr uint64) bool { return m.codeRegion(addr) != nil }

// codeAt returns the bytes from addr to the end of its region of code, or nil.
func (m *memory) codeAt(addr uint64) []byte {
	if r := m.codeRegion(addr); r != nil {
		return r.bytes[addr-r.Start:]
	}
	return nil
}

func (m *memory) mapped(addr uint64) bool { return m.img.Mapped(addr) }

func (m *memory) inGOT(addr uint64) bool {
	for _, r := range m.got {
		if r.Contains(addr) {
			return true
		}
	}
	return false
}

// gotPointer returns the address in this file that a slot of the global offset table holds.
func (m *memory) gotPointer(slot uint64) (uint64, bool) {
	if !m.inGOT(slot) {
		return 0, false
	}
	ptr, ok := m.img.Pointer(slot)
	ok = ok && ptr.Import == nil && !ptr.Resolver && (ptr.Relocated || !m.img.PositionIndependent)
	return ptr.Target, ok && ptr.Target != 0 && m.mapped(ptr.Target)
}

// Uint reads a number, or a relocated pointer.
func (m *memory) Uint(addr uint64, size uint8) (uint64, bool) {
	if int(size) == m.img.PointerSize {
		ptr, ok := m.img.Pointer(addr)
		return ptr.Target, ok && ptr.Import == nil
	}
	b := m.img.Bytes(addr)
	if len(b) < int(size) {
		return 0, false
	}
	var word [8]byte
	copy(word[:], b[:size])
	return binary.LittleEndian.Uint64(word[:]), true
}

func maskOf(regs []ir.Reg) (mask uint32) {
	for _, r := range regs {
		if r < 32 {
			mask |= 1 << r
		}
	}
	return mask
}
