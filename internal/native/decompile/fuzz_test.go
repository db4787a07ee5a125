package decompile

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rea/internal/native/decompile/ssa"
	"rea/internal/native/fixture"
	"rea/internal/native/image"
	"rea/internal/native/program"
)

// survives fails on a panic in any pass, and on a pass that breaks the SSA form.
func survives(t *testing.T, d *Decompiler, entry uint64) {
	t.Helper()
	_, err := d.Trace(t.Context(), entry, Trace{Check: true})
	if err != nil && !errors.Is(err, program.ErrNoFunction) && !errors.Is(err, ErrTooComplex) && !errors.Is(err, ssa.ErrBudget) {
		t.Fatalf("%#x: %.2000s", entry, err)
	}
}

func FuzzCode(f *testing.F) {
	architectures := []string{image.X8664, image.X86, image.ARM64}
	for pick, target := range []fixture.Target{fixture.ELFx64, fixture.ELFx86, fixture.ELFArm64} {
		img, err := image.Load(fixture.Read(f, fixture.Build(f, target, string(fixture.Read(f, "testdata/idioms.c")))), image.Options{})
		if err != nil {
			f.Fatal(err)
		}
		for _, s := range img.Symbols() {
			if s.Kind == image.Function && s.Size > 16 && s.Size < 512 {
				f.Add(img.Bytes(s.Address)[:s.Size], uint8(pick))
			}
		}
		var code []byte
		for r, arch := rand.New(rand.NewPCG(2, 2)), program.New(img).Arch(); len(code) < 200; {
			code = appendInstruction(code, arch, r)
		}
		f.Add(code, uint8(pick))
	}
	f.Fuzz(func(t *testing.T, code []byte, pick uint8) {
		if len(code) > 0 && len(code) <= 4096 {
			survives(t, raw(t, architectures[pick%3], code), 0x10000)
		}
	})
}

// FuzzDebugInfo overwrites a part of a real program's DWARF, and decompiles with what is left.
func FuzzDebugInfo(f *testing.F) {
	type part struct{ file, section []byte }
	var parts []part
	for _, version := range []string{"-gdwarf-4", "-gdwarf-5"} {
		img, err := image.Load(fixture.Read(f, fixture.Build(f, fixture.ELFx64, string(fixture.Read(f, "testdata/idioms.c")), version)), image.Options{})
		if err != nil {
			f.Fatal(err)
		}
		for _, s := range img.Sections {
			if strings.HasPrefix(s.Name, ".debug_") && !strings.Contains(s.Name, "line") && s.FileSize > 0 {
				f.Add(uint8(len(parts)), uint16(s.FileSize/2), []byte{0xff, 0})
				parts = append(parts, part{img.Data, img.SectionData(&s)})
			}
		}
	}
	f.Fuzz(func(t *testing.T, pick uint8, offset uint16, patch []byte) {
		p := parts[int(pick)%len(parts)]
		rest := p.section[int(offset)%len(p.section):]
		defer copy(rest, slices.Clone(rest))
		copy(rest, patch)
		img, err := image.Load(p.file, image.Options{})
		if err != nil {
			t.Fatal(err)
		}
		d := New(program.New(img), nil)
		for _, s := range img.Symbols() {
			if s.Kind == image.Function && s.Size > 0 {
				survives(t, d, s.Address)
			}
		}
	})
}
