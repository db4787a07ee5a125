// Package syntax parses JavaScript, TypeScript and JSX into a compact tree
// whose identifiers are bound to their declarations. It is the only package
// that knows esbuild's parser.
package syntax

import "iter"

// Kind says what a node is. The comments give its children, then its Value.
type Kind uint8

// Patterns reuse Array, Object, Spread and Assign (a default value).
const (
	None       Kind = iota // an absent child
	Opaque                 // operands of something whose value is never known
	String                 // Value: string
	Number                 // Value: index in Numbers
	Bool                   // Value: 0 or 1
	Null                   //
	Undefined              //
	Regexp                 // Value: string
	Ident                  // Value: symbol
	Global                 // Value: string
	This                   //
	Super                  //
	ImportMeta             //
	Array                  // items
	Object                 // Property and Spread nodes
	Property               // key, value; Op is Field, Method, Getter or Setter
	Spread                 // operand
	Function               // parameters, then a Block; Value: function
	Class                  // name, base, Property nodes
	Member                 // object; Value: string
	Index                  // object, key
	Call                   // callee, arguments
	New                    // callee, arguments
	Import                 // the specifier of an import()
	Unary                  // operand
	Binary                 // two or more operands of one left-associative Op
	Assign                 // target, value; Op is Plain or the compound operator
	If                     // test, yes, no: the statement and the expression
	Await                  // operand; yield too
	Block                  // statements
	Declare                // target, value
	Return                 // value
	Throw                  // value
	Jump                   // Op is Break or Continue
	Loop                   // init, test, update, body; Value: scope
	Each                   // target, subject, body; Op is In or Of; Value: scope
	Switch                 // subject, Case nodes
	Case                   // test, Block
	Try                    // block, parameter, handler, finally
	Label                  // statement
	ImportFrom             // Alias nodes over an Ident; Value: specifier
	ExportFrom             // Alias nodes over the exported String; Value: specifier
	Alias                  // Value: the imported name, or "*"
	Export                 // Ident; Value: the exported name
)

// Op refines a kind.
type Op uint8

// The operators that evaluation tells apart. Any other is Arithmetic plus
// the parser's own number, so that fingerprints still differ.
const (
	Plain Op = iota
	Add
	Template
	And
	Or
	Coalesce
	Comma
	Equal
	NotEqual
	LooseEqual
	LooseNotEqual
	Less
	Not
	Void
	Typeof
	Negate
	Increment
	Decrement
	In
	Of
	Break
	Continue
	Field
	Method
	Getter
	Setter
	Arithmetic
)

// Node is one node of a tree. Nodes are stored in preorder, so a subtree is a
// contiguous run and a walk is a loop.
type Node struct {
	Kind   Kind
	Op     Op
	Static bool  // of a class's Property
	Pos    int32 // byte offset in the source
	Value  int32
	Size   int32 // nodes in the subtree, this one included
}

// ID is the index of a node.
type ID = int32

// Symbol is a declared name.
type Symbol struct {
	Name   string
	Scope  int32
	Slot   int32
	Init   ID    // the first value given to it, or 0
	Param  int16 // its position among its function's parameters, from 1; or 0
	Writes uint8 // how many places give it a value, saturating
	Shared bool  // a function other than its own assigns it
}

// Scope holds the variables of a function, or of one turn of a loop.
type Scope struct {
	Func    int32
	Slots   int32
	Hoisted []ID // Declare nodes of function declarations
}

// Func describes a function. Function 0 is the file itself.
type Func struct {
	Name      string
	Node      ID
	Body      ID
	Parent    int32
	Scope     int32
	End       int32 // offset of the last token
	Params    int32
	Arrow     bool
	Generator bool
}

// Tree is a parsed file. Node 0 is function 0.
type Tree struct {
	Nodes   []Node
	Strings []string
	Numbers []float64
	Symbols []Symbol
	Scopes  []Scope
	Funcs   []Func
	// Module reports import or export declarations.
	Module bool
	// SourceMapURL is the file's last sourceMappingURL comment.
	SourceMapURL string
}

// Kind returns the kind of n.
func (t *Tree) Kind(n ID) Kind { return t.Nodes[n].Kind }

// Next returns the node after the subtree of n: its sibling, if it has one.
func (t *Tree) Next(n ID) ID { return n + t.Nodes[n].Size }

// Text returns the string that n carries.
func (t *Tree) Text(n ID) string { return t.Strings[t.Nodes[n].Value] }

// Child returns child i of n, or 0.
func (t *Tree) Child(n ID, i int) ID {
	for c, end := n+1, t.Next(n); c < end; c = t.Next(c) {
		if i == 0 {
			return c
		}
		i--
	}
	return 0
}

// Count returns the number of children of n.
func (t *Tree) Count(n ID) int {
	count := 0
	for range t.Children(n) {
		count++
	}
	return count
}

// Children yields the children of n.
func (t *Tree) Children(n ID) iter.Seq[ID] { return t.Siblings(n+1, t.Next(n)) }

// Siblings yields first and the siblings after it that lie before end.
func (t *Tree) Siblings(first, end ID) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for c := first; c < end; c = t.Next(c) {
			if !yield(c) {
				return
			}
		}
	}
}

// Own yields the nodes of a function. Of a function inside it, only the
// Function node itself is yielded.
func (t *Tree) Own(fn int32) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		root := t.Funcs[fn].Node
		for n, end := root+1, t.Next(root); n < end && yield(n); {
			if t.Nodes[n].Kind == Function {
				n = t.Next(n)
			} else {
				n++
			}
		}
	}
}

// IsMember reports whether n reads the named property.
func (t *Tree) IsMember(n ID, name string) bool { return t.Kind(n) == Member && t.Text(n) == name }

// Symbol returns the symbol that n names, or -1.
func (t *Tree) Symbol(n ID) int32 {
	if t.Kind(n) != Ident {
		return -1
	}
	return t.Nodes[n].Value
}

// FuncAt returns the innermost function that holds the byte offset.
func (t *Tree) FuncAt(offset int32) int32 {
	for i := len(t.Funcs) - 1; i > 0; i-- {
		if f := &t.Funcs[i]; t.Nodes[f.Node].Pos <= offset && offset <= f.End {
			return int32(i)
		}
	}
	return 0
}
