package platforms

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rea/internal/native/codesign"
	"rea/internal/native/fixture"
	"rea/internal/native/image"
	"rea/internal/native/pdb"
	"rea/internal/native/resources"
	"rea/internal/native/swift"
	"rea/internal/testenv"
)

func TestEachPartOfASignatureIsChecked(t *testing.T) {
	h := load(t, signedProgram(t), "").MachO()
	for changed, check := range map[string]string{
		"allow-jit</key>": "entitlements", "allow-jit\x01": "der_entitlements", "subject.OU": "requirements", "HX7739G8FX\x00": "signer",
	} {
		signature := slices.Clone(h.Signature)
		signature[bytes.Index(signature, []byte(changed))] ^= 1
		s, err := codesign.Read(t.Context(), nil, signature)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range s.Checks[1:] { // the code was left out
			if (c.Outcome == codesign.Differs) != (c.Name == check) {
				t.Errorf("with %q changed: %+v", changed, c)
			}
		}
		if !slices.ContainsFunc(s.Checks, func(c codesign.Check) bool { return c.Name == check }) {
			t.Errorf("%s is not checked", check)
		}
	}
}

// scramble overwrites some bytes of part, as the seed chooses, and returns what restores them.
func scramble(part []byte, seed uint64) (restore func()) {
	random, before := rand.New(rand.NewPCG(seed, 0)), slices.Clone(part)
	for range 1 + random.IntN(24) {
		at := random.IntN(len(part))
		copy(part[at:], [...][]byte{{byte(random.Uint32())}, {0xff, 0xff, 0xff, 0xff}, {0, 0, 0, 0}, {part[at] + 4}}[random.IntN(4)])
	}
	return func() { copy(part, before) }
}

// fuzzParts damages one of the parts of a real file at a time. The files are
// too large for the fuzzer's own mutations to reach their tables.
func fuzzParts(f *testing.F, parts [][]byte, read func(t *testing.T)) {
	for seed := range uint64(40) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		defer scramble(parts[seed%uint64(len(parts))], seed)()
		read(t)
	})
}

func sectionsNamed(img *image.Image, parts ...string) (contents [][]byte) {
	for _, s := range img.Sections {
		if slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s.Name, part) }) && s.FileSize > 0 {
			contents = append(contents, img.SectionData(&s))
		}
	}
	return contents
}

func FuzzObjC(f *testing.F) {
	whole := load(f, greeter(f, "x86_64"), "")
	fuzzParts(f, append(sectionsNamed(whole, "objc", "cfstring", "__data"), whole.Data[:2048]), func(*testing.T) {
		img, err := image.Load(whole.Data, image.Options{})
		if err != nil {
			return
		}
		img.Symbols()
		img.MachO()
		for _, c := range img.ObjC().Classes {
			for _, m := range c.Methods {
				_, _ = m.Declaration(), img.ObjC().Prototype(m.Address)
			}
			for _, p := range c.Properties {
				p.Declaration()
			}
		}
	})
}

func FuzzSwift(f *testing.F) {
	img := load(f, swiftProgram(f), "")
	fuzzParts(f, sectionsNamed(img, "swift5", "__const"), func(*testing.T) { swift.Read(img, len(img.Data)) })
}

func FuzzSignature(f *testing.F) {
	signature := slices.Clone(load(f, signedProgram(f), "").MachO().Signature)
	requirements := bytes.Index(signature, []byte("\xfa\xde\x0c\x01"))
	fuzzParts(f, [][]byte{signature[:256], signature[requirements:][:1536], signature[requirements:][:12<<10]}, func(t *testing.T) {
		if _, err := codesign.Read(t.Context(), make([]byte, 8192), signature); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzResources(f *testing.F) {
	img := load(f, withResources(f), "")
	fuzzParts(f, [][]byte{img.Resources()[:160], img.Resources()}, func(*testing.T) {
		resources.Read(img.Resources(), func(rva uint32) []byte { return img.Bytes(img.Base + uint64(rva)) })
	})
}

func FuzzPDB(f *testing.F) {
	dir := f.TempDir()
	object := dir + "/a.obj"
	testenv.Run(f, "clang", "-target", "x86_64-pc-windows-msvc", "-g", "-gcodeview", "-c", "-o", object, write(f, dir, "a.c", []byte("int n; static int f(void) { return n; } int main(void) { return f(); }")))
	testenv.Run(f, "lld-link", "/debug", "/nodefaultlib", "/entry:main", "/out:"+dir+"/a.exe", object)
	data := fixture.Read(f, dir+"/a.pdb")
	var starts [][]byte
	for block := range slices.Chunk(data, 4096) {
		starts = append(starts, block[:96], block[:640])
	}
	fuzzParts(f, starts, func(t *testing.T) {
		if file, err := pdb.Open(bytes.NewReader(data), int64(len(data))); err == nil {
			_, _, _ = file.Symbols(t.Context())
		}
	})
}
