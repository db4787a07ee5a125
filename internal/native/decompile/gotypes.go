package decompile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strings"
	"unicode"

	"rea/internal/native/image"
)

// GoDataName returns a name for the Go type descriptor or method table at addr, or "".
// It ends with the address, as different packages' types may be spelt alike.
func GoDataName(img *image.Image, addr uint64) string {
	if img.Go() == nil || addr%uint64(img.PointerSize) != 0 {
		return ""
	}
	if name, _ := goTypeAt(img, addr); name != "" {
		return fmt.Sprintf("type_%s_%x", name, addr)
	}
	// A method table starts with the interface, the concrete type, and that type's hash.
	unit := uint64(img.PointerSize)
	first, _ := img.Pointer(addr)
	second, _ := img.Pointer(addr + unit)
	wanted, _ := goTypeAt(img, first.Target)
	concrete, hash := goTypeAt(img, second.Target)
	if wanted == "" || concrete == "" || !bytes.HasPrefix(img.Bytes(addr+2*unit), hash) {
		return ""
	}
	return fmt.Sprintf("itab_%s_as_%s_%x", concrete, wanted, addr)
}

// goTypeAt reads the descriptor at addr, if it holds together as one of Go 1.17 or later.
func goTypeAt(img *image.Image, addr uint64) (name string, hash []byte) {
	const lastKind, extraStar, longest = 26, 2, 48
	unit := img.PointerSize
	data, section := img.Bytes(addr), img.SectionAt(addr)
	if section == nil || len(data) < 4*unit+16 {
		return "", nil
	}
	// After the two sizes come the hash, flags, two alignments and the kind; after two pointers, the offset of the name.
	flags, align, kind := data[2*unit+4], data[2*unit+5], data[2*unit+7]&0x1f
	if kind == 0 || kind > lastKind || bits.OnesCount8(align) != 1 || align > 8 || data[2*unit+6] != align {
		return "", nil
	}
	encoded := img.Bytes(section.Address + uint64(binary.LittleEndian.Uint32(data[4*unit+8:])))
	if len(encoded) < 3 || encoded[0] > 0x0f {
		return "", nil
	}
	length, n := binary.Uvarint(encoded[1:])
	if n <= 0 || length < 2 || length > uint64(min(len(encoded)-1-n, 1<<12)) {
		return "", nil
	}
	text := string(encoded[1+n:][:length])
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return "", nil
	}
	if flags&extraStar != 0 {
		var starred bool
		if text, starred = strings.CutPrefix(text, "*"); !starred {
			return "", nil
		}
	}
	text = strings.NewReplacer("interface {}", "any", "*", " ptr ", "[]", " slice ").Replace(text)
	name = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r > 'z' || !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "_")
	return name[:min(len(name), longest)], data[2*unit:][:4]
}
