// Command reference writes docs/tools.md from the tools' declarations.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"strings"

	"rea/internal/catalog"
	"rea/internal/catalog/define"
	"rea/internal/tool"
	"rea/internal/tool/schema"
)

//go:generate go run .

const path = "../../../docs/tools.md"

func main() {
	if err := os.WriteFile(path, reference(), 0o644); err != nil {
		log.Fatal(err)
	}
}

func reference() []byte {
	var out bytes.Buffer
	out.WriteString("# Tools\n\nGenerated from the declarations by `make generate`. `rea tools --json` prints the same catalog with\n" +
		"complete schemas. [MCP](mcp.md) explains envelopes, pages and errors. A tool marked *core* is in the small catalog.\n")
	for _, family := range catalog.All().Families {
		fmt.Fprintf(&out, "\n## %s (`%s`)\n", family.Title, family.Name)
		for _, t := range family.Tools {
			describe(&out, t)
		}
	}
	out.WriteString("\n## Prompts\n\n| Prompt | Arguments | Purpose |\n|---|---|---|\n")
	for _, prompt := range catalog.Prompts() {
		var names []string
		for _, argument := range prompt.Arguments {
			if !argument.Required {
				argument.Name += "?"
			}
			names = append(names, argument.Name)
		}
		fmt.Fprintf(&out, "| `%s` | %s | %s |\n", prompt.Name, strings.Join(names, ", "), prompt.Description)
	}
	return out.Bytes()
}

func escape(text string) string { return strings.NewReplacer("|", `\|`, "<", "&lt;").Replace(text) }

func describe(out *bytes.Buffer, t *define.Tool) {
	fmt.Fprintf(out, "\n### %s\n\n%s%s\n", t.Name, escape(t.Description), traits(t))
	if arguments := t.InputSchema().Properties; len(arguments) > 0 {
		out.WriteString("\n| Argument | Type | |\n|---|---|---|\n")
		for _, argument := range arguments {
			fmt.Fprintf(out, "| `%s` | %s | %s |\n", argument.Name, escape(argument.Signature()), escape(argument.Description))
		}
	}
	envelope := map[define.Envelope]string{define.InEvidence: "Evidence", define.InResult: "Result", define.Unwrapped: "Returns"}
	fmt.Fprintf(out, "\n%s: %s\n", envelope[t.Envelope], shape(t.ValueSchema(), 2))
}

func traits(t *define.Tool) string {
	var words []string
	for _, trait := range []struct {
		has   bool
		words string
	}{
		{t.Core, "core"}, {t.Needs >= tool.NeedsTarget, "needs a target"}, {t.Effects.WritesFilesystem, "writes files"},
		{t.Effects.MayDiscardData, "may discard data"}, {t.Effects.AccessesNetwork, "uses the network"}, {t.Effects.ExecutesForeignCode, "runs foreign code"},
	} {
		if trait.has {
			words = append(words, trait.words)
		}
	}
	if words == nil {
		return ""
	}
	return " *(" + strings.Join(words, "; ") + ")*"
}

// shape names the members of a value, and those of the rows of its page.
func shape(s *schema.Schema, depth int) string {
	var parts []string
	for _, option := range s.AnyOf {
		parts = append(parts, shape(option, depth))
	}
	switch {
	case parts != nil:
		return strings.Join(parts, " or ")
	case s.Items != nil:
		return "[" + shape(s.Items, depth) + "]"
	case len(s.Properties) == 0:
		return s.Type
	}
	for _, member := range s.Properties {
		if member.Name == "items" && depth > 1 {
			member.Name += shape(member.Schema, depth-1)
		}
		parts = append(parts, member.Name)
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
