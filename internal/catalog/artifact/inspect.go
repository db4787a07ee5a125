package artifact

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/artifact"
	"rea/internal/catalog/define"
	"rea/internal/tool"
)

const inventoryOperation = "inventory_artifact"

// InspectArguments are the arguments of inspect_artifact.
type InspectArguments struct {
	Input
	define.Detail
}

// Inspection is the result of inspect_artifact.
type Inspection struct {
	ID             string                   `json:"inspection_id"`
	Subject        artifact.Manifest        `json:"subject"`
	Substeps       []Substep                `json:"substeps"`
	Observations   Observations             `json:"observations"`
	Contradictions []artifact.Contradiction `json:"contradictions"`
	Unexplored     []artifact.Problem       `json:"unexplored_branches"`
	NextProbes     []Probe                  `json:"next_probes"`
	Coverage       artifact.Coverage        `json:"coverage"`
	Links          []string                 `json:"evidence_links"`
	Limitations    []string                 `json:"limitations"`

	inventory *artifact.Inventory
}

// Inventory returns the list of entries that the first substep holds as Evidence.
func (i *Inspection) Inventory() *artifact.Inventory { return i.inventory }

// Substep is an operation that an inspection rests on.
type Substep struct {
	Evidence   jsontext.Value `json:"evidence" doc:"Evidence whose normalized_result has manifest, nodes, occurrences, edges, integrity_contradictions and problems."`
	EvidenceID string         `json:"evidence_id"`
	Operation  string         `json:"operation"`
	Status     string         `json:"status"`
	ID         string         `json:"substep_id"`
}

func inspectArtifact() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "inspect_artifact", Core: true, Needs: tool.MayUseTarget,
		Description: "List and hash everything in a folder, .app, zip (jar, apk, ipa, msix, vsix, crx), ASAR, tar, deb, rpm, 7z, pkg or universal Mach-O, nested containers too. " +
			"Use detail=summary, then page with inspect_analysis_view of kind inventory. open_binary opens any member as PATH!/LOGICAL_PATH.",
	}, func(ctx context.Context, call *define.Call, in InspectArguments) (*Inspection, error) {
		var inventory *artifact.Inventory
		var prefix string
		err := in.read(ctx, call, func(root *artifact.Root) (_ artifact.Manifest, err error) {
			if inventory, err = root.Inventory(ctx); err != nil {
				return artifact.Manifest{}, err
			}
			prefix = root.Path
			return inventory.Manifest, nil
		})
		if err != nil {
			return nil, err
		}
		call.Limits(inventory.Limitations...)
		step, err := recordInventory(call, in.Policy, inventory)
		if err != nil {
			return nil, err
		}
		observations := observe(inventory)
		return &Inspection{
			ID: "ai_" + strings.TrimPrefix(step.EvidenceID, "ev_"), Subject: inventory.Manifest, Substeps: []Substep{step},
			Observations: observations, Contradictions: inventory.Contradictions, Unexplored: inventory.Problems,
			NextProbes: observations.probes(prefix, inventory.Manifest.RootFormat), Coverage: inventory.Coverage,
			Links: call.Record.Links, Limitations: inventory.Limitations, inventory: inventory,
		}, nil
	}).WithViews(inspectionViews)
}

// recordInventory retains the inventory as Evidence of its own, which the inspection links to.
func recordInventory(call *define.Call, policy string, inventory *artifact.Inventory) (Substep, error) {
	record := define.NewRecord(inventoryOperation)
	record.Subject, record.Limitations = call.Record.Subject, inventory.Limitations
	if err := record.Seal(Input{Policy: policy}, canonicalInventory{inventory}); err != nil {
		return Substep{}, err
	}
	data, err := call.Session.Ledger.Add(&record)
	call.Record.Links = append(call.Record.Links, record.ID)
	return Substep{data, record.ID, inventoryOperation, "completed", "ais_" + strings.TrimPrefix(record.ID, "ev_")}, err
}
