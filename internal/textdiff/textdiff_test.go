package textdiff

import (
	"strings"
	"testing"
)

func TestUnified(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"a b c", "A B C", ""},
		{"a b c", "a x c", " a|-b|+x| c|"},
		{"", "a", "+a|"},
		{"a 1 2 3 4 5 6 7 b", "x 1 2 3 4 5 6 7 y", "-a|+x| 1| 2| 3|@@| 5| 6| 7|-b|+y|"},
		{"0 1 2 3 a 4 b", "0 1 2 3 4", " 1| 2| 3|-a| 4|-b|"},
	} {
		got := Unified(Lines(strings.Fields(c.before), strings.ToLower), Lines(strings.Fields(c.after), strings.ToLower))
		if got = strings.ReplaceAll(got, "\n", "|"); got != c.want {
			t.Errorf("%q to %q: got %q, want %q", c.before, c.after, got, c.want)
		}
	}
}
