package structure

import (
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/syntax"
)

// tidy rewrites a function's statements into the forms that people write.
func tidy(body stmts) stmts {
	body = tidyList(body)
	returnDirectly(&body)
	syntax.Walk(body, func(s *syntax.Stmt) bool {
		returnDirectly(&s.Body)
		returnDirectly(&s.Else)
		return true
	})
	return withoutFinalReturn(body)
}

// returnDirectly turns "v = 5; unlock(); return v;" into "unlock(); return 5;".
func returnDirectly(list *stmts) {
	n := len(*list)
	if n < 2 || (*list)[n-1].Kind != syntax.Return {
		return
	}
	last := (*list)[n-1]
	if last.X == nil || last.X.Var == nil || last.X.Var.InMemory {
		return
	}
	v := last.X.Var
	for i := n - 2; i >= 0 && (*list)[i].Kind == syntax.Do; i-- {
		s := (*list)[i]
		if s.X.Uses(v) == 0 {
			continue
		}
		if !initialises(s, v) {
			return
		}
		x := s.X.Args[1]
		constant := x.Kind == syntax.Number && x.Type.IsInteger() && v.Type.IsInteger() && (x.Int >= 0 && x.Int < 128 || x.Type.Size() == 4 && x.Type.Signed && v.Type.Size() >= 4 && v.Type.Under().Signed) ||
			x.Is(syntax.Word, "NULL")
		if constant || i == n-2 && ctype.Same(x.Type, v.Type) {
			last.X = x
			*list = slices.Delete(*list, i, i+1)
		}
		return
	}
}

func withoutFinalReturn(list stmts) stmts {
	if len(list) == 0 {
		return list
	}
	switch last := list[len(list)-1]; {
	case last.Kind == syntax.Return && last.X == nil:
		return withoutFinalReturn(list[:len(list)-1])
	case last.Kind == syntax.If && len(last.Body) > 1:
		last.Body, last.Else = withoutFinalReturn(last.Body), withoutFinalReturn(last.Else)
	}
	return list
}

// sharedTail takes from both sides of an if the statements that they end with, which a compiler copied into each.
func sharedTail(s *syntax.Stmt) stmts {
	n := 0
	for n < min(len(s.Body), len(s.Else)) && sameSimple(s.Body[len(s.Body)-1-n], s.Else[len(s.Else)-1-n]) {
		n++
	}
	// An early exit is worth its one line, unless it skips only a little.
	const little = 4
	if n == 1 && syntax.Jumps(s.Body) && (min(len(s.Body), len(s.Else)) > 1 || syntax.Length(s.Body, long)+syntax.Length(s.Else, long) > little+2) {
		return nil
	}
	tail := slices.Clone(s.Body[len(s.Body)-n:])
	s.Body, s.Else = s.Body[:len(s.Body)-n], s.Else[:len(s.Else)-n]
	return tail
}

func tidyList(list stmts) stmts {
	out := make(stmts, 0, len(list))
	for _, s := range list {
		if syntax.Jumps(out) && s.Kind != syntax.Labelled && syntax.Count(stmts{s}, syntax.Labelled) == 0 {
			continue // every way to it took a copy
		}
		switch s.Kind {
		case syntax.If:
			s.Body, s.Else = tidyList(s.Body), tidyList(s.Else)
			tail := sharedTail(s)
			out = append(tidyIf(out, s), tail...)
		case syntax.Loop, syntax.DoWhile:
			s.Body = withoutLast(tidyList(s.Body), syntax.Continue)
			out = tidyLoop(out, s)
		case syntax.Switch:
			for _, c := range s.Body {
				if c.Body = tidyList(c.Body); len(c.Body) == 0 && c == s.Body[len(s.Body)-1] {
					c.Body = stmts{{Kind: syntax.Break}}
				}
			}
			out = append(out, s)
		default:
			out = append(out, s)
		}
	}
	return withGuards(out)
}

