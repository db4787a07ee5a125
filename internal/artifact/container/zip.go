package container

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// The zip reader is our own, because the standard one gives up on a whole
// archive for one bent field, and Android, Java and unzip do not.

const (
	zipLocal       = "PK\x03\x04"
	zipCentral     = "PK\x01\x02"
	zipEnd         = "PK\x05\x06"
	zip64End       = "PK\x06\x06"
	zip64Locator   = "PK\x06\x07"
	zipLocalSize   = 30
	zipCentralSize = 46
	zipEndSize     = 22
	zipMasked      = 0xffffffff // the real value is in the zip64 field

	flagEncrypted  = 1 << 0
	flagDescriptor = 1 << 3
)

// zipRecord is what the directory, or a local header, says of an entry.
type zipRecord struct {
	name                     string
	flags, method            uint16
	crc, mode                uint32
	size, compressed, offset int64
}

// zipEnds yields the offsets in tail that may hold the end record, last first.
func zipEnds(tail []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := len(tail); ; {
			if at = bytes.LastIndex(tail[:at], []byte(zipEnd)); at < 0 || at+zipEndSize <= len(tail) && !yield(at) {
				return
			}
		}
	}
}

// zipDirectory is where the central directory is. shift is the length of a prefix that its offsets do not count.
type zipDirectory struct{ start, size, shift int64 }

// maxZipTrailer bounds the comment, signature or padding after the end record.
const maxZipTrailer = 1 << 20

func findZipDirectory(src Source) (_ zipDirectory, found bool) {
	base := max(0, src.Size-maxZipTrailer)
	if src.startsWith(src.Size-zipEndSize, zipEnd) {
		base = max(0, src.Size-EdgeSize)
	}
	tail, _ := src.bytes(base, src.Size-base) // what cannot be read holds no directory
	for at := range zipEnds(tail) {
		end := base + int64(at)
		size, offset := int64(le.Uint32(tail[at+12:])), int64(le.Uint32(tail[at+16:]))
		if hasAt(tail, at-20, zip64Locator) {
			for _, place := range [...]int64{end - 76, int64(le.Uint64(tail[at-12:]))} {
				if record, _ := src.bytes(place, 56); hasAt(record, 0, zip64End) {
					end, size, offset = place, int64(le.Uint64(record[40:])), int64(le.Uint64(record[48:]))
					break
				}
			}
		}
		switch {
		case size > 0 && src.startsWith(end-size, zipCentral) && (offset >= end-size || !sameDirectory(src, offset, end)):
			return zipDirectory{end - size, size, end - size - offset}, true
		case offset < end && src.startsWith(offset, zipCentral): // the size is wrong, or there is a gap after it
			return zipDirectory{offset, end - offset, 0}, true
		case size == 0 && !src.startsWith(0, zipLocal):
			found = true // empty, unless this is the comment of an earlier end record
		}
	}
	return zipDirectory{}, found
}

// sameDirectory reports whether records run unbroken from offset to end, so that offset needs no shift.
func sameDirectory(src Source, offset, end int64) bool {
	for n := 0; offset < end && n < MaxEntries; n++ {
		h, _ := src.bytes(offset, zipCentralSize)
		if !hasAt(h, 0, zipCentral) {
			return false
		}
		offset += zipCentralSize + int64(le.Uint16(h[28:])) + int64(le.Uint16(h[30:])) + int64(le.Uint16(h[32:]))
	}
	return offset == end
}

func walkZip(src Source, visit Visit) error {
	directory, ok := findZipDirectory(src)
	if !ok {
		return salvageZip(src, visit)
	}
	data, err := src.bytes(directory.start, directory.size)
	if err != nil {
		return err
	}
	records, damage := parseZipDirectory(data)
	android := false
	for _, r := range records {
		android = android || r.name == "AndroidManifest.xml"
	}
	for _, r := range records {
		if android { // Android ignores the flag, and packers set it to stop tools
			r.flags &^= flagEncrypted
		}
		if err := visit(r.entry(src, directory.shift, android)); err != nil {
			return err
		}
	}
	return damage
}

