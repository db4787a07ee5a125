package match

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"rea/internal/native/fixture"
	"rea/internal/native/image"
	"rea/internal/native/program"
)

const source = `
#define F __attribute__((noinline)) int
int puts(const char *);
#if NEW
int room[3000] = {1};
F added(int x) { puts("a string that moves the others"); return room[x] ^ x << 9; }
#else
F removed(unsigned x) { unsigned n = 0; while (x > 1) { x = x & 1 ? 3 * x + 1 : x / 2; n += x % 11; } return n; }
#endif
volatile int first = 1, second = 2;
F steady(int x) { puts("steady"); first += x; return second; }
F steady_too(int x) { second ^= x; first -= 77; return first * x; }
F triple(int x) { first = x; return x * 3 + second; }
F chooser(int x) {
	switch (x) { case 0: puts("zero"); case 1: first++; case 2: steady(x); case 3: second--; case 4: triple(x); case 5: return 9; }
	return 0;
}
F number(int x) { puts("number"); return x + (NEW ? 1001 : 1000); }
F words(int x) { puts("words"); puts(NEW ? "new words" : "old words"); return x; }
F callee(int x) { puts("callee"); return (NEW ? steady_too : triple)(x) + 1; }
F real(int x) { puts("real"); return x * (NEW ? 1.23456 : 1.23457); }
F variable(int x) { puts("variable"); return x + (NEW ? second : first); }
int main(int n, char **v) {
#if NEW
	added(n);
#else
	removed(n);
#endif
	return chooser(n) + number(n) + words(n) + callee(n) + real(n) + variable(n) + steady_too(n);
}
`

func load(t *testing.T, path string) *program.Program {
	t.Helper()
	img, err := image.Load(fixture.Read(t, path), image.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return program.New(img)
}

// versions returns the old and the new build, with symbols and without.
func versions(t *testing.T, target fixture.Target, flags ...string) (named, stripped [2]*program.Program) {
	t.Helper()
	for i := range named {
		path := fixture.Build(t, target, source, append(flags, "-O1", fmt.Sprint("-DNEW=", i))...)
		named[i], stripped[i] = load(t, path), load(t, fixture.Strip(t, path))
	}
	return named, stripped
}

func compare(t *testing.T, builds [2]*program.Program) *Result {
	t.Helper()
	r, err := Functions(t.Context(), builds[0], builds[1], nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func changes(t *testing.T, r *Result, p Pair) (text string) {
	t.Helper()
	lines, err := r.Diff(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range slices.Concat(Hunks(lines, 0)...) {
		text += string(l.Op) + l.Text + "\n"
	}
	return text
}

func TestStrippedBuilds(t *testing.T) {
	for _, c := range [][]string{
		{string(fixture.ELFx64)}, {string(fixture.ELFx64), "-fno-pie", "-no-pie"}, {string(fixture.ELFArm64)},
		{string(fixture.ELFx86)}, {string(fixture.PEx64)}, {string(fixture.MachOArm64)},
	} {
		t.Run(strings.Join(c, " "), func(t *testing.T) {
			named, stripped := versions(t, fixture.Target(c[0]), c[1:]...)
			r := compare(t, stripped)
			for name, changed := range map[string]bool{
				"steady": false, "steady_too": false, "triple": false, "chooser": false,
				"number": true, "words": true, "callee": true, "real": true, "variable": true, "main": true,
			} {
				p, _ := r.PairOfOld(named[0].Lookup(name)[0])
				if back, _ := r.PairOfNew(named[1].Lookup(name)[0]); p != back || p.Method == "" {
					t.Errorf("%s is paired as %+v", name, p)
					continue
				}
				diff := changes(t, r, p)
				if p.Changed != changed || (diff != "") != changed || (p.Similarity < 1) != changed {
					t.Errorf("%s: %+v\n%s", name, p, diff)
				}
				if name == "words" && (strings.Count(diff, "\n") != 2 || !strings.Contains(diff, `"old words"`) || !strings.Contains(diff, `"new words"`)) {
					t.Errorf("words:\n%s", diff)
				}
			}
			if len(r.Added) != 1 || r.Added[0].Entry != named[1].Lookup("added")[0] || len(r.Removed) != 1 {
				t.Errorf("added %+v, removed %+v", r.Added, r.Removed)
			}
		})
	}
}

func TestNamesCoresAndCancelling(t *testing.T) {
	named, stripped := versions(t, fixture.ELFx64)
	if p, _ := compare(t, named).PairOfOld(named[0].Lookup("words")[0]); p.Method != ByName || p.New.Name != "words" || !p.Changed {
		t.Errorf("%+v", p)
	}
	itself := compare(t, [2]*program.Program{named[0], stripped[0]})
	if len(itself.Added) > 0 || slices.ContainsFunc(itself.Pairs, func(p Pair) bool { return p.Changed || p.Old.Entry != p.New.Entry }) {
		t.Errorf("stripping changed something: %+v", itself)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := compare(t, stripped)
	runtime.GOMAXPROCS(8)
	if !reflect.DeepEqual(one.Pairs, compare(t, stripped).Pairs) {
		t.Error("the pairs depend on the number of cores")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Functions(ctx, stripped[0], stripped[1], nil); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestHunks(t *testing.T) {
	var lines []Line
	for _, op := range "+    -  +     " {
		lines = append(lines, Line{Op: Op(op)})
	}
	if h := Hunks(lines, 1); len(h) != 2 || len(h[0]) != 2 || len(h[1]) != 6 {
		t.Errorf("%v", h)
	}
}
