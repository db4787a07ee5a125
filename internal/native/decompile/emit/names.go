package emit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/decompile/syntax"
	"rea/internal/native/ir"
)

// name gives every variable a name from its use. Names are unique in the function.
func (e *emitter) name(fn *Function) {
	returned := map[*syntax.Var]bool{}
	syntax.Walk(fn.Body, func(s *syntax.Stmt) bool {
		if s.Kind == syntax.Return && s.X != nil && s.X.Var != nil {
			returned[s.X.Var] = true
		}
		return true
	})
	e.findCounters(fn.Body, 1)
	n := namer{unit: e.Unit, taken: map[string]bool{}, next: map[string]int{}}
	for i, l := range fn.Params {
		if stem := cmp.Or(l.stem, e.parameterStem(l)); stem != "" {
			l.Name = n.unique(stem)
		} else {
			l.Name = n.unique("a" + strconv.Itoa(i+1))
		}
	}
	for _, l := range fn.Locals {
		if l.stem == "" && e.SourceName != nil {
			for _, v := range l.Values {
				l.stem = cmp.Or(l.stem, e.SourceName(v))
			}
		}
		if l.stem != "" {
			l.Name = n.unique(l.stem)
		}
	}
	for _, l := range fn.Locals {
		if l.stem == "" {
			l.Name = n.first(e.stems(l, returned[l.Var]))
		}
	}
}

func (e *emitter) findCounters(list []*syntax.Stmt, depth int) {
	syntax.Walk(list, func(s *syntax.Stmt) bool {
		if s.Kind != syntax.Loop && s.Kind != syntax.DoWhile {
			return true
		}
		steps := []*expr{s.Post}
		for _, inner := range s.Body {
			if inner.Kind == syntax.Do && s.Post == nil {
				steps = append(steps, inner.X)
			}
		}
		if s.X != nil && len(s.X.Args) > 0 && s.X.Args[0].Is(syntax.Unary, "++") {
			steps = append(steps, syntax.New(syntax.Postfix, "++", nil, s.X.Args[0].Args[0]))
		}
		for _, step := range steps {
			if step == nil || s.X == nil || step.Updates() == nil || step.Text == "=" || step.Kind == syntax.Assign && (step != s.Post || step.Text != "+=") && step.Args[1].Kind != syntax.Number {
				continue
			}
			if l := e.locals[step.Updates()]; l.Type.IsInteger() && s.X.Uses(l.Var) > 0 && l.depth == 0 {
				l.depth = depth
			}
		}
		e.findCounters(s.Body, depth+1)
		return false
	})
}

func (e *emitter) parameterStem(l *Local) string {
	if len(l.Values) == 0 {
		return ""
	}
	if hint := e.types.Hint(l.Values[0]); hint != "" {
		return hint
	}
	switch elem := l.Type.Pointee(); {
	case elem == nil:
		if e.boundsLoop(l.Values) {
			return "n"
		}
	case elem.Under().Kind == ctype.Func:
		return "callback"
	case elem.Name == "char":
		return "s"
	}
	return ""
}

// boundsLoop reports whether a counter is compared with one of the values at the top of a loop.
func (e *emitter) boundsLoop(values []*ssa.Value) bool {
	return slices.ContainsFunc(e.f.Blocks, func(b *ssa.Block) bool {
		if b.Kind != ssa.If || e.f.Graph.Loop[b.ID] != b.ID {
			return false
		}
		test := b.Controls[0]
		if test.Op < ir.LtU || test.Op > ir.LeS {
			return false
		}
		x, y := test.Args[0].Core(), test.Args[1].Core()
		return prominence(x) == 5 && slices.Contains(values, y) || prominence(y) == 5 && slices.Contains(values, x)
	})
}

// stems returns the names that would suit a local variable, the best first.
func (e *emitter) stems(l *Local, returned bool) []string {
	u := l.Type.Under()
	switch {
	case l.depth > 0:
		return []string{"i", "j", "k"}[min(l.depth, 3)-1:][:1]
	case l.Object != nil && u.Kind == ctype.Array && u.Elem.Size() == 1:
		return []string{"buf"}
	case l.Object != nil && u.Kind == ctype.Array:
		return []string{"array"}
	case l.Object != nil:
		return []string{"local"}
	}
	if len(l.Values) > 0 && e.types.Hint(l.Values[0]) != "" {
		return []string{e.types.Hint(l.Values[0])}
	}
	switch role := accumulates(l.Values); {
	case u.Kind == ctype.Pointer && !returned:
		return []string{"p", "q", "p"}
	case role != "" && u.Kind != ctype.Pointer:
		return []string{role}
	case returned:
		return []string{"result"}
	case u.Kind == ctype.Bool:
		return []string{"flag"}
	case u.Size() == 1:
		return []string{"c"}
	}
	return []string{"v"}
}

// accumulates returns "count" or "sum" for a variable that starts at zero and is only added to, and otherwise "".
func accumulates(values []*ssa.Value) (role string) {
	zero := false
	for _, v := range values {
		inputs := v.Args
		if v.Op != ssa.Phi {
			inputs = []*ssa.Value{v}
		}
		for _, a := range inputs {
			adds := (a.Op == ir.Add || a.Op == ir.FAdd) && (slices.Contains(values, a.Args[0]) || slices.Contains(values, a.Args[1]))
			switch {
			case a.IsConst(0):
				zero = true
			case adds && (a.Args[1].IsConst(1) || a.Args[1].Core().IsBool()):
				role = cmp.Or(role, "count")
			case adds && a.Args[1].Op != ir.Const:
				role = "sum"
			case a.Op != ssa.Phi:
				return ""
			}
		}
	}
	if !zero {
		return ""
	}
	return role
}

type namer struct {
	unit  *Unit
	taken map[string]bool
	next  map[string]int
}

func (n *namer) free(name string) bool {
	return !n.taken[name] && !n.unit.Taken(name) && !strings.HasSuffix(name, "_t") && name != "NULL" && name != "errno"
}

func (n *namer) first(stems []string) string {
	for _, stem := range stems[:len(stems)-1] {
		if n.free(stem) {
			return n.unique(stem)
		}
	}
	return n.unique(stems[len(stems)-1])
}

func (n *namer) unique(stem string) string {
	stem = ctype.Identifier(stem)
	name := stem
	if stem != "v" && n.next[stem] == 0 {
		n.next[stem] = 1
	}
	for name == "v" || !n.free(name) {
		n.next[stem]++
		if name = stem + strconv.Itoa(n.next[stem]); stem[len(stem)-1] <= '9' {
			name = stem + "_" + strconv.Itoa(n.next[stem])
		}
	}
	n.taken[name] = true
	return name
}
