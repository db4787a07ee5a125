package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
)

// The ways a trial can end.
const (
	same         = "same"
	notDecompile = "no decompilation"
	notCompile   = "does not compile"
	crashes      = "crashes"
	differs      = "differs"
)

// original is a set of cases as one build made it.
type original struct {
	build
	set      string
	workshop *workshop
	prepare  func() (*prepared, error)
	drivers  map[string]func() ([]string, error) // by target
}

type prepared struct {
	path     string
	expected map[string]string // each case's output
}

func newOriginal(w *workshop, b build, set string, cases []testCase) *original {
	o := &original{build: b, set: set, workshop: w, drivers: map[string]func() ([]string, error){}}
	for _, t := range []target{host(), b.target} {
		o.drivers[t.name] = sync.OnceValues(func() ([]string, error) { return w.driver(t, cases) })
	}
	o.prepare = sync.OnceValues(func() (*prepared, error) {
		p, err := o.compileAndRun(b.target.cases(cases))
		if err != nil {
			return nil, fmt.Errorf("building the %s set for %s: %w", set, b, err)
		}
		return p, nil
	})
	return o
}

// compileAndRun takes the expected output from the stripped library itself. A
// Windows library cannot be run here, so a host build of its source stands in.
func (o *original) compileAndRun(cases []testCase) (*prepared, error) {
	w, source, runs := o.workshop, librarySource(cases), o.build
	path, err := w.compile(source, o.command()...)
	if err != nil {
		return nil, err
	}
	if o.target.name == windowsName {
		runs = build{host(), "gcc", "O0"}
	}
	library, err := w.compile(source, runs.command()...)
	if err != nil {
		return nil, err
	}
	driver, err := o.drivers[runs.target.name]()
	if err != nil {
		return nil, err
	}
	argv := append(slices.Clone(driver), library)
	for _, c := range cases {
		argv = append(argv, c.name)
	}
	output, err := w.cachedText(func() (string, error) { return w.run("", argv...) }, argv...)
	p := &prepared{path, map[string]string{}}
	for _, part := range strings.Split(output, "\n//// ")[1:] {
		name, text, _ := strings.Cut(part, "\n")
		p.expected[name] = text
	}
	return p, err
}

// decompiled is what the decompiler made of one function.
type decompiled struct {
	text, source string
	gotos        int
}

// trial is one case of one original, and how it ended.
type trial struct {
	testCase
	original *original
	decompiled
	verdict, detail string
}

// judge recompiles t.source and compares what it prints with what the original printed.
func (t *trial) judge() error {
	o, on := t.original, t.original.target.recompiledOn(t.testCase)
	p, err := o.prepare()
	if err != nil {
		return err
	}
	driver, err := o.drivers[on.name]()
	if err != nil {
		return err
	}
	// The C library's names are resolved when the driver loads the result, which saves the linker reading it.
	command := []string{on.gcc, "-shared", "-fPIC", "-nostdlib", "-Wl,-Bsymbolic", "-lgcc"}
	want := p.expected[t.name]
	text, err := o.workshop.cachedText(func() (string, error) { return t.recompileAndRun(command, driver, want) },
		t.name, t.source, want, strings.Join(slices.Concat(command, driver), " "))
	t.verdict, t.detail, _ = strings.Cut(text, "\n")
	return err
}

// recompileAndRun returns the verdict, a newline and the detail.
func (t *trial) recompileAndRun(command, driver []string, want string) (string, error) {
	w := t.original.workshop
	file, err := os.CreateTemp(w.dir, "*.so")
	if err != nil {
		return "", err
	}
	file.Close()
	defer os.Remove(file.Name())
	var failed *failure
	if err := w.compileTo(file.Name(), t.source, command); errors.As(err, &failed) {
		return notCompile + "\n" + linesWith(failed.text, "error"), nil
	} else if err != nil {
		return "", err
	}
	output, err := w.run("", append(slices.Clone(driver), file.Name(), t.name)...)
	got := strings.TrimPrefix(output, "\n//// "+t.name+"\n")
	switch {
	case errors.As(err, &failed) && strings.HasPrefix(failed.text, "does not link"):
		return notCompile + "\n" + strings.Replace(failed.text, file.Name()+": ", "", 1), nil
	case failed != nil:
		return crashes + "\n" + failed.text, nil
	case err != nil:
		return "", err
	case got != want:
		return differs + "\n" + firstDifference(want, got), nil
	}
	return same, nil
}

func linesWith(text, word string) string {
	const most = 8
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return !strings.Contains(line, word) })
	return strings.Join(lines[:min(len(lines), most)], "\n")
}

func firstDifference(want, got string) string {
	a, b := strings.Split(want+"\n(the end)", "\n"), strings.Split(got+"\n(the end)", "\n")
	i := 0
	for i < min(len(a), len(b))-1 && a[i] == b[i] {
		i++
	}
	return fmt.Sprintf("line %d: want %.200q, got %.200q", i+1, a[i], b[i])
}
