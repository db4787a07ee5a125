// Package docs_test holds the manual to the product: its links lead somewhere,
// its commands exist, and those marked to be run print what it shows.
package docs_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"rea/internal/testenv"
)

// page is what the tests need of one Markdown file.
type page struct {
	name    string // from the root of the checkout
	blocks  []block
	spans   []snippet // of code, within a sentence or a table
	links   []snippet
	anchors []string
	strays  []snippet // marks that no shell block follows
}

type snippet struct {
	at   string // file:line
	text string
}

// block is a block of shell commands.
type block struct {
	snippet
	run    *mark
	output string // what the page shows that it prints
}

// mark is the comment that has a block run: <!-- run: FIXTURE, …; skip: COMMAND, … -->.
type mark struct{ fixtures, skip []string }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pages(t *testing.T) (all []*page) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join(testenv.Root(), pattern))
		must(t, err)
		for _, path := range paths {
			source, err := os.ReadFile(path)
			must(t, err)
			all = append(all, parse(filepath.ToSlash(path[len(testenv.Root())+1:]), source))
		}
	}
	if !slices.ContainsFunc(all, func(p *page) bool { return p.name == "README.md" }) {
		t.Fatal("the README was not found")
	}
	return all
}

func parse(name string, source []byte) *page {
	p := &page{name: name}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // it returns no error
		if entering {
			p.add(n, source)
		}
		return ast.WalkContinue, nil
	})
	return p
}

func (p *page) add(n ast.Node, source []byte) {
	found := func(content string) snippet {
		return snippet{fmt.Sprintf("%s:%d", p.name, lineOf(n, source)), content}
	}
	switch n := n.(type) {
	case *ast.Heading:
		p.addAnchor(words(n, source))
	case *ast.Link:
		p.links = append(p.links, found(string(n.Destination)))
	case *ast.Image:
		p.links = append(p.links, found(string(n.Destination)))
	case *ast.CodeSpan:
		p.spans = append(p.spans, found(words(n, source)))
	case *ast.HTMLBlock:
		if script, _ := shell(n.NextSibling(), source); markOf(n, source) != nil && script == "" {
			p.strays = append(p.strays, found(lines(n, source)))
		}
	default:
		if script, output := shell(n, source); script != "" {
			if next := n.NextSibling(); language(next, source) == "text" {
				output += lines(next, source)
			}
			p.blocks = append(p.blocks, block{found(script), markOf(n.PreviousSibling(), source), output})
		}
	}
}

// addAnchor names a heading as GitHub does.
func (p *page) addAnchor(heading string) {
	slug := strings.ReplaceAll(regexp.MustCompile(`[^\pL\pN_ -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := slug
	for i := 1; slices.Contains(p.anchors, anchor); i++ {
		anchor = fmt.Sprint(slug, "-", i)
	}
	p.anchors = append(p.anchors, anchor)
}

func lineOf(n ast.Node, source []byte) int {
	for ; n != nil; n = n.Parent() {
		if n.Type() == ast.TypeBlock && n.Lines().Len() > 0 {
			return 1 + bytes.Count(source[:n.Lines().At(0).Start], []byte("\n"))
		}
	}
	return 1
}

func words(n ast.Node, source []byte) (all string) {
	if t, ok := n.(*ast.Text); ok {
		return string(t.Value(source))
	}
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		all += words(child, source)
	}
	return all
}

func lines(n ast.Node, source []byte) string { return string(n.Lines().Value(source)) }

// language is "plain" for a block of code that names none, and "" for anything else.
func language(n ast.Node, source []byte) string {
	switch n := n.(type) {
	case *ast.FencedCodeBlock:
		if name := n.Language(source); name != nil {
			return string(name)
		}
		return "plain"
	case *ast.CodeBlock:
		return "plain"
	}
	return ""
}

// shell returns the commands of a block, and the output among those of a console.
func shell(n ast.Node, source []byte) (script, output string) {
	switch language(n, source) {
	case "sh", "bash", "shell":
		return lines(n, source), ""
	case "plain":
		if strings.Contains("\n"+lines(n, source), "\nrea ") {
			return lines(n, source), ""
		}
	case "console":
		for line := range strings.Lines(lines(n, source)) {
			if command, ok := strings.CutPrefix(line, "$ "); ok || strings.HasSuffix(script, "\\\n") {
				script += command
			} else {
				output += line
			}
		}
	}
	return script, output
}

func markOf(n ast.Node, source []byte) *mark {
	if _, ok := n.(*ast.HTMLBlock); !ok {
		return nil
	}
	parts := regexp.MustCompile(`^<!-- run\b:?([^;]*?)(?:; skip:(.*))? -->`).FindStringSubmatch(lines(n, source))
	if parts == nil {
		return nil
	}
	list := func(text string) (items []string) {
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		return items
	}
	return &mark{list(parts[1]), list(parts[2])}
}
