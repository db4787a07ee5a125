package image

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// objectBase is where a relocatable object is put, away from small numbers.
const objectBase = 0x8000000

// The room given to each stub, and to each variable that an object uses but does not define.
const (
	objectStubSize = 16
	externSize     = 256
)

// objectLinker does for one relocatable object what a linker would, in a copy
// of it. It makes a stub and a slot for each function called, and room for
// each variable used, so that the result looks like any other program.
type objectLinker struct {
	img                        *Image
	out                        linkage
	stubs, got                 []byte
	stubBase, gotBase, varBase uint64
	varSize                    uint64
	called                     map[string]bool
	imported                   map[string]int32
	slots                      map[objectTarget]uint64
}

// objectTarget is what a relocation refers to: an address, or a name that is not defined.
type objectTarget struct {
	addr      uint64
	name, raw string
	undefined bool
	weak      bool
}

// newObjectLinker maps a copy of the sections, and puts what it makes after them.
func newObjectLinker(img *Image, symbols uint64) *objectLinker {
	const page = 0x1000
	img.Base, img.Segments = objectBase, nil
	for _, s := range img.Sections {
		if s.Loaded && s.Size > 0 {
			img.Segments = append(img.Segments, Segment{Name: s.Name, Address: s.Address, Size: s.Size, Offset: s.Offset, FileSize: s.FileSize, Perm: s.Perm, Loaded: true})
		}
	}
	img.mapSegments(bytes.Clone(img.Data))
	img.regions = slices.DeleteFunc(img.regions, func(r Region) bool { return r.End > 1<<46 })
	k := &objectLinker{img: img, stubBase: objectBase, called: map[string]bool{}, imported: map[string]int32{}, slots: map[objectTarget]uint64{}}
	if n := len(img.regions); n > 0 {
		k.stubBase = alignUp(img.regions[n-1].End, page)
	}
	// A symbol has at most one stub and one slot; one more of each serves indexes that are out of range.
	k.gotBase = alignUp(k.stubBase+(symbols+1)*objectStubSize, page)
	k.varBase = alignUp(k.gotBase+(symbols+1)*8, page)
	return k
}

func (k *objectLinker) importOf(t objectTarget) int32 {
	i, ok := k.imported[t.raw]
	if !ok {
		i = int32(len(k.out.imports))
		k.imported[t.raw] = i
		k.out.imports = append(k.out.imports, Import{Name: t.name, RawName: t.raw, Kind: Label, Weak: t.weak})
	}
	return i
}

// address returns where t is, or where it stands in if it is undefined.
func (k *objectLinker) address(t objectTarget) uint64 {
	if !t.undefined {
		return t.addr
	}
	imp := &k.out.imports[k.importOf(t)]
	switch {
	case k.called[t.raw] && imp.Stub == 0:
		imp.Kind, imp.Stub = Function, k.stubBase+uint64(len(k.stubs))
		k.stubs = append(k.stubs, k.stub(imp.Stub, k.slot(t))...)
	case !k.called[t.raw] && !imp.Copy:
		imp.Copy, imp.Slot = true, k.reserve(externSize)
	}
	if imp.Copy {
		return imp.Slot
	}
	return imp.Stub
}

// reserve returns the address of size new zeroed bytes.
func (k *objectLinker) reserve(size uint64) uint64 {
	const maxSize = 1 << 24
	addr := k.varBase + k.varSize
	k.varSize += alignUp(min(max(size, 1), maxSize), 16)
	return addr
}

// slot returns the address of t's entry in the global offset table.
func (k *objectLinker) slot(t objectTarget) uint64 {
	addr, ok := k.slots[t]
	if ok {
		return addr
	}
	addr = k.gotBase + uint64(len(k.got))
	k.slots[t] = addr
	k.got = append(k.got, binary.LittleEndian.AppendUint64(nil, t.addr)[:k.img.PointerSize]...)
	r := Relocation{Address: addr, Target: t.addr, Symbol: t.name, Kind: RelocPointer, Type: objectSlot}
	if t.undefined {
		r.Kind, r.Import = RelocImport, k.importOf(t)
		if imp := &k.out.imports[r.Import]; !imp.Copy {
			imp.Slot = addr
		}
	}
	k.out.relocs = append(k.out.relocs, r)
	return addr
}

