//nolint:misspell // RELA is ELF's own word.
package image

import (
	"bytes"
	"debug/elf"
	"math/bits"
	"slices"
)

// Dynamic tags that package elf lacks.
const (
	dtRelrSize        elf.DynTag = 35
	dtRelr            elf.DynTag = 36
	dtAndroidRel      elf.DynTag = 0x6000000f
	dtAndroidRela     elf.DynTag = 0x60000011
	dtAndroidRelr     elf.DynTag = 0x6fffe000
	dtAndroidRelrSize elf.DynTag = 0x6fffe001
)

// dynamicTypes are one machine's numbers for the relocations that a loader applies.
type dynamicTypes struct {
	absolute, copy, global, jump, relative, resolver uint64
	tls                                              []uint64
}

func (f *elfFile) dynamicTypes() dynamicTypes {
	switch f.machine {
	case elf.EM_X86_64:
		if !f.file.wide {
			return dynamicTypes{10, 5, 6, 7, 8, 37, []uint64{16, 17, 18, 36}}
		}
		return dynamicTypes{1, 5, 6, 7, 8, 37, []uint64{16, 17, 18, 36}}
	case elf.EM_386:
		return dynamicTypes{1, 5, 6, 7, 8, 42, []uint64{14, 35, 36, 37, 41}}
	case elf.EM_AARCH64:
		return dynamicTypes{257, 1024, 1025, 1026, 1027, 1032, []uint64{1028, 1029, 1030, 1031}}
	case elf.EM_ARM:
		return dynamicTypes{2, 20, 21, 22, 23, 160, []uint64{13, 17, 18, 19}}
	case elf.EM_RISCV, elf.EM_LOONGARCH:
		return dynamicTypes{f.file.wordSize() / 4, 4, 0, 5, 3, 58, []uint64{6, 7, 8, 9, 10, 11}}
	case elf.EM_PPC:
		return dynamicTypes{1, 19, 20, 21, 22, 248, []uint64{68, 73, 78}}
	case elf.EM_PPC64:
		return dynamicTypes{38, 19, 20, 21, 22, 248, []uint64{68, 73, 78}}
	case elf.EM_S390:
		return dynamicTypes{22, 9, 10, 11, 12, 61, []uint64{54, 55, 56}}
	case elf.EM_68K:
		return dynamicTypes{1, 19, 20, 21, 22, 0, nil}
	}
	return dynamicTypes{}
}

// elfReloc is a relocation as the file has it.
type elfReloc struct {
	offset, kind, symbol, addend uint64
	explicit, packed             bool // it has an addend of its own; its table is packed
}

func (f *elfFile) setInfo(r *elfReloc, info uint64) {
	switch {
	case !f.file.wide:
		r.symbol, r.kind = info>>8&0xffffff, info&0xff
	case f.machine == elf.EM_MIPS && !f.file.big:
		r.symbol, r.kind = info&0xffffffff, info>>56
	default:
		r.symbol, r.kind = info>>32, info&0xffff
	}
}

// eachReloc visits a REL or RELA table until visit reports false.
func (f *elfFile) eachReloc(table view, explicit bool, visit func(elfReloc) bool) {
	w := table.wordSize()
	size := 2 * w
	if explicit {
		size += w
	}
	for off := uint64(0); table.has(off, size); off += size {
		r := elfReloc{offset: table.word(off), explicit: explicit}
		f.setInfo(&r, table.word(off+w))
		if explicit {
			r.addend = signExtend(table.word(off+2*w), uint(8*w))
		}
		if r.kind != 0 && !visit(r) {
			return
		}
	}
}

// elfLinker turns dynamic relocations into the model's.
type elfLinker struct {
	*elfFile
	out      linkage
	types    dynamicTypes
	table    view
	imported map[uint64]int32 // by symbol index
}

