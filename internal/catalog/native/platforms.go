package native

import (
	"cmp"
	"runtime/debug"
	"slices"

	"rea/internal/native/gobuild"
	"rea/internal/native/program"
	"rea/internal/native/resources"
	"rea/internal/session"
	"rea/internal/tool"
)

// Platform is the part of the overview that only some systems and languages have.
type Platform struct {
	PDB       *session.PDBStatus `json:"pdb,omitzero"`
	Version   *VersionInfo       `json:"version_info,omitzero"`
	Manifest  *Manifest          `json:"manifest,omitzero"`
	Resources []ResourceKind     `json:"resources,omitempty"`
	Go        *GoProgram         `json:"go,omitzero"`
	ObjC      *ObjCCounts        `json:"objective_c,omitzero"`
}

// VersionInfo is a PE's version resource, which is the file's own claim.
type VersionInfo struct {
	File     string    `json:"file_version,omitzero"`
	Product  string    `json:"product_version,omitzero"`
	Language string    `json:"language,omitzero"`
	Strings  []Setting `json:"strings"`
}

// Setting is a name with its value.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Manifest is a PE's side-by-side manifest.
type Manifest struct {
	Identity       string   `json:"identity,omitzero"`
	ExecutionLevel string   `json:"execution_level,omitzero"`
	UIAccess       bool     `json:"ui_access"`
	AutoElevate    bool     `json:"auto_elevate"`
	Dependencies   []string `json:"dependencies"`
	Text           string   `json:"text"`
}

// ResourceKind counts a PE's resources of one type.
type ResourceKind struct {
	Type  string `json:"type"`
	Count int    `json:"count"`
	Bytes uint64 `json:"bytes"`
}

// GoProgram is what a Go program is made of.
type GoProgram struct {
	Version      string     `json:"version,omitzero"`
	MainPackage  string     `json:"main_package,omitzero"`
	MainModule   *GoModule  `json:"main_module,omitzero"`
	Settings     []Setting  `json:"build_settings"`
	Modules      []GoModule `json:"modules" doc:"Those it depends on, with the most code first."`
	ModuleCount  int        `json:"module_count"`
	Own          GoCode     `json:"own_code" doc:"Package main and the main module. The overview ranks only these functions."`
	Dependencies GoCode     `json:"dependency_code"`
	Standard     GoCode     `json:"standard_library_code"`
}

// GoModule is a module at a version.
type GoModule struct {
	Path       string `json:"path"`
	Version    string `json:"version,omitzero"`
	ReplacedBy string `json:"replaced_by,omitzero"`
}

// GoCode is the packages of one origin.
type GoCode struct {
	Functions    int         `json:"functions"`
	Bytes        uint64      `json:"bytes"`
	PackageCount int         `json:"package_count"`
	Packages     []GoPackage `json:"packages" doc:"The largest first."`
}

// GoPackage is the code of a package that the linker kept.
type GoPackage struct {
	Path      string `json:"path"`
	Functions int    `json:"functions"`
}

// ObjCCounts says how much the Objective-C tables hold.
type ObjCCounts struct {
	Classes    int `json:"classes"`
	Categories int `json:"categories"`
	Protocols  int `json:"protocols"`
	Selectors  int `json:"selectors"`
}

// within returns as many of the first items as fit in size bytes of JSON, and records if there were more.
func within[T any](b *binary, size int, what, remedy string, items []T) []T {
	for i, item := range items {
		if size -= tool.Size(item) + 1; size < 0 {
			b.call.Limit("%d of the %d %s are listed%s", i, len(items), what, remedy)
			return items[:i]
		}
	}
	return items
}

// platform also returns which functions are the program's own, as far as the file says.
func (b *binary) platform() (p Platform, own func(*program.Summary) bool) {
	p.PDB, own = b.PDB, func(*program.Summary) bool { return true }
	if tree := b.Image.Resources(); len(tree) > 0 {
		b.addResources(&p, resources.Read(tree, func(rva uint32) []byte { return b.Image.Bytes(b.Image.Base + uint64(rva)) }))
	}
	if t := b.Image.ObjC(); len(t.Classes)+len(t.Categories)+len(t.SelectorSlots) > 0 {
		p.ObjC = &ObjCCounts{len(t.Classes), len(t.Categories), len(t.Protocols), len(t.SelectorSlots)}
	}
	if table := b.Image.Go(); table != nil {
		built := gobuild.Read(table)
		if p.Go = b.goProgram(table.Version, built); p.Go.Own.Functions > 0 {
			own = func(fn *program.Summary) bool {
				s := b.Image.SymbolAt(fn.Entry)
				return s != nil && built.Owns(s.Name)
			}
		}
	}
	return p, own
}

