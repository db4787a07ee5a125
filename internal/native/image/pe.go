package image

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The data directories.
const (
	dirExport     = 0
	dirImport     = 1
	dirResource   = 2
	dirException  = 3
	dirSecurity   = 4
	dirReloc      = 5
	dirDebug      = 6
	dirTLS        = 9
	dirLoadConfig = 10
	dirIAT        = 12
	dirDelay      = 13
	dirCLR        = 14
)

const coffSymbolSize = 18

// peFile reads PE as the Windows loader does.
type peFile struct {
	bare
	img      *Image
	file     view
	coff     view // from the file header on
	optional view
	dirs     view
}

func loadPE(img *Image) error {
	const coffSize, pe32, pe32Plus, isDLL, relocsStripped = 20, 0x10b, 0x20b, 0x2000, 1
	v := view{b: img.Data}
	coff := v.from(v.u32(0x3c) + 4)
	opt := coff.from(coffSize)
	if !opt.has(0, 72) {
		return damage(fmt.Sprintf("it is truncated inside its headers, after %d bytes", v.len()))
	}
	if magic := opt.u16(0); magic != pe32 && magic != pe32Plus {
		return damage(fmt.Sprintf("its optional header has the unknown magic number %#x", magic))
	}
	opt.wide = opt.u16(0) == pe32Plus
	w := opt.wordSize()
	p := &peFile{img: img, file: v, coff: coff, optional: opt, dirs: opt.sub(80+4*w, 8*min(opt.u32(76+4*w), 16))}
	img.reader, img.PointerSize, img.Base = p, int(w), opt.word(32-w)
	img.Architecture, img.Machine = peMachine(coff.u16(0))
	img.Kind, img.OS = Executable, "windows"
	if coff.u16(18)&isDLL != 0 {
		img.Kind = Library
	}
	if subsystem := opt.u16(68); subsystem >= 10 && subsystem <= 13 {
		img.OS = "efi"
	}
	if rva := opt.u32(16); rva != 0 {
		img.Entry, img.HasEntry = p.code(rva), true
	}
	_, relocs := p.directory(dirReloc)
	img.PositionIndependent = relocs > 0 && coff.u16(18)&relocsStripped == 0
	p.readSections(opt.from(coff.u16(16)), coff.u16(2))
	img.mapSegments(img.Data)
	img.setCode(p.codeSections())
	p.readLibraries()
	return nil
}

func peMachine(machine uint64) (architecture, words string) {
	switch machine {
	case 0x14c:
		architecture = X86
	case 0x8664:
		architecture = X8664
	case 0xaa64:
		architecture = ARM64
	case 0x1c0, 0x1c2, 0x1c4:
		architecture = "arm"
	case 0x166, 0x169, 0x266:
		architecture = "mips"
	case 0x1f0, 0x1f1:
		architecture = "powerpc"
	case 0x5032, 0x5064:
		architecture = "riscv"
	case 0x200:
		return "", "itanium"
	}
	return architecture, cmp.Or(architecture, fmt.Sprintf("PE machine %#x", machine))
}

// code returns the address of the instruction at rva, whose low bit selects Thumb on 32-bit Arm.
func (p *peFile) code(rva uint64) uint64 {
	if p.img.Architecture == "arm" {
		rva &^= 1
	}
	return p.img.Base + rva
}

func (p *peFile) at(rva uint64) view {
	if rva == 0 {
		return p.img.view(nil)
	}
	return p.img.at(p.img.Base + rva)
}

func (p *peFile) directory(index uint64) (rva, size uint64) {
	if rva = p.dirs.u32(8 * index); rva == 0 {
		return 0, 0
	}
	return rva, p.dirs.u32(8*index + 4)
}

// table returns memory from the start of a directory on; the loader ignores the size of most.
func (p *peFile) table(index uint64) view { return p.at(p.dirs.u32(8 * index)) }

func (p *peFile) sizedTable(index uint64) view {
	rva, size := p.directory(index)
	return p.at(rva).sub(0, size)
}

