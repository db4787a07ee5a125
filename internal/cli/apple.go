package cli

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"rea/internal/catalog/apple"
	"rea/internal/tool"
)

func appleCommands() []*cobra.Command {
	swift := typesCommand("analyze-swift-types", "swift", "List Swift types with their fields", func(c *console, in apple.ListArguments) error {
		return showEach(c, "analyze_swift_types", apple.SwiftArguments{ListArguments: in, Category: c.flag("category")}, c.swiftType)
	})
	swift.Flags().String("category", "", "only one `KIND`: classes, structs, enums, protocols or extensions")
	return []*cobra.Command{
		machoCommand("inspect-macho FILE", "macho", "Show a Mach-O file's header, libraries and segments", func(c *console, in apple.Input, _ []string) error {
			return show(c, "inspect_macho", apple.MachOArguments{Input: in, Limit: new(math.MaxInt32)}, c.macho)
		}),
		machoCommand("list-architectures FILE", "archs", "List the slices of a universal file", func(c *console, in apple.Input, _ []string) error {
			return show(c, "list_architectures", in, func(a *apple.Architectures) { c.table("", rowsOf(a.Architectures.Items, architectureRow)) })
		}),
		machoCommand("inspect-signature FILE", "signature", "Show the signer and entitlements, and whether the file was changed", func(c *console, in apple.Input, _ []string) error {
			return show(c, "inspect_signature", in, c.codeSignature)
		}),
		withDetail(withEvidenceOutput(command(&cobra.Command{
			Use: "inspect-plist FILE", Aliases: []string{"plist"}, Short: "Print a property list, binary or XML", Args: cobra.ExactArgs(1),
		}, func(c *console, args []string) error {
			return show(c, "inspect_plist", apple.PlistArguments{Path: args[0], Limit: new(math.MaxInt32), Detail: c.detail()}, func(p *apple.Plist) { c.indentedJSON("", p.Value) })
		}))),
		typesCommand("get-objc-classes", "objc", "Print Objective-C classes and categories as a header", func(c *console, in apple.ListArguments) error {
			return showEach(c, "get_objc_classes", in, func(i apple.Interface) { c.objcInterface("@interface", i) })
		}),
		typesCommand("get-objc-protocols", "protocols", "Print Objective-C protocols as a header", func(c *console, in apple.ListArguments) error {
			return showEach(c, "get_objc_protocols", in, func(i apple.Interface) { c.objcInterface("@protocol", i) })
		}),
		swift,
	}
}

// machoCommand makes a command whose first argument is a Mach-O file or a bundle. work gets the others.
func machoCommand(use, alias, short string, work func(*console, apple.Input, []string) error) *cobra.Command {
	cmd := command(&cobra.Command{Use: use, Aliases: []string{alias}, Short: short, Args: cobra.ExactArgs(1)}, func(c *console, args []string) error {
		return work(c, apple.Input{Path: args[0], Architecture: c.flag("arch")}, args[1:])
	})
	cmd.Flags().String("arch", "", "the `ARCH` of the slice of a universal file")
	return withEvidenceOutput(cmd)
}

func typesCommand(name, alias, short string, work func(*console, apple.ListArguments) error) *cobra.Command {
	cmd := machoCommand(name+" FILE [PATTERN]", alias, short, func(c *console, in apple.Input, pattern []string) error {
		return work(c, apple.ListArguments{Input: in, Pattern: strings.Join(pattern, ""), Paging: c.paging()})
	})
	cmd.Args = cobra.RangeArgs(1, 2)
	return withPaging(cmd)
}

// showEach prints the items of a tool's page, with a line between them.
func showEach[T any](c *console, name string, arguments any, write func(T)) error {
	return show(c, name, arguments, func(page tool.Page[T]) {
		for i, item := range page.Items {
			if i > 0 {
				c.line()
			}
			write(item)
		}
		c.notePage(page.Total, page.NextOffset)
	})
}

func (c *console) indentedJSON(indent string, value jsontext.Value) {
	value = value.Clone()
	_ = value.Indent(jsontext.WithIndent("  ")) // on an error it is left as it was
	for line := range strings.SplitSeq(string(value), "\n") {
		c.line(plain.text(indent + line))
	}
}

func architectureRow(a apple.Architecture) []span {
	return []span{cyan.text(a.Name), dim.of("offset %#x", a.FileOffset), plain.of("%d bytes", a.Size)}
}

func (f *facts) addIfSet(label string, value *string) {
	if value != nil {
		f.add(label, *value)
	}
}