func (f *elfFile) linkage() linkage {
	if f.img.Kind == Object {
		return f.object.out
	}
	k := &elfLinker{elfFile: f, types: f.dynamicTypes(), table: f.table(elf.DT_SYMTAB), imported: map[uint64]int32{}}
	if f.dynamicCut && f.img.Kind != DebugInfo {
		f.img.incomplete(&k.out, "the dynamic table is truncated, so imports and relocations may be missing")
	}
	for i := range f.dynsym().len() / f.symbolSize() {
		if s := f.symbol(k.table, i); s.section == elf.SHN_UNDEF && f.strings.str(s.name) != "" {
			k.importOf(i, s)
		}
	}
	plain, rela, plt := k.sized(elf.DT_REL, elf.DT_RELSZ), k.sized(elf.DT_RELA, elf.DT_RELASZ), k.sized(elf.DT_JMPREL, elf.DT_PLTRELSZ)
	w := f.file.wordSize()
	k.out.relocs = make([]Relocation, 0, plain.len()/(2*w)+(rela.len()+plt.len())/(3*w))
	k.unpackRelr(k.sized(dtRelr, dtRelrSize))
	k.unpackRelr(k.sized(dtAndroidRelr, dtAndroidRelrSize))
	k.unpackAndroid(k.sized(dtAndroidRel, dtAndroidRel+1), false)
	k.unpackAndroid(k.sized(dtAndroidRela, dtAndroidRela+1), true)
	f.eachReloc(plain, false, k.add)
	f.eachReloc(rela, true, k.add)
	// Some linkers count the PLT's relocations in the main table too.
	if at := f.dynamic[elf.DT_JMPREL]; !span(f.dynamic[elf.DT_RELA], rela.len()).Contains(at) && !span(f.dynamic[elf.DT_REL], plain.len()).Contains(at) {
		f.eachReloc(plt, elf.DynTag(f.dynamic[elf.DT_PLTREL]) == elf.DT_RELA, k.add)
	}
	if f.dynamic == nil { // a static program applies its own, to choose implementations
		if s := f.img.Section(".rela.plt", ".rela.iplt", ".rela.dyn", ".rel.plt", ".rel.iplt", ".rel.dyn"); s != nil && s.Loaded {
			f.eachReloc(f.img.view(f.img.SectionData(s)), s.Type == "RELA", k.add)
		}
	}
	return k.out
}

func (k *elfLinker) sized(address, size elf.DynTag) view {
	v := k.elfFile.table(address).sub(0, k.dynamic[size])
	if v.len() < k.dynamic[size] {
		k.img.incomplete(&k.out, "the relocation table at %#x is truncated", k.dynamic[address])
	}
	return v
}

func (k *elfLinker) importOf(index uint64, s elfSymbol) int32 {
	if i, ok := k.imported[index]; ok {
		return i
	}
	name, version := k.strings.str(s.name), k.version(index)
	imp := Import{Name: name, RawName: name, Library: version.library, Version: version.name, Kind: s.modelKind(), Weak: s.bind == elf.STB_WEAK}
	if s.section == elf.SHN_UNDEF && s.value != 0 && k.img.IsCode(s.value) {
		imp.Stub = s.value
	}
	k.imported[index] = int32(len(k.out.imports))
	k.out.imports = append(k.out.imports, imp)
	return k.imported[index]
}

func (k *elfLinker) add(e elfReloc) bool {
	t := &k.types
	slot := e.kind == t.global || e.kind == t.jump
	if !e.explicit && !slot && e.kind != t.copy {
		e.addend = signExtend(k.img.at(e.offset).word(0), uint(8*k.file.wordSize()))
	}
	r := Relocation{Address: e.offset, Addend: int64(e.addend), Type: uint16(e.kind), Packed: e.packed}
	var s elfSymbol
	if e.symbol != 0 {
		s = k.symbol(k.table, e.symbol)
		r.Symbol = k.strings.str(s.name)
	}
	switch {
	case e.kind == 0:
	case e.kind == t.relative:
		r.Kind, r.Target = RelocPointer, k.file.wrap(e.addend)
	case e.kind == t.resolver:
		r.Kind, r.Target = RelocResolver, k.file.wrap(e.addend)
	case e.kind == t.copy && r.Symbol != "":
		r.Kind, r.Import = RelocCopy, k.importOf(e.symbol, s)
		k.out.imports[r.Import].Slot, k.out.imports[r.Import].Copy = r.Address, true
	case slices.Contains(t.tls, e.kind):
		r.Kind = RelocTLS
	case !slot && e.kind != t.absolute:
	case s.section != elf.SHN_UNDEF && s.kind == elf.STT_GNU_IFUNC:
		r.Kind, r.Target = RelocResolver, s.value
	case s.section != elf.SHN_UNDEF:
		r.Kind, r.Target = RelocPointer, k.file.wrap(s.value+e.addend)
	case r.Symbol != "":
		r.Kind, r.Import = RelocImport, k.importOf(e.symbol, s)
		imp := &k.out.imports[r.Import]
		if e.kind == t.jump || imp.Slot == 0 && e.addend == 0 {
			imp.Slot = r.Address
		}
		if e.kind == t.jump {
			imp.Kind = Function
		}
	}
	return k.img.relocate(&k.out, r)
}

