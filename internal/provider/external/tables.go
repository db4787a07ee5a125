package external

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"rea/internal/native/image"
	"rea/internal/native/program"
)

// tables is what the engine found in the whole program.
type tables struct {
	*program.Analysis
	byName map[string][]uint64
}

// collector checks and gathers the rows of the tables.
type collector struct {
	img *image.Image
	program.Tables
	aliases []program.Name
	outside int
}

func newCollector(img *image.Image, limitations []string) *collector {
	return &collector{img: img, Tables: program.Tables{Limitations: slices.Clone(limitations)}}
}

// take leaves out what is not in the file: engines make up memory for imports.
func (c *collector) take(r *row) error {
	if !slices.Contains([]string{"function", "ref", "string", "name"}, r.Row) {
		return unexpected(r)
	}
	if !c.img.Mapped(r.At) {
		if r.Row == "function" && r.Text == "" {
			c.outside++
		}
		return nil
	}
	switch {
	case r.Row == "function":
		return c.function(r)
	case r.Row == "ref":
		return c.ref(r)
	case r.Text == "":
	case r.Row == "string":
		c.Strings = append(c.Strings, c.stored(r))
	case r.Alias:
		c.aliases = append(c.aliases, program.Name{Addr: r.At, Name: r.Text})
	default:
		c.Names = append(c.Names, program.Name{Addr: r.At, Name: r.Text})
	}
	return nil
}

func (c *collector) function(r *row) error {
	var ranges []program.Range
	for pair := range slices.Chunk(r.Ranges, 2) {
		if len(pair) < 2 || pair[0] >= pair[1] {
			return unreadablef("the function at %#x has a range that does not end after it starts", r.At)
		}
		ranges = append(ranges, program.Range{Start: pair[0], End: pair[1]})
	}
	fn := program.Summary{Entry: r.At, Ranges: entryFirst(r.At, ranges), Instructions: int(r.Instructions), Provenance: program.FromEngine, NoReturn: r.NoReturn, Import: r.Text}
	if fn.Ranges == nil {
		return unreadablef("the function at %#x does not contain its entry", r.At)
	}
	if fn.Thunk = fn.Import != "" || len(r.To) > 0; len(r.To) > 0 && c.img.Mapped(r.To[0]) {
		fn.ThunkTarget = r.To[0]
	}
	c.Functions = append(c.Functions, fn)
	return nil
}

// entryFirst joins the ranges that touch, and orders them as a Summary has them. It returns nil if none holds entry.
func entryFirst(entry uint64, ranges []program.Range) (joined []program.Range) {
	slices.SortFunc(ranges, func(x, y program.Range) int { return cmp.Compare(x.Start, y.Start) })
	for _, r := range ranges {
		if last := len(joined) - 1; last >= 0 && r.Start <= joined[last].End {
			joined[last].End = max(joined[last].End, r.End)
		} else {
			joined = append(joined, r)
		}
	}
	i := slices.IndexFunc(joined, func(r program.Range) bool { return r.Contains(entry) })
	if i < 0 {
		return nil
	}
	first := program.Range{Start: entry, End: joined[i].End}
	if joined[i].End = entry; joined[i].Start == entry {
		joined = slices.Delete(joined, i, i+1)
	}
	return slices.Insert(joined, 0, first)
}

func (c *collector) ref(r *row) error {
	kind := program.RefCall
	for kind.String() != r.Kind {
		if kind++; kind > program.RefPointer {
			return unreadablef("%.40q is not a kind of reference", r.Kind)
		}
	}
	for _, to := range r.To {
		ref := program.Ref{From: r.At, To: to, Kind: kind}
		if r.Computed && !c.isImportSlot(to) { // the target is only where the destination is read from
			ref.Kind = program.RefRead
		}
		if c.img.Mapped(to) {
			c.Refs = append(c.Refs, ref)
		}
	}
	return nil
}

func (c *collector) isImportSlot(addr uint64) bool {
	pointer, _ := c.img.Pointer(addr)
	return pointer.Import != nil
}

// stored works out from the file's bytes how a string is kept.
func (c *collector) stored(r *row) program.String {
	s := program.String{Addr: r.At, Text: r.Text}
	data := c.img.Bytes(r.At)
	if rest, ok := bytes.CutPrefix(data, []byte(r.Text)); ok {
		s.Size, s.Terminated = uint32(len(r.Text)), bytes.HasPrefix(rest, []byte{0})
		return s
	}
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(r.Text))) // it cannot fail for this type
	if rest, ok := bytes.CutPrefix(data, wide); ok {
		s.Size, s.Encoding, s.Terminated = uint32(len(wide)), program.UTF16, bytes.HasPrefix(rest, []byte{0, 0})
		return s
	}
	s.Size = uint32(min(cmp.Or(r.Size, uint64(len(r.Text))), maxRowBytes))
	return s
}

