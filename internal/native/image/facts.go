package image

import (
	"fmt"
	"slices"
	"strings"
)

// State is an answer that may be unknown.
type State uint8

// The states.
const (
	Unknown State = iota
	No
	Partial
	Yes
)

func (s State) String() string { return [...]string{"unknown", "no", "partial", "yes"}[s] }

func stateOf(yes bool) State {
	if yes {
		return Yes
	}
	return No
}

// Mitigation is a defence that applies to the file's format and architecture.
type Mitigation struct {
	// Name is pie, nx, canary, relro, fortify, cet_ibt, cet_shadow_stack, bti,
	// pac, aslr, high_entropy_aslr, cfg, safe_seh or signed.
	Name   string
	State  State
	Reason string
}

// Toolchain is a compiler, linker, language or runtime that left its mark.
type Toolchain struct {
	Name    string // gcc, clang, msvc, mingw, go, rust, swift, objective-c, c++, .net, ...
	Version string
	Reason  string
}

// Facts is what orients a newcomer to a file.
type Facts struct {
	Mitigations []Mitigation
	Toolchains  []Toolchain // the most telling first
	BuildID     string      // GNU build id, Mach-O UUID, or PDB GUID and age
	DebugFile   string      // the PDB or debug link that the file names
	Stripped    bool        // it has no names for its local functions, Go's table aside
	HasDWARF    bool
	Truncated   bool     // it ends before its headers say it does
	Entropy     float64  // of the code, in bits a byte; sampled in a large file
	Packing     []string // signs of packing, in words
	Overlay     Range    // file offsets of data appended after all that the headers describe
}

// Mitigation returns the state of the named mitigation, Unknown if it does not apply.
func (f Facts) Mitigation(name string) State {
	for _, m := range f.Mitigations {
		if m.Name == name {
			return m.State
		}
	}
	return Unknown
}

func (f *Facts) mitigation(name string, state State, reason string) {
	f.Mitigations = append(f.Mitigations, Mitigation{name, state, reason})
}

// Facts returns the file's mitigations, toolchain, identity and signs of packing.
func (img *Image) Facts() Facts {
	return img.facts.Get(func() Facts {
		f := Facts{Truncated: slices.ContainsFunc(img.Segments, func(s Segment) bool {
			return s.Loaded && span(s.Offset, min(s.FileSize, s.Size)).End > uint64(len(img.Data)) && s.FileSize > 0
		})}
		img.reader.facts(&f)
		f.HasDWARF = img.debugSection("info") >= 0
		img.findToolchains(&f)
		img.findPacking(&f)
		return f
	})
}

// libraryMitigations finds the defences that show as calls into the C library.
// In a static file they leave no import, so their absence proves nothing.
func (img *Image) libraryMitigations(out *Facts, static bool) {
	report := func(name, what string, match func(string) bool) {
		for _, imp := range img.Imports() {
			if match(imp.Name) {
				out.mitigation(name, Yes, fmt.Sprintf("it imports %q", imp.Name))
				return
			}
		}
		for _, s := range img.Symbols() {
			if match(s.Name) {
				out.mitigation(name, Yes, fmt.Sprintf("it contains %q", s.Name))
				return
			}
		}
		if static && out.Stripped || !img.RelocationsComplete() && img.Kind != Object {
			out.mitigation(name, Unknown, "it has no symbols or complete imports that would show "+what)
		} else {
			out.mitigation(name, No, "it does not refer to "+what)
		}
	}
	report("canary", "__stack_chk_fail", func(name string) bool { return strings.HasPrefix(name, "__stack_chk_") })
	report("fortify", "a checked function such as __memcpy_chk", func(name string) bool {
		return strings.HasPrefix(name, "__") && strings.HasSuffix(name, "_chk")
	})
}

// namesMostCode reports whether a symbol table has local functions, or as many names as there are starts.
func (img *Image) namesMostCode(source Source, starts int) bool {
	named := 0
	for _, s := range img.Symbols() {
		if s.Kind == Function && s.Source == source {
			if named++; s.Binding == Local {
				return true
			}
		}
	}
	return named > 0 && named >= starts && img.Go() == nil
}

// imports reports whether the name of an import starts with prefix.
func (img *Image) imports(prefix string) bool {
	for _, imp := range img.Imports() {
		if strings.HasPrefix(imp.Name, prefix) {
			return true
		}
	}
	return false
}