func (c *console) macho(m *apple.MachO) {
	c.line(bold.of("Mach-O %s %s", m.Architecture, m.FileType), plain.of(": %d imports and %d exports, which --json lists", m.Imports.Total, m.Exports.Total))
	var f facts
	f.addIfSet("uuid", m.UUID)
	f.add("install name", m.InstallName)
	f.add("flags", m.Flags...)
	for _, b := range m.Builds.Items {
		parts := []string{b.Platform + " " + b.MinimumOS, "SDK " + b.SDK}
		for _, t := range b.Tools {
			parts = append(parts, t.Name+" "+t.Version)
		}
		f.add("built for", parts...)
	}
	for _, e := range m.Entrypoints.Items {
		f.add("entry", e.Address.String())
	}
	f.add("rpaths", m.SearchPaths.Items...)
	f.add("signed", strconv.FormatBool(m.Signed))
	f.add("encrypted", strconv.FormatBool(m.Encrypted))
	c.table("  ", f)
	section(c, "Architectures", m.Architectures.Items, architectureRow)
	section(c, "Libraries", m.Dependencies.Items, func(d apple.Dependency) []span {
		return []span{dim.text(d.Kind), plain.text(d.Current), cyan.text(d.Path)}
	})
	var rows facts
	for _, s := range m.Segments.Items {
		rows = append(rows, []span{cyan.text(s.Name), dim.text(s.Address.String()), plain.of("%10d", s.Size), plain.text(s.Permissions)})
		for _, part := range s.Sections.Items {
			rows = append(rows, []span{plain.text("  " + part.Name), dim.text(part.Address.String()), plain.of("%10d", part.Size)})
		}
	}
	c.factsUnder("Segments", rows)
	section(c, "Load commands", m.Commands.Items, func(l apple.LoadCommand) []span {
		return []span{dim.of("offset %#x", l.FileOffset), plain.text(l.Kind)}
	})
}

func (c *console) codeSignature(s *apple.Signature) {
	if !s.Signed {
		c.line(bold.text(s.Architecture), plain.text(": not signed"))
		return
	}
	how := "signed"
	if s.AdHoc {
		how = "signed ad hoc, by nobody"
	}
	c.line(bold.text(s.Architecture), plain.of(": %s; integrity: %s", how, s.Integrity))
	var f facts
	f.addIfSet("identifier", s.Identifier)
	f.addIfSet("team", s.Team)
	f.add("flags", s.Flags...)
	for _, name := range s.Authorities {
		f.add("authority", name)
	}
	f.addIfSet("signed at", s.SigningTime)
	f.addIfSet("timestamp", s.Timestamp)
	for i, hash := range s.CDHashes {
		f.add("cdhash", hash+" ("+s.HashAlgorithms[i]+")")
	}
	f.addIfSet("requirement", s.Requirement)
	c.table("  ", f)
	section(c, "Checks", s.Checks, func(k apple.Check) []span {
		return []span{cyan.text(k.Name), plain.text(string(k.Outcome)), dim.text(k.Detail)}
	})
	for i, value := range [...]jsontext.Value{s.Entitlements, s.EntitlementsDER} {
		if value != nil && value.Kind() != 'n' {
			c.heading([...]string{"Entitlements", "Entitlements in DER"}[i])
			c.indentedJSON("  ", value)
		}
	}
}

func addressComment(addr tool.Address) span {
	if addr == 0 {
		return span{}
	}
	return dim.of(" // %s", addr)
}

func (c *console) objcInterface(keyword string, i apple.Interface) {
	var after string
	if i.Category != "" {
		after = " (" + i.Category + ")"
	} else if i.Superclass != "" {
		after = " : " + i.Superclass
	}
	if len(i.Protocols) > 0 {
		after += " <" + strings.Join(i.Protocols, ", ") + ">"
	}
	if i.SwiftName != "" {
		c.line(dim.text("// " + i.SwiftName + ", in Swift"))
	}
	c.line(blue.text(keyword+" "), cyan.text(i.Name), plain.text(after))
	if len(i.Ivars) > 0 {
		c.line(plain.text("{"))
		for _, v := range i.Ivars {
			c.line(plain.of("    %s;", v.Declaration), dim.of(" // +%#x", v.Offset))
		}
		c.line(plain.text("}"))
	}
	for _, p := range i.Properties {
		c.line(plain.text(p.Declaration + ";"))
	}
	for n, m := range i.Methods {
		if m.Optional && (n == 0 || !i.Methods[n-1].Optional) {
			c.line(blue.text("@optional"))
		}
		c.line(plain.text(m.Declaration+";"), addressComment(m.Address))
	}
	c.line(blue.text("@end"))
}

func (c *console) swiftType(t apple.SwiftType) {
	var after string
	if t.Generic {
		after = "<...>"
	}
	if bases := strings.Trim(t.Superclass+", "+strings.Join(t.Protocols, ", "), ", "); bases != "" {
		after += ": " + bases
	}
	if len(t.Fields)+len(t.Methods) == 0 {
		c.line(blue.text(t.Kind+" "), cyan.text(t.Name), plain.text(after))
		return
	}
	c.line(blue.text(t.Kind+" "), cyan.text(t.Name), plain.text(after+" {"))
	for _, f := range t.Fields {
		c.line(plain.text("    " + swiftField(t.Kind, f)))
	}
	for _, m := range t.Methods {
		c.line(dim.text(strings.TrimRight(fmt.Sprintf("    // %s at %s %s", m.Kind, m.Address, m.Name), " ")))
	}
	c.line(plain.text("}"))
}

func swiftField(kind string, f apple.SwiftField) string {
	switch {
	case kind == "enum" && (f.Type == "" || f.Type[0] == '(' && f.Type[len(f.Type)-1] == ')'):
		return "case " + f.Name + f.Type
	case kind == "enum":
		return "case " + f.Name + "(" + f.Type + ")"
	case f.Mutable:
		return "var " + f.Name + ": " + f.Type
	}
	return "let " + f.Name + ": " + f.Type
}
