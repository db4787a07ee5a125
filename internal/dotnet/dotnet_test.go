package dotnet

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rea/internal/dotnet/fixture"
	md "rea/internal/dotnet/metadata"
	native "rea/internal/native/fixture"
	"rea/internal/native/image"
)

func open(t testing.TB, data []byte) *File {
	t.Helper()
	img, err := image.Load(data, image.Options{})
	if err != nil {
		t.Fatal(err)
	}
	f, err := Open(img, "")
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func method(t *testing.T, a *Assembly, name string) Token {
	t.Helper()
	found := a.FindMethods(name)
	if len(found) != 1 {
		t.Fatalf("%s names %v", name, found)
	}
	return found[0]
}

func holds(t *testing.T, texts []string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if all := strings.Join(texts, "\n"); !strings.Contains(all, part) {
			t.Errorf("no %q in:\n%s", part, all)
		}
	}
}

// cliHeader returns the bytes of a file from its CLI header on.
func cliHeader(t *testing.T, data []byte) []byte {
	t.Helper()
	at := bytes.Index(data, []byte("\x48\x00\x00\x00\x02\x00\x05\x00"))
	if at < 0 {
		t.Fatal("no CLI header")
	}
	return data[at:]
}

// readAll asks for everything that the tools can.
func readAll(data []byte) {
	img, err := image.Load(data, image.Options{})
	if err != nil {
		return
	}
	f, err := Open(img, "")
	if err != nil || f.Assembly == nil {
		return
	}
	a, ctx := f.Assembly, context.Background()
	a.Manifest()
	members := a.Members()
	for _, t := range members[:min(len(members), 200)] {
		if a.Member(t).Kind == "method" {
			a.Disassemble(t)
			a.Callees(t)
			a.StateMachine(t)
			a.Overridden(t)
		}
	}
	_, _ = a.Boundaries(ctx)
	_, _ = a.Users(ctx, func(string) bool { return true })
	if c, err := Compare(ctx, a, a, members, members[len(members)/2:]); err == nil {
		for _, change := range c.Changes {
			c.Diff(change)
		}
	}
}

func FuzzAssembly(f *testing.F) {
	f.Add(fixture.Read(f, fixture.Shop(f)))
	f.Fuzz(func(_ *testing.T, data []byte) { readAll(data) })
}

func FuzzBundle(f *testing.F) {
	shop := fixture.Read(f, fixture.Shop(f))
	f.Add(fixture.Bundle(f, shop, shop))
	f.Fuzz(func(_ *testing.T, data []byte) { readAll(data) })
}

func TestDamageNeverPanics(t *testing.T) {
	whole, random := fixture.Read(t, fixture.Shop(t)), rand.New(rand.NewPCG(1, 2))
	for size := 0; size < len(whole); size += 29 {
		readAll(whole[:size])
	}
	for range 400 {
		data := slices.Clone(whole)
		for range 1 + random.IntN(40) {
			data[512+random.IntN(len(data)-512)] = byte(random.Uint32() >> random.IntN(32))
		}
		readAll(data)
	}
}

