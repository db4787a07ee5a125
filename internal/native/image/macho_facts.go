package image

import (
	"fmt"
)

func (m *machoFile) facts(out *Facts) {
	const stackExecutes = 0x20000
	img := m.img
	out.BuildID = m.uuid()
	out.Stripped = !img.namesMostCode(FromSymtab, len(m.functionStarts()))
	if img.Kind == Executable || img.Kind == Library {
		out.mitigation("pie", stateOf(img.PositionIndependent), "by the header's file type and MH_PIE flag")
		out.mitigation("nx", stateOf(m.file.u32(24)&stackExecutes == 0), "by the header's MH_ALLOW_STACK_EXECUTION flag")
	}
	img.libraryMitigations(out, len(img.Imports()) == 0)
	if img.Architecture == ARM64 {
		out.mitigation("pac", stateOf(img.Machine == "arm64e"), "its CPU subtype is "+img.Machine)
	}
	state, reason := m.signature()
	out.mitigation("signed", state, reason)
	if m.encrypted() {
		out.Packing = append(out.Packing, "its code is encrypted with FairPlay")
	}
	var end uint64
	for _, s := range img.Segments {
		end = max(end, span(s.Offset, s.FileSize).End)
	}
	if img.Kind != Object {
		out.Overlay = Range{end, m.start + m.file.len()}
	}
}

func (m *machoFile) uuid() string {
	if id := m.commands[lcUUID].sub(8, 16).b; len(id) == 16 {
		return fmt.Sprintf("%X-%X-%X-%X-%X", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	}
	return ""
}

func (m *machoFile) signature() (State, string) {
	const codeDirectory, adHoc, maxBlobs = 0xfade0c02, 2, 64
	if m.commands[lcCodeSignature].len() == 0 {
		return No, "it has no code signature"
	}
	v := view{b: m.blob(lcCodeSignature, 8).b, big: true}
	for i := range min(v.u32(8), maxBlobs) {
		if blob := v.from(v.u32(16 + 8*i)); blob.u32(0) == codeDirectory {
			if blob.u32(12)&adHoc != 0 {
				return Partial, "its signature is ad hoc: it names no signer"
			}
			return Yes, fmt.Sprintf("it has a code signature for %.200q, which is not verified", blob.str(blob.u32(20)))
		}
	}
	return Unknown, "its code signature cannot be read"
}
