package structure

import (
	"slices"
	"strings"

	"rea/internal/native/decompile/syntax"
)

// Declare declares each local variable in the smallest block that holds all its uses: at its first
// assignment where that comes first, and otherwise just before. It returns the variables in order of first use.
func Declare(body []*syntax.Stmt) ([]*syntax.Stmt, []*syntax.Var) {
	d := declarer{spans: map[*syntax.Var]*span{}}
	root := d.scan(&body, nil)
	for _, v := range d.order {
		d.place(v, root)
	}
	for _, b := range d.blocks {
		b.insert()
	}
	return body, d.order
}

// block is a list of statements, within the statement at index in its parent.
type block struct {
	list         *stmts
	parent       *block
	index, depth int
	hasLabel     bool
	inLoop       bool
	before       map[int]stmts
}

// span is the statements of a block, from first to last, that use a variable.
type span struct {
	block       *block
	first, last int
}

type declarer struct {
	spans  map[*syntax.Var]*span
	order  []*syntax.Var
	blocks []*block
}

func (d *declarer) scan(list *stmts, b *block) *block {
	if b == nil {
		b = &block{}
	}
	b.list = list
	d.blocks = append(d.blocks, b)
	for i, s := range *list {
		if s.Kind == syntax.Labelled {
			for up := b; up != nil; up = up.parent {
				up.hasLabel = true
			}
		}
		if s.Init != nil {
			d.use(s.Init.X, b, i)
		}
		d.use(s.X, b, i)
		d.use(s.Post, b, i)
		inner := func(list *stmts) {
			if len(*list) > 0 {
				loops := s.Kind == syntax.Loop || s.Kind == syntax.DoWhile
				d.scan(list, &block{parent: b, index: i, depth: b.depth + 1, inLoop: b.inLoop || loops})
			}
		}
		if s.Kind == syntax.Switch {
			for _, c := range s.Body {
				inner(&c.Body)
			}
			continue
		}
		inner(&s.Body)
		inner(&s.Else)
	}
	return b
}

func (d *declarer) use(e *syntax.Expr, b *block, index int) {
	if e == nil {
		return
	}
	for _, a := range e.Args {
		d.use(a, b, index)
	}
	if e.Var == nil || e.Var.IsParam {
		return
	}
	s := d.spans[e.Var]
	if s == nil {
		d.spans[e.Var], d.order = &span{b, index, index}, append(d.order, e.Var)
		return
	}
	for s.block != b {
		if s.block.depth >= b.depth {
			*s = span{s.block.parent, s.block.index, s.block.index}
		} else {
			b, index = b.parent, b.index
		}
	}
	s.last = max(s.last, index)
}

func initialises(s *syntax.Stmt, v *syntax.Var) bool {
	return s != nil && s.Kind == syntax.Do && s.X.Is(syntax.Assign, "=") && s.X.Updates() == v && s.X.Uses(v) == 1
}

func (d *declarer) place(v *syntax.Var, root *block) {
	s := d.spans[v]
	b := s.block
	first := (*b.list)[s.first]
	// A goto may come into a block past a declaration, and a pointer may outlive one.
	safe := !v.InMemory && (b == root || !b.hasLabel)
	var at *syntax.Stmt
	if initialises(first, v) && (safe || b == root) {
		at = first
	} else if s.first == s.last && initialises(first.Init, v) && !v.InMemory && syntax.Count(first.Body, syntax.Labelled) == 0 {
		at = first.Init
	}
	if at != nil {
		*at = syntax.Stmt{Kind: syntax.Declare, Var: v, X: at.X.Args[1], Addr: max(at.Addr, at.X.Addr)}
		return
	}
	// Without an initialiser, its value could be carried round a loop.
	index := s.first
	if !safe || root.hasLabel {
		b, index = root, 0
	}
	for b.inLoop && !assignedFirst(first, v) {
		b, index = b.parent, b.index
	}
	if b.before == nil {
		b.before = map[int]stmts{}
	}
	b.before[index] = append(b.before[index], &syntax.Stmt{Kind: syntax.Declare, Var: v})
}

// assignedFirst reports whether every way through s that goes on sets v before it reads it.
func assignedFirst(s *syntax.Stmt, v *syntax.Var) bool {
	if initialises(s, v) || initialises(s.Init, v) {
		return true
	}
	side := func(list stmts) bool {
		for _, inner := range list {
			uses := false
			syntax.WalkExprs(stmts{inner}, func(e *syntax.Expr) { uses = uses || e.Var == v })
			if uses {
				return assignedFirst(inner, v)
			}
		}
		return syntax.Jumps(list)
	}
	return s.Kind == syntax.If && s.X.Uses(v) == 0 && side(s.Body) && side(s.Else)
}

func (b *block) insert() {
	if b.before == nil {
		return
	}
	var list stmts
	for i, s := range *b.list {
		slices.SortStableFunc(b.before[i], func(x, y *syntax.Stmt) int { return strings.Compare(x.Var.Type.String(), y.Var.Type.String()) })
		list = append(append(list, b.before[i]...), s)
	}
	*b.list = slices.Clip(list)
}
