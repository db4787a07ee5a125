package syntax

import (
	"strings"

	"github.com/ije/esbuild-internal/ast"
	"github.com/ije/esbuild-internal/helpers"
	"github.com/ije/esbuild-internal/js_ast"
	"github.com/ije/esbuild-internal/logger"
)

// converter copies esbuild's tree into ours.
type converter struct {
	from    *js_ast.AST
	tree    *Tree
	strings map[string]int32
	symbols []int32 // ours plus one, by esbuild's index
	writers []int32 // the function that assigns each symbol, or several
	fn      int32
	scope   int32
	depth   int
	depths  int64 // of all nodes, summed
	last    int32 // the furthest offset seen
	buffer  []byte
	// onFunction, when set, is shown the parser's node for each function.
	onFunction func(js_ast.Expr)
	// blocks are then collected too.
	blocks []*[]js_ast.Stmt
}

const (
	noWriter       = -1
	severalWriters = -2
)

func newConverter(from *js_ast.AST, size int) *converter {
	return &converter{
		from:    from,
		tree:    &Tree{Nodes: make([]Node, 0, size/8+8), SourceMapURL: strings.Clone(from.SourceMapComment.Text)},
		strings: map[string]int32{},
		symbols: make([]int32, len(from.Symbols)),
	}
}

func (c *converter) file(size int32) *Tree {
	t := c.tree
	t.Funcs = []Func{{Body: 1, End: size, Parent: -1}}
	t.Scopes = []Scope{{}}
	root := c.open(Function, logger.Loc{}, 0)
	body := c.open(Block, logger.Loc{}, 0)
	for _, part := range c.from.Parts {
		for _, s := range part.Stmts {
			c.stmt(s)
		}
	}
	c.close(body)
	c.close(root)
	for i := range t.Symbols {
		s := &t.Symbols[i]
		s.Scope = max(s.Scope, 0)
		s.Slot = t.Scopes[s.Scope].Slots
		t.Scopes[s.Scope].Slots++
		s.Shared = c.writers[i] != noWriter && c.writers[i] != t.Scopes[s.Scope].Func
	}
	if cap(t.Nodes) > len(t.Nodes)+len(t.Nodes)/4 {
		t.Nodes = append(make([]Node, 0, len(t.Nodes)), t.Nodes...)
	}
	return t
}

func (c *converter) leaf(kind Kind, loc logger.Loc, value int32) ID {
	c.last, c.depths = max(c.last, loc.Start), c.depths+int64(c.depth)
	c.tree.Nodes = append(c.tree.Nodes, Node{Kind: kind, Pos: loc.Start, Value: value, Size: 1})
	return ID(len(c.tree.Nodes) - 1)
}

func (c *converter) open(kind Kind, loc logger.Loc, value int32) ID {
	if c.depth++; c.depth > MaxDepth {
		panic(tooDeep())
	}
	return c.leaf(kind, loc, value)
}

func (c *converter) openOp(kind Kind, loc logger.Loc, op Op) ID {
	n := c.open(kind, loc, 0)
	c.tree.Nodes[n].Op = op
	return n
}

func (c *converter) close(n ID) {
	c.depth--
	c.tree.Nodes[n].Size = c.next() - n
}

func (c *converter) next() ID { return ID(len(c.tree.Nodes)) }

func (c *converter) none() { c.leaf(None, logger.Loc{Start: c.last}, 0) }

// intern copies the string, so that the tree does not keep the source alive.
func (c *converter) intern(s string) int32 {
	i, ok := c.strings[s]
	if !ok {
		i, s = int32(len(c.tree.Strings)), strings.Clone(s)
		c.tree.Strings = append(c.tree.Strings, s)
		c.strings[s] = i
	}
	return i
}

func (c *converter) internUnits(text []uint16) int32 {
	c.buffer = c.buffer[:0]
	for _, u := range text {
		if u >= 0x80 {
			return c.intern(strings.ToValidUTF8(helpers.UTF16ToString(text), "\ufffd"))
		}
		c.buffer = append(c.buffer, byte(u))
	}
	if i, ok := c.strings[string(c.buffer)]; ok {
		return i
	}
	return c.intern(string(c.buffer))
}

func (c *converter) resolve(ref ast.Ref) (uint32, *ast.Symbol) {
	for c.from.Symbols[ref.InnerIndex].Link != ast.InvalidRef {
		ref = c.from.Symbols[ref.InnerIndex].Link
	}
	return ref.InnerIndex, &c.from.Symbols[ref.InnerIndex]
}