func (p *peFile) readSections(table view, count uint64) {
	const headerSize, page, sector = 40, 0x1000, 0x200
	const holdsCode, executable, writable = 0x20, 0x20000000, 0x80000000
	img, align := p.img, p.optional.u32(32)
	if align == 0 || align&(align-1) != 0 {
		align = page
	}
	headers := Segment{Name: "headers", Address: img.Base, Size: min(alignUp(p.optional.u32(60), page), p.optional.u32(56)), Perm: Read, Loaded: true}
	if count > 0 && table.u32(12) != 0 {
		headers.Size = min(headers.Size, table.u32(12))
	}
	headers.FileSize = min(alignUp(p.optional.u32(60), sector), headers.Size, p.file.len())
	if align < page && img.OS != "efi" { // the file is mapped as it is
		headers.Size, headers.FileSize = p.optional.u32(56), min(p.optional.u32(56), p.file.len())
		if count == 0 {
			headers.Perm = Read | Write | Exec
		}
	}
	img.Segments = []Segment{headers}
	_, names := p.symbolTable()
	for i := range count {
		h := table.sub(i*headerSize, headerSize)
		if h.len() < headerSize {
			img.note("the file is truncated: %d of its %d section headers are missing", count-i, count)
			break
		}
		raw, offset, flags := h.u32(16), h.u32(20), h.u32(36)
		s := Section{Name: sectionName(h, names), Type: "data", Address: img.Base + h.u32(12), Size: cmp.Or(h.u32(8), raw), Perm: Read, Loaded: true}
		if offset == 0 {
			raw = 0
		} else if align >= page && img.OS != "efi" { // the loader reads whole sectors
			raw, offset = raw+offset%sector, offset-offset%sector
		}
		if flags&writable != 0 {
			s.Perm |= Write
		}
		if flags&(executable|holdsCode) != 0 {
			s.Perm, s.Type = s.Perm|Exec, "code"
		}
		if raw == 0 {
			s.Type = "uninitialized"
		}
		s.Offset, s.FileSize = offset, min(raw, s.Size)
		mapped := alignUp(s.Size, align)
		// Padding counts as far as the file has it, so that its absence is no truncation.
		padded := max(s.FileSize, p.file.sub(offset, min(raw, mapped)).len())
		img.Sections = append(img.Sections, s)
		img.Segments = append(img.Segments, Segment{Name: s.Name, Address: s.Address, Size: mapped, Offset: offset, FileSize: padded, Perm: s.Perm, Loaded: true})
	}
}

// sectionName resolves a name such as "/4", which is an offset in the string table.
func sectionName(header, names view) string {
	name := header.sub(0, 8).str(0)
	if digits, ok := strings.CutPrefix(name, "/"); ok {
		if off, err := strconv.ParseUint(digits, 10, 32); err == nil {
			return cmp.Or(names.str(off), name)
		}
	}
	return name
}

func (p *peFile) codeSections() []CodeRange {
	var code []CodeRange
	for i, s := range p.img.Sections {
		entry := p.img.Entry - s.Address
		switch segment := p.img.Segments[i+1]; {
		case p.img.HasEntry && entry >= s.Size && entry < segment.FileSize:
			code = append(code, CodeRange{Range: span(s.Address, segment.FileSize), Inferred: true})
		case s.Perm&Exec != 0 || p.img.HasEntry && entry < s.Size:
			code = append(code, CodeRange{Range: span(s.Address, s.Size)})
		}
	}
	return code
}

// dataInCode finds the loader's tables in files whose linker merged them into the code section.
func (p *peFile) dataInCode() []Range {
	var out []Range
	add := func(addr, size uint64) {
		if c := p.img.CodeAt(addr); c != nil && !span(addr, size).Contains(p.img.Entry) {
			out = append(out, span(addr, min(size, c.End-addr)))
		}
	}
	for _, dir := range [...]uint64{dirExport, dirImport, dirResource, dirException, dirDebug, dirTLS, dirLoadConfig, dirIAT, dirDelay, dirCLR} {
		if rva, size := p.directory(dir); size > 0 {
			add(p.img.Base+rva, size)
		}
	}
	if clr := p.table(dirCLR); clr.len() > 0 {
		add(p.img.Base+clr.u32(8), clr.u32(12))
	}
	return out
}

// symbolTable returns the COFF symbols and their names. The loader ignores
// them, so tools often leave the pointer stale; then both are empty.
func (p *peFile) symbolTable() (table, names view) {
	offset, size := p.coff.u32(8), p.coff.u32(12)*coffSymbolSize
	if offset == 0 {
		return view{}, view{}
	}
	names = p.file.from(offset + size)
	if !names.has(0, 4) || !names.has(0, names.u32(0)) || names.u32(0) > 4 && names.u8(names.u32(0)-1) != 0 {
		p.img.note("the pointer to the COFF symbols is stale, and is ignored")
		return view{}, view{}
	}
	return p.file.sub(offset, size), names.sub(0, names.u32(0))
}

