//nolint:misspell // RELA is ELF's own word.
package image

import (
	"bytes"
	"debug/elf"
	"strings"
)

func (f *elfFile) layOutObject() {
	const maxAlign, maxZeroed = 0x1000, 1 << 28
	img := f.img
	img.Kind, f.programs = Object, nil // its segments are made here, whatever headers it has
	next := uint64(objectBase)
	for i := range img.Sections {
		s := &img.Sections[i]
		if s.Address = 0; f.sections[i].kind == elf.SHT_SYMTAB_SHNDX {
			f.largeIndexes = f.sectionView(uint64(i))
		}
		if !s.Loaded {
			continue
		}
		if align := f.sections[i].align; align != 0 && align&(align-1) == 0 {
			next = alignUp(next, min(align, maxAlign))
		}
		s.Address, s.Size = next, min(s.Size, max(f.file.len(), maxZeroed))
		next += s.Size
		if strings.HasPrefix(s.Name, ".data.rel.ro") {
			img.relro = append(img.relro, span(s.Address, s.Size))
		}
	}
	img.relro = merged(img.relro)
	table, names := f.symtab()
	count := table.len() / f.symbolSize()
	k := newObjectLinker(img, count)
	f.object, f.got, f.commons = k, k.gotBase, map[uint64]uint64{}
	for i := range count {
		if s := f.symbol(table, i); s.section == elf.SHN_COMMON {
			f.commons[i] = k.reserve(s.size)
		} else if t := f.target(table, names, i); t.undefined {
			k.importOf(t)
		}
	}
	f.linkObject(table, names)
	k.finish()
}

func (f *elfFile) target(table, names view, index uint64) objectTarget {
	s := f.symbol(table, index)
	name := names.str(s.name)
	t := objectTarget{addr: s.value, name: name, raw: name, weak: s.bind == elf.STB_WEAK}
	switch {
	case s.kind == elf.STT_SECTION && int(s.section) < len(f.sections):
		t.name = f.img.Sections[s.section].Name
	case s.section == elf.SHN_COMMON:
		t.addr = f.commons[index]
	case name == "_GLOBAL_OFFSET_TABLE_":
		t.addr = f.got
	default:
		t.undefined = s.section == elf.SHN_UNDEF && name != ""
	}
	return t
}

// eachObjectReloc visits the relocations of the sections that wanted accepts.
func (f *elfFile) eachObjectReloc(wanted func(index uint64) bool, visit func(*Section, elfReloc)) {
	budget := f.file.len() // tables that overlap cannot multiply the work
	for i, e := range f.sections {
		if (e.kind == elf.SHT_REL || e.kind == elf.SHT_RELA) && e.info < uint64(len(f.sections)) && wanted(e.info) {
			table, section := f.sectionView(uint64(i)).sub(0, budget), &f.img.Sections[e.info]
			budget -= table.len()
			f.eachReloc(table, e.kind == elf.SHT_RELA, func(r elfReloc) bool {
				visit(section, r)
				return true
			})
		}
	}
}

func (f *elfFile) linkObject(table, names view) {
	k := f.object
	loaded := func(index uint64) bool { return f.img.Sections[index].Loaded }
	f.eachObjectReloc(loaded, func(s *Section, r elfReloc) {
		if t := f.target(table, names, r.symbol); t.undefined && s.Perm&Exec != 0 && f.isCall(s, r) {
			k.called[t.raw] = true
		}
	})
	f.eachObjectReloc(loaded, func(s *Section, r elfReloc) {
		addr, t := s.Address+r.offset, f.target(table, names, r.symbol)
		place := f.img.view(f.img.SectionData(s)).from(r.offset).b
		if !r.explicit {
			r.addend = signExtend(f.img.view(place).u32(0), 32)
		}
		listed := Relocation{Address: addr, Addend: int64(r.addend), Type: uint16(r.kind)}
		if name := f.relocationType(listed.Type); strings.Contains(name, "TLS") || strings.Contains(name, "TPOFF") {
			listed.Kind = RelocTLS
		} else if !f.apply(place, addr, r, t) {
			k.unsupported()
		}
		k.record(listed, t, r.kind == f.dynamicTypes().absolute)
	})
}

func (f *elfFile) isCall(s *Section, r elfReloc) bool {
	if f.machine == elf.EM_AARCH64 {
		kind := elf.R_AARCH64(r.kind)
		return kind == elf.R_AARCH64_CALL26 || kind == elf.R_AARCH64_JUMP26
	}
	const pc32, plt32, call, jump = 2, 4, 0xe8, 0xe9
	opcode := f.img.at(s.Address).u8(r.offset - 1)
	return r.kind == plt32 || r.kind == pc32 && (opcode == call || opcode == jump)
}

// apply patches place, which is at addr, and reports whether it knows how.
func (f *elfFile) apply(place []byte, addr uint64, r elfReloc, t objectTarget) bool {
	k := f.object
	direct := func() uint64 { return k.address(t) + r.addend }
	slot := func() uint64 { return k.slot(t) + r.addend }
	switch {
	case f.file.big:
		return false
	case f.machine == elf.EM_X86_64:
		return applyX8664(place, elf.R_X86_64(r.kind), addr, k.gotBase, r.addend, direct, slot)
	case f.machine == elf.EM_386:
		return applyX86(place, elf.R_386(r.kind), addr, k.gotBase, r.addend, direct, slot)
	case f.machine == elf.EM_AARCH64:
		return applyARM64(place, elf.R_AARCH64(r.kind), addr, k.gotBase, direct, slot)
	}
	return false
}

