// Package pdb reads the identity of a Windows program database, and the names
// of the functions and variables in it. It does not read types or lines.
package pdb

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sort"
	"strings"

	"rea/internal/native/le"
)

const (
	infoStream    = 1
	dbiStream     = 3
	noStream      = 0xffff
	dbiHeaderSize = 64
)

// File is an open PDB.
type File struct {
	// ID is the GUID and age in hexadecimal, as a symbol server spells them.
	// The PE that was linked with the PDB holds the same.
	ID string

	container *container
}

// Symbol is a name at an offset from the image's base.
type Symbol struct {
	Name     string
	RVA      uint32
	Size     uint32 // 0 if unknown
	Function bool
	Local    bool
	// Decorated marks the linker's name, as opposed to the source's.
	Decorated bool
}

// Open reads the identity of a PDB of size bytes. An error completes "the PDB is not used:".
func Open(r io.ReaderAt, size int64) (*File, error) {
	c, err := openContainer(r, size)
	if err != nil {
		return nil, err
	}
	const infoSize = 28
	info, err := c.read(infoStream, infoSize)
	if err != nil {
		return nil, err
	}
	dbi, err := c.read(dbiStream, dbiHeaderSize)
	if err != nil {
		return nil, err
	}
	if len(info) < infoSize || len(dbi) < dbiHeaderSize {
		return nil, errors.New("it has no debug information of a linked program")
	}
	// Tools that edit a PDB raise the age in its first stream, so the linker's is the other.
	age := cmp.Or(le.U32(dbi, 8), le.U32(info, 8))
	return &File{fmt.Sprintf("%08X%04X%04X%X%X", le.U32(info, 12), le.U16(info, 16), le.U16(info, 18), info[20:28], age), c}, nil
}

// collector gathers symbols from the streams that hold them.
type collector struct {
	*container
	sections []byte // their headers, as in the PE
	moves    []byte // pairs of old and new addresses, if a tool rearranged the program after linking
	symbols  []Symbol
	damaged  int // streams
}

// Symbols returns the names. If some could not be read, problem says so.
func (f *File) Symbols(ctx context.Context) (symbols []Symbol, problem string, err error) {
	dbi, err := f.container.read(dbiStream, math.MaxInt64)
	if err != nil {
		return nil, "", err
	}
	c := collector{container: f.container}
	if err := c.readLayout(dbi); err != nil {
		return nil, "", err
	}
	const moduleSize, signatureSize = 64, 4
	modules := from(dbi, dbiHeaderSize)
	modules = modules[:min(int64(len(modules)), int64(le.U32(dbi, 24)))]
	for len(modules) > moduleSize {
		if err := ctx.Err(); err != nil {
			return nil, "", err
		}
		c.readRecords(le.U16(modules, 34), signatureSize, int64(le.U32(modules, 36)))
		_, rest, _ := bytes.Cut(modules[moduleSize:], []byte{0}) // the names of the module and of its archive
		_, rest, _ = bytes.Cut(rest, []byte{0})
		modules = from(modules, int64(len(modules)-len(rest)+3)&^3)
	}
	c.readRecords(le.U16(dbi, 20), 0, math.MaxInt64)
	if c.damaged > 0 {
		problem = fmt.Sprintf("%d of its streams of symbols are damaged, so some names are missing", c.damaged)
	}
	return c.symbols, problem, nil
}

// readLayout reads what turns a section and an offset into an address.
func (c *collector) readLayout(dbi []byte) (err error) {
	const movesFromSource, sectionHeaders, originalHeaders = 4, 5, 10
	offset := int64(dbiHeaderSize)
	for _, sizeAt := range [...]int{24, 28, 32, 36, 40, 52} {
		offset += int64(le.U32(dbi, sizeAt))
	}
	list := from(dbi, offset)
	optional := func(index int) ([]byte, error) {
		if 2*index+2 > min(len(list), int(le.U32(dbi, 48)&0xffff)) || le.U16(list, 2*index) == noStream {
			return nil, nil
		}
		return c.read(le.U16(list, 2*index), math.MaxInt64)
	}
	if c.moves, err = optional(movesFromSource); err != nil {
		return err
	}
	if len(c.moves) > 0 {
		c.sections, err = optional(originalHeaders)
	} else {
		c.sections, err = optional(sectionHeaders)
	}
	if err == nil && len(c.sections) == 0 {
		err = errors.New("it is damaged: it has no section headers")
	}
	return err
}

// rva returns 0 for a symbol that is not in the program.
func (c *collector) rva(section int, offset uint32) uint32 {
	const headerSize = 40
	if section == 0 || section > len(c.sections)/headerSize {
		return 0
	}
	rva := le.U32(c.sections, (section-1)*headerSize+12) + offset
	if len(c.moves) == 0 {
		return rva
	}
	i := sort.Search(len(c.moves)/8, func(i int) bool { return le.U32(c.moves, 8*i) > rva }) - 1
	if i < 0 || le.U32(c.moves, 8*i+4) == 0 {
		return 0
	}
	return le.U32(c.moves, 8*i+4) + rva - le.U32(c.moves, 8*i)
}

func (c *collector) readRecords(stream int, start, end int64) {
	if stream == noStream {
		return
	}
	data, err := c.read(stream, end)
	for data = from(data, start); len(data) >= 4; {
		size := 2 + le.U16(data, 0)
		if size < 4 || size > len(data) {
			break
		}
		c.record(le.U16(data, 2), data[4:size])
		data = data[size:]
	}
	if err != nil || len(data) >= 4 {
		c.damaged++
	}
}

// The kinds of CodeView record that are read.
const (
	localData    = 0x110c
	globalData   = 0x110d
	public       = 0x110e
	localProc    = 0x110f
	globalProc   = 0x1110
	localProcID  = 0x1146
	globalProcID = 0x1147
)

func (c *collector) record(kind int, body []byte) {
	const isFunction = 2
	s := Symbol{Local: kind == localData || kind == localProc || kind == localProcID}
	var name []byte
	switch kind {
	case localProc, globalProc, localProcID, globalProcID:
		s.Function, s.RVA, name = true, c.rva(le.U16(body, 32), le.U32(body, 28)), from(body, 35)
		if len(c.moves) == 0 { // rearranging scatters a function
			s.Size = le.U32(body, 12)
		}
	case localData, globalData, public:
		s.RVA, name = c.rva(le.U16(body, 8), le.U32(body, 4)), from(body, 10)
		s.Decorated, s.Function = kind == public, kind == public && le.U32(body, 0)&isFunction != 0
	default:
		return
	}
	name, _, _ = bytes.Cut(name, []byte{0})
	if s.Name = string(name); s.RVA != 0 && s.Name != "" && !isNoise(s.Name) {
		c.symbols = append(c.symbols, s)
	}
}

// isNoise matches the names of literals and import slots, which say less than what is there.
func isNoise(name string) bool {
	for _, prefix := range [...]string{"??_C@", "__imp_", "__real@", "__xmm@", "__ymm@", "\x7f", "__IMPORT_DESCRIPTOR_", "__NULL_IMPORT_"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
