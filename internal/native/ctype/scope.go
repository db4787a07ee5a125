package ctype

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Limits on what an analyst types.
const (
	MaxText    = 1 << 20
	maxDepth   = 64      // of nesting, and of types built on types
	maxObject  = 1 << 40 // bytes
	maxTypeLen = 1 << 14 // parts in one type, with typedefs spelled out
)

// Scope holds an analyst's declarations, above those of a Library.
// Declare must not run at the same time as any other use of the scope or its types.
type Scope struct {
	model  Model
	outer  func(key string) (entry, bool)
	names  map[string]entry // a tag's key is "struct tag"
	packed map[*Type]bool   // for each record defined here
	undo   map[*Type]Type   // records as they were before the Declare in progress
}

type entryKind uint8

const (
	typeEntry entryKind = iota
	objectEntry
	constantEntry
)

type entry struct {
	kind  entryKind
	typ   *Type
	value int64
}

// NewScope returns an empty scope in which the library's type names are known.
func NewScope(library *Library) *Scope { return newScope(library.scope.model, library.lookup) }

func newScope(model Model, outer func(string) (entry, bool)) *Scope {
	return &Scope{model: model, outer: outer, names: map[string]entry{}, packed: map[*Type]bool{}}
}

func (s *Scope) lookup(key string) (entry, bool) {
	if e, ok := s.names[key]; ok {
		return e, true
	}
	return s.outer(key)
}

// Declare adds struct, union, enum, typedef, function and variable declarations.
// A struct declared again replaces the old one wherever that is used. After an
// error the scope is as it was.
func (s *Scope) Declare(text string) error {
	names, packed := maps.Clone(s.names), maps.Clone(s.packed)
	s.undo = map[*Type]Type{}
	defer func() { s.undo = nil }()
	err := s.parse(text, func(p *parser) {
		if p.token == "" {
			p.fail("there is no declaration", "write one, such as struct point { int x, y; };")
		}
		p.declarations()
		p.layOutAgain()
	})
	if err != nil {
		s.names, s.packed = names, packed
		for t, old := range s.undo {
			*t = old
		}
	}
	return err
}

// ParseType reads a type name such as "struct node *" or "char[16]". A
// variable's name in it is allowed and ignored.
func (s *Scope) ParseType(text string) (*Type, error) {
	_, t, err := s.ParseDeclaration(text)
	return t, err
}

// ParseDeclaration reads one declaration, whose name may be left out, without adding it to the scope.
func (s *Scope) ParseDeclaration(text string) (name string, t *Type, err error) {
	err = newScope(s.model, s.lookup).parse(text, func(p *parser) {
		name, t = p.declarator(p.specifiers())
		if p.accept(";"); p.token != "" {
			p.unexpected("give one type or declaration")
		}
	})
	if err != nil {
		return "", nil, err
	}
	return name, t, nil
}

// ParsePrototype reads a function's declaration, such as "int __stdcall f(char *path, int n)".
func (s *Scope) ParsePrototype(text string) (name string, t *Type, err error) {
	if name, t, err = s.ParseDeclaration(text); err != nil {
		return "", nil, err
	}
	if t = t.Under(); t.Kind != Func {
		return "", nil, &SyntaxError{1, 1, "this declares no function", "write a prototype, such as int parse(char *text, size_t len)"}
	}
	for _, p := range append(slices.Clip(t.Params), Param{Type: t.Elem}) {
		if p.Type.Under().Opaque {
			return "", nil, &SyntaxError{1, 1, fmt.Sprintf("%s is passed by value, but its members are unknown", p.Type), "declare it first, or pass a pointer"}
		}
	}
	return name, t, nil
}

// Object returns the type of a function or variable declared in this scope, or nil.
func (s *Scope) Object(name string) *Type {
	if e := s.names[name]; e.kind == objectEntry {
		return e.typ
	}
	return nil
}

// Types returns the typedefs, structs, unions and enums declared in this scope, by name.
func (s *Scope) Types() []*Type {
	var types []*Type
	for _, e := range s.names {
		if e.kind == typeEntry {
			types = append(types, e.typ)
		}
	}
	slices.SortFunc(types, func(a, b *Type) int { return strings.Compare(a.baseName(), b.baseName()) })
	return types
}

func (s *Scope) parse(text string, read func(*parser)) (err error) {
	if len(text) > MaxText {
		return &SyntaxError{1, 1, fmt.Sprintf("the text is longer than %d bytes", MaxText), "declare it in parts"}
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *SyntaxError:
			err = r
		default:
			panic(r)
		}
	}()
	p := &parser{lexer: lexer{text: text}, scope: s, model: s.model}
	p.next()
	read(p)
	return nil
}

// remember lets Declare put t back as it is now.
func (s *Scope) remember(t *Type) {
	if _, saved := s.undo[t]; !saved && s.undo != nil {
		s.undo[t] = *t
	}
}
