package image

import (
	"strings"

	"github.com/ianlancetaylor/demangle"

	"rea/internal/native/image/msvc"
	"rea/internal/native/swift"
)

// Limits of demangling: the name read, and the text made, as a power of two.
const (
	maxMangled       = 4096
	maxDemangledBits = 12
)

// Demangle returns a C++ (Itanium or Microsoft) or Rust name as the source
// spells it, with its parameters, and a Swift name with its labels. Any other name comes back as it is.
func Demangle(name string) string { return demangled(name, true) }

// DemangleShort is Demangle without parameters or return type, as in "std::vector<int>::at".
func DemangleShort(name string) string { return demangled(name, false) }

func demangled(name string, whole bool) string {
	switch {
	case len(name) > maxMangled:
	case strings.HasPrefix(name, "_Z"), strings.HasPrefix(name, "_R"):
		return demangleItanium(name, whole)
	case strings.HasPrefix(name, "$s"):
		return swift.Demangle(name)
	case strings.HasPrefix(name, "?"):
		if text, parameters, ok := msvc.Demangle(name); ok {
			if whole {
				text += parameters
			}
			return text[:min(len(text), 1<<maxDemangledBits)]
		}
	}
	return name
}

func demangleItanium(name string, whole bool) (text string) {
	defer func() {
		if recover() != nil {
			text = name
		}
	}()
	opts := []demangle.Option{demangle.MaxLength(maxDemangledBits)}
	if whole {
		return demangle.Filter(name, opts...)
	}
	// Without its suffix, a part such as f.cold would have the name of f itself.
	base, suffix := name, ""
	if dot := strings.IndexByte(name, '.'); dot > 0 && !strings.Contains(name[dot:], "17h") {
		base, suffix = name[:dot], name[dot:]
	}
	if text, err := demangle.ToString(base, append(opts, demangle.NoParams)...); err == nil {
		return text + suffix
	}
	return demangle.Filter(name, append(opts, demangle.NoParams)...)
}

// undecorate removes what 32-bit Windows compilers add to a C name: _f, _f@8 and @f@8.
// Export and import tables omit the underscore of _f, so there prefixed is false.
func undecorate(name string, prefixed bool) string {
	if len(name) < 2 || name[0] == '?' {
		return name
	}
	if at := strings.LastIndexByte(name, '@'); at > 1 && at < len(name)-1 && strings.Trim(name[at+1:], "0123456789") == "" {
		name, prefixed = strings.TrimSuffix(name[:at], "@"), true
	}
	if prefixed && len(name) > 1 && (name[0] == '_' || name[0] == '@') {
		return name[1:]
	}
	return name
}