func applyX8664(place []byte, kind elf.R_X86_64, addr, got, addend uint64, direct, slot func() uint64) bool {
	switch kind {
	case elf.R_X86_64_64:
		patch(place, 8, direct())
	case elf.R_X86_64_32, elf.R_X86_64_32S:
		patch(place, 4, direct())
	case elf.R_X86_64_PC32, elf.R_X86_64_PLT32:
		patch(place, 4, direct()-addr)
	case elf.R_X86_64_PC64:
		patch(place, 8, direct()-addr)
	case elf.R_X86_64_GOTPCREL, elf.R_X86_64_GOTPCRELX, elf.R_X86_64_REX_GOTPCRELX:
		patch(place, 4, slot()-addr)
	case elf.R_X86_64_GOT64:
		patch(place, 8, slot()-got)
	case elf.R_X86_64_GOTOFF64, elf.R_X86_64_PLTOFF64:
		patch(place, 8, direct()-got)
	case elf.R_X86_64_GOTPC32:
		patch(place, 4, got+addend-addr)
	case elf.R_X86_64_GOTPC64:
		patch(place, 8, got+addend-addr)
	default:
		return false
	}
	return true
}

func applyX86(place []byte, kind elf.R_386, addr, got, addend uint64, direct, slot func() uint64) bool {
	switch kind {
	case elf.R_386_32:
		patch(place, 4, direct())
	case elf.R_386_PC32, elf.R_386_PLT32:
		patch(place, 4, direct()-addr)
	case elf.R_386_GOT32, elf.R_386_GOT32X:
		patch(place, 4, slot()-got)
	case elf.R_386_GOTOFF:
		patch(place, 4, direct()-got)
	case elf.R_386_GOTPC:
		patch(place, 4, got+addend-addr)
	default:
		return false
	}
	return true
}

func applyARM64(place []byte, kind elf.R_AARCH64, addr, got uint64, direct, slot func() uint64) bool {
	switch kind {
	case elf.R_AARCH64_ABS64:
		patch(place, 8, direct())
	case elf.R_AARCH64_ABS32:
		patch(place, 4, direct())
	case elf.R_AARCH64_PREL64:
		patch(place, 8, direct()-addr)
	case elf.R_AARCH64_PREL32:
		patch(place, 4, direct()-addr)
	case elf.R_AARCH64_CALL26, elf.R_AARCH64_JUMP26:
		patchField(place, 0, 26, (direct()-addr)>>2)
	case elf.R_AARCH64_CONDBR19, elf.R_AARCH64_LD_PREL_LO19:
		patchField(place, 5, 19, (direct()-addr)>>2)
	case elf.R_AARCH64_TSTBR14:
		patchField(place, 5, 14, (direct()-addr)>>2)
	case elf.R_AARCH64_ADR_PREL_LO21:
		patchADR(place, direct()-addr)
	case elf.R_AARCH64_ADR_PREL_PG_HI21, elf.R_AARCH64_ADR_PREL_PG_HI21_NC:
		patchADR(place, direct()>>12-addr>>12)
	case elf.R_AARCH64_ADR_GOT_PAGE:
		patchADR(place, slot()>>12-addr>>12)
	case elf.R_AARCH64_LD64_GOT_LO12_NC:
		patchLow12(place, slot())
	case elf.R_AARCH64_LD64_GOTPAGE_LO15:
		patchField(place, 10, 12, (slot()-got)>>3)
	case elf.R_AARCH64_ADD_ABS_LO12_NC, elf.R_AARCH64_LDST8_ABS_LO12_NC, elf.R_AARCH64_LDST16_ABS_LO12_NC,
		elf.R_AARCH64_LDST32_ABS_LO12_NC, elf.R_AARCH64_LDST64_ABS_LO12_NC, elf.R_AARCH64_LDST128_ABS_LO12_NC:
		patchLow12(place, direct())
	case elf.R_AARCH64_MOVW_UABS_G0, elf.R_AARCH64_MOVW_UABS_G0_NC, elf.R_AARCH64_MOVW_UABS_G1, elf.R_AARCH64_MOVW_UABS_G1_NC,
		elf.R_AARCH64_MOVW_UABS_G2, elf.R_AARCH64_MOVW_UABS_G2_NC, elf.R_AARCH64_MOVW_UABS_G3:
		patchField(place, 5, 16, direct()>>(16*((kind-elf.R_AARCH64_MOVW_UABS_G0)/2)))
	default:
		return false
	}
	return true
}

// relocateDebug returns a copy of a debug section's content with its addresses and offsets filled in.
func (f *elfFile) relocateDebug(index uint64, content []byte) []byte {
	content = bytes.Clone(content)
	table, names := f.symtab()
	absolute := f.dynamicTypes().absolute
	f.eachObjectReloc(func(i uint64) bool { return i == index && !f.file.big }, func(_ *Section, r elfReloc) {
		place, size := view{b: content}.from(r.offset), f.file.wordSize()
		switch {
		case f.machine == elf.EM_X86_64 && r.kind == uint64(elf.R_X86_64_32), f.machine == elf.EM_AARCH64 && r.kind == uint64(elf.R_AARCH64_ABS32):
			size = 4
		case r.kind != absolute:
			return
		}
		if !r.explicit {
			r.addend = place.u32(0)
		}
		patch(place.b, size, f.target(table, names, r.symbol).addr+r.addend)
	})
	return content
}
