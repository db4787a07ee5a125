package objc

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
)

const (
	maxText     = 4096 // bytes of a name or an encoding
	maxProblems = 16
	// expansion times the file's size bounds what is read, so that lists and
	// names that many records share cannot multiply the work.
	expansion = 4
	entryCost = 32
)

// reader follows the runtime's records, which are mostly rows of pointers.
type reader struct {
	mem    Memory
	word   uint64
	budget int
	out    Metadata
}

// Read reads the tables of a file of fileSize bytes. It gives what it can of damaged ones.
func Read(mem Memory, pointerSize, fileSize int) *Metadata {
	r := &reader{mem: mem, word: uint64(pointerSize), budget: expansion * fileSize}
	r.eachSlot("__objc_selrefs", func(slot, target uint64) {
		if name := r.text(target); name != "" {
			r.out.SelectorSlots = append(r.out.SelectorSlots, Slot{slot, target, name})
		} else {
			r.problem("some selector references lead to no text")
		}
	})
	r.eachSlot("__objc_classlist", r.class)
	r.eachSlot("__objc_catlist", r.category)
	r.eachSlot("__objc_protolist", r.protocol)
	for _, section := range [...]string{"__objc_classrefs", "__objc_superrefs"} {
		r.eachSlot(section, func(slot, target uint64) {
			if name := r.classIn(slot); name != "" {
				r.out.ClassSlots = append(r.out.ClassSlots, Slot{slot, target, name})
			}
		})
	}
	r.eachSlot("__objc_protorefs", func(slot, target uint64) {
		if name := r.text(r.field(target, 1)); name != "" {
			r.out.ProtocolSlots = append(r.out.ProtocolSlots, Slot{slot, target, name})
		}
	})
	r.stubs()
	r.literals()
	if _, legacy := mem.SectionBytes("__module_info"); len(legacy) > 0 {
		r.problem("the file uses the first Objective-C runtime, of 32-bit macOS, whose tables are not read")
	}
	r.out.index()
	return &r.out
}

func (r *reader) problem(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); len(r.out.Problems) < maxProblems && !slices.Contains(r.out.Problems, text) {
		r.out.Problems = append(r.out.Problems, text)
	}
}

// spend reports whether there is room to read size bytes more.
func (r *reader) spend(size int) bool {
	if r.budget -= size; r.budget < 0 {
		r.problem("the Objective-C tables describe more than the file has room for; the rest is left out")
	}
	return r.budget >= 0
}

func (r *reader) eachSlot(section string, visit func(slot, target uint64)) {
	addr, content := r.mem.SectionBytes(section)
	for i := uint64(0); i < uint64(len(content))/r.word && r.spend(int(r.word)); i++ {
		visit(addr+i*r.word, r.field(addr, i))
	}
}

// field returns the pointer that is index words into the record at addr.
func (r *reader) field(addr, index uint64) uint64 {
	if addr == 0 {
		return 0
	}
	target, _ := r.mem.Follow(addr + index*r.word)
	return target
}

