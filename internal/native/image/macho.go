package image

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The load commands.
const (
	lcSegment        = 0x1
	lcSymtab         = 0x2
	lcUnixThread     = 0x5
	lcDysymtab       = 0xb
	lcLoadDylib      = 0xc
	lcIDDylib        = 0xd
	lcLoadDylinker   = 0xe
	lcLoadWeakDylib  = 0x18
	lcSegment64      = 0x19
	lcUUID           = 0x1b
	lcRpath          = 0x1c
	lcCodeSignature  = 0x1d
	lcReexportDylib  = 0x1f
	lcLazyLoadDylib  = 0x20
	lcEncryption     = 0x21
	lcDyldInfo       = 0x22
	lcUpwardDylib    = 0x23
	lcMinIOS         = 0x25
	lcFunctionStarts = 0x26
	lcMain           = 0x28
	lcDataInCode     = 0x29
	lcEncryption64   = 0x2c
	lcBuildVersion   = 0x32
	lcExportsTrie    = 0x33
	lcChainedFixups  = 0x34
	lcCount          = 0x35
)

// The types of section.
const (
	sectionZero         = 0x1
	sectionPointers     = 0x6
	sectionLazyPointers = 0x7
	sectionStubs        = 0x8
	sectionInit         = 0x9
	sectionFini         = 0xa
	sectionLargeZero    = 0xc
	sectionThreadZero   = 0x12
	sectionInitOffsets  = 0x16
)

// machoFile reads one thin Mach-O, which may be a slice of the file.
type machoFile struct {
	bare
	img      *Image
	file     view
	start    uint64        // of the slice
	commands [lcCount]view // the last of each kind
	sections []machoSection
	object   *objectLinker
}

type machoSection struct{ kind, indirect, stubSize, relocs, relocCount uint64 }

func loadUniversal(img *Image, want string) error {
	v := view{b: img.Data, big: true}
	v.wide = v.u8(3) == 0xbf
	const maxSlices = 64
	w := v.wordSize()
	size := 8 + 3*w
	var names []string
	for i := range min(v.u32(4), maxSlices, v.from(8).len()/size) {
		e := v.from(8 + i*size)
		s := Slice{Offset: e.word(8), Size: e.word(8 + w)}
		s.Architecture, s.Machine = machoMachine(e.u32(0), e.u32(4))
		img.Slices, names = append(img.Slices, s), append(names, s.Machine)
	}
	if len(names) == 0 {
		return damage("it is truncated, or lists no architecture")
	}
	chosen := pickSlice(img.Slices, want)
	if want == "" {
		if chosen = pickSlice(img.Slices, X8664); chosen < 0 {
			chosen = max(0, pickSlice(img.Slices, ARM64))
		}
	}
	if chosen < 0 {
		return &OptionError{"architecture", fmt.Sprintf("the universal file has no %q slice; choose one of: %s", want, strings.Join(names, ", "))}
	}
	s := &img.Slices[chosen]
	if s.Selected = true; want == "" && len(names) > 1 {
		img.note("the universal file holds %s; %s is opened, and naming an architecture opens another", strings.Join(names, ", "), s.Machine)
	}
	if s.Offset >= v.len() {
		return damage(fmt.Sprintf("it is truncated before its %s slice", s.Machine))
	}
	if id := Identify(v.sub(s.Offset, s.Size).b); id.Format != MachO {
		return damage(fmt.Sprintf("its %s slice is %s", s.Machine, id.Description))
	}
	return loadMachO(img, s.Offset, s.Size)
}

func pickSlice(all []Slice, want string) int {
	if i := slices.IndexFunc(all, func(s Slice) bool { return s.Machine == want }); i >= 0 {
		return i
	}
	return slices.IndexFunc(all, func(s Slice) bool { return s.Architecture == want })
}

func machoMachine(cpu, subtype uint64) (architecture, words string) {
	const wide, narrowPointers = 1 << 24, 2 << 24
	switch subtype &= 0xffffff; cpu {
	case 7:
		architecture = X86
	case 7 | wide:
		if architecture = X8664; subtype == 8 {
			words = "x86_64h"
		}
	case 12:
		architecture = "arm"
	case 12 | wide:
		if architecture = ARM64; subtype == 2 {
			words = "arm64e"
		}
	case 12 | narrowPointers:
		architecture = "arm64_32"
	case 18:
		architecture = "powerpc"
	case 18 | wide:
		architecture, words = "powerpc", "powerpc64"
	case 6:
		architecture = "m68k"
	}
	return architecture, cmp.Or(words, architecture, fmt.Sprintf("Mach-O CPU %#x", cpu))
}

