package graph

import (
	"fmt"
	"sort"
	"strconv"
	"strings"
)

// SemanticSchema names the form of a Semantic.
const SemanticSchema = "rea.semantic-graph"

// Semantic is the code of an application, function by function. It is laid out
// in tables, since a large application has some hundred thousand functions.
type Semantic struct {
	Schema  string `json:"schema"`
	Modules []Code `json:"modules"`
}

// FunctionID numbers the functions of all modules in order, from 1.
type FunctionID int32

// String gives the identifier that tools show.
func (id FunctionID) String() string { return "fn_" + strconv.Itoa(int(id)) }

// ParseFunctionID reads what String gives.
func ParseFunctionID(s string) (FunctionID, bool) {
	digits, ok := strings.CutPrefix(s, "fn_")
	n, err := strconv.ParseInt(digits, 10, 32)
	return FunctionID(n), ok && err == nil
}

// Code is the code of one module.
type Code struct {
	NodeID string     `json:"node_id"`
	Path   string     `json:"path"`
	First  FunctionID `json:"first_function"`
	// Strings holds the literals and names that Functions refer to by index.
	Strings []string `json:"strings,omitempty"`
	// Functions starts with the module's top level.
	Functions []Function `json:"functions"`
	Exports   []Export   `json:"exports,omitempty"`
	// OpenExports marks a module that may export more than is listed.
	OpenExports bool `json:"open_exports,omitzero"`
}

// Function is one function, less the functions inside it.
type Function struct {
	Name string
	// At is the line and column of its start.
	At [2]int32
	// Parent is the index, in the module, of the function around it.
	Parent int32
	// Fingerprint is the start of a SHA-256 of its syntax, without the names of variables.
	Fingerprint      string
	Calls, Callbacks []FunctionID
	// MayCall lists functions that merely have the name of a method it calls.
	MayCall  []FunctionID
	Literals []Literal
	// Uses lists the literals of other functions that it passes in calls.
	Uses []LiteralRef
	// The properties and events that it names, as indexes in Strings.
	Reads, Writes, Emits, Listens []int32
	// Unresolved counts its calls whose callee is not known.
	Unresolved int32
}

// MaxLiteral is how much of a literal is kept, in bytes.
const MaxLiteral = 200

// Literal is an index in Strings, a line and a column.
type Literal [3]int32

// LiteralRef is a function and an index in its Literals.
type LiteralRef [2]int32

// Export is one export of a module.
type Export struct {
	Name     string     `json:"name"`
	Type     string     `json:"type"`
	Value    string     `json:"value,omitempty"`
	Function FunctionID `json:"function,omitzero"`
	// Shapes are the objects that a function returns, or the exported object.
	Shapes []Shape `json:"shapes,omitempty"`
	// Open marks a function that also returns something of unknown shape.
	Open bool `json:"open,omitzero"`
}

// Shape is the form of an object.
type Shape struct {
	At     [2]int32 `json:"at,omitzero"`
	Fields []Field  `json:"fields"`
	// Open marks an object that may have more fields.
	Open bool `json:"open,omitzero"`
}

// Field is a property of a shape. The path of a nested one has dots.
type Field struct {
	Path  string `json:"path"`
	Type  string `json:"type"`
	Value string `json:"value,omitempty"`
}

// Application is a graph with its code, checked and indexed.
type Application struct {
	*Graph
	Code  []Code
	nodes map[string]int
	code  map[string]int
	count FunctionID
	// Contradicted holds the files that are not what their archive declares. The caller of Open may set it.
	Contradicted map[string]bool
}

// Open checks that every reference in a graph leads somewhere, so that its
// readers need not. The semantic graph may be nil.
func Open(g *Graph, s *Semantic) (*Application, error) {
	a := &Application{Graph: g, nodes: make(map[string]int, len(g.Nodes)), code: map[string]int{}}
	for i, n := range g.Nodes {
		a.nodes[n.ID] = i
	}
	if s != nil {
		a.Code = s.Modules
	}
	for i, c := range a.Code {
		if a.Node(c.NodeID) == nil || c.First != a.count+1 || len(c.Functions) == 0 {
			return nil, fmt.Errorf("the functions of %q do not fit the graph", c.Path)
		}
		a.code[c.NodeID] = i
		a.count += FunctionID(len(c.Functions))
	}
	for i := range a.Code {
		if !a.validCode(&a.Code[i]) {
			return nil, fmt.Errorf("a function of %q refers to something that is not there", a.Code[i].Path)
		}
	}
	for _, e := range g.Edges {
		if a.Node(e.Source) == nil || a.Node(e.Target) == nil || e.From != 0 && !a.Has(e.From) || e.To != 0 && !a.Has(e.To) || !all(e.Literals, a.HasLiteral) {
			return nil, fmt.Errorf("edge %q refers to something that is not there", e.ID)
		}
	}
	return a, nil
}