func (c *converter) name(ref ast.Ref) string {
	_, s := c.resolve(ref)
	return s.OriginalName
}

// ident adds a use of a name, and returns its symbol, or -1 for a global.
func (c *converter) ident(ref ast.Ref, loc logger.Loc) int32 {
	i, s := c.resolve(ref)
	if s.Kind == ast.SymbolUnbound || s.Kind == ast.SymbolArguments {
		c.leaf(Global, loc, c.intern(s.OriginalName))
		return -1
	}
	if c.symbols[i] == 0 {
		c.tree.Symbols = append(c.tree.Symbols, Symbol{Name: c.tree.Strings[c.intern(s.OriginalName)], Scope: -1})
		c.writers = append(c.writers, noWriter)
		c.symbols[i] = int32(len(c.tree.Symbols))
	}
	c.leaf(Ident, loc, c.symbols[i]-1)
	return c.symbols[i] - 1
}

// declare adds the declaration of a name in a scope.
func (c *converter) declare(ref ast.Ref, loc logger.Loc, scope int32) {
	if i := c.ident(ref, loc); i >= 0 && c.tree.Symbols[i].Scope < 0 {
		c.tree.Symbols[i].Scope = scope
	}
}

// wrote records that the target was given the value at node value.
func (c *converter) wrote(target, value ID) {
	t := c.tree
	switch t.Kind(target) {
	case Ident:
		i := t.Nodes[target].Value
		s := &t.Symbols[i]
		if s.Writes == 0 {
			s.Init = value
		}
		s.Writes = min(s.Writes, 254) + 1
		if c.writers[i] == noWriter {
			c.writers[i] = c.fn
		} else if c.writers[i] != c.fn {
			c.writers[i] = severalWriters
		}
	case Array, Object, Spread:
		for child := range t.Children(target) {
			c.wrote(child, 0)
		}
	case Property:
		c.wrote(t.Next(target+1), 0)
	case Assign:
		c.wrote(target+1, 0)
	}
}

// nameFunction gives a function the name of what it is assigned to. A
// property's name wins over the function's own, which a minifier shortens.
func (c *converter) nameFunction(target, value ID) {
	t := c.tree
	name := ""
	switch t.Kind(target) {
	case Ident:
		name = t.Symbols[t.Nodes[target].Value].Name
	case Member, String, Global:
		name = t.Text(target)
	}
	switch {
	case name == "" || len(name) > 100:
	case t.Kind(value) == Class:
		c.nameMethods(value, name)
	case t.Kind(value) == Function:
		if f := &t.Funcs[t.Nodes[value].Value]; f.Name == "" || t.Kind(target) != Ident && name != "exports" {
			f.Name = name
		}
	}
}

func (c *converter) nameMethods(class ID, name string) {
	t := c.tree
	for p := range t.Children(class) {
		if t.Kind(p) != Property || t.Kind(t.Next(p+1)) != Function {
			continue
		}
		if f := &t.Funcs[t.Nodes[t.Next(p+1)].Value]; !strings.Contains(f.Name, ".") {
			f.Name = name + "." + f.Name
		}
	}
}

func (c *converter) newScope() int32 {
	c.tree.Scopes = append(c.tree.Scopes, Scope{Func: c.fn})
	return int32(len(c.tree.Scopes) - 1)
}

// function adds a function. self is the name that an expression has inside itself.
func (c *converter) function(e js_ast.Expr, fn *js_ast.Fn, self *ast.LocRef, arrow bool) {
	t := c.tree
	index, outerFn, outerScope := int32(len(t.Funcs)), c.fn, c.scope
	if c.onFunction != nil {
		c.onFunction(e)
	}
	n := c.open(Function, e.Loc, index)
	c.fn = index
	c.scope = c.newScope()
	t.Funcs = append(t.Funcs, Func{Node: n, Parent: outerFn, Scope: c.scope, Params: int32(len(fn.Args)), Arrow: arrow, Generator: fn.IsGenerator})
	for i, arg := range fn.Args {
		p := c.next()
		c.element(arg.Binding, arg.DefaultOrNil, fn.HasRestArg && i == len(fn.Args)-1, c.scope)
		if s := t.Symbol(p); s >= 0 && i < 1<<14 {
			t.Symbols[s].Param = int16(i + 1)
		}
	}
	body := c.open(Block, fn.Body.Loc, 0)
	if self != nil {
		t.Funcs[index].Name = t.Strings[c.intern(c.name(self.Ref))]
		if _, s := c.resolve(self.Ref); s.UseCountEstimate > 0 {
			c.ownName(*self, n)
		}
	}
	for _, s := range fn.Body.Block.Stmts {
		c.stmt(s)
	}
	c.close(body)
	c.close(n)
	c.last = max(c.last, fn.Body.Block.CloseBraceLoc.Start)
	t.Funcs[index].Body, t.Funcs[index].End = body, c.last
	c.fn, c.scope = outerFn, outerScope
}

