package image

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Machine code has up to about 6.8 bits a byte; compressed or encrypted data has nearly 8.
const packedEntropy = 7.2

// Entropy returns the bits a byte of b, from evenly spaced samples if it is large.
func Entropy(b []byte) float64 {
	const block, maxBlocks = 4096, 256
	var counts [256]int
	total, stride := 0, max(block, len(b)/maxBlocks)
	for at := 0; at < len(b); at += stride {
		for _, c := range b[at:min(at+block, len(b))] {
			counts[c]++
			total++
		}
	}
	var bits float64
	for _, n := range counts {
		if n > 0 {
			p := float64(n) / float64(total)
			bits -= p * math.Log2(p)
		}
	}
	return math.Round(bits*100) / 100
}

func (img *Image) findPacking(f *Facts) {
	sign := func(format string, args ...any) { f.Packing = append(f.Packing, fmt.Sprintf(format, args...)) }
	if name := img.packer(); name != "" {
		sign("it has the marks of %s", name)
	}
	var largest []byte
	for _, c := range img.code {
		if b := img.at(c.Start).sub(0, c.End-c.Start).b; len(b) > len(largest) {
			largest = b
		}
	}
	managed := slices.ContainsFunc(f.Toolchains, func(t Toolchain) bool { return t.Name == ".net" })
	if f.Entropy = Entropy(largest); f.Entropy > packedEntropy && !managed {
		sign("its code has the entropy of compressed or encrypted data: %.2f bits a byte", f.Entropy)
	}
	if !f.Truncated && img.Kind != Flat && img.Kind != Object && img.Kind != Core && img.Kind != DebugInfo && img.Format != DOSMZ {
		img.findOddLayout(sign)
	}
	const minOverlay = 512 // less is padding
	if o := f.Overlay; f.Truncated || o.Start >= o.End || o.End-o.Start < minOverlay {
		f.Overlay = Range{}
	} else if content := img.Data[o.Start:o.End]; len(bytes.TrimLeft(content, "\x00")) == 0 {
		f.Overlay = Range{}
	} else {
		sign("%d bytes are appended at offset %#x: %s, with %.2f bits a byte", len(content), o.Start, describeOverlay(content), Entropy(content))
	}
}

func (img *Image) findOddLayout(sign func(string, ...any)) {
	if i := slices.IndexFunc(img.Segments, func(s Segment) bool { return s.Loaded && s.Perm&(Write|Exec) == Write|Exec }); i >= 0 {
		sign("the segment %q at %#x is both writable and executable", img.Segments[i].Name, img.Segments[i].Address)
	}
	const minHollow = 64 << 10
	if i := slices.IndexFunc(img.Segments, func(s Segment) bool {
		return s.Loaded && s.Perm&Exec != 0 && s.Size >= minHollow && s.FileSize < s.Size/4
	}); i >= 0 {
		sign("the executable segment %q at %#x is mostly empty in the file", img.Segments[i].Name, img.Segments[i].Address)
	}
	if !img.HasEntry {
		return
	}
	switch r, s := img.RegionAt(img.Entry), img.SectionAt(img.Entry); {
	case r == nil || r.Perm&Exec == 0:
		sign("the entry point %#x is outside executable memory", img.Entry)
	case img.Format == PE && len(img.code) > 1 && s == &img.Sections[len(img.Sections)-1] && s.Name != ".text":
		sign("the entry point is in the last section, %q", s.Name)
	}
}

// packer names the packer whose section names or header the file has, or returns "".
func (img *Image) packer() string {
	for _, mark := range [...]struct{ section, name string }{
		{"UPX", "UPX"}, {".aspack", "ASPack"}, {".MPRESS", "MPRESS"}, {".vmp", "VMProtect"}, {".themida", "Themida"},
		{".winlice", "WinLicense"}, {".enigma", "Enigma"}, {".petite", "Petite"}, {".nsp", "NsPack"}, {"PEC2", "PECompact"},
		{"pydata", "PyInstaller"},
	} {
		if slices.ContainsFunc(img.Sections, func(s Section) bool { return strings.HasPrefix(s.Name, mark.section) }) {
			return mark.name
		}
	}
	const reach = 4096
	file := view{b: img.Data}
	switch tail := file.from(file.len() - min(file.len(), 8*reach)).b; {
	case bytes.Contains(file.sub(0, reach).b, []byte("UPX!")):
		return "UPX"
	case bytes.Contains(tail, []byte("MEI\x0c\x0b\x0a\x0b\x0e")):
		return "PyInstaller"
	}
	return ""
}

func describeOverlay(content []byte) string {
	switch head := content[:min(len(content), 64)]; {
	case bytes.Contains(head, []byte("NullsoftInst")):
		return "an NSIS installer's archive"
	case bytes.HasPrefix(head, []byte("zlb\x1a")), bytes.HasPrefix(head, []byte("Inno Setup")):
		return "an Inno Setup archive"
	}
	return Identify(content).Description
}
