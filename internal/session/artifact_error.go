package session

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"rea/internal/artifact"
	"rea/internal/tool"
)

const maxExpandedVariable = "REA_ARTIFACT_MAX_EXPANDED_BYTES"

// ArtifactOptions are the settings for reading an artifact under an integrity policy.
func ArtifactOptions(policy string, progress func(phase string, done, total int)) (artifact.Options, error) {
	options := artifact.Options{Policy: artifact.Policy(policy), Progress: progress}
	if text := strings.TrimSpace(os.Getenv(maxExpandedVariable)); text != "" {
		limit, err := strconv.ParseUint(text, 10, 60)
		if err != nil || limit == 0 {
			return options, tool.Errorf(tool.ConfigurationInvalid, "Set it to a positive number of bytes, or unset it.", "%s is %.40q", maxExpandedVariable, text)
		}
		options.MaxExpandedBytes = int64(limit)
	}
	return options, nil
}

// IntegrityDetails are the details of artifact_integrity_mismatch.
type IntegrityDetails struct {
	LogicalPath      string  `json:"logical_path"`
	DeclaredSHA256   *string `json:"declared_sha256"`
	CalculatedSHA256 string  `json:"calculated_sha256"`
	Unpacked         bool    `json:"unpacked"`
	Algorithm        string  `json:"algorithm,omitzero"`
	Declared         string  `json:"declared_digest,omitzero"`
	Calculated       string  `json:"calculated_digest,omitzero"`
}

// LimitDetails are the details of an artifact that exceeds a limit.
type LimitDetails struct {
	Operation string `json:"operation"`
	Resource  string `json:"resource"`
	Limit     int64  `json:"limit"`
}

// ArtifactError gives an error of package artifact its code and remedy. operation is the tool that met it.
func ArtifactError(operation string, err error) error {
	if e, ok := errors.AsType[*artifact.IntegrityError](err); ok {
		remedy := "Get an intact copy, or rerun " + operation + " with integrity_policy=record-and-continue (--integrity-policy record-and-continue) to record the mismatch and go on."
		return tool.Errorf(tool.ArtifactIntegrityMismatch, remedy, "%v", e).
			With(IntegrityDetails{e.Path, tool.Optional(e.DeclaredSHA256), e.ObservedSHA256, e.Unpacked, e.Algorithm, e.Declared, e.Observed})
	}
	if e, ok := errors.AsType[*artifact.LimitError](err); ok {
		remedy := "Work on a smaller part: a subfolder, or one member, as in app.zip!/inner.jar."
		if e.Resource == "expanded_bytes" {
			remedy += " If the size is real and no decompression bomb, raise " + maxExpandedVariable + "."
		}
		return tool.Errorf(tool.ResourceConstraint, remedy, "%v", e).With(LimitDetails{operation, e.Resource, e.Limit})
	}
	if e, ok := errors.AsType[*artifact.FormatError](err); ok {
		remedy := "Get an undamaged copy that needs no password."
		if e.Unpacker != "" {
			remedy = "Unpack it with " + e.Unpacker + ", and open the folder."
		}
		return tool.Errorf(tool.UnsupportedTarget, remedy, "%v", e).With(FormatDetails{e.Path, e.Format, artifact.Describe(e.Format)})
	}
	if e, ok := errors.AsType[*artifact.MemberError](err); ok {
		remedy := "inspect_artifact (rea inspect-artifact) lists the entries."
		if len(e.Similar) > 0 {
			remedy = "Did you mean " + tool.Shorten(strings.Join(e.Similar, " or "), 600) + "? " + remedy
		}
		return tool.Errorf(tool.TargetUnavailable, remedy, "%v", e)
	}
	if e, ok := errors.AsType[*artifact.EntryError](err); ok {
		return entryError(e)
	}
	if e, ok := errors.AsType[*artifact.ChangedError](err); ok {
		return tool.Errorf(tool.ArtifactChanged, "Call again once it has stopped changing.", "%v", e).With(ChangeDetails{Path: e.Path})
	}
	return err
}

func entryError(e *artifact.EntryError) error {
	failure := tool.Errorf(tool.ArtifactOperationFailed, "Get an undamaged copy that needs no password.", "%v", e).With(e.Problem)
	switch e.Reason {
	case "missing-companion":
		failure.Category, failure.Remediation.Action = "unavailable", "Put the archive's .unpacked folder beside it, or select other paths."
	case "quarantined":
		failure.Remediation.Action = "To look inside all the same, extract it with record-and-continue and open the file."
	}
	return failure
}
