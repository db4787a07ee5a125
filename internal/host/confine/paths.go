// Package confine keeps servers from the host's secrets: by refusing arguments
// that lead to them and, on Linux, by hiding them from the server's process.
package confine

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rea/internal/artifact"
	"rea/internal/files"
)

// maxPath is the longest text that a system would open.
const maxPath = 4096

// Guard recognises paths that lead to secrets.
type Guard struct {
	// Hidden are the files, and the folders of files, that hold secrets.
	Hidden []string
	// Dir is where the server runs, or "" for here.
	Dir string
	// Folders are others that the server may read a relative path from.
	Folders []string
	// Names also takes text without a slash for a path.
	Names bool
	// Above, for a server that nothing else holds back, also refuses the
	// folders that have secrets somewhere below them.
	Above bool
}

// Reaches reports whether any string in a decoded JSON value is such a path.
func (g Guard) Reaches(value any) bool {
	switch value := value.(type) {
	case string:
		return g.leadsToSecret(value)
	case []any:
		for _, item := range value {
			if g.Reaches(item) {
				return true
			}
		}
	case map[string]any:
		for _, member := range value {
			if g.Reaches(member) {
				return true
			}
		}
	}
	return false
}

func (g Guard) leadsToSecret(text string) bool {
	if text == "" || len(text) > maxPath || !g.Names && !strings.ContainsAny(text, `/\`) {
		return false
	}
	text = Locate(text)
	if filepath.IsAbs(text) {
		return g.eitherReading(text)
	}
	within := func(folder string) bool {
		return g.eitherReading(cmp.Or(folder, ".") + string(filepath.Separator) + text)
	}
	return within(g.Dir) || slices.ContainsFunc(g.Folders, within)
}

// eitherReading tries ".." both ways: the system follows it, while many servers
// first strike it out with the name before it, which then need not exist.
func (g Guard) eitherReading(path string) bool {
	clean := filepath.Clean(path)
	if strings.Contains(clean, "\n") {
		return false // it is prose
	}
	if strings.Contains(clean, "!") { // rea's tools read folder!/name as folder/name
		if file, _, err := artifact.Split(clean); err == nil && g.isSecret(file) {
			return true
		}
	}
	return g.isSecret(clean) || strings.Contains(path, "..") && g.isSecret(path)
}

func (g Guard) isSecret(path string) bool {
	if exposesProcess(filepath.Clean(path)) {
		return true
	}
	info, err := os.Stat(path)
	if err != nil {
		// It may be about to be written.
		folder, err := os.Stat(filepath.Dir(path))
		return err == nil && (g.isHidden(folder, false) || g.wouldBeHidden(folder, filepath.Base(path)))
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil && exposesProcess(resolved) {
		return true
	}
	return g.isHidden(info, g.Above)
}

// wouldBeHidden recognises a hidden file that is not there yet.
func (g Guard) wouldBeHidden(folder os.FileInfo, name string) bool {
	return slices.ContainsFunc(g.Hidden, func(hidden string) bool {
		if !strings.EqualFold(name, filepath.Base(hidden)) {
			return false
		}
		parent, err := os.Stat(filepath.Dir(hidden))
		return err == nil && os.SameFile(folder, parent)
	})
}

// Locate reads a file URL or a ~ as a server would.
func Locate(text string) string {
	if strings.HasPrefix(strings.ToLower(text[:min(5, len(text))]), "file:") {
		if u, err := url.Parse(text); err == nil {
			if text = u.Path; filepath.VolumeName(strings.TrimPrefix(text, "/")) != "" {
				text = strings.TrimPrefix(text, "/")
			}
		}
	}
	if strings.HasPrefix(text, "~/") {
		text, _ = files.Abs(text) // "" leads nowhere
	}
	return text
}

func exposesProcess(path string) bool {
	base := filepath.Base(path)
	return strings.HasPrefix(path, "/proc/") && (base == "environ" || base == "mem" || base == "kcore")
}

// isHidden compares files, not names, so that no link or spelling gets past it.
func (g Guard) isHidden(info os.FileInfo, orAbove bool) bool {
	same := func(path string) bool {
		other, err := os.Stat(path)
		return err == nil && os.SameFile(info, other)
	}
	for _, hidden := range g.Hidden {
		if same(hidden) {
			return true
		}
		entries, _ := os.ReadDir(hidden) // a file has none
		for _, entry := range entries {
			if !info.IsDir() && same(filepath.Join(hidden, entry.Name())) {
				return true
			}
		}
		for path := hidden; orAbove && info.IsDir() && len(entries) > 0 && path != filepath.Dir(path); {
			if path = filepath.Dir(path); same(path) {
				return true
			}
		}
	}
	return false
}
