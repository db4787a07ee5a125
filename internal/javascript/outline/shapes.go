package outline

import (
	"strconv"

	"rea/internal/javascript/graph"
	"rea/internal/javascript/syntax"
)

// Limits on the shapes of one export. Past them, a shape is marked open.
const (
	MaxFields     = 100
	MaxShapeDepth = 3
	maxShapes     = 16
	maxAliases    = 6
)

// Returns lists the shapes of the objects that a function of the tree returns,
// and reports whether it may also return an object of unknown shape.
func (f *File) Returns(fn int32) (shapes []graph.Shape, open bool) {
	r := &returns{File: f, Tree: f.tree}
	r.function(fn, 0)
	return r.shapes, r.open
}

type returns struct {
	*File
	*syntax.Tree
	shapes []graph.Shape
	open   bool
	steps  int
}

func (r *returns) function(fn int32, depth int) {
	for n := range r.Own(fn) {
		if r.Kind(n) == syntax.Return {
			r.value(n+1, depth)
		}
	}
}

// follow replaces a constant by what it was declared with.
func (r *returns) follow(n syntax.ID) syntax.ID {
	for range maxAliases {
		s := r.Symbol(n)
		if s < 0 || r.Symbols[s].Writes != 1 || r.Symbols[s].Init == 0 || r.Symbols[s].Param != 0 {
			break
		}
		n = r.Symbols[s].Init
	}
	return n
}

func (r *returns) value(n syntax.ID, depth int) {
	if r.steps++; depth > maxAliases || len(r.shapes) >= maxShapes || r.steps > 20*maxShapes {
		r.open = true
		return
	}
	symbol := r.Symbol(n)
	switch n = r.follow(n); r.Kind(n) {
	case syntax.Object:
		shape := graph.Shape{At: r.position(r.Nodes[n].Pos)}
		r.fields(&shape, n, "", 1)
		r.assigned(&shape, symbol)
		r.shapes = append(r.shapes, shape)
	case syntax.If:
		r.value(r.Child(n, 1), depth+1)
		r.value(r.Child(n, 2), depth+1)
	case syntax.Await:
		r.value(n+1, depth+1)
	case syntax.Binary:
		r.operands(n, depth)
	case syntax.Call:
		if callee := r.follow(n + 1); r.Kind(callee) == syntax.Function {
			r.function(r.Nodes[callee].Value, depth+1)
		} else if (r.IsMember(callee, "freeze") || r.IsMember(callee, "resolve")) && r.Kind(callee+1) == syntax.Global && r.Count(n) == 2 {
			r.value(r.Next(callee), depth+1)
		} else {
			r.open = true
		}
	default:
		if kind, _ := r.typeOf(n); kind == "unknown" {
			r.open = true
		}
	}
}

func (r *returns) operands(n syntax.ID, depth int) {
	op := r.Nodes[n].Op
	for operand := range r.Children(n) {
		if op == syntax.Or || op == syntax.Coalesce || (op == syntax.Comma || op == syntax.And) && r.Next(operand) == r.Next(n) {
			r.value(operand, depth+1)
		}
	}
}

// assigned adds the fields that a function sets on the variable that it returns.
func (r *returns) assigned(shape *graph.Shape, symbol int32) {
	if symbol < 0 || r.Scopes[r.Symbols[symbol].Scope].Func == 0 {
		return
	}
	for n := range r.Own(r.Scopes[r.Symbols[symbol].Scope].Func) {
		if r.Kind(n) != syntax.Assign || r.Symbol(n+2) != symbol {
			continue
		}
		if r.Kind(n+1) == syntax.Member {
			r.field(shape, r.Text(n+1), r.Next(n+1), 1)
		} else if r.Kind(n+1) == syntax.Index {
			shape.Open = true
		}
	}
}

func (r *returns) fields(shape *graph.Shape, object syntax.ID, prefix string, depth int) {
	for p := range r.Children(object) {
		key := r.follow(p + 1)
		switch {
		case len(shape.Fields) >= MaxFields || r.steps > 100*MaxFields:
			shape.Open = true
			return
		case r.Kind(p) == syntax.Spread && r.Kind(key) == syntax.Object && key != object:
			r.steps += MaxFields
			r.fields(shape, key, prefix, depth)
		case r.Kind(p) == syntax.Property && (r.Kind(key) == syntax.String || r.Kind(key) == syntax.Number):
			_, name := r.typeOf(key)
			if r.Kind(key) == syntax.String {
				name = r.Text(key)
			}
			r.field(shape, prefix+name, r.Next(p+1), depth)
		default:
			shape.Open = true
		}
	}
}

func (r *returns) field(shape *graph.Shape, path string, n syntax.ID, depth int) {
	n = r.follow(n)
	field := graph.Field{Path: graph.Shorten(path, graph.MaxLiteral)}
	field.Type, field.Value = r.typeOf(n)
	for i := range shape.Fields {
		if shape.Fields[i].Path == field.Path {
			shape.Fields[i] = field
			return
		}
	}
	if len(shape.Fields) >= MaxFields {
		shape.Open = true
		return
	}
	shape.Fields = append(shape.Fields, field)
	if r.Kind(n) == syntax.Object && depth < MaxShapeDepth {
		r.fields(shape, n, path+".", depth+1)
	}
}

func (r *returns) typeOf(n syntax.ID) (kind, value string) {
	switch node := r.Nodes[n]; node.Kind {
	case syntax.String:
		return "string", Quote(r.Text(n))
	case syntax.Number:
		return "number", strconv.FormatFloat(r.Numbers[node.Value], 'g', -1, 64)
	case syntax.Bool:
		return "boolean", strconv.FormatBool(node.Value != 0)
	case syntax.Null:
		return "null", ""
	case syntax.Undefined, syntax.None:
		return "undefined", ""
	case syntax.Object:
		return "object", ""
	case syntax.Array:
		return "array", ""
	case syntax.Function, syntax.Class:
		return "function", ""
	case syntax.Binary, syntax.Unary:
		switch node.Op {
		case syntax.Template:
			return "string", ""
		case syntax.Not, syntax.Equal, syntax.NotEqual, syntax.LooseEqual, syntax.LooseNotEqual, syntax.Less:
			return "boolean", ""
		}
	}
	return "unknown", ""
}

// Quote words a string as the value of a field.
func Quote(text string) string { return strconv.Quote(graph.Shorten(text, 80)) }
