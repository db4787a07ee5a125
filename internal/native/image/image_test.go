package image_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"rea/internal/native/fixture"
	"rea/internal/native/image"
	"rea/internal/testenv"
)

func load(t testing.TB, data []byte) *image.Image {
	t.Helper()
	img, err := image.Load(data, image.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func open(t testing.TB, path string) *image.Image {
	t.Helper()
	return load(t, fixture.Read(t, path))
}

func address(t testing.TB, img *image.Image, name string) uint64 {
	t.Helper()
	s := img.SymbolNamed(name)
	if s == nil {
		t.Fatalf("there is no symbol %s", name)
	}
	return s.Address
}

func importNamed(t testing.TB, img *image.Image, name string) image.Import {
	t.Helper()
	i := slices.IndexFunc(img.Imports(), func(imp image.Import) bool { return imp.Name == name })
	if i < 0 {
		t.Fatalf("there is no import %s", name)
	}
	return img.Imports()[i]
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}

// checkSample checks the data of fixture.Sample, which must look the same whatever it was built for.
func checkSample(t *testing.T, img *image.Image) {
	t.Helper()
	table := address(t, img, "operations")
	for i, name := range []string{"add", "multiply"} {
		p, _ := img.Pointer(table + uint64(i*img.PointerSize))
		equal(t, "the pointer to "+name, p, image.Pointer{Target: address(t, img, name), Relocated: true})
		equal(t, "the kind of "+name, img.SymbolAt(p.Target).Kind, image.Function)
		equal(t, "IsCode", img.IsCode(p.Target), true)
	}
	equal(t, "ReadOnly(operations)", img.ReadOnly(table), true)
	equal(t, "ReadOnly(counter)", img.ReadOnly(address(t, img, "counter")), false)
	text, _ := img.Pointer(address(t, img, "greeting"))
	offset, _ := img.Offset(text.Target)
	back, _ := img.Address(offset)
	equal(t, "the address of the greeting's offset", back, text.Target)
	if want := []byte("hello from a fixture\x00"); !bytes.HasPrefix(img.Bytes(text.Target), want) || !bytes.HasPrefix(img.Data[offset:], want) {
		t.Errorf("the greeting is not at %#x, offset %#x", text.Target, offset)
	}
	zeroed := address(t, img, "scratch") + 16383
	if img.Bytes(zeroed) != nil || !slices.ContainsFunc(img.ZeroFilled(), func(r image.Range) bool { return r.Contains(zeroed) }) {
		t.Error("scratch is not zero-filled")
	}
	if p, _ := img.Pointer(importNamed(t, img, "atoi").Slot); p.Import == nil || p.Import.Name != "atoi" {
		t.Errorf("the slot of atoi holds %+v", p)
	}
	if p, _ := img.Pointer(address(t, img, "printer")); img.Format != image.PE && (p.Import == nil || p.Import.Name != "puts") {
		t.Errorf("printer holds %+v", p)
	}
	if img.Format != image.PE && !slices.Contains(img.Hints(), image.Hint{Address: address(t, img, "prepare"), Source: image.HintInit}) {
		t.Errorf("the constructor is not in %v", img.Hints())
	}
}

func TestEveryTargetGivesOneModel(t *testing.T) {
	want := []string{
		"elf x86_64 linux sysv", "elf x86 linux cdecl", "elf arm64 linux aapcs64", "pe x86_64 windows win64", "pe x86 windows cdecl",
		"mach-o x86_64 macos sysv", "mach-o arm64 macos apple", "mach-o-universal x86_64 macos sysv",
	}
	for i, target := range fixture.Targets() {
		t.Run(string(target), func(t *testing.T) {
			path := fixture.Build(t, target, fixture.Sample)
			img, stripped := open(t, path), open(t, fixture.Strip(t, path))
			equal(t, "the identity", strings.Join([]string{img.Format, img.Architecture, img.OS, img.Convention}, " "), want[i])
			equal(t, "the kind", img.Kind, image.Executable)
			equal(t, "IsCode(Entry)", img.IsCode(img.Entry), true)
			checkSample(t, img)
			start := address(t, img, "dispatch")
			u, _ := stripped.UnwindAt(start + 8)
			equal(t, "the start of the unwind entry", u.Start, start)
			equal(t, "Stripped", [2]bool{img.Facts().Stripped, stripped.Facts().Stripped}, [2]bool{false, true})
			if notes := stripped.AllDiagnostics(); len(notes) > 0 != (target == fixture.MachOUniversal) || len(img.Facts().Packing) > 0 {
				t.Errorf("diagnostics %q, packing %q", notes, img.Facts().Packing)
			}
		})
	}
}

func TestPackedRelocations(t *testing.T) {
	for name, flags := range map[string][]string{
		"relr":    {"-Wl,-z,pack-relative-relocs"},
		"android": {"-fuse-ld=lld", "-Wl,--pack-dyn-relocs=android"},
		"both":    {"-fuse-ld=lld", "-Wl,--pack-dyn-relocs=android+relr,--use-android-relr-tags"},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Program(t, "ld.lld")
			path := fixture.Build(t, fixture.ELFx64, fixture.Sample, flags...)
			img := open(t, path)
			checkSample(t, img)
			equal(t, "Packed", img.RelocationAt(address(t, img, "operations")).Packed, true)
			compareRelocations(t, path, img)
		})
	}
}

