package javascript

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Install is where an application lies in what was opened.
type Install struct {
	// Root is the application's folder; an ASAR counts as one.
	Root string
	// Resources is Electron's folder that holds Root, or "".
	Resources string
	// Others are further applications that were seen.
	Others []string
}

// Locate finds the application in a folder: the folder itself, the one folder
// of an npm package or editor extension, or the resources of an installed Electron application.
func Locate(fsys fs.FS) Install {
	const maxDepth = 6
	if isFile(fsys, "package.json") {
		return Install{Root: "."}
	}
	if isFile(fsys, "extension.vsixmanifest") && isFile(fsys, "extension/package.json") {
		return Install{Root: "extension"}
	}
	var roots []string
	for level, depth := []string{"."}, 0; len(level) > 0 && depth < maxDepth && roots == nil; depth++ {
		var next []string
		for _, dir := range level {
			if root := applicationIn(fsys, dir); root != "" {
				roots = append(roots, root)
			}
			entries, _ := fs.ReadDir(fsys, dir) // what cannot be read is reported by the walk
			for _, entry := range entries {
				if entry.IsDir() && entry.Name() != "node_modules" {
					next = append(next, path.Join(dir, entry.Name()))
				}
			}
		}
		level = next
	}
	if roots != nil {
		return Install{roots[0], path.Dir(roots[0]), roots[1:]}
	}
	if entries, _ := fs.ReadDir(fsys, "."); len(entries) == 1 && isFile(fsys, entries[0].Name()+"/package.json") {
		return Install{Root: entries[0].Name()}
	}
	return Install{Root: "."}
}

func isFile(fsys fs.FS, name string) bool {
	info, err := fs.Stat(fsys, name)
	return err == nil && !info.IsDir()
}

// applicationIn looks where Electron does, in its order.
func applicationIn(fsys fs.FS, dir string) string {
	if root := path.Join(dir, "app.asar"); isFile(fsys, root+"/package.json") {
		return root
	}
	if root := path.Join(dir, "app"); strings.EqualFold(path.Base(dir), "resources") && isFile(fsys, root+"/package.json") {
		return root
	}
	return ""
}

// Fuses reads the fuses of the executable that the application is installed with, or returns nil.
func (i Install) Fuses(ctx context.Context, fsys fs.FS) (*Fuses, error) {
	const maxCandidates = 8
	if i.Resources == "" || i.Resources == "." {
		return nil, nil
	}
	type candidate struct {
		name string
		size int64
	}
	var candidates []candidate
	home := path.Dir(i.Resources)
	dirs := []string{home}
	frameworks, _ := fs.ReadDir(fsys, path.Join(home, "Frameworks")) // only macOS has them
	for _, framework := range frameworks {
		dirs = append(dirs, path.Join(home, "Frameworks", framework.Name(), "Versions/A"), path.Join(home, "Frameworks", framework.Name()))
	}
	for _, dir := range dirs {
		entries, _ := fs.ReadDir(fsys, dir)
		for _, entry := range entries {
			isData := slices.Contains([]string{".pak", ".dat", ".html", ".json", ".txt", ".dll", ".so"}, strings.ToLower(path.Ext(entry.Name())))
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && !isData {
				candidates = append(candidates, candidate{path.Join(dir, entry.Name()), info.Size()})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.size, a.size) })
	for _, c := range candidates[:min(len(candidates), maxCandidates)] {
		file, err := fsys.Open(c.name)
		if err != nil {
			continue
		}
		fuses, _ := ReadFuses(ctx, c.name, file) // another candidate may still have them
		if file.Close(); fuses != nil {
			return fuses, nil
		}
	}
	return nil, ctx.Err()
}
