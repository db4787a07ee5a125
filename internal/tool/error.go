package tool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// Code classifies an Error.
type Code string

// The error codes.
const (
	InvalidRequest            Code = "invalid_request"
	AccessDenied              Code = "access_denied"
	ArtifactChanged           Code = "artifact_changed"
	UnreadableOutput          Code = "unreadable_output"
	CapabilityUnavailable     Code = "capability_unavailable"
	UnsupportedTarget         Code = "unsupported_target"
	ProviderUnavailable       Code = "provider_unavailable"
	ProviderTimeout           Code = "provider_timeout"
	ResourceConstraint        Code = "resource_constraint"
	Cancelled                 Code = "cancelled"
	ArtifactIntegrityMismatch Code = "artifact_integrity_mismatch"
	ArtifactOperationFailed   Code = "artifact_operation_failed"
	EvidenceIntegrityMismatch Code = "evidence_integrity_mismatch"
	Truncated                 Code = "truncated"
	ProcessCaptureFailed      Code = "process_capture_failed"
	CleanupIncomplete         Code = "cleanup_incomplete"
	RevisionConflict          Code = "revision_conflict"
	ConfigurationInvalid      Code = "configuration_invalid"
	TargetUnavailable         Code = "target_unavailable"
	ExecutionFailure          Code = "execution_failure"
)

func (c Code) category() string {
	switch c {
	case InvalidRequest, ConfigurationInvalid, RevisionConflict:
		return "invalid_input"
	case CapabilityUnavailable:
		return "unsupported_provider"
	case ArtifactChanged, ArtifactIntegrityMismatch, EvidenceIntegrityMismatch:
		return "integrity_mismatch"
	case ProviderTimeout:
		return "timeout"
	case AccessDenied, ProviderUnavailable, TargetUnavailable:
		return "unavailable"
	case UnsupportedTarget, Truncated, Cancelled, ResourceConstraint:
		return string(c)
	}
	return "execution_failure"
}

func (c Code) retryable() bool {
	return c == ArtifactChanged || c == ProviderUnavailable || c == ProviderTimeout || c == Cancelled || c == RevisionConflict
}

// Error is a failure as every door reports it: the cause and the remedy.
type Error struct {
	Code        Code        `json:"code"`
	Category    string      `json:"category"`
	Message     string      `json:"message"`
	Retryable   bool        `json:"retryable"`
	Remediation Remediation `json:"remediation"`
	// Details is a struct whose fields depend on the case.
	Details any `json:"details,omitzero"`
}

// Remediation says what to do about an Error.
type Remediation struct {
	Action string `json:"action"`
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error from its remedy and its message.
func Errorf(code Code, remedy, format string, args ...any) *Error {
	return &Error{
		Code: code, Category: code.category(), Retryable: code.retryable(),
		Message: fmt.Sprintf(format, args...), Remediation: Remediation{remedy},
	}
}

// With sets the details.
func (e *Error) With(details any) *Error {
	e.Details = details
	return e
}

// Issue is one fault in a call's arguments.
type Issue struct {
	// Path holds member names and array indexes.
	Path     []any  `json:"path"`
	Reason   string `json:"reason"`
	Message  string `json:"message,omitzero"`
	Expected string `json:"expected,omitzero"`
}

// ArgumentDetails are the details of an error about arguments.
type ArgumentDetails struct {
	Operation string  `json:"operation"`
	Issues    []Issue `json:"issues"`
}

// BadArgument reports an argument that has the right form but cannot be used.
func BadArgument(name, remedy, format string, args ...any) *Error {
	err := Errorf(InvalidRequest, remedy, format, args...)
	return err.With(&ArgumentDetails{Issues: []Issue{{Path: []any{name}, Reason: "invalid_value", Message: err.Message}}})
}

// NotOfferedDetails are the details of an operation that a provider or host lacks.
type NotOfferedDetails struct {
	ProviderID string `json:"provider_id"`
	Operation  string `json:"operation"`
	Reason     string `json:"reason"`
}

// AsError gives any error its typed form.
func AsError(err error) *Error {
	if typed, ok := errors.AsType[*Error](err); ok {
		return typed
	}
	switch {
	case errors.Is(err, context.Canceled):
		return Errorf(Cancelled, "Call again if the answer is still wanted.", "the call was cancelled")
	case errors.Is(err, context.DeadlineExceeded):
		return Errorf(ProviderTimeout, "Call again with a longer deadline.", "the call ran out of time")
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return Errorf(AccessDenied, "Grant access to the path, or choose another.", "%v", err)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return Errorf(TargetUnavailable, "Check the path. A relative one starts from the folder that rea runs in.", "%v", err)
	case errors.Is(err, fs.ErrExist):
		return Errorf(InvalidRequest, "Choose another path, or set overwrite to true.", "%v", err)
	case errors.Is(err, fs.ErrInvalid):
		return Errorf(InvalidRequest, "Give the path of a regular file.", "%v", err)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return Errorf(ResourceConstraint, "Free some disk space and call again.", "%v", err)
	}
	return Errorf(ExecutionFailure, "Mend the cause that the message names, then call again.", "%v", err)
}
