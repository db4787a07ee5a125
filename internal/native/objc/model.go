// Package objc reads the tables of the Objective-C runtime in a Mach-O file:
// classes, categories, protocols, and the slots and stubs through which code
// reaches selectors and classes. Stripping leaves all of them.
package objc

import (
	"cmp"
	"slices"
)

// Memory is a little-endian Mach-O file as it is loaded.
type Memory interface {
	// Bytes returns what is mapped from addr on.
	Bytes(addr uint64) []byte
	// Follow returns the pointer stored at addr, or the name of the import that it is bound to.
	Follow(addr uint64) (target uint64, imported string)
	// SectionBytes returns the address and content of the named section, if there is one.
	SectionBytes(name string) (addr uint64, content []byte)
}

// Metadata is everything that the tables say.
type Metadata struct {
	Classes    []Class
	Categories []Category
	Protocols  []Protocol
	// The slots that code loads from, each list in address order.
	SelectorSlots, ClassSlots, ProtocolSlots []Slot
	// Stubs load a selector and jump to objc_msgSend. They are in address order.
	Stubs []Stub
	// Literals are the constant NSString and CFString objects, in address order.
	Literals []Slot
	// Problems says what could not be read.
	Problems []string

	implementations map[uint64]implementation
}

// Members is what a class, a category and a protocol all have.
type Members struct {
	Protocols  []string
	Methods    []Method
	Properties []Property
}

// Class is a class that the file defines.
type Class struct {
	Address    uint64
	Name       string
	Superclass string // "" for a root class
	Size       uint32 // of an instance
	Swift      bool
	Ivars      []Ivar
	Members
}

// Category adds to a class, which may be another file's.
type Category struct {
	Address     uint64
	Name, Class string
	Members
}

// Protocol is a protocol that the file defines or uses. Its methods have no Address.
type Protocol struct {
	Address uint64
	Name    string
	Members
}

// Method is a selector with the code that answers it.
type Method struct {
	Selector string
	Types    string // as the runtime encodes them
	Address  uint64
	OfClass  bool // a + method
	Optional bool // in a protocol
}

// Ivar is an instance variable.
type Ivar struct {
	Name, Type string // the type as the runtime encodes it
	Offset     uint32
	Size       uint32
	OffsetSlot uint64 // where code loads the offset from
}

// Property is a declared property.
type Property struct{ Name, Attributes string }

// Slot is a place that leads to a name.
type Slot struct {
	Address uint64
	Target  uint64 // 0 for an import
	Name    string
}

// Stub is the linker's objc_msgSend$selector.
type Stub struct {
	Address, Size uint64
	Selector      Slot
}

// SelectorIn returns the selector that the slot at addr holds.
func (m *Metadata) SelectorIn(addr uint64) (Slot, bool) {
	return find(m.SelectorSlots, addr, func(s Slot) uint64 { return s.Address })
}

// StubAt returns the stub that starts at addr.
func (m *Metadata) StubAt(addr uint64) (Stub, bool) {
	return find(m.Stubs, addr, func(s Stub) uint64 { return s.Address })
}

// LiteralAt returns the text of the constant string object at addr.
func (m *Metadata) LiteralAt(addr uint64) (Slot, bool) {
	return find(m.Literals, addr, func(s Slot) uint64 { return s.Address })
}

func find[T any](sorted []T, addr uint64, address func(T) uint64) (found T, ok bool) {
	i, ok := slices.BinarySearchFunc(sorted, addr, func(item T, addr uint64) int { return cmp.Compare(address(item), addr) })
	if ok {
		found = sorted[i]
	}
	return found, ok
}

// SelectorArgument returns which argument of the runtime's function is the
// selector that it sends, or 0 if it sends none.
func SelectorArgument(function string) int {
	switch function {
	case "objc_msgSend", "objc_msgSendSuper", "objc_msgSendSuper2", "objc_msgSend_fpret", "objc_msgSend_fp2ret":
		return 1
	case "objc_msgSend_stret", "objc_msgSendSuper_stret", "objc_msgSendSuper2_stret":
		return 2
	}
	return 0
}

// FullName returns the usual name of a method of owner, as in "-[Greeter greet:]".
func (m Method) FullName(owner string) string { return m.sign() + "[" + owner + " " + m.Selector + "]" }

func (m Method) sign() string {
	if m.OfClass {
		return "+"
	}
	return "-"
}
