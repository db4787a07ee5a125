package image

import (
	"cmp"
	"strconv"
	"strings"
)

// Relocation types for import slots, which PE has no numbers for.
const (
	peImportSlot = 0x100 + iota
	peDelaySlot
)

// peLibrary is an import descriptor. Its addresses are relative to the base.
type peLibrary struct {
	name         string
	names, slots uint64
	bias         uint64 // what to take from the entries of names, which old delay imports keep absolute
	delayed      bool
}

// eachLibrary reports whether it reached the end of both import tables.
func (p *peFile) eachLibrary(visit func(peLibrary)) (complete bool) {
	const maxLibraries, maxPath, importSize, delaySize = 1024, 260, 20, 32
	rva, _ := p.directory(dirImport)
	complete = rva == 0 || p.img.Bytes(p.img.Base+rva) != nil
	table := p.table(dirImport)
	for i := uint64(0); table.u32(12) != 0 && table.u32(16) != 0; i, table = i+1, table.from(importSize) {
		name := p.at(table.u32(12)).sub(0, maxPath).str(0)
		if name == "" || i == maxLibraries {
			complete = false
			break
		}
		lib := peLibrary{name: name, names: table.u32(0), slots: table.u32(16)}
		if p.at(lib.names).len() == 0 {
			lib.names = lib.slots
		}
		visit(lib)
	}
	table = p.table(dirDelay)
	for i := uint64(0); table.u32(4) != 0; i, table = i+1, table.from(delaySize) {
		var bias uint64
		if table.u32(0)&1 == 0 && table.u32(4) >= p.img.Base {
			bias = p.img.Base
		}
		name := p.at(table.u32(4)-bias).sub(0, maxPath).str(0)
		if name == "" || i == maxLibraries {
			return false
		}
		visit(peLibrary{name, table.u32(16) - bias, table.u32(12) - bias, bias, true})
	}
	return complete
}

func (p *peFile) linkage() linkage {
	var l linkage
	p.readBaseRelocations(&l)
	if !p.eachLibrary(func(lib peLibrary) { p.readImports(&l, lib) }) {
		p.img.incomplete(&l, "the import table is truncated or malformed")
	}
	return l
}

func (p *peFile) readImports(l *linkage, lib peLibrary) {
	const maxImports = 1 << 18
	names := p.at(lib.names)
	w := names.wordSize()
	for off := uint64(0); names.word(off) != 0; off += w {
		entry := names.word(off)
		imp := Import{Library: lib.name, Slot: p.img.Base + lib.slots + off, Kind: Label, Delayed: lib.delayed}
		if entry>>(8*w-1) != 0 {
			imp.Ordinal, imp.ByOrdinal = uint16(entry), true
			imp.RawName = strings.ToLower(lib.name) + "#" + strconv.Itoa(int(imp.Ordinal))
			imp.Name = cmp.Or(ordinalName(lib.name, imp.Ordinal), imp.RawName)
		} else {
			imp.RawName = p.at(entry - lib.bias).str(2)
			imp.Name = p.plainName(imp.RawName)
		}
		if imp.Name == "" || len(l.imports) == maxImports {
			p.img.incomplete(l, "the imports from %q are truncated or malformed", lib.name)
			return
		}
		r := Relocation{Address: imp.Slot, Symbol: imp.Name, Import: int32(len(l.imports)), Type: peImportSlot, Kind: RelocImport}
		if lib.delayed {
			r.Type = peDelaySlot
		}
		if !p.img.relocate(l, r) {
			return
		}
		l.imports = append(l.imports, imp)
	}
}

func (p *peFile) plainName(raw string) string {
	if p.img.Architecture == X86 {
		return undecorate(raw, false)
	}
	return raw
}

