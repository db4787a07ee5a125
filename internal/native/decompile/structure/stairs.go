package structure

import (
	"slices"

	"rea/internal/native/decompile/syntax"
)

// A stair is an if with one short side, whose long side ends in the next stair. It is what
// "if (failed) goto cleanup;" becomes, and a flight of them reads better the way it was written.
const (
	shortSide      = 6 // statements
	stairsForLeave = 4 // are worth a break, a continue or a return each
	stairsForGoto  = 5
)

// flatten turns each long flight of stairs in a list into guards. end is a jump to where the list leads, or nil.
func flatten(list stmts, end *syntax.Stmt) stmts {
	for i := 0; i < len(list); i++ {
		switch s := list[i]; s.Kind {
		case syntax.Loop, syntax.DoWhile:
			s.Body = flatten(s.Body, &syntax.Stmt{Kind: syntax.Continue})
		case syntax.Switch:
			for _, c := range s.Body {
				c.Body = flatten(c.Body, nil)
			}
		case syntax.If:
			leave := jumpTo(list[i+1:], end)
			if n := countStairs(s); n >= stairsForGoto || n >= stairsForLeave && leave != nil && leave.Kind != syntax.Goto {
				list = slices.Replace(list, i, i+1, guards(s, leave)...)
				leave = jumpTo(list[i+1:], end)
			}
			s.Body, s.Else = flatten(s.Body, leave), flatten(s.Else, leave)
		}
	}
	return list
}

// plainReturn returns "return;", or nil for a function that has a result.
func plainReturn(body stmts) *syntax.Stmt {
	end := &syntax.Stmt{Kind: syntax.Return}
	syntax.Walk(body, func(s *syntax.Stmt) bool {
		if s.Kind == syntax.Return && s.X != nil {
			end = nil
		}
		return end != nil
	})
	return end
}

// jumpTo returns one statement that does the same as going on with rest, or nil.
func jumpTo(rest stmts, end *syntax.Stmt) *syntax.Stmt {
	if len(rest) == 0 {
		return end
	}
	switch next := rest[0]; {
	case next.Kind == syntax.Labelled:
		return &syntax.Stmt{Kind: syntax.Goto, Label: next.Label}
	case next.Kind >= syntax.Break && (next.X == nil || len(next.X.Args) == 0):
		return next
	}
	return nil
}

// longSide returns the long side of a stair and whether that is its body, or nil for any other statement.
func longSide(s *syntax.Stmt) (side stmts, isBody bool) {
	if s.Kind != syntax.If {
		return nil, false
	}
	body, other := syntax.Length(s.Body, shortSide+1), syntax.Length(s.Else, shortSide+1)
	switch {
	case other <= shortSide && body > other+2 && !syntax.Jumps(s.Else):
		return s.Body, true
	case body <= shortSide && other > body+2 && !isChain(s.Else) && !syntax.Jumps(s.Body):
		return s.Else, false
	}
	return nil, false
}

func countStairs(s *syntax.Stmt) (n int) {
	for side, _ := longSide(s); side != nil; side, _ = longSide(side[len(side)-1]) {
		n++
	}
	return n
}

// guards writes a flight of stairs flat. Each short side ends with leave, or without that with a goto past them all.
func guards(s *syntax.Stmt, leave *syntax.Stmt) (out stmts) {
	var label stmts
	if leave == nil {
		leave = &syntax.Stmt{Kind: syntax.Goto, Label: &syntax.Label{}}
		label = stmts{{Kind: syntax.Labelled, Label: leave.Label}}
	}
	for side, isBody := longSide(s); side != nil; side, isBody = longSide(s) {
		if isBody {
			negate(s)
		}
		s.Body, s.Else = append(s.Body, new(*leave)), nil
		out, s = append(append(out, s), side[:len(side)-1]...), side[len(side)-1]
	}
	return append(append(out, s), label...)
}