func TestDamageIsReportedAndTheRestRead(t *testing.T) {
	whole := fixture.Read(t, fixture.Shop(t))
	sound := open(t, whole).Assembly
	check, main := method(t, sound, "Check(int32)"), method(t, sound, "Main")
	if sound.Manifest(); sound.Problems() != nil {
		t.Fatal(sound.Problems())
	}

	t.Run("an encrypted body", func(t *testing.T) {
		data := slices.Clone(whole)
		offset, _ := sound.img.Offset(sound.img.Base + uint64(sound.meta.Number(check, md.MethodRVA)))
		data[offset] = 0
		a := open(t, data).Assembly
		holds(t, []string{a.Member(check).Problem}, "encrypted")
		holds(t, a.Problems(), "IL cannot be read in full: 1, the first at "+check.String())
		holds(t, a.Disassemble(main).Instructions, "Shop.License::Check(string, Shop.IStore)")
		c, err := Compare(t.Context(), sound, a, sound.Members(), a.Members())
		if err != nil || len(c.Changes) != 1 || c.Changes[0].Status != "unknown" {
			t.Errorf("%+v, %v", c.Changes, err)
		}
	})
	t.Run("cut inside the names", func(t *testing.T) {
		a := open(t, whole[:bytes.Index(whole, []byte("Checksum\x00"))]).Assembly
		if m := a.Manifest(); m.Counts != sound.Manifest().Counts {
			t.Errorf("counts %+v", m.Counts)
		}
		holds(t, []string{a.Member(main).Name, a.FullName(md.TypeDef.Token(2))}, "<unreadable", "Shop.IStore")
		holds(t, a.Problems(), `stream "#Blob" are missing`, "names that cannot be read")
	})
	t.Run("more rows than bytes", func(t *testing.T) {
		data := slices.Clone(whole)
		root := data[bytes.Index(data, []byte("BSJB")):]
		tables := root[binary.LittleEndian.Uint32(root[bytes.Index(root, []byte("#~\x00"))-8:]):]
		binary.LittleEndian.PutUint32(tables[24+4:], 1<<31)
		holds(t, open(t, data).Assembly.Problems(), "of the 2147483648 rows")
	})
	t.Run("no metadata", func(t *testing.T) {
		if f := open(t, bytes.Replace(whole, []byte("BSJB"), []byte("XXXX"), 1)); f.Kind != Damaged || f.Missing == nil {
			t.Errorf("%+v", f)
		}
	})
	t.Run("obfuscated", func(t *testing.T) {
		data := bytes.Replace(whole, []byte("Legacy\x00"), []byte("\u200b\u202e\x00"), 1)
		data = bytes.Replace(data, []byte("#~\x00"), []byte("#-\x00"), 1)
		data[binary.LittleEndian.Uint32(data[0x3c:])+24+92] = 10 // fewer directories than reach the CLI header's
		a := open(t, data).Assembly
		holds(t, a.Manifest().Obfuscation, "1 of 40 names", "uncompressed")
		holds(t, a.Disassemble(main).Instructions, "Shop.DiskStore::.ctor()")
	})
}

func TestSelfReferenceEnds(t *testing.T) {
	a := open(t, fixture.Read(t, fixture.Shop(t))).Assembly
	spec := md.TypeSpec.Token(1)
	copy(a.signature(spec).Rest, []byte{elementClass, 1<<2 | 2})
	a.owners[md.TypeDef][2] = md.TypeDef.Token(2)
	for _, token := range []Token{spec, md.TypeDef.Token(2)} {
		holds(t, []string{a.describe(token, scope{})}, "<unreadable")
	}
	a.budget = 0
	holds(t, []string{a.Member(md.MethodDef.Token(3)).Signature}, "<unreadable")
	holds(t, a.Problems(), "reading stopped")
}

func TestRepeatedTextCannotOutspendTheFile(t *testing.T) {
	const uses = 1000
	text := strings.Repeat("x", 16_000)
	data := fixture.Read(t, fixture.Assemble(t, ".class public C { .method public static void M() { ldstr \""+text+"\" pop ret } }"))
	a := open(t, data).Assembly
	m, whole := method(t, a, "C::M"), 0
	var last Listing
	for range uses {
		if last = a.Disassemble(m); len(last.Instructions) > 0 && strings.Contains(last.Instructions[0], text) {
			whole++
		}
	}
	// A literal is stored in UTF-16. Names and IL take a little of the budget too.
	if most := (16<<20 + 256*len(data)) / (2 * len(text)); whole > most || whole < most*99/100 || len(last.Instructions) > 0 {
		t.Errorf("the text was given %d times, want about %d; the last listing has %d lines", whole, most, len(last.Instructions))
	}
	holds(t, a.Problems(), "reading stopped, and the rest is shown as unreadable")
	holds(t, []string{a.name(m)}, "<unreadable ")
}

func TestKinds(t *testing.T) {
	shop := fixture.Read(t, fixture.Shop(t))
	mixed, compiled := slices.Clone(shop), slices.Clone(shop)
	cliHeader(t, mixed)[16] &^= flagILOnly
	h, _ := readHeader(open(t, shop).Assembly.img)
	binary.LittleEndian.PutUint32(cliHeader(t, compiled)[64:], h.resources.rva+4)
	copy(compiled[bytes.Index(compiled, []byte("some notes")):], "RTR\x00\x09\x00\x02\x00")
	exporting := func(name string) []byte {
		return fixture.Read(t, native.Build(t, native.ELFx64, "int "+name+" = 1;\n", "-shared", "-fPIC"))
	}
	for kind, data := range map[Kind][]byte{
		ILOnly: shop, MixedMode: mixed, ReadyToRun: compiled, SingleFile: fixture.Bundle(t, shop, mixed),
		AppHost: fixture.Read(t, fixture.Launcher(t)), NativeAOT: exporting("DotNetRuntimeDebugHeader"), Composite: exporting("RTR_HEADER"),
	} {
		f := open(t, data)
		if f.Kind != kind || (f.Assembly != nil) != kind.HasIL() || (f.Missing == nil) != kind.HasIL() {
			t.Errorf("%s: %+v", kind, f)
		}
		if kind == ReadyToRun && f.Assembly.Manifest().ReadyToRun != "9.2" || kind == SingleFile && f.Bundle.Chosen != "Shop.dll" {
			t.Errorf("%s: %+v", kind, f)
		}
	}
}

