// Package graph is the model of an application that analysis produces, and
// that tracing and comparing read. It holds no reference to files, and any
// producer may add its own kinds of node through a Builder.
package graph

import (
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Schema names the form of a Graph.
const Schema = "rea.application-graph"

// The kinds of node that the analysis of JavaScript makes.
const (
	Package      = "package"
	Main         = "electron-main"
	Preload      = "electron-preload"
	Renderer     = "electron-renderer"
	Utility      = "electron-utility"
	Fuses        = "electron-fuses"
	Asset        = "javascript-asset"
	Chunk        = "javascript-chunk"
	Module       = "javascript-module"
	External     = "external-module"
	Page         = "html-page"
	SourceMap    = "source-map"
	SourceModule = "source-module"
	Window       = "browser-window"
	API          = "context-bridge-api"
	Channel      = "ipc-channel"
	Handler      = "ipc-handler"
	Worker       = "worker"
	Endpoint     = "endpoint"
	Route        = "route"
	Storage      = "storage"
	Environment  = "environment-variable"
	Command      = "command"
	Control      = "ui-control"
	Addon        = "native-addon"
	NativeExport = "native-export"
	Unknown      = "unknown"
	// FunctionNode appears only in traces; a Graph keeps functions in its Code.
	FunctionNode = "function"
)

// The kinds of node that a .NET assembly adds.
const (
	ManagedAssembly  = "managed-assembly"
	ManagedType      = "managed-type"
	ManagedMethod    = "managed-method"
	ManagedField     = "managed-field"
	ManagedReference = "managed-reference" // a member of another assembly
	ManagedString    = "managed-string"
	ManagedResource  = "managed-resource"
)

// The relations.
const (
	Contains    = "contains"
	Loads       = "loads"
	Imports     = "imports"
	MapsTo      = "maps_to"
	Exposes     = "exposes"
	Sends       = "sends"
	Invokes     = "invokes"
	Handles     = "handles"
	Calls       = "calls"
	Reads       = "reads"
	PersistsTo  = "persists_to"
	ObservedAs  = "observed_as"
	ChangedFrom = "changed_from"
)

// How sure a finding is.
const (
	Observed = "observed" // it stands in the file
	Derived  = "derived"  // evaluation led to it
	Inferred = "inferred" // only a name or a shape suggests it
)

// Graph is an application's parts and how they are joined.
type Graph struct {
	Schema      string   `json:"schema"`
	ID          string   `json:"graph_id"`
	Roots       []string `json:"root_node_ids"`
	Nodes       []Node   `json:"nodes"`
	Edges       []Edge   `json:"edges"`
	Coverage    Coverage `json:"coverage"`
	Limitations []string `json:"limitations"`
}

// Coverage says whether anything was left out.
type Coverage struct {
	Status string `json:"status" enum:"complete,partial"`
}

// CoverageOf words a coverage.
func CoverageOf(complete bool) Coverage {
	if complete {
		return Coverage{"complete"}
	}
	return Coverage{"partial"}
}

// Node is one part of an application.
type Node struct {
	ID           string        `json:"node_id"`
	Kind         string        `json:"kind"`
	Identity     Identity      `json:"identity"`
	Observations []Observation `json:"observations"`
}

// Identity tells a node from the others of its kind, in every version.
type Identity struct {
	Key string `json:"key"`
}

// Observation is what one producer saw of a node.
type Observation struct {
	Label      string     `json:"label"`
	Properties Properties `json:"properties,omitempty"`
	Evidence   Support    `json:"evidence"`
}

// Edge joins two nodes.
type Edge struct {
	ID         string     `json:"edge_id"`
	Source     string     `json:"source_node_id"`
	Target     string     `json:"target_node_id"`
	Relation   string     `json:"relation"`
	Properties Properties `json:"properties,omitempty"`
	Evidence   Support    `json:"evidence"`
	// From and To narrow an end that is a module to one of its functions.
	From FunctionID `json:"source_function,omitzero"`
	To   FunctionID `json:"target_function,omitzero"`
	// Literals are what the target's name was put together from.
	Literals []LiteralRef `json:"literals,omitempty"`
}

// Support is where a finding was made, and how sure it is.
type Support struct {
	Confidence string    `json:"confidence,omitempty"`
	Location   *Location `json:"location,omitempty"`
	// Through is the call of the platform, when Location calls a wrapper of it.
	Through *Location `json:"through,omitempty"`
	// Original is Location as a source map gives it.
	Original *Location `json:"original,omitempty"`
}

// Location is a place in a file. Lines and columns count from 1, columns in UTF-16 units.
type Location struct {
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

// String gives path:line:column, and nothing for nil.
func (l *Location) String() string {
	if l == nil {
		return ""
	}
	return fmt.Sprintf("%s:%d:%d", l.Path, l.Line, l.Column)
}

// Properties are a node's or an edge's facts. Each producer has its own.
type Properties map[string]jsontext.Value

// With sets a property, unless its value is the empty string, and returns the set.
func (p Properties) With(name string, value any) Properties {
	if value == "" {
		return p
	}
	data, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		data = strconv.AppendQuoteToASCII(nil, fmt.Sprint(value))
	}
	if p == nil {
		p = Properties{}
	}
	p[name] = data
	return p
}

// Props makes properties of alternating names and values.
func Props(pairs ...any) Properties {
	var p Properties
	for i := 0; i+1 < len(pairs); i += 2 {
		p = p.With(fmt.Sprint(pairs[i]), pairs[i+1])
	}
	return p
}

// Text returns a string property, or the JSON of any other.
func (p Properties) Text(name string) string {
	if text, err := jsontext.AppendUnquote(nil, p[name]); err == nil {
		return string(text)
	}
	return string(p[name])
}

// First returns the node's first observation.
func (n *Node) First() Observation {
	if len(n.Observations) == 0 {
		return Observation{Label: n.Identity.Key}
	}
	return n.Observations[0]
}

// Label is what a node is called.
func (n *Node) Label() string { return n.First().Label }

// Text returns a property of the node.
func (n *Node) Text(property string) string { return n.First().Properties.Text(property) }

// Location returns where the node was found, or nil.
func (n *Node) Location() *Location { return n.First().Evidence.Location }

// HoldsCode reports whether nodes of a kind are files of code or modules in them.
func HoldsCode(kind string) bool { return kind == Asset || kind == Chunk || kind == Module }

// IsModule reports whether nodes of a kind are listed as modules.
func IsModule(kind string) bool { return HoldsCode(kind) || kind == SourceModule }
