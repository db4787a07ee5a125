package image

import (
	"debug/elf"
	"fmt"
	"strings"

	"rea/internal/native/lazy"
)

const (
	shfWrite      = 1
	shfAlloc      = 2
	shfExec       = 4
	shfTLS        = 0x400
	shfCompressed = 0x800
)

// elfFile reads ELF. Whatever the loader uses comes from the program headers
// and the dynamic table; sections only add to that.
type elfFile struct {
	img        *Image
	file       view
	machine    elf.Machine
	programs   []elf.ProgType // the type of each of img.Segments
	sections   []elfSection   // the rest of each of img.Sections
	dynamic    map[elf.DynTag]uint64
	dynamicCut bool // the dynamic table has no end, so what it lacks is unknown
	strings    view
	end        uint64 // of the section headers
	cutOff     bool   // they are well formed, and end past the file
	dynsyms    lazy.Value[view]
	versions   lazy.Value[map[uint64]elfVersion]
	got        uint64

	// Of a relocatable object:
	object       *objectLinker
	commons      map[uint64]uint64 // the address given to each common symbol
	largeIndexes view              // the sections of symbols, where 16 bits are too few
}

type elfSection struct {
	kind                            elf.SectionType
	flags, link, info, align, entry uint64
}

func loadELF(img *Image) error {
	f := &elfFile{img: img}
	if err := f.identify(); err != nil {
		return err
	}
	v, w := f.file, f.file.wordSize()
	img.reader, img.Entry = f, v.word(24)
	sizes := v.from(28 + 3*w)
	f.readSegments(v.word(24+w), sizes.u16(2), sizes.u16(4))
	f.readSections(v.word(24+2*w), sizes.u16(6), sizes.u16(8), sizes.u16(10))
	kind := elf.Type(v.u16(16))
	if kind == elf.ET_REL {
		f.layOutObject()
	} else {
		img.mapSegments(img.Data)
		f.checkSections()
		f.readDynamic()
		f.classify(kind)
	}
	if len(img.Segments) == 0 && len(img.Sections) == 0 {
		return damage("it is truncated or damaged: it has no readable segment or section")
	}
	img.OS = f.system()
	img.setCode(f.codeSections())
	return nil
}

func (f *elfFile) identify() error {
	img := f.img
	v := view{b: img.Data, big: view{b: img.Data}.u8(5) == 2}
	v.wide = v.u8(4) == 2
	// Linux ignores the class and byte order that the file states, so the size of a program header decides.
	little := view{b: img.Data}
	switch m := elf.Machine(little.u16(18)); {
	case (m == elf.EM_X86_64 || m == elf.EM_AARCH64) && little.u16(54) == 56:
		v.big, v.wide = false, true
	case m == elf.EM_386:
		v.big, v.wide = false, false
	}
	if !v.has(0, 33+3*v.wordSize()) {
		return damage(fmt.Sprintf("it is truncated inside its header, after %d bytes", v.len()))
	}
	f.file, f.machine = v, elf.Machine(v.u16(18))
	img.BigEndian, img.PointerSize = v.big, int(v.wordSize())
	switch f.machine {
	case elf.EM_X86_64:
		img.Architecture = X8664
	case elf.EM_386:
		img.Architecture = X86
	case elf.EM_AARCH64:
		img.Architecture = ARM64
	case elf.EM_ARM:
		img.Architecture = "arm"
	case elf.EM_MIPS, elf.EM_MIPS_RS3_LE:
		img.Architecture = "mips"
	case elf.EM_RISCV:
		img.Architecture = "riscv"
	case elf.EM_PPC, elf.EM_PPC64:
		img.Architecture = "powerpc"
	case elf.EM_68K:
		img.Architecture = "m68k"
	case elf.EM_QDSP6:
		img.Architecture = "hexagon"
	}
	if img.Machine = img.Architecture; img.Machine == "" {
		img.Machine = fmt.Sprintf("ELF machine %d", f.machine)
		if name, ok := strings.CutPrefix(f.machine.String(), "EM_"); ok && !strings.Contains(name, "+") {
			img.Machine = strings.ToLower(name)
		}
	}
	return nil
}

func (f *elfFile) readSegments(offset, size, count uint64) {
	img, w := f.img, f.file.wordSize()
	if count > 0 && size < 8+6*w {
		img.note("the program headers are %d bytes each, too small to read", size)
		return
	}
	for i := range count {
		h := f.file.from(offset).sub(i*size, size)
		if h.len() < 8+6*w {
			img.note("the file is truncated: %d of its %d program headers are missing", count-i, count)
			break
		}
		kind, flags := elf.ProgType(h.u32(0)), h.u32(24)
		if h.wide {
			flags = h.u32(4)
		}
		s := Segment{Name: constantName(kind, "PT_", uint64(kind)), Offset: h.word(w), Address: h.word(2 * w), FileSize: h.word(4 * w), Size: h.word(5 * w), Perm: Perm(flags & 7), Loaded: kind == elf.PT_LOAD}
		img.Segments, f.programs = append(img.Segments, s), append(f.programs, kind)
		if kind == elf.PT_GNU_RELRO {
			img.relro = append(img.relro, span(s.Address, s.Size))
		}
	}
	img.relro = merged(img.relro)
}

