package syntax

import (
	"slices"
)

func (p *printer) stmt(s *Stmt) {
	p.at(s.Addr)
	switch s.Kind {
	case If:
		p.ifChain(s)
		return
	case Loop:
		p.loopHead(s)
		if len(s.Body) == 0 {
			p.write(" {}")
		} else if !p.body(s.Body, false) {
			return
		}
	case DoWhile:
		p.keyword("do", "")
		p.body(s.Body, true)
		p.write(" ")
		p.condition("while", s.X)
		p.write(";")
	case Switch:
		p.condition("switch", s.X)
		p.write(" {")
		p.end()
		p.inCases++
		for i, c := range s.Body {
			if p.arm(c); i+1 < len(s.Body) && len(c.Body) > 0 && !Jumps(c.Body) {
				p.write(indentation)
				p.token(CommentToken, "// falls through", 0)
				p.end()
			}
		}
		p.inCases--
		p.write("}")
	default:
		p.simple(s)
		if p.write(";"); s.NoReturn && p.inCases > 0 { // it would read as falling through
			p.write(" ")
			p.token(CommentToken, "// does not return", 0)
		}
	}
	p.end()
}

func (p *printer) simple(s *Stmt) {
	switch s.Kind {
	case Do:
		p.expr(s.X, precComma)
	case Declare:
		if p.declarator(s.Var.Type, func() { p.variable(s.Var) }); s.X != nil {
			p.write(" = ")
			p.expr(s.X, precAssign)
		}
	case Break:
		p.keyword("break", "")
	case Continue:
		p.keyword("continue", "")
	case Goto:
		p.keyword("goto", " ")
		p.token(LabelToken, s.Label.Name, 0)
	case Return:
		if p.keyword("return", ""); s.X != nil {
			p.write(" ")
			p.expr(s.X, precComma)
		}
	}
}

func (p *printer) condition(word string, x *Expr) {
	p.keyword(word, " (")
	if x.Kind == Assign {
		p.expr(x, precPostfix)
	} else {
		p.expr(x, precComma)
	}
	p.write(")")
}

func (p *printer) ifChain(s *Stmt) {
	braces := false
	for link := s; ; link = link.Else[0] {
		braces = braces || !isSimple(link.Body)
		if !isElseIf(link) {
			braces = braces || len(link.Else) > 0 && !isSimple(link.Else)
			break
		}
	}
	for ; ; s = s.Else[0] {
		p.at(s.Addr)
		p.condition("if", s.X)
		if p.body(s.Body, braces); len(s.Else) == 0 {
			break
		}
		if braces {
			p.write(" ")
		}
		if p.keyword("else", ""); !isElseIf(s) {
			p.body(s.Else, braces)
			break
		}
		p.write(" ")
	}
	if braces {
		p.end()
	}
}

func isElseIf(s *Stmt) bool { return len(s.Else) == 1 && s.Else[0].Kind == If }

func (p *printer) loopHead(s *Stmt) {
	if s.Init == nil && s.Post == nil && s.X != nil {
		p.condition("while", s.X)
		return
	}
	p.keyword("for", " (")
	if s.Init != nil {
		p.at(s.Init.Addr)
		p.simple(s.Init)
	}
	for _, e := range [...]*Expr{s.X, s.Post} {
		if p.write(";"); e != nil {
			p.write(" ")
			p.expr(e, precComma)
		}
	}
	p.write(")")
}

func (p *printer) arm(c *Stmt) {
	for i, v := range c.Values {
		if i > 0 && len(c.Values) > 4 && len(p.text) < wrapAt-20 {
			p.write(" ")
		} else if i > 0 {
			p.end()
		}
		p.keyword("case", " ")
		p.expr(v, precChoice)
		p.write(":")
	}
	if c.IsDefault {
		if len(c.Values) > 0 {
			p.end()
		}
		p.keyword("default", ":")
	}
	if !slices.ContainsFunc(c.Body, func(s *Stmt) bool { return s.Kind == Declare }) {
		p.block(c.Body)
		return
	}
	p.body(c.Body, true)
	p.end()
}
