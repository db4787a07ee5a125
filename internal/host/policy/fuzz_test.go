package policy

import (
	"regexp"
	"strings"
	"testing"
)

// FuzzGlob holds the matcher to a regular expression that says the same.
func FuzzGlob(f *testing.F) {
	f.Add("a*b?*.c", "axxbbyy.c")
	f.Add("**a", "*ab")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if strings.ContainsFunc(pattern+text, func(r rune) bool { return r > '~' }) || len(pattern) > 200 {
			return
		}
		same := strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
		if want := regexp.MustCompile("(?s)^" + same + "$").MatchString(text); glob(pattern, text) != want {
			t.Errorf("%q on %q should be %v", pattern, text, want)
		}
	})
}
