package artifact

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"rea/internal/artifact"
)

// maxListed bounds each list of Observations.
const maxListed = 12

// Observations are what an analyst wants to know first. Each list has the largest few of its kind.
type Observations struct {
	Files      int      `json:"files"`
	Bytes      int64    `json:"bytes"`
	Formats    []Group  `json:"formats"`
	Folders    []Group  `json:"top_level"`
	Binaries   Notables `json:"native_binaries"`
	Containers Notables `json:"nested_containers"`
	Manifests  Notables `json:"manifests"`
	Largest    Notables `json:"largest"`
	// JavaScript is the logical path of an application to analyse, or "." for the artifact itself.
	JavaScript string `json:"javascript_application,omitzero"`
}

// Group counts the files of one format or folder.
type Group struct {
	Name  string `json:"name"`
	Files int    `json:"files"`
	Bytes int64  `json:"bytes"`
}

// Notables are the first of Total entries.
type Notables struct {
	Items []Notable `json:"items"`
	Total int       `json:"total"`
}

// Notable is an entry worth a look.
type Notable struct {
	Path   string `json:"logical_path"`
	Format string `json:"format"`
	Size   int64  `json:"size"`
}

// add keeps the largest entries, and the first of those that are equal.
func (n *Notables) add(o *artifact.Occurrence) {
	n.Total++
	at := len(n.Items)
	for at > 0 && n.Items[at-1].Size < o.Size {
		at--
	}
	if at < maxListed {
		n.Items = slices.Insert(n.Items[:min(len(n.Items), maxListed-1)], at, Notable{o.Path, o.Format, o.Size})
	}
}

type groups map[string]Group

func (g groups) add(name string, size int64) {
	g[name] = Group{name, g[name].Files + 1, g[name].Bytes + size}
}

func (g groups) largest() []Group {
	list := make([]Group, 0, len(g))
	for _, group := range g {
		list = append(list, group)
	}
	slices.SortFunc(list, func(a, b Group) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), strings.Compare(a.Name, b.Name)) })
	return list[:min(len(list), 2*maxListed)]
}

func observe(inventory *artifact.Inventory) (o Observations) {
	formats, folders := groups{}, groups{}
	for i := range inventory.Occurrences {
		e := &inventory.Occurrences[i]
		if e.Kind != "file" && e.Kind != "slice" || e.Path == artifact.RootPath && e.Class == "container" {
			continue
		}
		o.Files++
		o.Bytes += e.Size
		formats.add(e.Format, e.Size)
		if top, _, nested := strings.Cut(e.Path, "/"); nested {
			folders.add(top, e.Size)
		}
		o.Largest.add(e)
		switch e.Class {
		case "executable", "dynamic-library", "native-addon", "universal-slice":
			o.Binaries.add(e)
		case "container":
			o.Containers.add(e)
		}
		if isManifest(e.Path) {
			o.Manifests.add(e)
		}
	}
	o.Formats, o.Folders, o.JavaScript = formats.largest(), folders.largest(), artifact.JavaScriptIn(inventory)
	return o
}

// isManifest picks the files that say what a package is and what installing it runs.
func isManifest(name string) bool {
	switch path.Base(name) {
	case "package.json":
		return !strings.Contains(name, "node_modules/")
	case "Info.plist", "AndroidManifest.xml", "AppxManifest.xml", "MANIFEST.MF", "extension.vsixmanifest", "manifest.json", "PackageInfo", "Distribution",
		"preinst", "postinst", "preinstall", "postinstall":
		return true
	}
	return name == "DEBIAN/control"
}

// Probe is a call that is worth making next.
type Probe struct {
	Tool      string         `json:"tool"`
	Arguments ProbeArguments `json:"arguments"`
	Why       string         `json:"why"`
}

// ProbeArguments has the one argument that the tool of a Probe needs.
type ProbeArguments struct {
	Path      string `json:"path,omitzero"`
	InputPath string `json:"input_path,omitzero"`
}

// MemberPath is the path that opens an entry of the artifact at root.
func MemberPath(root, format, logical string) string {
	switch {
	case logical == artifact.RootPath:
		return root
	case format == artifact.Directory:
		return strings.TrimSuffix(root, "/") + "/" + logical
	}
	return root + artifact.Separator + logical
}

func (o Observations) probes(root, format string) (probes []Probe) {
	if o.JavaScript != "" {
		probes = append(probes, Probe{"analyze_javascript_application", ProbeArguments{InputPath: MemberPath(root, format, o.JavaScript)}, "it holds JavaScript"})
	}
	for _, binary := range o.Binaries.Items[:min(len(o.Binaries.Items), 3)] {
		probes = append(probes, Probe{"open_binary", ProbeArguments{Path: MemberPath(root, format, binary.Path)}, "one of the largest native binaries"})
	}
	return probes
}
