package syntax

import (
	"slices"
	"strings"

	"rea/internal/native/ctype"
)

// TokenKind is what a token is, for highlighting.
type TokenKind string

// The kinds of token. Operators and punctuation have none.
const (
	KeywordToken   TokenKind = "keyword"
	TypeToken      TokenKind = "type"
	ParameterToken TokenKind = "parameter"
	VariableToken  TokenKind = "variable"
	GlobalToken    TokenKind = "global"
	FunctionToken  TokenKind = "function"
	FieldToken     TokenKind = "field"
	NumberToken    TokenKind = "number"
	StringToken    TokenKind = "string"
	LabelToken     TokenKind = "label"
	CommentToken   TokenKind = "comment"
)

// Token is a stretch of a line, from byte Start up to End.
type Token struct {
	Start, End int
	Kind       TokenKind
	Target     uint64 // the address of a function, global or string, or 0
}

// Line is one line of C.
type Line struct {
	Text      string
	Addresses []uint64 // of the instructions that it comes from, in order
	Tokens    []Token
}

// Definition is a function.
type Definition struct {
	Name     string
	Entry    uint64
	Result   *ctype.Type
	Params   []*Var
	Variadic bool
	Body     []*Stmt
}

const (
	indentation = "    "
	// maxIndent keeps the text of deeply nested code from growing as the square of its depth.
	maxIndent = 32
	// wrapAt is the column past which a condition or a list of arguments goes on in a new line.
	wrapAt = 100
)

type printer struct {
	lines   []Line
	text    []byte
	tokens  []Token
	addrs   []uint64
	depth   int
	inCases int
	// The lines share the memory for their lists.
	allTokens []Token
	allAddrs  []uint64
}

// Type returns the function's type.
func (d *Definition) Type() *ctype.Type {
	t := ctype.FuncOf(d.Result)
	for _, v := range d.Params {
		t.Params = append(t.Params, ctype.Param{Name: v.Name, Type: v.Type})
	}
	t.Variadic = d.Variadic
	return t
}

// Lines prints the function.
func (d *Definition) Lines() []Line {
	statements := Length(d.Body, 1<<20)
	p := printer{lines: make([]Line, 0, statements+statements/3+4), text: make([]byte, 0, 128), tokens: make([]Token, 0, 16), addrs: make([]uint64, 0, 8)}
	p.at(d.Entry)
	p.signature(d)
	p.end()
	p.write("{")
	p.block(d.Body)
	p.write("}")
	p.end()
	return p.lines
}

// String prints an expression on one line.
func (e *Expr) String() string {
	p := printer{depth: -1}
	p.expr(e, precComma)
	return string(p.text)
}