// withGuards turns "if (ok) { much } return x;" into "if (!ok) return x; much return x;", which is as long and less deep.
func withGuards(list stmts) stmts {
	const much = 16
	for n := len(list); n >= 2; n = len(list) {
		s, exit := list[n-2], list[n-1]
		if exit.Kind != syntax.Return || exit.X != nil && len(exit.X.Args) > 0 || s.Kind != syntax.If || len(s.Else) > 0 {
			break
		}
		body, early := s.Body, *exit
		if syntax.Length(body, much) < much && (len(body) < 2 || !sameSimple(body[len(body)-1], exit)) {
			break
		}
		s.X, s.Body = syntax.Not(s.X), stmts{&early}
		if list = append(appendIf(list[:n-2], s), body...); !syntax.Jumps(body) {
			list = append(list, exit)
		}
	}
	return list
}

func withoutLast(list stmts, kind syntax.StmtKind) stmts {
	if n := len(list); n > 0 && list[n-1].Kind == kind {
		return list[:n-1]
	}
	return list
}

func negate(s *syntax.Stmt) { s.X, s.Body, s.Else = syntax.Not(s.X), s.Else, s.Body }

// long is how many statements are enough to count as many.
const long = 40

// tidyIf appends an if, leaving early rather than nesting.
func tidyIf(out stmts, s *syntax.Stmt) stmts {
	if len(s.Body) == 0 {
		negate(s)
	}
	if len(s.Body) == 0 {
		if s.X.HasEffects() {
			return append(out, &syntax.Stmt{Kind: syntax.Do, X: s.X, Addr: s.Addr})
		}
		return out
	}
	if len(s.Else) == 0 {
		return appendIf(out, s)
	}
	if choice := asChoice(s); choice != nil {
		return append(out, choice)
	}
	thenJumps, elseJumps := syntax.Jumps(s.Body), syntax.Jumps(s.Else)
	thenLength, elseLength := syntax.Length(s.Body, long), syntax.Length(s.Else, long)
	switch {
	case thenJumps && elseJumps:
		if elseLength < thenLength || elseLength == thenLength && leavesSooner(s.Else, s.Body) {
			negate(s)
		}
	case elseJumps:
		negate(s)
	case !thenJumps:
		if isChain(s.Body) && !isChain(s.Else) || !isChain(s.Else) && isNegative(s.X) {
			negate(s)
		}
		return append(out, s)
	}
	rest := s.Else
	s.Else = nil
	out = appendIf(out, s)
	if rest[0].Kind == syntax.If && len(rest[0].Else) == 0 {
		out, rest = appendIf(out, rest[0]), rest[1:]
	}
	return append(out, rest...)
}

// leavesSooner prefers, as the early exit, a break to a continue, and a constant to a computed result.
func leavesSooner(a, b stmts) bool {
	x, y := a[len(a)-1], b[len(b)-1]
	if x.Kind == syntax.Return && y.Kind == syntax.Return && x.X != nil {
		return x.X.Size() < y.X.Size() || len(x.X.Args) == 0 && x.X.Var == nil && y.X.Var != nil
	}
	return y.Kind == syntax.Continue
}

func isChain(list stmts) bool { return len(list) == 1 && list[0].Kind == syntax.If }

func isNegative(cond *syntax.Expr) bool {
	if cond.Is(syntax.Binary, "||") {
		return isNegative(cond.Args[0]) && isNegative(cond.Args[1])
	}
	return cond.Is(syntax.Unary, "!") || cond.Is(syntax.Binary, "!=") && !cond.Args[1].Is(syntax.Number, "0")
}

// appendIf adds an if that has no else, joining it with one inside it, or with the one before when both leave alike.
func appendIf(out stmts, s *syntax.Stmt) stmts {
	if isChain(s.Body) && len(s.Body[0].Else) == 0 {
		s.X, s.Body = syntax.Logical("&&", s.X, s.Body[0].X), s.Body[0].Body
	}
	if n := len(out); n > 0 && len(s.Body) == 1 && syntax.Jumps(s.Body) {
		if last := out[n-1]; last.Kind == syntax.If && len(last.Else) == 0 && len(last.Body) == 1 && sameSimple(last.Body[0], s.Body[0]) {
			last.X = syntax.Logical("||", last.X, s.X)
			return out
		}
	}
	return append(out, s)
}

