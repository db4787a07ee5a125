package image_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"rea/internal/native/fixture"
	"rea/internal/native/image"
)

func patched(data []byte, offset int, with ...byte) []byte {
	data = bytes.Clone(data)
	copy(data[offset:], with)
	return data
}

// exercise reads all of an image, checks what its users rely on, and sums it up.
func exercise(t testing.TB, img *image.Image) string {
	var end uint64
	for _, r := range img.Regions() {
		if r.Start < end || r.End < r.Start || uint64(len(r.Bytes)) > r.End-r.Start {
			t.Errorf("the region %x is out of order, or smaller than its bytes", r.Range)
		}
		end = r.End
	}
	end = 0
	for _, c := range img.Code() {
		if c.Start < end || c.End <= c.Start || uint64(len(img.Bytes(c.Start))) < c.End-c.Start {
			t.Errorf("the code %x is out of order, or has no bytes", c.Range)
		}
		end = c.End
	}
	img.UnwindAt(img.Entry)
	for _, u := range img.Unwind() {
		img.LandingPads(u)
	}
	for i, s := range img.Symbols() {
		if i > 0 && s.Address < img.Symbols()[i-1].Address {
			t.Errorf("the symbol %+v is out of order", s)
		}
	}
	for addr := range img.Pointers() {
		img.RelocationType(*img.RelocationAt(addr))
	}
	img.DWARFFunctions()
	return fmt.Sprint(len(img.Symbols()), len(img.Imports()), len(img.Exports()), len(img.DataInCode()), len(img.Hints()), len(img.Facts().Mitigations), img.AllDiagnostics())
}

// survive requires a result or a typed error, within a bounded amount of memory.
func survive(t testing.TB, data []byte) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	img, err := image.Load(data, image.Options{})
	if err == nil {
		exercise(t, img)
	} else if _, ok := errors.AsType[*image.FormatError](err); !ok {
		t.Errorf("the error %v has type %T", err, err)
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 16<<20+512*uint64(len(data)) {
		t.Errorf("%d bytes were allocated for a file of %d", used, len(data))
	}
}

func seeds(t testing.TB, targets ...fixture.Target) (files [][]byte) {
	for _, target := range targets {
		if strings.HasPrefix(string(target), "pe") {
			files = append(files, fixture.Read(t, fixture.Build(t, target, fixture.Sample, "-shared", "-Wl,--strip-debug")))
			continue
		}
		files = append(files, fixture.Read(t, fixture.Build(t, target, fixture.Sample, "-g")))
		if target != fixture.MachOUniversal {
			files = append(files, fixture.Read(t, fixture.Build(t, target, fixture.Sample, "-c")))
		}
	}
	return files
}

func fuzz(f *testing.F, files ...[]byte) {
	for _, data := range files {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { survive(t, data) })
}

func FuzzELF(f *testing.F) { fuzz(f, seeds(f, fixture.ELFx64, fixture.ELFx86)...) }
func FuzzPE(f *testing.F)  { fuzz(f, append(seeds(f, fixture.PEx64, fixture.PEx86), dosProgram())...) }
func FuzzMachO(f *testing.F) {
	fuzz(f, append(seeds(f, fixture.MachOx64, fixture.MachOArm64), chainedFile(2, 0))...)
}

// mutate sets a few words that are in use to values that are apt to overflow.
func mutate(random *rand.Rand, data []byte) []byte {
	data = bytes.Clone(data)
	values := []uint64{0, 1, 0x7f, 0xff, 0xffff, 0x7fffffff, 0xffffffff, 1 << 63, 1<<64 - 1, 1<<64 - 8, uint64(len(data)), random.Uint64()}
	for changes, tries := 1+random.IntN(6), 0; changes > 0 && tries < 1000; tries++ {
		reach := []int{256, 2048, len(data), len(data)}[random.IntN(4)]
		size := 1 << random.IntN(4)
		at := random.IntN(min(reach, len(data))-8) &^ (size - 1)
		if binary.LittleEndian.Uint64(data[at:]) != 0 {
			copy(data[at:at+size], binary.LittleEndian.AppendUint64(nil, values[random.IntN(len(values))]))
			changes--
		}
	}
	return data
}

func TestDamagedFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, data := range append(seeds(t, fixture.Targets()...), chainedFile(9, 0), dosProgram()) {
		for size := 0; size < len(data); size += 1 + size/8 {
			survive(t, data[:size])
		}
		for range 400 {
			survive(t, mutate(random, data))
		}
	}
}

func TestTruncationIsReported(t *testing.T) {
	for _, target := range []fixture.Target{fixture.ELFx64, fixture.PEx64, fixture.MachOArm64} {
		whole := open(t, fixture.Build(t, target, fixture.Sample))
		offset, _ := whole.Offset(whole.Entry)
		img := load(t, whole.Data[:offset+4])
		equal(t, "the bytes at the entry", len(img.Bytes(img.Entry)), 4)
		equal(t, "whether the missing part is mapped", img.Mapped(img.Entry+4), false)
		equal(t, "whether it says so", strings.Contains(fmt.Sprint(img.Diagnostics), "truncated"), true)
		equal(t, "RelocationsComplete", img.RelocationsComplete(), false)
		equal(t, "the canary", img.Facts().Mitigation("canary"), image.Unknown)
		for _, size := range []int{int(offset), len(whole.Data) / 2, len(whole.Data) - 700} {
			facts := load(t, whole.Data[:max(size, int(offset))]).Facts()
			equal(t, fmt.Sprint(target, ": signs of packing at ", size), fmt.Sprint(facts.Packing), "[]")
		}
		equal(t, "Truncated", fmt.Sprint(whole.Facts().Truncated, img.Facts().Truncated), "false true")
	}
}

func TestWhatTheLoaderIgnores(t *testing.T) {
	elf := open(t, fixture.Build(t, fixture.ELFx64, fixture.Sample))
	pe := open(t, fixture.Build(t, fixture.PEx64, fixture.Sample))
	sections, coff := int(binary.LittleEndian.Uint64(elf.Data[0x28:])), int(binary.LittleEndian.Uint32(pe.Data[0x3c:]))+4
	text := sections + 64*slices.IndexFunc(elf.Sections, func(s image.Section) bool { return s.Name == ".text" })
	for name, c := range map[string]struct {
		whole *image.Image
		data  []byte
	}{
		"false class and byte order": {elf, patched(elf.Data, 4, 1, 2)},
		"garbage section headers":    {elf, patched(elf.Data, sections, bytes.Repeat([]byte{0xa5}, len(elf.Data))...)},
		"text not executable":        {elf, patched(elf.Data, text+8, 2)},
		"text misplaced":             {elf, patched(elf.Data, text+24, 0, 0)},
		"stale COFF symbols":         {pe, patched(pe.Data, coff+8, 0xf0, 0xff, 0xff, 0x7f)},
		"too many directories":       {pe, patched(pe.Data, coff+20+108, 0xff, 0xff, 0xff, 0xff)},
		"unaligned raw pointer":      {pe, patched(pe.Data, coff+20+240+20, 0x33)},
	} {
		t.Run(name, func(t *testing.T) {
			img, main := load(t, c.data), address(t, c.whole, "main")
			equal(t, "IsCode(main)", img.IsCode(main), true)
			equal(t, "the code of main", string(img.Bytes(main)[:16]), string(c.whole.Bytes(main)[:16]))
			equal(t, "the imports", slices.Equal(img.Imports(), c.whole.Imports()), true)
			equal(t, "the unwind entries", len(img.Unwind()), len(c.whole.Unwind()))
		})
	}
}

