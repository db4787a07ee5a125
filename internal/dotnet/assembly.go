package dotnet

import (
	"errors"
	"fmt"
	"slices"

	md "rea/internal/dotnet/metadata"
	"rea/internal/native/image"
)

// Token names a type or member within one build of an assembly.
type Token = md.Token

// Assembly is one module's metadata and IL. It is not safe for concurrent use.
type Assembly struct {
	meta   *md.Metadata
	img    *image.Image
	header header

	owners   map[md.Table][]Token // by row: the type around a member or nested type
	children map[Token][]Token    // a type's members, and a method's parameters
	indexes  map[md.Table]map[Token][]Token
	names    map[Token]string // of tokens outside any generic scope
	// renamed holds names that replace the compiler's own; see stable.
	renamed     map[Token]string
	definitions map[definitionKey]Token

	*damage
}

// damage is what could not be read, and how much more work the file may ask for.
type damage struct {
	faults []fault
	// budget is in bytes of text made and IL decoded. Rows can share one huge
	// signature or body, so without it a small file could take hours.
	budget int64
}

// fault is one kind of damage, with the rows that have it.
type fault struct {
	what  string
	first Token
	rows  map[Token]bool
}

const (
	baseBudget    = 16 << 20
	budgetPerByte = 256
)

func load(img *image.Image) (*Assembly, error) {
	h, ok := readHeader(img)
	if !ok {
		return nil, errors.New("it has no CLI header")
	}
	meta, err := md.Parse(at(img, h.metadata.rva))
	if err != nil {
		return nil, err
	}
	a := &Assembly{
		meta: meta, img: img, header: h, damage: &damage{budget: baseBudget + budgetPerByte*int64(len(img.Data))},
		owners: map[md.Table][]Token{}, children: make(map[Token][]Token, meta.Count(md.TypeDef)+meta.Count(md.MethodDef)),
		indexes: map[md.Table]map[Token][]Token{}, names: map[Token]string{},
	}
	a.link()
	return a, nil
}

// link records which type each member belongs to.
func (a *Assembly) link() {
	for _, t := range [...]md.Table{md.TypeDef, md.Field, md.MethodDef, md.Param, md.Property, md.Event} {
		a.owners[t] = make([]Token, a.meta.Count(t)+1)
	}
	for _, run := range [...]struct {
		parents md.Table
		list    md.Column
	}{{md.TypeDef, md.TypeFields}, {md.PropertyMap, md.MapList}, {md.EventMap, md.MapList}, {md.TypeDef, md.TypeMethods}, {md.MethodDef, md.MethodParameters}} {
		for parent, child := range a.meta.Runs(run.parents, run.list) {
			if run.list == md.MapList {
				parent = a.meta.Ref(parent, md.MapParent)
			}
			if owner := &a.owners[child.Table()][child.Row()]; *owner == 0 && a.meta.Has(parent) {
				*owner, a.children[parent] = parent, append(a.children[parent], child)
			}
		}
	}
	for row := range a.meta.Rows(md.NestedClass) {
		if nested := a.meta.Ref(row, md.NestedType); a.meta.Has(nested) {
			a.owners[md.TypeDef][nested.Row()] = a.meta.Ref(row, md.NestedIn)
		}
	}
}

// owner returns the type that declares a member or encloses a type, or 0.
func (a *Assembly) owner(t Token) Token {
	if rows := a.owners[t.Table()]; int(t.Row()) < len(rows) {
		return rows[t.Row()]
	}
	return 0
}

// about returns the rows of a table whose column c refers to subject. Each
// table is asked by one column only. It does not count on tables being sorted.
func (a *Assembly) about(subject Token, table md.Table, c md.Column) []Token {
	index, ok := a.indexes[table]
	if !ok {
		index = make(map[Token][]Token, a.meta.Count(table))
		for row := range a.meta.Rows(table) {
			key := a.meta.Ref(row, c)
			index[key] = append(index[key], row)
		}
		delete(index, 0)
		a.indexes[table] = index
	}
	if rows := index[subject]; len(rows) == 0 || a.spend(len(rows)) {
		return rows
	}
	return nil
}

// firstAbout is about for a table with one row to a subject.
func (a *Assembly) firstAbout(subject Token, table md.Table, c md.Column) Token {
	if rows := a.about(subject, table, c); rows != nil {
		return rows[0]
	}
	return 0
}

func (d *damage) spend(cost int) bool {
	d.budget -= int64(cost)
	return d.budget > 0
}

