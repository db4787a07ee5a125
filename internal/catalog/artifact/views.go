package artifact

import (
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/catalog/view"
	"rea/internal/evidence"
	"rea/internal/tool"
)

// inventoryOf returns the inventory in the result of an inspection, or that result if it is one already.
func inventoryOf(record *evidence.Record) (jsontext.Value, error) {
	if record.Operation == inventoryOperation {
		return record.Result, nil
	}
	if steps := tool.Elements(tool.Members(record.Result).Get("substeps")); len(steps) > 0 {
		if result := tool.Members(tool.Members(steps[0]).Get("evidence")).Get("normalized_result"); result.Kind() == '{' {
			return result, nil
		}
	}
	return nil, tool.Errorf(tool.InvalidRequest, "Run inspect_artifact again, and pass its Evidence.", "%s holds no inventory", record.ID)
}

func inspectionViews(parent *evidence.Record, request view.Request) (*view.Payload, error) {
	switch {
	case request.Kind == "summary":
		return summary(parent), nil
	case request.Kind != "inventory" && request.Collection != "occurrences" && request.Collection != "nodes":
		return nil, nil
	}
	inventory, err := inventoryOf(parent)
	if err != nil {
		return nil, err
	}
	if request.Kind == "item" && request.Selector != nil && request.Selector.Path != nil {
		request.LogicalPaths, request.Offset = []string{*request.Selector.Path}, 0
		page, err := view.Inventory(inventory, request)
		if err != nil {
			return nil, err
		}
		if rows := tool.Elements(page.Items); len(rows) == 1 {
			return &view.Payload{Item: rows[0], Coverage: page.Coverage}, nil
		}
		return nil, tool.BadArgument("view", "A view of kind inventory lists the paths.", "no entry has the path %.200q", *request.Selector.Path)
	}
	if request.Kind == "item" {
		return view.Item(tool.Elements(tool.Members(inventory).Get(request.Collection)), request.Selector)
	}
	return view.Inventory(inventory, request)
}

// summary is the inspection without its list of entries, which the inventory view pages.
func summary(parent *evidence.Record) *view.Payload {
	var kept tool.Object
	for _, member := range tool.Members(parent.Result) {
		if member.Name != "substeps" {
			kept = append(kept, member)
		}
	}
	return view.Summarize(kept.Value())
}
