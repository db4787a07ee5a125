package native

import (
	"cmp"
	"slices"
	"strings"

	"rea/internal/catalog/define"
	"rea/internal/dotnet"
	"rea/internal/evidence"
	"rea/internal/native/image"
	"rea/internal/native/program"
	"rea/internal/provider"
	"rea/internal/tool"
)

// Overview orients someone who has not seen the binary before.
type Overview struct {
	Document       string        `json:"document"`
	Artifact       Artifact      `json:"artifact"`
	Format         string        `json:"format"`
	Architecture   *string       `json:"architecture"`
	Machine        string        `json:"machine"`
	OS             *string       `json:"operating_system"`
	ImageType      image.Kind    `json:"image_type"`
	Slices         []Slice       `json:"slices,omitempty"`
	Toolchains     []Toolchain   `json:"toolchains"`
	BuildID        string        `json:"build_id,omitzero"`
	DebugFile      string        `json:"debug_file,omitzero"`
	Truncated      bool          `json:"truncated,omitzero" doc:"The file ends before its headers say it does."`
	Stripped       bool          `json:"stripped"`
	HasDWARF       bool          `json:"has_dwarf"`
	ImageBase      tool.Address  `json:"image_base"`
	EntryPoint     *tool.Address `json:"entry_point"`
	Main           *Named        `json:"main"`
	Libraries      []string      `json:"libraries"`
	Mitigations    Mitigations   `json:"mitigations"`
	Packing        Packing       `json:"packing"`
	Segments       []Area        `json:"segments"`
	SegmentCount   int           `json:"segment_count"`
	ProcedureCount *int          `json:"procedure_count" doc:"Null when the provider cannot read this architecture, and with quick."`
	StringCount    int           `json:"string_count"`
	Uncounted      bool          `json:"uncounted,omitzero" doc:"With quick: string_count is 0 because nothing was counted."`
	ImportCount    int           `json:"import_count"`
	ExportCount    int           `json:"export_count"`
	Exports        []Named       `json:"first_exports,omitempty"`
	NotableImports []ImportGroup `json:"notable_imports"`
	Largest        []Ranked      `json:"largest_procedures,omitempty" doc:"By bytes."`
	MostUsed       []Ranked      `json:"most_used_procedures,omitempty" doc:"By references."`
	Platform
	NextSteps []Step `json:"next_steps"`
}

// Toolchain is a compiler, language or runtime that left its mark.
type Toolchain struct {
	Name    string `json:"name"`
	Version string `json:"version,omitzero"`
	Reason  string `json:"reason"`
}

// Packing is whether the code in the file may not be the code that runs.
type Packing struct {
	Signs        []string `json:"signs"`
	CodeEntropy  float64  `json:"code_entropy" doc:"Bits a byte; ordinary code is below 7."`
	OverlayBytes uint64   `json:"overlay_bytes,omitzero"`
}

// Ranked is a function with the measure that singles it out.
type Ranked struct {
	Named
	Count uint64 `json:"count"`
}

// Step is a call worth making next.
type Step struct {
	Why       string            `json:"why"`
	Tool      string            `json:"tool"`
	Arguments map[string]string `json:"arguments"`
}

// The overview is bounded by these, whatever the file declares.
const (
	overviewRows  = 32
	overviewRanks = 6
	overviewText  = 160
)

// OverviewArguments are the arguments of binary_overview.
type OverviewArguments struct {
	Quick bool `json:"quick,omitzero" doc:"Do not wait for the whole analysis: no counts or ranks."`
}

func binaryOverview() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "binary_overview", Needs: tool.NeedsImage, Core: true,
		Description: "Start here. Says what the binary is: compiler or language, entry, main, libraries, mitigations, signs of packing, notable imports, and where to look next.",
	}, onBinary(func(b *binary, in OverviewArguments) (_ *Overview, err error) {
		var a *program.Analysis
		if in.Quick {
			b.call.Limit("functions and strings are not counted or ranked; leave out quick for that")
		} else if a, err = b.analysis(); err != nil {
			return nil, err
		}
		o := b.headerOverview()
		platform, own := b.platform()
		if o.Platform, o.Uncounted = platform, in.Quick; a != nil {
			b.census(o, a, own)
		}
		if addr, ok := b.Engine.Main(); ok {
			o.Main = new(b.named(addr))
		}
		o.NextSteps = b.withManagedSteps(o.steps(b.Binding.TargetSupport == provider.Supported))
		b.call.Limits(b.Image.AllDiagnostics()...)
		b.call.Record.Confidence = evidence.Derived
		return o, nil
	}))
}

