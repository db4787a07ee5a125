package artifact

import (
	"bytes"
	"path"
	"strings"

	"rea/internal/artifact/container"
	"rea/internal/native/image"
)

// Directory is the format of a folder.
const Directory = "directory"

// identity is what the two ends of a file say that it is.
type identity struct {
	format   string
	reader   string // the format for container.Walk, or ""
	unpacker string // for a container that is not read
}

func identify(name string, head, tail []byte) identity {
	// First, because a disk image starts with the compressed data of its first block.
	if format, unpacker := container.Refused(head, tail); format != "" && container.Detect(head) != container.Tar {
		return identity{format: format, unpacker: unpacker}
	}
	if reader := container.Detect(head); reader != "" {
		if bytes.HasPrefix(head, []byte("Cr24")) {
			return identity{format: "crx", reader: reader}
		}
		return identity{format: reader, reader: reader}
	}
	id := identity{format: "file", reader: container.DetectEnd(tail)}
	native := image.Identify(head[:min(len(head), sniffSize(head))])
	switch {
	case native.Loadable():
		id.format = native.Format
	case id.reader != "":
		id.format = id.reader
	case native.Format == "plist" || native.Format == "javascript":
		id.format = native.Format
	case bytes.HasPrefix(head, []byte("\x00asm")):
		id.format = "wasm"
	case bytes.HasPrefix(head, []byte("dex\n0")):
		id.format = "dex"
	case bytes.HasPrefix(head, []byte("\xca\xfe\xba\xbe")):
		id.format = "java-class"
	default:
		id.format = textFormat(name)
	}
	return id
}

// sniffSize keeps the test for text short. Only a PE header can lie far in.
func sniffSize(head []byte) int {
	if bytes.HasPrefix(head, []byte("MZ")) {
		return image.HeadSize
	}
	return 256
}

// textFormat goes by the name, since source text has no magic number.
func textFormat(name string) string {
	switch strings.ToLower(path.Ext(name)) {
	case ".js", ".mjs", ".cjs", ".jsx":
		return "javascript"
	case ".map":
		return "source-map"
	}
	return "file"
}

// refine tells the members of the zip family, and a compressed tar from a compressed file, by what they hold.
func refine(n *node) string {
	switch n.format {
	case container.Gzip, container.Bzip2, container.XZ, container.Zstd, container.LZMA, container.PBZX:
		if len(n.children) > 0 && n.children[0].entry.Archive != "" {
			return n.children[0].entry.Archive + "+" + n.format
		}
	case container.Zip:
		return zipFamily(n.children)
	}
	return n.format
}

func zipFamily(entries []*node) string {
	format := container.Zip
	for _, n := range entries {
		switch {
		case n.name == "AndroidManifest.xml":
			return "apk"
		case n.name == "AppxManifest.xml", n.name == "AppxMetadata/AppxBundleManifest.xml":
			return "msix"
		case n.name == "extension.vsixmanifest":
			return "vsix"
		case strings.HasPrefix(n.name, "Payload/") && strings.Contains(n.name, ".app/"):
			return "ipa"
		case n.name == "META-INF/MANIFEST.MF":
			format = "jar"
		}
	}
	return format
}

// classOf groups formats by what an analyst does with them.
func classOf(n *node) string {
	switch format := n.format; {
	case n.entry.Kind == container.Slice:
		return "universal-slice"
	case (image.Identity{Format: format}).Loadable():
		switch name := strings.ToLower(path.Base(n.name)); {
		case strings.HasSuffix(name, ".node"):
			return "native-addon"
		case strings.HasSuffix(name, ".so"), strings.Contains(name, ".so."), strings.HasSuffix(name, ".dylib"), strings.HasSuffix(name, ".dll"):
			return "dynamic-library"
		case strings.HasSuffix(name, ".o"):
			return "object"
		}
		return "executable"
	case n.reader != "" || n.unpacker != "" || format == Directory:
		return "container"
	case format == "javascript", format == "source-map", format == "plist":
		return format
	case format == "wasm", format == "dex", format == "java-class":
		return "bytecode"
	case n.sha256 == "":
		return "unknown"
	}
	return "resource"
}

// Describe completes "it is ...".
func Describe(format string) string {
	switch format {
	case Directory:
		return "a folder"
	case "dmg":
		return "an Apple disk image (DMG)"
	case "msi":
		return "an MSI installer or other OLE compound file"
	case "asar", "apk", "ipa", "msix", "rpm", "ar", "xz", "lzma", "iso", "elf":
		return "an " + format + " file"
	case "file":
		return "a plain file"
	}
	return "a " + format + " file"
}
