package program_test

import (
	_ "embed"
	"testing"

	"rea/internal/native/fixture"
	"rea/internal/native/image"
	"rea/internal/native/program"
)

//go:embed testdata/shapes.c
var shapes string

func open(t testing.TB, path string) *program.Program {
	t.Helper()
	return load(t, fixture.Read(t, path), image.Options{})
}

func load(t testing.TB, data []byte, opts image.Options) *program.Program {
	t.Helper()
	img, err := image.Load(data, opts)
	if err != nil {
		t.Fatal(err)
	}
	return program.New(img)
}

const rawBase = 0x100000

func raw(t testing.TB, architecture string, code []byte) *program.Program {
	t.Helper()
	return load(t, code, image.Options{Format: image.Raw, Architecture: architecture, Base: rawBase, Entry: rawBase})
}

func analyze(t testing.TB, p *program.Program) *program.Analysis {
	t.Helper()
	a, err := p.Analyze(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func function(t testing.TB, p *program.Program, addr uint64) *program.Function {
	t.Helper()
	fn, err := p.Function(t.Context(), addr)
	if err != nil {
		t.Fatal(err)
	}
	return fn
}

func address(t testing.TB, p *program.Program, name string) uint64 {
	t.Helper()
	found := p.Lookup(name)
	if len(found) == 0 {
		t.Fatalf("nothing is named %q", name)
	}
	return found[0]
}

func findString(t testing.TB, a *program.Analysis, text string) *program.String {
	t.Helper()
	for i := range a.Strings {
		if a.Strings[i].Text == text {
			return &a.Strings[i]
		}
	}
	t.Fatalf("the string %q was not found", text)
	return nil
}