func loadMachO(img *Image, start, size uint64) error {
	const isPIE = 0x200000
	v := view{b: img.Data}.sub(start, size)
	v.big = v.u8(0) == 0xfe
	v.wide = v.u32(0) == 0xfeedfacf
	m := &machoFile{img: img, file: v, start: start}
	img.reader, img.BigEndian, img.PointerSize = m, v.big, int(v.wordSize())
	img.Architecture, img.Machine = machoMachine(v.u32(4), v.u32(8))
	switch v.u32(12) {
	case 1:
		img.Kind = Object
	case 2, 5:
		img.Kind = Executable
	case 4:
		img.Kind = Core
	case 10:
		img.Kind = DebugInfo
	default:
		img.Kind = Library
	}
	img.PositionIndependent = img.Kind == Library || v.u32(24)&isPIE != 0
	m.readCommands(v.sub(24+v.wordSize(), v.u32(20)), v.u32(16))
	if len(img.Segments) == 0 {
		return damage("it is truncated or damaged: it has no readable segment")
	}
	img.OS, img.relro = m.system(), merged(img.relro)
	if img.Kind == Object {
		m.layOutObject()
	} else {
		img.mapSegments(img.Data[:start+v.len()])
	}
	m.findEntry()
	if m.encrypted() {
		img.note("the code is encrypted (FairPlay), so what is decoded from it means nothing; use a decrypted copy")
	}
	img.setCode(m.codeSections())
	return nil
}

func (m *machoFile) readCommands(rest view, count uint64) {
	const requiredByDyld = 1 << 31
	img := m.img
	for i := range count {
		kind, size := rest.u32(0)&^requiredByDyld, rest.u32(4)
		if size < 8 || !rest.has(0, size) {
			img.note("the file is truncated or malformed: %d of its %d load commands cannot be read", count-i, count)
			return
		}
		c := rest.sub(0, size)
		if rest = rest.from(size); kind < lcCount {
			m.commands[kind] = c
		}
		switch kind {
		case lcSegment, lcSegment64:
			c.wide = kind == lcSegment64
			m.readSegment(c)
		case lcLoadDylib, lcLoadWeakDylib, lcReexportDylib, lcLazyLoadDylib, lcUpwardDylib:
			img.Libraries = append(img.Libraries, c.str(c.u32(8)))
		case lcIDDylib:
			img.Name = c.str(c.u32(8))
		case lcLoadDylinker:
			img.Interpreter = c.str(c.u32(8))
		case lcRpath:
			img.SearchPaths = append(img.SearchPaths, c.str(c.u32(8)))
		}
	}
}

func (m *machoFile) readSegment(c view) {
	const readOnlyAfterFixups = 0x10
	img, w := m.img, c.wordSize()
	protection := c.u32(28 + 4*w)
	s := Segment{Name: c.sub(8, 16).str(0), Address: c.word(24), Size: c.word(24 + w), Offset: m.start + c.word(24+2*w), FileSize: c.word(24 + 3*w)}
	s.Perm = Perm(protection&1<<2 | protection&2 | protection>>2&1)
	s.Loaded = s.Perm != 0 && s.Size != 0
	if s.Name == "__TEXT" || img.Base == 0 && s.Offset == m.start && s.FileSize != 0 {
		img.Base = s.Address
	}
	if c.u32(36+4*w)&readOnlyAfterFixups != 0 || s.Name == "__DATA_CONST" {
		img.relro = append(img.relro, span(s.Address, s.Size))
	}
	img.Segments = append(img.Segments, s)
	table, size := c.from(40+4*w), 56+3*w
	for i := range min(c.u32(32+4*w), table.len()/size) {
		m.readSection(table.sub(i*size, size), s)
	}
}

func (m *machoFile) readSection(h view, segment Segment) {
	const holdsInstructions = 0x80000400
	img, w := m.img, h.wordSize()
	rest := h.from(32 + 2*w)
	flags := rest.u32(16)
	e := machoSection{kind: flags & 0xff, relocs: rest.u32(8), relocCount: rest.u32(12), indirect: rest.u32(20), stubSize: rest.u32(24)}
	s := Section{Name: h.sub(0, 16).str(0), Segment: h.sub(16, 16).str(0), Type: machoSectionType(e.kind), Address: h.word(32), Size: h.word(32 + w), Perm: segment.Perm &^ Exec}
	s.Loaded = segment.Loaded && s.Segment != "__DWARF" && s.Segment != "__LD"
	if rest.u32(0) != 0 && e.kind != sectionZero && e.kind != sectionLargeZero && e.kind != sectionThreadZero {
		s.Offset, s.FileSize = m.start+rest.u32(0), s.Size
	}
	if img.Kind == Object && s.Segment == "__TEXT" {
		s.Perm = Read
	}
	if flags&holdsInstructions != 0 || e.kind == sectionStubs || s.Name == "__text" {
		s.Perm |= segment.Perm & Exec
		s.Stub = e.kind == sectionStubs || s.Name == "__stub_helper"
	}
	switch s.Name {
	case "__const", "__got", "__cfstring", "__objc_selrefs", "__objc_classrefs", "__objc_superrefs", "__objc_protorefs": // only the loader writes them
		img.relro = append(img.relro, span(s.Address, s.Size))
	}
	img.Sections, m.sections = append(img.Sections, s), append(m.sections, e)
}

