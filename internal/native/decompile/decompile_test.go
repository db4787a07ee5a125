package decompile

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"rea/internal/native/decompile/syntax"
	"rea/internal/native/fixture"
	"rea/internal/native/image"
	"rea/internal/native/program"
	"rea/internal/testenv"
)

func idioms(t *testing.T, target fixture.Target, flags ...string) *program.Program {
	t.Helper()
	return load(t, fixture.Build(t, target, string(fixture.Read(t, "testdata/idioms.c")), flags...))
}

func TestIdiomsOnEveryTarget(t *testing.T) {
	for _, target := range fixture.Targets() {
		if target == fixture.MachOUniversal {
			continue
		}
		t.Run(string(target), func(t *testing.T) {
			p := idioms(t, target)
			d := New(p, nil)
			for name, parts := range map[string][]string{
				"total":    {"for (int i = 0; i < n; i++)", "sum += a1[i];"},
				"digits":   {"a1 / 10", "a1 % 7"},
				"rotate":   {"return rotl32(a1, 5);"},
				"find":     {"struct s1 *", "->field_0"},
				"report":   {`printf("%s has %d\n", str, a2 + 1);`, "strlen(str)"},
				"dispatch": {"switch (a1) {", "case 9:", `puts("five");`},
			} {
				r := checked(t, d, entryOf(t, p, name))
				if wantAll(t, r.Text, parts...); r.Gotos > 0 || len(r.Limitations) > 0 {
					t.Errorf("%s has %d gotos and the limitations %q", name, r.Gotos, r.Limitations)
				}
			}
		})
	}
}

func TestInlinedFillIsACall(t *testing.T) {
	p := idioms(t, fixture.ELFx64)
	wantAll(t, checked(t, New(p, nil), entryOf(t, p, "clear")).Text, "memset(a1, 0, 64);")
}

func TestLinesKeepAddressesAndTargets(t *testing.T) {
	p := idioms(t, fixture.ELFx64)
	entry := entryOf(t, p, "report")
	r := checked(t, New(p, nil), entry)
	fn, _ := p.Function(t.Context(), entry)
	call := fn.Refs[slices.IndexFunc(fn.Refs, func(r program.Ref) bool { return r.Kind == program.RefCall })]
	line := r.Lines[slices.IndexFunc(r.Lines, func(l Line) bool { return slices.Contains(l.Addresses, call.From) })]
	at := slices.IndexFunc(line.Tokens, func(k Token) bool { return k.Kind == syntax.FunctionToken })
	if at < 0 || line.Text[line.Tokens[at].Start:line.Tokens[at].End] != "find" || line.Tokens[at].Target != call.To {
		t.Errorf("the line of the call at %#x is %+v", call.From, line)
	}
	if want := (Variable{"a2", "a2", "int", "rsi"}); r.Params[1] != want {
		t.Errorf("the second parameter is %+v", r.Params[1])
	}
}

func TestDWARFGivesNamesAndTypes(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		for _, target := range []fixture.Target{fixture.ELFx64, fixture.ELFArm64} {
			p := idioms(t, target, "-g", level)
			d := New(p, nil)
			wantAll(t, checked(t, d, entryOf(t, p, "find")).Text, "char *find(struct node *list, int key)", "->key", "->name;", "->next")
			wantAll(t, checked(t, d, entryOf(t, p, "report")).Text, "char *name = find(list, key);")
		}
	}
}

func TestNotesApplyToTheFunctionAndItsCallers(t *testing.T) {
	p := idioms(t, fixture.ELFx64)
	find, report := entryOf(t, p, "find"), entryOf(t, p, "report")
	d := New(p, &Annotations{
		Names:        map[uint64]string{find: "lookup"},
		Comments:     map[uint64]string{report: "Says what a key has.\nint injected; \\"},
		Declarations: []string{"struct entry { struct entry *link; int id; const char *label; };", "struct {"},
		Functions: map[uint64]FunctionNotes{
			find: {Prototype: "const char *lookup(struct entry *head, int id)"},
			report: {Variables: map[string]VariableNote{
				"str": {Name: "text", Type: "unsigned char *"}, "a2": {Name: "text", Type: "double"}, "gone": {Name: "x"},
			}},
		},
	})
	wantAll(t, checked(t, d, find).Text, "const char *lookup(struct entry *head, int id)", "head->id", "head->label")
	r := checked(t, d, report)
	wantAll(t, r.Text, "// Says what a key has.\n// int injected; \\.\n", "report(struct entry *head, int", "unsigned char *text", "lookup(head, ")
	wantAll(t, strings.Join(r.Limitations, "\n"), "a declaration is ignored", "the note on gone is ignored")
	if v := r.Locals[0]; v.DefaultName != "str" || !strings.HasPrefix(v.Name, "text") {
		t.Errorf("the local is %+v", v)
	}
	compile(t, r.Source(), "-fsyntax-only")
}

