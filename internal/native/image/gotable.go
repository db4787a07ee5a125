package image

import (
	"bytes"
	"strings"
)

// GoTable is what the Go runtime keeps about its program, stripped or not.
type GoTable struct {
	Version   string   // as in "go1.22.1", or "" if the file does not say
	BuildInfo string   // the main module, its dependencies and build settings, a line each
	Functions []Symbol // sorted; a size includes the padding after the function
}

// The layouts of the table, by the last byte of its magic number.
const (
	go12  = 0xfb
	go116 = 0xfa
	go118 = 0xf0
	go120 = 0xf1
)

// Go returns the function table of a Go program, or nil.
func (img *Image) Go() *GoTable {
	return img.golang.Get(func() *GoTable {
		if img.PointerSize < 4 {
			return nil
		}
		var t GoTable
		t.Version, t.BuildInfo = img.goBuildInfo()
		if s := img.Section(".gopclntab", "__gopclntab", ".data.rel.ro.gopclntab"); s != nil {
			t.Functions = img.goFunctions(s.Address)
		}
		if t.Functions == nil && (t.Version != "" || img.mayHideGo()) {
			t.Functions = img.searchGoTable()
		}
		if t.Functions == nil && t.Version == "" {
			return nil
		}
		if t.Functions == nil {
			img.note("this is a Go program, but its function table was not found")
		}
		return &t
	})
}

// mayHideGo reports whether to search for a table that no section names, which reads all of the data.
func (img *Image) mayHideGo() bool {
	if img.Format == PE {
		return img.Section(".symtab") != nil || bytes.Contains(img.view(img.Data).sub(0, 8<<10).b, []byte("Go build ID"))
	}
	return len(img.Sections) == 0 || img.Section(".noptrdata", "__noptrdata") != nil
}

func (img *Image) goBuildInfo() (version, modules string) {
	const magic, reach = "\xff Go buildinf:", 64 << 10
	var v view
	if s := img.Section(".go.buildinfo", "__go_buildinfo"); s != nil {
		v = img.view(img.SectionData(s))
	} else {
		for _, r := range img.regions {
			if r.Perm&Write == 0 {
				continue
			}
			if i := bytes.Index(r.Bytes[:min(len(r.Bytes), reach)], []byte(magic)); i >= 0 {
				v = img.view(r.Bytes[i:])
				break
			}
		}
	}
	c := cursor{view: v, pos: 32}
	text := func(i uint64) string {
		if v.u8(15)&2 != 0 { // since Go 1.18 the strings follow the header
			n := c.uleb()
			return borrow(v.sub(c.skip(n), n).b)
		}
		header := img.goPointer(0, v, 16+i*v.wordSize())
		return borrow(img.at(img.goPointer(header, img.at(header), 0)).sub(0, img.at(header).word(v.wordSize())).b)
	}
	if version = text(0); !bytes.HasPrefix(v.b, []byte(magic)) || len(version) > 128 {
		return "", ""
	}
	const sentinel = 16
	if modules = text(1); len(modules) <= 2*sentinel {
		return version, ""
	}
	return version, strings.TrimSpace(modules[sentinel : len(modules)-sentinel])
}

// goPointer reads the pointer at off in v, which is mapped at addr.
func (img *Image) goPointer(addr uint64, v view, off uint64) uint64 {
	if addr != 0 {
		if p, ok := img.Pointer(addr + off); ok {
			return p.Target
		}
	}
	return v.word(off)
}

func (img *Image) searchGoTable() []Symbol {
	pattern, before := []byte("\xff\xff\xff\x00\x00"), 1
	if img.BigEndian {
		pattern, before = pattern[:3], 0
	}
	const maxTries = 16
	tries := 0
	for _, r := range img.regions {
		for at := before; at < len(r.Bytes) && tries < maxTries; at++ {
			i := bytes.Index(r.Bytes[at:], pattern)
			if i < 0 {
				break
			}
			at += i
			if img.goLayout(img.view(r.Bytes[at-before:])) == 0 {
				continue
			}
			tries++
			if functions := img.goFunctions(r.Start + uint64(at-before)); functions != nil {
				return functions
			}
		}
	}
	return nil
}

// goLayout returns the layout of the table that v starts with, or 0.
func (img *Image) goLayout(v view) uint64 {
	layout, quantum := v.u32(0)^0xffffff00, v.u8(6)
	known := layout == go12 || layout == go116 || layout == go118 || layout == go120
	if !known || v.u16(4) != 0 || quantum != 1 && quantum != 2 && quantum != 4 || v.u8(7) != v.wordSize() {
		return 0
	}
	return layout
}

func (img *Image) goFunctions(addr uint64) []Symbol {
	v := img.at(addr)
	w := v.wordSize()
	field := func(i uint64) uint64 { return v.word(8 + i*w) }
	count, names, records, table := field(0), v, v, v.from(8+w)
	var text uint64
	switch img.goLayout(v) {
	case 0:
		return nil
	case go116:
		names, records = v.from(field(2)), v.from(field(6))
		table = records
	case go118, go120:
		names, records = v.from(field(3)), v.from(field(7))
		table, w = records, 4
		table.wide = false
		text = img.goText(addr, v)
	}
	if count == 0 || count > table.len()/(2*w) {
		return nil
	}
	start := func(i uint64) uint64 {
		if x := table.word(2 * i * w); x != 0 || text != 0 {
			return text + x
		}
		return img.goPointer(addr+v.len()-table.len(), table, 2*i*w)
	}
	var out []Symbol
	for i := range count {
		lo, hi := start(i), start(i+1)
		if hi < lo || !img.IsCode(lo) {
			break
		}
		if name := names.str(records.u32(table.word((2*i+1)*w) + w)); name != "" {
			out = append(out, Symbol{Name: name, RawName: name, Address: lo, Size: hi - lo, Kind: Function, Source: FromGo})
		}
	}
	if uint64(len(out)) < count/2 {
		return nil
	}
	return out
}

// goText finds the address that the table's offsets count from. Recent
// versions leave it out of the header, so the runtime's module record is asked.
func (img *Image) goText(addr uint64, header view) uint64 {
	w := header.wordSize()
	if text := img.goPointer(addr, header, 8+2*w); img.IsCode(text) {
		return text
	}
	const namesField, textField = 1, 22
	names := addr + header.word(8+3*w)
	textOf := func(module uint64) uint64 {
		v := img.at(module)
		if text := img.goPointer(module, v, textField*w); img.goPointer(module, v, namesField*w) == names && img.IsCode(text) {
			return text
		}
		return 0
	}
	if s := img.Section(".go.module", "__go_module"); s != nil && textOf(s.Address) != 0 {
		return textOf(s.Address)
	}
	for at, p := range img.Pointers() {
		if p.Target == addr && textOf(at) != 0 {
			return textOf(at)
		}
	}
	for _, r := range img.regions {
		v := img.view(r.Bytes)
		for off := uint64(0); r.Perm&Write != 0 && off < v.len(); off += w {
			if v.word(off) == addr && textOf(r.Start+off) != 0 {
				return textOf(r.Start + off)
			}
		}
	}
	return 0
}
