package native

import (
	"context"
	"errors"
	"slices"

	"rea/internal/catalog/define"
	"rea/internal/native/image"
	"rea/internal/provider"
	"rea/internal/session"
	"rea/internal/tool"
)

// Area is a segment or a section as it is loaded. Its end is exclusive.
type Area struct {
	Name        string       `json:"name"`
	Start       tool.Address `json:"start"`
	End         tool.Address `json:"end"`
	Length      uint64       `json:"length"`
	Readable    bool         `json:"readable"`
	Writable    bool         `json:"writable"`
	Executable  bool         `json:"executable"`
	Permissions string       `json:"permissions"`
}

func area(name string, addr, size uint64, perm image.Perm) Area {
	return Area{tool.Shorten(name, 128), tool.Address(addr), tool.Address(addr + size), size, perm&image.Read != 0, perm&image.Write != 0, perm&image.Exec != 0, perm.String()}
}

// Segment is a loaded segment with its sections.
type Segment struct {
	Area
	Provenance string `json:"provenance"`
	Sections   []Area `json:"sections"`
}

// listedSections bounds the sections of one segment in a default page; an object file can have thousands.
const listedSections = 64

func loadedSegments(img *image.Image) []image.Segment {
	return slices.DeleteFunc(slices.Clone(img.Segments), func(s image.Segment) bool { return !s.Loaded })
}

func listSegments() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "list_segments", Needs: tool.NeedsImage,
		Description: "List the loaded segments with their sections and permissions.",
	}, onBinary(func(b *binary, in PageArguments) (tool.Page[Segment], error) {
		segments := loadedSegments(b.Image)
		return tool.Paginate(in.Paging, len(segments), func(i int) Segment {
			s := segments[i]
			out := Segment{Area: area(s.Name, s.Address, s.Size, s.Perm), Provenance: b.Format + " headers"}
			for _, section := range b.Image.Sections {
				if !section.Loaded || section.Address-s.Address >= s.Size {
					continue
				}
				if in.Limit == nil && len(out.Sections) == listedSections {
					b.call.Limit("a segment has more than the %d sections shown; set a limit to see all", listedSections)
					break
				}
				out.Sections = append(out.Sections, area(section.Name, section.Address, section.Size, section.Perm))
			}
			return out
		}), nil
	}))
}

// LayoutArguments are the arguments of inspect_binary_layout.
type LayoutArguments struct {
	Path         string `json:"path" min:"1" example:"/usr/bin/git" doc:"An ELF, PE or Mach-O file. It need not be open."`
	Architecture string `json:"architecture,omitzero" doc:"Picks the slice of a universal Mach-O."`
	define.Detail
}

// Layout is what a file's headers and tables declare.
type Layout struct {
	Artifact     Artifact      `json:"artifact"`
	Format       string        `json:"format"`
	Architecture *string       `json:"architecture"`
	Machine      string        `json:"machine"`
	ImageType    image.Kind    `json:"image_type"`
	ImageBase    tool.Address  `json:"image_base"`
	EntryPoint   *tool.Address `json:"entry_point"`
	Slices       []Slice       `json:"slices,omitempty"`
	Sections     []Header      `json:"sections"`
	Segments     []Header      `json:"segments"`
	Symbols      []Symbol      `json:"symbols"`
	Imports      []Import      `json:"imports"`
	Exports      []Export      `json:"exports"`
	Relocations  []Relocation  `json:"relocations"`
	Completeness string        `json:"relocation_inventory_completeness" enum:"complete,partial"`
	Linkage      Linkage       `json:"linkage"`
	Mitigations  Mitigations   `json:"mitigations"`
	Diagnostics  []string      `json:"diagnostics"`
	Limitations  []string      `json:"limitations"`
}

// Artifact identifies a file's content.
type Artifact struct {
	SHA256 string `json:"sha256"`
	Bytes  int    `json:"bytes"`
}

// Slice is one architecture of a universal file.
type Slice struct {
	Architecture *string `json:"architecture"`
	Machine      string  `json:"machine"`
	Offset       uint64  `json:"offset"`
	Size         uint64  `json:"size"`
	Selected     bool    `json:"selected"`
}

func slicesOf(img *image.Image) []Slice {
	return tool.Each(img.Slices, func(s image.Slice) Slice {
		return Slice{tool.Optional(s.Architecture), s.Machine, s.Offset, s.Size, s.Selected}
	})
}

