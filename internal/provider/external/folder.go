package external

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"rea/internal/native/image"
)

// Folder is the path of the private folder of one run of an engine. Only its owner may enter it.
type Folder string

// Join returns the path of something in the folder.
func (f Folder) Join(name string) string { return filepath.Join(string(f), name) }

// Target returns the path of the copy to analyse. Its name is ours, so that a
// file's own never reaches a launcher's shell.
func (f Folder) Target() string { return f.Join("target") }

func (f Folder) socket() string { return f.Join("socket") }

// maxParentPath leaves room within the 104 bytes that macOS allows for a socket's path.
const maxParentPath = 72

// temporaryRoot returns the system's temporary folder, unless a socket's path,
// a launcher's shell or Ghidra, which refuses hidden folders, could not take it.
func temporaryRoot() string {
	root := os.TempDir()
	odd := func(r rune) bool {
		return !strings.ContainsRune("/._-+", r) && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	}
	if runtime.GOOS != "windows" && (len(root) > maxParentPath || !filepath.IsAbs(root) || strings.Contains(root, "/.") || strings.ContainsFunc(root, odd)) {
		return "/tmp"
	}
	return root
}

// fill writes the bytes to analyse and a new token, which it returns.
func (f Folder) fill(img *image.Image) (token string, err error) {
	data := img.Data
	for _, slice := range img.Slices {
		if slice.Selected {
			data = data[slice.Offset:min(slice.Offset+slice.Size, uint64(len(data)))]
		}
	}
	if err := os.WriteFile(f.Target(), data, 0o600); err != nil {
		return "", err
	}
	token = rand.Text()
	return token, os.WriteFile(f.Join("token"), []byte(token), 0o600)
}
