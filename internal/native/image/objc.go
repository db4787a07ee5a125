package image

import "strings"

// objcReader names Objective-C methods from the runtime's own tables, which stripping leaves.
type objcReader struct {
	img    *Image
	out    []Symbol
	budget uint64 // methods; lists that classes share cannot multiply the work
}

func (img *Image) objcSymbols() []Symbol {
	r := objcReader{img: img, budget: uint64(len(img.Data)) / 32}
	r.eachIn("__objc_classlist", func(class uint64) {
		name := r.className(class)
		r.methods("-["+name, r.classField(class, 2))
		r.methods("+["+name, r.classField(r.field(class, 0), 2))
	})
	r.eachIn("__objc_catlist", func(category uint64) {
		class := r.className(r.field(category, 1))
		if p, _ := img.Pointer(category + uint64(img.PointerSize)); p.Import != nil {
			class = strings.TrimPrefix(p.Import.Name, "OBJC_CLASS_$_")
		}
		name := class + "(" + r.text(r.field(category, 0)) + ")"
		r.methods("-["+name, r.field(category, 2))
		r.methods("+["+name, r.field(category, 3))
	})
	return r.out
}

func (r *objcReader) eachIn(section string, visit func(addr uint64)) {
	s := r.img.Section(section)
	for i := range uint64(len(r.img.SectionData(s)) / r.img.PointerSize) {
		visit(r.field(s.Address, i))
	}
}

// field returns the pointer that is index words into the record at addr.
func (r *objcReader) field(addr, index uint64) uint64 {
	if addr == 0 {
		return 0
	}
	p, _ := r.img.Pointer(addr + index*uint64(r.img.PointerSize))
	return p.Target
}

func (r *objcReader) text(addr uint64) string {
	const maxText = 512
	if addr == 0 {
		return ""
	}
	return r.img.at(addr).sub(0, maxText).str(0)
}

// classField returns a pointer of a class's constant part, counting from the first.
func (r *objcReader) classField(class, index uint64) uint64 {
	const swiftFlags = 3
	constant := r.field(class, 4) &^ swiftFlags
	if constant == 0 {
		return 0
	}
	return r.field(constant+8+uint64(r.img.PointerSize), index)
}

func (r *objcReader) className(class uint64) string { return r.text(r.classField(class, 1)) }

func (r *objcReader) methods(prefix string, list uint64) {
	const relative, sizeMask, minSize = 1 << 31, 0xfffc, 12
	v := r.img.at(list)
	size := v.u32(0) & sizeMask
	if list == 0 || size < minSize {
		return
	}
	count := min(v.u32(4), v.len()/size, r.budget)
	r.budget -= count
	for i := range count {
		off := 8 + i*size
		selector, code := r.field(list+off, 0), r.field(list+off, 2)
		if v.u32(0)&relative != 0 {
			selector, code = r.field(list+off+signExtend(v.u32(off), 32), 0), list+off+8+signExtend(v.u32(off+8), 32)
		}
		if text := r.text(selector); text != "" && r.img.IsCode(code) {
			name := prefix + " " + text + "]"
			r.out = append(r.out, Symbol{Name: name, RawName: name, Address: code, Kind: Function, Binding: Local, Source: FromObjC})
		}
	}
}
