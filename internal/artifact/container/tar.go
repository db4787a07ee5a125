package container

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// maxPadding bounds the bytes outside entries that are searched for another header.
const maxPadding = 256 << 20

// walkTar goes on after a damaged header, as GNU tar does, and after an end
// marker, so that joined archives hide nothing. It reads to the end of the
// stream, where the compression keeps its checksum.
func walkTar(r *bufio.Reader, visit Visit) error {
	var damage error
	for padding := 0; padding < maxPadding; {
		block, err := r.Peek(512)
		switch {
		case errors.Is(err, io.EOF):
			return damage
		case err != nil:
			return err
		case !isTarHeader(block):
			_, _ = r.Discard(512) // it was just peeked
			padding += 512
			continue
		}
		if err := walkTarMending(r, visit); errors.Is(err, tar.ErrHeader) {
			damage = errors.New("a tar header is damaged, and its entry may have been passed over")
		} else if err != nil {
			return err
		}
	}
	return fmt.Errorf("more than %d bytes lie outside the entries of the tar, and the rest was not read", maxPadding)
}

// tarBlocks remembers the last whole block that was read, and the position in a block.
type tarBlocks struct {
	r      io.Reader
	last   [512]byte
	offset int
}

func (b *tarBlocks) Read(p []byte) (n int, err error) {
	if len(p) == len(b.last) && b.offset == 0 {
		if n, err = io.ReadFull(b.r, p); n == len(p) {
			copy(b.last[:], p)
		}
	} else {
		n, err = b.r.Read(p)
	}
	b.offset = (b.offset + n) % len(b.last)
	return n, err
}

// walkTarMending reads up to an end marker. The standard reader refuses a
// header for a malformed owner, time or mode, which tar and npm pass over, so
// such a header is read again without them.
func walkTarMending(r *bufio.Reader, visit Visit) error {
	for mended := []byte(nil); ; {
		blocks := &tarBlocks{r: io.MultiReader(bytes.NewReader(mended), r)}
		err := walkTarRun(tar.NewReader(blocks), visit)
		if !errors.Is(err, tar.ErrHeader) {
			return err
		}
		if mended = blocks.last[:]; blocks.offset != 0 || !isTarHeader(mended) || !mendTarHeader(mended) {
			_, _ = r.Discard(-blocks.offset & 511) // an error comes again on the next read
			return err
		}
	}
}

// mendTarHeader clears the numbers that are not octal, but for the size, and reports whether there were any.
func mendTarHeader(block []byte) (mended bool) {
	for _, span := range [...][2]int{{100, 108}, {108, 116}, {116, 124}, {136, 148}, {329, 337}, {337, 345}} {
		if field := block[span[0]:span[1]]; len(bytes.Trim(bytes.Trim(field, " \x00"), "01234567")) > 0 {
			clear(field)
			mended = true
		}
	}
	copy(block[148:156], "        ")
	checksum := 0
	for _, b := range block {
		checksum += int(b)
	}
	copy(block[148:], fmt.Sprintf("%06o\x00", checksum))
	return mended
}

func walkTarRun(r *tar.Reader, visit Visit) error {
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		e := &Entry{Name: h.Name, Kind: File, Archive: Tar, Executable: h.Mode&0o111 != 0}
		switch h.Typeflag {
		case tar.TypeXGlobalHeader, 'V':
			continue
		case tar.TypeDir, 'D':
			e.Kind = Directory
		case tar.TypeSymlink:
			e.Kind, e.Link = Symlink, h.Linkname
		case tar.TypeLink:
			e.SameAs, e.Size = h.Linkname, -1
		case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
			e.Kind = Special
		default:
			e.Size = h.Size
			e.stream(r)
		}
		if err := visit(e); err != nil {
			return err
		}
	}
}
