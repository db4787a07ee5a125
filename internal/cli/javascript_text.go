package cli

import (
	"cmp"
	"fmt"
	"strings"

	js "rea/internal/catalog/javascript"
	"rea/internal/javascript"
	"rea/internal/javascript/compare"
	appgraph "rea/internal/javascript/graph"
	"rea/internal/javascript/trace"
	"rea/internal/proc"
)

func findingRow(r javascript.Row) []span {
	return []span{cyan.text(r.Label), plain.text(r.Detail), dim.text(r.At)}
}

// collectionsOf lists what --list prints. For nil, it gives only the names.
func collectionsOf(a *js.Analysis) []javascript.Section {
	if a == nil {
		a = &js.Analysis{Result: javascript.Result{Graph: &appgraph.Graph{}}}
	}
	problems, modules := javascript.Section{Name: "problems"}, javascript.Section{Name: "modules"}
	for _, p := range a.Problems {
		row := javascript.Row{Label: p.Path, Detail: p.Detail}
		if p.Line > 0 {
			row.At = fmt.Sprintf("%s:%d:%d", p.Path, p.Line, p.Column)
		}
		problems.Rows = append(problems.Rows, row)
	}
	for _, n := range a.Graph.Nodes {
		if appgraph.IsModule(n.Kind) {
			modules.Rows = append(modules.Rows, javascript.Row{NodeID: n.ID, Label: n.Label(), Detail: strings.TrimSpace(n.Kind + " " + n.Text("source_name"))})
		}
	}
	return append(javascript.Sections(a.Graph), problems, modules)
}

func (c *console) applicationOverview(path string, a *js.Analysis) {
	const shown = 12
	title := "JavaScript application"
	for _, n := range a.Graph.Nodes {
		if n.Kind == appgraph.Main {
			title = "Electron application"
		}
	}
	c.line(bold.text(path), plain.text(": "+title+" ("+a.Format+")"))
	var f facts
	f.add("sha256", a.RootSHA256)
	if a.ApplicationRoot != "." {
		f.add("root", a.ApplicationRoot)
	}
	s := a.Statistics
	f.add("contents", fmt.Sprintf("%d files, %d parsed (%d bytes), %d modules inside bundles, %d functions", s.Files, s.ParsedFiles, s.ParsedBytes, s.BundledModules, s.Functions))
	c.table("  ", f)
	seed := ""
	for _, section := range collectionsOf(a) {
		if len(section.Rows) == 0 || section.Name == "modules" {
			continue
		}
		if seed == "" && (section.Name == "channels" || section.Name == "endpoints") {
			seed = section.Rows[0].Label
		}
		heading := strings.NewReplacer("_", " ", "apis", "APIs").Replace(section.Name)
		c.heading(strings.ToUpper(heading[:1]) + heading[1:])
		c.table("  ", rowsOf(section.Rows[:min(len(section.Rows), shown)], findingRow))
		if more := len(section.Rows) - shown; more > 0 {
			c.line(dim.of("  and %d more: rea analyze-javascript-application %s --list %s", more, proc.ShellWord(path), section.Name))
		}
	}
	c.heading("Next")
	if seed != "" {
		c.line(cyan.text("  rea trace-application-feature " + proc.ShellWord(path) + " " + proc.ShellWord(seed)))
	}
	c.line(cyan.text("  rea search-javascript-source " + proc.ShellWord(path) + " TEXT"))
	c.line(cyan.text("  rea read-javascript-source " + proc.ShellWord(path) + " FILE:LINE:COLUMN"))
	c.line(cyan.text("  rea recover-javascript-sources " + proc.ShellWord(path)))
}

func (c *console) sourcePage(p *js.SourcePage) {
	positions := strings.Fields(p.Positions)
	for i, line := range strings.Split(p.Text, "\n")[:len(positions)] {
		if c.flag("positions") == "true" {
			c.write(dim.of("%-12s", positions[i]))
		}
		c.line(plain.text(strings.ReplaceAll(line, "\t", "    ")))
	}
	if p.NextOffset != nil {
		c.notePage(p.Total, p.NextOffset)
	}
}

func (c *console) featureTrace(t *js.FeatureTrace) {
	section(c, "Matches", t.Matches, func(m trace.Match) []span {
		return []span{dim.text(m.Kind), cyan.text(m.Label), plain.text(m.Literal), dim.text(m.Location.String())}
	})
	section(c, "Did you mean", t.Suggestions, func(s string) []span { return []span{cyan.text(s)} })
	for _, p := range t.Paths {
		heading := "To " + p.Steps[len(p.Steps)-1].Label
		if p.Direction == "incoming" {
			heading = "From " + p.Steps[0].Label
		}
		if p.Inferred {
			heading += " (inferred)"
		}
		section(c, heading, p.Steps, func(s trace.Step) []span {
			row := []span{dim.text(s.Relation), plain.text(s.Kind), cyan.text(s.Label), dim.text(s.At), {}}
			if s.Sends != "" {
				row[4] = plain.text("sends " + s.Sends)
			}
			return row
		})
	}
	section(c, "Native code", t.Handoffs, func(h trace.Handoff) []span {
		if h.Open == "" {
			return []span{cyan.text(h.Export), plain.text(h.Addon + " is not in the application")}
		}
		return []span{cyan.text(h.Export), plain.text("rea trace " + proc.ShellWord(h.Open) + " " + proc.ShellWord(h.Export))}
	})
}

