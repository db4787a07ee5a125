package container

import (
	"bufio"
	"errors"
	"io"
	"strconv"
	"strings"
)

type cpioHeader struct {
	length, align                    int64
	device, inode, mode, links, size int64
	nameSize                         int64
}

// parseCPIOHeader reads the two text forms: "newc", which rpm uses, and "odc", which Apple's installers use.
func parseCPIOHeader(data []byte) (h cpioHeader, ok bool) {
	ok = true
	field := func(at, width, base int) int64 {
		v, err := strconv.ParseUint(string(data[at:at+width]), base, 63)
		ok = ok && err == nil
		return int64(v)
	}
	switch {
	case len(data) >= 110 && (hasAt(data, 0, "070701") || hasAt(data, 0, "070702")):
		h = cpioHeader{110, 4, field(70, 8, 16), field(6, 8, 16), field(14, 8, 16), field(38, 8, 16), field(54, 8, 16), field(94, 8, 16)}
	case len(data) >= 76 && hasAt(data, 0, "070707"):
		h = cpioHeader{76, 1, field(6, 6, 8), field(12, 6, 8), field(18, 6, 8), field(36, 6, 8), field(65, 11, 8), field(59, 6, 8)}
	}
	return h, ok && h.nameSize > 0 && h.nameSize <= MaxNameBytes
}

func isCPIOHeader(data []byte) bool {
	_, ok := parseCPIOHeader(data)
	return ok
}

func (h cpioHeader) padding(size int64) int64 { return -size & (h.align - 1) }

func walkCPIO(r *bufio.Reader, visit Visit) error {
	links := cpioLinks{holder: map[[2]int64]string{}}
	err := links.walk(r, visit)
	for _, link := range links.waiting {
		if link.entry.SameAs = links.holder[link.inode]; link.entry.SameAs == "" && err == nil {
			link.entry.stream(strings.NewReader("")) // every name of an empty file waits
		} else if link.entry.Size = -1; link.entry.SameAs == "" {
			link.entry.Err = errCutShort
		}
		if err := visit(link.entry); err != nil {
			return err
		}
	}
	return err
}

// cpioLinks tracks hard links, of which only one, usually the last, has the content.
type cpioLinks struct {
	holder  map[[2]int64]string
	waiting []cpioLink
}

type cpioLink struct {
	inode [2]int64
	entry *Entry
}

func (l *cpioLinks) walk(r *bufio.Reader, visit Visit) error {
	for len(l.waiting) <= MaxEntries {
		data, err := r.Peek(110)
		h, ok := parseCPIOHeader(data)
		if !ok {
			return errors.Join(errors.New("a cpio header is damaged or missing"), err)
		}
		header := make([]byte, h.length+h.nameSize+h.padding(h.length+h.nameSize))
		if _, err := io.ReadFull(r, header); err != nil {
			return err
		}
		name, _, _ := strings.Cut(string(header[h.length:]), "\x00")
		if name == "TRAILER!!!" {
			_, err := io.Copy(io.Discard, io.LimitReader(r, maxPadding)) // the compression's checksum is at the end
			return err
		}
		e := &Entry{Name: name, Archive: CPIO, Kind: unixKind(uint32(h.mode)), Size: h.size, Executable: h.mode&0o111 != 0}
		inode, linked := [2]int64{h.device, h.inode}, e.Kind == File && h.links > 1
		if linked && h.size == 0 {
			l.waiting = append(l.waiting, cpioLink{inode, e})
			continue
		}
		if linked {
			l.holder[inode] = name
		}
		content := &exactReader{r, h.size}
		if e.Kind == File || e.Kind == Symlink {
			e.stream(content)
		}
		if e.Kind == Symlink {
			e.readLink()
		}
		if err := visit(e); err != nil {
			return err
		}
		if _, err := io.CopyN(io.Discard, r, content.left+h.padding(h.size)); err != nil {
			return errors.Join(errCutShort, err)
		}
	}
	return &LimitError{"entries", MaxEntries}
}

// exactReader is io.LimitedReader, but an early end is an error.
type exactReader struct {
	r    io.Reader
	left int64
}

func (e *exactReader) Read(p []byte) (int, error) {
	if e.left == 0 {
		return 0, io.EOF
	}
	n, err := e.r.Read(p[:min(int64(len(p)), e.left)])
	if e.left -= int64(n); errors.Is(err, io.EOF) && e.left > 0 {
		err = errCutShort
	}
	return n, err
}
