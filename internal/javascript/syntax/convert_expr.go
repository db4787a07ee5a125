package syntax

import (
	"slices"

	"github.com/ije/esbuild-internal/js_ast"
	"github.com/ije/esbuild-internal/logger"
)

// wrap adds a node over some expressions.
func (c *converter) wrap(kind Kind, loc logger.Loc, op Op, children ...js_ast.Expr) ID {
	n := c.openOp(kind, loc, op)
	for _, child := range children {
		c.expr(child)
	}
	c.close(n)
	return n
}

func (c *converter) expr(e js_ast.Expr) {
	switch d := e.Data.(type) {
	case nil, *js_ast.EMissing:
		c.none()
	case *js_ast.EIdentifier:
		c.ident(d.Ref, e.Loc)
	case *js_ast.EImportIdentifier:
		c.ident(d.Ref, e.Loc)
	case *js_ast.EPrivateIdentifier:
		c.leaf(String, e.Loc, c.intern(c.name(d.Ref)))
	case *js_ast.EString:
		c.leaf(String, e.Loc, c.internUnits(d.Value))
	case *js_ast.ENumber:
		c.tree.Numbers = append(c.tree.Numbers, d.Value)
		c.leaf(Number, e.Loc, int32(len(c.tree.Numbers)-1))
	case *js_ast.EBoolean:
		if n := c.leaf(Bool, e.Loc, 0); d.Value {
			c.tree.Nodes[n].Value = 1
		}
	case *js_ast.ENull:
		c.leaf(Null, e.Loc, 0)
	case *js_ast.EUndefined:
		c.leaf(Undefined, e.Loc, 0)
	case *js_ast.ERegExp:
		c.leaf(Regexp, e.Loc, c.intern(d.Value))
	case *js_ast.EBigInt:
		c.leaf(Regexp, e.Loc, c.intern(d.Value+"n")) // as opaque, and as telling
	case *js_ast.EThis:
		c.leaf(This, e.Loc, 0)
	case *js_ast.ESuper:
		c.leaf(Super, e.Loc, 0)
	case *js_ast.EImportMeta:
		c.leaf(ImportMeta, e.Loc, 0)
	case *js_ast.EDot:
		c.member(d.Target, c.intern(d.Name), d.NameLoc)
	case *js_ast.EIndex:
		c.index(e.Loc, d)
	case *js_ast.ECall:
		c.call(Call, e.Loc, d.Target, d.Args, d.CloseParenLoc)
	case *js_ast.ENew:
		c.call(New, e.Loc, d.Target, d.Args, d.CloseParenLoc)
	case *js_ast.EBinary:
		c.binary(e.Loc, d)
	case *js_ast.EUnary:
		op := operator(d.Op)
		if n := c.wrap(Unary, e.Loc, op, d.Value); op == Increment || op == Decrement {
			c.wrote(n+1, 0)
			if !d.Op.IsPrefix() {
				c.tree.Nodes[n].Value = Postfix
			}
		}
	case *js_ast.EIf:
		c.wrap(If, e.Loc, Plain, d.Test, d.Yes, d.No)
	case *js_ast.EArray:
		n := c.wrap(Array, e.Loc, Plain, d.Items...)
		d.IsSingleLine = d.IsSingleLine && c.isShort(n)
	case *js_ast.EObject:
		n := c.open(Object, e.Loc, 0)
		for i := range d.Properties {
			c.property(&d.Properties[i])
		}
		c.close(n)
		d.IsSingleLine = d.IsSingleLine && c.isShort(n)
		c.last = max(c.last, d.CloseBraceLoc.Start)
	case *js_ast.ESpread:
		c.wrap(Spread, e.Loc, Plain, d.Value)
	case *js_ast.EFunction:
		c.function(e, &d.Fn, d.Fn.Name, false)
	case *js_ast.EArrow:
		c.function(e, &js_ast.Fn{Args: d.Args, Body: d.Body, HasRestArg: d.HasRestArg}, nil, true)
	case *js_ast.EClass:
		c.class(e.Loc, &d.Class)
	case *js_ast.ETemplate:
		c.template(e.Loc, d)
	case *js_ast.EAwait:
		c.wrap(Await, e.Loc, Plain, d.Value)
	case *js_ast.EYield:
		c.wrap(Await, e.Loc, Of, d.ValueOrNil)
	case *js_ast.EImportCall:
		c.wrap(Import, e.Loc, Plain, d.Expr)
	case *js_ast.EImportString:
		n := c.open(Import, e.Loc, 0)
		record := &c.from.ImportRecords[d.ImportRecordIndex]
		c.leaf(String, record.Range.Loc, c.intern(record.Path.Text))
		c.close(n)
	case *js_ast.EInlinedEnum:
		c.expr(d.Value)
	case *js_ast.EAnnotation:
		c.expr(d.Value)
	default:
		c.leaf(Opaque, e.Loc, 0)
	}
}

