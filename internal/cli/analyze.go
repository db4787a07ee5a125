package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"rea/internal/artifact"
	"rea/internal/catalog/native"
	"rea/internal/dotnet"
	"rea/internal/proc"
	"rea/internal/session"
)

func analyzeCommand() *cobra.Command {
	return withDetail(withTarget(command(&cobra.Command{
		Use: "analyze PATH", Short: "Say what a binary, package or application is, and where to look next", Args: cobra.ExactArgs(1),
		Example: "  rea analyze /usr/bin/git\n  rea analyze app.asar\n  rea analyze 'app.apk!/lib/arm64-v8a/libcore.so'",
	}, func(c *console, args []string) error {
		analysis, err := c.analysisFor(args[0])
		if err != nil {
			return session.ArtifactError("analyze", err)
		}
		return analysis(args[0])
	})))
}

// analysisFor picks the analysis that suits what is at path.
func (c *console) analysisFor(path string) (func(path string) error, error) {
	options, err := session.ArtifactOptions(c.flag("integrity-policy"), nil)
	if err != nil {
		return nil, err
	}
	root, err := artifact.Open(c.ctx, path, options)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	switch {
	case session.IsNative(root), c.flag("raw") == "true":
	case root.IsJavaScript(c.ctx):
		return c.analyzeJavaScript, nil
	case root.IsContainer():
		return c.inspectArtifact, nil
	}
	return c.analyzeBinary, nil // which names any other file in its refusal
}

func (c *console) analyzeBinary(path string) error {
	if err := c.openBinary(path); err != nil {
		return err
	}
	if kind, _ := dotnet.Recognise(c.session.Current().Image); kind.HasIL() {
		return c.analyzeManaged(path, nil)
	}
	return show(c, "binary_overview", struct{}{}, c.overview)
}

// facts collects the rows of a two-column table, leaving out empty ones.
type facts [][]span

func (f *facts) add(label string, values ...string) {
	if text := strings.Join(values, ", "); text != "" {
		*f = append(*f, []span{dim.text(label), plain.text(text)})
	}
}

func (c *console) overview(o *native.Overview) {
	title := []string{o.Format, o.Machine, string(o.ImageType)}
	if o.OS != nil {
		title = append(title, "for "+*o.OS)
	}
	if o.Stripped {
		title = append(title, "(stripped)")
	}
	c.line(bold.text(o.Document), plain.text(": "+strings.Join(title, " ")))
	c.table("  ", overviewFacts(o))

	c.platformSections(o.Platform)
	c.heading("Segments")
	c.table("  ", rowsOf(o.Segments, func(s native.Area) []span {
		return []span{dim.of("%s-%s", s.Start, s.End), plain.text(s.Permissions), plain.text(s.Name)}
	}))
	section(c, "Notable imports", o.NotableImports, func(g native.ImportGroup) []span {
		return []span{dim.text(g.Category), plain.text(strings.Join(g.Names, " "))}
	})
	section(c, "First exports", o.Exports, namedRow)
	ranked := func(unit string) func(native.Ranked) []span {
		return func(r native.Ranked) []span { return append(namedRow(r.Named), plain.of("%d %s", r.Count, unit)) }
	}
	section(c, "Largest functions", o.Largest, ranked("bytes"))
	section(c, "Most used functions", o.MostUsed, ranked("references"))
	section(c, "Next", o.NextSteps, func(s native.Step) []span {
		return []span{cyan.text(c.commandFor(s)), dim.text("# " + s.Why)}
	})
}

// section prints a table under a heading, unless it is empty.
func section[T any](c *console, heading string, items []T, row func(T) []span) {
	if len(items) > 0 {
		c.heading(heading)
		c.table("  ", rowsOf(items, row))
	}
}

func namedRow(n native.Named) []span { return []span{dim.text(n.Address.String()), cyan.text(n.Name)} }

func overviewFacts(o *native.Overview) (f facts) {
	var toolchains, slices []string
	for _, t := range o.Toolchains {
		toolchains = append(toolchains, strings.TrimSpace(t.Name+" "+t.Version))
	}
	for _, s := range o.Slices {
		slices = append(slices, s.Machine)
	}
	f.add("sha256", o.Artifact.SHA256)
	f.add("slices", slices...)
	f.add("built with", toolchains...)
	f.add("debug file", o.DebugFile)
	f.platformFacts(o.Platform)
	if o.EntryPoint != nil {
		f.add("entry", o.EntryPoint.String())
	}
	if o.Main != nil {
		f.add("main", o.Main.Address.String())
	}
	f.add("libraries", o.Libraries...)
	for _, state := range [...][2]string{{"yes", "protected by"}, {"partial", "in part"}, {"no", "lacks"}, {"unknown", "unknown"}} {
		var names []string
		for _, m := range o.Mitigations.Checks {
			if m.State == state[0] {
				names = append(names, m.Name)
			}
		}
		f.add(state[1], names...)
	}
	if o.Truncated {
		f.add("damage", "the file is truncated")
	}
	f.add("packing", cmp.Or(strings.Join(o.Packing.Signs, "; "), "no signs"))
	contents := fmt.Sprintf("%d strings, %d imports, %d exports", o.StringCount, o.ImportCount, o.ExportCount)
	if o.ProcedureCount != nil {
		contents = fmt.Sprintf("%d functions, %s", *o.ProcedureCount, contents)
	}
	f.add("contents", contents)
	return f
}

// commandFor words a suggested call as a command line.
func (c *console) commandFor(step native.Step) string {
	if step.Arguments["path"] != "" {
		return managedCommandFor(step)
	}
	name := map[string]string{"procedure_pseudo_code": "decompile", "procedure_callers": "xrefs", "trace_feature": "trace", "search_strings": "strings"}[step.Tool]
	words := []string{"rea", cmp.Or(name, strings.ReplaceAll(step.Tool, "_", "-")), proc.ShellWord(c.session.Current().InputPath)}
	for _, value := range step.Arguments {
		words = append(words, proc.ShellWord(value))
	}
	if c.flag("raw") == "true" {
		words = append(words, "--raw")
	}
	for _, flag := range []string{"arch", "base", "entry"} {
		if value := c.flag(flag); value != "" {
			words = append(words, "--"+flag, proc.ShellWord(value))
		}
	}
	return strings.Join(words, " ")
}
