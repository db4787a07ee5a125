package confine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rea/internal/artifact"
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

// ResolveMember is [Resolve] for a path that one of rea's tools is to read. They take
// "!/" after a folder for "/", and after a file for the way to one of its members.
func ResolveMember(path string) (_ string, ok bool) {
	if !strings.Contains(path, "!") || path != filepath.Clean(path) {
		return Resolve(path)
	} else if len(path) > maxPath {
		return "", false
	}
	file, member, err := artifact.Split(path)
	if err != nil {
		return Resolve(path)
	}
	real, err := filepath.EvalSymlinks(file)
	if member != "" {
		real += filepath.FromSlash(artifact.Separator + member)
	}
	return real, err == nil
}

const separator = string(filepath.Separator)

// Below reports whether a resolved path is root, or is below it.
func Below(root, path string) bool {
	return path == root || strings.HasPrefix(path, strings.TrimSuffix(root, separator)+separator)
}

// Within is [Below], and also takes a member of root, as in root!/member.
func Within(root, path string) bool {
	if Below(root, path) {
		return true
	}
	if !strings.HasPrefix(path, root+"!"+separator) {
		return false
	}
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		return false // it has no members, so this is a new folder beside it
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
