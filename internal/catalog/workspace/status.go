package workspace

import (
	"context"
	"os"
	"runtime/debug"
	"slices"

	"rea/internal/catalog/define"
	"rea/internal/files"
	"rea/internal/provider"
	"rea/internal/session"
	"rea/internal/tool"
	"rea/internal/version"
)

// StatusArguments are the arguments of binary_session.
type StatusArguments struct {
	ExpectedPackageVersion string `json:"expected_package_version,omitzero" doc:"Compared with this server's version."`
	ExpectedCatalogDigest  string `json:"expected_catalog_digest,omitzero" doc:"Compared with the digest of this server's tools."`
	ExpectedServerPath     string `json:"expected_server_path,omitzero" doc:"Compared with this server's executable."`
	Detail                 string `json:"detail,omitzero" enum:"complete,summary" default:"complete" doc:"summary leaves out the list of each tool's effects."`
}

// Status is the result of binary_session.
type Status struct {
	Open bool `json:"open"`
	*Opened
	CleanupPending   bool                  `json:"cleanup_pending"`
	Capabilities     []Capability          `json:"capabilities,omitzero"`
	AnalysisRun      *Run                  `json:"analysis_run"`
	Activity         provider.Activity     `json:"analysis_activity"`
	Health           *provider.Health      `json:"provider_operation_health"`
	Binding          *provider.Binding     `json:"analysis_provider_binding"`
	Candidates       []provider.Candidate  `json:"analysis_provider_candidates"`
	ToolAvailability Availability          `json:"tool_availability"`
	ClientFeatures   define.ClientFeatures `json:"client_features"`
	ServerIdentity   Identity              `json:"server_identity"`
	RetainedEvidence int                   `json:"retained_evidence"`
}

// Capability is one tool's state and effects.
type Capability struct {
	Operation string       `json:"operation"`
	Available bool         `json:"available"`
	Effects   tool.Effects `json:"effects"`
}

// Run identifies one opening of a target.
type Run struct {
	RunID          string           `json:"run_id"`
	ProcessLineage provider.Lineage `json:"process_lineage"`
}

// Availability groups the tools by whether, and why not, they can be called.
type Availability struct {
	ClientRequirements Requirements `json:"client_requirements"`
	Groups             []Group      `json:"groups"`
}

// Requirements are the client features that tools need. None needs any.
type Requirements struct {
	Required []string `json:"required"`
	Optional []string `json:"optional"`
	Missing  []string `json:"missing"`
}

// Group is tools that share their availability.
type Group struct {
	Names       []string `json:"names"`
	Available   bool     `json:"available"`
	Reason      string   `json:"reason"`
	Remediation *string  `json:"remediation"`
}

// Identity says which server answered, and whether it is the one expected.
type Identity struct {
	PackageName     string    `json:"package_name"`
	PackageVersion  string    `json:"package_version"`
	ServerPath      string    `json:"server_path"`
	SDK             string    `json:"sdk"`
	ProtocolVersion *string   `json:"negotiated_protocol_version"`
	ClientName      *string   `json:"client_name"`
	CatalogDigest   string    `json:"catalog_digest"`
	ToolCount       int       `json:"tool_count"`
	Alignment       Alignment `json:"alignment"`
}

// Alignment compares the server with the caller's expectations.
type Alignment struct {
	State       string   `json:"state" enum:"aligned,stale,unknown"`
	Reasons     []string `json:"reasons"`
	Remediation *string  `json:"remediation"`
}

func binarySession() *define.Tool {
	return define.Result(tool.Spec{
		Name: "binary_session", Core: true,
		Description: "Report the open target, its provider, which tools can be called now and why others cannot, and this server's identity.",
	}, func(_ context.Context, call *define.Call, in StatusArguments) (status Status, err error) {
		target := call.Session.Current()
		var binary *provider.Target
		status.CleanupPending, status.Activity.Status = call.Session.CleanupPending(), provider.NotObserved
		if target != nil {
			status.Open, status.Opened, status.Binding = true, opened(target), target.Binding
			status.AnalysisRun = &Run{target.RunID, provider.Lineage{Status: provider.NotObserved}}
			if target.Image != nil {
				binary = &provider.Target{Path: target.Path, Image: target.Image}
				state := provider.StateOf(target.Engine)
				status.Health, status.Activity, status.AnalysisRun.ProcessLineage = &state.Health, state.Activity, state.Lineage
			}
		}
		status.Candidates = call.Session.Providers.Candidates(binary)
		status.ClientFeatures = call.Client.Features
		status.RetainedEvidence, _ = call.Session.Ledger.Len()
		status.listTools(call, target)
		if in.Detail == "summary" {
			status.Capabilities = nil
		}
		status.ServerIdentity, err = identity(call, in)
		return status, err
	})
}

func (s *Status) listTools(call *define.Call, target *session.Target) {
	groups := &s.ToolAvailability.Groups
	var keys []define.Unavailable
	for _, t := range call.Catalog.Tools {
		key := define.Unavailable{Reason: "available"}
		unavailable := t.Availability(call.Session, target)
		if unavailable != nil {
			key = *unavailable
		}
		i := slices.Index(keys, key)
		if i < 0 {
			i, keys = len(keys), append(keys, key)
			*groups = append(*groups, Group{Available: unavailable == nil, Reason: key.Reason, Remediation: tool.Optional(key.Remediation)})
		}
		(*groups)[i].Names = append((*groups)[i].Names, t.Name)
		s.Capabilities = append(s.Capabilities, Capability{t.Name, unavailable == nil, t.Effects})
	}
}

func identity(call *define.Call, in StatusArguments) (Identity, error) {
	digest, err := call.Catalog.Digest()
	path, _ := os.Executable() // "" where the system does not say
	id := Identity{
		PackageName: "rea", PackageVersion: version.Number, ServerPath: path, SDK: sdk(),
		ProtocolVersion: tool.Optional(call.Client.ProtocolVersion), ClientName: tool.Optional(call.Client.Name),
		CatalogDigest: digest, ToolCount: len(call.Catalog.Tools), Alignment: Alignment{State: "unknown"},
	}
	id.Alignment.expect(in.ExpectedPackageVersion, in.ExpectedPackageVersion == version.Number, "package_version_mismatch")
	id.Alignment.expect(in.ExpectedCatalogDigest, in.ExpectedCatalogDigest == digest, "catalog_digest_mismatch")
	id.Alignment.expect(in.ExpectedServerPath, files.Same(in.ExpectedServerPath, path), "server_path_mismatch")
	return id, err
}

func (a *Alignment) expect(expected string, met bool, reason string) {
	switch {
	case expected == "":
	case !met:
		a.State, a.Reasons = "stale", append(a.Reasons, reason)
		a.Remediation = new("Point the client at the intended rea, and start the server again.")
	case a.Reasons == nil:
		a.State = "aligned"
	}
}

func sdk() string {
	const module = "github.com/modelcontextprotocol/go-sdk"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dep := range info.Deps {
			if dep.Path == module {
				return module + " " + dep.Version
			}
		}
	}
	return module
}
