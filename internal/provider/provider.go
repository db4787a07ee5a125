// Package provider is the boundary between the tools and the engines that
// analyse native code, and the one policy that chooses among them.
package provider

import (
	"context"

	"rea/internal/evidence"
	"rea/internal/native/decompile"
	"rea/internal/native/image"
	"rea/internal/native/program"
)

// Provider is a kind of engine.
type Provider interface {
	// Describe says whether the provider can run here, and whether it supports
	// target, which may be nil. It starts nothing.
	Describe(target *Target) Candidate
	// CheckSettings gives configuration_invalid for a variable of the provider's that cannot be used.
	CheckSettings() error
	// Bind prepares an engine for target. It starts nothing either.
	Bind(target *Target) (Engine, *evidence.Profile, error)
}

// Target is the binary that an engine analyses.
type Target struct {
	Path  string
	Image *image.Image
}

// Engine answers questions about one binary, and is safe for concurrent use.
type Engine interface {
	// Start makes the engine ready. The methods that take a context do so
	// themselves; the others know nothing until then.
	Start(ctx context.Context) error
	// Analyze returns the tables of the whole program.
	Analyze(ctx context.Context, progress func(phase string, done, total int)) (*program.Analysis, error)
	// Function returns the function at or around addr, or program.ErrNoFunction.
	Function(ctx context.Context, addr uint64) (*program.Function, error)
	// Instructions lists fn. What names returns, unless "", replaces the engine's name.
	Instructions(ctx context.Context, fn *program.Function, names func(uint64) string) ([]program.Line, error)
	// Decompile returns the function at entry in C. notes is the same pointer for as long as it is unchanged.
	Decompile(ctx context.Context, entry uint64, notes *decompile.Annotations) (*decompile.Result, error)
	// NameAt returns the name of exactly addr, or "".
	NameAt(addr uint64) string
	// Lookup returns the addresses that have a name.
	Lookup(name string) []uint64
	// StringFor returns the text that a reference points at.
	StringFor(ref program.Ref) (program.String, bool)
	// Main returns the program's main function.
	Main() (uint64, bool)
	// Close releases what the engine owns.
	Close() error
}

// Support is how much of a target a provider understands.
type Support string

// The degrees of support.
const (
	Supported      Support = "supported"
	Partial        Support = "partial" // layout, symbols and strings, but no code
	Unsupported    Support = "unsupported"
	UnknownSupport Support = "unknown" // there is no target to judge
)

// Candidate is a provider's own account of itself.
type Candidate struct {
	Provider      evidence.Provider `json:"provider"`
	Available     bool              `json:"available"`
	TargetSupport Support           `json:"target_support"`
	Reason        string            `json:"reason,omitzero"`
	Remediation   string            `json:"remediation,omitzero"`
	Caveat        string            `json:"caveat,omitzero"`
	// Configured means that the user has said where it is installed.
	Configured bool `json:"-"`
}
