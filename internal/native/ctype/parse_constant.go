package ctype

import (
	"fmt"
	"strconv"
	"strings"
)

// constant reads an integer expression, as in an array's length or an enum's value.
func (p *parser) constant() int64 { return p.binary(1) }

func precedence(operator string) int {
	switch operator {
	case "|":
		return 1
	case "^":
		return 2
	case "&":
		return 3
	case "<<", ">>":
		return 4
	case "+", "-":
		return 5
	case "*", "/", "%":
		return 6
	}
	return 0
}

func (p *parser) binary(least int) int64 {
	a := p.operand()
	for precedence(p.token) >= least {
		start := p.start
		operator := p.next()
		b := p.binary(precedence(operator) + 1)
		if b == 0 && (operator == "/" || operator == "%") {
			p.failAt(start, "division by zero", "change the divisor")
		}
		a = apply(operator, a, b)
	}
	return a
}

func apply(operator string, a, b int64) int64 {
	switch operator {
	case "|":
		return a | b
	case "^":
		return a ^ b
	case "&":
		return a & b
	case "<<":
		return a << uint64(b)
	case ">>":
		return a >> uint64(b)
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "/":
		return a / b
	}
	return a % b
}

func (p *parser) operand() int64 {
	p.enter()
	defer p.leave()
	switch {
	case p.accept("-"):
		return -p.operand()
	case p.accept("+"):
		return p.operand()
	case p.accept("~"):
		return ^p.operand()
	case p.accept("("):
		value := p.constant()
		p.expect(")")
		return value
	case p.accept("sizeof"):
		p.expect("(")
		start := p.start
		_, t := p.declarator(p.specifiers())
		if p.expect(")"); t.Size() == 0 {
			p.failAt(start, fmt.Sprintf("the size of %s is unknown", t), "define it first")
		}
		return t.Size()
	}
	value, ok := p.literal(p.token)
	if !ok {
		p.unexpected("write a number, or the name of an enum's value")
	}
	p.next()
	return value
}

func (p *parser) literal(token string) (int64, bool) {
	switch {
	case token == "":
		return 0, false
	case isDigit(token[0]):
		n, err := strconv.ParseUint(strings.TrimRight(token, "uUlL"), 0, 64)
		return int64(n), err == nil
	case token == `'\0'`:
		return 0, true
	case token[0] == '\'':
		r, _, rest, err := strconv.UnquoteChar(token[1:], '\'')
		return int64(r), err == nil && rest == "'"
	}
	e, ok := p.scope.lookup(token)
	return e.value, ok && e.kind == constantEntry
}
