package workspace

import (
	"context"
	"slices"

	"rea/internal/catalog/define"
	"rea/internal/native/image"
	"rea/internal/session"
	"rea/internal/tool"
)

// OpenArguments are the arguments of open_binary.
type OpenArguments struct {
	Path            string `json:"path" min:"1" example:"/usr/bin/git" doc:"A file, a folder, or a member such as app.zip!/lib/core.so; absolute or relative to the server's folder."`
	ProviderID      string `json:"provider_id,omitzero" doc:"The engine: an id from binary_session, or auto. The default is REA_ANALYSIS_PROVIDER, or auto."`
	SnapshotPath    string `json:"snapshot_path,omitzero" doc:"A snapshot of this binary from close_binary, whose Evidence and annotations are restored."`
	Format          string `json:"format,omitzero" enum:"dos-com,raw-binary" doc:"Only for a file with no header."`
	Architecture    string `json:"architecture,omitzero" enum:"x86,x86_64,arm,arm64,arm64_32,mips,riscv,powerpc,m68k,6502,hexagon" doc:"Picks the slice of a universal Mach-O. Required for raw-binary."`
	EntryPoint      string `json:"entry_point,omitzero" example:"0x0" doc:"Where a raw-binary starts running. Required for it, and refused otherwise."`
	BaseAddress     string `json:"base_address,omitzero" doc:"Where a raw-binary is loaded. Default 0x0."`
	IntegrityPolicy string `json:"integrity_policy,omitzero" enum:"fail,record-and-continue" doc:"For a member that contradicts its declared hash. Default fail."`
}

// Opened describes the open target.
type Opened struct {
	Path         string  `json:"path"`
	Kind         string  `json:"kind"`
	SHA256       string  `json:"sha256"`
	Format       string  `json:"format"`
	Architecture *string `json:"architecture"`
}

func opened(t *session.Target) *Opened {
	return &Opened{t.Path, t.Kind, t.SHA256, t.Format, tool.Optional(t.Architecture)}
}

// OpenResult is the result of open_binary.
type OpenResult struct {
	Opened
	Limitations []string          `json:"limitations,omitempty"`
	Snapshot    *session.Restored `json:"snapshot,omitzero"`
}

func openBinary() *define.Tool {
	return define.Result(tool.Spec{
		Name: "open_binary", Core: true,
		Description: "Open an ELF, PE, Mach-O or raw binary, a folder, an archive or a member of one as the target, in place of the last one. It is only read, never run. Retained Evidence is kept. Call binary_overview next, or inspect_artifact for a folder or archive.",
		Effects:     tool.Effects{MutatesSession: true, MutatesAnnotations: true},
	}, func(ctx context.Context, call *define.Call, in OpenArguments) (*OpenResult, error) {
		options, err := in.options()
		if err != nil {
			return nil, err
		}
		target, restored, err := call.Session.Open(ctx, session.Request{Path: in.Path, ProviderID: in.ProviderID, Image: options, Containers: true, IntegrityPolicy: in.IntegrityPolicy}, in.SnapshotPath)
		if err != nil {
			return nil, err
		}
		result := &OpenResult{Opened: *opened(target), Limitations: slices.Clone(target.Limitations), Snapshot: restored}
		if target.Image != nil {
			result.Limitations = append(result.Limitations, target.Image.Diagnostics...)
			if target.Binding.Limitation != "" {
				result.Limitations = append(result.Limitations, target.Binding.Limitation)
			}
		}
		return result, nil
	})
}

func (in OpenArguments) options() (options image.Options, err error) {
	const remedy = "A raw-binary needs architecture and entry_point, and may have base_address. Other files need none of them."
	options = image.Options{Format: in.Format, Architecture: in.Architecture}
	raw := in.Format == image.Raw
	address := func(name, text string) uint64 {
		v, ok := tool.ParseAddress(text)
		switch {
		case text == "" || text == "0" && raw:
		case !raw:
			err = tool.BadArgument(name, remedy, "%s is only for the format raw-binary", name)
		case !ok:
			err = tool.BadArgument(name, "Write it in hexadecimal with 0x, as in 0x1000.", "%s %.80q is not an address", name, text)
		}
		return v
	}
	options.Entry, options.Base = address("entry_point", in.EntryPoint), address("base_address", in.BaseAddress)
	switch {
	case raw && in.Architecture == "":
		err = tool.BadArgument("architecture", remedy, "a raw binary does not say its architecture")
	case raw && in.EntryPoint == "":
		err = tool.BadArgument("entry_point", remedy, "a raw binary does not say where it starts")
	}
	return options, err
}

// CloseArguments are the arguments of close_binary.
type CloseArguments struct {
	SnapshotPath string `json:"snapshot_path,omitzero" doc:"Where to save the Evidence and the annotations first, as one file for open_binary."`
	Overwrite    bool   `json:"overwrite,omitzero" default:"false" doc:"Replace the snapshot if it exists."`
}

func closeBinary() *define.Tool {
	return define.Result(tool.Spec{
		Name: "close_binary", Core: true,
		Description: "Close the target and clear all retained Evidence, optionally saving a snapshot first. Names, comments and bookmarks stay stored.",
		Effects:     tool.Effects{MutatesSession: true, WritesFilesystem: true, MayDiscardData: true},
	}, func(ctx context.Context, call *define.Call, in CloseArguments) (*session.Saved, error) {
		return call.Session.CloseTarget(ctx, in.SnapshotPath, in.Overwrite)
	})
}
