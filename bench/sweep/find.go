package main

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"rea/internal/native/image"
)

type file struct {
	path string
	size int64
}

// binaries lists the ELF, PE and Mach-O files under roots, smallest first. Links
// are not followed, and a file that has several names is listed once.
func binaries(roots []string) (found []file) {
	seen, head := map[int64][]fs.FileInfo{}, make([]byte, 4096)
	for _, root := range roots {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return nil // what cannot be read is not swept
			}
			f, err := os.Open(path)
			if err != nil {
				return nil
			}
			defer f.Close()
			n, _ := f.Read(head)
			info, err := f.Stat()
			if err != nil || !image.Identify(head[:n]).Loadable() {
				return nil
			}
			if !slices.ContainsFunc(seen[info.Size()], func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
				seen[info.Size()] = append(seen[info.Size()], info)
				found = append(found, file{path, info.Size()})
			}
			return nil
		})
	}
	slices.SortStableFunc(found, func(a, b file) int { return cmp.Compare(a.size, b.size) })
	return found
}