// OwnName is the Global that stands for the running function, to which a
// function expression's own name is bound.
const OwnName = "<callee>"

func (c *converter) ownName(self ast.LocRef, function ID) {
	d := c.open(Declare, self.Loc, 0)
	c.declare(self.Ref, self.Loc, c.scope)
	c.leaf(Global, self.Loc, c.intern(OwnName))
	c.close(d)
	c.wrote(d+1, function)
}

func (c *converter) class(loc logger.Loc, class *js_ast.Class) {
	n := c.open(Class, loc, 0)
	if class.Name != nil {
		c.declare(class.Name.Ref, class.Name.Loc, c.scope)
		c.wrote(n+1, n)
	} else {
		c.none()
	}
	c.expr(class.ExtendsOrNil)
	for i := range class.Properties {
		c.property(&class.Properties[i])
	}
	c.close(n)
	c.last = max(c.last, class.CloseBraceLoc.Start)
	c.nameFunction(n+1, n)
}

func (c *converter) property(p *js_ast.Property) {
	op := Field
	switch p.Kind {
	case js_ast.PropertySpread:
		c.wrap(Spread, p.Loc, Plain, p.ValueOrNil)
		return
	case js_ast.PropertyClassStaticBlock:
		n := c.openOp(Property, p.Loc, Field)
		c.tree.Nodes[n].Static = true
		c.none()
		c.block(p.ClassStaticBlock.Loc, p.ClassStaticBlock.Block.Stmts)
		c.close(n)
		return
	case js_ast.PropertyMethod:
		op = Method
	case js_ast.PropertyGetter:
		op = Getter
	case js_ast.PropertySetter:
		op = Setter
	}
	n := c.openOp(Property, p.Key.Loc, op)
	c.tree.Nodes[n].Static = p.Flags.Has(js_ast.PropertyIsStatic)
	c.expr(p.Key)
	value := c.next()
	switch {
	case p.ValueOrNil.Data == nil:
		c.expr(p.InitializerOrNil)
	case p.InitializerOrNil.Data != nil: // a default in an assignment pattern
		c.wrap(Assign, p.ValueOrNil.Loc, Plain, p.ValueOrNil, p.InitializerOrNil)
	default:
		c.expr(p.ValueOrNil)
	}
	c.close(n)
	if op != Field && c.tree.Kind(n+1) == String {
		c.tree.Nodes[value].Pos = p.Key.Loc.Start
	}
	if c.tree.Kind(n+1) == String {
		c.nameFunction(n+1, value)
	}
}

// element adds a binding with its default, or as a rest element.
func (c *converter) element(b js_ast.Binding, fallback js_ast.Expr, rest bool, scope int32) {
	switch {
	case rest:
		n := c.open(Spread, b.Loc, 0)
		c.binding(b, scope)
		c.close(n)
	case fallback.Data != nil:
		n := c.open(Assign, b.Loc, 0)
		c.binding(b, scope)
		c.expr(fallback)
		c.close(n)
	default:
		c.binding(b, scope)
	}
}

func (c *converter) binding(b js_ast.Binding, scope int32) {
	switch d := b.Data.(type) {
	case *js_ast.BIdentifier:
		c.declare(d.Ref, b.Loc, scope)
	case *js_ast.BArray:
		n := c.open(Array, b.Loc, 0)
		for i, item := range d.Items {
			c.element(item.Binding, item.DefaultValueOrNil, d.HasSpread && i == len(d.Items)-1, scope)
		}
		c.close(n)
	case *js_ast.BObject:
		n := c.open(Object, b.Loc, 0)
		for _, p := range d.Properties {
			if p.IsSpread {
				c.element(p.Value, js_ast.Expr{}, true, scope)
				continue
			}
			property := c.openOp(Property, p.Key.Loc, Field)
			c.expr(p.Key)
			c.element(p.Value, p.DefaultValueOrNil, false, scope)
			c.close(property)
		}
		c.close(n)
	default:
		c.none()
	}
}
