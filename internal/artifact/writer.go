package artifact

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"rea/internal/files"
)

const (
	// maxPartBytes leaves room for a number in the 255 bytes that file systems allow.
	maxPartBytes = 240
	// maxPathParts bounds the folders above a file. Deeper ones are joined into one name.
	maxPathParts = 128
)

// Writer fills a fresh folder. It makes no links and replaces nothing, and no
// name can lead out of the folder. It is safe for concurrent use.
type Writer struct {
	// Dir is the absolute path of the folder.
	Dir string

	output  *files.Folder
	root    *os.Root
	mu      sync.Mutex
	folders map[string]string // the path asked for, and the one made
	taken   map[string]int
}

// NewWriter starts the folder dir, which must not exist, or a temporary one if
// dir is "". The folder appears, whole, when the writer is closed.
func NewWriter(dir string) (*Writer, error) {
	mode := fs.FileMode(0o755)
	if dir == "" {
		dir, mode = filepath.Join(os.TempDir(), "rea-extract-"+strings.ToLower(rand.Text()[:10])), 0o700
	}
	output, err := files.NewFolder(dir, mode)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(output.Staging)
	if err != nil {
		return nil, errors.Join(err, output.Discard())
	}
	return &Writer{Dir: output.Path, output: output, root: root, folders: map[string]string{}, taken: map[string]int{}}, nil
}

// Create makes a new file, and returns its path in the folder. That differs
// from name where name is unsafe, too long, or already taken: a second a.txt
// becomes a~2.txt.
func (w *Writer) Create(name string, executable bool) (file *os.File, written string, err error) {
	parts := safeParts(name)
	mode := fs.FileMode(0o644)
	if executable {
		mode = 0o755
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	parent, err := w.folder(parts[:len(parts)-1])
	if err != nil {
		return nil, "", err
	}
	written, err = w.claim(path.Join(parent, parts[len(parts)-1]), func(name string) (err error) {
		file, err = w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		return err
	})
	return file, written, err
}

// WriteFile is Create for content that is in memory.
func (w *Writer) WriteFile(name string, data []byte) (written string, err error) {
	file, written, err := w.Create(name, false)
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	return written, errors.Join(err, file.Close())
}

// Close puts the folder in its place.
func (w *Writer) Close() error { return errors.Join(w.root.Close(), w.output.Publish()) }

// Discard removes the folder, with all that was written.
func (w *Writer) Discard() error { return errors.Join(w.root.Close(), w.output.Discard()) }

func (w *Writer) folder(parts []string) (made string, err error) {
	if len(parts) == 0 {
		return "", nil
	}
	asked := strings.Join(parts, "/")
	if made, ok := w.folders[asked]; ok {
		return made, nil
	}
	parent, err := w.folder(parts[:len(parts)-1])
	if err != nil {
		return "", err
	}
	made, err = w.claim(path.Join(parent, parts[len(parts)-1]), func(name string) error { return w.root.Mkdir(name, 0o755) })
	if err == nil {
		w.folders[asked] = made
	}
	return made, err
}

// claim lets the file system judge what collides, since it alone knows how it folds case and accents.
func (w *Writer) claim(name string, create func(string) error) (string, error) {
	for n := w.taken[name] + 1; ; n++ {
		err := create(numbered(name, n))
		if !errors.Is(err, fs.ErrExist) {
			if n > 1 {
				w.taken[name] = n
			}
			return numbered(name, n), err
		}
	}
}

func safeParts(name string) []string {
	name, _ = cleanName(name)
	if name == "" {
		return []string{"unnamed"}
	}
	parts := strings.SplitN(name, "/", maxPathParts)
	for i, part := range parts {
		parts[i] = safePart(part, runtime.GOOS == "windows")
	}
	return parts
}

func safePart(part string, windows bool) string {
	part = escape(part, func(r rune) bool {
		return r < ' ' || r == 0x7f || r == '/' || r == '\\' || windows && strings.ContainsRune(`<>:"|?*`, r)
	})
	if windows && (strings.HasSuffix(part, ".") || strings.HasSuffix(part, " ")) {
		part += "_"
	}
	if !filepath.IsLocal(part) { // a device, such as NUL
		part = "_" + part
	}
	if len(part) > maxPartBytes {
		sum := sha256.Sum256([]byte(part))
		part = strings.ToValidUTF8(fmt.Sprintf("%s~%x~%s", part[:maxPartBytes-50], sum[:8], part[len(part)-24:]), "")
	}
	return part
}
