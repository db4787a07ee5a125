package image

import (
	"strings"

	"rea/internal/native/objc"
)

// Follow returns the pointer stored at addr, or the name of the import that it is bound to.
func (img *Image) Follow(addr uint64) (target uint64, imported string) {
	p, _ := img.Pointer(addr)
	if p.Import != nil {
		return 0, p.Import.Name
	}
	return p.Target, ""
}

// SectionBytes returns the address and content of the named section, if there is one.
func (img *Image) SectionBytes(name string) (addr uint64, content []byte) {
	if s := img.Section(name); s != nil {
		return s.Address, img.SectionData(s)
	}
	return 0, nil
}

// ObjC returns the tables of the Objective-C runtime, which are empty in a file that has none.
func (img *Image) ObjC() *objc.Metadata {
	return img.objc.Get(func() *objc.Metadata {
		if _, ok := img.reader.(*machoFile); !ok || img.BigEndian || img.Kind == DebugInfo {
			return &objc.Metadata{}
		}
		m := objc.Read(img, img.PointerSize, len(img.Data))
		for _, problem := range m.Problems {
			img.note("%s", problem)
		}
		return m
	})
}

// objcSymbols names methods, and what their code refers to, from the runtime's own tables.
func (m *machoFile) objcSymbols() (out []Symbol) {
	img, tables := m.img, m.img.ObjC()
	add := func(name string, addr, size uint64, kind SymbolKind) {
		if addr != 0 && img.Mapped(addr) && (kind == Function) == img.IsCode(addr) {
			out = append(out, Symbol{Name: name, RawName: name, Address: addr, Size: size, Kind: kind, Binding: Local, Source: FromObjC})
		}
	}
	methods := func(owner string, all []objc.Method) {
		for _, method := range all {
			add(method.FullName(owner), m.code(method.Address), 0, Function)
		}
	}
	for _, c := range tables.Classes {
		name := clip(c.Name)
		methods(name, c.Methods)
		add("OBJC_CLASS_$_"+name, c.Address, 0, Data)
		for _, v := range c.Ivars {
			add("OBJC_IVAR_$_"+name+"."+v.Name, v.OffsetSlot, 0, Data)
		}
	}
	for _, c := range tables.Categories {
		methods(clip(c.Class+"("+c.Name+")"), c.Methods)
	}
	for _, s := range tables.Stubs {
		add("objc_msgSend$"+s.Selector.Name, s.Address, 0, Function)
	}
	slots := func(prefix string, all []objc.Slot) {
		for _, s := range all {
			add(prefix+s.Name, s.Address, uint64(img.PointerSize), Data)
		}
	}
	slots("selRef_", tables.SelectorSlots)
	slots("classRef_", tables.ClassSlots)
	slots("protocolRef_", tables.ProtocolSlots)
	for _, s := range tables.Literals {
		add("cfstr_"+wordsOf(s.Name), s.Address, 0, Data)
	}
	return out
}

// clip bounds a name that is repeated in each of its members'.
func clip(name string) string { return name[:min(len(name), 256)] }

// wordsOf makes the start of a text fit to be in a name.
func wordsOf(text string) string {
	const longest = 40
	return strings.Join(strings.FieldsFunc(text[:min(len(text), longest)], func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	}), "_")
}
