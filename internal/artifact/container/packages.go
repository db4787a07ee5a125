package container

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var le, be = binary.LittleEndian, binary.BigEndian

// walkAr reads the System V, GNU, BSD and Microsoft forms, and leaves out their symbol indexes.
func walkAr(src Source, visit Visit) error {
	var longNames []byte
	for at := int64(8); at+1 < src.Size; {
		header, err := src.bytes(at, 60)
		if err != nil {
			return err
		}
		size, err := strconv.ParseUint(strings.TrimSpace(string(header[48:58])), 10, 63)
		if err != nil {
			return fmt.Errorf("the ar header at offset %d is damaged", at)
		}
		e := &Entry{Name: strings.TrimRight(string(header[:16]), " "), Kind: File, Size: int64(size)}
		start := at + 60
		at = start + e.Size + e.Size&1
		if e.Name == "//" {
			if longNames, err = src.bytes(start, e.Size); err != nil {
				return err
			}
		}
		if n, err := strconv.ParseUint(strings.TrimPrefix(e.Name, "#1/"), 10, 12); err == nil && e.Name[0] == '#' {
			name, err := src.bytes(start, min(int64(n), e.Size))
			if err != nil {
				return err
			}
			e.Name, e.Size, start = strings.TrimRight(string(name), "\x00"), e.Size-int64(len(name)), start+int64(len(name))
		} else if n, err := strconv.Atoi(strings.TrimPrefix(e.Name, "/")); err == nil && e.Name[0] == '/' && n >= 0 && n < len(longNames) {
			name := longNames[n:min(len(longNames), n+maxLinkBytes)]
			e.Name, _, _ = strings.Cut(strings.ReplaceAll(string(name), "\x00", "\n"), "\n")
		} else if strings.HasPrefix(e.Name, "/") {
			continue
		}
		if e.Name = strings.TrimSuffix(e.Name, "/"); strings.HasPrefix(e.Name, "__.SYMDEF") {
			continue
		}
		if e.store(src, start); e.Err != nil { // what is left of it may still be read
			e.stream(&exactReader{src.from(start), e.Size})
			e.Err = nil
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

// walkDeb lays a package out as `dpkg-deb --raw-extract` does: its files, and its control files under DEBIAN.
func walkDeb(ctx context.Context, src Source, visit Visit) error {
	var damage, stopped error
	hasData := false
	err := walkAr(src, func(member *Entry) error {
		prefix := "DEBIAN/"
		switch {
		case strings.HasPrefix(member.Name, "data.tar"):
			prefix, hasData = "", true
		case !strings.HasPrefix(member.Name, "control.tar"):
			member.Name = prefix + member.Name
			return visit(member)
		}
		r, _ := member.Open() // the members of an ar always open
		err := walkStream(ctx, r, member.Name, func(e *Entry) error {
			if e.Name = prefix + e.Name; e.SameAs != "" {
				e.SameAs = prefix + e.SameAs
			}
			stopped = visit(e)
			return stopped
		})
		if err != nil && stopped == nil {
			damage = errors.Join(damage, fmt.Errorf("%s: %w", member.Name, err))
		}
		return stopped
	})
	if err == nil && !hasData {
		err = errors.New("the package has no data.tar, and may be cut short")
	}
	return errors.Join(err, damage)
}

// walkRPM reads the payload, which follows the lead, the signature and the header.
func walkRPM(ctx context.Context, src Source, visit Visit) error {
	at := int64(96)
	for range 2 {
		at = (at + 7) &^ 7
		header, err := src.bytes(at, 16)
		if err != nil || !hasAt(header, 0, "\x8e\xad\xe8") {
			return fmt.Errorf("the rpm header at offset %d is damaged or missing", at)
		}
		at += 16 + 16*int64(be.Uint32(header[8:])) + int64(be.Uint32(header[12:]))
	}
	var stopped error
	err := walkStream(ctx, src.from(at), "payload", func(e *Entry) error {
		stopped = visit(e)
		return stopped
	})
	if err != nil && stopped == nil {
		err = fmt.Errorf("the payload: %w", err)
	}
	return err
}

func walkUniversal(src Source, visit Visit) error {
	header, err := src.bytes(0, 8)
	if err != nil {
		return err
	}
	width := int64(20)
	if header[3] == 0xbf {
		width = 32
	}
	for i := range int64(header[7]) {
		row, err := src.bytes(8+i*width, width)
		if err != nil {
			return err
		}
		offset, size := int64(be.Uint32(row[8:])), int64(be.Uint32(row[12:]))
		if width == 32 {
			offset, size = int64(be.Uint64(row[8:])), int64(be.Uint64(row[16:]))
		}
		e := &Entry{Name: sliceName(be.Uint32(row), be.Uint32(row[4:])&0xffffff), Kind: Slice, Size: size, Executable: true}
		if e.store(src, offset); offset == 0 {
			e.Open, e.Err = nil, errors.New("the slice overlaps the header")
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

// sliceName is the name that lipo gives an architecture.
func sliceName(cpu, subtype uint32) string {
	const wide = 0x01000000
	for _, known := range [...]struct {
		cpu, subtype uint32 // subtype 0 is any
		name         string
	}{
		{wide | 7, 8, "x86_64h"}, {wide | 7, 0, "x86_64"}, {7, 0, "i386"}, {wide | 12, 2, "arm64e"}, {wide | 12, 0, "arm64"},
		{0x0200000c, 0, "arm64_32"}, {12, 9, "armv7"}, {12, 11, "armv7s"}, {12, 12, "armv7k"}, {12, 0, "arm"}, {18, 0, "ppc"}, {wide | 18, 0, "ppc64"},
	} {
		if known.cpu == cpu && (known.subtype == 0 || known.subtype == subtype) {
			return known.name
		}
	}
	return fmt.Sprintf("cpu-%#x", cpu)
}
