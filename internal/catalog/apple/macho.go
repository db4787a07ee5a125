package apple

import (
	"context"
	"fmt"

	"rea/internal/catalog/define"
	"rea/internal/native/image"
	"rea/internal/tool"
)

// Listed is a list that says whether it is whole.
type Listed[T any] struct {
	Items      []T  `json:"items"`
	Total      int  `json:"total"`
	Exhaustive bool `json:"exhaustive"`
}

// listed cuts items to limit or, without one, to size bytes of JSON.
func listed[T any](call *define.Call, limit *int, what string, size int, items []T) Listed[T] {
	shown := fitting(items, size)
	if limit != nil {
		shown = items[:min(len(items), *limit)]
	}
	if len(shown) < len(items) {
		call.Limit("%d of the %d %s are listed; a larger limit gives more", len(shown), len(items), what)
	}
	return Listed[T]{shown, len(items), len(shown) == len(items)}
}

// MachOArguments are the arguments of inspect_macho.
type MachOArguments struct {
	Input
	Limit *int `json:"limit,omitzero" min:"1" doc:"Most items in each list. Without it, as many as fit in 40 KB."`
}

// MachO is the result of inspect_macho.
type MachO struct {
	Format        string               `json:"format"`
	Architecture  string               `json:"architecture" doc:"The slice that is described."`
	Endian        string               `json:"endian" enum:"little,big"`
	WordSize      int                  `json:"word_size"`
	FileType      string               `json:"file_type"`
	Flags         []string             `json:"flags"`
	UUID          *string              `json:"uuid"`
	InstallName   string               `json:"install_name,omitzero"`
	Encrypted     bool                 `json:"encrypted"`
	Signed        bool                 `json:"signed"`
	Entrypoints   Listed[Entrypoint]   `json:"entrypoints"`
	Architectures Listed[Architecture] `json:"architectures"`
	Builds        Listed[Build]        `json:"build_metadata"`
	Commands      Listed[LoadCommand]  `json:"load_commands"`
	Dependencies  Listed[Dependency]   `json:"dependencies"`
	SearchPaths   Listed[string]       `json:"rpaths"`
	Segments      Listed[Segment]      `json:"segments"`
	Imports       Listed[Symbol]       `json:"imports"`
	Exports       Listed[Symbol]       `json:"exports"`
}

// Entrypoint is where the program starts.
type Entrypoint struct {
	Address    tool.Address `json:"address"`
	FileOffset uint64       `json:"file_offset" doc:"From the start of the slice."`
}

// Architecture is one slice of a file.
type Architecture struct {
	Name       string `json:"name"`
	FileOffset uint64 `json:"file_offset"`
	Size       uint64 `json:"size"`
	Selected   bool   `json:"selected" doc:"The other tools read this one unless told otherwise."`
}

// Build is a platform that the file was built for.
type Build struct {
	Platform  string      `json:"platform"`
	MinimumOS string      `json:"minimum_os"`
	SDK       string      `json:"sdk"`
	Tools     []BuildTool `json:"tools"`
}

// BuildTool is a compiler or linker that took part in a build.
type BuildTool struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// LoadCommand is one of the header's commands.
type LoadCommand struct {
	Index      int    `json:"index"`
	Kind       string `json:"kind"`
	FileOffset uint64 `json:"file_offset"`
	Size       uint64 `json:"size"`
}

// Dependency is a library that the file loads.
type Dependency struct {
	Path          string `json:"path"`
	Kind          string `json:"kind"`
	Current       string `json:"current_version"`
	Compatibility string `json:"compatibility_version"`
}

// Segment is a segment with its sections.
type Segment struct {
	Name        string          `json:"name"`
	Address     tool.Address    `json:"vm_address"`
	Size        uint64          `json:"vm_size"`
	FileOffset  uint64          `json:"file_offset"`
	FileSize    uint64          `json:"file_size"`
	Permissions string          `json:"permissions"`
	Sections    Listed[Section] `json:"sections"`
}

// Section is a part of a segment.
type Section struct {
	Name       string       `json:"name"`
	Address    tool.Address `json:"address"`
	Size       uint64       `json:"size"`
	FileOffset uint64       `json:"file_offset"`
	Type       string       `json:"type"`
}

// Symbol is an import or an export, spelled as in the file.
type Symbol struct {
	Name     string       `json:"name"`
	Address  tool.Address `json:"address,omitzero"`
	Weak     bool         `json:"weak,omitzero"`
	Reexport bool         `json:"reexport,omitzero"`
	Source   string       `json:"source,omitzero" doc:"The library that has it."`
}