func TestStaticProgram(t *testing.T) {
	img := open(t, fixture.Build(t, fixture.ELFx64, fixture.Sample, "-static"))
	resolver := address(t, img, "strlen")
	for _, p := range img.Pointers() {
		if p.Resolver && p.Target == resolver {
			equal(t, "the kind of strlen", img.SymbolAt(resolver).Kind, image.Resolver)
			return
		}
	}
	t.Error("no slot is filled by the resolver of strlen")
}

// An object's code must disassemble with its calls and data references filled in.
func TestObjects(t *testing.T) {
	for _, target := range []fixture.Target{fixture.ELFx64, fixture.ELFx86, fixture.ELFArm64, fixture.MachOx64, fixture.MachOArm64} {
		t.Run(string(target), func(t *testing.T) {
			img := open(t, fixture.Build(t, target, fixture.Sample, "-c", "-g", "-fPIC"))
			checkSample(t, img)
			equal(t, "the diagnostics", fmt.Sprint(img.AllDiagnostics()), "[]")
			exit := importNamed(t, img, "exit")
			equal(t, "the stub's range", img.CodeAt(exit.Stub).Stub, true)
			if listing := disassemble(t, img, address(t, img, "fail")); !strings.Contains(listing, fmt.Sprintf("%#x", exit.Stub)) {
				t.Errorf("fail does not call %#x:\n%s", exit.Stub, listing)
			}
			if img.Format == image.ELF && !slices.ContainsFunc(img.DWARFFunctions(), func(s image.Symbol) bool { return s.Name == "fail" && s.Address == address(t, img, "fail") }) {
				t.Errorf("DWARF has %v", img.DWARFFunctions())
			}
		})
	}
}

func TestDWARFNamesFunctionsWithoutSymbols(t *testing.T) {
	path := fixture.Build(t, fixture.ELFx64, fixture.Sample, "-g")
	want := *open(t, path).SymbolNamed("multiply")
	want.Source = image.FromDWARF
	for _, method := range []string{"none", "zlib", "zlib-gnu", "zstd"} {
		out := path + method
		testenv.Run(t, "x86_64-linux-gnu-objcopy", "--strip-all", "--keep-section=.debug_*", path, out)
		testenv.Run(t, "x86_64-linux-gnu-objcopy", "--compress-debug-sections="+method, out)
		img := open(t, out)
		if got := img.SymbolNamed("multiply"); got == nil || *got != want || len(img.DebugSection("loclists")) == 0 {
			t.Errorf("%s: got %+v, want %+v; %q", method, got, want, img.AllDiagnostics())
		}
	}
}

func TestColdPartsAndLandingPads(t *testing.T) {
	const source = `
		extern "C" { int puts(const char *); void rare(int) __attribute__((cold)); int risky(int); }
		extern "C" int split(int x) { int y = risky(x); if (y < 0) { rare(y); y = risky(y); } return y + x; }
		extern "C" int guarded(int x) { try { return risky(x); } catch (...) { return puts("caught"); } }`
	testenv.Program(t, "g++")
	path := fixture.Build(t, fixture.ELFx64, "", "-shared", "-fPIC", "-x", "c++", writeFile(t, "source", []byte(source)))
	img := open(t, path)
	cold, _ := img.UnwindAt(address(t, img, "split.cold"))
	equal(t, "Fragment of the cold part", cold.Fragment, true)
	equal(t, "Follows of the cold part", cold.Follows, address(t, img, "split"))
	u, _ := img.UnwindAt(address(t, img, "guarded"))
	equal(t, "Fragment of a function", u.Fragment, false)
	if pads := img.LandingPads(u); len(pads) != 1 || !u.Contains(pads[0].Start) || pads[0].Pad <= pads[0].Start {
		t.Errorf("the pads of %+v are %+v", u, pads)
	}
}

