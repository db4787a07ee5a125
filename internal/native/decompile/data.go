package decompile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/discover"
	"rea/internal/native/decompile/emit"
	"rea/internal/native/decompile/frame"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/image"
	"rea/internal/native/ir"
	"rea/internal/native/program"
)

// A stripped file does not say where a variable ends. One that is indexed, or whose address is
// used, is taken up to the next address that other code takes, and somewhat beyond when that is
// suspiciously near. Variables that then overlap become views of one block of memory.

const (
	maxObjectBytes = 1 << 20 // of initialised data
	maxZeroBytes   = 1 << 26
	maxDataSymbols = 2048
	relativeReach  = 64 << 10 // how far, either way, the targets of a table of offsets may be
	nearBoundary   = 64
	safetyMargin   = 1024
	unknownExtent  = 16 << 10 // when the references of the whole program are not at hand
)

// object is the memory of a variable.
type object struct {
	*emit.Symbol
	start, end uint64
	// pointers spells the addresses that it holds, by where they are.
	pointers map[uint64]string
}

// measure finds how far a variable reaches, and adds what it points to to the unit.
func (f *file) measure(s *emit.Symbol) {
	if s.Type == nil {
		s.Type, s.Escapes = ctype.ArrayOf(ctype.CharType(), 0), true
	}
	sure, end := f.extent(s)
	start := f.beginning(s)
	if o := f.objects[s]; o != nil && o.start == start && o.end == end {
		return
	}
	o := &object{Symbol: s, start: start, end: end, pointers: map[uint64]string{}}
	f.objects[s] = o
	img := f.program.Image()
	unit := uint64(img.PointerSize)
	for at := (start + unit - 1) / unit * unit; at+unit <= sure && img.Bytes(at) != nil; at += unit {
		if p, ok := img.Pointer(at); ok && f.isPointer(p, s.Type) {
			o.pointers[at] = f.spell(p)
		}
	}
}

// lookBack notes how far before each fixed address a function reads, as it does from the middle or the end of an array.
func (f *file) lookBack(j *job) {
	j.ssa.Budget = budget(j.fn.Instructions)
	for root, e := range frame.Extents(j.ssa.Func, j.plan.Live, func(v *ssa.Value) bool { return v.Op == ir.Addr }) {
		back := uint64(min(-e.Low, safetyMargin))
		if e.Backward {
			back = 4 * safetyMargin
		}
		if e.Relative {
			back = relativeReach
		}
		f.before[root.Imm] = max(f.before[root.Imm], back)
	}
}

// beginning returns the lowest address that is used through a variable's.
func (f *file) beginning(s *emit.Symbol) uint64 {
	img := f.program.Image()
	section := img.SectionAt(s.Addr - 1)
	if section == nil || img.IsCode(s.Addr-1) || sizedSymbol(img, s.Addr) != nil {
		return s.Addr
	}
	return s.Addr - min(f.before[s.Addr], s.Addr-section.Address)
}

// extent returns where a variable surely ends no sooner than, and where it is safe to end it.
func (f *file) extent(s *emit.Symbol) (sure, end uint64) {
	img := f.program.Image()
	own := s.Addr + uint64(s.Type.Size())
	if symbol := sizedSymbol(img, s.Addr); symbol != nil && symbol.Address == s.Addr {
		end = max(own, s.Addr+min(symbol.Size, maxZeroBytes))
		return end, end
	}
	if _, declared := f.Variable(s.Addr); !s.Escapes || declared != nil && declared.Size() > 0 {
		return own, own
	}
	limit := s.Addr + safetyMargin
	// An index may be counted from before the start of its table's section.
	if section := cmp.Or(img.SectionAt(s.Addr), img.SectionAt(limit)); section != nil {
		limit = section.Address + section.Size
	} else if region := img.RegionAt(s.Addr); region != nil {
		limit = region.End
	}
	if limit = min(limit, s.Addr+maxZeroBytes); img.Bytes(s.Addr) != nil {
		limit = min(limit, s.Addr+maxObjectBytes)
	}
	if f.before[s.Addr] == relativeReach {
		return own, max(own, min(limit, s.Addr+relativeReach))
	}
	a := f.query.Analysis()
	if a == nil {
		end = max(own, min(limit, s.Addr+unknownExtent))
		return end, end
	}
	sure = f.boundary(a, max(own, s.Addr+1), limit)
	if end = sure; sure-s.Addr < nearBoundary || a.CountRefsInto(program.Range{Start: s.Addr, End: s.Addr + 1}) == 0 {
		sure = f.boundary(a, max(own, s.Addr+nearBoundary/4), limit)
		end = f.boundary(a, max(sure, s.Addr+safetyMargin), limit)
	}
	for at := sure; at < end; at++ {
		if symbol := img.SymbolAt(at); symbol != nil && symbol.Size > 0 {
			end = at
		}
	}
	return max(own, sure), max(own, end, s.Addr+1)
}