func architecturesOf(img *image.Image) Listed[Architecture] {
	all := tool.Each(img.Slices, func(s image.Slice) Architecture { return Architecture{s.Machine, s.Offset, s.Size, s.Selected} })
	if len(all) == 0 {
		all = []Architecture{{img.Machine, 0, uint64(len(img.Data)), true}}
	}
	return Listed[Architecture]{all, len(all), true}
}

// Architectures is the result of list_architectures.
type Architectures struct {
	Universal     bool                 `json:"universal"`
	Architectures Listed[Architecture] `json:"architectures"`
}

func listArchitectures() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "list_architectures", Needs: tool.MayUseTarget,
		Description: "List the slices of a universal Mach-O file, or the one architecture of a thin file.",
	}, onMachO(func(_ context.Context, call *define.Call, img *image.Image, _ Input) (*Architectures, error) {
		for _, s := range img.Slices {
			if size := uint64(len(img.Data)); s.Offset > size || s.Size > size-s.Offset {
				call.Limit("the file is truncated: its %s slice is not all there", s.Machine)
			}
		}
		return &Architectures{len(img.Slices) > 0, architecturesOf(img)}, nil
	}))
}

func inspectMachO() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "inspect_macho", Needs: tool.MayUseTarget,
		Description: "Read a Mach-O file's header: type, flags, UUID, platform and SDK, load commands, libraries, rpaths, segments, imports and exports.",
	}, onMachO(func(_ context.Context, call *define.Call, img *image.Image, in MachOArguments) (*MachO, error) {
		h := img.MachO()
		m := &MachO{
			Format: image.MachO, Architecture: img.Machine, Endian: "little", WordSize: 8 * img.PointerSize, FileType: h.FileType, Flags: h.Flags,
			UUID: tool.Optional(h.UUID), InstallName: img.Name, Encrypted: h.Encrypted, Signed: h.Signed,
			Entrypoints: Listed[Entrypoint]{Exhaustive: true}, Architectures: architecturesOf(img),
			Builds:       listed(call, in.Limit, "platforms", 1<<10, tool.Each(h.Builds, buildOf)),
			Dependencies: listed(call, in.Limit, "libraries", 8<<10, tool.Each(h.Dependencies, func(d image.Dependency) Dependency { return Dependency(d) })),
			SearchPaths:  listed(call, in.Limit, "rpaths", 1<<10, img.SearchPaths),
			Segments:     listed(call, in.Limit, "segments", 9<<10, segmentsOf(call, in.Limit, img)),
		}
		if img.BigEndian {
			m.Endian = "big"
		}
		if offset, ok := img.Offset(img.Entry); ok && img.HasEntry {
			m.Entrypoints.Items, m.Entrypoints.Total = []Entrypoint{{tool.Address(img.Entry), offset - h.SliceOffset}}, 1
		}
		commands := make([]LoadCommand, len(h.Commands))
		for i, c := range h.Commands {
			commands[i] = LoadCommand{i, c.Kind, c.Offset, c.Size}
		}
		m.Commands = listed(call, in.Limit, "load commands", 6<<10, commands)
		m.Imports = listed(call, in.Limit, "imports", 6<<10, tool.Each(img.Imports(), func(i image.Import) Symbol {
			return Symbol{Name: i.RawName, Weak: i.Weak, Source: i.Library}
		}))
		m.Exports = listed(call, in.Limit, "exports", 4<<10, tool.Each(img.Exports(), func(e image.Export) Symbol {
			return Symbol{e.RawName, tool.Address(e.Address), e.Weak, e.Forward != "", e.Forward}
		}))
		m.Imports.Exhaustive = m.Imports.Exhaustive && img.RelocationsComplete()
		call.Limits(img.AllDiagnostics()...)
		return m, nil
	}))
}

func buildOf(b image.Build) Build {
	return Build{b.Platform, b.MinimumOS, b.SDK, tool.Each(b.Tools, func(t image.Toolchain) BuildTool { return BuildTool{t.Name, t.Version} })}
}

func segmentsOf(call *define.Call, limit *int, img *image.Image) []Segment {
	sections := map[string][]Section{}
	for _, s := range img.Sections {
		owner := s.Segment
		if len(img.Segments) == 1 { // an object's one segment has no name
			owner = img.Segments[0].Name
		}
		sections[owner] = append(sections[owner], Section{s.Name, tool.Address(s.Address), s.Size, s.Offset, s.Type})
	}
	return tool.Each(img.Segments, func(s image.Segment) Segment {
		own := listed(call, limit, fmt.Sprintf("sections of %q", s.Name), 4<<10, sections[s.Name])
		delete(sections, s.Name)
		return Segment{s.Name, tool.Address(s.Address), s.Size, s.Offset, s.FileSize, s.Perm.String(), own}
	})
}