// census adds what only the whole analysis can tell.
func (b *binary) census(o *Overview, a *program.Analysis, own func(*program.Summary) bool) {
	if o.StringCount = len(a.Strings); b.Binding.TargetSupport == provider.Supported {
		o.ProcedureCount = new(len(a.Functions))
		o.Largest = b.top(a, own, (*program.Summary).Size)
		o.MostUsed = b.top(a, own, func(fn *program.Summary) uint64 {
			return uint64(a.CountRefsInto(program.Range{Start: fn.Entry, End: fn.Entry + 1}))
		})
	}
}

// first returns the start of a list, and records if there was more.
func first[T any](b *binary, what string, items []T) []T {
	if len(items) > overviewRows {
		b.call.Limit("%d of the %d %s are listed; inspect_binary_layout has them all", overviewRows, len(items), what)
	}
	return items[:min(len(items), overviewRows)]
}

func brief(text string) string { return tool.Shorten(text, overviewText) }

func (b *binary) headerOverview() *Overview {
	img, facts, segments := b.Image, b.Image.Facts(), loadedSegments(b.Image)
	o := &Overview{
		Document: b.Name(), Artifact: b.artifact(), Format: img.Format, Architecture: tool.Optional(img.Architecture),
		Machine: img.Machine, OS: tool.Optional(img.OS), ImageType: img.Kind, Slices: first(b, "slices", slicesOf(img)),
		Toolchains: tool.Each(first(b, "toolchains", facts.Toolchains), func(t image.Toolchain) Toolchain { return Toolchain{t.Name, brief(t.Version), brief(t.Reason)} }),
		BuildID:    brief(facts.BuildID), DebugFile: brief(facts.DebugFile), Truncated: facts.Truncated, Stripped: facts.Stripped, HasDWARF: facts.HasDWARF,
		ImageBase: tool.Address(img.Base), EntryPoint: entryOf(img),
		Libraries: tool.Each(first(b, "libraries", img.Libraries), brief), Mitigations: mitigationsOf(img),
		Packing:      Packing{tool.Each(first(b, "signs of packing", facts.Packing), brief), float64(int(facts.Entropy*100)) / 100, facts.Overlay.End - facts.Overlay.Start},
		Segments:     tool.Each(first(b, "segments", segments), func(s image.Segment) Area { return area(s.Name, s.Address, s.Size, s.Perm) }),
		SegmentCount: len(segments), ImportCount: len(img.Imports()), ExportCount: len(img.Exports()),
		NotableImports: notableImports(img.Imports()),
	}
	for _, e := range img.Exports() {
		if img.Kind == image.Library && len(o.Exports) < 2*overviewRanks && e.Forward == "" && img.IsCode(e.Address) {
			o.Exports = append(o.Exports, Named{tool.Address(e.Address), brief(b.procedureName(e.Address))})
		}
	}
	return o
}

// top returns the program's own functions with the highest measure.
func (b *binary) top(a *program.Analysis, own func(*program.Summary) bool, measure func(*program.Summary) uint64) (best []Ranked) {
	for i := range a.Functions {
		fn := &a.Functions[i]
		if count := measure(fn); !fn.Thunk && count > 0 && (len(best) < overviewRanks || count > best[overviewRanks-1].Count) && own(fn) {
			best = append(best, Ranked{Named{Address: tool.Address(fn.Entry)}, count})
			slices.SortStableFunc(best, func(x, y Ranked) int { return cmp.Compare(y.Count, x.Count) })
			best = best[:min(len(best), overviewRanks)]
		}
	}
	for i := range best {
		best[i].Name = brief(b.procedureName(uint64(best[i].Address)))
	}
	return best
}