func (d *damage) note(what string, where Token) {
	i := slices.IndexFunc(d.faults, func(f fault) bool { return f.what == what })
	if i < 0 {
		i, d.faults = len(d.faults), append(d.faults, fault{what, where, map[Token]bool{}})
	}
	d.faults[i].rows[where] = true
}

// Problems says what could not be read, of all that has been asked for so far.
func (a *Assembly) Problems() []string {
	problems := slices.Concat(a.img.Diagnostics, a.meta.Problems)
	for _, f := range a.faults {
		problems = append(problems, fmt.Sprintf("%s: %d, the first at %s", f.what, len(f.rows), f.first))
	}
	if a.budget <= 0 {
		problems = append(problems, "the file repeats far more signatures or IL than its size allows; reading stopped, and the rest is shown as unreadable")
	}
	return problems
}

// text returns the name in a cell, or a mark that stands for it.
func (a *Assembly) text(t Token, c md.Column) string {
	text, ok := a.meta.Text(t, c)
	if !ok {
		a.note("names that cannot be read in full", t)
	} else if a.spend(len(text)) {
		return text
	}
	return text[:min(len(text), 64)] + "<unreadable " + t.String() + ">"
}

// name returns what a type or member is called, with no namespace or type before it.
func (a *Assembly) name(t Token) string {
	if a.renamed != nil {
		if name, ok := a.renamed[a.Definition(t)]; ok {
			return name
		}
	}
	if t.Table() == md.MethodDef {
		return a.text(t, md.MethodName)
	}
	return a.text(t, md.MemberName)
}

// signature returns the signature of a member, or of a reference to one.
func (a *Assembly) signature(t Token) md.Reader {
	switch t.Table() {
	case md.MethodDef:
		return a.meta.Blob(t, md.MethodSignature)
	case md.StandAloneSig, md.TypeSpec:
		return a.meta.Blob(t, md.OnlyColumn)
	}
	return a.meta.Blob(t, md.MemberSignature)
}

// generic returns the generic type that t instantiates, or else t.
func (a *Assembly) generic(t Token) Token {
	if t.Table() == md.TypeSpec {
		if r := a.signature(t); r.Skip(elementGeneric) {
			r.Byte()
			return r.TypeToken()
		}
	}
	return t
}

// parent returns the type that a member, or a reference to one, belongs to.
func (a *Assembly) parent(t Token) Token {
	if t.Table() != md.MemberRef {
		return a.owner(t)
	}
	parent := a.meta.Ref(t, md.MemberParent)
	if parent.Table() == md.MethodDef { // a call with variable arguments
		return a.owner(parent)
	}
	return parent
}

type definitionKey struct {
	owner           Token
	name, signature string
}

func (a *Assembly) keyOf(owner, member Token, name md.Column) definitionKey {
	signature := a.signature(member).Rest
	return definitionKey{owner, a.text(member, name), string(signature[:min(len(signature), maxText)])}
}

// Definition sees through instantiation: it returns the member of this module
// that t stands for, or else the plain reference to one of another.
func (a *Assembly) Definition(t Token) Token {
	if t.Table() == md.MethodSpec {
		t = a.meta.Ref(t, md.SpecMethod)
	}
	if t.Table() != md.MemberRef {
		return t
	}
	parent := a.generic(a.meta.Ref(t, md.MemberParent))
	switch parent.Table() {
	case md.MethodDef:
		return parent
	case md.TypeDef:
		a.indexMembers(parent)
		if found, ok := a.definitions[a.keyOf(parent, t, md.MemberName)]; ok {
			return found
		}
	}
	return t
}

func (a *Assembly) indexMembers(owner Token) {
	if a.definitions == nil {
		a.definitions = map[definitionKey]Token{}
	}
	if _, done := a.definitions[definitionKey{owner: owner}]; done {
		return
	}
	a.definitions[definitionKey{owner: owner}] = owner
	for _, member := range a.children[owner] {
		switch member.Table() {
		case md.MethodDef:
			a.definitions[a.keyOf(owner, member, md.MethodName)] = member
		case md.Field:
			a.definitions[a.keyOf(owner, member, md.MemberName)] = member
		}
	}
}

// Origin returns the assembly that a member or type is taken from, or "" for this one.
func (a *Assembly) Origin(t Token) string {
	if t = a.Definition(t); t.Table() == md.MemberRef {
		t = a.parent(t)
	}
	t = a.generic(t)
	for depth := 0; t.Table() == md.TypeRef && depth < maxDepth; depth++ {
		t = a.meta.Ref(t, md.TypeScope)
	}
	if t.Table() != md.AssemblyRef {
		return ""
	}
	return a.text(t, md.AssemblyRefVersion+assemblyName)
}
