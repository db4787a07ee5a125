package container

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// asarWalk reads Electron's archive: a JSON tree of names in a Chromium
// pickle, then the contents. The tree is read by token, so that a member of
// the wrong type spoils only its own entry.
type asarWalk struct {
	src   Source
	data  int64
	d     *jsontext.Decoder
	visit Visit
}

func walkASAR(src Source, visit Visit) error {
	pickle, err := src.bytes(0, 16)
	if err != nil {
		return err
	}
	header, err := src.bytes(16, int64(le.Uint32(pickle[12:])))
	if err != nil {
		return fmt.Errorf("the header: %w", err)
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(header), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	w := asarWalk{src, 8 + int64(le.Uint32(pickle[4:])), d, visit}
	return w.node("", true)
}

// members calls read with the name of each member of an object, and passes over any other value.
func (w *asarWalk) members(read func(name string) error) error {
	if w.d.PeekKind() != '{' {
		return w.d.SkipValue()
	}
	if _, err := w.d.ReadToken(); err != nil {
		return err
	}
	for {
		name, err := w.d.ReadToken()
		if err != nil || name.Kind() == '}' {
			return err
		}
		if err := read(name.String()); err != nil {
			return err
		}
	}
}

// scalar returns a string, number or boolean as text.
func (w *asarWalk) scalar() (string, error) {
	if kind := w.d.PeekKind(); kind == '{' || kind == '[' {
		return "", w.d.SkipValue()
	}
	token, err := w.d.ReadToken()
	return token.String(), err
}

func (w *asarWalk) node(name string, root bool) error {
	if len(name) > MaxNameBytes {
		return &LimitError{"name_bytes", MaxNameBytes}
	}
	e := &Entry{Name: name, Kind: File}
	var size, offset string
	err := w.members(func(key string) error {
		switch key {
		case "files":
			e.Kind = Directory
			return w.folder(name, root)
		case "integrity":
			return w.integrity(e)
		}
		value, err := w.scalar()
		switch key {
		case "size":
			size = value
		case "offset":
			offset = value
		case "unpacked":
			e.Unpacked = value == "true"
		case "executable":
			e.Executable = value == "true"
		case "link": // from the root of the archive
			e.Kind, e.Link = Symlink, strings.Repeat("../", strings.Count(name, "/"))+strings.ReplaceAll(value, `\`, "/")
		}
		return err
	})
	switch {
	case err != nil || e.Kind == Directory:
		return err
	case root:
		return errors.New(`the header has no "files"`)
	case e.Kind == File:
		w.content(e, size, offset)
	}
	return w.visit(e)
}

func (w *asarWalk) folder(name string, root bool) error {
	if !root {
		if err := w.visit(&Entry{Name: name, Kind: Directory}); err != nil {
			return err
		}
		name += "/"
	}
	return w.members(func(child string) error { return w.node(name+child, false) })
}

func (w *asarWalk) integrity(e *Entry) error {
	e.Declared.Algorithm = "sha256"
	return w.members(func(key string) error {
		value, err := w.scalar()
		switch key {
		case "algorithm":
			e.Declared.Algorithm = strings.ToLower(value)
		case "hash":
			e.Declared.Hex = strings.ToLower(value)
		}
		return err
	})
}

func (w *asarWalk) content(e *Entry, sizeText, offsetText string) {
	size, err := strconv.ParseFloat(sizeText, 64)
	if err != nil || !(size >= 0 && size < 1<<53) {
		e.Size, e.Err = -1, fmt.Errorf("its size, %.40q, is not a count of bytes", sizeText)
		return
	}
	if e.Size = int64(size); e.Unpacked {
		return
	}
	offset, err := strconv.ParseUint(offsetText, 10, 62)
	switch {
	case e.Size == 0:
		e.store(w.src, 0)
	case err != nil:
		e.Err = fmt.Errorf("its offset, %.40q, is not a count of bytes", offsetText)
	default:
		e.store(w.src, w.data+int64(offset))
	}
}
