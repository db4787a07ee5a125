package gobuild

import (
	"slices"
	"testing"

	"rea/internal/native/fixture"
	"rea/internal/native/image"
)

// FuzzTable overwrites a part of a real program's function table, build record or module record.
func FuzzTable(f *testing.F) {
	whole, err := image.Load(fixture.Read(f, fixture.Go(f, "linux", "amd64")), image.Options{})
	if err != nil {
		f.Fatal(err)
	}
	var parts [][]byte
	for _, name := range []string{".gopclntab", ".go.buildinfo", ".go.module"} {
		if s := whole.Section(name); s != nil {
			f.Add(uint8(len(parts)), uint32(0), slices.Clone(whole.SectionData(s)[:80]))
			parts = append(parts, whole.SectionData(s))
		}
	}
	for _, layout := range []byte{0xfb, 0xfa, 0xf0} {
		f.Add(uint8(0), uint32(0), []byte{layout})
	}
	f.Fuzz(func(t *testing.T, pick uint8, offset uint32, patch []byte) {
		part := parts[int(pick)%len(parts)]
		part = part[int(offset)%len(part):]
		defer copy(part, slices.Clone(part[:min(len(part), len(patch))]))
		copy(part, patch)
		img, err := image.Load(whole.Data, image.Options{})
		if err != nil || img.Go() == nil {
			return
		}
		Read(img.Go())
		for _, fn := range img.Go().Functions {
			if !img.IsCode(fn.Address) {
				t.Fatalf("%q is not in the code", fn.Name)
			}
		}
	})
}
