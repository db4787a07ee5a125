package image

import (
	"debug/elf"
	"strings"
)

// elfSymbol is an entry of a symbol table.
type elfSymbol struct {
	name, value, size uint64
	kind              elf.SymType
	bind              elf.SymBind
	section           elf.SectionIndex
}

func (f *elfFile) symbolSize() uint64 { return 8 + 2*f.file.wordSize() }

func (f *elfFile) symbol(table view, index uint64) elfSymbol {
	e := table.sub(index*f.symbolSize(), f.symbolSize())
	value, size, info, section := e.u32(4), e.u32(8), e.u8(12), e.u16(14)
	if e.wide {
		value, size, info, section = e.u64(8), e.u64(16), e.u8(4), e.u16(6)
	}
	s := elfSymbol{e.u32(0), value, size, elf.SymType(info & 15), elf.SymBind(info >> 4), elf.SectionIndex(section)}
	switch {
	case f.img.Kind == Object && s.section < elf.SHN_LORESERVE && int(s.section) < len(f.sections):
		s.value += f.img.Sections[s.section].Address
	case s.section == elf.SHN_XINDEX && f.largeIndexes.u32(4*index) < uint64(len(f.sections)):
		s.value += f.img.Sections[f.largeIndexes.u32(4*index)].Address
	case f.machine == elf.EM_ARM && s.kind == elf.STT_FUNC:
		s.value &^= 1
	}
	return s
}

func (s elfSymbol) modelKind() SymbolKind {
	switch s.kind {
	case elf.STT_FUNC:
		return Function
	case elf.STT_GNU_IFUNC:
		return Resolver
	case elf.STT_OBJECT, elf.STT_COMMON:
		return Data
	case elf.STT_TLS:
		return TLS
	}
	return Label
}

// symtab returns the linker's symbol table and its names.
func (f *elfFile) symtab() (table, names view) {
	for i, s := range f.sections {
		if s.kind == elf.SHT_SYMTAB {
			return f.sectionView(uint64(i)), f.sectionView(s.link)
		}
	}
	return view{}, view{}
}

// dynsym returns the loader's symbol table, as far as its hash table or section says that it goes.
func (f *elfFile) dynsym() view {
	return f.dynsyms.Get(func() view {
		count := max(f.table(elf.DT_HASH).u32(4), gnuHashCount(f.table(elf.DT_GNU_HASH)))
		for i, s := range f.img.Sections {
			if f.sections[i].kind == elf.SHT_DYNSYM && s.Loaded && s.Address == f.dynamic[elf.DT_SYMTAB] {
				count = max(count, s.Size/f.symbolSize())
			}
		}
		table := f.table(elf.DT_SYMTAB)
		return table.sub(0, min(count, table.len()/f.symbolSize())*f.symbolSize())
	})
}

// gnuHashCount finds the end of the last hash chain.
func gnuHashCount(v view) uint64 {
	first, start := v.u32(4), 16+v.u32(8)*v.wordSize()
	buckets, chains := v.sub(start, 4*v.u32(0)), v.from(start+4*v.u32(0))
	var last uint64
	for off := uint64(0); off < buckets.len(); off += 4 {
		last = max(last, buckets.u32(off))
	}
	if last < first || last == 0 {
		return first
	}
	for chains.has(4*(last-first), 4) && chains.u32(4*(last-first))&1 == 0 {
		last++
	}
	return last + 1
}

// isMapping reports whether a name such as $d or $x.1 marks data or code, rather than naming it.
func isMapping(name string) bool {
	return len(name) >= 2 && name[0] == '$' && strings.IndexByte("adtx", name[1]) >= 0 &&
		(len(name) == 2 || name[2] == '.' || strings.HasPrefix(name, "$xrv"))
}

func (f *elfFile) symbols() []Symbol {
	table, names := f.symtab()
	out := make([]Symbol, 0, (table.len()+f.dynsym().len())/f.symbolSize())
	out = append(out, f.object.symbols()...)
	out = f.appendSymbols(out, f.dynsym(), f.strings, FromDynsym)
	return f.appendSymbols(out, table, names, FromSymtab)
}

func (f *elfFile) appendSymbols(out []Symbol, table, names view, source Source) []Symbol {
	for i := range table.len() / f.symbolSize() {
		s := f.symbol(table, i)
		if addr, ok := f.commons[i]; ok && s.section == elf.SHN_COMMON {
			s.value = addr
		} else if !f.inMemory(s) {
			continue
		}
		raw := names.str(s.name)
		if raw == "" || isMapping(raw) || strings.HasPrefix(raw, ".L") {
			continue
		}
		binding := Global
		switch s.bind {
		case elf.STB_LOCAL:
			binding = Local
		case elf.STB_WEAK:
			binding = Weak
		}
		out = append(out, Symbol{Name: unversioned(raw), RawName: raw, Address: s.value, Size: s.size, Kind: s.modelKind(), Binding: binding, Source: source})
	}
	return out
}

// unversioned drops the version from a name such as memcpy@@GLIBC_2.14.
func unversioned(name string) string {
	if at := strings.IndexByte(name, '@'); at > 0 && !strings.ContainsAny(name, "/ ") {
		return name[:at]
	}
	return name
}