func (r *reader) u32(addr uint64) uint32 {
	if b := r.mem.Bytes(addr); addr != 0 && len(b) >= 4 {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

// relative follows the 32-bit offset at addr.
func (r *reader) relative(addr uint64) uint64 { return addr + uint64(int32(r.u32(addr))) }

func (r *reader) text(addr uint64) string {
	if addr == 0 || r.budget < 0 {
		return ""
	}
	b := r.mem.Bytes(addr)
	b, _, _ = bytes.Cut(b[:min(len(b), maxText)], []byte{0})
	const ordinary = 128 // real files share short texts very often
	r.spend(max(0, len(b)-ordinary))
	return string(b)
}

// The pointers of a class's constant part.
const (
	className = iota + 1
	classMethods
	classProtocols
	classIvars
	_
	classProperties
)

func (r *reader) constantPart(class uint64) uint64 { return r.field(class, 4) &^ (r.word - 1) }

func (r *reader) classField(class, index uint64) uint64 {
	if constant := r.constantPart(class); constant != 0 {
		return r.field(constant+8+r.word, index)
	}
	return 0
}

// classIn names the class that a slot points to, in this file or another.
func (r *reader) classIn(slot uint64) string {
	target, imported := r.mem.Follow(slot)
	if imported != "" {
		return strings.TrimPrefix(strings.TrimPrefix(imported, "OBJC_CLASS_$_"), "OBJC_METACLASS_$_")
	}
	return r.text(r.classField(target, className))
}

func (r *reader) class(slot, addr uint64) {
	const swiftFlags = 3
	c := Class{Address: addr, Name: r.text(r.classField(addr, className))}
	if c.Name == "" {
		r.problem("the class that is listed at %#x cannot be read", slot)
		return
	}
	c.Superclass, c.Size, c.Swift = r.classIn(addr+r.word), r.u32(r.constantPart(addr)+8), r.field(addr, 4)&swiftFlags != 0
	c.Protocols, c.Properties = r.adopted(r.classField(addr, classProtocols)), r.properties(r.classField(addr, classProperties))
	c.Methods = slices.Concat(r.methods(r.classField(addr, classMethods), Method{}), r.methods(r.classField(r.field(addr, 0), classMethods), Method{OfClass: true}))
	r.eachEntry(r.classField(addr, classIvars), 3*r.word+8, func(at uint64) {
		slot := r.field(at, 0)
		c.Ivars = append(c.Ivars, Ivar{r.text(r.field(at, 1)), r.text(r.field(at, 2)), r.u32(slot), r.u32(at + 3*r.word + 4), slot})
	})
	r.out.Classes = append(r.out.Classes, c)
}

func (r *reader) category(slot, addr uint64) {
	c := Category{Address: addr, Name: r.text(r.field(addr, 0))}
	if c.Name == "" {
		r.problem("the category that is listed at %#x cannot be read", slot)
		return
	}
	c.Class, c.Protocols, c.Properties = r.classIn(addr+r.word), r.adopted(r.field(addr, 4)), r.properties(r.field(addr, 5))
	c.Methods = slices.Concat(r.methods(r.field(addr, 2), Method{}), r.methods(r.field(addr, 3), Method{OfClass: true}))
	r.out.Categories = append(r.out.Categories, c)
}

func (r *reader) protocol(slot, addr uint64) {
	p := Protocol{Address: addr, Name: r.text(r.field(addr, 1))}
	if p.Name == "" {
		r.problem("the protocol that is listed at %#x cannot be read", slot)
		return
	}
	p.Protocols, p.Properties = r.adopted(r.field(addr, 2)), r.properties(r.field(addr, 7))
	for i, kind := range [...]Method{{}, {OfClass: true}, {Optional: true}, {OfClass: true, Optional: true}} {
		p.Methods = append(p.Methods, r.methods(r.field(addr, 3+uint64(i)), kind)...)
	}
	// A protocol also has its methods' types with the names of classes in them.
	if size := uint64(r.u32(addr + 8*r.word)); size >= 9*r.word+8 {
		for i := range p.Methods {
			if types := r.text(r.field(r.field(addr+8, 8), uint64(i))); types != "" {
				p.Methods[i].Types = types
			}
		}
	}
	r.out.Protocols = append(r.out.Protocols, p)
}

// eachEntry visits a list that starts with the size of an entry and their number.
func (r *reader) eachEntry(list, leastSize uint64, visit func(at uint64)) {
	const sizeMask = 0xfffc
	if list == 0 {
		return
	}
	size, count, room := uint64(r.u32(list)&sizeMask), uint64(r.u32(list+4)), uint64(len(r.mem.Bytes(list)))
	if room < 8 || count > 0 && (size < leastSize || count > (room-8)/size) {
		r.problem("the list of members at %#x is damaged", list)
		return
	}
	for i := uint64(0); i < count && r.spend(entryCost); i++ {
		visit(list + 8 + i*size)
	}
}

func (r *reader) methods(list uint64, m Method) (methods []Method) {
	const relativeFlag, relativeSize = 1 << 31, 12
	relative := r.u32(list)&relativeFlag != 0
	r.eachEntry(list, relativeSize, func(at uint64) {
		if relative {
			m.Selector, m.Types, m.Address = r.text(r.field(r.relative(at), 0)), r.text(r.relative(at+4)), 0
			if r.u32(at+8) != 0 {
				m.Address = r.relative(at + 8)
			}
		} else {
			m.Selector, m.Types, m.Address = r.text(r.field(at, 0)), r.text(r.field(at, 1)), r.field(at, 2)
		}
		if m.Selector == "" {
			r.problem("a method in the list at %#x has no readable selector", list)
			return
		}
		methods = append(methods, m)
	})
	return methods
}

func (r *reader) properties(list uint64) (properties []Property) {
	r.eachEntry(list, 2*r.word, func(at uint64) {
		properties = append(properties, Property{r.text(r.field(at, 0)), r.text(r.field(at, 1))})
	})
	return properties
}

func (r *reader) adopted(list uint64) (names []string) {
	for i := uint64(0); i < uint64(r.u32(list)) && r.spend(entryCost); i++ {
		name := r.text(r.field(r.field(list, 1+i), 1))
		if name == "" {
			r.problem("the list of protocols at %#x is damaged", list)
			break
		}
		names = append(names, name)
	}
	return names
}

// stubs finds each load of a selector in __objc_stubs, which starts a stub.
func (r *reader) stubs() {
	start, code := r.mem.SectionBytes("__objc_stubs")
	for at := 0; at+8 <= len(code); at++ {
		addr := start + uint64(at)
		selector, ok := r.out.SelectorIn(loadedSlot(code[at:], addr))
		if !ok {
			continue
		}
		if n := len(r.out.Stubs); n > 0 {
			r.out.Stubs[n-1].Size = addr - r.out.Stubs[n-1].Address
		}
		r.out.Stubs = append(r.out.Stubs, Stub{addr, uint64(len(code) - at), selector})
	}
}

// loadedSlot returns the address that code loads its second argument from, or 0.
func loadedSlot(code []byte, addr uint64) uint64 {
	first, second := binary.LittleEndian.Uint32(code), binary.LittleEndian.Uint32(code[4:])
	switch {
	case first&0xffffff == 0x358b48: // mov rsi, [rip+offset]
		return addr + 7 + uint64(int32(binary.LittleEndian.Uint32(code[3:])))
	case addr%4 == 0 && first&0x9f00001f == 0x90000001 && second&0xffc003ff == 0xf9400021: // adrp x1, page; ldr x1, [x1, offset]
		pages := int32(first>>5&0x7ffff<<2|first>>29&3) << 11 >> 11
		return addr&^0xfff + uint64(pages)<<12 + uint64(second>>10&0xfff)*8
	}
	return 0
}

// literals reads the constant strings, each a class, flags, a pointer to the text and its length.
func (r *reader) literals() {
	const wideFlag = 0x10
	start, content := r.mem.SectionBytes("__cfstring")
	for i := range uint64(len(content)) / (4 * r.word) {
		addr := start + i*4*r.word
		target, size, wide := r.field(addr, 2), uint64(r.u32(addr+3*r.word)), r.u32(addr+r.word)&wideFlag != 0
		if wide {
			size *= 2
		}
		b := r.mem.Bytes(target)
		if target == 0 || size > uint64(len(b)) || !r.spend(int(size)) {
			continue
		}
		text := string(b[:size])
		if wide {
			units := make([]uint16, size/2)
			for j := range units {
				units[j] = binary.LittleEndian.Uint16(b[2*j:])
			}
			text = string(utf16.Decode(units))
		}
		r.out.Literals = append(r.out.Literals, Slot{addr, target, text})
	}
}
