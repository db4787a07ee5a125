package artifact

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/artifact"
	"rea/internal/evidence"
	"rea/internal/tool"
)

// An inventory is most of the cost of an archive of small files, so its long
// lists, which are canonical as they are encoded, are not parsed again.

// withMembers returns the canonical form of small, with some members replaced by canonical values.
func withMembers(small any, large tool.Object) (jsontext.Value, error) {
	data, err := evidence.Canonical(small)
	members := tool.Members(data)
	for i, member := range members {
		if value := large.Get(member.Name); value != nil {
			members[i].Value = value
		}
	}
	return members.Value(), err
}

type canonicalInventory struct{ *artifact.Inventory }

func (c canonicalInventory) Canonical() (jsontext.Value, error) {
	nodes, nodesErr := tool.Marshal(c.Nodes)
	occurrences, err := tool.Marshal(c.Occurrences)
	if err := errors.Join(nodesErr, err); err != nil {
		return nil, err
	}
	small := *c.Inventory
	small.Nodes, small.Occurrences = nil, nil
	return withMembers(small, tool.Object{{Name: "nodes", Value: nodes}, {Name: "occurrences", Value: occurrences}})
}

// Canonical implements evidence.Canonicalizer.
func (i *Inspection) Canonical() (jsontext.Value, error) {
	steps := make([]jsontext.Value, len(i.Substeps))
	for n, step := range i.Substeps {
		record := tool.Object{{Name: "evidence", Value: step.Evidence}}
		step.Evidence = nil
		var err error
		if steps[n], err = withMembers(step, record); err != nil {
			return nil, err
		}
	}
	small := *i
	small.Substeps = nil
	return withMembers(small, tool.Object{{Name: "substeps", Value: tool.Array(steps)}})
}
