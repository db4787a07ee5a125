// Package resolve finds the file that a specifier or a path names, as Node and
// bundlers do, among the files of an application and nowhere else.
package resolve

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Manifest is what matters of a package.json.
type Manifest struct {
	Name, Version, Main, Type string
	// Bins are the files of its commands.
	Bins         []string
	Dependencies map[string]string
	exports      jsontext.Value
	imports      jsontext.Value
}

func lenient() json.Options {
	return json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// ParseManifest reads a package.json. A field of the wrong type is taken as absent.
func ParseManifest(data []byte) (*Manifest, error) {
	var fields map[string]jsontext.Value
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &fields, lenient()); err != nil {
		return nil, err
	}
	m := &Manifest{
		Name: text(fields["name"]), Version: text(fields["version"]), Main: text(fields["main"]), Type: text(fields["type"]),
		exports: fields["exports"], imports: fields["imports"], Dependencies: map[string]string{},
	}
	if m.Main == "" {
		m.Main = text(fields["module"])
	}
	if bin := text(fields["bin"]); bin != "" {
		m.Bins = []string{bin}
	}
	for _, bin := range members(fields["bin"]) {
		m.Bins = append(m.Bins, text(bin.value))
	}
	for _, dependency := range members(fields["dependencies"]) {
		m.Dependencies[dependency.name] = text(dependency.value)
	}
	return m, nil
}

func text(v jsontext.Value) string {
	var s string
	if json.Unmarshal(v, &s, lenient()) != nil {
		return ""
	}
	return s
}

type member struct {
	name  string
	value jsontext.Value
}

// members lists an object's members, or an array's items, in order.
func members(v jsontext.Value) (out []member) {
	kind := v.Kind()
	if kind != '{' && kind != '[' {
		return nil
	}
	dec := jsontext.NewDecoder(bytes.NewReader(v), lenient())
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		m := member{name: "default"}
		if kind == '{' {
			name, _ := dec.ReadValue()
			m.name = text(name)
		}
		if m.value, err = dec.ReadValue(); err == nil {
			out = append(out, member{m.name, m.value.Clone()})
		}
	}
	return out
}

// Index knows the files of an application. It is not safe for concurrent use.
type Index struct {
	// Manifests are by folder.
	Manifests map[string]*Manifest
	// Links maps the path of each link to the path that it names.
	Links  map[string]string
	files  map[string]bool
	byBase map[string][]string
	cache  map[request]string
}

type request struct {
	dir, specifier string
	esm            bool
}

// NewIndex indexes slash-separated relative paths.
func NewIndex(paths []string) *Index {
	x := &Index{Manifests: map[string]*Manifest{}, files: map[string]bool{}, byBase: map[string][]string{}, cache: map[request]string{}}
	for _, p := range paths {
		x.files[p] = true
		x.byBase[path.Base(p)] = append(x.byBase[path.Base(p)], p)
	}
	return x
}

// Has reports whether there is such a file.
func (x *Index) Has(name string) bool { return x.files[name] }

// Package returns the folder of the nearest package.json above a file, or "".
func (x *Index) Package(file string) string {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		if m := x.Manifests[dir]; m != nil && (m.Name != "" || dir == ".") {
			return dir
		}
		if dir == "." || dir == "/" {
			return ""
		}
	}
}

// Module resolves a specifier in a file, or returns "".
func (x *Index) Module(from, specifier string, esm bool) string {
	r := request{path.Dir(from), specifier, esm}
	found, ok := x.cache[r]
	if !ok {
		found = x.module(from, specifier, esm)
		x.cache[r] = found
	}
	return found
}

func (x *Index) module(from, specifier string, esm bool) string {
	dir := path.Dir(from)
	switch {
	case specifier == "":
		return ""
	case specifier[0] == '.':
		name, _, _ := strings.Cut(specifier, "?")
		return x.FileOrFolder(path.Join(dir, name))
	case specifier[0] == '/':
		return x.Suffix(from, specifier)
	case specifier[0] == '#':
		if own := x.Package(from); own != "" {
			return x.mapped(own, x.Manifests[own].imports, specifier, esm)
		}
		return ""
	}
	name := PackageName(specifier)
	subpath := "." + specifier[len(name):]
	for d := dir; ; d = path.Dir(d) {
		for _, modules := range [...]string{"node_modules", "node_modules.asar"} {
			if found := x.inPackage(path.Join(d, modules, name), subpath, esm); found != "" {
				return found
			}
		}
		if d == "." || d == "/" {
			break
		}
	}
	if own := x.Package(from); own != "" && x.Manifests[own].Name == name {
		return x.inPackage(own, subpath, esm)
	}
	return ""
}

