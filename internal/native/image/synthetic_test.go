package image_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"rea/internal/native/fixture"
	"rea/internal/native/image"
	"rea/internal/testenv"
)

// No linker that the tests install writes arm64e's chained fixups or the older Go
// tables, so these tests write them from the formats' definitions.

func pack(values ...any) (out []byte) {
	for _, v := range values {
		if s, ok := v.(string); ok {
			v = []byte(s)
		}
		out, _ = binary.Append(out, binary.LittleEndian, v)
	}
	return out
}

const chainedBase = 0x100000000

// chainedFile is a Mach-O with one chain, at offset 0x200, and one import.
func chainedFile(format uint16, links ...uint64) []byte {
	fixups := pack([8]uint32{0, 32, 64, 68, 1, 1}, [2]uint32{1, 8}, uint32(24), uint16(0x4000), format, uint64(0), uint32(0), [2]uint16{1, 0x200}, uint32(1), "_puts\x00")
	data := make([]byte, 0x400)
	copy(data, pack([8]uint32{0xfeedfacf, 0x100000c, 2, 2, 3, 72 + 32 + 16},
		[2]uint32{0x19, 72}, "__TEXT", [10]byte{}, [4]uint64{chainedBase, 0x400, 0, 0x400}, [4]uint32{3, 3},
		[6]uint32{0xc, 32, 24}, "libc\x00\x00\x00\x00",
		[4]uint32{0x80000034, 16, 0x300, uint32(len(fixups))}))
	copy(data[0x200:], pack(links))
	copy(data[0x300:], fixups)
	return data
}

func TestChainedFixups(t *testing.T) {
	const next = 1 << 51
	for format, links := range map[uint16][]uint64{
		2:  {chainedBase + 0x100 | 2*next, chainedBase + 0x180 | 2*next, 1<<63 | 8<<24},
		6:  {0x100 | 2*next, 0x180 | 2*next, 1<<63 | 8<<24},
		1:  {chainedBase + 0x100 | next, 1<<63 | 0xbeef<<32 | 0x180 | next, 1<<62 | 8<<32},
		12: {0x100 | next, 1<<63 | 0xbeef<<32 | 0x180 | next, 1<<62 | 8<<32},
	} {
		img := load(t, chainedFile(format, links...))
		var got []string
		for addr, p := range img.Pointers() {
			if p.Import != nil {
				got = append(got, fmt.Sprintf("%x=%s!%s+%d", addr, p.Import.Library, p.Import.Name, p.Addend))
			} else {
				got = append(got, fmt.Sprintf("%x=%x", addr, p.Target))
			}
		}
		equal(t, fmt.Sprint("format ", format), strings.Join(got, " "), "100000200=100000100 100000208=100000180 100000210=libc!puts+8")
	}
}

func TestLinkedChainedFixups(t *testing.T) {
	for arch, target := range map[string]fixture.Target{"arm64": fixture.MachOArm64, "x86_64": fixture.MachOx64} {
		object := fixture.Build(t, target, fixture.Sample, "-c")
		testenv.Run(t, "ld64.lld-19", "-arch", arch, "-platform_version", "macos", "13.0", "13.0", "-fixup_chains", "-undefined", "dynamic_lookup", "-o", object+".out", object)
		img := open(t, object+".out")
		checkSample(t, img)
		equal(t, "the diagnostics", fmt.Sprint(img.AllDiagnostics()), "[]")
	}
}

func TestOlderGoTables(t *testing.T) {
	const a, b, end = 0x1000, 0x1040, 0x1100
	for name, table := range map[string][]byte{
		"1.2":  pack(uint32(0xfffffffb), "\x00\x00\x01\x08", [6]uint64{2, a, 56, b, 72, end}, [4]uint64{a, 88, b, 95}, "main.a\x00main.b\x00"),
		"1.16": pack(uint32(0xfffffffa), "\x00\x00\x01\x08", [7]uint64{2, 0, 64, 0, 0, 0, 80}, "main.a\x00main.b\x00\x00\x00", [5]uint64{a, 40, b, 56, end}, [4]uint64{a, 0, b, 7}),
		"1.18": pack(uint32(0xfffffff0), "\x00\x00\x01\x08", [8]uint64{2, 0, a, 72, 0, 0, 0, 88}, "main.a\x00main.b\x00\x00\x00", [5]uint32{0, 20, b - a, 28, end - a}, [4]uint32{0, 0, b - a, 7}),
	} {
		img, err := image.Load(slices.Concat(make([]byte, end-a), table), image.Options{Format: image.Raw, Architecture: image.X8664, Base: a, Entry: a})
		if err != nil {
			t.Fatal(err)
		}
		got := linesOf(img.Symbols(), func(s image.Symbol) string { return fmt.Sprintf("%s %x %x", s.Name, s.Address, s.Size) })
		equal(t, name, strings.Join(got, ", "), "main.a 1000 40, main.b 1040 c0")
	}
}