// objectSlot is the relocation type of a slot that objectLinker made.
const objectSlot = 0xffff

// stub returns code for addr that jumps through slot.
func (k *objectLinker) stub(addr, slot uint64) []byte {
	code := bytes.Repeat([]byte{0xcc}, objectStubSize)
	switch k.img.Architecture {
	case ARM64:
		for i, word := range [...]uint32{0x90000010, 0xf9400211, 0xd61f0220, 0xd503201f} { // adrp x16; ldr x17, [x16]; br x17; nop
			binary.LittleEndian.PutUint32(code[4*i:], word)
		}
		patchADR(code, slot>>12-addr>>12)
		patchLow12(code[4:], slot)
	case X8664:
		slot -= addr + 6
		fallthrough
	default:
		copy(code, "\xff\x25")
		patch(code[2:], 4, slot)
	}
	return code
}

// record lists a relocation. A pointer is one that stores a whole address.
func (k *objectLinker) record(r Relocation, t objectTarget, pointer bool) bool {
	r.Symbol = t.name
	if pointer && t.undefined {
		r.Kind, r.Import = RelocImport, k.importOf(t)
	} else if pointer {
		r.Kind, r.Target = RelocPointer, k.img.view(nil).wrap(t.addr+uint64(r.Addend))
	}
	return k.img.relocate(&k.out, r)
}

func (k *objectLinker) unsupported() {
	k.img.incomplete(&k.out, "some of the object's relocations are of types that are not applied")
}

// finish maps what the linker made.
func (k *objectLinker) finish() {
	add := func(name string, addr, size uint64, content []byte, perm Perm) {
		if size > 0 {
			k.img.Segments = append(k.img.Segments, Segment{Name: name, Address: addr, Size: size, Perm: perm, Loaded: true})
			k.img.regions = append(k.img.regions, Region{Range: span(addr, size), Bytes: content[:min(size, uint64(len(content)))], Perm: perm, Synthetic: true})
		}
	}
	add("extern stubs", k.stubBase, min(uint64(len(k.stubs)), k.gotBase-k.stubBase), k.stubs, Read|Exec)
	add("extern slots", k.gotBase, min(uint64(len(k.got)), k.varBase-k.gotBase), k.got, Read)
	add("extern data", k.varBase, k.varSize, nil, Read|Write)
}

func (k *objectLinker) stubRange() []CodeRange {
	if k == nil {
		return nil
	}
	return []CodeRange{{Range: span(k.stubBase, uint64(len(k.stubs))), Stub: true, StubSize: objectStubSize}}
}

// symbols names the room made for variables.
func (k *objectLinker) symbols() (out []Symbol) {
	if k == nil {
		return nil
	}
	for _, imp := range k.out.imports {
		if imp.Copy {
			out = append(out, Symbol{Name: imp.Name, RawName: imp.RawName, Address: imp.Slot, Kind: Data, Source: FromSymtab})
		}
	}
	return out
}

// patch stores the low size bytes of x, if they fit.
func patch(place []byte, size, x uint64) {
	if uint64(len(place)) >= size {
		for i := range size {
			place[i] = byte(x >> (8 * i))
		}
	}
}

// patchField sets width bits of an arm64 instruction.
func patchField(place []byte, from, width uint, x uint64) {
	mask := uint64(1<<width-1) << from
	patch(place, 4, view{b: place}.u32(0)&^mask|x<<from&mask)
}

func patchADR(place []byte, x uint64) {
	patchField(place, 29, 2, x)
	patchField(place, 5, 19, x>>2)
}

// patchLow12 completes an adrp in an add, or in a load or store, which scales the offset by its size.
func patchLow12(place []byte, addr uint64) {
	word := view{b: place}.u32(0)
	var scale uint64
	if word&0x3b000000 == 0x39000000 {
		if scale = word >> 30; word&0x04800000 == 0x04800000 {
			scale = 4
		}
	}
	patchField(place, 10, 12, addr&0xfff>>scale)
}
