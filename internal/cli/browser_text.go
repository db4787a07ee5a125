package cli

import (
	"cmp"
	"strings"

	"rea/internal/capture/browser"
	"rea/internal/capture/browser/compare"
	web "rea/internal/catalog/browser"
	js "rea/internal/catalog/javascript"
	"rea/internal/tool"
)

func ignoring(patterns []string) (n compare.Normalization) {
	for _, pattern := range patterns {
		n.Rules = append(n.Rules, compare.Rule{Match: pattern, Mode: "regex", Replacement: "<ignored>"})
	}
	return n
}

func (c *console) browserTargets(list *browser.Targets) {
	c.table("", rowsOf(list.Targets, func(t browser.Target) []span {
		return []span{cyan.text(t.TargetID), dim.text(t.Type), plain.text(string(t.Title)), plain.text(string(t.URL))}
	}))
}

func (c *console) pageTitle(o browser.Observation) {
	c.line(bold.text(string(o.Target.Title)), plain.of("  %s  ", o.Target.URL), dim.text(o.Browser.Product))
}

func (c *console) webSection(title string, rows [][]span) {
	if len(rows) > 0 {
		c.heading(title)
		c.table("  ", rows)
	}
}

func webEventRow(e browser.Event) []span {
	return []span{dim.text(e.Family), plain.text(tool.Shorten(compare.EventLine(e), 200))}
}

func (c *console) webPage(in *browser.Inspection) {
	const shownLines = 40
	c.pageTitle(in.Observation)
	c.webSection("Frames", rowsOf(in.Frames, func(f browser.Frame) []span { return []span{plain.of("%*s%s", 2*f.Depth, "", f.URL)} }))
	c.webSection("Scripts", rowsOf(in.Scripts, func(s browser.Script) []span {
		return []span{cyan.text(string(cmp.Or(s.URL, "(made by the page)"))), dim.of("%d bytes", s.Bytes), dim.text(string(s.SourceMap))}
	}))
	c.webSection("Resources", rowsOf(in.Resources, func(r browser.Resource) []span {
		return []span{dim.text(r.Type), plain.text(tool.Shorten(string(r.URL), 200))}
	}))
	c.webSection("Network", rowsOf(in.Network, webEventRow))
	c.webSection("Console", rowsOf(in.Console, webEventRow))
	if in.Storage != nil {
		c.webSection("Storage", rowsOf(compare.StorageLines(in.Storage), func(line string) []span { return []span{plain.text(line)} }))
	}
	if in.DOM != nil {
		lines := strings.Split(strings.TrimSpace(string(in.DOM.Outline)), "\n")
		c.webSection("DOM", rowsOf(lines[:min(len(lines), shownLines)], func(line string) []span { return []span{plain.text(tool.Shorten(line, 160))} }))
		if len(lines) > shownLines {
			c.line(dim.of("  and %d more nodes; --json has them", len(lines)-shownLines))
		}
	}
}

func (c *console) screenshot(shot *browser.Screenshot) {
	c.pageTitle(shot.Observation)
	c.line(plain.of("%d×%d, %d bytes, sha256 %s", shot.Artifact.Width, shot.Artifact.Height, shot.Artifact.Bytes, shot.Artifact.SHA256))
	if c.flag("output") == "" {
		c.notes("the picture is not saved; add -o FILE")
	}
}

func (c *console) webTools(found *browser.Tools) {
	c.pageTitle(found.Observation)
	if found.Status == "available" && len(found.Tools) == 0 {
		c.line(plain.text("The page offers no tools."))
	}
	c.webSection("Tools", rowsOf(found.Tools, func(t browser.Tool) []span {
		return []span{cyan.text(string(t.Name)), plain.text(string(t.Description)), dim.text(string(t.InputSchema))}
	}))
}

func (c *console) webBundle(a *web.BundleAnalysis) {
	c.pageTitle(a.Observation)
	c.webSection("Files", rowsOf(a.Assets, func(f browser.Asset) []span { return []span{cyan.text(f.Path), dim.of("%d bytes", f.Bytes)} }))
	for _, section := range collectionsOf(&js.Analysis{Result: a.Result}) {
		if section.Name != "modules" {
			heading := strings.NewReplacer("_", " ", "apis", "APIs").Replace(section.Name)
			c.webSection(strings.ToUpper(heading[:1])+heading[1:], rowsOf(section.Rows, findingRow))
		}
	}
	c.notes("save this with --json > bundle.json, then run `rea trace-application-feature bundle.json TEXT`")
}

func webStatus(status string) span {
	switch status {
	case browser.Completed, compare.Unchanged:
		return green.text(status)
	case browser.Failed, browser.Crashed, compare.Changed:
		return red.text(status)
	}
	return yellow.text(status)
}

func (c *console) webCapture(capture *browser.Capture) {
	events := capture.Events
	for _, step := range capture.Steps {
		c.line(bold.text(step.StepID), plain.of("  %s  ", step.Action), webStatus(step.Status), plain.of("  %s", cmp.Or(step.Error, step.URL)))
		c.table("  ", rowsOf(events[:step.EventCount], webEventRow))
		events = events[step.EventCount:]
	}
	c.line(dim.of("%s, %d ms, %s; --json has each step's DOM, storage and screenshot", capture.Browser.Product, capture.DurationMS, capture.Completeness.Status))
}

func (c *console) webComparison(result *compare.Comparison) {
	c.line(webStatus(result.OverallStatus), plain.of("  %s", result.FirstDifference))
	var dimensions []compare.Dimension
	for _, step := range result.Steps {
		dimensions = append(dimensions, step.Differences...)
	}
	for _, d := range result.Dimensions {
		if result.Steps == nil || d.Name == "scenario" || d.Name == "completeness" {
			dimensions = append(dimensions, d)
		}
	}
	for _, d := range dimensions {
		if d.Status != compare.Unchanged {
			c.line()
			c.line(bold.text(strings.TrimSpace(d.StepID+" "+d.Name)+"  "), webStatus(d.Status), plain.of("  %s", d.Reason))
			c.unified(d.Diff)
		}
	}
}

func (c *console) pictureComparison(result *web.PictureComparison) {
	c.line(webStatus(result.OverallStatus), plain.of("  %s", result.FirstDifference))
}
