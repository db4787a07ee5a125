package cli

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"
)

// style is the parameter of an ANSI colour sequence.
type style string

const (
	plain   style = ""
	bold    style = "1"
	dim     style = "2"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	blue    style = "34"
	magenta style = "35"
	cyan    style = "36"
)

// span is text in one style. Text from a target reaches the output only as a span, which escapes it.
type span struct {
	text  string
	style style
}

func (s style) of(format string, args ...any) span { return span{fmt.Sprintf(format, args...), s} }

func (s style) text(text string) span { return span{text, s} }

// printer writes for people, or JSON for programs.
type printer struct {
	*bufio.Writer
	terminal, colour bool
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

func newPrinter(f *os.File) *printer {
	terminal := isTerminal(f)
	return &printer{bufio.NewWriterSize(f, 64<<10), terminal, terminal && os.Getenv("NO_COLOR") == ""}
}

// put writes text as it is. The writer keeps its first error for Flush.
func (p *printer) put(text string) { _, _ = p.WriteString(text) }

func (p *printer) write(s span) {
	if p.colour && s.style != plain && s.text != "" {
		p.put("\x1b[" + string(s.style) + "m" + safe(s.text) + "\x1b[0m")
	} else {
		p.put(safe(s.text))
	}
}

func (p *printer) line(spans ...span) {
	for _, s := range spans {
		p.write(s)
	}
	p.put("\n")
}

func (p *printer) heading(text string) {
	p.line()
	p.line(bold.text(text))
}

// maxColumn is the widest that a column is padded to; a longer cell pushes its own row out.
const maxColumn = 48

// table aligns rows of cells in columns, after indent.
func (p *printer) table(indent string, rows [][]span) {
	var widths []int
	width := func(s span) int { return utf8.RuneCountInString(safe(s.text)) }
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(width(cell), maxColumn))
		}
	}
	for _, row := range rows {
		for len(row) > 0 && row[len(row)-1].text == "" {
			row = row[:len(row)-1]
		}
		p.put(indent)
		for i, cell := range row {
			if p.write(cell); i < len(row)-1 && widths[i] > 0 {
				p.put(strings.Repeat(" ", max(0, widths[i]-width(cell))+2))
			}
		}
		p.put("\n")
	}
}

// rowsOf makes a row of each item.
func rowsOf[T any](items []T, row func(T) []span) [][]span {
	rows := make([][]span, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return rows
}

// json writes a value: indented on a terminal, and otherwise on one line.
func (p *printer) json(value jsontext.Value) {
	if p.terminal {
		value = value.Clone()
		_ = value.Indent(jsontext.WithIndent("  ")) // on an error it is left as it was
	}
	// JSON allows some characters that a terminal acts on. They only occur within strings.
	start := 0
	for i := 0; i < len(value); i++ {
		if value[i] < 0x7f || !utf8.RuneStart(value[i]) {
			continue
		}
		if r, size := utf8.DecodeRune(value[i:]); unsafeRune(r) {
			fmt.Fprintf(p, `%s\u%04x`, []byte(value[start:i]), r)
			start = i + size
		}
	}
	_, _ = p.Write(value[start:])
	p.put("\n")
}

// unsafeRune reports whether a terminal would act on r, or reorder the text around it.
func unsafeRune(r rune) bool {
	return r < ' ' || r >= 0x7f && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029')
}

// safe writes control characters, and bytes that are not UTF-8, as escapes.
func safe(text string) string {
	if strings.IndexFunc(text, unsafeRune) < 0 && utf8.ValidString(text) {
		return text
	}
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unsafeRune(r) || r == utf8.RuneError && size == 1 {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			b.WriteString(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}

// safeLines is safe for our own text of several lines.
func safeLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(strings.TrimSpace(text), "\t", "  "), "\n")
	for i := range lines {
		lines[i] = safe(lines[i])
	}
	return strings.Join(lines, "\n")
}
