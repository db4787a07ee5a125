// Package gobuild says what a Go program is made of: its modules and packages,
// and which of them are the program's own.
package gobuild

import (
	"cmp"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"

	"rea/internal/native/image"
)

// Origin is where a package comes from.
type Origin uint8

// The origins.
const (
	Own        Origin = iota // package main, and the rest of the main module
	Dependency               // another module
	Standard                 // the standard library and the runtime
)

// Package is the code of one package that the linker kept.
type Package struct {
	Path      string
	Origin    Origin
	Module    string // of a dependency, if it is known
	Functions int
	Bytes     uint64
}

// Program is a Go program's account of itself.
type Program struct {
	// Info is empty for a program that was built without modules, or whose record was removed.
	Info     debug.BuildInfo
	Packages []Package // the largest first
	Problems []string

	modules map[string]Origin
}

// Read sorts the functions of a program into packages.
func Read(table *image.GoTable) *Program {
	p := &Program{modules: map[string]Origin{}}
	if info, err := debug.ParseBuildInfo(table.BuildInfo + "\n"); err == nil && table.BuildInfo != "" {
		p.Info = *info
	} else {
		p.Problems = append(p.Problems, "the Go program has no readable list of modules, so only package main counts as its own")
	}
	for _, dependency := range p.Info.Deps {
		p.modules[dependency.Path] = Dependency
	}
	if own := cmp.Or(p.Info.Main.Path, p.Info.Path); own != "" {
		p.modules[own] = Own
	}
	index := map[string]int{}
	for _, fn := range table.Functions {
		path := packageOf(fn.Name)
		if path == "" {
			continue
		}
		i, known := index[path]
		if !known {
			i, index[path] = len(p.Packages), len(p.Packages)
			origin, module := p.originOf(path)
			p.Packages = append(p.Packages, Package{Path: path, Origin: origin, Module: module})
		}
		p.Packages[i].Functions++
		p.Packages[i].Bytes += fn.Size
	}
	slices.SortStableFunc(p.Packages, func(a, b Package) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return p
}

// Owns reports whether the function of that name is the program's own.
func (p *Program) Owns(function string) bool {
	origin, _ := p.originOf(packageOf(function))
	return origin == Own
}

// originOf gives a package to the module with the longest path that holds it.
func (p *Program) originOf(path string) (_ Origin, module string) {
	if path == "main" {
		return Own, ""
	}
	for module = path; module != ""; module = module[:max(0, strings.LastIndexByte(module, '/'))] {
		if origin, ok := p.modules[module]; ok {
			return origin, module
		}
	}
	if first, _, _ := strings.Cut(path, "/"); strings.Contains(first, ".") {
		return Dependency, ""
	}
	return Standard, ""
}

// packageOf returns "" for what the compiler made, and for assembly and C that have no package.
func packageOf(function string) string {
	const longestPath = 512
	name := function[:min(len(function), longestPath)]
	if end := strings.IndexAny(name, "[("); end >= 0 { // type arguments have paths of their own
		name = name[:end]
	}
	// A promoted method has a second path: a/b.Type.c/d.method.
	parts := strings.Split(name, "/")
	for i, part := range parts {
		if i > 0 && strings.Count(part, ".") > 1 || strings.HasPrefix(part, "main.") {
			name = strings.Join(parts[:i+1], "/")
			break
		}
	}
	start := strings.LastIndexByte(name, '/') + 1
	dot := strings.IndexByte(name[start:], '.')
	if dot <= 0 || strings.Contains(name, ":") || strings.HasPrefix(name, "type..") || strings.HasPrefix(name, "go.") && start == 0 {
		return ""
	}
	if path, err := url.PathUnescape(name[:start+dot]); err == nil { // the linker writes yaml.v3 as yaml%2ev3
		return path
	}
	return name[:start+dot]
}