func (c *collector) finish() *tables {
	if c.outside > 0 {
		c.Limitations = append(c.Limitations, fmt.Sprintf("%d functions that the engine found outside the file's segments are left out", c.outside))
	}
	if c.img.PDB != nil {
		c.Limitations = append(c.Limitations, "the engine was not given the PDB: only the provider builtin shows its names")
	}
	bodies := program.FromTables(c.img, program.Tables{Functions: c.Functions})
	c.Functions = bodies.Functions
	for i := range c.Refs {
		c.classify(&c.Refs[i], bodies.Containing(c.Refs[i].From), bodies.FunctionAt(c.Refs[i].To))
	}
	t := &tables{byName: map[string][]uint64{}}
	c.name(bodies)
	for _, n := range slices.Concat(c.Names, c.aliases) {
		t.byName[n.Name] = append(t.byName[n.Name], n.Addr)
	}
	for name, addrs := range t.byName {
		slices.Sort(addrs)
		t.byName[name] = slices.Compact(addrs)
	}
	t.Analysis = program.FromTables(c.img, c.Tables)
	return t
}

// classify marks a jump that leaves its function as a tail call, and ties an import's stub to its slot.
func (c *collector) classify(ref *program.Ref, from, to *program.Summary) {
	if from == nil {
		return
	}
	if from.Import != "" && from.ThunkTarget == 0 && c.isImportSlot(ref.To) {
		from.ThunkTarget, ref.Kind = ref.To, program.RefTailCall
	}
	if ref.Kind == program.RefJump && !from.Contains(ref.To) && (to != nil || c.isImportSlot(ref.To)) {
		ref.Kind = program.RefTailCall
	}
}

// name calls an import's stub and slot by the import, as pseudocode does, and says what each name is of.
func (c *collector) name(bodies *program.Analysis) {
	var imports []program.Name
	for _, fn := range c.Functions {
		if fn.Import != "" {
			imports = append(imports, program.Name{Addr: fn.Entry, Name: fn.Import, Import: true})
		}
	}
	for _, imp := range c.img.Imports() {
		switch slot := (program.Name{Addr: imp.Slot, Name: imp.Name}); {
		case imp.Slot == 0:
		case c.img.Format == image.PE: // code calls through the slot
			imports = append(imports, slot)
		default:
			c.aliases = append(c.aliases, slot)
		}
	}
	c.Names = append(imports, c.Names...)
	mangled := map[uint64]string{}
	for _, alias := range c.aliases {
		if image.Demangle(alias.Name) != alias.Name {
			mangled[alias.Addr] = alias.Name
		}
	}
	for i := range c.Names {
		n := &c.Names[i]
		n.Function, n.Import, n.Raw = bodies.FunctionAt(n.Addr) != nil, n.Import || c.isImportSlot(n.Addr), mangled[n.Addr]
	}
}

// Analyze implements provider.Engine.
func (e *Engine) Analyze(ctx context.Context, _ func(phase string, done, total int)) (*program.Analysis, error) {
	if err := e.Start(ctx); err != nil {
		return nil, err
	}
	return e.tables.Load().Analysis, nil
}

// NameAt implements provider.Engine.
func (e *Engine) NameAt(addr uint64) string {
	t := e.tables.Load()
	if t == nil {
		return ""
	}
	names := t.Names()
	if i, ok := slices.BinarySearchFunc(names, addr, func(n program.Name, addr uint64) int { return cmp.Compare(n.Addr, addr) }); ok {
		return names[i].Name
	}
	return ""
}

// Lookup implements provider.Engine. A leading underscore may be left out or added.
func (e *Engine) Lookup(name string) []uint64 {
	t := e.tables.Load()
	if t == nil {
		return nil
	}
	for _, spelling := range []string{name, "_" + name, strings.TrimPrefix(name, "_")} {
		found := t.byName[spelling]
		functions := slices.DeleteFunc(slices.Clone(found), func(addr uint64) bool { return t.FunctionAt(addr) == nil })
		if len(functions) > 0 { // a stub rather than the slot of the same name
			return functions
		} else if len(found) > 0 {
			return found
		}
	}
	return nil
}

// Main implements provider.Engine.
func (e *Engine) Main() (uint64, bool) {
	if found := e.Lookup("main"); len(found) == 1 {
		return found[0], true
	}
	return 0, false
}

// StringFor implements provider.Engine.
func (e *Engine) StringFor(ref program.Ref) (program.String, bool) {
	if t := e.tables.Load(); t != nil && !ref.Kind.IsCall() {
		if s := t.StringContaining(ref.To); s != nil {
			return *s, true
		}
	}
	return program.String{}, false
}