func sameSimple(a, b *syntax.Stmt) bool {
	return a.Kind == b.Kind && a.Label == b.Label && (a.Kind == syntax.Do || a.Kind >= syntax.Break) && (a.X == nil) == (b.X == nil) && (a.X == nil || syntax.Equal(a.X, b.X))
}

// asChoice returns "v = c ? x : y" for an if that only picks a short value, or nil.
func asChoice(s *syntax.Stmt) *syntax.Stmt {
	if len(s.Body) != 1 || len(s.Else) != 1 || s.Body[0].Kind != syntax.Do || s.Else[0].Kind != syntax.Do {
		return nil
	}
	a, b := s.Body[0].X, s.Else[0].X
	if !a.Is(syntax.Assign, "=") || !b.Is(syntax.Assign, "=") || a.Updates() == nil || a.Updates() != b.Updates() {
		return nil
	}
	x, y := a.Args[1], b.Args[1]
	if s.X.Size()+x.Size()+y.Size() > 18 || x.Kind == syntax.Choice || y.Kind == syntax.Choice || !syntax.Compatible(x, y) {
		return nil
	}
	if isNegative(s.X) {
		s.X, x, y = syntax.Not(s.X), y, x
	}
	choice := syntax.New(syntax.Choice, "", a.Type, s.X, x, y)
	return &syntax.Stmt{Kind: syntax.Do, X: a.With(a.Args[0], choice), Addr: s.Addr}
}

func isBreakIf(s *syntax.Stmt) bool {
	return s.Kind == syntax.If && len(s.Else) == 0 && len(s.Body) == 1 && s.Body[0].Kind == syntax.Break
}

// holds reports whether the body has a break or a continue that belongs to its own loop.
func holds(body stmts, kind syntax.StmtKind) (found bool) {
	syntax.Walk(body, func(s *syntax.Stmt) bool {
		found = found || s.Kind == kind
		return s.Kind != syntax.Loop && s.Kind != syntax.DoWhile && (s.Kind != syntax.Switch || kind == syntax.Continue)
	})
	return found
}

// tidyLoop appends a loop, giving it a condition, a step and a start where it has them.
func tidyLoop(out stmts, s *syntax.Stmt) stmts {
	if s.Kind == syntax.DoWhile {
		return append(out, s)
	}
	var after stmts
	if s.Post == nil && !holds(s.Body, syntax.Break) {
		after = exitToBreak(s)
	} else if s.Post == nil {
		after = beforeOnlyBreak(s)
	}
	takeTests(s)
	continues := holds(s.Body, syntax.Continue)
	if n := len(s.Body); s.X == nil && s.Post == nil && !continues && n > 0 && isBreakIf(s.Body[n-1]) {
		s.Kind, s.X, s.Addr, s.Body = syntax.DoWhile, syntax.Not(s.Body[n-1].X), s.Body[n-1].Addr, s.Body[:n-1]
		return append(append(out, s), after...)
	}
	if s.X != nil && s.Post == nil && !continues && !hasCall(s.X) {
		takeStep(s, out)
	}
	if s.Post != nil {
		out = takeStart(s, out)
	}
	s.NoReturn = s.X == nil && !holds(s.Body, syntax.Break)
	return append(append(out, s), after...)
}

// exitToBreak moves what the first or last test of a loop leaves with to after the loop, and returns it.
func exitToBreak(s *syntax.Stmt) stmts {
	for _, i := range [...]int{0, len(s.Body) - 1} {
		if i < 0 || i >= len(s.Body) {
			break
		}
		test := s.Body[i]
		if test.Kind == syntax.If && len(test.Else) == 0 && syntax.Jumps(test.Body) && !holds(test.Body, syntax.Continue) {
			after := test.Body
			test.Body = stmts{{Kind: syntax.Break}}
			return after
		}
	}
	return nil
}

