// Package syntax is a tree of C statements and expressions, and prints it.
package syntax

import (
	"slices"

	"rea/internal/native/ctype"
)

// Var is a parameter or a local variable. Its name may change until it is printed.
type Var struct {
	Name    string
	Type    *ctype.Type
	IsParam bool
	// InMemory is set when its address is taken.
	InMemory bool
}

// ExprKind says which fields of an Expr apply.
type ExprKind uint8

// The kinds of expression.
const (
	Local    ExprKind = iota // Var
	Global                   // Text, Target
	Function                 // Text, Target
	Number                   // Text, Int
	String                   // Text, Target
	Word                     // Text: NULL, an enumerator, a type as an argument
	Unary                    // Text Args[0]
	Postfix                  // Args[0] Text
	Binary                   // Args[0] Text Args[1]
	Assign                   // Args[0] Text Args[1]
	Choice                   // Args[0] ? Args[1] : Args[2]
	Cast                     // (Type)Args[0]
	Call                     // Args[0](Args[1:])
	Index                    // Args[0][Args[1]]
	Member                   // Args[0].Text
	Arrow                    // Args[0]->Text
	Compound                 // (Type){Args}
)

// Expr is an expression. It is not changed once made, so trees may share it.
type Expr struct {
	Kind   ExprKind
	Text   string
	Type   *ctype.Type
	Args   []*Expr
	Var    *Var
	Int    int64
	Target uint64 // the address that a name or a string stands for
	Addr   uint64 // the instruction that it comes from, or 0
}

// Ref returns a use of v.
func Ref(v *Var) *Expr { return &Expr{Kind: Local, Var: v, Type: v.Type} }

// New returns an expression with operands.
func New(kind ExprKind, text string, t *ctype.Type, args ...*Expr) *Expr {
	return &Expr{Kind: kind, Text: text, Type: t, Args: args}
}

// Is reports whether e is of that kind, with that operator.
func (e *Expr) Is(kind ExprKind, text string) bool { return e.Kind == kind && e.Text == text }

// With returns a copy of e with other operands.
func (e *Expr) With(args ...*Expr) *Expr {
	c := *e
	c.Args = args
	return &c
}

// Equal reports whether two expressions are spelt alike.
func Equal(a, b *Expr) bool {
	return a == b || a.Kind == b.Kind && a.Text == b.Text && a.Var == b.Var &&
		(a.Kind != Cast && a.Kind != Compound || ctype.Same(a.Type, b.Type)) && slices.EqualFunc(a.Args, b.Args, Equal)
}

// Any reports whether match holds for e or any part of it.
func (e *Expr) Any(match func(*Expr) bool) bool {
	if match(e) {
		return true
	}
	for _, a := range e.Args {
		if a.Any(match) {
			return true
		}
	}
	return false
}

// Uses counts the times that e names v.
func (e *Expr) Uses(v *Var) (n int) {
	if e.Var == v {
		return 1
	}
	for _, a := range e.Args {
		n += a.Uses(v)
	}
	return n
}

// Size counts the parts of e.
func (e *Expr) Size() int {
	n := 1
	for _, a := range e.Args {
		n += a.Size()
	}
	return n
}

// HasEffects reports whether evaluating e may change anything.
func (e *Expr) HasEffects() bool {
	return e.Any(func(x *Expr) bool { return x.Kind == Call || x.Assigns() })
}

// Assigns reports whether e is an assignment or a step.
func (e *Expr) Assigns() bool {
	return e.Kind == Assign || e.Kind == Postfix || e.Is(Unary, "++") || e.Is(Unary, "--")
}

// Updates returns the variable that e assigns to or steps, or nil.
func (e *Expr) Updates() *Var {
	if e.Kind == Assign || e.Kind == Postfix {
		return e.Args[0].Var
	}
	return nil
}

// IsCondition reports whether e is a comparison or a logical operation, whose value is 0 or 1.
func (e *Expr) IsCondition() bool {
	return e.Is(Unary, "!") || e.Kind == Binary && (opposite(e.Text) != "" || e.Text == "&&" || e.Text == "||")
}

func opposite(op string) string {
	switch op {
	case "==":
		return "!="
	case "!=":
		return "=="
	case "<":
		return ">="
	case "<=":
		return ">"
	case ">":
		return "<="
	case ">=":
		return "<"
	}
	return ""
}

// Not returns a condition that holds when e does not.
func Not(e *Expr) *Expr {
	flipped := *e
	switch {
	case e.Is(Unary, "!"):
		return e.Args[0]
	case e.Is(Binary, ","):
		return e.With(e.Args[0], Not(e.Args[1]))
	case e.Is(Binary, "&&"), e.Is(Binary, "||"):
		flipped.Args = []*Expr{Not(e.Args[0]), Not(e.Args[1])}
		if flipped.Text = "&&"; e.Text == "&&" {
			flipped.Text = "||"
		}
		return &flipped
	case e.Kind == Binary && opposite(e.Text) != "":
		ordersFloats := e.Text[0] != '=' && e.Text[0] != '!' && e.Args[0].Type.Under().Kind == ctype.Floating
		if !ordersFloats {
			flipped.Text = opposite(e.Text)
			return &flipped
		}
	}
	return New(Unary, "!", truth(), e)
}

func truth() *ctype.Type { return ctype.LP64().Int(4, true) }

// Logical returns x && y or x || y.
func Logical(op string, x, y *Expr) *Expr {
	if y.Is(Binary, op) {
		return Logical(op, Logical(op, x, y.Args[0]), y.Args[1])
	}
	return New(Binary, op, truth(), x, y)
}

// The levels of precedence, loosest first.
const (
	precComma = iota
	precAssign
	precChoice
	precOrOr
	precAndAnd
	precOr
	precXor
	precAnd
	precEquality
	precOrder
	precShift
	precSum
	precProduct
	precPrefix
	precPostfix
)

func (e *Expr) precedence() int {
	switch e.Kind {
	case Assign:
		return precAssign
	case Choice:
		return precChoice
	case Unary, Cast:
		return precPrefix
	case Number:
		if e.Text[0] == '-' {
			return precPrefix
		}
	case Binary:
		return binaryPrecedence(e.Text)
	}
	return precPostfix
}

func binaryPrecedence(op string) int {
	switch op {
	case ",":
		return precComma
	case "||":
		return precOrOr
	case "&&":
		return precAndAnd
	case "|":
		return precOr
	case "^":
		return precXor
	case "&":
		return precAnd
	case "==", "!=":
		return precEquality
	case "<<", ">>":
		return precShift
	case "+", "-":
		return precSum
	case "*", "/", "%":
		return precProduct
	}
	return precOrder
}

// Compatible reports whether c ? x : y keeps the value of whichever is picked.
func Compatible(x, y *Expr) bool {
	small := func(n, other *Expr) bool {
		return n.Kind == Number && n.Type.IsInteger() && n.Type.Size() == 4 && n.Type.Signed && other.Type.IsInteger() && (n.Int >= 0 || other.Type.Under().Signed)
	}
	null := func(n, other *Expr) bool { return n.Is(Word, "NULL") && other.Type.Pointee() != nil }
	return ctype.Same(x.Type, y.Type) || small(x, y) || small(y, x) || null(x, y) || null(y, x)
}
