package image

import (
	"fmt"
	"math"
)

// loadFlat loads a file that has no header.
func loadFlat(img *Image, id Identity, opts Options) error {
	size := uint64(len(img.Data))
	img.Format, img.Kind, img.HasEntry = opts.Format, Flat, true
	switch {
	case opts.Format != Raw && opts.Format != DOSCOM:
		return &OptionError{"format", fmt.Sprintf("the file is %s, not %q; only %s and %s can be forced", id.Description, opts.Format, Raw, DOSCOM)}
	case size == 0:
		return &FormatError{Identity: id}
	case opts.Format == DOSCOM:
		const origin, segment = 0x100, 0x10000 // the program segment prefix comes first
		if size > segment-origin {
			return &OptionError{"format", fmt.Sprintf("a COM program has at most %d bytes, and the file has %d; open it as %s", segment-origin, size, Raw)}
		}
		img.setDOS()
		img.Base, img.Entry = origin, origin
	default:
		if err := img.setRaw(opts); err != nil {
			return err
		}
	}
	img.Segments = []Segment{{Name: "image", Address: img.Base, Size: size, FileSize: size, Perm: Read | Write | Exec, Loaded: true}}
	img.mapSegments(img.Data)
	img.setCode(nil)
	return nil
}

func (img *Image) setRaw(opts Options) error {
	img.Architecture, img.Machine, img.Base, img.Entry = opts.Architecture, opts.Architecture, opts.Base, opts.Entry
	top := uint64(math.MaxUint32)
	switch opts.Architecture {
	case X8664, ARM64:
		img.PointerSize, top = 8, math.MaxUint64
	case X86, "arm", "arm64_32", "mips", "riscv", "hexagon":
		img.PointerSize = 4
	case "powerpc", "m68k":
		img.PointerSize, img.BigEndian = 4, true
	case "6502":
		img.PointerSize = 2
	default:
		return &OptionError{"architecture", fmt.Sprintf("a raw image needs an architecture such as %s, %s or %s, not %q", X8664, X86, ARM64, opts.Architecture)}
	}
	size := uint64(len(img.Data))
	if img.Base > top || size > top-img.Base {
		return &OptionError{"base", fmt.Sprintf("%d bytes at %#x do not fit in the address space of %s; give a lower base", size, img.Base, img.Machine)}
	}
	if !span(img.Base, size).Contains(img.Entry) {
		return &OptionError{"entry", fmt.Sprintf("the entry point %#x is outside the image; give an address from %#x to %#x", img.Entry, img.Base, img.Base+size-1)}
	}
	return nil
}

func (img *Image) setDOS() {
	img.Architecture, img.Machine, img.PointerSize, img.OS = X86, "8086 (16-bit x86)", 2, "dos"
}

// mzFile is a DOS program, loaded at segment 0.
type mzFile struct {
	bare
	img *Image
	end uint64
}

func loadMZ(img *Image) error {
	const headerSize, page, paragraph = 28, 512, 16
	v := view{b: img.Data}
	start, end := v.u16(8)*paragraph, v.u16(4)*page
	if last := v.u16(2); last != 0 && last < page && end != 0 {
		end -= page - last
	}
	if !v.has(0, headerSize) || start >= min(end, v.len()) {
		return damage("it is truncated, or its header describes no program")
	}
	img.setDOS()
	img.Kind, img.reader = Executable, &mzFile{img: img, end: end}
	img.Entry, img.HasEntry = (v.u16(0x16)*paragraph+v.u16(0x14))&0xfffff, true
	img.Segments = []Segment{{Name: "image", Size: end - start + v.u16(0xa)*paragraph, Offset: start, FileSize: end - start, Perm: Read | Write | Exec, Loaded: true}}
	if newer := string(v.sub(v.u32(0x3c), 2).b); newer == "NE" || newer == "LE" || newer == "LX" {
		img.note("this is the DOS stub of an %s program, whose own segments are not read", newer)
	}
	img.mapSegments(img.Data)
	img.setCode(nil)
	return nil
}

func (m *mzFile) linkage() linkage {
	var l linkage
	v := view{b: m.img.Data}
	table := v.sub(v.u16(0x18), 4*v.u16(6))
	if table.len() < 4*v.u16(6) {
		m.img.incomplete(&l, "the relocation table is truncated")
	}
	for off := uint64(0); table.has(off, 4); off += 4 {
		l.relocs = append(l.relocs, Relocation{Address: table.u16(off+2)*16 + table.u16(off)})
	}
	return l
}

func (m *mzFile) facts(f *Facts) { f.Overlay = Range{m.end, uint64(len(m.img.Data))} }
