package syntax

// StmtKind says which fields of a Stmt apply.
type StmtKind uint8

// The kinds of statement.
const (
	Do       StmtKind = iota // X;
	Declare                  // Var = X; X may be nil
	If                       // X, Body, Else
	Loop                     // for (Init; X; Post) Body; any of them may be nil
	DoWhile                  // Body, X
	Switch                   // X, Body, whose statements are all Case
	Case                     // Values, IsDefault, Body
	Break                    //
	Continue                 //
	Goto                     // Label
	Labelled                 // Label:
	Return                   // X, which may be nil
)

// Label is the target of a goto.
type Label struct{ Name string }

// Stmt is a statement.
type Stmt struct {
	Kind       StmtKind
	IsDefault  bool
	NoReturn   bool // of a call that does not come back
	X, Post    *Expr
	Init       *Stmt
	Var        *Var
	Label      *Label
	Values     []*Expr
	Body, Else []*Stmt
	Addr       uint64
}

// Jumps reports whether control cannot run off the end of the list.
func Jumps(list []*Stmt) bool {
	if len(list) == 0 {
		return false
	}
	switch last := list[len(list)-1]; last.Kind {
	case Break, Continue, Goto, Return:
		return true
	case If:
		return Jumps(last.Body) && Jumps(last.Else)
	default:
		return last.NoReturn
	}
}

// Walk visits every statement, outer ones first, and goes into those for which visit returns true.
func Walk(list []*Stmt, visit func(*Stmt) bool) {
	for _, s := range list {
		if visit(s) {
			if s.Init != nil {
				visit(s.Init)
			}
			Walk(s.Body, visit)
			Walk(s.Else, visit)
		}
	}
}

// WalkExprs visits every part of every expression in the list.
func WalkExprs(list []*Stmt, visit func(*Expr)) {
	each := func(e *Expr) bool {
		visit(e)
		return false
	}
	Walk(list, func(s *Stmt) bool {
		for _, e := range [...]*Expr{s.X, s.Post} {
			if e != nil {
				e.Any(each)
			}
		}
		return true
	})
}

// Count returns how many statements of a kind the list holds, however deep.
func Count(list []*Stmt, kind StmtKind) (n int) {
	Walk(list, func(s *Stmt) bool {
		if s.Kind == kind {
			n++
		}
		return true
	})
	return n
}

// Length returns how many statements the list holds, however deep, counting no further than limit.
func Length(list []*Stmt, limit int) (n int) {
	for _, s := range list {
		if n++; n >= limit {
			return limit
		}
		n += Length(s.Body, limit-n)
		n += Length(s.Else, limit-n)
	}
	return n
}
