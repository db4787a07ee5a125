// Package builtin offers rea's own engine as a provider.
package builtin

import (
	"context"
	"fmt"
	"sync"

	"rea/internal/evidence"
	"rea/internal/native/decompile"
	"rea/internal/native/program"
	"rea/internal/provider"
	"rea/internal/tool"
	"rea/internal/version"
)

// Identity names the provider in Evidence.
func Identity() evidence.Provider {
	return evidence.Provider{ID: provider.Builtin, Name: "rea built-in engine", Version: new(version.Number)}
}

// Provider is the built-in engine. It needs nothing installed.
type Provider struct{}

// Describe implements provider.Provider.
func (Provider) Describe(target *provider.Target) provider.Candidate {
	c := provider.Candidate{Provider: Identity(), Available: true, TargetSupport: provider.Supported}
	switch {
	case target == nil:
		c.TargetSupport = provider.UnknownSupport
	case target.Image.Convention == "":
		c.TargetSupport = provider.Partial
		c.Reason = fmt.Sprintf("the built-in engine decodes x86-64, x86 and arm64, not %s: layout, symbols and strings are available; instructions, references and pseudocode are not", target.Image.Machine)
	}
	return c
}

// CheckSettings implements provider.Provider; there are none.
func (Provider) CheckSettings() error { return nil }

// settings is what decides the analysis, besides the file's bytes.
type settings struct {
	Architecture string       `json:"architecture"`
	ImageBase    tool.Address `json:"image_base"`
	EntryPoint   tool.Address `json:"entry_point"`
	PDB          string       `json:"pdb_id,omitzero"`
	PDBNames     string       `json:"pdb_names_sha256,omitzero"`
}

// Bind implements provider.Provider.
func (Provider) Bind(target *provider.Target) (provider.Engine, *evidence.Profile, error) {
	img := target.Image
	s := settings{Architecture: img.Architecture, ImageBase: tool.Address(img.Base), EntryPoint: tool.Address(img.Entry)}
	if img.PDB != nil {
		s.PDB, s.PDBNames = img.PDB.ID, img.PDB.Digest
	}
	profile, err := evidence.NewProfile(Identity(), s)
	return &Engine{Program: program.New(img)}, profile, err
}

// Engine analyses one binary in this process.
type Engine struct {
	*program.Program

	mu         sync.Mutex
	notes      *decompile.Annotations
	decompiler *decompile.Decompiler // for notes; it remembers the prototypes it has found
}

// Start implements provider.Engine; there is nothing to start.
func (*Engine) Start(context.Context) error { return nil }

// Function implements provider.Engine. One that the decompiler has read is not read again.
func (e *Engine) Function(ctx context.Context, addr uint64) (*program.Function, error) {
	e.mu.Lock()
	d := e.decompiler
	e.mu.Unlock()
	if d != nil {
		if fn := d.Known(addr); fn != nil {
			return fn, nil
		}
	}
	return e.Program.Function(ctx, addr)
}

// Instructions implements provider.Engine.
func (e *Engine) Instructions(_ context.Context, fn *program.Function, names func(uint64) string) ([]program.Line, error) {
	return e.Listing(fn, names), nil
}

// Decompile implements provider.Engine.
func (e *Engine) Decompile(ctx context.Context, entry uint64, notes *decompile.Annotations) (*decompile.Result, error) {
	return e.decompilerFor(notes).Function(ctx, entry)
}

// Prepare does the part of decompiling a function that its callers share.
func (e *Engine) Prepare(ctx context.Context, entry uint64, notes *decompile.Annotations) {
	e.decompilerFor(notes).Prepare(ctx, entry)
}

func (e *Engine) decompilerFor(notes *decompile.Annotations) *decompile.Decompiler {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.decompiler == nil || e.notes != notes {
		e.decompiler, e.notes = decompile.New(e.Program, notes), notes
	}
	return e.decompiler
}

// Close implements provider.Engine; there is only memory to release.
func (*Engine) Close() error { return nil }
