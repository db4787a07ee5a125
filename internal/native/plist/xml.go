package plist

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/charmap"

	"rea/internal/files"
)

// xmlReader reads the XML form. It fetches nothing, and knows no entities but XML's own.
type xmlReader struct {
	*writer
	decoder *xml.Decoder
}

func (w *writer) readXML(data []byte) error {
	data, err := io.ReadAll(files.JSONText(bytes.NewReader(data)))
	if data = bytes.Trim(data, "\x00 \t\r\n"); err != nil || !bytes.HasPrefix(data, []byte("<")) {
		return ErrNotPlist
	}
	r := xmlReader{w, xml.NewDecoder(bytes.NewReader(data))}
	r.decoder.CharsetReader = func(name string, in io.Reader) (io.Reader, error) {
		switch strings.ToLower(name) {
		case "iso-8859-1", "windows-1252":
			return charmap.Windows1252.NewDecoder().Reader(in), nil
		case "utf-16", "utf-16le", "utf-16be", "utf8", "us-ascii":
			return in, nil // it is UTF-8 by now
		}
		return nil, errors.New("save it as UTF-8")
	}
	err = r.document()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		err = errors.New(syntax.Msg)
	}
	if line, _ := r.decoder.InputPos(); err != nil && !errors.Is(err, ErrNotPlist) {
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

func (r *xmlReader) document() error {
	name, err := r.next()
	switch {
	case err != nil:
		return err
	case name == "plist":
		if name, err = r.next(); err != nil || name == "" {
			r.raw("null")
			return err
		}
	case name != "dict" && name != "array":
		return ErrNotPlist
	}
	if err := r.value(name, 0); err != nil {
		return err
	}
	for name = ""; name == ""; {
		if name, err = r.next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return fmt.Errorf("<%.40s> follows the one value that a property list has", name)
}

// next returns the name of the next element, or "" at the end of the one around it.
func (r *xmlReader) next() (string, error) {
	for {
		token, err := r.decoder.Token()
		switch token := token.(type) {
		case nil:
			return "", err
		case xml.StartElement:
			return token.Name.Local, nil
		case xml.EndElement:
			return "", nil
		case xml.CharData:
			if text := bytes.TrimSpace(token); len(text) > 0 {
				return "", fmt.Errorf("the text %.40q is outside any value", text)
			}
		}
	}
}

// content returns the text up to the end of the element.
func (r *xmlReader) content() (string, error) {
	var text []byte
	for {
		token, err := r.decoder.Token()
		switch token := token.(type) {
		case nil:
			return "", err
		case xml.StartElement:
			return "", fmt.Errorf("<%.40s> is where text should be", token.Name.Local)
		case xml.EndElement:
			return string(text), nil
		case xml.CharData:
			text = append(text, token...)
		}
	}
}

func (r *xmlReader) value(name string, depth int) error {
	if err := r.enter(depth); err != nil {
		return err
	}
	switch name {
	case "dict":
		r.raw("{")
		defer r.raw("}")
		return r.members(map[string]int{}, depth)
	case "array":
		r.raw("[")
		defer r.raw("]")
		return r.members(nil, depth)
	}
	text, err := r.content()
	if err == nil && !r.scalar(name, text) {
		err = fmt.Errorf("<%.40s> with %.40q is not a value", name, text)
	}
	return err
}

// members reads those of a dictionary or, if keys is nil, of an array.
func (r *xmlReader) members(keys map[string]int, depth int) error {
	for {
		name, err := r.next()
		if err != nil || name == "" {
			return err
		}
		if keys != nil {
			if name, err = r.keyed(name, keys); err != nil {
				return err
			}
		}
		if err := r.value(name, depth+1); err != nil {
			return err
		}
	}
}

// keyed reads a key, and returns the name of the element of its value.
func (r *xmlReader) keyed(name string, keys map[string]int) (string, error) {
	if name != "key" {
		return "", fmt.Errorf("<%.40s> is where a <key> should be", name)
	}
	key, err := r.content()
	if err != nil {
		return "", err
	}
	r.key(key, keys)
	if name, err = r.next(); err == nil && (name == "" || name == "key") {
		err = fmt.Errorf("the key %.80q has no value", key)
	}
	return name, err
}

func (r *xmlReader) scalar(name, text string) bool {
	switch trimmed := strings.TrimSpace(text); name {
	case "string":
		r.text(text)
		return true
	case "true", "false":
		r.raw(name)
		return trimmed == ""
	case "integer":
		const longest = 64
		base := 10
		if strings.ContainsAny(trimmed, "xX") {
			base = 0
		}
		n, ok := new(big.Int).SetString(trimmed[:min(len(trimmed), longest)], base)
		if ok {
			r.integer(n)
		}
		return ok && len(trimmed) <= longest
	case "real":
		x, err := strconv.ParseFloat(trimmed, 64)
		r.real(x)
		return err == nil
	case "date":
		t, err := time.Parse(time.RFC3339, trimmed)
		r.date(t)
		return err == nil
	case "data":
		b, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(text), ""), "="))
		r.data(b)
		return err == nil
	}
	return false
}
