package ctype

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Limits on reading DWARF.
const (
	maxIndexEntries    = 20 << 20 // to find the functions, variables and tags
	maxQuestionEntries = 1 << 20  // to answer one question
	maxOrigins         = 8        // links from an entry to the one it is an instance of
)

var errDebugLimit = errors.New("it has more entries than can be read in good time")

// DebugSections holds the sections that package dwarf does not read for us. Any may be nil.
type DebugSections struct {
	Loc, LocLists, Addr []byte
	Info                []byte // needed only when a file has both Loc and LocLists
}

// Debug answers questions from DWARF. It reads nothing until it is asked, and
// then only the outline and the types that the answer needs. It is safe for
// concurrent use, and a nil *Debug knows nothing.
type Debug struct {
	data     *dwarf.Data
	model    Model
	sections DebugSections

	mu        sync.Mutex
	err       error
	budget    int
	reader    *dwarf.Reader // for single entries
	functions map[uint64]debugPlace
	globals   []debugGlobal // by address
	firsts    map[debugName]debugDefinition
	aliases   map[dwarf.Offset]string // the typedef of each type that has one
	types     map[dwarf.Offset]*Type
	unfilled  map[*Type]dwarf.Offset // records whose members are still to be read
	queue     []*Type
}

type debugPlace struct {
	entry dwarf.Offset
	unit  *dwarf.Entry
}

type debugGlobal struct {
	address uint64
	entry   dwarf.Offset
}

type debugName struct {
	tag  dwarf.Tag
	name string
}

// debugDefinition tells one definition of a name from another.
type debugDefinition struct {
	entry      dwarf.Offset
	size, line int64
}

// DebugFunction is what the source said of a function.
type DebugFunction struct {
	Name string
	Type *Type
	// MayDiffer is set when the compiler may have dropped or split parameters,
	// so that only the locations say where they arrive.
	MayDiffer bool
	// External is set when other files can call the function by its name.
	External bool
	// Variables holds the parameters and the locals, those of inlined calls too.
	Variables []Variable
}

// Variable is a parameter or a local. Names repeat when scopes do.
type Variable struct {
	Name      string
	Type      *Type
	Param     bool // of the function itself
	Inlined   bool // it belongs to a call that was inlined
	Locations []Location
}

// Global is a variable at file scope.
type Global struct {
	Name    string
	Type    *Type
	Address uint64
}

// NewDebug returns the reader of data, or nil when data is nil.
func NewDebug(data *dwarf.Data, model Model, sections DebugSections) *Debug {
	if data == nil {
		return nil
	}
	return &Debug{data: data, model: model, sections: sections}
}

// Err returns the first fault met so far, which made an answer missing or partial.
func (d *Debug) Err() error {
	if d == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.err
}

// Function returns the function that starts at entry, or nil.
func (d *Debug) Function(entry uint64) (f *DebugFunction) {
	d.ask(func() {
		if place, ok := d.functions[entry]; ok {
			read := d.function(place)
			d.fillRecords()
			f = read
		}
	})
	return f
}

// Global returns the variable that holds the byte at address.
func (d *Debug) Global(address uint64) (g Global, ok bool) {
	d.ask(func() {
		i, found := slices.BinarySearchFunc(d.globals, address, func(g debugGlobal, a uint64) int { return cmp.Compare(g.address, a) })
		if !found {
			i--
		}
		if i < 0 {
			return
		}
		e := d.entryAt(d.globals[i].entry)
		read := Global{d.nameOf(e), d.typeOf(e, 0), d.globals[i].address}
		if d.fillRecords(); address-read.Address < uint64(max(1, read.Type.Size())) {
			g, ok = read, true
		}
	})
	return g, ok
}

func (d *Debug) ask(question func()) {
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.functions == nil {
		d.guard(maxIndexEntries, d.index)
		slices.SortStableFunc(d.globals, func(a, b debugGlobal) int { return cmp.Compare(a.address, b.address) })
	}
	d.guard(maxQuestionEntries, question)
}

// guard stops the panics of package dwarf, and ours that abandon a question.
func (d *Debug) guard(budget int, work func()) {
	defer func() {
		if r := recover(); r != nil {
			// Half-read types must not be finished later, when others may be reading them.
			clear(d.types)
			clear(d.unfilled)
			d.queue = nil
			d.err = cmp.Or(d.err, fmt.Errorf("part of the DWARF cannot be read: %v", r))
		}
	}()
	d.budget = budget
	work()
}

func (d *Debug) next(r *dwarf.Reader) *dwarf.Entry {
	if d.budget--; d.budget < 0 {
		panic(errDebugLimit)
	}
	e, err := r.Next()
	if err != nil {
		panic(err)
	}
	return e
}

func (d *Debug) entryAt(offset dwarf.Offset) *dwarf.Entry {
	d.reader.Seek(offset)
	if e := d.next(d.reader); e != nil {
		return e
	}
	panic("a reference leads past the last entry")
}

// children returns the entries directly under e.
func (d *Debug) children(e *dwarf.Entry) (list []*dwarf.Entry) {
	if !e.Children {
		return nil
	}
	d.entryAt(e.Offset)
	for depth := 0; depth >= 0; {
		child := d.next(d.reader)
		switch {
		case child == nil:
			return list
		case child.Tag == 0:
			depth--
			continue
		case depth == 0:
			list = append(list, child)
		}
		if child.Children {
			depth++
		}
	}
	return list
}