func (o *Overview) steps(readable bool) (steps []Step) {
	add := func(why, name, argument, value string) {
		steps = append(steps, Step{why, name, map[string]string{argument: value}})
	}
	if !readable {
		add("The code cannot be read, but the strings can.", "search_strings", "pattern", "error")
		return steps
	}
	switch {
	case len(o.Packing.Signs) > 0 && o.EntryPoint != nil:
		add("It may be packed; if so, the entry point unpacks the real code.", "procedure_pseudo_code", "procedure", o.EntryPoint.String())
	case o.Main != nil:
		add("The program's own work starts here.", "procedure_pseudo_code", "procedure", o.Main.Address.String())
	case len(o.Exports) > 0:
		add("A library is used through its exports.", "procedure_pseudo_code", "procedure", o.Exports[0].Address.String())
	case o.EntryPoint != nil:
		add("No main was found; execution starts here.", "procedure_pseudo_code", "procedure", o.EntryPoint.String())
	}
	for _, group := range o.NotableImports[:min(3, len(o.NotableImports))] {
		add("See what uses its "+group.Category+" functions.", "procedure_callers", "procedure", group.Names[0])
	}
	if o.ObjC != nil && o.ObjC.Classes+o.ObjC.Categories > 0 {
		steps = append(steps, Step{"Its classes name their methods.", "get_objc_classes", nil})
	}
	if slices.ContainsFunc(o.Toolchains, func(t Toolchain) bool { return t.Name == "swift" }) {
		steps = append(steps, Step{"Swift records its types and their fields.", "analyze_swift_types", nil})
	}
	add("Messages lead to the code that prints them; try any text that the program shows.", "trace_feature", "query", "error")
	return steps
}

// withManagedSteps leads to the .NET tools. Only a mixed-mode file has both IL and native code of its own.
func (b *binary) withManagedSteps(steps []Step) []Step {
	kind, _ := dotnet.Recognise(b.Image)
	if kind == dotnet.NotManaged {
		return steps
	}
	file := map[string]string{"path": b.Path}
	managed := []Step{{"It is a .NET program (" + string(kind) + ").", "inspect_managed_artifact", file}}
	if kind.HasIL() {
		managed = append(managed, Step{"Its code is IL, which the native tools do not read.", "inspect_managed_members", file})
	}
	if kind.HasIL() && kind != dotnet.MixedMode {
		return managed
	}
	return append(managed, steps...)
}

// ImportGroup is imports that hint at one kind of behaviour.
type ImportGroup struct {
	Category string   `json:"category"`
	Names    []string `json:"names"`
}

// notableImports groups the imports that a reverse engineer looks for first.
// A pattern that ends in * is a prefix, and each lists its most telling first.
func notableImports(imports []image.Import) (groups []ImportGroup) {
	for _, category := range [...][2]string{
		{"network", "connect bind listen accept accept4 socket getaddrinfo gethostbyname sendto recvfrom curl_easy_* WSAConnect* WSASocket* WinHttp* InternetOpen* InternetConnect* HttpSendRequest* URLDownload*"},
		{"process", "execve execv execvp execl execlp system popen posix_spawn* fork CreateProcess* ShellExecute* WinExec"},
		{"cryptography", "EVP_* SSL_* gcry_* gnutls_* crypto_* crypt CCCrypt* SecKey* BCrypt* Crypt*"},
		{"dynamic loading", "dlopen dlsym LoadLibrary* GetProcAddress"},
		{"code injection", "WriteProcessMemory CreateRemoteThread* VirtualAllocEx SetWindowsHookEx* process_vm_writev task_for_pid"},
		{"debugger", "ptrace CheckRemoteDebuggerPresent NtQueryInformationProcess"},
		{"privilege", "setuid seteuid setresuid capset chroot AdjustTokenPrivileges Impersonate* CreateService*"},
		{"configuration", "getenv secure_getenv getopt* RegOpenKey* RegQueryValue* RegSetValue* GetEnvironmentVariable*"},
		{"file", "open open64 openat fopen fopen64 unlink rename opendir CreateFile* DeleteFile* FindFirstFile*"},
	} {
		group := ImportGroup{Category: category[0]}
		for pattern := range strings.FieldsSeq(category[1]) {
			prefix, open := strings.CutSuffix(pattern, "*")
			for _, imp := range imports {
				if name := brief(imp.Name); (name == prefix || open && strings.HasPrefix(name, prefix)) && len(group.Names) < 8 && !slices.Contains(group.Names, name) {
					group.Names = append(group.Names, name)
				}
			}
		}
		if group.Names != nil {
			groups = append(groups, group)
		}
	}
	return groups
}