func (b *binary) addResources(p *Platform, r resources.Summary) {
	b.call.Limits(r.Problems...)
	p.Resources = within(b, 1<<10, "types of resource", "", tool.Each(r.Kinds, func(k resources.Kind) ResourceKind { return ResourceKind{k.Name, k.Count, k.Bytes} }))
	if v := r.Version; v != nil {
		texts := tool.Each(v.Strings, func(t resources.Text) Setting { return Setting{brief(t.Name), brief(t.Value)} })
		p.Version = &VersionInfo{v.File, v.Product, brief(v.Language), within(b, 2<<10, "version strings", "", texts)}
	}
	if m := r.Manifest; m != nil {
		const manifestText = 3 << 10
		if len(m.Text) > manifestText {
			b.call.Limit("the manifest has %d bytes, of which the start is shown; search_strings finds the rest", len(m.Text))
		}
		dependencies := within(b, 1<<10, "dependencies of the manifest", "", tool.Each(m.Dependencies, brief))
		p.Manifest = &Manifest{brief(m.Identity), brief(m.ExecutionLevel), m.UIAccess, m.AutoElevate, dependencies, tool.Shorten(m.Text, manifestText)}
	}
}

func goModule(m *debug.Module) GoModule {
	out := GoModule{Path: brief(m.Path), Version: brief(m.Version)}
	if m.Replace != nil {
		out.ReplacedBy = brief(m.Replace.Path + " " + m.Replace.Version)
	}
	return out
}

func (b *binary) goProgram(version string, built *gobuild.Program) *GoProgram {
	b.call.Limits(built.Problems...)
	info := built.Info
	g := &GoProgram{Version: brief(version), MainPackage: brief(info.Path), ModuleCount: len(info.Deps)}
	if info.Main.Path != "" {
		g.MainModule = new(goModule(&info.Main))
	}
	code, moduleBytes := [...]*GoCode{gobuild.Own: &g.Own, gobuild.Dependency: &g.Dependencies, gobuild.Standard: &g.Standard}, map[string]uint64{}
	for _, p := range built.Packages {
		c := code[p.Origin]
		c.Functions, c.Bytes, c.PackageCount = c.Functions+p.Functions, c.Bytes+p.Bytes, c.PackageCount+1
		c.Packages = append(c.Packages, GoPackage{brief(p.Path), p.Functions})
		moduleBytes[p.Module] += p.Bytes
	}
	const remedy = "; every function's name starts with its package"
	g.Own.Packages = within(b, 5<<10, "Go packages of the program's own", remedy, g.Own.Packages)
	g.Dependencies.Packages = within(b, 1<<10, "Go packages of its dependencies", remedy, g.Dependencies.Packages)
	g.Standard.Packages = within(b, 1<<10, "Go packages of the standard library", remedy, g.Standard.Packages)
	slices.SortStableFunc(info.Deps, func(x, y *debug.Module) int { return cmp.Compare(moduleBytes[y.Path], moduleBytes[x.Path]) })
	g.Modules = within(b, 8<<10, "Go modules", "; `go version -m` lists them all", tool.Each(info.Deps, goModule))
	g.Settings = within(b, 1<<10, "Go build settings", "", tool.Each(info.Settings, func(s debug.BuildSetting) Setting { return Setting{brief(s.Key), brief(s.Value)} }))
	return g
}

// selectorSent returns the Objective-C selector that a call sends, or "".
func (b *binary) selectorSent(a *program.Analysis, call program.Ref) string {
	if !call.Kind.IsCall() || len(b.Image.ObjC().SelectorSlots) == 0 {
		return ""
	}
	for _, ref := range a.RefsFrom(program.Range{Start: call.From, End: call.From + 1}) {
		if s, ok := b.Engine.StringFor(ref); ok && ref.Indirect {
			return s.Text
		}
	}
	return ""
}
