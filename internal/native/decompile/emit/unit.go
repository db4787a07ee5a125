// Package emit writes a scheduled function as C.
//
// Every value becomes an expression which, converted to an integer of the value's size
// by C's own rules, gives the value. So an extension or a truncation is usually not
// written at all, and a cast appears only where an operator would otherwise see
// another sign or width than the machine did.
package emit

import (
	"fmt"
	"strconv"

	"rea/internal/native/ctype"
	"rea/internal/native/image"
)

// World is what lies outside the function.
type World interface {
	// Name returns the name of an address, or "".
	Name(addr uint64) string
	// IsFunction reports whether a function starts at addr.
	IsFunction(addr uint64) bool
	// FunctionType returns the type of a function or an import, or nil.
	FunctionType(addr uint64) *ctype.Type
	// ImportAt returns the import with that stub or slot, or nil.
	ImportAt(addr uint64) *image.Import
	// Variable returns the start of the variable that holds addr, and its type if it is declared.
	Variable(addr uint64) (start uint64, t *ctype.Type)
	// Text returns the constant string at addr.
	Text(addr uint64) (text Literal, ok bool)
	// Bytes returns the n bytes at addr, unless they are too many for a literal.
	Bytes(addr, n uint64) (data string, ok bool)
	// Library returns the type of a function or variable of the C library, or nil.
	Library(name string) *ctype.Type
}

// Literal is a string in the program.
type Literal struct {
	Text string
	Wide bool
	// Doubtful is set when its bytes may as well be the start of a table.
	Doubtful bool
}

// Symbol is a function or variable that the C refers to.
type Symbol struct {
	Name     string
	Addr     uint64 // 0 for what only the C library has
	Type     *ctype.Type
	Function bool
	Imported bool
	// Escapes is set when more of a variable may be used than its type shows.
	Escapes bool
	// Settled is set once a function has been written with the type, which later ones must then keep.
	Settled bool
}

// Unit gathers what the functions of one C file refer to, so that they agree on names and types.
type Unit struct {
	World
	Symbols []*Symbol
	Helpers []Helper
	Enums   []*ctype.Type // whose constants are named

	byAddr map[uint64]*Symbol
	byName map[string]*Symbol
	helped map[string]bool
	tags   int
}

// NewUnit returns an empty unit.
func NewUnit(w World) *Unit {
	return &Unit{World: w, byAddr: map[uint64]*Symbol{}, byName: map[string]*Symbol{}, helped: map[string]bool{}}
}

// NewTag returns a name for a recovered struct.
func (u *Unit) NewTag() string {
	u.tags++
	return "s" + strconv.Itoa(u.tags)
}

// Known returns the symbol at an address if the unit has it, or nil.
func (u *Unit) Known(addr uint64) *Symbol { return u.byAddr[addr] }

// Function returns the symbol of the function at addr, or of the import with that stub or slot.
func (u *Unit) Function(addr uint64) *Symbol {
	if s := u.byAddr[addr]; s != nil {
		return s
	}
	s := u.add(addr, "sub_%x")
	if s.Function = true; s.Type == nil {
		s.Type = u.FunctionType(addr)
	}
	return s
}

// Data returns the symbol of the variable that starts at addr. Its type is nil until it is first given one.
func (u *Unit) Data(addr uint64) *Symbol {
	if s := u.byAddr[addr]; s != nil {
		return s
	}
	return u.add(addr, "g_%x")
}

// Memory is Data, but the slot of an import is a variable that holds the import's address, as in a table of functions.
func (u *Unit) Memory(addr uint64) *Symbol {
	if imp := u.ImportAt(addr); imp == nil || imp.Copy {
		return u.Data(addr)
	}
	name := fmt.Sprintf("g_%x", addr)
	if u.byName[name] == nil {
		u.byName[name] = &Symbol{Name: name, Addr: addr}
		u.Symbols = append(u.Symbols, u.byName[name])
	}
	return u.byName[name]
}

func (u *Unit) add(addr uint64, pattern string) *Symbol {
	name, imp := u.Name(addr), u.ImportAt(addr)
	if name == "" {
		name = fmt.Sprintf(pattern, addr)
	}
	name = ctype.Identifier(name)
	if s := u.byName[name]; s != nil && s.Imported && imp != nil {
		u.byAddr[addr] = s
		return s
	} else if s != nil || IsHelper(name) {
		name = fmt.Sprintf("%s_%x", name, addr)
	}
	s := &Symbol{Name: name, Addr: addr, Imported: imp != nil}
	u.byAddr[addr], u.byName[name], u.Symbols = s, s, append(u.Symbols, s)
	return s
}

// Import returns the symbol of an import that has no slot, as one that only data points to.
func (u *Unit) Import(imp *image.Import) *Symbol {
	name := ctype.Identifier(imp.Name)
	if u.byName[name] == nil {
		s := &Symbol{Name: name, Type: u.Library(imp.Name), Imported: true}
		s.Function = imp.Kind == image.Function || s.Type != nil && s.Type.Under().Kind == ctype.Func
		u.byName[name], u.Symbols = s, append(u.Symbols, s)
	}
	return u.byName[name]
}

// library returns the symbol of a function of the C library that stands for an instruction.
func (u *Unit) library(name string) *Symbol {
	s := u.byName[name]
	if s != nil && !s.Imported {
		return &Symbol{Name: "__builtin_" + name}
	}
	if s == nil {
		s = &Symbol{Name: name, Type: u.Library(name), Function: true, Imported: true}
		u.byName[name], u.Symbols = s, append(u.Symbols, s)
	}
	return s
}

// Taken reports whether a local variable with that name would hide something.
func (u *Unit) Taken(name string) bool { return u.byName[name] != nil || u.helped[name] }