func (p *peFile) symbols() []Symbol {
	out := p.coffSymbols()
	if p.img.PDB != nil {
		out = append(out, p.img.PDB.symbols...)
	}
	for _, e := range p.img.Exports() {
		if e.Forward == "" && p.img.Mapped(e.Address) {
			name := cmp.Or(e.Name, "ordinal_"+strconv.Itoa(int(e.Ordinal)))
			out = append(out, Symbol{Name: name, RawName: cmp.Or(e.RawName, name), Address: e.Address, Kind: e.Kind, Source: FromExport})
		}
	}
	for field, name := range [...]string{configCookie: "__security_cookie", configGuardCheck: "__guard_check_icall_fptr", configGuardDispatch: "__guard_dispatch_icall_fptr"} {
		if addr := p.config(uint64(field)); name != "" && addr != 0 && p.img.Mapped(addr) {
			out = append(out, Symbol{Name: name, RawName: name, Address: addr, Size: uint64(p.img.PointerSize), Kind: Data, Binding: Local, Source: FromHeader})
		}
	}
	return out
}

func (p *peFile) coffSymbols() []Symbol {
	const external, static, functionType = 2, 3, 0x20
	table, names := p.symbolTable()
	var out []Symbol
	for off := uint64(0); table.has(off, coffSymbolSize); off += coffSymbolSize * (1 + table.u8(off+17)) {
		e := table.sub(off, coffSymbolSize)
		section, class := e.u16(12), e.u8(16)
		raw := e.sub(0, 8).str(0)
		if e.u32(0) == 0 {
			raw = names.str(e.u32(4))
		}
		if section == 0 || section > uint64(len(p.img.Sections)) || class != external && class != static || raw == "" || raw[0] == '.' && !strings.HasPrefix(raw, ".refptr.") {
			continue
		}
		s := Symbol{Name: raw, RawName: raw, Address: p.img.Sections[section-1].Address + e.u32(8), Kind: Data, Source: FromCOFF}
		if e.u32(8) > p.img.Sections[section-1].Size {
			continue
		}
		if p.img.Architecture == X86 {
			s.Name = undecorate(raw, true)
		}
		if p.img.IsCode(s.Address) {
			s.Kind = Label
			if e.u16(14)&0xf0 == functionType {
				s.Kind = Function
			}
		}
		if class == static {
			s.Binding = Local
		}
		out = append(out, s)
	}
	return out
}

// The fields of the load configuration, in words from the stack cookie's.
const (
	configCookie = iota
	configSEHTable
	configSEHCount
	configGuardCheck
	configGuardDispatch
	configGuardTable
	configGuardCount
	configGuardFlags
)

func (p *peFile) config(field uint64) uint64 {
	v := p.table(dirLoadConfig)
	v = v.sub(0, v.u32(0))
	if v.wide {
		return v.u64(0x58 + 8*field)
	}
	return v.u32(0x3c + 4*field)
}

func (p *peFile) hints() []Hint {
	img := p.img
	var hints []Hint
	const maxCallbacks = 1024
	if callbacks := p.table(dirTLS).word(3 * uint64(img.PointerSize)); callbacks != 0 {
		for c := (cursor{view: img.at(callbacks)}); len(hints) < maxCallbacks && c.word(c.pos) != 0; {
			hints = append(hints, Hint{c.nextWord(), HintTLSCallback})
		}
	}
	list := func(addr, count, stride uint64, source HintSource) {
		table := img.at(addr)
		for i := range min(count, table.len()/stride) {
			hints = append(hints, Hint{p.code(table.u32(i * stride)), source})
		}
	}
	list(p.config(configSEHTable), p.config(configSEHCount), 4, HintSafeSEH)
	list(p.config(configGuardTable), p.config(configGuardCount), 4+p.config(configGuardFlags)>>28&15, HintGuard)
	if img.Architecture != X86 {
		for _, u := range img.Unwind() {
			if u.handlers != 0 {
				hints = append(hints, Hint{p.code(img.at(u.handlers).u32(0)), HintHandler})
			}
		}
	}
	return hints
}

func (p *peFile) readLibraries() {
	p.eachLibrary(func(lib peLibrary) {
		if !slices.ContainsFunc(p.img.Libraries, func(name string) bool { return strings.EqualFold(name, lib.name) }) {
			p.img.Libraries = append(p.img.Libraries, lib.name)
		}
	})
	p.img.Name = p.at(p.table(dirExport).u32(12)).str(0)
}
