// Package swift reads the records that the Swift compiler leaves about a
// program's types, which stripping keeps, and Swift's mangled names.
package swift

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Memory is a little-endian file as it is loaded.
type Memory interface {
	// Bytes returns what is mapped from addr on.
	Bytes(addr uint64) []byte
	// Follow returns the pointer stored at addr, or the name of the import that it is bound to.
	Follow(addr uint64) (target uint64, imported string)
	// SectionBytes returns the address and content of the named section, if there is one.
	SectionBytes(name string) (addr uint64, content []byte)
}

// Type is a class, struct, enum or protocol of the file, or an extension that
// makes a type of another file conform to protocols.
type Type struct {
	Address    uint64 // of its descriptor
	Kind       string
	Name       string // with its module
	Generic    bool
	Superclass string
	Accessor   uint64   // the function that returns its metadata
	Fields     []Field  // stored properties, or an enum's cases
	Protocols  []string // that it conforms to
	Methods    []Method // of a class's table
}

// Field is a stored property or a case.
type Field struct {
	Name, Type string // a case with no payload has no type
	Mutable    bool
}

// Method is an entry of a class's table of methods. The records do not name it.
type Method struct {
	Kind    string
	Address uint64
}

// Metadata is everything that the records say.
type Metadata struct {
	Types    []Type
	Problems []string
}

// The kinds of context descriptor.
const (
	kindModule    = 0
	kindExtension = 1
	kindProtocol  = 3
	kindClass     = 16
	kindStruct    = 17
	kindEnum      = 18
)

const (
	maxText    = 1024
	maxParents = 16
	expansion  = 8 // times the file's size bounds what is read, since records may be shared
	recordCost = 32
)

type reader struct {
	mem     Memory
	budget  int
	names   map[uint64]string // of descriptors
	mangled int               // types that are shown as they are mangled
	damaged int
	types   []Type
}

// Read reads the records of a file of fileSize bytes. It gives what it can of damaged ones.
func Read(mem Memory, fileSize int) Metadata {
	r := reader{mem: mem, budget: expansion * fileSize, names: map[uint64]string{}}
	r.eachRecord(r.describe, "__swift5_types", "swift5_type_metadata", ".sw5tymd")
	r.eachRecord(r.describe, "__swift5_types2", "swift5_type_metadata_2", ".sw5tym2")
	r.eachRecord(r.describe, "__swift5_protos", "swift5_protocols", ".sw5prt")
	index := map[string]int{}
	for i, t := range r.types {
		index[t.Name] = i
	}
	r.eachRecord(func(addr uint64) { r.conformance(addr, index) }, "__swift5_proto", "swift5_protocol_conformances", ".sw5prtc")
	m := Metadata{Types: r.types}
	if r.damaged > 0 {
		m.Problems = append(m.Problems, fmt.Sprintf("%d Swift records are damaged, and are left out", r.damaged))
	}
	if r.mangled > 0 {
		m.Problems = append(m.Problems, fmt.Sprintf("%d Swift type names could not be demangled, and are shown quoted", r.mangled))
	}
	if r.budget < 0 {
		m.Problems = append(m.Problems, "the Swift records describe more than the file has room for; the rest is left out")
	}
	for _, old := range [...]string{"__swift2_types", "__swift3_fieldmd", "__swift4_types"} {
		if _, content := mem.SectionBytes(old); len(content) > 0 {
			m.Problems = append(m.Problems, "the file has "+old+", from before Swift 5, which is not read")
		}
	}
	return m
}

func (r *reader) spend(size int) bool {
	r.budget -= size
	return r.budget >= 0
}

