package agent

import (
	"bufio"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"rea/internal/evidence"
	"rea/internal/tool"
)

// WriteMarkdown writes a conversation as a report. The ledger is the conversation's, from [Archive.Ledger].
// bundle is the path, from the report, of the file that the caller writes that ledger to, or "".
func WriteMarkdown(w io.Writer, c *Conversation, ledger *evidence.Ledger, bundle string) error {
	out := bufio.NewWriter(w) // keeps its first error for Flush
	fmt.Fprintf(out, "# %s\n\n- Conversation: %s, %s\n- Model: %s\n", inline(c.Title), code(c.ID), c.Updated.Format(time.RFC3339), code(c.Model))
	if c.Target != nil {
		fmt.Fprintf(out, "- Target: %s, SHA-256 %s\n", code(c.Target.Path), code(c.Target.SHA256))
	}
	if records, _ := ledger.Len(); bundle != "" {
		fmt.Fprintf(out, "- Evidence: %d records in [%s](%s), which `rea inspect-evidence-bundle` verifies\n", records, code(bundle), strings.NewReplacer("(", "%28", ")", "%29").Replace((&url.URL{Path: bundle}).String()))
	}
	fmt.Fprint(out, "\nA model wrote the answers. That a cited record exists was checked; that it bears the claim out was not.\n")
	var calls []Step
	questions := 0
	for i, step := range c.Steps {
		switch step.Kind {
		case Question:
			questions++
			fmt.Fprintf(out, "\n## Question %d\n\n%s\n", questions, prose(step.Text))
			for _, path := range step.Paths {
				fmt.Fprintf(out, "\nFile: %s\n", code(path))
			}
		case Result:
			calls = append(calls, step)
		case Answered:
			writeAnswer(out, step, ledger)
		}
		if i == len(c.Steps)-1 || c.Steps[i+1].Kind == Question {
			if step.Kind != Answered {
				fmt.Fprint(out, "\nIt was not answered.\n")
			}
			writeCalls(out, calls)
			calls = nil
		}
	}
	return out.Flush()
}

func writeAnswer(out io.Writer, step Step, ledger *evidence.Ledger) {
	fmt.Fprintf(out, "\n### Answer\n\n%s\n", prose(step.Text))
	if step.Incomplete != "" {
		fmt.Fprintf(out, "\nIt may be incomplete: %s.\n", step.Incomplete)
	}
	if len(step.Citations) == 0 {
		fmt.Fprint(out, "\nIt cites no Evidence.\n")
		return
	}
	fmt.Fprint(out, "\n### Evidence cited\n\n")
	for _, citation := range step.Citations {
		record, err := ledger.Get(citation.EvidenceID)
		if err != nil {
			fmt.Fprintf(out, "- %s: **not found in the ledger**\n", code(citation.EvidenceID))
			continue
		}
		fmt.Fprintf(out, "- %s: %s %s, %s\n", code(record.ID), code(record.Operation), code(tool.Shorten(string(record.Parameters), maxArguments)), record.Confidence)
		for _, limitation := range record.Limitations {
			fmt.Fprintf(out, "  - Limitation: %s\n", inline(limitation))
		}
	}
}

const maxArguments = 300

func writeCalls(out io.Writer, calls []Step) {
	if len(calls) > 0 {
		fmt.Fprint(out, "\n### Steps\n\n")
	}
	for i, step := range calls {
		outcome := "gave"
		if step.Failed {
			outcome = "failed:"
		}
		fmt.Fprintf(out, "%d. %s %s %s %s\n", i+1, code(step.Call.Tool), code(tool.Shorten(string(step.Call.Arguments), maxArguments)), outcome, code(step.Gist()))
	}
}

// printable spells out what a terminal would act on, or what would reorder text.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\t' && (unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// fenceFor returns more backticks than text has in a row.
func fenceFor(text string, least int) string {
	run := 0
	for _, b := range []byte(text) {
		if run++; b != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func code(text string) string {
	if text = printable(text); text == "" || strings.Contains(text, "`") {
		return fenceFor(text, 1) + " " + text + " " + fenceFor(text, 1)
	}
	return "`" + text + "`"
}

// inline makes one line of text mean nothing in Markdown.
func inline(text string) string {
	return strings.NewReplacer(`\`, `\\`, "<", "&lt;", "&", "&amp;", "[", `\[`, "`", "\\`", "*", `\*`, "#", `\#`).Replace(printable(text))
}

// prose keeps a model's lists, emphasis and code, but no HTML, image, link or heading, since a target may
// have steered it. Code is fenced anew at the margin, so that no renderer can disagree about where it ends.
func prose(text string) string {
	var out []string
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i := 0; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		language := strings.TrimLeft(line, "`")
		opening := line[:len(line)-len(language)]
		if len(opening) < 3 || strings.Contains(language, "`") {
			out = append(out, proseLine(printable(lines[i])))
			continue
		}
		block := lines[i+1:]
		if end := slices.IndexFunc(block, func(line string) bool { return strings.TrimSpace(line) == opening }); end >= 0 {
			block = block[:end]
		}
		if strings.Trim(language, "abcdefghijklmnopqrstuvwxyz0123456789+") != "" {
			language = ""
		}
		fence := fenceFor(strings.Join(block, "\n"), 3)
		out = append(out, fence+language)
		for _, line := range block {
			out = append(out, printable(line))
		}
		out, i = append(out, fence), i+len(block)+1
	}
	return strings.Join(out, "\n")
}

func proseLine(line string) string {
	escape := strings.NewReplacer(`\`, `\\`, "<", "&lt;", "](", `]\(`, "]:", `]\:`, "![", `!\[`, "`", "\\`", "~~~", `\~\~\~`).Replace
	if bare := strings.TrimSpace(line); strings.HasPrefix(bare, "#") {
		return "**" + escape(strings.TrimSpace(strings.TrimLeft(bare, "#"))) + "**"
	} else if bare != "" && strings.Trim(bare, "=-") == "" {
		return "\n---" // after text, it would make a heading of that
	}
	// A bar would end a table's cell, and the code with it.
	parts := strings.Split(line, "`")
	if len(parts)%2 == 0 || strings.Contains(line, "``") || strings.Contains(line, "|") && strings.ContainsAny(line, "<]") {
		return escape(line)
	}
	for i := 0; i < len(parts); i += 2 {
		parts[i] = escape(parts[i])
	}
	return strings.Join(parts, "`")
}
