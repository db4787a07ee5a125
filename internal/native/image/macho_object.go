package image

import "debug/macho"

// machoReloc is a relocation_info entry.
type machoReloc struct {
	offset, symbol, kind, size uint64
	pcRelative, external       bool
}

func readMachOReloc(e view) machoReloc {
	x := e.u32(4)
	if e.big {
		return machoReloc{e.u32(0), x >> 8, x & 15, 1 << (x >> 5 & 3), x>>7&1 != 0, x>>4&1 != 0}
	}
	return machoReloc{e.u32(0), x & 0xffffff, x >> 28, 1 << (x >> 25 & 3), x>>24&1 != 0, x>>27&1 != 0}
}

func (m *machoFile) layOutObject() {
	img := m.img
	for i := range img.Sections {
		img.Sections[i].Address += objectBase
	}
	for i, r := range img.relro {
		img.relro[i] = span(r.Start+objectBase, r.End-r.Start)
	}
	k := newObjectLinker(img, m.symbolCount())
	m.object = k
	for i := range m.symbolCount() {
		if t := m.target(machoReloc{symbol: i, external: true}); t.undefined {
			k.importOf(t)
		}
	}
	branch := uint64(macho.X86_64_RELOC_BRANCH) // arm64's has the same number
	m.eachObjectReloc(func(_ *Section, r, _ machoReloc) {
		if t := m.target(r); t.undefined && r.kind == branch {
			k.called[t.raw] = true
		}
	})
	m.eachObjectReloc(m.apply)
	k.finish()
}

// target returns the symbol of r. Without one, the place holds an address that only needs moving.
func (m *machoFile) target(r machoReloc) objectTarget {
	if !r.external {
		return objectTarget{addr: objectBase}
	}
	s := m.symbol(r.symbol)
	if s.undefined() {
		return objectTarget{name: cName(s.name), raw: s.name, undefined: s.name != "", weak: s.weakRef()}
	}
	return objectTarget{addr: s.addr, name: cName(s.name), raw: s.name}
}

// eachObjectReloc visits each relocation with the one before it, which may qualify it.
func (m *machoFile) eachObjectReloc(visit func(s *Section, r, before machoReloc)) {
	budget := m.file.len()
	for i, e := range m.sections {
		s := &m.img.Sections[i]
		table := m.file.sub(e.relocs, min(8*e.relocCount, budget))
		budget -= table.len()
		for before := (machoReloc{}); s.Loaded && s.Name != "__eh_frame" && table.has(0, 8); table = table.from(8) {
			r := readMachOReloc(table)
			visit(s, r, before)
			before = r
		}
	}
}

func (m *machoFile) apply(s *Section, r, before machoReloc) {
	k, arm := m.object, m.img.Architecture == ARM64
	if !arm && m.img.Architecture != X8664 {
		k.unsupported()
		return
	}
	subtractor := uint64(macho.X86_64_RELOC_SUBTRACTOR)
	if arm {
		subtractor = uint64(macho.ARM64_RELOC_SUBTRACTOR)
	}
	addr, t := s.Address+r.offset, m.target(r)
	place := m.img.view(m.img.SectionData(s)).sub(r.offset, r.size)
	addend, pointer := place.u64(0), false
	if r.size == 4 {
		addend = signExtend(place.u32(0), 32)
	}
	switch {
	case r.kind == subtractor, arm && r.kind == uint64(macho.ARM64_RELOC_ADDEND):
		return
	case r.kind == 0 && before.kind == subtractor:
		patch(place.b, r.size, k.address(t)+addend-k.address(m.target(before)))
	case r.kind == 0:
		pointer = r.size == 8
		patch(place.b, r.size, k.address(t)+addend)
	case arm:
		if addend = 0; before.kind == uint64(macho.ARM64_RELOC_ADDEND) {
			addend = signExtend(before.symbol, 24)
		}
		m.applyARM64(place.b, macho.RelocTypeARM64(r.kind), addr, addend, t)
	case !r.external: // relative to the instruction, and both ends moved alike
	case r.kind == uint64(macho.X86_64_RELOC_GOT_LOAD), r.kind == uint64(macho.X86_64_RELOC_GOT), r.kind == uint64(macho.X86_64_RELOC_TLV):
		patch(place.b, 4, k.slot(t)+addend-addr-4)
	default:
		patch(place.b, 4, k.address(t)+addend-addr-4)
	}
	k.record(Relocation{Address: addr, Addend: int64(addend), Type: uint16(r.kind)}, t, pointer)
}

func (m *machoFile) applyARM64(place []byte, kind macho.RelocTypeARM64, addr, addend uint64, t objectTarget) {
	switch k := m.object; kind {
	case macho.ARM64_RELOC_BRANCH26:
		patchField(place, 0, 26, (k.address(t)+addend-addr)>>2)
	case macho.ARM64_RELOC_PAGE21:
		patchADR(place, (k.address(t)+addend)>>12-addr>>12)
	case macho.ARM64_RELOC_PAGEOFF12:
		patchLow12(place, k.address(t)+addend)
	case macho.ARM64_RELOC_GOT_LOAD_PAGE21, macho.ARM64_RELOC_TLVP_LOAD_PAGE21:
		patchADR(place, k.slot(t)>>12-addr>>12)
	case macho.ARM64_RELOC_GOT_LOAD_PAGEOFF12, macho.ARM64_RELOC_TLVP_LOAD_PAGEOFF12:
		patchLow12(place, k.slot(t))
	case macho.ARM64_RELOC_POINTER_TO_GOT:
		patch(place, 4, k.slot(t)-addr)
	default:
		k.unsupported()
	}
}

func (m *machoFile) objectRelocationType(t uint16) string {
	switch m.img.Architecture {
	case X8664:
		return macho.RelocTypeX86_64(t).String()
	case ARM64:
		return macho.RelocTypeARM64(t).String()
	}
	return ""
}
