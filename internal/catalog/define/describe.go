package define

import (
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/evidence"
	"rea/internal/tool"
)

// Description is a tool in the machine-readable catalog.
type Description struct {
	Name         string         `json:"name"`
	Family       string         `json:"family"`
	Core         bool           `json:"core"`
	Description  string         `json:"description"`
	Envelope     Envelope       `json:"envelope"`
	Effects      tool.Effects   `json:"effects"`
	InputSchema  jsontext.Value `json:"input_schema"`
	OutputSchema jsontext.Value `json:"output_schema"`
}

// Describe lists the tools on offer.
func (c *Catalog) Describe() []Description {
	descriptions := make([]Description, len(c.Tools))
	for i, t := range c.Tools {
		descriptions[i] = Description{t.Name, t.Family, t.Core, t.Description, t.Envelope, t.Effects, t.InputSchema().Input(false), t.OutputSchema().Output()}
	}
	return descriptions
}

// Digest identifies the catalog: it is the hash of what Describe gives.
func (c *Catalog) Digest() (string, error) {
	if digest := c.digest.Load(); digest != nil {
		return *digest, nil
	}
	digest, err := evidence.Hash(c.Describe())
	if err == nil {
		c.digest.Store(&digest)
	}
	return digest, err
}
