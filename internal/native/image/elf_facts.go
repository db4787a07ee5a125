package image

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
)

func (f *elfFile) facts(out *Facts) {
	img := f.img
	table, _ := f.symtab()
	out.Stripped = table.len() == 0
	out.DebugFile = img.view(img.SectionData(img.Section(".gnu_debuglink"))).str(0)
	features := f.readNotes(out)
	if img.Kind == Executable || img.Kind == Library {
		f.loaderMitigations(out)
	}
	img.libraryMitigations(out, f.dynamic == nil || len(img.Libraries) == 0 && img.Kind == Executable)
	feature := func(name string, bit uint64) {
		if features&bit != 0 {
			out.mitigation(name, Yes, "the GNU property note declares it")
		} else {
			out.mitigation(name, No, "no GNU property note declares it, though some of the code may have the instructions")
		}
	}
	switch img.Architecture {
	case X86, X8664:
		feature("cet_ibt", 1)
		feature("cet_shadow_stack", 2)
	case ARM64:
		feature("bti", 1)
		feature("pac", 2)
	}
	end := f.end
	for _, s := range img.Segments {
		end = max(end, span(s.Offset, s.FileSize).End)
	}
	for _, s := range img.Sections {
		end = max(end, span(s.Offset, s.FileSize).End)
	}
	out.Overlay = Range{end, f.file.len()}
	if bytes.HasSuffix(img.Data, []byte("~Module signature appended~\n")) {
		out.mitigation("signed", Yes, "it ends with a kernel module signature, which is not verified")
		out.Overlay = Range{}
	}
	out.Truncated = out.Truncated || f.cutOff
	if len(img.Sections) == 0 && img.Kind != Core && !out.Truncated {
		out.Packing = append(out.Packing, "it has no usable section headers")
	}
}

// readNotes takes the build id, and returns the processor features that the file declares.
func (f *elfFile) readNotes(out *Facts) (features uint64) {
	const buildID, property, goBuildID, x86Features, arm64Features = 3, 5, 4, 0xc0000002, 0xc0000000
	f.notes(func(owner string, kind uint64, content view) {
		switch {
		case owner == "GNU" && kind == buildID:
			out.BuildID = hex.EncodeToString(content.sub(0, 64).b)
		case owner == "Go" && kind == goBuildID && out.BuildID == "":
			out.BuildID = content.sub(0, 128).str(0)
		case owner == "GNU" && kind == property:
			for ; content.has(0, 12); content = content.from(8 + alignUp(content.u32(4), content.wordSize())) {
				if kind := content.u32(0); kind == x86Features && f.machine != elf.EM_AARCH64 || kind == arm64Features && f.machine == elf.EM_AARCH64 {
					features = content.u32(8)
				}
			}
		}
	})
	return features
}

func (f *elfFile) loaderMitigations(out *Facts) {
	if f.img.PositionIndependent {
		out.mitigation("pie", Yes, "its type is ET_DYN")
	} else {
		out.mitigation("pie", No, "its type is ET_EXEC")
	}
	if s := f.segment(elf.PT_GNU_STACK); s != nil {
		out.mitigation("nx", stateOf(s.Perm&Exec == 0), "PT_GNU_STACK asks for a stack that is "+s.Perm.String())
	} else {
		out.mitigation("nx", Unknown, "there is no PT_GNU_STACK, so the system decides")
	}
	_, now := f.dynamic[elf.DT_BIND_NOW]
	now = now || elf.DynFlag(f.dynamic[elf.DT_FLAGS])&elf.DF_BIND_NOW != 0 || elf.DynFlag1(f.dynamic[elf.DT_FLAGS_1])&elf.DF_1_NOW != 0
	switch {
	case f.segment(elf.PT_GNU_RELRO) == nil:
		out.mitigation("relro", No, "there is no PT_GNU_RELRO")
	case now:
		out.mitigation("relro", Yes, "it has PT_GNU_RELRO, and binds at start-up")
	case f.dynamicCut:
		out.mitigation("relro", Unknown, "it has PT_GNU_RELRO, but the dynamic table that says when it binds is truncated")
	default:
		out.mitigation("relro", Partial, "it has PT_GNU_RELRO, but does not ask to bind at start-up")
	}
}