func TestOtherArchitectures(t *testing.T) {
	const source = "int value = 7; int *where = &value; int other(void); int get(void) { return other() + *where; }"
	for triple, want := range map[string]string{
		"powerpc-linux-gnu": "powerpc 4 true", "powerpc64-linux-gnu": "powerpc 8 true", "aarch64_be-linux-gnu": "arm64 8 true",
		"thumbv7-linux-gnueabi": "arm 4 false", "mips-linux-gnu": "mips 4 true",
	} {
		t.Run(triple, func(t *testing.T) {
			in := writeFile(t, "in.c", []byte(source))
			testenv.Run(t, "clang", "-target", triple, "-fPIC", "-c", "-o", in+".o", in)
			testenv.Run(t, "ld.lld", "-shared", "-o", in+".so", in+".o")
			img := open(t, in+".so")
			equal(t, "the identity", fmt.Sprint(img.Architecture, " ", img.PointerSize, img.BigEndian), want)
			equal(t, "the value", img.Bytes(address(t, img, "value"))[0] == 7, !img.BigEndian)
			equal(t, "the low bit of a function", address(t, img, "get")&1, 0)
			importNamed(t, img, "other")
		})
	}
}

func TestMitigationsFollowTheFlags(t *testing.T) {
	const source = "#include <stdio.h>\nint main(int n, char **v) { char b[64]; sprintf(b, \"%s!\", v[0]); return puts(b); }"
	for want, flags := range map[image.State][]string{
		image.Yes: {"-pie", "-fstack-protector-all", "-D_FORTIFY_SOURCE=2", "-fcf-protection", "-Wl,-z,now,-z,relro,-z,ibt,-z,shstk"},
		image.No:  {"-no-pie", "-fno-stack-protector", "-U_FORTIFY_SOURCE", "-fcf-protection=none", "-Wl,-z,norelro,-z,execstack"},
	} {
		facts := open(t, fixture.Build(t, fixture.ELFx64, source, flags...)).Facts()
		for _, name := range []string{"pie", "nx", "canary", "fortify", "relro", "cet_ibt", "cet_shadow_stack"} {
			equal(t, name, facts.Mitigation(name), want)
		}
		equal(t, "the toolchain", facts.Toolchains[0].Name, "gcc")
	}
	static := open(t, fixture.Build(t, fixture.ELFx64, source, "-static", "-s"))
	equal(t, "the canary of a stripped static program", static.Facts().Mitigation("canary"), image.Unknown)
}

func TestGoFunctionTable(t *testing.T) {
	for _, goos := range []string{"linux", "windows"} {
		data := fixture.Read(t, fixture.Go(t, goos, "amd64"))
		variants := [][]byte{data}
		if goos == "linux" {
			variants = append(variants, patched(data, 0x28, make([]byte, 8)...)) // no section headers
		}
		for _, data := range variants {
			img := load(t, data)
			greet := address(t, img, "main.greet")
			if listing := disassemble(t, img, address(t, img, "main.main")); !strings.Contains(listing, fmt.Sprintf("%#x", greet)) {
				t.Errorf("%s: main.main does not call %#x:\n%s", goos, greet, listing)
			}
			if facts := img.Facts(); facts.Toolchains[0].Name != "go" || !strings.HasPrefix(facts.Toolchains[0].Version, "1.") || !facts.Stripped || !strings.Contains(img.Go().BuildInfo, "GOOS="+goos) {
				t.Errorf("%s: %+v, built as %q", goos, facts, img.Go().BuildInfo)
			}
		}
	}
}

func TestDemangle(t *testing.T) {
	for mangled, want := range map[string][2]string{
		"_ZN2ui6Widget4drawEi":                      {"ui::Widget::draw(int)", "ui::Widget::draw"},
		"_Z4worki.cold":                             {"work(int) [clone .cold]", "work.cold"},
		"_ZN4core3fmt5write17h0123456789abcdefE":    {"core::fmt::write", "core::fmt::write"},
		"_RNvCs1234_7mycrate3run":                   {"mycrate::run", "mycrate::run"},
		"?draw@Widget@ui@@QEBAXH@Z":                 {"ui::Widget::draw(int) const", "ui::Widget::draw"},
		"_Zebra":                                    {"_Zebra", "_Zebra"},
		"_ZN4a..b3run17h0123456789abcdefE.llvm.123": {"a::b::run", "a::b::run"},
	} {
		equal(t, mangled, [2]string{image.Demangle(mangled), image.DemangleShort(mangled)}, want)
	}
}

func TestConcurrentUse(t *testing.T) {
	data := fixture.Read(t, fixture.Build(t, fixture.ELFx64, fixture.Sample, "-g", "-s"))
	want, shared := exercise(t, load(t, data)), load(t, data)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { equal(t, "the summary", exercise(t, shared), want) })
	}
	group.Wait()
}

func BenchmarkNode(b *testing.B) {
	data := fixture.Read(b, testenv.Program(b, "node"))
	for name, use := range map[string]func(*image.Image){
		"one function": func(img *image.Image) { img.UnwindAt(img.Entry) },
		"symbols":      func(img *image.Image) { img.Symbols() },
		"unwind":       func(img *image.Image) { img.Unwind() },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				use(load(b, data))
			}
		})
	}
}
