package container

import (
	"archive/tar"
	"bufio"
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
		if err := walkTarRun(tar.NewReader(r), visit); errors.Is(err, tar.ErrHeader) {
			damage = errors.New("a tar header is damaged, and its entry was passed over")
		} else if err != nil {
			return err
		}
	}
	return fmt.Errorf("more than %d bytes lie outside the entries of the tar, and the rest was not read", maxPadding)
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