// Comment returns a line that holds a comment, indented like another. No text can end the comment early.
func Comment(text, like string) Line {
	indent := like[:len(like)-len(strings.TrimLeft(like, " "))]
	text = strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0x7f && r < 0xa0 {
			return ' '
		}
		return r
	}, text)
	if text = strings.TrimSpace(text); strings.HasSuffix(text, `\`) || strings.HasSuffix(text, "??/") {
		text += "."
	}
	line := strings.TrimRight(indent+"// "+text, " ")
	return Line{Text: line, Tokens: []Token{{Start: len(indent), End: len(line), Kind: CommentToken}}}
}

func (p *printer) write(text string) {
	if len(p.text) == 0 {
		for range min(p.depth, maxIndent) {
			p.text = append(p.text, indentation...)
		}
	}
	p.text = append(p.text, text...)
}

func (p *printer) token(kind TokenKind, text string, target uint64) {
	p.write(text)
	p.tokens = append(p.tokens, Token{len(p.text) - len(text), len(p.text), kind, target})
}

func (p *printer) keyword(word, after string) {
	p.token(KeywordToken, word, 0)
	p.write(after)
}

func (p *printer) at(addr uint64) {
	if addr != 0 {
		p.addrs = append(p.addrs, addr)
	}
}

func (p *printer) end() {
	slices.Sort(p.addrs)
	p.lines = append(p.lines, Line{string(p.text), keep(&p.allAddrs, slices.Compact(p.addrs)), keep(&p.allTokens, p.tokens)})
	p.text, p.tokens, p.addrs = p.text[:0], p.tokens[:0], p.addrs[:0]
}

func keep[T any](store *[]T, list []T) []T {
	if len(list) > cap(*store)-len(*store) {
		*store = make([]T, 0, max(len(list), min(2*cap(*store), 256), 32))
	}
	*store = append(*store, list...)
	return slices.Clip((*store)[len(*store)-len(list):])
}

// space writes a space, or starts a continuation line when what comes next would pass the margin.
func (p *printer) space(next *Expr) {
	if p.depth < 0 || len(p.text)+3*min(next.Size(), 12) < wrapAt+len(indentation)*min(p.depth, maxIndent)/2 {
		p.write(" ")
		return
	}
	p.end()
	p.write(indentation + indentation)
}

// marker stands for the name while a declarator is spelt.
const marker = "\x00"

func (p *printer) declarator(t *ctype.Type, name func()) {
	before, after, _ := strings.Cut(t.Declare(marker), marker)
	words := strings.TrimRight(before, " *(")
	p.token(TypeToken, words, 0)
	p.write(before[len(words):])
	name()
	p.write(after)
}

func (p *printer) variable(v *Var) {
	if v.IsParam {
		p.token(ParameterToken, v.Name, 0)
	} else {
		p.token(VariableToken, v.Name, 0)
	}
}

func (p *printer) signature(d *Definition) {
	p.declarator(d.Result, func() {
		p.token(FunctionToken, d.Name, d.Entry)
		p.write("(")
		for i, v := range d.Params {
			if i > 0 {
				p.write(", ")
			}
			p.declarator(v.Type, func() { p.variable(v) })
		}
		if len(d.Params) == 0 {
			p.token(TypeToken, "void", 0)
		} else if d.Variadic {
			p.write(", ...")
		}
		p.write(")")
	})
}

// block ends the line that opens a block, and prints what is in it.
func (p *printer) block(list []*Stmt) {
	p.end()
	p.depth++
	for i := 0; i < len(list); i++ {
		switch s := list[i]; {
		case s.Kind == Labelled:
			p.label(s, i+1 == len(list) || list[i+1].Kind == Declare)
		case s.Kind == Declare && s.X == nil:
			i += p.declarations(list[i:]) - 1
		default:
			p.stmt(s)
		}
	}
	p.depth--
}

// declarations prints, on one line, the first variables of the list that have the same plain type, and returns how many.
func (p *printer) declarations(list []*Stmt) (n int) {
	t := list[0].Var.Type
	before, after, _ := strings.Cut(t.Declare(marker), marker)
	p.simple(list[0])
	for n = 1; after == "" && n < len(list) && len(p.text) < wrapAt-20; n++ {
		if s := list[n]; s.Kind != Declare || s.X != nil || s.Var.Type.String() != t.String() {
			break
		}
		p.write(", " + before[len(strings.TrimRight(before, "*")):])
		p.variable(list[n].Var)
	}
	p.write(";")
	p.end()
	return n
}

func (p *printer) label(s *Stmt, needsStatement bool) {
	depth := p.depth
	p.depth = 0
	p.token(LabelToken, s.Label.Name, 0)
	if p.write(":"); needsStatement {
		p.write(";")
	}
	p.end()
	p.depth = depth
}

// body prints what a loop or an if controls, with braces unless it is one simple statement.
// It reports whether it left a closing brace on the current line.
func (p *printer) body(list []*Stmt, braces bool) bool {
	if !braces && isSimple(list) {
		p.block(list)
		return false
	}
	p.write(" {")
	p.block(list)
	p.write("}")
	return true
}

func isSimple(list []*Stmt) bool {
	return len(list) == 1 && (list[0].Kind == Do || list[0].Kind >= Break && list[0].Kind != Labelled)
}
