package image

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// maxScan is how much of a file's data is searched for the text that a runtime leaves.
const maxScan = 16 << 20

// toolchain adds a finding, unless there is one of that name.
func (f *Facts) toolchain(name, version, reason string) {
	if !slices.ContainsFunc(f.Toolchains, func(t Toolchain) bool { return t.Name == name }) {
		f.Toolchains = append(f.Toolchains, Toolchain{name, version, reason})
	}
}

// findToolchains puts languages before compilers, since a C compiler has a part in nearly every program.
func (img *Image) findToolchains(f *Facts) {
	fromHeaders := f.Toolchains
	f.Toolchains = nil
	if t := img.Go(); t != nil {
		f.toolchain("go", strings.TrimPrefix(t.Version, "go"), fmt.Sprintf("it has Go's runtime tables, with %d functions", len(t.Functions)))
	} else if text := img.findText("/rustc/"); len(text) > 47 && strings.Trim(text[7:47], "0123456789abcdef") == "" {
		f.toolchain("rust", versionIn(img.comment("rustc version")), "it has the source paths of Rust's library, at commit "+text[7:16])
	}
	img.findLanguages(f)
	f.Toolchains = append(f.Toolchains, fromHeaders...)
	img.findCompilers(f)
}

func (img *Image) findLanguages(f *Facts) {
	for _, mark := range [...]struct{ name, section, library, symbol string }{
		{name: "rust", section: ".rustc", symbol: "rust_eh_personality"},
		{name: "swift", section: "__swift5_", library: "libswiftCore"},
		{name: "objective-c", section: "__objc_", library: "libobjc"},
		{name: "dart", symbol: "_kDartVmSnapshotData"},
		{name: "haskell", library: "libHS", symbol: "hs_init"},
		{name: "ocaml", symbol: "caml_startup"},
		{name: "nim", symbol: "NimMain"},
		{name: "d", library: "libphobos", symbol: "_Dmain"},
		{name: "fortran", library: "libgfortran"},
		{name: "delphi", section: ".itext"},
		{name: "visual-basic", library: "MSVBVM"},
		{name: "node-addon", symbol: "napi_register_module_v1"},
		{name: "c++", library: "libstdc++"},
		{name: "c++", library: "libc++"},
		{name: "c++", library: "MSVCP"},
	} {
		section := slices.IndexFunc(img.Sections, func(s Section) bool { return strings.HasPrefix(s.Name, mark.section) })
		library := slices.IndexFunc(img.Libraries, func(path string) bool {
			name := path[strings.LastIndexByte(path, '/')+1:]
			return strings.EqualFold(name[:min(len(name), len(mark.library))], mark.library)
		})
		switch {
		case mark.section != "" && section >= 0:
			f.toolchain(mark.name, "", fmt.Sprintf("it has the section %q", img.Sections[section].Name))
		case mark.library != "" && library >= 0:
			f.toolchain(mark.name, "", fmt.Sprintf("it links to %q", img.Libraries[library]))
		case mark.symbol != "" && img.SymbolNamed(mark.symbol) != nil:
			f.toolchain(mark.name, "", "it has the symbol "+mark.symbol)
		}
	}
	if img.imports("__gxx_personality") || img.SymbolNamed("__gxx_personality_v0") != nil {
		f.toolchain("c++", "", "it uses C++'s exception handling")
	} else if img.Format == PE && img.findText(".?AV") != "" {
		f.toolchain("c++", "", "it has C++ type descriptors")
	}
}

func (img *Image) findCompilers(f *Facts) {
	for _, mark := range [...]struct{ name, text string }{{"rust", "rustc version"}, {"clang", "clang version"}, {"gcc", "GCC: "}, {"lld", "Linker: LLD"}, {"mold", "mold "}} {
		if line := img.comment(mark.text); line != "" {
			f.toolchain(mark.name, versionIn(line[strings.Index(line, mark.text):]), fmt.Sprintf("its .comment section says %.100q", line))
		}
	}
	switch r := img.reader.(type) {
	case *peFile:
		if img.findText("Mingw-w64 runtime failure") != "" || img.findText("Mingw runtime failure") != "" {
			f.toolchain("mingw", "", "it has the messages of MinGW's runtime")
		}
		if text := img.findText("GCC: ("); text != "" {
			f.toolchain("gcc", versionIn(text), fmt.Sprintf("it has the text %q", text))
		}
	case *machoFile:
		for tools := r.commands[lcBuildVersion].from(24); tools.has(0, 8); tools = tools.from(8) {
			if names, id, v := [...]string{"clang", "swift", "ld64", "lld"}, tools.u32(0)-1, tools.u32(4); id < uint64(len(names)) {
				f.toolchain(names[id], fmt.Sprintf("%d.%d", v>>16, v>>8&0xff), "LC_BUILD_VERSION names it")
			}
		}
	case *elfFile:
		if len(f.Toolchains) == 0 && img.imports("_ITM_registerTMCloneTable") {
			f.toolchain("gcc", "", "it has gcc's start-up files, which clang can link too")
		}
	}
}

// comment returns the line of ELF's .comment that has text, or "".
func (img *Image) comment(text string) string {
	for line := range strings.SplitSeq(borrow(img.view(img.SectionData(img.Section(".comment"))).sub(0, 64<<10).b), "\x00") {
		if strings.Contains(line, text) {
			return line
		}
	}
	return ""
}

// versionIn returns the first word that starts with a digit, outside parentheses.
func versionIn(text string) string {
	depth := 0
	for word := range strings.FieldsSeq(text) {
		if depth == 0 && word[0] >= '0' && word[0] <= '9' {
			return word[:len(word)-len(strings.TrimLeft(word, "0123456789."))]
		}
		depth += strings.Count(word, "(") - strings.Count(word, ")")
	}
	return ""
}

// findText returns the short string in the file's data that starts with prefix, or "".
func (img *Image) findText(prefix string) string {
	const maxText = 100
	budget := uint64(maxScan)
	search := func(b []byte) string {
		v := view{b: b}.sub(0, budget)
		budget -= v.len()
		if i := bytes.Index(v.b, []byte(prefix)); i >= 0 {
			return v.sub(uint64(i), maxText).str(0)
		}
		return ""
	}
	if len(img.Sections) == 0 {
		return search(img.Data)
	}
	for _, name := range [...]string{".rodata", ".rdata", "__const", "__cstring", ".data"} {
		if text := search(img.SectionData(img.Section(name))); text != "" {
			return text
		}
	}
	return ""
}
