package cli

import (
	"fmt"
	"strings"

	"rea/internal/catalog/native"
)

// platformFacts adds what is said in a line each.
func (f *facts) platformFacts(p native.Platform) {
	switch {
	case p.PDB == nil:
	case p.PDB.Status == "loaded":
		f.add("pdb", fmt.Sprintf("%d names from %s", p.PDB.Names, p.PDB.File))
	default:
		f.add("pdb", fmt.Sprintf("%s %s: %s", p.PDB.File, strings.ReplaceAll(p.PDB.Status, "_", " "), p.PDB.Reason))
	}
	var kinds []string
	for _, k := range p.Resources {
		kinds = append(kinds, fmt.Sprintf("%d %s", k.Count, k.Type))
	}
	f.add("resources", kinds...)
	if o := p.ObjC; o != nil {
		f.add("objective-c", fmt.Sprintf("%d classes, %d categories, %d protocols, %d selectors", o.Classes, o.Categories, o.Protocols, o.Selectors))
	}
}

func (c *console) factsUnder(heading string, f facts) {
	section(c, heading, f, func(row []span) []span { return row })
}

// platformSections prints what needs a heading.
func (c *console) platformSections(p native.Platform) {
	if v := p.Version; v != nil {
		var f facts
		f.add("file version", v.File)
		f.add("product version", v.Product)
		for _, s := range v.Strings {
			f.add(s.Name, s.Value)
		}
		c.factsUnder("Version", f)
	}
	if m := p.Manifest; m != nil {
		var f facts
		f.add("identity", m.Identity)
		f.add("runs", m.ExecutionLevel)
		if m.UIAccess || m.AutoElevate {
			f.add("asks for", fmt.Sprintf("uiAccess=%t autoElevate=%t", m.UIAccess, m.AutoElevate))
		}
		f.add("depends on", m.Dependencies...)
		c.factsUnder("Manifest", f)
	}
	if p.Go != nil {
		c.goSections(p.Go)
	}
}

func (c *console) goSections(g *native.GoProgram) {
	var f facts
	f.add("version", g.Version)
	f.add("main package", g.MainPackage)
	if m := g.MainModule; m != nil {
		f.add("main module", m.Path+" "+m.Version)
	}
	var settings []string
	for _, s := range g.Settings {
		settings = append(settings, s.Name+"="+s.Value)
	}
	f.add("built with", settings...)
	share := func(code native.GoCode) string {
		return fmt.Sprintf("%d functions in %d packages, %d bytes", code.Functions, code.PackageCount, code.Bytes)
	}
	f.add("own code", share(g.Own))
	f.add("dependencies", share(g.Dependencies))
	f.add("standard library", share(g.Standard))
	c.factsUnder("Go", f)
	section(c, "Its own packages", g.Own.Packages, func(p native.GoPackage) []span {
		return []span{cyan.text(p.Path), plain.of("%d functions", p.Functions)}
	})
	section(c, "Modules it depends on", g.Modules, func(m native.GoModule) []span {
		if m.ReplacedBy != "" {
			m.Version += " => " + m.ReplacedBy
		}
		return []span{cyan.text(m.Path), plain.text(m.Version)}
	})
}
