package reconstruction

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"rea/internal/catalog/define"
	"rea/internal/catalog/view"
	"rea/internal/evidence"
	"rea/internal/reconstruction"
	"rea/internal/tool"
)

// VerifyArguments are the arguments of verify_reconstruction.
type VerifyArguments struct {
	Claims []Claim `json:"claims" min:"1" example:"[{\"claim_id\":\"same-output\",\"dimensions\":[\"output\"]}]" doc:"What the reconstruction is said to do as the original does."`
}

// Claim is a statement that a comparison can check.
type Claim struct {
	ID         string           `json:"claim_id,omitzero" doc:"A name for it. Default: its number."`
	Title      string           `json:"title,omitzero"`
	Comparison *evidence.Source `json:"comparison,omitzero" doc:"Evidence from any comparing tool, with the original on the left."`
	Dimensions []string         `json:"dimensions,omitzero" doc:"Only these of the comparison's dimensions. Default: all of it."`
}

// Verification is the result of verify_reconstruction.
type Verification struct {
	Status  string                 `json:"status" enum:"pass,fail,unknown"`
	Summary reconstruction.Summary `json:"summary"`
	Claims  []Judged               `json:"claims"`
}

// Judged is a claim with its verdict.
type Judged struct {
	ID         string   `json:"claim_id"`
	Title      string   `json:"title,omitzero"`
	Comparison string   `json:"comparison_evidence_id,omitzero"`
	Dimensions []string `json:"dimensions,omitzero"`
	reconstruction.Verdict
}

func verify() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "verify_reconstruction",
		Description: "Give each claim about a reconstruction pass, fail or unknown, from the Evidence of a comparing tool such as compare_process_captures. " +
			"Missing, partial or contradicted Evidence never passes.",
	}, func(ctx context.Context, call *define.Call, in VerifyArguments) (*Verification, error) {
		result := &Verification{Status: reconstruction.Pass}
		for i, claim := range in.Claims {
			judged := Judged{ID: cmp.Or(claim.ID, fmt.Sprint(i+1)), Title: claim.Title, Dimensions: claim.Dimensions}
			if slices.ContainsFunc(result.Claims, func(other Judged) bool { return other.ID == judged.ID }) {
				return nil, tool.BadArgument("claims", "Give each claim its own claim_id.", "two claims are called %.80q", judged.ID)
			}
			var err error
			if judged.Comparison, err = comparisonOf(ctx, call, claim.Comparison); err != nil {
				return nil, err
			}
			result.Claims = append(result.Claims, judged)
		}
		judge, err := reconstruction.NewJudge(ctx, &call.Session.Ledger)
		if err != nil {
			return nil, err
		}
		for i := range result.Claims {
			claim := &result.Claims[i]
			claim.Verdict = judge.Verdict(claim.Comparison, claim.Dimensions)
			result.Status = reconstruction.Worst(result.Status, claim.Status)
			result.Summary.Count(claim.Status)
		}
		call.Record.Confidence = evidence.Derived
		call.Limit("a pass covers what was compared, and not other inputs")
		return result, nil
	})
}

// comparisonOf retains a claim's Evidence and returns its id. A missing record is the judge's to report.
func comparisonOf(ctx context.Context, call *define.Call, source *evidence.Source) (string, error) {
	if source == nil {
		return "", nil
	}
	record, err := call.Use(ctx, *source)
	if failure, ok := errors.AsType[*tool.Error](err); ok {
		if details, ok := failure.Details.(evidence.ReferenceDetails); ok && details.Reason == "missing" && details.EvidenceID != "" {
			return details.EvidenceID, nil
		}
	}
	if err != nil {
		return "", err
	}
	if parent := tool.Members(record.Result).Text("parent_evidence_id"); record.Operation == view.Operation && slices.Contains(record.Links, parent) {
		return comparisonOf(ctx, call, new(evidence.SourceOf(parent))) // a summary stands for its parent
	}
	return record.ID, nil
}