func (a *Application) validCode(c *Code) bool {
	isString := func(i int32) bool { return i >= 0 && int(i) < len(c.Strings) }
	for i := range c.Functions {
		f := &c.Functions[i]
		ok := f.Parent >= 0 && (int(f.Parent) < i || f.Parent == 0) &&
			all(f.Calls, a.Has) && all(f.Callbacks, a.Has) && all(f.MayCall, a.Has) && all(f.Uses, a.HasLiteral) &&
			all(f.Reads, isString) && all(f.Writes, isString) && all(f.Emits, isString) && all(f.Listens, isString) &&
			all(f.Literals, func(l Literal) bool { return isString(l[0]) })
		if !ok {
			return false
		}
	}
	return all(c.Exports, func(e Export) bool { return e.Function == 0 || a.Has(e.Function) })
}

// HasLiteral reports whether there is such a literal.
func (a *Application) HasLiteral(ref LiteralRef) bool {
	if !a.Has(FunctionID(ref[0])) {
		return false
	}
	_, f := a.Function(FunctionID(ref[0]))
	return ref[1] >= 0 && int(ref[1]) < len(f.Literals)
}

func all[T any](items []T, ok func(T) bool) bool {
	for _, item := range items {
		if !ok(item) {
			return false
		}
	}
	return true
}

// Node returns the node with that identifier, or nil.
func (a *Application) Node(id string) *Node {
	if i, ok := a.nodes[id]; ok {
		return &a.Nodes[i]
	}
	return nil
}

// Index returns the position of a node in Nodes.
func (a *Application) Index(id string) int { return a.nodes[id] }

// CodeOf returns the code of a module node, or nil.
func (a *Application) CodeOf(nodeID string) *Code {
	if i, ok := a.code[nodeID]; ok {
		return &a.Code[i]
	}
	return nil
}

// Functions counts the functions, top levels included.
func (a *Application) Functions() int { return int(a.count) }

// Has reports whether there is such a function.
func (a *Application) Has(id FunctionID) bool { return id >= 1 && id <= a.count }

// Function returns a function and its module.
func (a *Application) Function(id FunctionID) (*Code, *Function) {
	c := &a.Code[sort.Search(len(a.Code), func(i int) bool { return a.Code[i].First > id })-1]
	return c, &c.Functions[id-c.First]
}

// Describe returns what a function is called, and where it is.
func (a *Application) Describe(id FunctionID) (string, *Location) {
	c, f := a.Function(id)
	at := &Location{c.Path, int(f.At[0]), int(f.At[1])}
	switch {
	case id == c.First:
		return "(top level of " + a.Node(c.NodeID).Label() + ")", at
	case f.Name == "":
		return "(anonymous)", at
	}
	return f.Name, at
}

// Literal returns the text of a literal, and where it is.
func (a *Application) Literal(ref LiteralRef) (string, *Location) {
	c, f := a.Function(FunctionID(ref[0]))
	l := f.Literals[ref[1]]
	return c.Strings[l[0]], &Location{c.Path, int(l[1]), int(l[2])}
}

// FindModules returns the modules that a node id, a path or a label names. A
// name that is nobody's whole path may be the end of one.
func (a *Application) FindModules(name string) []*Node {
	if n := a.Node(name); n != nil && (IsModule(n.Kind) || a.CodeOf(n.ID) != nil) {
		return []*Node{n}
	}
	name = strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "./")
	var ranks [3][]*Node
	for i := range a.Nodes {
		switch n := &a.Nodes[i]; {
		case !IsModule(n.Kind):
		case n.Identity.Key == name:
			ranks[0] = append(ranks[0], n)
		case n.Label() == name || n.Text("source_name") == name:
			ranks[1] = append(ranks[1], n)
		case strings.HasSuffix(n.Label(), "/"+name):
			ranks[2] = append(ranks[2], n)
		}
	}
	for _, found := range ranks {
		if len(found) > 0 {
			return found
		}
	}
	return nil
}
