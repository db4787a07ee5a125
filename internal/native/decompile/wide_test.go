package decompile

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"rea/internal/native/program"
	"rea/internal/testenv"
)

// PCRE2's matcher is a loop round a switch, so its phis are very wide and feed each other.
// It takes under a second, and minutes if a search follows every path through them.
func TestWidePhisAreNotSearchedPathByPath(t *testing.T) {
	p := load(t, testenv.File(t, "/usr/lib/x86_64-linux-gnu/libpcre2-8.so.0"))
	a, err := p.Analyze(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	matcher := slices.MaxFunc(a.Functions, func(f, g program.Summary) int { return cmp.Compare(f.Instructions, g.Instructions) })
	start := time.Now()
	r, err := New(p, nil).Function(t.Context(), matcher.Entry)
	if err != nil {
		t.Fatal(err)
	}
	if took := time.Since(start); took > 20*time.Second {
		t.Errorf("it took %v", took)
	}
	if cases := strings.Count(r.Text, "case "); cases < 100 {
		t.Errorf("the function at %#x has %d cases, so it is not the matcher", matcher.Entry, cases)
	}
}