// Header is a section or segment as the file declares it.
type Header struct {
	Index       int          `json:"index"`
	Name        string       `json:"name"`
	Type        string       `json:"type,omitzero"`
	Segment     string       `json:"segment,omitzero"`
	Address     tool.Address `json:"address"`
	Size        uint64       `json:"size"`
	FileOffset  uint64       `json:"file_offset"`
	FileSize    uint64       `json:"file_size"`
	Permissions string       `json:"permissions"`
	Loaded      bool         `json:"loaded"`
}

// Symbol is a named address from the file's tables.
type Symbol struct {
	Name      string       `json:"name"`
	Demangled string       `json:"demangled,omitzero"`
	Address   tool.Address `json:"address"`
	Size      uint64       `json:"size"`
	Type      string       `json:"type"`
	Binding   string       `json:"binding"`
	Source    string       `json:"source"`
}

// Import is something that another file supplies.
type Import struct {
	Name    string       `json:"name"`
	Library string       `json:"library,omitzero"`
	Version string       `json:"version,omitzero"`
	Slot    tool.Address `json:"slot,omitzero"`
	Weak    bool         `json:"weak,omitzero"`
	Delayed bool         `json:"delayed,omitzero"`
}

// Export is something that the file supplies.
type Export struct {
	Name    string       `json:"name"`
	Address tool.Address `json:"address"`
	Version string       `json:"version,omitzero"`
	Ordinal uint32       `json:"ordinal,omitzero"`
	Forward string       `json:"forwarded_to,omitzero"`
}

// Relocation is a place that the loader changes.
type Relocation struct {
	Address tool.Address `json:"address"`
	Type    string       `json:"type"`
	Target  tool.Address `json:"target,omitzero"`
	Symbol  string       `json:"symbol,omitzero"`
	Packed  bool         `json:"packed,omitzero"`
}

// Linkage is how the file meets other files.
type Linkage struct {
	NeededLibraries []string `json:"needed_libraries"`
	Interpreters    []string `json:"interpreters"`
	SearchPaths     []string `json:"search_paths"`
	LibraryName     string   `json:"library_name,omitzero"`
	GOT             []Named  `json:"got" doc:"The slots of imports: the GOT, or a PE's IAT."`
	PLT             []Named  `json:"plt" doc:"The stubs of imports."`
}

// Mitigations are the defences that the file asks for. Null is unknown.
type Mitigations struct {
	PositionIndependent bool         `json:"position_independent"`
	NX                  *bool        `json:"nx_indicator"`
	ExecutableStack     *bool        `json:"executable_stack_indicator"`
	StackCanary         *bool        `json:"stack_canary_indicator"`
	RELRO               string       `json:"relro,omitzero" enum:"none,partial,full"`
	Checks              []Mitigation `json:"checks"`
}

// Mitigation is one defence, and how its state was told.
type Mitigation struct {
	Name   string `json:"name"`
	State  string `json:"state" enum:"yes,partial,no,unknown"`
	Reason string `json:"reason"`
}

func mitigationsOf(img *image.Image) Mitigations {
	facts := img.Facts()
	is := func(name string, state image.State) *bool {
		if facts.Mitigation(name) == image.Unknown {
			return nil
		}
		return new(facts.Mitigation(name) == state)
	}
	return Mitigations{
		PositionIndependent: img.PositionIndependent, NX: is("nx", image.Yes), ExecutableStack: is("nx", image.No), StackCanary: is("canary", image.Yes),
		RELRO: map[image.State]string{image.No: "none", image.Partial: "partial", image.Yes: "full"}[facts.Mitigation("relro")],
		Checks: tool.Each(facts.Mitigations, func(m image.Mitigation) Mitigation {
			return Mitigation{m.Name, m.State.String(), tool.Shorten(m.Reason, 200)}
		}),
	}
}

func entryOf(img *image.Image) *tool.Address {
	if !img.HasEntry {
		return nil
	}
	return new(tool.Address(img.Entry))
}

