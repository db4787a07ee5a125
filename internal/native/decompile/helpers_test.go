package decompile

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rea/internal/native/fixture"
	"rea/internal/native/image"
	"rea/internal/native/isa"
	"rea/internal/native/program"
	"rea/internal/testenv"
)

func load(t *testing.T, path string) *program.Program {
	t.Helper()
	img, err := image.Load(fixture.Read(t, path), image.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return program.New(img)
}

func entryOf(t *testing.T, p *program.Program, name string) uint64 {
	t.Helper()
	found := p.Lookup(name)
	if len(found) == 0 {
		t.Fatalf("there is no function %s", name)
	}
	return found[0]
}

// checked decompiles a function with the SSA checker on.
func checked(t *testing.T, d *Decompiler, addr uint64) *Result {
	t.Helper()
	r, err := d.Trace(t.Context(), addr, Trace{Check: true})
	if err != nil {
		t.Fatalf("%#x: %v", addr, err)
	}
	return r
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// compile runs gcc on C text, and returns the path of what it made.
func compile(t *testing.T, source string, args ...string) string {
	t.Helper()
	return compileWith(t, "gcc", source, args...)
}

func compileWith(t *testing.T, compiler, source string, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "built")
	if err := os.WriteFile(path+".c", []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	args = append([]string{"-Werror=implicit-function-declaration", "-o", path, path + ".c"}, args...)
	if out, err := exec.Command(testenv.Program(t, compiler), args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s\n%s", err, out, source)
	}
	return path
}

// appendInstruction adds a random instruction that goes on to the next, or branches nearby.
func appendInstruction(code []byte, arch isa.Arch, r *rand.Rand) []byte {
	for {
		var bytes [16]byte
		for i := range bytes {
			bytes[i] = byte(r.Uint32())
		}
		var inst isa.Inst
		at := 0x10000 + uint64(len(code))
		if arch.Decode(bytes[:], at, &inst) && (inst.Flow == isa.Next || inst.Flow == isa.CallIndirect || inst.Flow == isa.Branch && inst.Target-0x10000 < 200) {
			return append(code, bytes[:inst.Len]...)
		}
	}
}