func TestSignsOfPacking(t *testing.T) {
	img := open(t, fixture.Build(t, fixture.PEx64, fixture.Sample, "-s"))
	data, text := bytes.Clone(img.Data), img.Sections[0]
	_, _ = rand.NewChaCha8([32]byte{}).Read(data[text.Offset:][:text.FileSize])
	header := bytes.Index(data, []byte(".text"))
	copy(data[header:], "UPX1\x00")
	data[header+39] |= 0x80
	facts := load(t, append(data, "PK\x03\x04"+strings.Repeat("payload", 100)...)).Facts()
	for _, want := range []string{"UPX", "entropy", "writable and executable", "a ZIP archive"} {
		if !strings.Contains(fmt.Sprint(facts.Packing), want) {
			t.Errorf("%q is not among %q", want, facts.Packing)
		}
	}
	equal(t, "the overlay's start", facts.Overlay.Start, uint64(len(data)))
}

func TestForeignFilesAreNamed(t *testing.T) {
	for content, want := range map[string]string{
		"":                                 "is empty",
		"#!/usr/bin/env python3\nprint()":  "a script for python3",
		"#!/bin/\x1b[31m\n":                "a script,",
		"PK\x03\x04rest":                   "a ZIP archive",
		"%PDF-1.7":                         "a PDF document",
		"\xca\xfe\xba\xbe\x00\x00\x00\x3d": "a Java class",
		"MZ is how this note starts":       "is text",
		"\x00\x01\x02\x03":                 "no known format",
		"\x7fELF\x02\x01":                  "an ELF file, but it is truncated",
		"\xca\xfe\xba\xbe\x00\x00\x00\x02": "a universal Mach-O file, but it is truncated",
		"\xcf\xfa\xed\xfe":                 "a Mach-O file, but it is truncated",
	} {
		if _, err := image.Load([]byte(content), image.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

// dosProgram has a 48-byte header, one relocation, and its entry at 0001:0002.
func dosProgram() []byte {
	header, _ := binary.Append(nil, binary.LittleEndian, [24]uint16{0x5a4d, 80, 1, 1, 3, 2, 0, 0, 0, 0, 2, 1, 28, 0, 4, 1})
	return append(header, "a string for DOS$\x00\xcd\x20............"...)
}

func TestFilesWithoutTables(t *testing.T) {
	mz := load(t, dosProgram())
	equal(t, "the DOS program", fmt.Sprintf("%s %x %x", mz.Format, mz.Bytes(mz.Entry)[:2], mz.Relocations()[0].Address), "dos-mz cd20 14")
	for opts, want := range map[image.Options]string{
		{Format: image.DOSCOM}: "100 c3000000",
		{Format: image.Raw, Architecture: image.ARM64, Base: 0x8000, Entry: 0x8002}:  "8002 0000",
		{Format: image.Raw, Architecture: image.ARM64, Base: 0x8000}:                 "entry",
		{Format: image.Raw, Architecture: image.X86, Base: 1 << 32, Entry: 1 << 32}:  "base",
		{Format: image.Raw, Architecture: image.X8664, Base: 1<<64 - 2, Entry: 1000}: "base",
		{Format: image.Raw}: "architecture",
		{Format: image.PE}:  "format",
	} {
		img, err := image.Load([]byte{0xc3, 0, 0, 0}, opts)
		if bad, ok := errors.AsType[*image.OptionError](err); ok {
			equal(t, "the option at fault", bad.Option, want)
		} else {
			equal(t, "the entry", fmt.Sprintf("%x %x", img.Entry, img.Bytes(img.Entry)), want)
			exercise(t, img)
		}
	}
}

func TestObjectWithProgramHeaders(t *testing.T) {
	data := fixture.Read(t, fixture.Build(t, fixture.ELFx64, fixture.Sample, "-c"))
	const size, count = 56, 40
	img := load(t, patched(data, 54, size, 0, count, 0))
	exercise(t, img)
	checkSample(t, img)
}
