package surface

import (
	"slices"

	"rea/internal/javascript/flow"
	"rea/internal/javascript/graph"
)

const (
	maxFields    = 24
	maxFieldName = 40
)

// json remembers what was made into text. Of the text, as of what is parsed, nothing is known.
func (w *Watcher) json(c call) flow.Value {
	if c.Path != "JSON.stringify" || len(w.encoded) >= maxLinks || !slices.ContainsFunc(flow.Alternatives(c.arg(0)), isObject) {
		return nil
	}
	text := flow.AsString(nil)
	w.encoded[text] = c.arg(0)
	return text
}

func isObject(v flow.Value) bool {
	o, ok := v.(*flow.Object)
	return ok && !o.IsArray() && !o.IsMap() && !flow.Callable(o)
}

// bodyOf returns the fields in the body of a request.
func (w *Watcher) bodyOf(c call) []string {
	_, isVerb := httpMethod(c.Name)
	if c.Name == "sendBeacon" || c.Module == "axios" && (c.Name == "post" || c.Name == "put" || c.Name == "patch") {
		return w.fieldsOf(c.arg(1))
	}
	var bodies []flow.Value
	for i, arg := range c.args[:min(2, len(c.args))] {
		if !isObject(arg) || isVerb && i == 0 {
			continue
		}
		for _, key := range arg.(*flow.Object).Keys() {
			if key == "body" || key == "json" || key == "data" || key == "form" {
				bodies = append(bodies, w.option(arg, key))
			}
		}
	}
	return w.fieldsOf(bodies...)
}

// fieldsOf returns the names of the properties of objects, or of those that were made into JSON.
func (w *Watcher) fieldsOf(values ...flow.Value) (fields []string) {
	for _, value := range values {
		for _, v := range flow.Alternatives(value) {
			if text, ok := v.(*flow.String); ok && w.encoded[text] != nil {
				v = w.encoded[text]
			}
			for _, o := range flow.Alternatives(v) {
				if isObject(o) {
					fields = withFields(fields, o.(*flow.Object).Keys())
				}
			}
		}
	}
	return fields
}

// withFields adds the names that are new. A list that has no room for one ends in ….
func withFields(fields, more []string) []string {
	for _, name := range more {
		if name = graph.Shorten(name, maxFieldName); len(fields) > maxFields || slices.Contains(fields, name) {
			continue
		}
		if len(fields) == maxFields {
			name = "…"
		}
		fields = append(slices.Clip(fields), name)
	}
	return fields
}
