package image

import (
	"fmt"
	"iter"
	"sort"
)

// Import is a name that another file must supply.
type Import struct {
	Name    string // undecorated, as Symbol.Name; "ws2_32.dll#23" style for an import by ordinal
	RawName string
	Library string // "" when any library may supply it
	Version string
	// Slot is where the loader stores its address, or 0. Relocations lists
	// every such place. For a Copy it is where the data itself is put.
	Slot      uint64
	Stub      uint64 // the code that jumps through Slot, when the file says; otherwise 0
	Ordinal   uint16
	ByOrdinal bool
	Kind      SymbolKind // Label when the file does not say
	Weak      bool
	Delayed   bool // its library is loaded on first use
	Copy      bool
}

// RelocationKind is what a relocation does, whatever the format calls it.
type RelocationKind uint8

// The kinds of relocation.
const (
	RelocOther    RelocationKind = iota
	RelocPointer                 // stores Target, an address in this file
	RelocImport                  // stores the address of Imports()[Import], plus Addend
	RelocCopy                    // copies the data of Imports()[Import] here
	RelocResolver                // stores what the function at Target returns: IRELATIVE
	RelocTLS
)

func (k RelocationKind) String() string {
	return [...]string{"other", "pointer", "import", "copy", "resolver", "tls"}[k]
}

// Relocation is a place that the loader changes. The slots of a PE's import
// address table are listed too, though the format does not call them that.
type Relocation struct {
	Address uint64
	Target  uint64
	Addend  int64
	Symbol  string
	Import  int32  // index in Imports, for RelocImport and RelocCopy
	Type    uint16 // the format's own number: see RelocationType
	Kind    RelocationKind
	Packed  bool // from RELR or Android's packed table
}

type linkage struct {
	imports []Import
	relocs  []Relocation
	partial bool
}

func (img *Image) linkage() linkage {
	return img.links.Get(func() linkage {
		l := img.reader.linkage()
		sortByAddress(l.relocs, func(r *Relocation) uint64 { return r.Address })
		return l
	})
}

// maxRelocations bounds what packed tables can expand to: a real file has
// bytes for each place that it relocates.
func (img *Image) maxRelocations() int { return len(img.Data)/img.PointerSize + 1024 }

// relocate adds r, and reports whether there is room for more.
func (img *Image) relocate(l *linkage, r Relocation) bool {
	if len(l.relocs) >= img.maxRelocations() {
		img.incomplete(l, "there are more relocations than the file has room for; the rest are left out")
		return false
	}
	l.relocs = append(l.relocs, r)
	return true
}

func (img *Image) incomplete(l *linkage, format string, args ...any) {
	l.partial = true
	img.note(format, args...)
}

// Imports returns the imports in the file's order.
func (img *Image) Imports() []Import { return img.linkage().imports }

// Relocations returns the relocations, sorted by address.
func (img *Image) Relocations() []Relocation { return img.linkage().relocs }

// RelocationsComplete reports whether every import and relocation table could be read in full.
func (img *Image) RelocationsComplete() bool { return !img.linkage().partial }

// RelocationAt returns the relocation of exactly addr, or nil. Of several, it
// is the last, as a lazily bound slot is first rebased and then bound.
func (img *Image) RelocationAt(addr uint64) *Relocation {
	all := img.Relocations()
	if i := sort.Search(len(all), func(i int) bool { return all[i].Address > addr }); i > 0 && all[i-1].Address == addr {
		return &all[i-1]
	}
	return nil
}

// Pointer is a pointer-sized value in memory once the loader is done.
type Pointer struct {
	Target    uint64  // 0 for an import
	Import    *Import // or nil
	Addend    int64   // added to the import's address
	Relocated bool    // a relocation vouches that this is a pointer, not a number
	Resolver  bool    // the value is what the function at Target returns
}

// Pointer returns what is stored at addr, with relocations applied. It reports
// false where the file does not tell: unmapped, zero-filled or thread-local slots.
func (img *Image) Pointer(addr uint64) (Pointer, bool) {
	if r := img.RelocationAt(addr); r != nil {
		return img.pointerOf(r)
	}
	v := img.at(addr)
	if img.PointerSize == 2 {
		return Pointer{Target: v.u16(0)}, v.has(0, 2)
	}
	return Pointer{Target: v.word(0)}, v.has(0, v.wordSize())
}

func (img *Image) pointerOf(r *Relocation) (Pointer, bool) {
	switch r.Kind {
	case RelocPointer, RelocResolver:
		return Pointer{Target: r.Target, Relocated: true, Resolver: r.Kind == RelocResolver}, true
	case RelocImport:
		return Pointer{Import: &img.Imports()[r.Import], Addend: r.Addend, Relocated: true}, true
	}
	return Pointer{}, false
}

// Pointers yields each relocated pointer and its address, in order.
func (img *Image) Pointers() iter.Seq2[uint64, Pointer] {
	return func(yield func(uint64, Pointer) bool) {
		all := img.Relocations()
		for i := range all {
			if i+1 < len(all) && all[i+1].Address == all[i].Address {
				continue
			}
			if p, ok := img.pointerOf(&all[i]); ok && !yield(all[i].Address, p) {
				return
			}
		}
	}
}

// GOTBase returns the address that 32-bit position-independent code keeps in
// a register, ebx in its PLT, or 0.
func (img *Image) GOTBase() uint64 { return img.reader.gotBase() }

// RelocationType returns the format's own name for the type of r, as in R_X86_64_GLOB_DAT.
func (img *Image) RelocationType(r Relocation) string {
	if r.Type == objectSlot {
		return "synthetic slot"
	}
	if name := img.reader.relocationType(r.Type); name != "" {
		return name
	}
	return fmt.Sprintf("%#x", r.Type)
}
