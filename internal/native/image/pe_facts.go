package image

import (
	"bytes"
	"fmt"
)

func (p *peFile) facts(out *Facts) {
	img := p.img
	out.Stripped = !img.namesMostCode(FromCOFF, 0)
	shadowStack := p.readDebugDirectory(out)
	p.mitigations(out)
	if img.Architecture == X86 || img.Architecture == X8664 {
		out.mitigation("cet_shadow_stack", stateOf(shadowStack), "by the CET_COMPAT flag of the debug directory")
	}
	end := p.optional.u32(60)
	for _, s := range img.Segments {
		end = max(end, span(s.Offset, s.FileSize).End)
	}
	out.Truncated = out.Truncated || p.symbolsCutOff(end)
	if table, names := p.symbolTable(); names.len() > 0 {
		end = max(end, p.coff.u32(8)+table.len()+names.len())
	}
	out.Overlay = Range{end, p.file.len()}
	switch offset, size := p.directory(dirSecurity); {
	case size == 0:
		out.mitigation("signed", No, "it has no Authenticode signature, though a catalog may sign it")
	case p.file.has(offset, size):
		out.mitigation("signed", Yes, "it has an Authenticode signature, which is not verified")
		out.Overlay.End = offset
	default:
		out.mitigation("signed", Unknown, "its Authenticode signature is cut off")
		out.Overlay.End = min(offset, out.Overlay.End)
	}
	if clr := p.table(dirCLR); clr.len() > 0 {
		reason := "it has a CLR header, and holds both native code and IL"
		if clr.u32(16)&1 != 0 {
			reason = "it has a CLR header, and its code is IL, not machine code"
		}
		metadata := p.at(clr.u32(8))
		out.toolchain(".net", metadata.sub(16, 32).str(0), reason)
	} else if n := len(img.Imports()); n > 0 && n <= 2*len(img.Libraries)+4 && img.imports("GetProcAddress") && img.imports("LoadLibrary") {
		out.Packing = append(out.Packing, fmt.Sprintf("it has only %d imports, among them LoadLibrary and GetProcAddress", n))
	}
	p.readRichHeader(out)
}

// symbolsCutOff reports whether COFF symbols do follow the sections, which end there, and lack their own end.
func (p *peFile) symbolsCutOff(end uint64) bool {
	const fileClass = 103 // linkers start the table with the name of a source file
	offset, size := p.coff.u32(8), p.coff.u32(12)*coffSymbolSize
	return offset == end && p.file.u8(offset+16) == fileClass && !p.file.has(offset+size, max(4, p.file.u32(offset+size)))
}

func (p *peFile) mitigations(out *Facts) {
	const highEntropy, dynamicBase, nxCompat, noSEH, guard, relocsStripped, cookieUnused = 0x20, 0x40, 0x100, 0x400, 0x4000, 1, 0x800
	flags := p.optional.u16(70)
	aslr := flags&dynamicBase != 0 && p.coff.u16(18)&relocsStripped == 0
	out.mitigation("aslr", stateOf(aslr), "by the DYNAMIC_BASE and RELOCS_STRIPPED flags")
	if p.optional.wide {
		out.mitigation("high_entropy_aslr", stateOf(aslr && flags&highEntropy != 0), "by the HIGH_ENTROPY_VA flag")
	}
	out.mitigation("nx", stateOf(flags&nxCompat != 0), "by the NX_COMPAT flag")
	out.mitigation("cfg", stateOf(flags&guard != 0), "by the GUARD_CF flag")
	switch {
	case p.config(configCookie) != 0 && p.config(configGuardFlags)&cookieUnused == 0:
		out.mitigation("canary", Yes, "the load configuration has a security cookie")
	case p.img.imports("__stack_chk_") || p.img.SymbolNamed("__stack_chk_fail") != nil:
		out.mitigation("canary", Yes, "it refers to __stack_chk_fail")
	default:
		out.mitigation("canary", Unknown, "the load configuration has no security cookie, but the code may keep its own")
	}
	switch {
	case p.img.Architecture != X86:
	case flags&noSEH != 0:
		out.mitigation("safe_seh", Yes, "the NO_SEH flag forbids all handlers")
	default:
		out.mitigation("safe_seh", stateOf(p.config(configSEHTable) != 0), "by the load configuration's table of handlers")
	}
}

// readDebugDirectory finds the PDB, and reports whether the file is marked as fit for a shadow stack.
func (p *peFile) readDebugDirectory(out *Facts) (shadowStack bool) {
	const entrySize, maxEntries, codeView, extendedFlags = 28, 64, 2, 20
	for table := p.sizedTable(dirDebug).sub(0, maxEntries*entrySize); table.has(0, entrySize); table = table.from(entrySize) {
		v := p.file.sub(table.u32(24), table.u32(16))
		switch kind := table.u32(12); {
		case kind == extendedFlags:
			shadowStack = v.u32(0)&1 != 0
		case kind == codeView && bytes.HasPrefix(v.b, []byte("RSDS")):
			out.BuildID, out.DebugFile = fmt.Sprintf("%08X%04X%04X%X%X", v.u32(4), v.u16(8), v.u16(10), v.sub(12, 8).b, v.u32(20)), v.str(24)
		case kind == codeView && bytes.HasPrefix(v.b, []byte("NB10")):
			out.BuildID, out.DebugFile = fmt.Sprintf("%08X%X", v.u32(8), v.u32(12)), v.str(16)
		}
	}
	return shadowStack
}

// readRichHeader looks for the masked list of tools that Microsoft's linker writes after the DOS stub.
func (p *peFile) readRichHeader(out *Facts) {
	const rich, dans = 0x68636952, 0x536e6144
	stub := p.file.sub(0, min(p.file.u32(0x3c), 4096))
	for end := uint64(0x40); stub.has(end, 8); end += 4 {
		if stub.u32(end) != rich {
			continue
		}
		key := stub.u32(end + 4)
		for start := end; start >= 0x40; start -= 4 {
			if stub.u32(start)^key == dans {
				linker := fmt.Sprintf("%d.%02d", p.optional.u8(2), p.optional.u8(3))
				out.toolchain("msvc", linker, "it has a Rich header, from the linker of "+visualStudio(p.optional.u8(2), p.optional.u8(3)))
				return
			}
		}
	}
}

func visualStudio(major, minor uint64) string {
	year := [...]string{6: "6", 7: ".NET", 8: "2005", 9: "2008", 10: "2010", 11: "2012", 12: "2013", 14: "2015"}
	switch {
	case major == 14 && minor >= 10 && minor < 50:
		return "Visual Studio " + [...]string{"2017", "2019", "2022", "2022"}[minor/10-1]
	case major < uint64(len(year)) && year[major] != "" && minor <= 10:
		return "Visual Studio " + year[major]
	}
	return "Visual Studio"
}