func (c *console) semanticTrace(t *trace.Semantics) {
	depths, via := map[string]int{}, map[string]string{}
	for _, n := range t.Nodes {
		depths[n.NodeID] = n.Depth
	}
	for _, r := range t.Relations {
		if depths[r.Target] > depths[r.Source] && via[r.Target] == "" {
			via[r.Target] = r.Source + " " + r.Relation + " it"
		} else if depths[r.Source] > depths[r.Target] && via[r.Source] == "" {
			via[r.Source] = r.Relation + " " + r.Target
		}
	}
	short := func(text string) string { // a node's whole id is in the JSON
		if before, id, ok := strings.Cut(text, "jag_node_"); ok && len(id) >= 24 {
			return before + id[:8] + id[24:]
		}
		return text
	}
	c.table("", rowsOf(t.Nodes, func(n trace.SemanticNode) []span {
		return []span{dim.of("%d", n.Depth), dim.text(short(n.NodeID)), plain.text(n.Kind), cyan.text(n.Label), plain.text(short(via[n.NodeID])), dim.text(n.Location.String())}
	}))
	c.notePage(len(t.Nodes), nil)
}

func changeMark(status string) span {
	switch status {
	case compare.Added:
		return green.text("+")
	case compare.Removed:
		return red.text("-")
	case compare.Changed:
		return yellow.text("~")
	}
	return dim.text("?")
}

func (c *console) versionChanges(v *js.VersionComparison) {
	for _, item := range v.Items {
		c.line(changeMark(item.Status), plain.text(" "+item.Kind+" "), cyan.text(item.Label), dim.text(strings.TrimRight("  "+item.Reason, " ")))
		for _, p := range item.Properties {
			c.line(plain.of("    %s: %s -> %s", p.Name, cmp.Or(p.Left, "(none)"), cmp.Or(p.Right, "(none)")))
		}
		for _, f := range item.Functions {
			c.functionChange(f)
		}
		if more := item.FunctionsChanged - len(item.Functions); more > 0 {
			c.line(dim.of("    and %d more functions", more))
		}
	}
	c.changeCounts(v.Summary)
}

func (c *console) changeCounts(s compare.Summary) {
	c.line(bold.of("%d added, %d removed, %d changed, %d unknown, %d unchanged", s.Added, s.Removed, s.Changed, s.Unknown, s.Unchanged))
	if s.Contradiction > 0 {
		c.line(bold.of("%d contradicted by their archive", s.Contradiction))
	}
}

func (c *console) functionChange(f compare.FunctionChange) {
	c.line(plain.text("    "), changeMark(f.Status), plain.text(" "+f.Name+"  "), dim.text(cmp.Or(f.Right, f.Left).String()))
	list := func(status, format string, items []string) {
		for i, item := range items {
			items[i] = fmt.Sprintf(format, item)
		}
		if len(items) > 0 {
			c.line(plain.text("        "), changeMark(status), plain.text(" "+strings.Join(items, " ")))
		}
	}
	list(compare.Removed, "%q", f.LiteralsRemoved)
	list(compare.Added, "%q", f.LiteralsAdded)
	list(compare.Removed, ".%s", f.PropertiesRemoved)
	list(compare.Added, ".%s", f.PropertiesAdded)
	list(compare.Removed, "calls %s", f.CallsRemoved)
	list(compare.Added, "calls %s", f.CallsAdded)
}

func (c *console) sourceOrigins(s *js.SourceComparison) {
	c.table("", rowsOf(s.Items, func(o compare.Origin) []span {
		row := []span{plain.text(o.Status), dim.of("%.2f", o.Score), cyan.text(o.Path), dim.text(o.Basis), {}}
		if len(o.Matches) > 0 {
			row[3] = plain.text("in " + o.Matches[0].Label)
		}
		if len(o.Missing) > 0 {
			row[4] = dim.of("lacks %q", o.Missing[:min(len(o.Missing), 4)])
		}
		return row
	}))
}

func (c *console) shapeChanges(s *js.ShapeComparison) {
	word := func(f *appgraph.Field) string {
		if f == nil {
			return "(none)"
		}
		return cmp.Or(f.Value, f.Type)
	}
	c.table("", rowsOf(s.Changes, func(change compare.ShapeChange) []span {
		return []span{changeMark(change.Status), cyan.text(cmp.Or(change.Path, "(the export)")), plain.text(word(change.Left) + " -> " + word(change.Right)), dim.text(change.Variant)}
	}))
	c.changeCounts(s.Summary)
}
