package external

import (
	"cmp"
	"slices"
	"strings"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/syntax"
	"rea/internal/native/program"
	"rea/internal/tool"
)

const (
	keywords  = " break case const continue default do else enum extern for goto if return sizeof static struct switch typedef union volatile while "
	typeWords = " bool byte char code double float int long short signed uchar uint ulong unsigned ushort void int8_t int16_t int32_t int64_t "
)

// marker finds the tokens of an engine's C, and writes the analyst's names in place of the engine's.
type marker struct {
	tables    *tables
	given     map[uint64]string
	variables map[string]syntax.TokenKind
	// used has the names of what the function refers to, by their first word and longest first.
	// They settle which of several things with one name is meant, and may hold any character.
	used      map[string][]program.Name
	targets   map[uint64]bool
	inComment bool
	gotos     int
}

func (e *Engine) newMarker(fn *program.Summary, rows []row, given map[uint64]string) *marker {
	m := &marker{tables: e.tables.Load(), given: given, variables: map[string]syntax.TokenKind{}, used: map[string][]program.Name{}, targets: map[uint64]bool{}}
	for _, r := range rows {
		switch r.Row {
		case "parameter":
			m.variables[r.Text] = syntax.ParameterToken
		case "local":
			m.variables[r.Text] = syntax.VariableToken
		}
	}
	for _, ref := range append([]program.Ref{{To: fn.Entry}}, outgoing(m.tables.Analysis, fn)...) {
		if m.targets[ref.To] {
			continue
		}
		m.targets[ref.To] = true
		name := e.NameAt(ref.To)
		// A decompiler leaves out the scopes that go without saying.
		for ok := name != ""; ok; _, name, ok = strings.Cut(name, "::") {
			first := name[:wordLength(name)]
			m.used[first] = append(m.used[first], program.Name{Addr: ref.To, Name: name})
		}
	}
	for _, names := range m.used {
		slices.SortStableFunc(names, func(x, y program.Name) int { return cmp.Compare(len(y.Name), len(x.Name)) })
	}
	return m
}

func (m *marker) line(text string) (line syntax.Line) {
	var out strings.Builder
	for at := 0; at < len(text); {
		length, token := m.next(text[:at], text[at:])
		shown := text[at : at+length]
		if name := m.given[token.Target]; name != "" && token.Target != 0 {
			if shown = ctype.Identifier(name); token.Kind == syntax.NumberToken {
				shown, token.Kind = "&"+shown, syntax.GlobalToken
			}
		}
		if token.Kind != "" {
			token.Start, token.End = out.Len(), out.Len()+len(shown)
			line.Tokens = append(line.Tokens, token)
		}
		out.WriteString(shown)
		at += length
	}
	line.Text = out.String()
	return line
}

// next returns the length and the meaning of what rest starts with.
func (m *marker) next(before, rest string) (int, syntax.Token) {
	switch c := rest[0]; {
	case m.inComment || strings.HasPrefix(rest, "/*"):
		_, after, closed := strings.Cut(rest, "*/")
		m.inComment = !closed
		return len(rest) - len(after), syntax.Token{Kind: syntax.CommentToken}
	case strings.HasPrefix(rest, "//"):
		return len(rest), syntax.Token{Kind: syntax.CommentToken}
	case c == '"' || c == '\'':
		return quotedLength(rest), syntax.Token{Kind: syntax.StringToken}
	case c >= '0' && c <= '9':
		n, token := wordLength(rest), syntax.Token{Kind: syntax.NumberToken}
		if addr, ok := tool.ParseAddress(rest[:n]); ok && m.targets[addr] {
			token.Target = addr
		}
		return n, token
	case wordLength(rest) == 0:
		return 1, syntax.Token{}
	case strings.HasSuffix(before, ".") || strings.HasSuffix(before, "->"):
		return wordLength(rest), syntax.Token{Kind: syntax.FieldToken}
	}
	return m.word(rest)
}

func (m *marker) word(rest string) (int, syntax.Token) {
	word := rest[:wordLength(rest)]
	if kind, ok := m.variables[word]; ok {
		return len(word), syntax.Token{Kind: kind}
	}
	if strings.Contains(keywords, " "+word+" ") {
		if word == "goto" {
			m.gotos++
		}
		return len(word), syntax.Token{Kind: syntax.KeywordToken}
	}
	if strings.Contains(typeWords, " "+word+" ") || strings.TrimRight(word, "0123456789") == "undefined" {
		return len(word), syntax.Token{Kind: syntax.TypeToken}
	}
	for _, n := range m.used[word] {
		if after, ok := strings.CutPrefix(rest, n.Name); ok && wordLength(after) == 0 && !strings.HasPrefix(after, "::") {
			return len(n.Name), m.symbol(n.Addr)
		}
	}
	if found := m.tables.byName[word]; len(found) == 1 && !strings.HasPrefix(rest[len(word):], "::") {
		return len(word), m.symbol(found[0])
	}
	return len(word), syntax.Token{}
}

func (m *marker) symbol(addr uint64) syntax.Token {
	if m.tables.FunctionAt(addr) != nil {
		return syntax.Token{Kind: syntax.FunctionToken, Target: addr}
	}
	if m.tables.Containing(addr) != nil {
		return syntax.Token{Kind: syntax.LabelToken, Target: addr}
	}
	return syntax.Token{Kind: syntax.GlobalToken, Target: addr}
}

// wordLength returns the length of the identifier or number that text starts with.
func wordLength(text string) int {
	for i := range len(text) {
		if c := text[i]; c != '_' && c != '$' && c < 0x80 && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z') {
			return i
		}
	}
	return len(text)
}

func quotedLength(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0]:
			return i + 1
		}
	}
	return len(text)
}
