package syntax

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// frame is an open bracket, with the weight of what is unfinished inside it.
type frame struct {
	closer     byte // '`' for the braces of a template
	header     bool // the parentheses of if, for, while or with
	statement  int
	expression int
	labels     int // colons that no question mark explains
	cases      int
}

func (f *frame) weight() int { return f.statement + f.expression }

// after is what the last token allows next.
type after uint8

const (
	afterOperator after = iota // a slash starts a regular expression
	afterOperand               // a slash divides
	afterEither                // yield, await, of, ++ and --
	afterBrace                 // either; and a word starts a statement
	afterDot                   // a word is a property
	afterHeader                // if, for, while, with
	afterSemicolon
)

// reading is one way of splitting a file into tokens.
type reading struct {
	source  string
	pos     int
	frames  []frame
	outer   int // weight of all frames but the top
	last    after
	newline bool
	done    bool
	pairs   int64 // of case labels in one switch, which the parser compares
}

func (r *reading) top() *frame { return &r.frames[len(r.frames)-1] }

func (r *reading) absorb(o *reading) bool {
	same := func(a, b frame) bool { return a.closer == b.closer && a.header == b.header }
	if r.last != o.last || r.newline != o.newline || !slices.EqualFunc(r.frames, o.frames, same) {
		return false
	}
	r.outer, r.pairs = 0, max(r.pairs, o.pairs)
	for i, g := range o.frames {
		f := &r.frames[i]
		f.statement, f.expression, f.labels = max(f.statement, g.statement), max(f.expression, g.expression), max(f.labels, g.labels)
		f.cases = max(f.cases, g.cases)
		r.outer += f.weight() + level
	}
	r.outer -= r.top().weight() + level
	return true
}

// step reads one token. It ends the reading where the parser would stop too.
func (r *reading) step() (fork *reading) {
	r.skipSpace()
	if r.pos >= len(r.source) {
		r.done = true
		return nil
	}
	c, last, newline := r.source[r.pos], r.last, r.newline
	r.newline = false
	if isWordByte(c) {
		r.word(last, newline)
		return nil
	}
	f := r.top()
	if last == afterSemicolon {
		f.statement = 0
	}
	r.pos++
	r.last = afterOperator
	switch c {
	case '(':
		r.open(frame{closer: ')', header: last == afterHeader})
	case '[':
		r.open(frame{closer: ']'})
	case '{':
		r.open(frame{closer: '}'})
	case ')', ']', '}':
		r.close(c)
	case '"', '\'':
		r.quoted(c)
	case '`':
		f.expression += level
		r.template()
	case '/':
		return r.slash(last, newline)
	case ';':
		f.statement += max(0, f.labels) * level
		f.expression, f.labels, r.last = 0, 0, afterSemicolon
	case ',':
		f.statement += max(0, f.labels-1) * level
		f.expression, f.labels = 0, 0
	default:
		r.operator(c, last, newline)
	}
	return nil
}

func (r *reading) operator(c byte, last after, newline bool) {
	f, rest := r.top(), r.source[r.pos:]
	doubled := rest != "" && rest[0] == c
	switch {
	case c == '<' && strings.HasPrefix(rest, "!--"), c == '-' && newline && strings.HasPrefix(rest, "->"),
		c == '#' && r.pos == 1 && strings.HasPrefix(rest, "!"):
		r.skipLine()
		r.last = last
		return
	case c == '.' && strings.HasPrefix(rest, ".."):
		r.pos += 2
	case c == '.', c == '#':
		r.last = afterDot
	case doubled && (c == '+' || c == '-'):
		r.pos++
		r.last = afterEither
	case doubled && (c == '&' || c == '|'):
		r.pos++
		f.expression++
		return
	case c == '+' && last == afterOperand:
		f.expression++
		return
	case c == '?' && !doubled && !strings.HasPrefix(rest, "."):
		f.labels--
	case c == ':':
		f.labels++
	}
	f.expression += level
}

func (r *reading) open(f frame) {
	r.top().expression += level
	r.outer += r.top().weight() + level
	r.frames = append(r.frames, f)
}

func (r *reading) close(c byte) {
	f := *r.top()
	if f.closer != c && (f.closer != '`' || c != '}') {
		r.done = true
		return
	}
	r.frames = r.frames[:len(r.frames)-1]
	r.outer -= r.top().weight() + level
	switch {
	case f.closer == '`':
		r.top().expression -= level // substitutions are siblings
		r.template()
	case c == '}':
		r.last = afterBrace
	case !f.header:
		r.last = afterOperand
	}
}

