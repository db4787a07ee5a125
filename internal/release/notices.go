package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// linked returns the folder of each module that is in the binary on some system.
func linked() (map[string]string, error) {
	folders := map[string]string{}
	for _, system := range []string{"linux", "darwin", "windows"} {
		list := exec.Command("go", "list", "-deps", "-f",
			"{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}{{else}}Go\t{{.Root}}{{end}}", "rea/cmd/rea")
		list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0"), os.Stderr
		out, err := list.Output()
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(out)) {
			if name, folder, ok := strings.Cut(strings.TrimSpace(line), "\t"); ok {
				folders[name] = folder
			}
		}
	}
	return folders, nil
}

func writeNotices(path string) error {
	folders, err := linked()
	if err != nil {
		return err
	}
	isNotice := regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`)
	out := bytes.NewBufferString("rea is built with the software below, under these terms.\n")
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		entries, err := os.ReadDir(folders[name])
		if err != nil {
			return err
		}
		if entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.IsDir() || !isNotice.MatchString(e.Name()) }); len(entries) == 0 {
			return fmt.Errorf("%s has no licence file in %s; a release is built with the toolchain from go.dev, and modules that have one", name, folders[name])
		}
		for _, entry := range entries {
			text, err := os.ReadFile(filepath.Join(folders[name], entry.Name()))
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "\n===== %s: %s =====\n\n%s", name, entry.Name(), text)
		}
	}
	return os.WriteFile(path, out.Bytes(), 0o644)
}