// constantName returns the name of one of package elf's constants, or its number if it has none.
func constantName(c fmt.Stringer, prefix string, number uint64) string {
	if name, ok := strings.CutPrefix(c.String(), prefix); ok && !strings.Contains(name, "+") {
		return name
	}
	return fmt.Sprintf("%#x", number)
}

// segment returns the last program header of a kind, or nil.
func (f *elfFile) segment(kind elf.ProgType) *Segment {
	for i := len(f.programs) - 1; i >= 0; i-- {
		if f.programs[i] == kind {
			return &f.img.Segments[i]
		}
	}
	return nil
}

func (f *elfFile) readSections(offset, size, count, namesIndex uint64) {
	img, w := f.img, f.file.wordSize()
	if offset == 0 {
		return
	}
	table := f.file.from(offset)
	if count == 0 {
		count = table.word(8 + 3*w)
	}
	if namesIndex == uint64(elf.SHN_XINDEX) {
		namesIndex = table.u32(8 + 4*w)
	}
	if size != 16+6*w || count > table.len()/size {
		// Linkers put them last. An offset that is far beyond any file of this size is a lie instead.
		f.cutOff = size == 16+6*w && offset/2 < f.file.len()
		img.note("the section headers are malformed or past the end of the file, and are ignored")
		return
	}
	f.end = offset + count*size
	names := f.file.sub(table.word(namesIndex*size+8+2*w), table.word(namesIndex*size+8+3*w))
	img.Sections, f.sections = make([]Section, count), make([]elfSection, count)
	for i := range count {
		h := table.sub(i*size, size)
		e := elfSection{elf.SectionType(h.u32(4)), h.word(8), h.u32(8 + 4*w), h.u32(12 + 4*w), h.word(16 + 4*w), h.word(16 + 5*w)}
		s := Section{Name: names.str(h.u32(0)), Type: constantName(e.kind, "SHT_", uint64(e.kind)), Address: h.word(8 + w), Offset: h.word(8 + 2*w), Size: h.word(8 + 3*w)}
		if e.kind != elf.SHT_NOBITS && e.kind != elf.SHT_NULL {
			s.FileSize = s.Size
		}
		if e.flags&shfAlloc != 0 {
			// Zeroed thread-local data takes no addresses: the next section has them.
			s.Loaded = e.flags&shfTLS == 0 || e.kind != elf.SHT_NOBITS
			s.Perm = Read | Perm(e.flags&shfWrite)*Write | Perm(e.flags&shfExec/shfExec)*Exec
			s.Stub = s.Perm&Exec != 0 && (s.Name == ".plt" || s.Name == ".iplt" || strings.HasPrefix(s.Name, ".plt.") || s.Name == ".MIPS.stubs")
		}
		img.Sections[i], f.sections[i] = s, e
	}
}

// checkSections disowns the sections that contradict the segments.
func (f *elfFile) checkSections() {
	img, lies := f.img, 0
	for i := range img.Sections {
		s := &img.Sections[i]
		if s.Perm&Exec != 0 && s.Name == ".text" && f.sections[i].kind == elf.SHT_NOBITS {
			if img.Bytes(s.Address) == nil {
				img.Kind = DebugInfo
			}
		}
		if !s.Loaded || s.FileSize == 0 {
			continue
		}
		if off, ok := img.Offset(s.Address); !ok || off != s.Offset || s.Perm&Exec != 0 && img.RegionAt(s.Address).Perm&Exec == 0 {
			s.Loaded = false
			lies++
		}
	}
	if lies > 0 {
		img.note("%d section headers disagree with the segments, and are not trusted", lies)
	}
}

func (f *elfFile) codeSections() []CodeRange {
	code := f.object.stubRange()
	for i, s := range f.img.Sections {
		if !s.Loaded || s.Perm&Exec == 0 {
			continue
		}
		c := CodeRange{Range: span(s.Address, s.Size), Stub: s.Stub}
		if size := f.sections[i].entry; s.Stub && size >= 8 { // 32-bit x86 says 4, whatever the size
			c.StubSize = size
		}
		code = append(code, c)
	}
	return code
}

