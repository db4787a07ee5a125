// Package metadata reads the tables and heaps of ECMA-335 (II.22 to II.24) in
// place. Every accessor takes any token, and gives nothing for one that leads nowhere.
package metadata

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math/bits"
	"strings"
)

// MaxName is the longest name that is read. The runtime's own limit is the same.
const MaxName = 1024

const maxStreams = 64

// Metadata is the metadata of one module.
type Metadata struct {
	// Version is the runtime that the module was built against, as in v4.0.30319.
	Version string
	// Problems say what could not be read, and Oddities what no compiler writes.
	Problems, Oddities []string

	tables                [tableCount]table
	names                 string
	literals, blobs, ids  []byte
	wideIndexes, editable bool
}

type table struct {
	data     []byte
	declared uint32
	rows     uint32                // those that are in the file
	offsets  [maxColumns + 1]uint8 // of each column, and then of the next row
	size     uint32
}

// Parse reads the metadata that data starts with.
func Parse(data []byte) (*Metadata, error) {
	r := Reader{Rest: data}
	if string(r.Bytes(4)) != "BSJB" {
		return nil, errors.New("the metadata is missing, or does not start with its signature")
	}
	r.Bytes(8)
	version, _, _ := bytes.Cut(r.Bytes(uint64(r.U32())), []byte{0})
	m := &Metadata{Version: string(version[:min(len(version), 64)])}
	r.Bytes(2)
	tables := m.readStreams(&r, data)
	if tables == nil {
		return nil, errors.New("the metadata has no stream of tables, or ends before it")
	}
	return m, m.readTables(tables)
}

type stream struct {
	name string
	data []byte
}

func (m *Metadata) readStreams(r *Reader, data []byte) (tables []byte) {
	var streams []stream
	for range min(r.Uint(2), maxStreams) {
		offset, size := r.Uint(4), r.Uint(4)
		name, _, _ := bytes.Cut(r.Rest[:min(len(r.Rest), 32)], []byte{0})
		if r.Bytes(uint64(len(name)+4) &^ 3); r.Failed {
			m.Problems = append(m.Problems, "the list of metadata streams is cut short")
			break
		}
		end := uint64(len(data))
		if offset+size > end {
			m.Problems = append(m.Problems, fmt.Sprintf("%d of the %d bytes of the stream %q are missing", min(size, offset+size-end), size, name))
		}
		streams = append(streams, stream{string(name), data[min(offset, end):min(offset+size, end)]})
		m.editable = m.editable || string(name) == "#-"
	}
	var names []byte
	seen := map[string]bool{}
	for _, s := range streams {
		if m.editable { // this form's reader in the runtime ignores case, and takes the first of two
			s.name = strings.ToUpper(s.name)
		}
		if seen[s.name] {
			if m.Oddities = append(m.Oddities, fmt.Sprintf("the stream %q is there twice", s.name)); m.editable {
				continue
			}
		}
		switch seen[s.name] = true; s.name {
		case "#~", "#-":
			tables = s.data
		case "#Strings", "#STRINGS":
			names = s.data
		case "#US":
			m.literals = s.data
		case "#Blob", "#BLOB":
			m.blobs = s.data
		case "#GUID":
			m.ids = s.data
		case "#JTD":
			m.wideIndexes = m.editable
		default:
			m.Oddities = append(m.Oddities, fmt.Sprintf("it has the unknown stream %q", s.name))
		}
	}
	m.names = string(names)
	return tables
}

func (m *Metadata) readTables(data []byte) error {
	const extraData = 0x40
	r := Reader{Rest: data}
	r.Bytes(6)
	heaps := r.Byte()
	r.Byte()
	present := r.Uint(8)
	r.Bytes(8)
	for t := range Table(64) {
		if present>>t&1 == 0 {
			continue
		}
		if rows := r.U32(); t < tableCount {
			m.tables[t].declared = rows
		} else {
			m.Oddities = append(m.Oddities, fmt.Sprintf("it has the unknown table %#x", uint8(t)))
		}
	}
	if heaps&extraData != 0 {
		r.U32()
		m.Oddities = append(m.Oddities, "it has extra data before its tables")
	}
	if r.Failed {
		return errors.New("the metadata ends inside the header of its tables")
	}
	if m.editable {
		m.Oddities = append(m.Oddities, "its tables are in the uncompressed form")
	}
	cut := false
	for i := range m.tables {
		t := &m.tables[i]
		for c, kind := range schema[i] {
			t.size += m.width(kind, heaps)
			t.offsets[c+1] = uint8(t.size)
		}
		t.rows = uint32(min(uint64(t.declared), uint64(len(r.Rest))/uint64(t.size), maxRow))
		t.data = r.Bytes(uint64(t.rows) * uint64(t.size))
		if t.rows < t.declared && !cut {
			m.Problems = append(m.Problems, fmt.Sprintf("only %d of the %d rows of table %#02x are there, and no later table is", t.rows, t.declared, i))
			cut = true
			r.Fail()
		}
	}
	return nil
}