func TestPEExports(t *testing.T) {
	definitions := writeFile(t, "exports.def", []byte("EXPORTS\nwork@8 @1\nhidden @7 NONAME\nnap = kernel32.Sleep @3\nvalue @2 DATA\n"))
	img := open(t, fixture.Build(t, fixture.PEx86, "int value = 1; int __stdcall work(int a, int b) { return a + b; } int hidden(void) { return 1; }", "-shared", definitions))
	sameSet(t, "exports", linesOf(img.Exports(), func(e image.Export) string {
		return fmt.Sprintf("%d %s %s %s %s", e.Ordinal, e.Name, e.RawName, e.Kind, e.Forward)
	}),
		[]string{"1 work work@8 function ", "2 value value data ", "3 nap nap label kernel32.Sleep", "7   function "})
	equal(t, "the best name of an export by ordinal", img.SymbolAt(address(t, img, "hidden")).Name, "hidden")
}

func TestMappingSymbolsMarkData(t *testing.T) {
	img := open(t, fixture.Build(t, fixture.ELFArm64, `asm(".text\n.globl f\nf: ret\n.word 1, 2\nret");`, "-shared", "-nostdlib"))
	f := address(t, img, "f")
	equal(t, "the data in code", fmt.Sprint(img.DataInCode()), fmt.Sprint([]image.Range{{Start: f + 4, End: f + 12}}))
	equal(t, "the name of the data", img.SymbolAt(f+4), nil)
}

func TestUniversalSlices(t *testing.T) {
	data := fixture.Read(t, fixture.Build(t, fixture.MachOUniversal, fixture.Sample))
	img, err := image.Load(data, image.Options{Architecture: image.ARM64})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the slice", fmt.Sprint(img.Architecture, len(img.Slices), img.Diagnostics), "arm642 []")
	checkSample(t, img)
	if _, err := image.Load(data, image.Options{Architecture: image.X86}); err == nil || !strings.Contains(err.Error(), "x86_64, arm64") {
		t.Errorf("got %v, want the list of slices", err)
	}
}

func TestObjectiveCMethodsSurviveStripping(t *testing.T) {
	const source = `
		__attribute__((objc_root_class)) @interface Thing @end
		@interface Foreign @end
		@implementation Thing
		- (int)add:(int)a to:(int)b { return a + b; }
		+ (int)count { return 3; }
		@end
		@implementation Foreign (Extra)
		- (int)more { return 4; }
		@end`
	for _, flags := range [][]string{{"-no_objc_relative_method_lists"}, {"-objc_relative_method_lists", "-fixup_chains"}} {
		in := writeFile(t, "in.m", []byte(source))
		testenv.Run(t, "clang", "-w", "-target", "arm64-apple-macos13", "-c", "-o", in+".o", in)
		testenv.Run(t, "ld64.lld-19", append(flags, "-arch", "arm64", "-platform_version", "macos", "13.0", "13.0", "-dylib", "-undefined", "dynamic_lookup", "-o", in+".out", in+".o")...)
		whole, stripped := open(t, in+".out"), open(t, fixture.Strip(t, in+".out"))
		for _, name := range []string{"-[Thing add:to:]", "+[Thing count]", "-[Foreign(Extra) more]"} {
			equal(t, name, address(t, stripped, name), address(t, whole, name))
			equal(t, "its source before stripping", whole.SymbolNamed(name).Source, image.FromSymtab)
		}
	}
}