func (f *elfFile) readDynamic() {
	img := f.img
	if s := f.segment(elf.PT_INTERP); s != nil {
		img.Interpreter = f.file.sub(s.Offset, s.FileSize).str(0)
	}
	s := f.segment(elf.PT_DYNAMIC)
	if s == nil {
		return
	}
	const maxEntries = 1 << 14
	f.dynamicCut = true
	f.dynamic = map[elf.DynTag]uint64{}
	var needed []uint64
	for c := (cursor{view: img.at(s.Address).sub(0, maxEntries*2*f.file.wordSize())}); c.more(); {
		tag, value := elf.DynTag(c.nextWord()), c.nextWord()
		if tag == elf.DT_NULL {
			f.dynamicCut = c.overrun()
			break
		}
		if f.dynamic[tag] = value; tag == elf.DT_NEEDED {
			needed = append(needed, value)
		}
	}
	f.strings = f.table(elf.DT_STRTAB)
	for _, off := range needed {
		if name := f.strings.str(off); name != "" {
			img.Libraries = append(img.Libraries, name)
		}
	}
	if off, ok := f.dynamic[elf.DT_SONAME]; ok {
		img.Name = f.strings.str(off)
	}
	for _, tag := range [...]elf.DynTag{elf.DT_RPATH, elf.DT_RUNPATH} {
		if off, ok := f.dynamic[tag]; ok {
			img.SearchPaths = append(img.SearchPaths, strings.Split(f.strings.str(off), ":")...)
		}
	}
}

// table returns the memory that a dynamic entry points at.
func (f *elfFile) table(tag elf.DynTag) view {
	if addr, ok := f.dynamic[tag]; ok {
		return f.img.at(addr)
	}
	return f.img.view(nil)
}

func (f *elfFile) sectionView(index uint64) view {
	if index >= uint64(len(f.sections)) {
		return f.img.view(nil)
	}
	s := &f.img.Sections[index]
	return f.file.sub(s.Offset, s.FileSize)
}

func (f *elfFile) classify(kind elf.Type) {
	img := f.img
	if len(img.regions) > 0 {
		img.Base = img.regions[0].Start &^ 0xfff
	}
	img.PositionIndependent = kind == elf.ET_DYN
	pie := elf.DynFlag1(f.dynamic[elf.DT_FLAGS_1])&elf.DF_1_PIE != 0
	switch {
	case img.Kind == DebugInfo:
	case kind == elf.ET_CORE:
		img.Kind = Core
	case kind == elf.ET_DYN && !pie && (img.Interpreter == "" || img.Name != ""):
		img.Kind = Library
	default:
		img.Kind = Executable
	}
	if f.machine == elf.EM_ARM {
		img.Entry &^= 1 // the low bit selects Thumb
	}
	img.HasEntry = img.Entry != 0 || kind == elf.ET_EXEC && img.Mapped(0)
	if img.HasEntry && img.Kind == Library && img.Bytes(img.Entry) == nil {
		img.HasEntry = false
	}
	f.got = f.dynamic[elf.DT_PLTGOT]
	if s := img.Section(".got.plt"); f.got == 0 && s != nil {
		f.got = s.Address
	} else if s := img.Section(".got"); f.got == 0 && s != nil {
		f.got = s.Address
	}
}

func (f *elfFile) gotBase() uint64 { return f.got }

// notes calls visit with each note's owner, type and content.
func (f *elfFile) notes(visit func(owner string, kind uint64, content view)) {
	const maxNoteBytes, maxTables = 64 << 10, 32
	var tables []view
	for i, kind := range f.programs {
		if s := f.img.Segments[i]; kind == elf.PT_NOTE {
			tables = append(tables, f.file.sub(s.Offset, s.FileSize))
		}
	}
	for i, s := range f.sections {
		if s.kind == elf.SHT_NOTE {
			tables = append(tables, f.sectionView(uint64(i)))
		}
	}
	for _, table := range tables[:min(len(tables), maxTables)] {
		for c := (cursor{view: table.sub(0, maxNoteBytes)}); c.more(); {
			nameSize, size, kind := c.next32(), c.next32(), c.next32()
			owner := c.sub(c.skip(alignUp(nameSize, 4)), nameSize).str(0)
			if content := c.sub(c.skip(alignUp(size, 4)), size); !c.overrun() {
				visit(owner, kind, content)
			}
		}
	}
}

func (f *elfFile) system() string {
	system := ""
	f.notes(func(owner string, _ uint64, _ view) {
		switch owner {
		case "Android", "FreeBSD", "NetBSD", "OpenBSD", "DragonFly":
			system = strings.ToLower(owner)
		}
	})
	switch abi := elf.OSABI(f.file.u8(7)); {
	case system != "":
		return system
	case abi == elf.ELFOSABI_FREEBSD:
		return "freebsd"
	case abi == elf.ELFOSABI_SOLARIS:
		return "solaris"
	case strings.HasPrefix(f.img.Interpreter, "/system/"):
		return "android"
	case abi == elf.ELFOSABI_NONE || abi == elf.ELFOSABI_LINUX:
		return "linux"
	}
	return ""
}