// beforeOnlyBreak moves what comes before a loop's one break, in its first or last test, to after the loop, and returns it.
func beforeOnlyBreak(s *syntax.Stmt) stmts {
	for _, i := range [...]int{0, len(s.Body) - 1} {
		test := s.Body[i]
		n := len(test.Body) - 1
		if test.Kind != syntax.If || len(test.Else) > 0 || n < 1 || test.Body[n].Kind != syntax.Break {
			continue
		}
		after := test.Body[:n:n]
		if !holds(s.Body[:i], syntax.Break) && !holds(s.Body[i+1:], syntax.Break) && !holds(after, syntax.Break) && !holds(after, syntax.Continue) {
			test.Body = test.Body[n:]
			return after
		}
	}
	return nil
}

// takeTests makes the loop's condition of the tests at its top.
func takeTests(s *syntax.Stmt) {
	for len(s.Body) > 0 {
		var cond *syntax.Expr
		n := 1
		if isBreakIf(s.Body[0]) {
			cond = s.Body[0].X
		} else if s.X == nil && len(s.Body) > 2 && isBreakIf(s.Body[1]) && s.Body[0].Kind == syntax.Do && s.Body[0].X.Size() <= 12 {
			cond, n = embed(s.Body[:1], s.Body[1].X), 2
		}
		if cond == nil || s.X != nil && s.Post != nil {
			return
		}
		if s.X == nil {
			s.X, s.Addr = syntax.Not(cond), s.Body[n-1].Addr
		} else {
			s.X = syntax.Logical("&&", s.X, syntax.Not(cond))
		}
		s.Body = s.Body[n:]
	}
}

// takeStep moves the last statement that steps a variable of the condition into the head of the loop.
func takeStep(s *syntax.Stmt, before stmts) {
	for i := len(s.Body) - 1; i >= 0; i-- {
		step := s.Body[i]
		if step.Kind != syntax.Do || step.X.Updates() == nil {
			return
		}
		v := step.X.Updates()
		selfish := step.X.Kind == syntax.Postfix || step.X.Text != "=" || step.X.Uses(v) > 1
		if s.X.Uses(v) == 0 || !selfish || step.X.Size() > 8 || !commutes(step.X, s.Body[i+1:]) {
			continue
		}
		if startOf(v, before) < 0 && len(s.Body) == 1 {
			return
		}
		s.Post, s.Body = step.X, slices.Delete(s.Body, i, i+1)
		return
	}
}

// commutes reports whether an assignment to a variable may move past others.
func commutes(set *syntax.Expr, others stmts) bool {
	for _, o := range others {
		if o.Kind != syntax.Do || o.X.Updates() == nil || o.X.Updates().InMemory || set.Updates().InMemory ||
			o.X.Uses(set.Updates()) > 0 || set.Uses(o.X.Updates()) > 0 || hasCall(o.X) || hasCall(set) {
			return false
		}
	}
	return true
}

func hasCall(e *syntax.Expr) bool {
	return e.Any(func(x *syntax.Expr) bool { return x.Kind == syntax.Call })
}

// startOf returns the index of the assignment to v that could be the last of the list, or -1.
func startOf(v *syntax.Var, list stmts) int {
	for i := len(list) - 1; i >= 0 && i >= len(list)-8; i-- {
		if s := list[i]; s.Kind == syntax.Do && s.X.Is(syntax.Assign, "=") && s.X.Updates() == v {
			if commutes(s.X, list[i+1:]) {
				return i
			}
			break
		}
	}
	return -1
}

func takeStart(s *syntax.Stmt, out stmts) stmts {
	steps := []*syntax.Expr{s.Post}
	if s.Post.Is(syntax.Binary, ",") {
		steps = s.Post.Args
	}
	for _, step := range steps {
		if v := step.Updates(); v != nil && (s.X == nil || s.X.Uses(v) > 0) {
			if i := startOf(v, out); i >= 0 {
				s.Init = out[i]
				return slices.Delete(out, i, i+1)
			}
		}
	}
	return out
}
