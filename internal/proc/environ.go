package proc

import (
	"os"
	"slices"
	"strings"
)

// Environ returns this process's environment without rea's own credentials.
func Environ() []string { return Scrub(os.Environ()) }

// Scrub returns a copy of env without the variables that [Private] names. It is
// never nil, which exec.Cmd would read as "inherit everything".
func Scrub(env []string) []string {
	return slices.DeleteFunc(append([]string{}, env...), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return Private(name)
	})
}

// Private reports whether a variable must not reach another program: every
// setting of the bridge, and every REA_ variable named as a credential. Other
// programs' credentials pass, since a bridged server may need its own.
func Private(name string) bool {
	name = strings.ToUpper(name) // Windows ignores case
	if strings.HasPrefix(name, "REA_BRIDGE_") {
		return true
	}
	rest, ours := strings.CutPrefix(name, "REA_")
	if !ours {
		return false
	}
	for word := range strings.SplitSeq(rest, "_") {
		switch word {
		case "TOKEN", "KEY", "APIKEY", "SECRET", "PASSWORD", "CREDENTIALS":
			return true
		}
	}
	return false
}