// boundary returns the first address from start on that the code of another function takes.
func (f *file) boundary(a *program.Analysis, start, limit uint64) uint64 {
	for width := uint64(256); start < limit; start, width = start+width, 2*width {
		first := limit
		for _, r := range a.RefsInto(program.Range{Start: start, End: min(limit, start+width)}) {
			if r.Kind == program.RefAddress && r.To < first && !slices.ContainsFunc(f.jobs, func(j *job) bool { return j.fn.Contains(r.From) }) {
				first = r.To
			}
		}
		if first < limit {
			return first
		}
	}
	return limit
}

func (f *file) isPointer(p image.Pointer, t *ctype.Type) bool {
	img := f.program.Image()
	if p.Relocated || p.Import != nil {
		return true
	}
	for t.Under().Kind == ctype.Array {
		t = t.Under().Elem
	}
	plausible := !img.PositionIndependent && p.Target > img.Base && img.SectionAt(p.Target) != nil
	return plausible && (img.PointerSize == 8 || !t.IsInteger())
}

// spell returns a constant expression for a pointer in data.
func (f *file) spell(p image.Pointer) string {
	switch {
	case p.Import != nil && p.Import.Slot == 0:
		return "&" + f.unit.Import(p.Import).Name
	case p.Import != nil && (p.Import.Kind == image.Function || f.library.Function(p.Import.Name) != nil):
		return f.unit.Function(p.Import.Slot).Name
	case p.Import != nil:
		return fmt.Sprintf("(char *)&%s + %d", f.unit.Data(p.Import.Slot).Name, p.Addend)
	case f.IsFunction(p.Target):
		return f.unit.Function(p.Target).Name
	case len(f.unit.Symbols) > maxDataSymbols || f.program.Image().IsCode(p.Target):
		return fmt.Sprintf("%#x", p.Target)
	}
	if text, ok := f.Text(p.Target); ok && f.unit.Known(p.Target) == nil && (!text.Doubtful || text.Text != "" && f.program.Image().Bytes(p.Target)[len(text.Text)+1] == 0 && p.Target%8 != 0) {
		return emit.Quote(text.Text, text.Wide)
	}
	start, _ := f.Variable(p.Target)
	s := f.unit.Memory(start)
	if s.Escapes = true; start == p.Target {
		return "&" + s.Name
	}
	return fmt.Sprintf("(char *)&%s + %d", s.Name, p.Target-start)
}

// data defines the variables. All are declared first, as they may point to each other.
func (f *file) data() string {
	var objects []*object
	for _, s := range f.unit.Symbols {
		if o := f.objects[s]; o != nil {
			objects = append(objects, o)
		}
	}
	slices.SortStableFunc(objects, func(a, b *object) int { return cmp.Compare(a.start, b.start) })
	ahead := slices.ContainsFunc(objects, func(o *object) bool { return len(o.pointers) > 0 })
	var declarations, definitions strings.Builder
	for len(objects) > 0 {
		n, end := 1, objects[0].end
		for ; n < len(objects) && (objects[n].start < end || objects[n].start == end && objects[n].Escapes && objects[n-1].Escapes && !f.isExported(objects[n])); n++ {
			end = max(end, objects[n].end)
		}
		head, views, body := f.define(objects[:n], end)
		if ahead {
			declarations.WriteString(head + ";\n")
		}
		declarations.WriteString(views)
		definitions.WriteString(head + body + ";\n")
		objects = objects[n:]
	}
	return declarations.String() + definitions.String()
}

