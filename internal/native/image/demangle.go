package image

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Limits of demangling: the name read, and the text made, as a power of two.
const (
	maxMangled       = 4096
	maxDemangledBits = 12
)

// Demangle returns a C++ or Rust name as the source spells it, with its
// parameters. Any other name comes back as it is.
func Demangle(name string) string { return demangled(name) }

// DemangleShort is Demangle without parameters or return type, as in "std::vector<int>::at".
func DemangleShort(name string) string { return demangled(name, demangle.NoParams) }

func demangled(name string, opts ...demangle.Option) (text string) {
	if len(name) > maxMangled || !strings.HasPrefix(name, "_Z") && !strings.HasPrefix(name, "_R") {
		return name
	}
	defer func() {
		if recover() != nil {
			text = name
		}
	}()
	return demangle.Filter(name, append(opts, demangle.MaxLength(maxDemangledBits))...)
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
