package syntax

// expr prints e, in parentheses if it binds less tightly than least.
func (p *printer) expr(e *Expr, least int) {
	if e.precedence() < least {
		p.write("(")
		defer p.write(")")
	}
	p.at(e.Addr)
	switch e.Kind {
	case Local:
		p.variable(e.Var)
	case Global:
		p.token(GlobalToken, e.Text, e.Target)
	case Function:
		p.token(FunctionToken, e.Text, e.Target)
	case Number, Word:
		p.token(NumberToken, e.Text, 0)
	case String:
		p.token(StringToken, e.Text, e.Target)
	case Unary:
		p.write(e.Text)
		if x := e.Args[0]; e.Text == "-" && (x.Kind == Unary || x.Kind == Number) && x.Text[0] == '-' {
			p.write(" ")
		}
		p.expr(e.Args[0], precPrefix)
	case Postfix:
		p.expr(e.Args[0], precPostfix)
		p.write(e.Text)
	case Binary:
		p.binary(e)
	case Assign:
		p.expr(e.Args[0], precPrefix)
		p.write(" ")
		p.write(e.Text)
		p.write(" ")
		p.expr(e.Args[1], precAssign)
	case Choice:
		p.expr(e.Args[0], precOrOr)
		p.write(" ? ")
		p.expr(e.Args[1], precOrOr)
		p.write(" :")
		p.space(e.Args[2])
		p.expr(e.Args[2], precChoice)
	case Cast:
		p.typeName(e)
		p.expr(e.Args[0], precPrefix)
	case Call:
		p.expr(e.Args[0], precPostfix)
		p.list("(", e.Args[1:], ")")
	case Index:
		p.expr(e.Args[0], precPostfix)
		p.list("[", e.Args[1:], "]")
	case Member, Arrow:
		if p.expr(e.Args[0], precPostfix); e.Kind == Arrow {
			p.write("->")
		} else {
			p.write(".")
		}
		p.token(FieldToken, e.Text, 0)
	case Compound:
		p.typeName(e)
		p.list("{", e.Args, "}")
	}
}

func (p *printer) typeName(e *Expr) {
	p.write("(")
	p.token(TypeToken, e.Type.String(), 0)
	p.write(")")
}

func (p *printer) list(open string, list []*Expr, closing string) {
	p.write(open)
	for i, e := range list {
		if i > 0 {
			p.write(",")
			p.space(e)
		}
		p.expr(e, precAssign)
	}
	p.write(closing)
}

func (p *printer) binary(e *Expr) {
	level := e.precedence()
	p.expr(e.Args[0], unambiguous(e, e.Args[0], level))
	if level != precComma {
		p.write(" ")
	}
	p.write(e.Text)
	if level <= precAndAnd || (level == precSum || level == precOr || level == precXor) && len(p.text) > wrapAt-20 && len(e.Args[1].Args) > 0 {
		p.space(e.Args[1])
	} else {
		p.write(" ")
	}
	p.expr(e.Args[1], unambiguous(e, e.Args[1], level+1))
}

// unambiguous raises the level where C's precedence is commonly misread, so that parentheses are printed.
func unambiguous(e, operand *Expr, least int) int {
	if operand.Kind != Binary || operand.Text == e.Text && !e.IsCondition() {
		return least
	}
	switch level, inner := e.precedence(), operand.precedence(); {
	case level == precOrOr && inner == precAndAnd, level <= precAndAnd && level > precComma && inner >= precOr && inner <= precAnd,
		level >= precOr && level <= precAnd, level == precShift,
		(level == precEquality || level == precOrder) && inner <= precOrder:
		return precPrefix
	}
	return least
}