func machoSectionType(kind uint64) string {
	names := [...]string{
		"REGULAR", "ZEROFILL", "CSTRING_LITERALS", "4BYTE_LITERALS", "8BYTE_LITERALS", "LITERAL_POINTERS",
		"NON_LAZY_SYMBOL_POINTERS", "LAZY_SYMBOL_POINTERS", "SYMBOL_STUBS", "MOD_INIT_FUNC_POINTERS", "MOD_TERM_FUNC_POINTERS",
		"COALESCED", "GB_ZEROFILL", "INTERPOSING", "16BYTE_LITERALS", "DTRACE_DOF", "LAZY_DYLIB_SYMBOL_POINTERS",
		"THREAD_LOCAL_REGULAR", "THREAD_LOCAL_ZEROFILL", "THREAD_LOCAL_VARIABLES", "THREAD_LOCAL_VARIABLE_POINTERS",
		"THREAD_LOCAL_INIT_FUNCTION_POINTERS", "INIT_FUNC_OFFSETS",
	}
	if kind < uint64(len(names)) {
		return names[kind]
	}
	return fmt.Sprintf("%#x", kind)
}

func (m *machoFile) codeSections() []CodeRange {
	code := m.object.stubRange()
	for i, s := range m.img.Sections {
		if s.Loaded && s.Perm&Exec != 0 {
			code = append(code, CodeRange{Range: span(s.Address, s.Size), Stub: s.Stub, StubSize: m.sections[i].stubSize})
		}
	}
	return code
}

func (m *machoFile) system() string {
	switch platform := m.commands[lcBuildVersion].u32(8); {
	case platform == 2 || platform == 7 || m.commands[lcMinIOS].len() > 0:
		return "ios"
	case platform == 3 || platform == 8:
		return "tvos"
	case platform == 4 || platform == 9:
		return "watchos"
	case platform == 11 || platform == 12:
		return "visionos"
	}
	return "macos"
}

func (m *machoFile) findEntry() {
	img := m.img
	if c := m.commands[lcMain]; c.len() > 0 {
		img.Entry, img.HasEntry = img.Base+c.u64(8), true
	} else if registers := m.commands[lcUnixThread].from(16); registers.len() > 0 {
		var pc uint64
		switch img.Architecture {
		case X86:
			pc = 10
		case X8664:
			pc = 16
		case "arm":
			pc = 15
		case ARM64:
			pc = 32
		}
		img.Entry, img.HasEntry = registers.word(pc*registers.wordSize()), true
	}
	img.Entry = m.code(img.Entry)
}

// code drops the low bit of an address, which selects Thumb on 32-bit Arm.
func (m *machoFile) code(addr uint64) uint64 {
	if m.img.Architecture == "arm" {
		return addr &^ 1
	}
	return addr
}

func (m *machoFile) encrypted() bool {
	return m.commands[lcEncryption].u32(16) != 0 || m.commands[lcEncryption64].u32(16) != 0
}

// blob returns the part of the file whose offset and size are at off in a load command.
func (m *machoFile) blob(command int, off uint64) view {
	c := m.commands[command]
	return m.file.sub(c.u32(off), c.u32(off+4))
}

func (m *machoFile) functionStarts() []uint64 {
	var starts []uint64
	addr := m.img.Base
	for c := (cursor{view: m.blob(lcFunctionStarts, 8)}); c.more(); {
		delta := c.uleb()
		if delta == 0 || addr+delta < addr || !m.img.Mapped(addr+delta) {
			break
		}
		addr += delta
		starts = append(starts, m.code(addr))
	}
	return starts
}

func (m *machoFile) hints() []Hint {
	img := m.img
	var hints []Hint
	if m.commands[lcMain].len() > 0 {
		hints = append(hints, Hint{img.Entry, HintMain})
	}
	const maxArrays = 64
	arrays := 0
	for i, s := range img.Sections {
		switch kind := m.sections[i].kind; {
		case arrays == maxArrays:
		case kind == sectionInit:
			hints, arrays = img.pointerHints(hints, s.Address, s.Size, HintInit), arrays+1
		case kind == sectionFini:
			hints, arrays = img.pointerHints(hints, s.Address, s.Size, HintFini), arrays+1
		case kind == sectionInitOffsets:
			arrays++
			for c := (cursor{view: img.view(img.SectionData(&s))}); c.more() && len(hints) < img.maxRelocations(); {
				hints = append(hints, Hint{img.Base + c.next32(), HintInit})
			}
		}
	}
	inCode := img.DataInCode()
	for _, addr := range m.functionStarts() {
		if !covers(inCode, addr) {
			hints = append(hints, Hint{addr, HintFunctionStarts})
		}
	}
	return hints
}

func (m *machoFile) dataInCode() []Range {
	var out []Range
	for table := m.blob(lcDataInCode, 8); table.has(0, 8); table = table.from(8) {
		out = append(out, span(m.img.Base+table.u32(0), table.u16(4)))
	}
	return out
}