func (r *reading) word(last after, newline bool) {
	start := r.pos
	for r.pos < len(r.source) && isWordByte(r.source[r.pos]) && r.spaceAt() == 0 {
		if strings.HasPrefix(r.source[r.pos:], `\u{`) {
			r.pos += max(0, strings.IndexByte(r.source[r.pos:min(r.pos+64, len(r.source))], '}'))
		}
		r.pos++
	}
	word, f := r.source[start:r.pos], r.top()
	r.last = afterOperand
	if word[0] >= '0' && word[0] <= '9' && last != afterDot && strings.Trim(word, "0123456789_") == "" && strings.HasPrefix(r.source[r.pos:], ".") {
		r.pos++ // the point of a number
	}
	if last == afterDot {
		return
	}
	if word == "case" {
		r.pairs += int64(f.cases)
		f.cases++
	}
	switch word {
	case "else", "while", "catch", "finally", "in", "instanceof", "extends":
	default:
		if last == afterSemicolon || last == afterBrace || newline && last == afterOperand && f.labels >= 0 || word == "case" {
			f.statement, f.expression, f.labels = 0, 0, 0
		}
	}
	switch word {
	case "if", "for", "while", "with":
		f.statement, f.expression, r.last = f.weight()+level, 0, afterHeader
	case "else", "do":
		f.statement, f.expression, f.labels, r.last = f.statement+level+max(0, f.labels)*level, 0, 0, afterOperator
	case "new", "typeof", "void", "delete", "in", "instanceof", "extends", "return", "throw", "case", "default":
		f.expression += level
		r.last = afterOperator
	case "yield", "await", "of", "class", "function", "async", "break", "continue", "debugger", "let":
		f.expression += level
		r.last = afterEither
		if last == afterHeader {
			r.last = afterHeader // for await
		}
	}
}

func (r *reading) slash(last after, newline bool) (fork *reading) {
	r.top().expression += level
	switch {
	case last == afterOperand && !newline:
		return nil
	case last == afterOperand, last == afterEither, last == afterBrace:
		divides := *r
		divides.frames = slices.Clone(r.frames)
		fork = &divides
	}
	r.last = afterOperand
	for class := false; r.pos < len(r.source); r.pos++ {
		switch c := r.source[r.pos]; {
		case c == '\\':
			r.pos++
		case c == '[', c == ']':
			class = c == '['
		case c == '/' && !class:
			r.pos++
			return fork
		case c == '\n':
			r.done = true
			return fork
		}
	}
	return fork
}

func (r *reading) quoted(quote byte) {
	r.last = afterOperand
	for ; r.pos < len(r.source); r.pos++ {
		switch r.source[r.pos] {
		case '\\':
			if r.pos++; strings.HasPrefix(r.source[r.pos:], "\r\n") {
				r.pos++
			}
		case quote:
			r.pos++
			return
		case '\n':
			r.done = true
			return
		}
	}
}

// template reads on to the end of a template, or to its next substitution.
func (r *reading) template() {
	for ; r.pos < len(r.source); r.pos++ {
		switch c := r.source[r.pos]; {
		case c == '\\':
			r.pos++
		case c == '`':
			r.pos++
			r.last = afterOperand
			return
		case c == '$' && strings.HasPrefix(r.source[r.pos:], "${"):
			r.pos += 2
			r.open(frame{closer: '`'})
			r.last = afterOperator
			return
		}
	}
}

func (r *reading) skipSpace() {
	for r.pos < len(r.source) {
		switch c, rest := r.source[r.pos], r.source[r.pos:]; {
		case c <= ' ':
			r.newline = r.newline || c == '\n' || c == '\r'
			r.pos++
		case c == '/' && strings.HasPrefix(rest, "//"):
			r.skipLine()
		case c == '/' && strings.HasPrefix(rest, "/*"):
			comment, _, _ := strings.Cut(rest[2:], "*/")
			r.newline = r.newline || strings.ContainsAny(comment, lineEnds)
			r.pos += len(comment) + 4
		case r.spaceAt() > 0:
			r.newline = r.newline || strings.ContainsAny(rest[:r.spaceAt()], lineEnds)
			r.pos += r.spaceAt()
		default:
			return
		}
	}
}

const lineEnds = "\n\r\u2028\u2029"

func (r *reading) skipLine() {
	if i := strings.IndexAny(r.source[r.pos:], lineEnds); i >= 0 {
		r.pos += i
	} else {
		r.pos = len(r.source)
	}
}

// spaceAt returns the size of the non-ASCII space at the position, or 0.
func (r *reading) spaceAt() int {
	if r.source[r.pos] < utf8.RuneSelf {
		return 0
	}
	if c, size := utf8.DecodeRuneInString(r.source[r.pos:]); unicode.IsSpace(c) || c == 0xfeff {
		return size
	}
	return 0
}

func isWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '$' || c == '\\' || c >= utf8.RuneSelf
}
