package container

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"strings"
)

// The formats that Walk reads. Gzip, Bzip2, XZ, Zstd, LZMA and PBZX hold a tar, a cpio or one file.
const (
	Zip       = "zip"
	ASAR      = "asar"
	Tar       = "tar"
	CPIO      = "cpio"
	Ar        = "ar"
	Deb       = "deb"
	RPM       = "rpm"
	SevenZip  = "7z"
	XAR       = "pkg"
	Universal = "mach-o-universal"
	Gzip      = "gzip"
	Bzip2     = "bzip2"
	XZ        = "xz"
	Zstd      = "zstd"
	LZMA      = "lzma"
	PBZX      = "pbzx"
)

// EdgeSize is how much of each end of a file is needed to tell its format.
const EdgeSize = 66 << 10

var signatures = [...]struct{ magic, format string }{
	{"PK\x03\x04", Zip}, {"PK\x05\x06", Zip}, {"PK\x07\x08PK", Zip}, {"PK00PK", Zip}, {"Cr24", Zip},
	{"!<arch>\ndebian-binary", Deb}, {"!<arch>\n", Ar}, {"\xed\xab\xee\xdb", RPM},
	{"7z\xbc\xaf\x27\x1c", SevenZip}, {"xar!\x00", XAR}, {"\xca\xfe\xba\xbf", Universal},
	{"\x1f\x8b\x08", Gzip}, {"\xfd7zXZ\x00", XZ}, {"\x28\xb5\x2f\xfd", Zstd}, {"pbzx\x00", PBZX},
}

// Detect returns the format of the container that starts with head, or "".
func Detect(head []byte) string {
	if isTarHeader(head) { // first, because a tar starts with a name, which can look like anything
		return Tar
	}
	for _, s := range signatures {
		if hasAt(head, 0, s.magic) {
			return s.format
		}
	}
	switch {
	case len(head) < 14:
	case hasAt(head, 0, "BZh") && (hasAt(head, 4, "1AY&SY") || hasAt(head, 4, "\x17rE8P\x90")):
		return Bzip2
	case head[0]&0xf0 == 0x50 && hasAt(head, 1, "\x2a\x4d\x18") && hasAt(head, 8+int(binary.LittleEndian.Uint32(head[4:])&0xffffff), "\x28\xb5\x2f\xfd"):
		return Zstd // after a skippable frame, as pzstd writes it
	case hasAt(head, 0, "\x5d\x00\x00") && hasAt(head, 5, "\xff\xff\xff\xff\xff\xff\xff\xff\x00"):
		return LZMA
	case hasAt(head, 0, "\xca\xfe\xba\xbe\x00\x00\x00") && head[7] > 0 && head[7] < 45: // a Java class has its version here
		return Universal
	case hasAt(head, 0, "\x04\x00\x00\x00") && hasAt(head, 16, "{") && bytes.HasPrefix(bytes.TrimLeft(head[17:], " \t\r\n"), []byte(`"`)):
		return ASAR
	case isCPIOHeader(head):
		return CPIO
	}
	return ""
}

// DetectEnd returns Zip for a file that ends in one, such as a self-extracting
// program or a jar behind a launch script, and otherwise "".
func DetectEnd(tail []byte) string {
	if !bytes.Contains(tail, []byte(zipEnd)) {
		return ""
	}
	for at := range zipEnds(tail) {
		size := int64(le.Uint32(tail[at+12:]))
		beyond := size > int64(at) && at+zipEndSize+int(le.Uint16(tail[at+20:])) == len(tail)
		if beyond || hasAt(tail, at-20, zip64Locator) || size > 0 && size <= int64(at) && hasAt(tail, at-int(size), zipCentral) {
			return Zip
		}
	}
	return ""
}

// Refused names a container that is recognised and not read, with a program that unpacks it.
func Refused(head, tail []byte) (format, unpacker string) {
	switch {
	case hasAt(tail, len(tail)-512, "koly\x00\x00\x00\x04"), hasAt(head, 0, "encrcdsa"):
		return "dmg", "hdiutil or 7z"
	case hasAt(head, 0, "Rar!\x1a\x07"):
		return "rar", "unrar"
	case hasAt(head, 0, "MSCF\x00\x00\x00\x00"):
		return "cab", "cabextract or 7z"
	case hasAt(head, 0, "\xd0\xcf\x11\xe0\xa1\xb1"):
		return "msi", "msiextract or 7z"
	case hasAt(head, 0, "hsqs"):
		return "squashfs", "unsquashfs"
	case hasAt(head, 0x8001, "CD001"):
		return "iso", "bsdtar or 7z"
	}
	return "", ""
}

// isTarHeader goes by the checksum, because the oldest tars have no magic number.
func isTarHeader(block []byte) bool {
	if len(block) < 512 {
		return false
	}
	declared, err := strconv.ParseInt(strings.Trim(string(block[148:156]), " \x00"), 8, 32)
	if err != nil {
		return false
	}
	var unsigned, signed int64
	for i, b := range block[:512] {
		if i >= 148 && i < 156 {
			b = ' '
		}
		unsigned, signed = unsigned+int64(b), signed+int64(int8(b))
	}
	return declared == unsigned || declared == signed
}
