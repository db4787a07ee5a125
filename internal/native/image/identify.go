package image

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// HeadSize is how much of a file Identify needs.
const HeadSize = 64 << 10

// Identity is what a file's content says it is.
type Identity struct {
	// Format is one that Load reads, or zip, asar, pkg, plist, javascript, file or unknown.
	Format string
	// Description completes "the file is ...", as in "a PDF document".
	Description string
}

// Loadable reports whether Load reads the format without being told it.
func (id Identity) Loadable() bool {
	switch id.Format {
	case ELF, PE, MachO, MachOUniversal, DOSMZ:
		return true
	}
	return false
}

var signatures = [...]struct {
	offset                     uint64
	magic, format, description string
}{
	{0, "\x7fELF", ELF, "an ELF file"},
	{0, "\xcf\xfa\xed\xfe", MachO, "a Mach-O file"},
	{0, "\xce\xfa\xed\xfe", MachO, "a Mach-O file"},
	{0, "\xfe\xed\xfa\xcf", MachO, "a Mach-O file"},
	{0, "\xfe\xed\xfa\xce", MachO, "a Mach-O file"},
	{0, "\xca\xfe\xba\xbf", MachOUniversal, "a universal Mach-O file"},
	{0, "PK\x03\x04", "zip", "a ZIP archive"},
	{0, "PK\x05\x06", "zip", "an empty ZIP archive"},
	{16, `{"files":`, "asar", "an Electron ASAR archive"},
	{0, "xar!", "pkg", "a XAR archive or macOS installer package"},
	{0, "bplist00", "plist", "a binary property list"},
	{0, "!<arch>\ndebian-binary", "file", "a Debian package"},
	{0, "!<arch>\n", "file", "a static library (ar archive) of object files"},
	{0, "!<thin>\n", "file", "a thin ar archive"},
	{0, "%PDF-", "file", "a PDF document"},
	{0, "\x00asm", "file", "a WebAssembly module"},
	{0, "dex\n0", "file", "an Android DEX file"},
	{0, "BC\xc0\xde", "file", "LLVM bitcode"},
	{0, "\x1bLua", "file", "Lua bytecode"},
	{0, "dyld_v1", "file", "a dyld shared cache"},
	{0, "Microsoft C/C++ MSF", "file", "a PDB debug file"},
	{0, "BSJB", "file", "a portable PDB debug file"},
	{0, "MDMP", "file", "a Windows minidump"},
	{0, "\x1f\x8b", "file", "gzip-compressed data"},
	{0, "\xfd7zXZ\x00", "file", "xz-compressed data"},
	{0, "\x28\xb5\x2f\xfd", "file", "zstd-compressed data"},
	{4, "1AY&SY", "file", "bzip2-compressed data"},
	{0, "7z\xbc\xaf\x27\x1c", "file", "a 7-Zip archive"},
	{0, "Rar!\x1a\x07", "file", "a RAR archive"},
	{0, "MSCF\x00", "file", "a Windows cabinet archive"},
	{0, "\xd0\xcf\x11\xe0", "file", "an MSI installer or other OLE compound file"},
	{0, "\xed\xab\xee\xdb", "file", "an RPM package"},
	{0, "hsqs", "file", "a SquashFS file system"},
	{0, "\x27\x05\x19\x56", "file", "a U-Boot image"},
	{0, "SQLite format 3\x00", "file", "an SQLite database"},
	{0, "\x89PNG", "file", "a PNG image"},
	{0, "\xff\xd8\xff", "file", "a JPEG image"},
	{0, "GIF8", "file", "a GIF image"},
	{257, "ustar", "file", "a tar archive"},
	{0x8001, "CD001", "file", "an ISO 9660 disc image"},
	{0, "version https://git-lfs", "file", "a Git LFS pointer whose content was not fetched"},
	{0, "\xff\xfe", "file", "UTF-16 text"},
	{0, "\xfe\xff", "file", "UTF-16 text"},
}

// Identify names a file by its first HeadSize bytes, or more.
func Identify(head []byte) Identity {
	v := view{b: head}
	if len(head) == 0 {
		return Identity{"file", "empty"}
	}
	if id, ok := identifyMZ(v); ok {
		return id
	}
	for _, s := range signatures {
		if string(v.sub(s.offset, uint64(len(s.magic))).b) == s.magic {
			return Identity{s.format, s.description}
		}
	}
	switch machine := v.u16(0); {
	case bytes.HasPrefix(head, []byte("\xca\xfe\xba\xbe")):
		// Where a universal file counts its slices, a class has its version, from 45 up.
		if (view{b: head, big: true}).u32(4) >= 45 {
			return Identity{"file", "a Java class"}
		}
		return Identity{MachOUniversal, "a universal Mach-O file"}
	case bytes.HasPrefix(head, []byte("#!")):
		return identifyScript(v)
	case (machine == 0x8664 || machine == 0x14c || machine == 0xaa64) && v.u16(16) == 0 && v.u8(20) == '.':
		return Identity{"file", "a COFF object file that is not yet linked"}
	case isText(v.sub(0, 4096).b):
		return identifyText(borrow(v.sub(0, 512).b))
	case v.u16(2) == 0x0a0d && v.u32(4) < 4:
		return Identity{"file", "compiled Python bytecode"}
	}
	return Identity{"unknown", "data of no known format"}
}

func identifyMZ(v view) (Identity, bool) {
	if magic := v.u16(0); magic != 0x5a4d && magic != 0x4d5a {
		return Identity{}, false
	}
	next := v.u32(0x3c)
	// A header that leaves room for the pointer to a newer one, and points past the end, was cut short.
	cut := !v.has(next, 4) && v.u16(0x18) == 0x40 && v.u16(6) == 0
	if v.u32(next) == 0x4550 || cut {
		return Identity{PE, "a Windows PE file"}, true
	}
	return Identity{DOSMZ, "a DOS MZ program"}, !isText(v.sub(0, 64).b)
}

func identifyScript(v view) Identity {
	line, _, _ := strings.Cut(string(v.sub(2, 128).b), "\n")
	for word := range strings.FieldsSeq(line) {
		name := word[strings.LastIndexByte(word, '/')+1:]
		switch {
		case name == "env" || strings.HasPrefix(name, "-") || strings.Contains(name, "="):
		case name == "node" || name == "deno" || name == "bun":
			return Identity{"javascript", "a JavaScript program for " + name}
		case name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }):
			return Identity{"file", "a script for " + name}
		}
	}
	return Identity{"file", "a script"}
}

func identifyText(start string) Identity {
	lower := strings.ToLower(strings.TrimLeft(start, "\ufeff \t\r\n"))
	switch {
	case strings.HasPrefix(lower, "<") && strings.Contains(lower, "<plist"):
		return Identity{"plist", "an XML property list"}
	case strings.HasPrefix(lower, "<!doctype html"), strings.HasPrefix(lower, "<html"):
		return Identity{"file", "an HTML page"}
	case strings.HasPrefix(lower, "/* gnu ld script"):
		return Identity{"file", "a linker script that names the real library"}
	}
	return Identity{"file", "text"}
}

func isText(b []byte) bool {
	for len(b) > 0 && utf8.FullRune(b) {
		r, n := utf8.DecodeRune(b)
		if r == utf8.RuneError && n == 1 || r < ' ' && !strings.ContainsRune("\t\n\f\r\x1b", r) {
			return false
		}
		b = b[n:]
	}
	return true
}