// origin returns the entry that e is an instance or the definition of, or nil.
func (d *Debug) origin(e *dwarf.Entry) *dwarf.Entry {
	for _, attr := range [...]dwarf.Attr{dwarf.AttrAbstractOrigin, dwarf.AttrSpecification} {
		if offset, ok := e.Val(attr).(dwarf.Offset); ok {
			return d.entryAt(offset)
		}
	}
	return nil
}

// inherited returns an attribute of e or of its origins.
func (d *Debug) inherited(e *dwarf.Entry, attr dwarf.Attr) any {
	for i := 0; e != nil && i < maxOrigins; e, i = d.origin(e), i+1 {
		if v := e.Val(attr); v != nil {
			return v
		}
	}
	return nil
}

func (d *Debug) nameOf(e *dwarf.Entry) string {
	if name, _ := d.inherited(e, dwarf.AttrName).(string); name != "" {
		return Identifier(name)
	}
	return ""
}

func number(e *dwarf.Entry, attr dwarf.Attr) int64 {
	n, _ := e.Val(attr).(int64)
	return n
}

// index reads the outline: what is declared at the top of each unit and namespace.
func (d *Debug) index() {
	d.reader = d.data.Reader()
	d.functions, d.firsts = map[uint64]debugPlace{}, map[debugName]debugDefinition{}
	d.aliases, d.types, d.unfilled = map[dwarf.Offset]string{}, map[dwarf.Offset]*Type{}, map[*Type]dwarf.Offset{}
	var unit *dwarf.Entry
	r := d.data.Reader()
	for e := d.next(r); e != nil; e = d.next(r) {
		switch e.Tag {
		case dwarf.TagCompileUnit, dwarf.TagPartialUnit:
			unit = e
			continue
		case dwarf.TagNamespace:
			continue
		case dwarf.TagSubprogram:
			if ranges := d.ranges(e); len(ranges) > 0 && unit != nil {
				d.functions[ranges[0][0]] = debugPlace{e.Offset, unit}
			}
		case dwarf.TagVariable:
			if code, ok := e.Val(dwarf.AttrLocation).([]byte); ok && unit != nil {
				if l, ok := d.locator(unit).single(code); ok && l.Kind == AtAddress && l.Offset != 0 {
					d.globals = append(d.globals, debugGlobal{uint64(l.Offset), e.Offset})
				}
			}
		case dwarf.TagTypedef, dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType:
			d.indexType(e)
		}
		d.skipChildren(r, e)
	}
}

// skipChildren is Reader.SkipChildren without its recursion, and counted against the budget.
func (d *Debug) skipChildren(r *dwarf.Reader, e *dwarf.Entry) {
	if sibling, ok := e.Val(dwarf.AttrSibling).(dwarf.Offset); ok && sibling > e.Offset {
		r.Seek(sibling)
		return
	}
	for depth := 0; e != nil; e = d.next(r) {
		if e.Children {
			depth++
		} else if e.Tag == 0 {
			depth--
		}
		if depth <= 0 {
			return
		}
	}
}

func (d *Debug) ranges(e *dwarf.Entry) [][2]uint64 {
	if e.Val(dwarf.AttrLowpc) == nil && e.Val(dwarf.AttrRanges) == nil {
		return nil
	}
	ranges, _ := d.data.Ranges(e)
	d.budget -= len(ranges)
	return ranges
}

func (d *Debug) function(place debugPlace) *DebugFunction {
	const noCall = 3
	e := d.entryAt(place.entry)
	// An instance may list its parameters in any order: the abstract entry has the source's.
	source := e
	if offset, ok := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); ok {
		source = d.entryAt(offset)
	}
	f := &DebugFunction{Name: d.nameOf(e), Type: d.signature(source, 0)}
	f.Type.NoReturn = d.inherited(e, dwarf.AttrNoreturn) != nil
	f.MayDiffer = source != e || number(e, dwarf.AttrCalling) == noCall
	f.External, _ = d.inherited(e, dwarf.AttrExternal).(bool)
	l := d.locator(place.unit)
	l.frame, _ = e.Val(dwarf.AttrFrameBase).([]byte)
	d.variables(f, e, l, 0, false)
	return f
}

func (d *Debug) variables(f *DebugFunction, scope *dwarf.Entry, l locator, depth int, inlined bool) {
	if ranges := d.ranges(scope); ranges != nil {
		l.scope = ranges
	}
	for _, e := range d.children(scope) {
		switch e.Tag {
		case dwarf.TagFormalParameter, dwarf.TagVariable:
			v := Variable{Name: d.nameOf(e), Inlined: inlined, Param: depth == 0 && e.Tag == dwarf.TagFormalParameter}
			v.Locations = l.locations(e.AttrField(dwarf.AttrLocation))
			d.budget -= len(v.Locations)
			if v.Name != "" && (v.Param || v.Locations != nil) {
				v.Type = d.typeOf(e, 0)
				f.Variables = append(f.Variables, v)
			}
		case dwarf.TagLexDwarfBlock, dwarf.TagInlinedSubroutine:
			if depth < maxDepth {
				d.variables(f, e, l, depth+1, inlined || e.Tag == dwarf.TagInlinedSubroutine)
			}
		}
	}
}
