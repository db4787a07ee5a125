// Package browser watches web pages and Electron applications through the
// DevTools protocol: passively, in a browser that is already running, or as a
// scenario of actions. Nothing that it returns holds a cookie's value, an
// authorization header or a declared secret.
package browser

import (
	"fmt"
	"slices"

	"rea/internal/capture/browser/redact"
)

// Text is a string that is cleaned of credentials before it is returned.
type Text = redact.Text

// Product identifies a browser.
type Product struct {
	Product         string `json:"product"`
	ProtocolVersion string `json:"protocol_version"`
}

// Target is a page, a frame in its own process, or a worker.
type Target struct {
	TargetID string `json:"target_id"`
	Type     string `json:"type"`
	Title    Text   `json:"title"`
	URL      Text   `json:"url"`
	Origin   Text   `json:"origin"`
}

// The facets of a page that can be recorded, and compared.
const (
	FacetURL           = "url"
	FacetDOM           = "dom"
	FacetAccessibility = "accessibility"
	FacetStorage       = "storage"
	FacetHistory       = "history"
	FacetScreenshot    = "screenshot"
	FacetScripts       = "scripts"
	FacetTools         = "webmcp"
	// FacetEvents is every family of events.
	FacetEvents = "events"
	// FacetAll is whatever a step records.
	FacetAll = "all"
)

// Gap is something that was asked for and is missing, or may be.
type Gap struct {
	StepID string `json:"step_id,omitzero"`
	Facet  string `json:"facet"`
	Reason Text   `json:"reason"`
}

func (g Gap) String() string {
	if g.StepID == "" {
		return string(g.Reason)
	}
	return fmt.Sprintf("step %s: %s", g.StepID, g.Reason)
}

// Completeness says what an observation lacks.
type Completeness struct {
	Status string `json:"status" enum:"complete,partial"`
	Gaps   []Gap  `json:"gaps"`
	// ExcludedByOrigin counts what the origin filter left out. That was asked for, so it is no gap.
	ExcludedByOrigin int `json:"excluded_by_origin,omitzero"`
}

func completenessOf(gaps []Gap, excluded int) Completeness {
	if len(gaps) > 0 {
		return Completeness{"partial", gaps, excluded}
	}
	return Completeness{"complete", nil, excluded}
}

// Lacks reports whether a facet of a step is incomplete. Without steps, step is "".
func (c Completeness) Lacks(step, facet string) bool {
	return slices.ContainsFunc(c.Gaps, func(g Gap) bool { return g.StepID == step && (g.Facet == facet || g.Facet == FacetAll) })
}

// Limitations words the gaps.
func (c Completeness) Limitations() (limitations []string) {
	for _, gap := range c.Gaps {
		limitations = append(limitations, gap.String())
	}
	if c.ExcludedByOrigin > 0 {
		limitations = append(limitations, fmt.Sprintf("%d item(s) outside allowed_origins are left out", c.ExcludedByOrigin))
	}
	return limitations
}

// Outline is a tree as indented text, a node to a line.
type Outline struct {
	Nodes   int  `json:"nodes"`
	Outline Text `json:"outline"`
}

// Entry is a stored item or an HTTP header.
type Entry struct {
	Name   Text   `json:"name"`
	Value  *Text  `json:"value,omitzero"`
	SHA256 string `json:"sha256,omitzero"`
}

// Cookie describes a cookie without its value.
type Cookie struct {
	Name     Text   `json:"name"`
	Path     Text   `json:"path"`
	HTTPOnly bool   `json:"http_only"`
	Secure   bool   `json:"secure"`
	SameSite string `json:"same_site,omitzero"`
}

// Storage is what the page's origin keeps.
type Storage struct {
	Local     []Entry  `json:"local_storage"`
	Session   []Entry  `json:"session_storage"`
	Cookies   []Cookie `json:"cookies"`
	Databases []Text   `json:"indexeddb_names"`
	Caches    []Text   `json:"cache_names"`
}

// The families of events.
const (
	Network    = "network"
	WebSockets = "websockets"
	Console    = "console"
	PageErrors = "page-errors"
	Frames     = "frames"
	Workers    = "workers"
	Popups     = "popups"
	Downloads  = "downloads"
	Dialogs    = "dialogs"
)

// Event is something that a page did. A request and its response are one event.
type Event struct {
	Sequence int    `json:"sequence"`
	StepID   string `json:"step_id,omitzero"`
	Family   string `json:"family"`
	// Type is a request's resource type, a console level, a dialog's type, or what a WebSocket did.
	Type            string  `json:"type,omitzero"`
	Method          Text    `json:"method,omitzero"`
	URL             Text    `json:"url,omitzero"`
	Status          int     `json:"status,omitzero"`
	MIMEType        Text    `json:"mime_type,omitzero"`
	Error           Text    `json:"error,omitzero"`
	Text            Text    `json:"text,omitzero"`
	RequestHeaders  []Entry `json:"request_headers,omitzero"`
	ResponseHeaders []Entry `json:"response_headers,omitzero"`
	RequestBody     Text    `json:"request_body,omitzero"`
	ResponseBody    Text    `json:"response_body,omitzero"`
}

// Observation is what every passive look at a page reports.
type Observation struct {
	Browser      Product      `json:"browser"`
	Target       Target       `json:"target"`
	Completeness Completeness `json:"completeness"`
}
