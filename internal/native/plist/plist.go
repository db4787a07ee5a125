// Package plist turns a property list, binary or XML, into JSON with its keys
// in their order. What JSON cannot hold exactly becomes an object with a
// $plist_type: data, date, uid, a large integer, or a real that is not finite.
package plist

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MaxSize bounds a property list.
	MaxSize      = 64 << 20
	maxExpansion = 256 // bytes of JSON for each byte read
	maxDepth     = 128
)

// ErrNotPlist means that the data has neither format.
var ErrNotPlist = errors.New("it is not a binary or XML property list")

// Document is a property list that was read.
type Document struct {
	Format   string // binary or xml
	JSON     jsontext.Value
	Problems []string
}

// Parse reads a property list.
func Parse(data []byte) (*Document, error) {
	w := &writer{limit: min(1<<20+maxExpansion*len(data), 2*MaxSize)}
	format, read := "xml", w.readXML
	if bytes.HasPrefix(data, []byte("bplist")) {
		format, read = "binary", w.readBinary
	}
	if err := read(data); err != nil {
		return nil, err
	}
	d := &Document{Format: format, JSON: w.out}
	if w.repeats > 0 {
		d.Problems = []string{fmt.Sprintf("%d keys repeat an earlier one of their dictionary, and are shown with a number, as in \"key (2)\"", w.repeats)}
	}
	return d, nil
}

// writer builds the JSON.
type writer struct {
	out     []byte
	limit   int
	repeats int
}

// enter is called before each value. Objects that are shared can make a small file describe a vast one.
func (w *writer) enter(depth int) error {
	switch {
	case depth > maxDepth:
		return fmt.Errorf("it is nested more than %d deep, or contains itself", maxDepth)
	case len(w.out) > w.limit:
		return fmt.Errorf("it expands to more than %d bytes", w.limit)
	}
	if n := len(w.out); n > 0 && w.out[n-1] != '[' && w.out[n-1] != ':' {
		w.raw(",")
	}
	return nil
}

func (w *writer) raw(text string) { w.out = append(w.out, text...) }

func (w *writer) text(text string) { w.out, _ = jsontext.AppendQuote(w.out, text) } // bad UTF-8 becomes U+FFFD

// key starts a member of a dictionary that has had the keys in seen.
func (w *writer) key(key string, seen map[string]int) {
	if len(seen) > 0 {
		w.raw(",")
	}
	key = string([]rune(key))
	unique := key
	for seen[unique] > 0 {
		seen[key]++
		unique = fmt.Sprintf("%s (%d)", key, seen[key])
	}
	if seen[unique] = 1; unique != key {
		w.repeats++
	}
	w.text(unique)
	w.raw(":")
}

func (w *writer) tagged(kind, member, value string) {
	w.raw(`{"$plist_type":"` + kind + `","` + member + `":`)
	w.text(value)
	w.raw("}")
}

func (w *writer) data(b []byte) { w.tagged("data", "base64", base64.StdEncoding.EncodeToString(b)) }

func (w *writer) date(t time.Time) {
	w.tagged("date", "iso8601", t.UTC().Format("2006-01-02T15:04:05.000Z"))
}

func (w *writer) integer(n *big.Int) {
	const exactBits = 53
	if n.BitLen() > exactBits {
		w.tagged("integer", "decimal", n.String())
	} else {
		w.raw(n.String())
	}
}

func (w *writer) real(x float64) {
	switch {
	case math.IsNaN(x):
		w.tagged("real", "value", "nan")
	case math.IsInf(x, 1):
		w.tagged("real", "value", "+infinity")
	case math.IsInf(x, -1):
		w.tagged("real", "value", "-infinity")
	default:
		w.raw(strconv.FormatFloat(x, 'g', -1, 64))
	}
}
