package compare

import (
	"fmt"
	"slices"

	"rea/internal/capture/browser"
)

// Passive is what the tools that only observe found on a page. Tools may be nil.
type Passive struct {
	Inspection *browser.Inspection
	Tools      *browser.Tools
}

func (p Passive) side() (side, error) {
	completeness := p.Inspection.Completeness
	if p.Tools != nil {
		completeness.Gaps = slices.Clone(completeness.Gaps)
		for _, gap := range p.Tools.Completeness.Gaps {
			completeness.Gaps = append(completeness.Gaps, browser.Gap{Facet: browser.FacetTools, Reason: gap.Reason})
		}
	}
	return newSide(completeness, p.Inspection.Target.Origin, Normalization{})
}

// Inspections compares two passive looks at a page.
func Inspections(before, after Passive) (_ *Comparison, err error) {
	var c comparer
	if c.before, err = before.side(); err != nil {
		return nil, err
	}
	if c.after, err = after.side(); err != nil {
		return nil, err
	}
	a, b := before.Inspection, after.Inspection
	// both compares a facet, if the two inspections were asked for as much of it.
	both := func(name string, alike bool, of func(*browser.Inspection) view) {
		if !alike {
			c.add(name, Unknown, "the two inspections include different parts of it", "")
			return
		}
		c.lines(name, of(a), of(b))
	}
	x, y := a.Included, b.Included
	both(browser.FacetURL, true, func(in *browser.Inspection) view { return textView(in.Target.URL) })
	both(browser.FacetDOM, true, func(in *browser.Inspection) view { return outlineView(in.DOM) })
	both(browser.FacetAccessibility, x.AccessibilityText == y.AccessibilityText, func(in *browser.Inspection) view { return outlineView(in.Accessibility) })
	both(browser.Frames, true, frameView)
	both(browser.FacetScripts, true, scriptView)
	both("resources", true, resourceView)
	both(browser.Network, x.JSONBodyShapes == y.JSONBodyShapes, func(in *browser.Inspection) view { return eventView(in.Network, "", browser.Network) })
	both(browser.WebSockets, x.WebSocketShapes == y.WebSocketShapes, func(in *browser.Inspection) view { return eventView(in.Network, "", browser.WebSockets) })
	both(browser.Console, x.ConsoleText == y.ConsoleText, func(in *browser.Inspection) view {
		return viewOf(in.Console, func(e browser.Event) string { return e.Family + " " + EventLine(e) })
	})
	both(browser.FacetStorage, x.StorageFingerprints == y.StorageFingerprints, func(in *browser.Inspection) view { return storageView(in.Storage) })
	c.lines(browser.FacetTools, toolView(before.Tools), toolView(after.Tools))
	return c.result(), nil
}

func frameView(in *browser.Inspection) view {
	return viewOf(in.Frames, func(f browser.Frame) string { return fmt.Sprintf("%*s%s %s", f.Depth, "", f.URL, f.Name) })
}

func scriptView(in *browser.Inspection) view {
	return viewOf(in.Scripts, func(s browser.Script) string { return fmt.Sprintf("%s %d bytes %s", s.URL, s.Bytes, s.SHA256) })
}

func resourceView(in *browser.Inspection) view {
	return viewOf(in.Resources, func(r browser.Resource) string {
		return fmt.Sprintf("%s %s %s failed=%t", r.Type, r.URL, r.MIMEType, r.Failed)
	})
}

func toolView(tools *browser.Tools) view {
	if tools == nil {
		return nil
	}
	return viewOf(tools.Tools, func(t browser.Tool) string {
		schema := t.InputSchema.Clone()
		_ = schema.Canonicalize() // one that is absent stays so
		return fmt.Sprintf("%s: %s %s read_only=%t", t.Name, t.Description, []byte(schema), t.ReadOnly)
	})
}
