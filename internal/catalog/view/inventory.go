package view

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/tool"
)

// Inventory pages a collection of an artifact's inventory, its occurrences by default, after the request's filters.
func Inventory(result jsontext.Value, request Request) (*Payload, error) {
	members := tool.Members(result)
	collection, err := member(members, "collection", cmp.Or(request.Collection, "occurrences"), '[')
	if err != nil {
		return nil, err
	}
	rows := tool.Elements(collection)
	found := map[string]bool{}
	if request.LogicalPaths != nil || request.EntryKinds != nil {
		for _, name := range request.LogicalPaths {
			found[name] = false
		}
		rows = slices.DeleteFunc(rows, func(row jsontext.Value) bool {
			fields := tool.Members(row)
			name := fields.Text("logical_path")
			if _, wanted := found[name]; wanted {
				found[name] = true
			} else if request.LogicalPaths != nil {
				return true
			}
			return request.EntryKinds != nil && !slices.Contains(request.EntryKinds, fields.Text("entry_kind"))
		})
	}
	payload := Page(rows, request)
	payload.Manifest = members.Get("manifest")
	for _, name := range request.LogicalPaths {
		if !found[name] {
			payload.Unknowns = append(payload.Unknowns, "no row has the path "+name)
		}
	}
	return payload, nil
}