// ordinalName names the ordinals that Windows has kept fixed, and that programs therefore import by number.
func ordinalName(library string, ordinal uint16) string {
	nth := func(first uint16, names string) string {
		if list := strings.Fields(names); ordinal >= first && int(ordinal-first) < len(list) {
			return list[ordinal-first]
		}
		return ""
	}
	switch library = strings.TrimSuffix(strings.ToLower(library), ".dll"); {
	case library == "wsock32" && ordinal >= 10 && ordinal <= 12:
		return nth(10, "inet_addr inet_ntoa ioctlsocket")
	case library == "ws2_32" || library == "wsock32":
		return cmp.Or(
			nth(1, "accept bind closesocket connect getpeername getsockname getsockopt htonl htons ioctlsocket inet_addr inet_ntoa listen ntohl ntohs recv recvfrom select send sendto setsockopt shutdown socket"),
			nth(51, "gethostbyaddr gethostbyname getprotobyname getprotobynumber getservbyname getservbyport gethostname"),
			nth(101, "WSAAsyncSelect"), nth(111, "WSAGetLastError WSASetLastError"), nth(115, "WSAStartup WSACleanup"), nth(151, "__WSAFDIsSet"))
	case library == "oleaut32":
		return cmp.Or(
			nth(2, "SysAllocString SysReAllocString SysAllocStringLen SysReAllocStringLen SysFreeString SysStringLen VariantInit VariantClear VariantCopy VariantCopyInd VariantChangeType VariantTimeToDosDateTime DosDateTimeToVariantTime"),
			nth(15, "SafeArrayCreate SafeArrayDestroy SafeArrayGetDim SafeArrayGetElemsize SafeArrayGetUBound SafeArrayGetLBound SafeArrayLock SafeArrayUnlock SafeArrayAccessData SafeArrayUnaccessData SafeArrayGetElement SafeArrayPutElement"),
			nth(149, "SysStringByteLen SysAllocStringByteLen"))
	}
	return ""
}

func (p *peFile) readBaseRelocations(l *linkage) {
	const highAdjust, highLow, dir64 = 4, 3, 10
	table := p.sizedTable(dirReloc)
	if _, size := p.directory(dirReloc); table.len() < size {
		p.img.incomplete(l, "the base relocations are truncated")
	}
	l.relocs = make([]Relocation, 0, min(len(table.b)/2, p.img.maxRelocations()))
	for table.has(0, 8) && table.u32(4) != 0 {
		block := table.sub(0, table.u32(4))
		if table.u32(4) < 8 {
			p.img.incomplete(l, "the base relocations are malformed")
			return
		}
		for off := uint64(8); block.has(off, 2); off += 2 {
			kind := block.u16(off) >> 12
			r := Relocation{Address: p.img.Base + block.u32(0) + block.u16(off)&0xfff, Type: uint16(kind)}
			switch kind {
			case 0:
				continue
			case highAdjust:
				off += 2
			case highLow:
				r.Kind, r.Target = RelocPointer, p.img.at(r.Address).u32(0)
			case dir64:
				r.Kind, r.Target = RelocPointer, p.img.at(r.Address).u64(0)
			}
			if !p.img.relocate(l, r) {
				return
			}
		}
		table = table.from(block.len())
	}
}

func (p *peFile) relocationType(t uint16) string {
	switch t {
	case 1:
		return "IMAGE_REL_BASED_HIGH"
	case 2:
		return "IMAGE_REL_BASED_LOW"
	case 3:
		return "IMAGE_REL_BASED_HIGHLOW"
	case 4:
		return "IMAGE_REL_BASED_HIGHADJ"
	case 10:
		return "IMAGE_REL_BASED_DIR64"
	case peImportSlot:
		return "import"
	case peDelaySlot:
		return "delay import"
	}
	return ""
}

func (p *peFile) exports() []Export {
	const maxExports = 1 << 16 // an ordinal has 16 bits
	dir := p.table(dirExport)
	inside := span(p.directory(dirExport))
	addresses := p.at(dir.u32(28)).sub(0, 4*min(dir.u32(20), maxExports))
	names, ordinals := p.at(dir.u32(32)).sub(0, 4*min(dir.u32(24), 4*maxExports)), p.at(dir.u32(36))
	if addresses.len() < 4*dir.u32(20) || names.len() < 4*dir.u32(24) || inside.Start != 0 && dir.len() == 0 {
		p.img.note("the export table is truncated or malformed")
	}
	var out []Export
	add := func(index uint64, name string) {
		rva := addresses.u32(4 * index)
		e := Export{Name: p.plainName(name), RawName: name, Ordinal: uint32(dir.u32(16) + index), Kind: Label}
		switch {
		case rva == 0:
			return
		case inside.Contains(rva):
			e.Forward = p.at(rva).str(0)
		default:
			e.Address, e.Kind = p.img.Base+rva, p.img.kindAt(p.img.Base+rva)
			if e.Kind == Function {
				e.Address = p.code(rva)
			}
		}
		out = append(out, e)
	}
	named := make([]bool, addresses.len()/4)
	for i := range min(names.len()/4, ordinals.len()/2) {
		if index := ordinals.u16(2 * i); index < uint64(len(named)) {
			named[index] = true
			add(index, p.at(names.u32(4*i)).str(0))
		}
	}
	for index, done := range named {
		if !done {
			add(uint64(index), "")
		}
	}
	return out
}
