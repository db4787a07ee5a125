package host

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"rea/internal/bridge/wire"
	"rea/internal/files"
	"rea/internal/host/confine"
)

// Scope is the files and folders that a person has named. A model that a
// target's text has steered can reach no other without that person's consent.
// It is safe for concurrent use.
type Scope struct {
	mu    sync.Mutex
	named []string // absolute
	real  []string // the same, as their links led when they were named
}

// NewScope returns a scope of these files and folders.
func NewScope(paths ...string) *Scope {
	s := new(Scope)
	s.Add(paths...)
	return s
}

// Add widens the scope. A folder brings all that is below it, and an archive its members.
func (s *Scope) Add(paths ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range paths {
		if abs, err := files.Abs(path); path != "" && err == nil && !slices.Contains(s.named, abs) {
			if real, ok := confine.ResolveMember(abs); ok {
				s.named, s.real = append(s.named, abs), append(s.real, real)
			}
		}
	}
}

// Paths returns what was named, as absolute paths.
func (s *Scope) Paths() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.named)
}

// Holds reports whether a path leads into the scope, however its links and its ".." are read.
func (s *Scope) Holds(path string) bool { return s.holdsFrom("", path, true) }

// holdsFrom takes app.zip!/x for a member only if members is set. To a tool that writes, it is a new folder beside app.zip.
func (s *Scope) holdsFrom(dir, path string, members bool) bool {
	resolve, within := confine.Resolve, confine.Below
	if members {
		resolve, within = confine.ResolveMember, confine.Within
	}
	if path = confine.Locate(path); !filepath.IsAbs(path) {
		dir, _ = filepath.Abs(dir) // "" holds nothing
		path = dir + string(filepath.Separator) + path
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, reading := range [...]string{path, filepath.Clean(path)} {
		real, ok := resolve(reading)
		if !ok || !slices.ContainsFunc(s.real, func(root string) bool { return within(root, real) }) {
			return false
		}
	}
	return true
}

// outside returns the paths in a call's arguments that the session's scope does not hold.
func (l *link) outside(tool string, arguments []byte) (paths []string) {
	scope, place := l.session.scope, l.server.where()
	if scope == nil || place.remote || l.server.private {
		return nil
	}
	folders := append([]string{place.dir}, place.folders...)
	var visit func(parent, key string, value []byte)
	visit = func(parent, key string, value []byte) {
		for name, member := range wire.Members(value) {
			visit(key, string(name), member)
		}
		for element := range wire.Elements(value) {
			visit(parent, key, element)
		}
		text := wire.Text(value)
		if text == "" || slices.Contains(paths, text) {
			return
		}
		isPath := confine.NamesFile(key) || confine.LooksLikePath(text, folders)
		if l.server.builtIn() {
			isPath = ownPathArgument(tool, parent, key, text)
		}
		members := l.server.ours && !ownWrittenArgument(tool, key)
		if isPath && slices.ContainsFunc(folders, func(dir string) bool { return !scope.holdsFrom(dir, text, members) }) {
			paths = append(paths, text)
		}
	}
	visit("", "", arguments)
	return paths
}

// ownPathArgument goes by an argument's name alone, since to search a binary for "/etc/passwd" reads no such file.
func ownPathArgument(tool, parent, key, text string) bool {
	switch key {
	case "logical_paths", "source_paths", "left_module_path", "right_module_path", "expected_server_path":
		return false // they are within the target, or only compared
	case "path":
		return tool != "inspect_analysis_view" || parent == "source" // elsewhere it names a member of the Evidence
	case "url":
		return confine.Locate(text) != text
	case "reference", "executable":
		return true
	}
	return slices.Contains([]string{"path", "paths", "root", "directory"}, key[strings.LastIndexByte(key, '_')+1:])
}

func ownWrittenArgument(tool, key string) bool {
	return strings.HasPrefix(key, "output_") || key == "snapshot_path" || strings.HasPrefix(tool, "export_")
}
