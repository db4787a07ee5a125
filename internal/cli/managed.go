package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"rea/internal/catalog/managed"
	"rea/internal/catalog/native"
	"rea/internal/dotnet"
	"rea/internal/proc"
	"rea/internal/tool"
)

func managedCommands() []*cobra.Command {
	commands := []*cobra.Command{managedArtifactCommand(), managedMembersCommand(), managedMethodCommand(), managedBoundariesCommand(), managedCompareCommand(), managedGraphCommand()}
	for _, cmd := range commands {
		withEvidenceOutput(cmd).Flags().String("assembly", "", "in a single-file bundle, read the assembly called `NAME` (default the program's own)")
	}
	return commands
}

func (c *console) managedFile(path string) managed.FileArguments {
	return managed.FileArguments{Path: path, Assembly: c.flag("assembly")}
}

func (c *console) managedMatching() managed.Matching {
	in := c.searching("")
	return managed.Matching{Mode: in.Mode, CaseSensitive: in.CaseSensitive}
}

// argumentAt returns an argument that may be left out.
func argumentAt(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

func managedArtifactCommand() *cobra.Command {
	return withDetail(command(&cobra.Command{
		Use: "inspect-managed-artifact FILE", Short: "Say what a .NET file is: identity, references and resources", Args: cobra.ExactArgs(1),
	}, func(c *console, args []string) error { return c.analyzeManaged(args[0], c.paging().Limit) }))
}

func (c *console) analyzeManaged(path string, limit *int) error {
	return show(c, managed.InspectArtifact, managed.ArtifactArguments{FileArguments: c.managedFile(path), Limit: limit, Detail: c.detail()}, func(a *managed.Artifact) {
		c.line(bold.text(a.Document), plain.of(": .NET, %s (%s)", a.Kind, a.Format))
		c.table("  ", managedFacts(a))
		if a.Bundle != nil {
			section(c, "Bundled files", a.Bundle.Files, func(f dotnet.BundledFile) []span {
				return []span{cyan.text(f.Path), dim.text(f.Type), plain.of("%d bytes", f.Size), dim.of("at offset %#x", f.Offset)}
			})
		}
		if a.Manifest != nil {
			c.managedManifest(a.Manifest)
		}
		section(c, "Next", a.NextSteps, func(s native.Step) []span { return []span{cyan.text(managedCommandFor(s)), dim.text("# " + s.Why)} })
	})
}

func managedFacts(a *managed.Artifact) (f facts) {
	f.add("sha256", a.Artifact.SHA256)
	if a.Kind != dotnet.ILOnly {
		f.add("because", a.Reason)
	}
	m := a.Manifest
	if m == nil {
		return f
	}
	if id := m.Identity; id != nil {
		f.add("assembly", fmt.Sprintf("%s, Version=%s, Culture=%s, PublicKeyToken=%s", id.Name, id.Version, cmp.Or(id.Culture, "neutral"), cmp.Or(id.PublicKeyToken, "null")))
	}
	f.add("module", m.Module, "MVID "+m.MVID)
	if m.TargetFramework != nil {
		f.add("framework", *m.TargetFramework)
	} else {
		f.add("framework", "not stated; built against "+cmp.Or(m.CoreLibrary, "runtime "+m.RuntimeVersion))
	}
	f.add("platform", m.Platform)
	if m.EntryPoint != nil {
		f.add("entry", m.EntryPoint.Name)
	}
	f.add("debug file", m.DebugFile)
	f.add("native libraries", m.NativeLibraries...)
	f.add("obfuscation", cmp.Or(strings.Join(m.Obfuscation, "; "), "no signs"))
	f.add("contents", fmt.Sprintf("%d types, %d methods, %d fields, %d P/Invokes", m.Counts.Types, m.Counts.Methods, m.Counts.Fields, m.Counts.PInvokes))
	if m.Counts.Forwarded > 0 {
		f.add("forwards", fmt.Sprintf("%d types to other files", m.Counts.Forwarded))
	}
	return f
}

func (c *console) managedManifest(m *dotnet.Manifest) {
	section(c, "References", m.References, func(r dotnet.Identity) []span {
		return []span{cyan.text(r.Name), plain.text(r.Version), dim.text(r.PublicKeyToken)}
	})
	section(c, "Resources", m.Resources, func(r dotnet.Resource) []span {
		if r.Outside != "" {
			return []span{cyan.text(r.Name), plain.text("in " + r.Outside)}
		}
		return []span{cyan.text(r.Name), plain.of("%d bytes", r.Size), dim.of("at offset %#x", r.Offset), dim.text(r.Content)}
	})
	section(c, "Attributes", m.Attributes, func(text string) []span { return []span{plain.text(text)} })
	section(c, "Namespaces", m.Namespaces, func(n dotnet.Namespace) []span {
		return []span{plain.of("%5d", n.Types), cyan.text(cmp.Or(n.Name, "(global)"))}
	})
}

// managedCommandFor words a suggested call of a managed tool as a command line.
func managedCommandFor(step native.Step) string {
	name, last := strings.ReplaceAll(step.Tool, "_", "-"), ""
	switch {
	case step.Tool == "open_binary":
		name = "functions"
	case step.Arguments["method"] != "":
		name, last = "il", " "+proc.ShellWord(step.Arguments["method"])
	case step.Tool == managed.InspectMembers:
		name = "members"
	case step.Tool == managed.InspectBoundaries:
		name = "pinvokes"
	}
	for _, flag := range [...]string{"uses", "assembly"} {
		if value := step.Arguments[flag]; value != "" {
			last += " --" + flag + " " + proc.ShellWord(value)
		}
	}
	return "rea " + name + " " + proc.ShellWord(step.Arguments["path"]) + last
}

func managedMembersCommand() *cobra.Command {
	cmd := withPattern(command(&cobra.Command{
		Use: "inspect-managed-members FILE [PATTERN]", Aliases: []string{"members"}, Short: "List or search types and members (also: members)", Args: cobra.RangeArgs(1, 2),
		Example: "  rea members App.dll --kind type\n  rea members App.dll License\n  rea members App.dll --uses 'trial has expired'\n  rea members App.dll --uses Process::Start",
	}, func(c *console, args []string) error {
		in := managed.MembersArguments{FileArguments: c.managedFile(args[0]), Method: c.flag("method"), Paging: c.paging(), Detail: c.detail()}
		in.Selection = managed.Selection{Pattern: argumentAt(args, 1), Uses: c.flag("uses"), Kind: c.flag("kind"), Matching: c.managedMatching()}
		return show(c, managed.InspectMembers, in, c.managedMembers)
	}))
	cmd.Flags().String("uses", "", "keep the methods whose IL uses a string, member or type that holds `TEXT`")
	cmd.Flags().String("kind", "", "keep one `KIND`: type, method, field, property or event")
	cmd.Flags().String("method", "", "print the IL, callers and callees of `METHOD`, as rea il does")
	return cmd
}

func managedMethodCommand() *cobra.Command {
	return withPaging(command(&cobra.Command{
		Use: "il FILE METHOD", Short: "Print a method's IL, callers and callees", Args: cobra.ExactArgs(2),
		Example: "  rea il App.dll Program.Main\n  rea il App.dll 'Parser::Read(string, int32)'\n  rea il App.dll 0x06000012",
	}, func(c *console, args []string) error {
		if args[1] == "" {
			return usagef("METHOD is empty")
		}
		return show(c, managed.InspectMembers, managed.MembersArguments{FileArguments: c.managedFile(args[0]), Method: args[1], Paging: c.paging()}, c.managedMembers)
	}))
}

func (c *console) managedMembers(page *managed.Members) {
	current := ""
	for _, m := range page.Items {
		indent, colour := "    ", plain
		if m.Kind == "type" {
			current, indent, colour = m.Name, "  ", bold
		} else if m.DeclaringType != current {
			current = m.DeclaringType
			c.line(plain.text("            "), cyan.text(cmp.Or(current, "(no type)")))
		}
		for _, attribute := range m.Attributes {
			c.line(plain.text("          "+indent), dim.text("["+attribute+"]"))
		}
		value := m.Value
		if m.DataSize > 0 {
			value = fmt.Sprintf("%d bytes: %s", m.DataSize, tool.Shorten(m.DataHex, 64))
		}
		if value != "" {
			value = " = " + value
		}
		c.line(dim.text(m.Token.String()+indent), colour.text(m.Signature), green.text(value))
		for _, use := range m.Uses {
			c.line(dim.text("                uses "), green.text(use))
		}
		if m.Problem != "" {
			c.line(plain.text("                "), red.text(m.Problem))
		}
	}
	if c.notePage(page.Total, page.NextOffset); page.Method != nil {
		c.managedMethod(page.Method)
	}
}

func (c *console) managedMethod(m *managed.Method) {
	if c.line(); m.IL.Total == 0 {
		c.line(dim.text("  // no IL"))
	}
	for _, local := range m.Locals {
		c.line(dim.text("  .local "), plain.text(local))
	}
	for _, handler := range m.Handlers {
		c.line(magenta.text("  " + handler))
	}
	for _, line := range m.IL.Items {
		label, rest, _ := strings.Cut(line, " ")
		opcode, operand, _ := strings.Cut(rest, " ")
		colour, padding := plain, ""
		if opcode == "ldstr" {
			colour = green
		} else if strings.HasPrefix(operand, " //") {
			colour, operand = dim, operand[1:]
		}
		if operand != "" {
			padding = strings.Repeat(" ", max(1, 11-len(opcode)))
		}
		c.line(dim.text("  "+label+" "), blue.text(opcode+padding), colour.text(operand))
	}
	if m.StateMachine != nil {
		c.heading("Its work is done in")
		c.line(dim.of("  %s  ", m.StateMachine.Token), cyan.text(m.StateMachine.Name))
	}
	section(c, "Callers", m.Callers.Items, managedCallRow)
	section(c, "Callees", m.Callees.Items, managedCallRow)
	if next := cmp.Or(m.IL.NextOffset, m.Callers.NextOffset, m.Callees.NextOffset); next != nil {
		c.notes(fmt.Sprintf("there are %d instructions, %d callers and %d callees; continue with --offset %d", m.IL.Total, m.Callers.Total, m.Callees.Total, *next))
	}
}

func managedCallRow(call dotnet.Call) []span {
	note := call.Opcode + " at " + call.At
	if call.Count > 1 {
		note += fmt.Sprintf(" and %d more", call.Count-1)
	}
	if call.Through != "" {
		note += ", through " + call.Through
	}
	if call.Assembly != "" {
		call.Name = "[" + call.Assembly + "]" + call.Name
	}
	return []span{dim.text(call.Token.String()), cyan.text(call.Name), dim.text(note)}
}

func managedBoundariesCommand() *cobra.Command {
	return withPattern(command(&cobra.Command{
		Use: "inspect-managed-native-boundaries FILE [PATTERN]", Aliases: []string{"pinvokes"}, Short: "List P/Invokes and other ways into native code (also: pinvokes)", Args: cobra.RangeArgs(1, 2),
	}, func(c *console, args []string) error {
		in := managed.BoundariesArguments{FileArguments: c.managedFile(args[0]), Pattern: argumentAt(args, 1), Matching: c.managedMatching(), Paging: c.paging(), Detail: c.detail()}
		return show(c, managed.InspectBoundaries, in, func(page *managed.Boundaries) {
			for _, b := range page.Items {
				c.managedBoundary(b)
			}
			c.notePage(page.Total, page.NextOffset)
		})
	}))
}

func (c *console) managedBoundary(b dotnet.Boundary) {
	target, manner := cmp.Or(b.Address, b.GUID, b.Through, b.EntryPoint), b.CallingConvention+" "+b.CharacterSet
	if b.Library != "" {
		target = b.Library + "!" + b.EntryPoint
	}
	if b.SetLastError {
		manner += " lasterr"
	}
	c.table("", [][]span{{dim.text(b.Token.String()), yellow.text(b.Kind), bold.text(target), cyan.text(b.Name), dim.text(strings.Join(strings.Fields(manner), " "))}})
	c.line(plain.text("            " + b.Signature))
	for _, caller := range b.Callers {
		c.line(dim.text("            called by "), plain.text(caller.Name))
	}
	if more := b.CallerCount - len(b.Callers); more > 0 {
		c.line(dim.of("            and by %d more", more))
	}
}

func managedCompareCommand() *cobra.Command {
	return withPattern(command(&cobra.Command{
		Use: "compare-managed-members OLD NEW [PATTERN]", Short: "Show the members and IL that differ between two builds", Args: cobra.RangeArgs(2, 3),
	}, func(c *console, args []string) error { return c.compareManaged(args, c.flag("assembly")) }))
}

func (c *console) compareManaged(args []string, assembly string) error {
	in := managed.CompareArguments{
		LeftPath: args[0], RightPath: args[1], Assembly: assembly, Pattern: argumentAt(args, 2),
		Matching: c.managedMatching(), Paging: c.paging(), Detail: c.detail(),
	}
	return show(c, managed.CompareMembers, in, c.managedComparison)
}

func (c *console) managedComparison(r *managed.Comparison) {
	s := r.Summary
	c.line(plain.of("%d changed, %d added, %d removed, %d unknown, %d unchanged (%d of them renumbered)", s.Changed, s.Added, s.Removed, s.Unknown, s.Unchanged, s.Renumbered))
	for _, name := range r.RemovedReferences {
		c.line(red.text("- reference " + name))
	}
	for _, name := range r.AddedReferences {
		c.line(green.text("+ reference " + name))
	}
	var previous dotnet.Change
	for _, change := range r.Items {
		title := change.Status + " " + change.Kind + " " + change.Name
		if change.Aspects == nil || c.flag("list") == "true" {
			if previous.Aspects != nil && c.flag("list") != "true" {
				c.line()
			}
			c.line(map[string]style{"added": green, "removed": red, "changed": yellow}[change.Status].text(title))
			previous = change
			continue
		}
		c.heading(title)
		previous = change
		for line := range strings.Lines(change.Diff) {
			c.line(map[byte]style{'+': green, '-': red, '@': dim}[line[0]].text(strings.TrimSuffix(line, "\n")))
		}
	}
	if r.NextOffset != nil {
		c.notePage(r.Total, r.NextOffset)
	}
}

func managedGraphCommand() *cobra.Command {
	return withDetail(command(&cobra.Command{
		Use: "project-managed-application-graph FILE|REQUEST", Short: "Print an assembly as an application graph, in JSON", Args: cobra.ExactArgs(1), Annotations: printsJSON(),
		Long: "Print an assembly as an application graph, which trace-application-feature and compare-application-versions read.\nA request is a JSON object, a .json file that holds one, or - for stdin.",
	}, func(c *console, args []string) error {
		if args[0] == "-" || strings.HasSuffix(args[0], ".json") || strings.HasPrefix(strings.TrimSpace(args[0]), "{") {
			return c.callJSON(managed.ProjectGraph, args)
		}
		in, err := c.managedProjection(args[0])
		if err != nil {
			return err
		}
		in.Detail = c.detail()
		return show(c, managed.ProjectGraph, in, func(*managed.Projection) {})
	}))
}