func TestMixedModeBoundaries(t *testing.T) {
	const spare = 0x50 // in the DOS stub, where an offset is an RVA
	data, le := fixture.Read(t, fixture.Shop(t)), binary.LittleEndian
	a := open(t, data).Assembly
	exported, compiled := method(t, a, "Legacy"), method(t, a, "Checksum")
	copy(data[spare:], le.AppendUint32([]byte{spare + 8, 0, 0, 0, 1, 0, 1 | 4, 0}, uint32(exported)))
	copy(cliHeader(t, data)[48:], []byte{spare, 0, 0, 0, 8, 0, 0, 0})
	rva := a.meta.Number(compiled, md.MethodRVA)
	data[bytes.Index(data, append(le.AppendUint32(nil, rva), 0, 0))+4] = methodNative
	found, err := open(t, data).Assembly.Boundaries(t.Context())
	if err != nil || found[1].Kind != NativeMethod || found[1].Address != fmt.Sprintf("%#x", 0x400000+rva) || found[2].Kind != Export || found[2].Token != exported {
		t.Errorf("%+v, %v", found, err)
	}
}

func TestWhatCSharpDoesNotWrite(t *testing.T) {
	a := open(t, fixture.Read(t, fixture.Assemble(t, `
.class public Odd extends [mscorlib]System.Object {
  .method public static vararg void Many(int32 n) { ret }
  .method public static void Run(native int target, int32[1...3,-2...] shape) {
    .locals (uint8& p, method int32 *(string) f)
    ldc.i4.1 ldc.r4 0.5 call vararg void Odd::Many(int32, ..., float32)
    ldarg.0 calli unmanaged cdecl void()
    A: nop leave E
    B: pop ldc.i4.1 endfilter
    C: pop leave E
    E: ret
    .try A to B filter B handler C to E
  }
}`))).Assembly
	run := method(t, a, "Odd.Run")
	l := a.Disassemble(run)
	holds(t, slices.Concat(l.Locals, l.Handlers, l.Instructions, []string{a.Member(run).Signature}),
		"uint8& V_0", "method int32 *(string) V_1", "int32[1...3,-2...] shape", "ldc.r4 0.5",
		"call vararg void Odd::Many(int32, ..., float32)", "calli unmanaged cdecl void ()", " filter IL_")
	if callers, err := a.Callers(t.Context(), method(t, a, "Many")); err != nil || len(callers) != 1 {
		t.Errorf("callers %v, %v", callers, err)
	}
	if found, err := a.Boundaries(t.Context()); err != nil || len(found) != 1 || found[0].Kind != Dynamic {
		t.Errorf("boundaries %+v, %v", found, err)
	}
}

func TestBranchTargetsAreComparedButNotTheirSize(t *testing.T) {
	build := func(branch string) *Assembly {
		source := ".class public C { .method public static int32 F() { " + branch + " A: ldc.i4.1 ret B: ldc.i4.2 ret } }"
		return open(t, fixture.Read(t, fixture.Assemble(t, source))).Assembly
	}
	old := build("br A")
	for branch, want := range map[string]int{"br.s A": 0, "br B": 1} {
		a := build(branch)
		c, err := Compare(t.Context(), old, a, old.Members(), a.Members())
		if err != nil || len(c.Changes) != want {
			t.Fatalf("%s: %+v, %v", branch, c, err)
		}
		if want == 1 {
			holds(t, []string{c.Diff(c.Changes[0])}, "+IL_0000: br IL_0007")
		}
	}
}

func TestWithoutOrdinal(t *testing.T) {
	for name, want := range map[string]string{
		"<Run>b__13_0": "<Run>b___0", "<>c__DisplayClass3_1": "<>c__DisplayClass_1", "<Run>d__5`1": "<Run>d__`1", "<Run>g__Md5|7_0": "<Run>g__Md5|_0",
		"<Run>m__1A": "<Run>m__", "<Sha1>k__BackingField": "", "Sha1": "", "<>": "", "<>c": "",
	} {
		if got, _ := withoutOrdinal(name); got != want {
			t.Errorf("%s gives %q, not %q", name, got, want)
		}
	}
}