func (f *file) isExported(o *object) bool { return discover.IsExported(f.program.Image(), o.Addr) }

// define returns the declarator of a variable or of a block of them, the macros that name those, and the initialiser.
func (f *file) define(objects []*object, end uint64) (head, views, body string) {
	first, img := objects[0], f.program.Image()
	elem, isArray := first.Type.Unqualified(), first.Type.Under().Kind == ctype.Array
	if isArray {
		elem = first.Type.Under().Elem.Unqualified()
	}
	pointers := map[uint64]string{}
	for _, o := range objects {
		for at, text := range o.pointers {
			pointers[at] = text
		}
	}
	storage, size := "static ", uint64(elem.Size())
	if f.isExported(first) {
		storage = "__attribute__((weak)) "
	}
	typed := len(objects) == 1 && first.start == first.Addr && abi.IsScalar(elem) && (isArray || end-first.Addr == size) &&
		(len(pointers) == 0 || size == uint64(img.PointerSize) && !isFloating(elem) && first.Addr%size == 0)
	if typed {
		if values, ok := f.values(first.Addr, end, elem, pointers); ok && isArray {
			return storage + ctype.ArrayOf(elem, int64((end-first.Addr+size-1)/size)).Declare(first.Name), "", braced(values)
		} else if ok {
			return storage + elem.Declare(first.Name), "", strings.Join(append([]string{""}, values...), " = ")
		}
	}
	const alignment = 16
	start, name := first.start/alignment*alignment, fmt.Sprintf("block_%x", first.Addr)
	word := f.finder.Platform.Model.Int(img.PointerSize, false)
	for _, o := range objects {
		views += fmt.Sprintf("#define %s (*(%s)((char *)%s + %#x))\n", o.Name, f.finder.Platform.Model.PointerTo(o.Type), name, o.Addr-start)
	}
	values, _ := f.values(start, end, word, pointers)
	head = fmt.Sprintf("static %s[%d] __attribute__((aligned(%d)))", word.Declare(name), (end-start)/uint64(img.PointerSize)+1, alignment)
	return head, views, braced(values)
}

// values spells the elements from start up to end, leaving out the zeros at the end. It fails at a float that has no literal.
func (f *file) values(start, end uint64, elem *ctype.Type, pointers map[uint64]string) (list []string, ok bool) {
	img, size, used := f.program.Image(), uint64(elem.Size()), 0
	for at := start; at < min(end, start+maxObjectBytes); at += size {
		var bits uint64
		for i := range size {
			if data := img.Bytes(at + i); len(data) > 0 {
				bits |= uint64(data[0]) << (8 * i)
			}
		}
		text := fmt.Sprintf("%#x", bits)
		switch float := floatFrom(bits, size); {
		case pointers[at] != "" && elem.Pointee() != nil && pointers[at][0] == '"':
			text = pointers[at]
		case pointers[at] != "":
			text = fmt.Sprintf("(%s)(%s)", elem, pointers[at])
		case isFloating(elem) && (math.IsNaN(float) || math.IsInf(float, 0)):
			return nil, false
		case isFloating(elem):
			text = emit.FloatText(float, int(size))
		case elem.Pointee() != nil && bits != 0:
			text = "(void *)" + text
		case bits < 1<<16 && !elem.Under().Signed, elem.Under().Signed && ir.Signed(bits, uint8(size))>>24 == ir.Signed(bits, uint8(size))>>63:
			if text = strconv.FormatUint(bits, 10); elem.Under().Signed {
				text = strconv.FormatInt(ir.Signed(bits, uint8(size)), 10)
			}
		}
		if list = append(list, text); bits != 0 || pointers[at] != "" {
			used = len(list)
		}
	}
	return list[:used], true
}

func floatFrom(bits, size uint64) float64 {
	if size == 4 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

func braced(values []string) string {
	const width = 96
	if len(values) == 0 {
		return ""
	}
	var b strings.Builder
	column := width
	for _, v := range values {
		if column += len(v) + 2; column > width {
			b.WriteString("\n   ")
			column = len(v) + 5
		}
		b.WriteString(" " + v + ",")
	}
	return " = {" + b.String() + "\n}"
}
