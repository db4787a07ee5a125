package artifact

import (
	"context"

	"rea/internal/artifact"
	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/tool"
)

// CompareArguments are the arguments of compare_artifacts.
type CompareArguments struct {
	Left  evidence.Source `json:"left" doc:"inspect_artifact Evidence of the earlier artifact."`
	Right evidence.Source `json:"right" doc:"inspect_artifact Evidence of the later one."`
	define.Detail
}

func compareArtifacts() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "compare_artifacts", Core: true,
		Description: "Say which entries were added, removed, moved or changed between two inspected artifacts, in nested containers too. What is unreadable or contradicts its hash is never called unchanged.",
	}, func(ctx context.Context, call *define.Call, in CompareArguments) (*artifact.Comparison, error) {
		var sides [2]artifact.Inventory
		for i, source := range [...]evidence.Source{in.Left, in.Right} {
			record, err := call.Use(ctx, source, "inspect_artifact", inventoryOperation)
			if err != nil {
				return nil, err
			}
			inner := *record
			if inner.Result, err = inventoryOf(record); err != nil {
				return nil, err
			}
			if err := inner.Decode(&sides[i]); err != nil {
				return nil, err
			}
		}
		comparison := artifact.Compare(&sides[0], &sides[1])
		call.Limits(comparison.Limitations...)
		return comparison, nil
	})
}
