package browser

import (
	"cmp"
	"context"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"rea/internal/capture/browser/devtools"
	"rea/internal/capture/browser/redact"
)

// Inclusions are the parts of an inspection that may hold a user's data, and so must be asked for.
type Inclusions struct {
	ScriptSources       bool `json:"include_script_sources,omitzero" doc:"The text of each script."`
	ConsoleText         bool `json:"include_console_text,omitzero" doc:"The text of console messages, not only their levels."`
	AccessibilityText   bool `json:"include_accessibility_text,omitzero" doc:"Names in the accessibility tree, not only roles."`
	JSONBodyShapes      bool `json:"include_json_body_shapes,omitzero" doc:"Member names and types of JSON requests and responses."`
	WebSocketShapes     bool `json:"include_websocket_shapes,omitzero" doc:"The same for WebSocket messages."`
	StorageKeys         bool `json:"include_storage_keys,omitzero" doc:"The names of stored items, databases and cookies."`
	StorageFingerprints bool `json:"include_storage_fingerprints,omitzero" doc:"Also a digest of each stored value."`
}

// InspectRequest asks what a page is made of and what it is doing.
type InspectRequest struct {
	Page
	ObservationMS int `json:"observation_ms,omitzero" default:"500" min:"0" max:"600000" doc:"How long to listen for requests and messages."`
	Inclusions
}

// Inspection is a passive look at a page. A part that is null was not asked for or not obtained.
type Inspection struct {
	Observation
	Included      Inclusions `json:"included"`
	Frames        []Frame    `json:"frames"`
	DOM           *Outline   `json:"dom"`
	Accessibility *Outline   `json:"accessibility"`
	Scripts       []Script   `json:"scripts"`
	Resources     []Resource `json:"resources"`
	// Network is the requests and WebSocket messages during the observation.
	Network []Event `json:"network"`
	// Console includes what the page logged before it.
	Console []Event  `json:"console"`
	Storage *Storage `json:"storage"`
}

// Frame is a document of a page.
type Frame struct {
	URL   Text `json:"url"`
	Name  Text `json:"name,omitzero"`
	Depth int  `json:"depth"`
}

// Resource is a file that a page has loaded.
type Resource struct {
	URL      Text   `json:"url"`
	Type     string `json:"type"`
	MIMEType Text   `json:"mime_type"`
	Failed   bool   `json:"failed,omitzero"`
}

// Inspect looks at a page without navigating it, or running script in its world.
func Inspect(ctx context.Context, request InspectRequest) (*Inspection, error) {
	in := &Inspection{Included: request.Inclusions}
	listen := milliseconds(request.ObservationMS)
	l, err := request.observe(ctx, listen, func(r *recorder) {
		r.families, r.shapes = []string{Network, WebSockets, Console, PageErrors, FacetScripts}, true
		r.detail = NetworkDetail{RequestBody: request.JSONBodyShapes, ResponseBody: request.JSONBodyShapes}
	}, func(ctx context.Context, t *tab) error {
		watchScripts(t.Session)
		if err := pause(ctx, listen); err != nil {
			return err
		}
		return in.read(ctx, t)
	})
	if err != nil {
		return nil, err
	}
	var events []Event
	in.Observation, events = l.observation()
	in.sort(events)
	for i := range in.Scripts {
		in.Scripts[i].seal(l.secrets, request.ScriptSources)
	}
	if err := l.clean(in); err != nil {
		return nil, err
	}
	if in.Storage != nil {
		in.Storage.withoutValues(request.StorageFingerprints)
	}
	return in, nil
}

func (in *Inspection) read(ctx context.Context, t *tab) (err error) {
	t.readBodies(ctx)
	tree, err := devtools.Call(ctx, t.Session, page.GetResourceTree, cdp.Empty{})
	if err != nil {
		return err
	}
	in.addFrame(t, tree.FrameTree, 0)
	slices.SortFunc(in.Resources, func(a, b Resource) int { return cmp.Compare(a.URL, b.URL) })
	if in.DOM, err = t.dom(ctx); err != nil {
		return err
	}
	if in.Accessibility, err = t.accessibility(ctx, in.Included.AccessibilityText); err != nil {
		return err
	}
	if in.Included.StorageKeys || in.Included.StorageFingerprints {
		if in.Storage, err = t.storage(ctx); err != nil {
			return err
		}
	}
	in.Scripts, err = t.readScripts(ctx)
	return err
}

func (in *Inspection) addFrame(t *tab, tree *page.FrameResourceTree, depth int) {
	const maxURLBytes = 2048 // a data: URL is a whole file
	if !t.filter.allowsWithin(tree.Frame.URL) {
		return // the DOM counts it
	}
	in.Frames = append(in.Frames, Frame{redact.Cut(tree.Frame.URL, maxURLBytes), redact.Cut(tree.Frame.Name, maxURLBytes), depth})
	for _, r := range tree.Resources {
		switch {
		case !t.filter.allowsWithin(r.URL):
			t.locked(func() { t.excluded++ })
		case len(in.Resources) == maxListed:
			t.gap("resources", "resources after the first %d are left out", maxListed)
		default:
			in.Resources = append(in.Resources, Resource{redact.Cut(r.URL, maxURLBytes), string(r.Type), Text(r.MimeType), r.Failed})
		}
	}
	for _, child := range tree.ChildFrames {
		in.addFrame(t, child, depth+1)
	}
}

// sort puts each event in its list, without the text that was not asked for.
func (in *Inspection) sort(events []Event) {
	for _, e := range events {
		logged := e.Family == Console || e.Family == PageErrors
		if logged && !in.Included.ConsoleText || e.Family == WebSockets && !in.Included.WebSocketShapes {
			e.Text = ""
		}
		if logged {
			in.Console = append(in.Console, e)
		} else {
			in.Network = append(in.Network, e)
		}
	}
}
