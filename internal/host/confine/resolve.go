package confine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Resolve follows the links in as much of an absolute path as exists. It
// fails on a link that leads nowhere, since writing to it would make its target.
func Resolve(path string) (_ string, ok bool) {
	// No system opens a longer one, so all of it that can exist is at its start.
	for end := len(path); end > 0; end = strings.LastIndexAny(path[:min(end, maxPath)], "/"+string(filepath.Separator)) {
		if real, err := filepath.EvalSymlinks(path[:end]); err == nil {
			return filepath.Join(real, path[end:]), true
		} else if _, err := os.Lstat(path[:end]); err == nil {
			return "", false
		}
	}
	return filepath.Clean(path), filepath.IsAbs(path)
}

// Within reports whether a resolved path is root, is below it, or is a member of it, as in root!/member.
func Within(root, path string) bool {
	const separator = string(filepath.Separator)
	if path == root || strings.HasPrefix(path, strings.TrimSuffix(root, separator)+separator) {
		return true
	}
	if !strings.HasPrefix(path, root+"!"+separator) {
		return false
	}
	_, err := os.Lstat(root + "!") // a folder of that name is no archive
	return err != nil
}

// NamesFile reports whether an argument's name says that it is a path.
func NamesFile(key string) bool {
	key = strings.TrimSuffix(strings.ToLower(key), "s")
	return slices.ContainsFunc([]string{"path", "file", "filename", "file_name", "dir", "directory", "directorie", "folder", "cwd"},
		func(ending string) bool { return strings.HasSuffix(key, ending) })
}

// LooksLikePath reports whether text is spelt as a path, or names something in one of these folders.
func LooksLikePath(text string, folders []string) bool {
	if len(text) > maxPath || strings.Contains(text, "\n") {
		text = filepath.Clean(text) // as a server may
	}
	if len(text) > maxPath || strings.Contains(text, "\n") {
		return false
	}
	if slashed := filepath.ToSlash(text); filepath.IsAbs(Locate(text)) || text == "~" || strings.HasPrefix(slashed, "./") || strings.Contains("/"+slashed+"/", "/../") {
		return true
	}
	return slices.ContainsFunc(folders, func(dir string) bool {
		_, err := os.Lstat(filepath.Join(dir, text))
		return err == nil
	})
}