func TestFlows(t *testing.T) {
	p := idioms(t, fixture.ELFArm64)
	flows, err := checked(t, New(p, nil), entryOf(t, p, "report")).Flows(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range flows {
		for _, o := range f.Origins {
			got = append(got, f.Destination+" "+f.Kind+" from "+o.Kind+" "+o.Text+map[bool]string{false: " computed"}[o.Direct]+";")
		}
	}
	wantAll(t, strings.Join(got, "\n"), "printf argument from string %s has %d\n;", "printf argument from call find;",
		"printf argument from parameter a2 computed;", "find argument from parameter a1;", " return from constant -1;", " return from call strlen;")
}

func TestGoProgram(t *testing.T) {
	p := load(t, fixture.Go(t, "linux", "amd64"))
	r := checked(t, New(p, nil), entryOf(t, p, "main.main"))
	if wantAll(t, r.Text, "main_main(void)", `main_greet("hello from a Go fixture", 23)`); strings.Contains(r.Text, "morestack") {
		t.Errorf("the check of the stack is still there:\n%s", r.Text)
	}
}

func TestResultsDoNotDependOnOrder(t *testing.T) {
	path := testenv.File(t, "/usr/lib/x86_64-linux-gnu/libz.so.1")
	p := load(t, path)
	a, _ := p.Analyze(t.Context(), nil)
	texts := make([]string, len(a.Functions))
	d := New(load(t, path), nil)
	for i, f := range a.Functions {
		texts[i] = checked(t, d, f.Entry).Text
	}
	d = New(p, nil)
	var wg sync.WaitGroup
	for i, f := range slices.Backward(a.Functions) {
		wg.Go(func() {
			if r, err := d.Function(t.Context(), f.Entry); err != nil || r.Text != texts[i] {
				t.Errorf("%#x comes out differently the second time: %v", f.Entry, err)
			}
		})
	}
	wg.Wait()
}

func raw(t *testing.T, arch string, code []byte) *Decompiler {
	t.Helper()
	img, err := image.Load(code, image.Options{Format: image.Raw, Architecture: arch, Base: 0x10000, Entry: 0x10000})
	if err != nil {
		t.Fatal(err)
	}
	return New(program.New(img), nil)
}

func TestRandomBytesNeverFail(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for i := range 900 {
		arch := []string{image.X8664, image.X86, image.ARM64}[i%3]
		code := make([]byte, 0, 256)
		decoder := raw(t, arch, make([]byte, 4)).program.Arch()
		for len(code) < 200 {
			code = appendInstruction(code, decoder, r)
		}
		if _, err := raw(t, arch, code).Trace(t.Context(), 0x10000, Trace{Check: true}); err != nil && !errors.Is(err, program.ErrNoFunction) {
			t.Errorf("%s %x: %.900s", arch, code, err)
		}
	}
}

func TestBudget(t *testing.T) {
	p := idioms(t, fixture.ELFx64)
	entry := entryOf(t, p, "total")
	var plain, refused bool
	for work := 50; work < 5000 && !plain; work += 25 {
		d := New(p, nil)
		d.budget = func(int) int { return work }
		r, err := d.Function(t.Context(), entry)
		refused = refused || errors.Is(err, ErrTooComplex)
		if plain = err == nil && strings.Contains(strings.Join(r.Limitations, ""), "plainer than usual: the budget"); plain {
			compile(t, r.Source(), "-fsyntax-only")
		}
	}
	if !plain || !refused {
		t.Errorf("as the budget grew: refused %v, plain %v", refused, plain)
	}
}

func TestCancelledWorkIsNotRemembered(t *testing.T) {
	p := idioms(t, fixture.ELFx64)
	d, entry := New(p, nil), entryOf(t, p, "report")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := d.Function(ctx, entry); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if got, want := checked(t, d, entry).Text, checked(t, New(p, nil), entry).Text; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestDump(t *testing.T) {
	p := idioms(t, fixture.ELFx64)
	var out strings.Builder
	if _, err := New(p, nil).Trace(t.Context(), entryOf(t, p, "digits"), Trace{Dump: &out, After: "stack"}); err != nil {
		t.Fatal(err)
	}
	wantAll(t, out.String(), "after stack:", "DivS.4")
}
