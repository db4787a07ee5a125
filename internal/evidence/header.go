package evidence

import (
	"github.com/go-json-experiment/json"

	"rea/internal/tool"
)

// Header describes a record without its payload.
type Header struct {
	EvidenceID    string       `json:"evidence_id"`
	Operation     string       `json:"operation"`
	PredicateType string       `json:"predicate_type"`
	Authority     Authority    `json:"authority"`
	Subject       *Subject     `json:"subject"`
	Provider      Provider     `json:"provider"`
	ProfileDigest *string      `json:"analysis_profile_digest"`
	Retention     string       `json:"retention"`
	Bytes         int          `json:"bytes"`
	Dossier       *Dossier     `json:"native_dossier,omitzero"`
	Environment   *Environment `json:"-"`
}

// Dossier says which function an analyze_function record is about.
type Dossier struct {
	ProcedureAddress string    `json:"procedure_address"`
	ProcedureName    string    `json:"procedure_name"`
	ValueFlow        ValueFlow `json:"value_flow"`
}

// ValueFlow says how much of a function's value flow a record holds:
// complete, truncated, unavailable or unknown.
type ValueFlow struct {
	Status  string `json:"status"`
	Omitted *int   `json:"omitted"`
}

func headerOf(r *Record, size int) Header {
	h := Header{
		EvidenceID: r.ID, Operation: r.Operation, PredicateType: r.PredicateType, Authority: r.Authority,
		Subject: r.Subject, Provider: r.Provider, Retention: "complete-record", Bytes: size, Environment: r.Environment,
	}
	if r.Profile != nil {
		h.ProfileDigest = &r.Profile.Digest
	}
	if r.Operation == "analyze_function" {
		h.Dossier = dossierOf(tool.Members(r.Result))
	}
	return h
}

func dossierOf(result tool.Object) *Dossier {
	procedure := tool.Members(result.Get("procedure"))
	d := &Dossier{ProcedureAddress: procedure.Text("address"), ProcedureName: procedure.Text("name")}
	var flow *struct {
		Available *bool `json:"available"`
		Truncated *bool `json:"truncated"`
		Omitted   *int  `json:"omitted"`
	}
	switch err := json.Unmarshal(result.Get("native_value_flow"), &flow); {
	case err == nil && (flow == nil || flow.Available != nil && !*flow.Available):
		d.ValueFlow.Status = "unavailable"
	case err != nil || flow.Truncated == nil:
		d.ValueFlow.Status = "unknown"
	case *flow.Truncated:
		d.ValueFlow = ValueFlow{"truncated", flow.Omitted}
	default:
		d.ValueFlow = ValueFlow{"complete", flow.Omitted}
	}
	return d
}
