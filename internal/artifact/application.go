package artifact

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"rea/internal/artifact/container"
)

// Family is Format, with a jar or an apk told from a zip, and a tar from other
// compressed data. It reads no more than a directory or a first header.
func (r *Root) Family(ctx context.Context) string {
	if r.reader == "" {
		return r.format
	}
	top := &node{identity: r.identity}
	l := lookup{reader: r.reader, src: container.Source{ReaderAt: r.content, Size: r.Size, Name: r.Name()}, limit: 1 << 60}
	_ = l.each(ctx, func(n *node) error { // damage is for Inventory to report
		if top.children = append(top.children, n); r.reader != container.Zip {
			return errFound
		}
		return nil
	})
	return refine(top)
}

// IsJavaScript reports whether the artifact is a JavaScript program, rather
// than something that holds one: a script, an ASAR, an npm package, an
// extension, a web application or an installed Electron application.
func (r *Root) IsJavaScript(ctx context.Context) bool {
	switch {
	case r.format == "javascript", r.format == "source-map", r.format == container.ASAR, r.format == "file" && isTypeScript(r.Name()):
		return true
	case r.folder != nil:
		for _, name := range [...]string{"package.json", "app.asar", "resources/app.asar", "resources/app/package.json", "Contents/Resources/app.asar", "Contents/Resources/app/package.json"} {
			if _, err := r.folder.Stat(name); err == nil {
				return true
			}
		}
		return r.mostlyScripts()
	case r.format != container.Gzip && r.format != container.Zip && r.format != "crx":
		return false
	}
	found := false
	l := lookup{reader: r.reader, src: container.Source{ReaderAt: r.content, Size: r.Size, Name: r.Name()}, limit: BaseExpandedBytes}
	_ = l.each(ctx, func(n *node) error { // damage is for the analysis to report
		found = n.name == "package/package.json" || n.name == "extension/package.json" || n.name == "package.json" || r.format == "crx"
		if found || r.format == container.Gzip && !under(n.name, "package") { // npm packs everything under package
			return errFound
		}
		return nil
	})
	return found
}

func isTypeScript(name string) bool {
	return slices.Contains([]string{".ts", ".tsx", ".mts", ".cts"}, path.Ext(name))
}

// maxSampled bounds the entries that a folder is judged by.
const maxSampled = 2000

// mostlyScripts reports whether scripts and their maps make up a third of a folder's bytes, as in a built web application.
func (r *Root) mostlyScripts() bool {
	var scripts, all, count int64
	_ = walkFolder(r.folder, ".", func(e *container.Entry, _ fs.FileInfo) error { // what cannot be listed is not counted
		if all += e.Size; textFormat(e.Name) != "file" {
			scripts += e.Size
		}
		if count++; count > maxSampled {
			return errFound
		}
		return nil
	})
	return scripts > 0 && 3*scripts >= all
}

// JavaScriptIn returns the logical path of the JavaScript application in an
// artifact: its app.asar, or RootPath if scripts are a hundredth of it, or "".
func JavaScriptIn(inventory *Inventory) string {
	var scripts, all int64
	for _, o := range inventory.Occurrences {
		switch {
		case o.Format == container.ASAR && path.Base(o.Path) == "app.asar":
			return o.Path
		case o.Format == "javascript" && !strings.Contains(o.Path, Separator):
			scripts += o.Size
		}
		all += o.Size
	}
	if scripts > 0 && 100*scripts >= all {
		return RootPath
	}
	return ""
}
