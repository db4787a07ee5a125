package browser

import (
	"cmp"
	"context"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/webmcp"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/capture/browser/devtools"
	"rea/internal/capture/browser/redact"
)

const maxTools = 500

// ToolsRequest asks for the tools that a page offers to agents.
type ToolsRequest struct {
	Page
	ObservationMS int `json:"observation_ms,omitzero" default:"100" min:"0" max:"600000" doc:"How long to wait for more tools to be registered."`
}

// Tools is what a page offers through WebMCP.
type Tools struct {
	Observation
	// Status is unavailable when the browser or the page has no WebMCP, so that nothing is known.
	Status string `json:"status" enum:"available,unavailable"`
	Tools  []Tool `json:"tools"`
}

// Tool is a page's own claim about a function that it offers.
type Tool struct {
	Name        Text           `json:"name"`
	Description Text           `json:"description"`
	InputSchema jsontext.Value `json:"input_schema,omitzero"`
	// Declarative is set for a tool that is an HTML form.
	Declarative bool `json:"declarative"`
	ReadOnly    bool `json:"read_only"`
	FrameURL    Text `json:"frame_url"`
}

func (r *recorder) toolsAdded(_ devtools.Session, p *webmcp.EventToolsAdded) {
	if r.tools = append(r.tools, p.Tools...); len(r.tools) > maxTools {
		r.tools = r.tools[:maxTools]
		r.addGap(FacetTools, "tools after the first %d are left out", maxTools)
	}
}

func (r *recorder) toolsRemoved(_ devtools.Session, p *webmcp.EventToolsRemoved) {
	for _, gone := range p.Tools {
		r.tools = slices.DeleteFunc(r.tools, func(t *webmcp.Tool) bool { return t.Name == gone.Name && t.FrameID == gone.FrameID })
	}
}

// DiscoverTools lists a page's WebMCP tools. It never calls one.
func DiscoverTools(ctx context.Context, request ToolsRequest) (*Tools, error) {
	found := &Tools{Status: "unavailable"}
	listen := milliseconds(request.ObservationMS)
	l, err := request.observe(ctx, listen, func(*recorder) {}, func(ctx context.Context, t *tab) error {
		supported, err := ask[bool](ctx, t, "", "hasWebMCP")
		if err == nil && supported {
			err = devtools.Do(ctx, t.Session, webmcp.Enable, cdp.Empty{})
		}
		if devtools.Refused(err) || err == nil && !supported {
			t.gap(FacetTools, "the page has no WebMCP, so its tools are unknown: it needs a secure origin, and a recent Chromium started with --enable-features=WebMCP")
			return nil
		}
		if err = cmp.Or(err, pause(ctx, listen)); err != nil {
			return err
		}
		return found.read(ctx, t)
	})
	if err != nil {
		return nil, err
	}
	for i := range found.Tools {
		found.Tools[i].cleanSchema(l.recorder)
	}
	found.Observation, _ = l.observation()
	return found, l.clean(found)
}

func (found *Tools) read(ctx context.Context, t *tab) error {
	tree, err := devtools.Call(ctx, t.Session, page.GetFrameTree, cdp.Empty{})
	if err != nil {
		return err
	}
	frames := map[cdp.FrameID]string{}
	for queue := []*page.FrameTree{tree.FrameTree}; len(queue) > 0; queue = append(queue[1:], queue[0].ChildFrames...) {
		frames[queue[0].Frame.ID] = queue[0].Frame.URL
	}
	t.locked(func() {
		for _, tool := range t.tools {
			if !t.filter.allows(frames[tool.FrameID]) {
				t.excluded++
				continue
			}
			found.Tools = append(found.Tools, Tool{
				Name: redact.Cut(tool.Name, maxTextBytes), Description: redact.Cut(tool.Description, maxTextBytes), InputSchema: tool.InputSchema,
				Declarative: tool.BackendNodeID != 0, ReadOnly: tool.Annotations != nil && tool.Annotations.ReadOnly, FrameURL: Text(frames[tool.FrameID]),
			})
		}
	})
	slices.SortStableFunc(found.Tools, func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) })
	found.Status = "available"
	return nil
}

func (t *Tool) cleanSchema(r *recorder) {
	if t.InputSchema == nil {
		return
	}
	if t.InputSchema = jsontext.Value(r.secrets.Clean(string(t.InputSchema))); len(t.InputSchema) > maxTextBytes || t.InputSchema.Canonicalize() != nil {
		t.InputSchema = nil
		r.gap(FacetTools, "the schema of %s is left out: it is over %d bytes, or is not valid JSON", t.Name, maxTextBytes)
	}
}
