package commandroom

import (
	"context"
	"embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"rea/internal/files"
	"rea/internal/tool"
)

//go:embed extension
var extension embed.FS

// settingsFile tells the extension where to send, and marks a folder as ours.
const settingsFile = "rea.json"

// Install unpacks the browser extension into dir, which is new, empty, or holds an earlier copy.
func Install(ctx context.Context, dir string, port int) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	present, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, settingsFile)); err != nil {
		for _, entry := range present {
			if !strings.HasPrefix(entry.Name(), ".") {
				return tool.Errorf(tool.InvalidRequest, "Name a new or empty folder.", "%s holds other files, such as %s", dir, entry.Name())
			}
		}
	}
	put := func(name string, data []byte) error {
		_, err := files.Publish(ctx, filepath.Join(dir, name), true, func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
		return err
	}
	if err := put(settingsFile, fmt.Appendf(nil, "{\"version\": %d, \"port\": %d}\n", formatVersion, port)); err != nil {
		return err
	}
	entries, err := extension.ReadDir("extension")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		data, err := extension.ReadFile("extension/" + entry.Name())
		if err == nil {
			err = put(entry.Name(), data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
