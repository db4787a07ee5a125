package container

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zlib"
)

type xarFile struct {
	ID    string    `xml:"id,attr"`
	Names []xarText `xml:"name"`
	Type  xarText   `xml:"type"`
	Link  string    `xml:"link"`
	Mode  string    `xml:"mode"`
	Data  struct {
		Offset   int64   `xml:"offset"`
		Length   int64   `xml:"length"`
		Size     int64   `xml:"size"`
		Encoding xarText `xml:"encoding"`
		Checksum xarText `xml:"extracted-checksum"`
	} `xml:"data"`
	Files []xarFile `xml:"file"`
}

type xarText struct {
	Text     string `xml:",chardata"`
	Style    string `xml:"style,attr"`
	Link     string `xml:"link,attr"`
	Encoding string `xml:"enctype,attr"`
}

type xarWalk struct {
	src   Source
	heap  int64
	visit Visit
	paths map[string]string // of the files that hard links name, by id
	links []*Entry
}

// walkXAR reads a macOS installer package. Its table of contents is compressed XML.
func walkXAR(src Source, visit Visit) error {
	header, err := src.bytes(0, 24)
	if err != nil {
		return err
	}
	start, length := int64(be.Uint16(header[4:])), int64(be.Uint64(header[8:]))
	if !src.has(start, length) {
		return errCutShort
	}
	if be.Uint64(header[16:]) > MaxHeaderBytes {
		return &LimitError{"header_bytes", MaxHeaderBytes}
	}
	var toc struct {
		Files []xarFile `xml:"toc>file"`
	}
	text, err := zlib.NewReader(io.NewSectionReader(src, start, length))
	if err == nil {
		err = xml.NewDecoder(io.LimitReader(text, MaxHeaderBytes)).Decode(&toc)
	}
	if err != nil {
		return fmt.Errorf("the table of contents cannot be read: %w", err)
	}
	w := xarWalk{src: src, heap: start + length, visit: visit, paths: map[string]string{}}
	if err := w.folder("", toc.Files); err != nil {
		return err
	}
	for _, e := range w.links {
		e.SameAs = cmp.Or(w.paths[e.SameAs], e.SameAs)
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

func (w *xarWalk) folder(prefix string, files []xarFile) error {
	if len(prefix) > MaxNameBytes {
		return &LimitError{"name_bytes", MaxNameBytes}
	}
	for i := range files {
		f := &files[i]
		e := w.entry(prefix, f)
		if e.SameAs != "" {
			w.links = append(w.links, e)
			continue
		}
		if err := w.visit(e); err != nil {
			return err
		}
		if err := w.folder(e.Name+"/", f.Files); err != nil {
			return err
		}
	}
	return nil
}

func (w *xarWalk) entry(prefix string, f *xarFile) *Entry {
	var name string
	if len(f.Names) > 0 {
		if name = f.Names[0].Text; f.Names[0].Encoding == "base64" {
			decoded, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(name)) // what does decode is the name
			name = string(decoded)
		}
	}
	mode, _ := strconv.ParseUint(strings.TrimSpace(f.Mode), 8, 32) // it is optional
	e := &Entry{Name: prefix + name, Kind: File, Size: f.Data.Size, Executable: mode&0o111 != 0, Payload: name == "Payload" || name == "Scripts"}
	switch kind := strings.TrimSpace(f.Type.Text); {
	case kind == "directory":
		e.Kind = Directory
	case kind == "symlink":
		e.Kind, e.Link = Symlink, f.Link
	case kind == "hardlink" && f.Type.Link != "original":
		e.SameAs, e.Size = cmp.Or(f.Type.Link, "?"), -1
	case kind == "file", kind == "hardlink", kind == "":
		w.paths[f.ID] = e.Name
		w.content(e, f)
	default:
		e.Kind = Special
	}
	return e
}

func (w *xarWalk) content(e *Entry, f *xarFile) {
	data := f.Data
	e.Declared = Digest{strings.ToLower(data.Checksum.Style), strings.ToLower(strings.TrimSpace(data.Checksum.Text))}
	encoding := strings.TrimPrefix(data.Encoding.Style, "application/")
	if data.Offset < 0 || !w.src.has(w.heap+data.Offset, data.Length) {
		e.Err = errCutShort
		return
	}
	if encoding == "" || encoding == "octet-stream" {
		e.Size = data.Length
		e.store(w.src, w.heap+data.Offset)
		return
	}
	e.CompressedSize = data.Length
	e.Open = func() (io.ReadCloser, error) {
		r := bufio.NewReader(io.NewSectionReader(w.src, w.heap+data.Offset, data.Length))
		if encoding == "x-gzip" { // which is what xar calls zlib
			return zlib.NewReader(r)
		}
		plain, err := decompress(strings.TrimPrefix(encoding, "x-"), r)
		if plain == nil && err == nil {
			err = fmt.Errorf("the encoding %.40q is not supported", encoding)
		}
		return plain, err
	}
}