// PackageName returns the package that a bare specifier names.
func PackageName(specifier string) string {
	parts := strings.SplitN(specifier, "/", 3)
	if strings.HasPrefix(specifier, "@") && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}

// Entry returns the file that importing the package in a folder gives, or "".
func (x *Index) Entry(dir string) string {
	if found := x.FileOrFolder(dir + "/."); found != "" && x.Manifests[dir].Main != "" {
		return found
	}
	return x.inPackage(dir, ".", x.Manifests[dir].Type == "module")
}

func (x *Index) inPackage(dir, subpath string, esm bool) string {
	dir = x.followLinks(dir)
	if m := x.Manifests[dir]; m != nil && len(m.exports) > 0 {
		if found := x.mapped(dir, m.exports, subpath, esm); found != "" {
			return found
		}
	}
	return x.FileOrFolder(path.Join(dir, subpath))
}

// mapped looks a name up in the exports or imports of a package.
func (x *Index) mapped(dir string, table jsontext.Value, name string, esm bool) string {
	entries := members(table)
	if len(entries) == 0 || !strings.HasPrefix(entries[0].name, ".") && !strings.HasPrefix(entries[0].name, "#") {
		entries = []member{{".", table}}
	}
	slices.SortStableFunc(entries, func(a, b member) int { return len(b.name) - len(a.name) })
	for _, entry := range entries {
		prefix, suffix, pattern := strings.Cut(entry.name, "*")
		star, hasPrefix := strings.CutPrefix(name, prefix)
		star, hasSuffix := strings.CutSuffix(star, suffix)
		if entry.name == name || pattern && hasPrefix && hasSuffix {
			if found := x.target(dir, entry.value, star, esm, 0); found != "" {
				return found
			}
		}
	}
	return ""
}

func (x *Index) target(dir string, v jsontext.Value, star string, esm bool, depth int) string {
	const maxConditions = 8
	if name := text(v); name != "" {
		return x.file(path.Join(dir, strings.ReplaceAll(name, "*", star)))
	}
	for _, condition := range members(v) {
		c := condition.name
		if depth < maxConditions && (c == "default" || c == "node" || c == "electron" || c == "import" && esm || c == "require" && !esm) {
			if found := x.target(dir, condition.value, star, esm, depth+1); found != "" {
				return found
			}
		}
	}
	return ""
}

func (x *Index) file(name string) string {
	for _, ext := range [...]string{"", ".js", ".json", ".node", ".mjs", ".cjs", ".ts", ".tsx", ".jsx"} {
		if file := x.followLinks(name + ext); x.files[file] {
			return file
		}
	}
	// TypeScript imports a source by the name of what it compiles to.
	if stem, ok := strings.CutSuffix(name, ".js"); ok {
		for _, ext := range [...]string{".ts", ".tsx"} {
			if x.files[stem+ext] {
				return stem + ext
			}
		}
	}
	return ""
}

// followLinks gives the real path, from which Node resolves a module's own imports.
func (x *Index) followLinks(name string) string {
	const maxHops = 40
	for end, hops := 1, 0; len(x.Links) > 0 && end <= len(name) && hops < maxHops; end++ {
		if end < len(name) && name[end] != '/' {
			continue
		}
		if target, ok := x.Links[name[:end]]; ok {
			name, end, hops = path.Join(target, name[end:]), 0, hops+1
		}
	}
	return name
}

// FileOrFolder resolves a path as require does, or returns "".
func (x *Index) FileOrFolder(name string) string {
	if found := x.file(name); found != "" {
		return found
	}
	name = x.followLinks(path.Clean(name))
	if m := x.Manifests[name]; m != nil && m.Main != "" {
		for _, main := range [...]string{m.Main, m.Main + "/index"} {
			if found := x.file(path.Join(name, main)); found != "" {
				return found
			}
		}
	}
	return x.file(path.Join(name, "index"))
}

// Suffix finds a file by the end of its path, when the start is not known. Of
// several, it takes the one nearest to from.
func (x *Index) Suffix(from, tail string) string {
	tail = path.Clean("/" + tail)
	best, score := "", -1
	for _, p := range x.byBase[path.Base(tail)] {
		if n := CommonPrefix(p, from); strings.HasSuffix("/"+p, tail) && p != from && n > score {
			best, score = p, n
		}
	}
	return best
}

// Under lists the files below a folder that have an extension, in order.
func (x *Index) Under(dir, ext string) []string {
	var found []string
	for p := range x.files {
		if strings.HasSuffix(p, ext) && (dir == "." || strings.HasPrefix(p, dir+"/")) {
			found = append(found, p)
		}
	}
	slices.Sort(found)
	return found
}

// CommonPrefix counts the bytes with which two paths both start.
func CommonPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