// inMemory reports whether the symbol's value is an address in this file.
func (f *elfFile) inMemory(s elfSymbol) bool {
	switch {
	case s.section == elf.SHN_UNDEF, s.kind == elf.STT_TLS, s.kind == elf.STT_SECTION, s.kind == elf.STT_FILE:
		return false
	case s.section == elf.SHN_ABS:
		return s.kind == elf.STT_FUNC && f.img.IsCode(s.value)
	}
	return f.img.Mapped(s.value) || f.img.Mapped(s.value-1)
}

func (f *elfFile) dataInCode() []Range {
	if f.machine != elf.EM_AARCH64 && f.machine != elf.EM_ARM && f.machine != elf.EM_RISCV {
		return nil
	}
	type mark struct {
		addr uint64
		data bool
	}
	var marks []mark
	table, names := f.symtab()
	for i := range table.len() / f.symbolSize() {
		s := f.symbol(table, i)
		if name := names.str(s.name); isMapping(name) && f.img.IsCode(s.value) {
			marks = append(marks, mark{s.value, name[1] == 'd'})
		}
	}
	sortByAddress(marks, func(m *mark) uint64 { return m.addr })
	var out []Range
	for i, m := range marks {
		end := f.img.CodeAt(m.addr).End
		if i+1 < len(marks) {
			end = min(end, marks[i+1].addr)
		}
		if m.data {
			out = append(out, Range{m.addr, end})
		}
	}
	return out
}

// elfVersion is a symbol version; one that the file needs has a library.
type elfVersion struct{ name, library string }

func (f *elfFile) version(symbol uint64) elfVersion {
	const indexMask = 0x7fff
	return f.versions.Get(f.readVersions)[f.table(elf.DT_VERSYM).u16(2*symbol)&indexMask]
}

func (f *elfFile) readVersions() map[uint64]elfVersion {
	versions := map[uint64]elfVersion{}
	budget := 1 << 16
	// each walks a list whose entries keep, at next, the distance to the following one.
	each := func(v view, next uint64, visit func(view)) {
		for ; v.has(next, 4) && budget > 0; v = v.from(v.u32(next)) {
			budget--
			if visit(v); v.u32(next) == 0 {
				break
			}
		}
	}
	each(f.table(elf.DT_VERNEED), 12, func(need view) {
		each(need.from(need.u32(8)), 12, func(aux view) {
			versions[aux.u16(6)] = elfVersion{f.strings.str(aux.u32(8)), f.strings.str(need.u32(4))}
		})
	})
	each(f.table(elf.DT_VERDEF), 16, func(def view) {
		if def.u16(4) > 1 {
			versions[def.u16(4)] = elfVersion{name: f.strings.str(def.u32(def.u32(12)))}
		}
	})
	return versions
}

func (f *elfFile) exports() []Export {
	table, names := f.dynsym(), f.strings
	if f.img.Kind == Object {
		table, names = f.symtab()
	}
	var out []Export
	for i := range table.len() / f.symbolSize() {
		s, version := f.symbol(table, i), f.version(i)
		defined := f.inMemory(s) || s.kind == elf.STT_TLS && s.section != elf.SHN_UNDEF
		if name := names.str(s.name); defined && s.bind != elf.STB_LOCAL && name != "" {
			out = append(out, Export{Name: name, RawName: name, Version: version.name, Address: s.value, Size: s.size, Kind: s.modelKind(), Weak: s.bind == elf.STB_WEAK})
		}
	}
	return out
}

func (f *elfFile) hints() []Hint {
	img := f.img
	var hints []Hint
	if addr, ok := f.dynamic[elf.DT_INIT]; ok {
		hints = append(hints, Hint{addr, HintInit})
	}
	if addr, ok := f.dynamic[elf.DT_FINI]; ok {
		hints = append(hints, Hint{addr, HintFini})
	}
	hints = img.pointerHints(hints, f.dynamic[elf.DT_PREINIT_ARRAY], f.dynamic[elf.DT_PREINIT_ARRAYSZ], HintInit)
	hints = img.pointerHints(hints, f.dynamic[elf.DT_INIT_ARRAY], f.dynamic[elf.DT_INIT_ARRAYSZ], HintInit)
	hints = img.pointerHints(hints, f.dynamic[elf.DT_FINI_ARRAY], f.dynamic[elf.DT_FINI_ARRAYSZ], HintFini)
	const maxArrays = 64
	arrays := 0
	for i, s := range img.Sections {
		switch kind := f.sections[i].kind; {
		case !s.Loaded || arrays == maxArrays:
		case s.Name == ".init":
			hints = append(hints, Hint{s.Address, HintInit})
		case s.Name == ".fini":
			hints = append(hints, Hint{s.Address, HintFini})
		case kind == elf.SHT_INIT_ARRAY || kind == elf.SHT_PREINIT_ARRAY || s.Name == ".ctors":
			hints, arrays = img.pointerHints(hints, s.Address, s.Size, HintInit), arrays+1
		case kind == elf.SHT_FINI_ARRAY || s.Name == ".dtors":
			hints, arrays = img.pointerHints(hints, s.Address, s.Size, HintFini), arrays+1
		}
	}
	for _, r := range img.Relocations() {
		if r.Kind == RelocResolver {
			hints = append(hints, Hint{r.Target, HintResolver})
		}
	}
	return hints
}