// parseZipDirectory ignores the declared count, which overflows in real files.
func parseZipDirectory(data []byte) (records []zipRecord, damage error) {
	for len(data) >= zipCentralSize && len(records) <= MaxEntries {
		nameEnd := zipCentralSize + int(le.Uint16(data[28:]))
		if !hasAt(data, 0, zipCentral) || nameEnd > len(data) {
			next := bytes.Index(data[1:], []byte(zipCentral))
			if next >= 0 || !hasAt(data, 0, "PK\x05\x05") && !isZero(data) { // not a signature or padding
				damage = errors.New("a record of the zip directory is damaged, and its entry was passed over")
			}
			if next < 0 {
				break
			}
			data = data[1+next:]
			continue
		}
		extraEnd := min(len(data), nameEnd+int(le.Uint16(data[30:])))
		r := zipRecord{
			flags: le.Uint16(data[8:]), method: le.Uint16(data[10:]), crc: le.Uint32(data[16:]),
			compressed: int64(le.Uint32(data[20:])), size: int64(le.Uint32(data[24:])), offset: int64(le.Uint32(data[42:])),
		}
		if host := data[5]; host == 3 || host == 19 { // Unix, macOS
			r.mode = le.Uint32(data[38:]) >> 16
		}
		r.complete(data[zipCentralSize:nameEnd], data[nameEnd:extraEnd])
		records = append(records, r)
		next := min(len(data), extraEnd+int(le.Uint16(data[32:])))
		if !hasAt(data, next, zipCentral) { // a wrong length must not swallow the records after it
			if found := bytes.Index(data[zipCentralSize:], []byte(zipCentral)); found >= 0 && zipCentralSize+found < next {
				next = zipCentralSize + found
			}
		}
		data = data[next:]
	}
	return records, damage
}

// complete takes the name, and what the extra fields say of it and of the sizes.
func (r *zipRecord) complete(name, extra []byte) {
	if r.name = string(name); !utf8.Valid(name) {
		r.name, _ = charmap.CodePage437.NewDecoder().String(r.name) // every byte has a character
	}
	for len(extra) >= 4 {
		field := extra[4:min(len(extra), 4+int(le.Uint16(extra[2:])))]
		rest := extra[4+len(field):]
		switch le.Uint16(extra) {
		case 0x0001:
			for _, v := range [...]*int64{&r.size, &r.compressed, &r.offset} {
				if *v == zipMasked && len(field) >= 8 {
					*v, field = int64(le.Uint64(field)&(1<<62-1)), field[8:]
				}
			}
		case 0x7075: // Info-ZIP's Unicode name, valid while the plain name is unchanged
			if len(field) > 5 && le.Uint32(field[1:]) == crc32.ChecksumIEEE(name) {
				r.name = string(field[5:])
			}
		}
		extra = rest
	}
	r.name = strings.ReplaceAll(r.name, `\`, "/")
}

func (r zipRecord) entry(src Source, shift int64, android bool) *Entry {
	e := &Entry{
		Name: r.name, Kind: File, Size: r.size, CompressedSize: r.compressed, Executable: r.mode&0o111 != 0,
		Declared: Digest{"crc32", fmt.Sprintf("%08x", r.crc)}, Encrypted: r.flags&flagEncrypted != 0,
	}
	switch slash := strings.HasSuffix(r.name, "/"); {
	case r.size == 0 && (slash || unixKind(r.mode) == Directory):
		e.Kind = Directory
	case e.Encrypted:
		e.Err = ErrEncrypted
	default: // with content, even a name that ends in a slash is a file: Java loads classes so named
		e.Open = r.opener(src, shift, android)
		if unixKind(r.mode) == Symlink && r.size < maxLinkBytes {
			e.Kind = Symlink
			e.readLink()
		}
	}
	return e
}