// isShort reports whether Format may leave a literal on one line.
func (c *converter) isShort(n ID) bool {
	const maxNodes = 14
	return c.tree.Nodes[n].Size <= maxNodes
}

func (c *converter) member(object js_ast.Expr, name int32, at logger.Loc) {
	n := c.open(Member, at, name)
	c.expr(object)
	c.close(n)
}

// index reads a["b"] as a.b, which a minifier would make of it.
func (c *converter) index(loc logger.Loc, d *js_ast.EIndex) {
	switch key := d.Index.Data.(type) {
	case *js_ast.EString:
		c.member(d.Target, c.internUnits(key.Value), d.Index.Loc)
	case *js_ast.EPrivateIdentifier:
		c.member(d.Target, c.intern(c.name(key.Ref)), d.Index.Loc)
	default:
		c.wrap(Index, loc, Plain, d.Target, d.Index)
	}
}

func (c *converter) call(kind Kind, loc logger.Loc, callee js_ast.Expr, args []js_ast.Expr, end logger.Loc) {
	n := c.open(kind, loc, 0)
	c.expr(callee)
	for _, arg := range args {
		c.expr(arg)
	}
	c.close(n)
	c.last = max(c.last, end.Start)
}

func (c *converter) template(loc logger.Loc, d *js_ast.ETemplate) {
	if d.TagOrNil.Data != nil {
		n := c.open(Call, loc, 0)
		c.expr(d.TagOrNil)
		texts := c.open(Array, d.HeadLoc, 0)
		c.leaf(String, d.HeadLoc, c.intern(d.HeadRaw))
		for _, part := range d.Parts {
			c.leaf(String, part.TailLoc, c.intern(part.TailRaw))
		}
		c.close(texts)
		for _, part := range d.Parts {
			c.expr(part.Value)
		}
		c.close(n)
		return
	}
	n := c.openOp(Binary, loc, Template)
	c.leaf(String, d.HeadLoc, c.internUnits(d.HeadCooked))
	for _, part := range d.Parts {
		c.expr(part.Value)
		if len(part.TailCooked) > 0 {
			c.leaf(String, part.TailLoc, c.internUnits(part.TailCooked))
		}
	}
	c.close(n)
}

// binary makes one node of a chain of one operator, however long.
func (c *converter) binary(loc logger.Loc, d *js_ast.EBinary) {
	if d.Op >= js_ast.BinOpAssign {
		n := c.wrap(Assign, loc, operator(d.Op), d.Left, d.Right)
		value := c.tree.Next(n + 1)
		c.wrote(n+1, value)
		c.nameFunction(n+1, value)
		return
	}
	operands := append(make([]js_ast.Expr, 0, 4), d.Right)
	for {
		left, ok := d.Left.Data.(*js_ast.EBinary)
		if !ok || left.Op != d.Op {
			break
		}
		d = left
		operands = append(operands, d.Right)
	}
	operands = append(operands, d.Left)
	slices.Reverse(operands)
	c.wrap(Binary, loc, operator(d.Op), operands...)
}

func operator(op js_ast.OpCode) Op {
	switch op {
	case js_ast.BinOpAssign:
		return Plain
	case js_ast.BinOpAdd, js_ast.BinOpAddAssign:
		return Add
	case js_ast.BinOpLogicalAnd, js_ast.BinOpLogicalAndAssign:
		return And
	case js_ast.BinOpLogicalOr, js_ast.BinOpLogicalOrAssign:
		return Or
	case js_ast.BinOpNullishCoalescing, js_ast.BinOpNullishCoalescingAssign:
		return Coalesce
	case js_ast.BinOpComma:
		return Comma
	case js_ast.BinOpStrictEq:
		return Equal
	case js_ast.BinOpStrictNe:
		return NotEqual
	case js_ast.BinOpLooseEq:
		return LooseEqual
	case js_ast.BinOpLooseNe:
		return LooseNotEqual
	case js_ast.BinOpLt:
		return Less
	case js_ast.BinOpIn:
		return In
	case js_ast.UnOpNot:
		return Not
	case js_ast.UnOpVoid:
		return Void
	case js_ast.UnOpTypeof:
		return Typeof
	case js_ast.UnOpNeg:
		return Negate
	case js_ast.UnOpPreInc, js_ast.UnOpPostInc:
		return Increment
	case js_ast.UnOpPreDec, js_ast.UnOpPostDec:
		return Decrement
	}
	return Arithmetic + Op(op)
}

// Postfix is the Value of an Increment or Decrement that yields the old value.
const Postfix = 1