// unpackRelr reads addresses, each followed by bitmaps of the words after it.
func (k *elfLinker) unpackRelr(table view) {
	w := table.wordSize()
	var next uint64
	for off := uint64(0); table.has(off, w); off += w {
		entry := table.word(off)
		base, bitmap, covered := next, entry>>1, 8*w-1
		if entry&1 == 0 {
			base, bitmap, covered = entry, 1, 1
		}
		for ; bitmap != 0; bitmap &= bitmap - 1 {
			if !k.add(elfReloc{offset: base + w*uint64(bits.TrailingZeros64(bitmap)), kind: k.types.relative, packed: true}) {
				return
			}
		}
		next = base + covered*w
	}
}

// unpackAndroid reads groups of relocations that share some of their fields.
func (k *elfLinker) unpackAndroid(table view, explicit bool) {
	const sameInfo, sameStride, sameAddend, hasAddend = 1, 2, 4, 8
	if table.len() == 0 {
		return
	}
	c := cursor{view: table, pos: 4}
	left := c.sleb()
	r := elfReloc{offset: c.sleb(), explicit: explicit, packed: true}
	for left > 0 && c.more() && bytes.HasPrefix(table.b, []byte("APS2")) {
		count, flags := min(c.sleb(), left), c.sleb()
		var stride uint64
		if flags&sameStride != 0 {
			stride = c.sleb()
		}
		if flags&sameInfo != 0 {
			k.setInfo(&r, c.sleb())
		}
		if flags&hasAddend == 0 {
			r.addend = 0
		} else if flags&sameAddend != 0 {
			r.addend += c.sleb()
		}
		for ; count > 0; count, left = count-1, left-1 {
			if flags&sameStride == 0 {
				stride = c.sleb()
			}
			r.offset = table.wrap(r.offset + stride)
			if flags&sameInfo == 0 {
				k.setInfo(&r, c.sleb())
			}
			if flags&(hasAddend|sameAddend) == hasAddend {
				r.addend += c.sleb()
			}
			if c.overrun() || !k.add(r) {
				break
			}
		}
		if count > 0 {
			break
		}
	}
	if left > 0 {
		k.img.incomplete(&k.out, "the packed Android relocations are malformed")
	}
}

func (f *elfFile) relocationType(t uint16) string {
	switch f.machine {
	case elf.EM_X86_64:
		if elf.R_X86_64(t) == elf.R_X86_64_JMP_SLOT {
			return "R_X86_64_JUMP_SLOT"
		}
		return constantName(elf.R_X86_64(t), "", uint64(t))
	case elf.EM_386:
		if elf.R_386(t) == elf.R_386_JMP_SLOT {
			return "R_386_JUMP_SLOT"
		}
		return constantName(elf.R_386(t), "", uint64(t))
	case elf.EM_AARCH64:
		return constantName(elf.R_AARCH64(t), "", uint64(t))
	case elf.EM_ARM:
		return constantName(elf.R_ARM(t), "", uint64(t))
	case elf.EM_RISCV:
		return constantName(elf.R_RISCV(t), "", uint64(t))
	case elf.EM_MIPS:
		return constantName(elf.R_MIPS(t), "", uint64(t))
	case elf.EM_PPC:
		return constantName(elf.R_PPC(t), "", uint64(t))
	case elf.EM_PPC64:
		return constantName(elf.R_PPC64(t), "", uint64(t))
	}
	return ""
}