func (r *reader) u32(addr uint64) uint32 {
	if b := r.mem.Bytes(addr); addr != 0 && len(b) >= 4 {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

// relative follows the 32-bit offset at addr; an offset of 0 means nothing.
func (r *reader) relative(addr uint64) uint64 {
	if offset := int32(r.u32(addr)); offset != 0 {
		return addr + uint64(offset)
	}
	return 0
}

// indirectable follows an offset whose low bit says that it leads to a pointer.
func (r *reader) indirectable(addr uint64) (target uint64, imported string) {
	if r.u32(addr)&1 == 0 {
		return r.relative(addr), ""
	}
	return r.mem.Follow(r.relative(addr) - 1)
}

func (r *reader) text(addr uint64) string {
	if addr == 0 {
		return ""
	}
	b := r.mem.Bytes(addr)
	b, _, _ = bytes.Cut(b[:min(len(b), maxText)], []byte{0})
	r.spend(len(b))
	return string(b)
}

func (r *reader) eachRecord(visit func(addr uint64), sections ...string) {
	for _, name := range sections {
		start, content := r.mem.SectionBytes(name)
		for i := uint64(0); i < uint64(len(content)/4) && r.spend(recordCost); i++ {
			if addr, _ := r.indirectable(start + 4*i); addr != 0 {
				visit(addr)
			}
		}
	}
}

// nameOf returns the full name of a descriptor, here or imported, or "".
func (r *reader) nameOf(addr uint64, imported string, depth int) string {
	if imported != "" {
		return descriptorName(imported)
	}
	if name, ok := r.names[addr]; ok || addr == 0 || depth > maxParents || r.budget < 0 {
		return name
	}
	r.names[addr] = "" // ends a circle
	target, symbol := r.indirectable(addr + 4)
	name := r.nameOf(target, symbol, depth+1)
	switch r.u32(addr) & 31 {
	case kindExtension:
		name, _, _ = strings.Cut(r.typeAt(r.relative(addr+8), depth+1), "<")
	case kindModule, kindProtocol, kindClass, kindStruct, kindEnum:
		if own := r.text(r.relative(addr + 8)); own == "" {
			name = ""
		} else {
			name = qualified(name, own)
		}
	}
	name = name[:min(len(name), maxText)]
	r.names[addr] = name
	return name
}

// typeAt demangles a type's name, in which a control byte and an offset stand for a descriptor.
func (r *reader) typeAt(addr uint64, depth int) string {
	const direct, indirect, lastReference = 1, 2, 0x17
	if addr == 0 {
		return ""
	}
	b, end := r.mem.Bytes(addr), 0
	for ; end < min(len(b), maxText) && b[end] != 0; end++ {
		if b[end] <= lastReference {
			end += 4
		}
	}
	mangled := string(b[:min(end, len(b))])
	name, ok := demangleType(mangled, func(at int) string {
		switch target := r.relative(addr + uint64(at) + 1); mangled[at] {
		case direct:
			return r.nameOf(target, "", depth)
		case indirect:
			target, imported := r.mem.Follow(target)
			return r.nameOf(target, imported, depth)
		}
		return ""
	})
	if !ok {
		name, r.mangled = strconv.QuoteToASCII(mangled), r.mangled+1
	}
	r.spend(len(name) + len(mangled))
	return name
}

func (r *reader) describe(addr uint64) {
	const isGeneric = 0x80
	flags := r.u32(addr)
	t := Type{Address: addr, Name: r.nameOf(addr, "", 0), Generic: flags&isGeneric != 0}
	t.Kind = [32]string{kindProtocol: "protocol", kindClass: "class", kindStruct: "struct", kindEnum: "enum"}[flags&31]
	if t.Name == "" || t.Kind == "" {
		r.damaged++
		return
	}
	if r.spend(len(t.Name)); t.Kind != "protocol" {
		t.Accessor, t.Fields = r.relative(addr+12), r.fields(r.relative(addr+16))
	}
	if t.Kind == "class" {
		t.Superclass, t.Methods = r.typeAt(r.relative(addr+20), 0), r.methods(addr)
	}
	r.types = append(r.types, t)
}

func (r *reader) fields(addr uint64) (fields []Field) {
	const headerSize, leastSize, isVariable = 16, 12, 2
	if addr == 0 {
		return nil
	}
	size, count := uint64(r.u32(addr+8)>>16), uint64(r.u32(addr+12))
	if size < leastSize || headerSize+count*size > uint64(len(r.mem.Bytes(addr))) {
		r.damaged++
		return nil
	}
	for i := uint64(0); i < count && r.spend(recordCost); i++ {
		at := addr + headerSize + i*size
		fields = append(fields, Field{r.text(r.relative(at + 8)), r.typeAt(r.relative(at+4), 0), r.u32(at)&isVariable != 0})
	}
	return fields
}

// methods reads the table that follows the optional parts of a class's descriptor.
func (r *reader) methods(class uint64) (methods []Method) {
	const isGeneric, hasShapes, resilientSuperclass, hasTable = 0x80, 0xffff << 16, 1 << 29, 1 << 31
	flags, at := r.u32(class), class+44
	if flags&isGeneric != 0 {
		counts := uint64(r.u32(at + 8))
		if r.u32(at+12)&hasShapes != 0 {
			return nil
		}
		at += 16 + (counts&0xffff+3)&^3 + 12*(counts>>16)
	}
	if flags&resilientSuperclass != 0 {
		at += 4
	}
	at += [4]uint64{1: 12, 2: 4}[flags>>16&3] // how its metadata is initialised
	count := uint64(r.u32(at + 4))
	if flags&hasTable == 0 || 8+8*count > uint64(len(r.mem.Bytes(at))) {
		return nil
	}
	for i := uint64(0); i < count && r.spend(recordCost); i++ {
		if entry := at + 8 + 8*i; r.relative(entry+4) != 0 { // the linker drops what is never called
			kind := [16]string{"method", "init", "getter", "setter", "modify", "read"}[r.u32(entry)&15]
			methods = append(methods, Method{cmp.Or(kind, "method"), r.relative(entry + 4)})
		}
	}
	return methods
}

func (r *reader) conformance(addr uint64, index map[string]int) {
	target, imported := r.indirectable(addr)
	protocol, name := r.nameOf(target, imported, 0), ""
	switch target = r.relative(addr + 4); r.u32(addr+12) >> 3 & 7 {
	case 0:
		name = r.nameOf(target, "", 0)
	case 1:
		target, imported = r.mem.Follow(target)
		name = r.nameOf(target, imported, 0)
	case 2:
		name = r.text(target)
	case 3:
		_, imported = r.mem.Follow(target)
		name = strings.TrimPrefix(imported, "OBJC_CLASS_$_")
	}
	if protocol == "" || name == "" {
		r.damaged++
		return
	}
	i, known := index[name]
	if !known {
		i, index[name] = len(r.types), len(r.types)
		r.types = append(r.types, Type{Address: addr, Kind: "extension", Name: name})
	}
	if t := &r.types[i]; r.spend(len(protocol)+len(t.Protocols)) && !slices.Contains(t.Protocols, protocol) {
		t.Protocols = append(t.Protocols, protocol)
	}
}