// withFile gives use a binary that is not the session's target, read by the built-in engine.
func withFile(ctx context.Context, call *define.Call, path, architecture string, use func(*binary) error) error {
	target, err := call.Session.Load(ctx, session.Request{Path: path, ProviderID: provider.Builtin, Image: image.Options{Architecture: architecture}})
	if err != nil {
		return err
	}
	b, err := viewOf(ctx, call, target)
	switch {
	case err != nil:
	case target.Image == nil:
		err = tool.Errorf(tool.UnsupportedTarget, "Give an ELF, PE or Mach-O file.", "%s is not a native binary; its format is %s", target.Path, target.Format)
	default:
		err = use(b)
	}
	return errors.Join(err, target.Close())
}

func inspectBinaryLayout() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        "inspect_binary_layout",
		Description: "Read a file's sections, segments, symbols, imports, exports, relocations and mitigations. It is large: pass detail summary, then page a collection with inspect_analysis_view.",
	}, func(ctx context.Context, call *define.Call, in LayoutArguments) (layout *Layout, err error) {
		err = withFile(ctx, call, in.Path, in.Architecture, func(b *binary) error {
			call.About(b.Target)
			call.Record.Profile, layout = b.Binding.Profile, b.layout()
			return nil
		})
		return layout, err
	})
}

func (b *binary) layout() *Layout {
	img := b.Image
	l := &Layout{
		Artifact: b.artifact(), Format: img.Format, Architecture: tool.Optional(img.Architecture), Machine: img.Machine,
		ImageType: img.Kind, ImageBase: tool.Address(img.Base), EntryPoint: entryOf(img), Slices: slicesOf(img),
		Symbols: tool.Each(img.Symbols(), symbolOf),
		Imports: tool.Each(img.Imports(), func(i image.Import) Import {
			return Import{i.Name, i.Library, i.Version, tool.Address(i.Slot), i.Weak, i.Delayed}
		}),
		Exports: tool.Each(img.Exports(), func(e image.Export) Export {
			return Export{e.Name, tool.Address(e.Address), e.Version, e.Ordinal, e.Forward}
		}),
		Relocations: tool.Each(img.Relocations(), func(r image.Relocation) Relocation {
			return Relocation{tool.Address(r.Address), img.RelocationType(r), tool.Address(r.Target), r.Symbol, r.Packed}
		}),
		Completeness: "complete", Linkage: b.linkage(), Mitigations: mitigationsOf(img), Diagnostics: img.AllDiagnostics(),
	}
	for i, s := range img.Sections {
		l.Sections = append(l.Sections, Header{i, s.Name, s.Type, s.Segment, tool.Address(s.Address), s.Size, s.Offset, s.FileSize, s.Perm.String(), s.Loaded})
	}
	for i, s := range img.Segments {
		l.Segments = append(l.Segments, Header{i, s.Name, "", "", tool.Address(s.Address), s.Size, s.Offset, s.FileSize, s.Perm.String(), s.Loaded})
	}
	if !img.RelocationsComplete() {
		l.Completeness = "partial"
		b.call.Limit("not every relocation could be read")
	}
	b.call.Limits(l.Diagnostics...)
	l.Limitations = b.call.Record.Limitations
	return l
}

func symbolOf(s image.Symbol) Symbol {
	symbol := Symbol{s.Name, image.Demangle(s.Name), tool.Address(s.Address), s.Size, s.Kind.String(), s.Binding.String(), s.Source.String()}
	if symbol.Demangled == symbol.Name {
		symbol.Demangled = ""
	}
	return symbol
}

func (b *binary) linkage() Linkage {
	img := b.Image
	l := Linkage{NeededLibraries: img.Libraries, SearchPaths: img.SearchPaths, LibraryName: img.Name}
	if img.Interpreter != "" {
		l.Interpreters = []string{img.Interpreter}
	}
	for _, imp := range img.Imports() {
		if imp.Slot != 0 && !imp.Copy {
			l.GOT = append(l.GOT, Named{tool.Address(imp.Slot), imp.Name})
		}
	}
	for _, code := range img.Code() {
		for addr := code.Start; code.Stub && addr < code.End; {
			fn, _ := b.containing(addr) // a cancelled call is refused when its result is sealed
			if fn != nil && fn.Entry == addr && fn.Import != "" {
				l.PLT = append(l.PLT, Named{tool.Address(addr), fn.Import})
			}
			if addr++; fn != nil {
				addr = max(addr, fn.Ranges[0].End)
			}
		}
	}
	return l
}