func tagBits(kind columnType) int { return bits.Len(uint(len(coded[kind]) - 1)) }

func (m *Metadata) width(kind columnType, heaps byte) uint32 {
	wide := m.wideIndexes
	switch {
	case kind == u16, kind == u32:
		wide = kind == u32
	case kind < u16:
		wide = wide || m.tables[kind].declared >= 1<<16
	case kind <= blob:
		wide = wide || heaps>>(kind-str)&1 != 0
	default:
		for _, t := range coded[kind] {
			wide = wide || t != unused && m.tables[t].declared >= 1<<(16-tagBits(kind))
		}
	}
	if wide {
		return 4
	}
	return 2
}

// Count returns the number of rows that can be read.
func (m *Metadata) Count(t Table) int { return int(m.tables[t].rows) }

// Has reports whether a token leads to a row.
func (m *Metadata) Has(t Token) bool {
	return t.Table() < tableCount && t.Row()-1 < m.tables[t.Table()].rows
}

// Rows yields the tokens of a table.
func (m *Metadata) Rows(t Table) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for row := uint32(1); row <= m.tables[t].rows && yield(t.Token(row)); row++ {
		}
	}
}

// Number returns a cell as it is stored.
func (m *Metadata) Number(token Token, c Column) uint32 {
	if !m.Has(token) || int(c) >= len(schema[token.Table()]) {
		return 0
	}
	t := &m.tables[token.Table()]
	cell := t.data[uint64(token.Row()-1)*uint64(t.size)+uint64(t.offsets[c]):]
	if t.offsets[c+1]-t.offsets[c] == 2 {
		return uint32(binary.LittleEndian.Uint16(cell))
	}
	return binary.LittleEndian.Uint32(cell)
}

// Ref returns the token in a column of indexes, or 0.
func (m *Metadata) Ref(token Token, c Column) Token {
	value := m.Number(token, c)
	if value == 0 {
		return 0
	}
	switch kind := schema[token.Table()][c]; {
	case kind < u16:
		return Table(kind).Token(value)
	case kind >= typeDefOrRef:
		return decode(kind, value)
	}
	return 0
}

func decode(kind columnType, value uint32) Token {
	tag := int(value & (1<<tagBits(kind) - 1))
	if tag >= len(coded[kind]) || value>>tagBits(kind) == 0 {
		return 0
	}
	return coded[kind][tag].Token(value >> tagBits(kind))
}

// Text returns the name in a cell. It reports false if the heap does not hold all of it.
func (m *Metadata) Text(token Token, c Column) (string, bool) {
	offset := uint64(m.Number(token, c))
	if offset == 0 || offset >= uint64(len(m.names)) {
		return "", offset == 0 && m.Has(token)
	}
	text, _, ended := strings.Cut(m.names[offset:min(offset+MaxName, uint64(len(m.names)))], "\x00")
	return text, ended
}

// Blob returns a reader of the bytes in a cell, which has failed if they are not in the heap.
func (m *Metadata) Blob(token Token, c Column) Reader {
	offset := m.Number(token, c)
	if offset == 0 {
		return Reader{Failed: !m.Has(token)}
	}
	return counted(m.blobs, offset)
}

// Literal returns the UTF-16 text that a UserString token names.
func (m *Metadata) Literal(token Token) ([]byte, bool) {
	r := counted(m.literals, token.Row())
	return r.Rest[:len(r.Rest)&^1], !r.Failed && token.Table() == UserString
}

func counted(heap []byte, offset uint32) Reader {
	r := Reader{Rest: heap}
	r.Bytes(uint64(offset))
	data := r.Counted()
	return Reader{data, r.Failed}
}

// GUID returns the identifier in a cell, or "".
func (m *Metadata) GUID(token Token, c Column) string {
	r := Reader{Rest: m.ids}
	r.Bytes(16 * uint64(m.Number(token, c)-1))
	text := fmt.Sprintf("%08x-%04x-%04x-%x-%x", r.Uint(4), r.Uint(2), r.Uint(2), r.Bytes(2), r.Bytes(6))
	if r.Failed {
		return ""
	}
	return text
}

// Runs yields each row of parents with each row of the run that its column c
// starts, as a type does its methods. Runs that overlap are given to the earlier parent.
func (m *Metadata) Runs(parents Table, c Column) iter.Seq2[Token, Token] {
	children := Table(schema[parents][c])
	list := children
	if m.Count(children-1) > 0 { // each table of children comes just after its table of pointers
		list--
	}
	return func(yield func(Token, Token) bool) {
		next := uint32(1)
		for parent := range m.Rows(parents) {
			start, end := m.Number(parent, c), m.tables[list].rows+1
			if m.Has(parent + 1) {
				end = min(end, m.Number(parent+1, c))
			}
			for row := max(start, next); row < end && start > 0; row++ {
				child := list.Token(row)
				if next = row + 1; list != children {
					child = m.Ref(child, OnlyColumn)
				}
				if m.Has(child) && !yield(parent, child) {
					return
				}
			}
		}
	}
}
