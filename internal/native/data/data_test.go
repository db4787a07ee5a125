package data_test

import (
	"fmt"
	"testing"

	"rea/internal/native/data"
	"rea/internal/native/fixture"
	"rea/internal/native/image"
	"rea/internal/native/program"
)

// TestAGuessFitsAnywhere reads at the edges of every region, aligned or not, in the file or not.
func TestAGuessFitsAnywhere(t *testing.T) {
	for _, target := range []fixture.Target{fixture.ELFx64, fixture.PEx86, fixture.MachOArm64} {
		img, err := image.Load(fixture.Read(t, fixture.Build(t, target, fixture.Sample)), image.Options{})
		if err != nil {
			t.Fatal(err)
		}
		p := program.New(img)
		a, err := p.Analyze(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		r := &data.Reader{Image: img, Analysis: a, Arch: p.Arch(), String: p.StringFor, Name: func(addr uint64) string { return fmt.Sprint(addr) }}
		for _, region := range img.Regions() {
			for addr := region.Start; addr < region.End; addr++ {
				if addr-region.Start > 1024 && region.End-addr > 64 {
					continue
				}
				guess := r.Guess(addr)
				element, _ := data.Elements(guess)
				if size := uint64(guess.Size()); size == 0 || size > r.Extent(addr) || r.Value(addr, element)+r.Target(addr, element) == "" {
					t.Fatalf("%s: %s at %#x, where %d bytes are loaded", target, guess, addr, r.Extent(addr))
				}
			}
		}
	}
}
