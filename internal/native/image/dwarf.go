package image

import (
	"bytes"
	"compress/zlib"
	"debug/dwarf"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// Limits on debug information: the bytes unpacked in all, and for each byte of the file.
const (
	maxDWARF          = 1 << 30
	maxDWARFExpansion = 32
)

// ErrNoDWARF says that a file has no DWARF.
var ErrNoDWARF = errors.New("the file has no DWARF debug information")

type debugInfo struct {
	data *dwarf.Data
	err  error
}

// DWARF returns the debug information, or ErrNoDWARF. Package dwarf is not
// hardened, so a caller recovers from its panics.
func (img *Image) DWARF() (*dwarf.Data, error) {
	d := img.debug.Get(func() debugInfo {
		data, err := img.readDWARF()
		if err != nil && !errors.Is(err, ErrNoDWARF) {
			img.note("the DWARF debug information cannot be read: %q", err.Error())
		}
		return debugInfo{data, err}
	})
	return d.data, d.err
}

// debugSection returns the index of DWARF's section with a name such as "info", or -1.
func (img *Image) debugSection(name string) int {
	for i, s := range img.Sections {
		rest, ok := strings.CutPrefix(strings.TrimLeft(s.Name, "._z"), "debug_")
		const machoNameSize = 16
		if ok && s.FileSize > 0 && (rest == name || len(s.Name) == machoNameSize && s.Segment != "" && strings.HasPrefix(name, rest)) {
			return i
		}
	}
	return -1
}

// DebugSection returns the content of DWARF's section with a name such as
// "loclists", unpacked anew on each call, or nil if it is absent or unreadable.
func (img *Image) DebugSection(name string) []byte {
	if i := img.debugSection(name); i >= 0 {
		if b, err := img.debugBytes(i, img.debugBudget()); err == nil {
			return b
		}
	}
	return nil
}

func (img *Image) debugBudget() uint64 { return min(maxDWARF, maxDWARFExpansion*uint64(len(img.Data))) }

func (img *Image) readDWARF() (d *dwarf.Data, err error) {
	if img.debugSection("info") < 0 {
		return nil, ErrNoDWARF
	}
	defer func() {
		if r := recover(); r != nil {
			d, err = nil, fmt.Errorf("malformed DWARF: %v", r)
		}
	}()
	budget := img.debugBudget()
	read := func(name string) []byte {
		i := img.debugSection(name)
		if i < 0 || err != nil {
			return nil
		}
		var b []byte
		b, err = img.debugBytes(i, budget)
		budget -= min(budget, uint64(len(b)))
		return b
	}
	abbrev, info, line, ranges, str := read("abbrev"), read("info"), read("line"), read("ranges"), read("str")
	if err != nil {
		return nil, err
	}
	if !abbreviationsAreModest(img.view(info), img.view(abbrev)) {
		return nil, errors.New("its abbreviation tables overlap or are too large")
	}
	if d, err = dwarf.New(abbrev, nil, nil, info, line, nil, ranges, str); err != nil {
		return nil, err
	}
	for _, name := range [...]string{"addr", "line_str", "str_offsets", "rnglists"} {
		if b := read(name); err == nil {
			err = d.AddSection(".debug_"+name, b)
		}
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

// abbreviationsAreModest refuses tables that would cost package dwarf time or
// memory out of all proportion: it parses one anew for each distinct offset.
func abbreviationsAreModest(info, abbrev view) bool {
	const maxAttributes, implicitConst = 128, 0x21
	budget, seen := 2*abbrev.len(), map[uint64]bool{}
	for info.has(0, 11) {
		unit := cursor{view: info}
		size := unit.next32()
		if unit.wide = size == 0xffffffff; unit.wide {
			size = unit.next64()
		}
		info = info.from(unit.pos).from(size)
		if unit.next16() >= 5 {
			unit.skip(2)
		}
		start := unit.nextWord()
		if size == 0 || seen[start] {
			continue
		}
		seen[start] = true
		c := cursor{view: abbrev.from(start)}
		for c.uleb() != 0 {
			c.uleb()  // tag
			c.next8() // has children
			for n := 0; ; n++ {
				attribute, form := c.uleb(), c.uleb()
				if n > maxAttributes {
					return false
				} else if form == implicitConst {
					c.sleb()
				} else if attribute == 0 && form == 0 {
					break
				}
			}
		}
		if c.pos > budget {
			return false
		}
		budget -= c.pos
	}
	return true
}

func (img *Image) debugBytes(index int, budget uint64) (b []byte, err error) {
	const zlibMethod, zstdMethod = 1, 2
	v := img.view(img.SectionData(&img.Sections[index]))
	elf, _ := img.reader.(*elfFile)
	switch {
	case elf != nil && elf.sections[index].flags&shfCompressed != 0 && v.u32(0) == zstdMethod:
		b, err = unpack(v.from(3*v.wordSize()).b, v.word(v.wordSize()), budget, openZstd)
	case elf != nil && elf.sections[index].flags&shfCompressed != 0 && v.u32(0) == zlibMethod:
		b, err = unpack(v.from(3*v.wordSize()).b, v.word(v.wordSize()), budget, zlib.NewReader)
	case bytes.HasPrefix(v.b, []byte("ZLIB")):
		b, err = unpack(v.from(12).b, view{b: v.b, big: true}.u64(4), budget, zlib.NewReader)
	default:
		b = v.b
	}
	if elf != nil && img.Kind == Object {
		b = elf.relocateDebug(uint64(index), b)
	}
	return b, err
}

func openZstd(r io.Reader) (io.ReadCloser, error) {
	const maxWindow = 32 << 20
	z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return nil, err
	}
	return z.IOReadCloser(), nil
}

func unpack(packed []byte, size, budget uint64, open func(io.Reader) (io.ReadCloser, error)) ([]byte, error) {
	if size > budget {
		return nil, fmt.Errorf("a compressed section claims %d bytes, over the limit of %d", size, budget)
	}
	r, err := open(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	out := make([]byte, size)
	_, err = io.ReadFull(r, out)
	return out, err
}

// DWARFFunctions reads the functions that DWARF describes, in its order.
func (img *Image) DWARFFunctions() (out []Symbol) {
	d, err := img.DWARF()
	if err != nil {
		return nil
	}
	defer func() {
		if recover() != nil {
			img.note("the DWARF debug information is malformed; some of its names are left out")
		}
	}()
	r, origins := d.Reader(), d.Reader()
	// Entries can share one long string or list, and package dwarf can return empty ones for ever.
	for budget := int64(img.debugBudget()); ; {
		e, err := r.Next()
		if budget -= entryCost(e); err != nil || budget < 0 {
			e = nil
			img.note("the DWARF debug information is malformed; some of its names are left out")
		}
		if e == nil {
			break
		}
		if e.Tag != dwarf.TagSubprogram {
			continue
		}
		ranges, _ := d.Ranges(e)
		if budget -= 16 * int64(len(ranges)); len(ranges) == 0 || ranges[0][0] == 0 || ranges[0][1] < ranges[0][0] || !img.Mapped(ranges[0][0]) {
			continue
		}
		if name, binding := dwarfName(origins, e); name != "" {
			budget -= int64(len(name))
			out = append(out, Symbol{Name: name, RawName: name, Address: ranges[0][0], Size: ranges[0][1] - ranges[0][0], Binding: binding, Source: FromDWARF})
		}
	}
	return out
}

// entryCost estimates the bytes that reading e took.
func entryCost(e *dwarf.Entry) int64 {
	if e == nil {
		return 0
	}
	cost := 8 + len(e.Field)
	for _, field := range e.Field {
		if s, ok := field.Val.(string); ok {
			cost += len(s)
		}
	}
	return int64(cost)
}

// dwarfName follows a function to its declaration, and prefers the linker's name, which has the scope.
func dwarfName(r *dwarf.Reader, e *dwarf.Entry) (name string, binding Binding) {
	const maxHops = 4
	binding = Local
	for hop := 0; e != nil && hop < maxHops; hop++ {
		if external, _ := e.Val(dwarf.AttrExternal).(bool); external {
			binding = Global
		}
		if s, ok := e.Val(dwarf.AttrLinkageName).(string); ok {
			return s, binding
		}
		if s, ok := e.Val(dwarf.AttrName).(string); ok && name == "" {
			name = s
		}
		next, ok := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		if !ok {
			if next, ok = e.Val(dwarf.AttrSpecification).(dwarf.Offset); !ok {
				break
			}
		}
		r.Seek(next)
		e, _ = r.Next()
	}
	return name, binding
}
