package ctype

import (
	"debug/dwarf"
	"debug/elf"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rea/internal/testenv"
)

const debugSource = "#include <stdbool.h>\n" + records + `
outer table_owner;
struct bits flags[3];
void use(void *);
int walk(const node_t *head, struct bits *b, outer *o, ...) {
	char buf[24];
	int total = 0;
	for (; head; head = head->next) { use(buf); total += head->tag; }
	return total;
}
`

func buildDebug(t *testing.T, compiler string, flags ...string) *elf.File {
	t.Helper()
	source, out := filepath.Join(t.TempDir(), "a.c"), filepath.Join(t.TempDir(), "a.so")
	if err := os.WriteFile(source, []byte(debugSource), 0o600); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, compiler, append(flags, "-w", "-shared", "-fPIC", "-nostdlib", "-o", out, source)...)
	f, err := elf.Open(out)
	if err != nil {
		t.Skipf("skipped: %s does not make ELF files here", compiler)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func section(f *elf.File, name string) (data []byte) {
	if s := f.Section(".debug_" + name); s != nil {
		data, _ = s.Data()
	}
	return data
}

func symbol(f *elf.File, name string) uint64 {
	symbols, _ := f.Symbols()
	return symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })].Value
}

func TestDebugReadsWhatCompilersWrite(t *testing.T) {
	s := scope()
	if err := s.Declare(records); err != nil {
		t.Fatal(err)
	}
	wantBits, _ := s.ParseType("struct bits")
	for _, build := range []string{"gcc -O0 -gdwarf-5", "gcc -O2 -gdwarf-5", "gcc -O2 -gdwarf-4", "clang -O2 -gdwarf-5", "clang -O2 -gdwarf-4"} {
		t.Run(build, func(t *testing.T) {
			words := strings.Fields(build)
			file := buildDebug(t, words[0], words[1:]...)
			data, err := file.DWARF()
			if err != nil {
				t.Fatal(err)
			}
			d := NewDebug(data, LP64(), DebugSections{Loc: section(file, "loc"), LocLists: section(file, "loclists"), Addr: section(file, "addr")})
			entry := symbol(file, "walk")
			f := d.Function(entry)
			if f == nil || f.Type.Declare(f.Name) != "int walk(const node_t *head, struct bits *b, outer *o, ...)" {
				t.Fatalf("%+v, %v", f, d.Err())
			}
			checkVariables(t, f, entry, words[1] == "-O2" && file.Machine == elf.EM_X86_64)
			bits := f.Type.Params[1].Type.Pointee()
			for _, got := range bits.Fields {
				want := wantBits.Fields[slices.IndexFunc(wantBits.Fields, func(f Field) bool { return f.Name == got.Name })]
				if got.Offset != want.Offset || got.Shift != want.Shift || got.Bits != want.Bits {
					t.Errorf("the compiler has %+v, the parser %+v", got, want)
				}
			}
			outer := f.Type.Params[2].Type.Pointee()
			compile(t, "gcc", Definitions(f.Type, outer, bits)+layoutChecks(outer)+layoutChecks(bits))
			if g, ok := d.Global(symbol(file, "flags") + 30); !ok || g.Type.Declare(g.Name) != "struct bits flags[3]" || len(bits.Fields) != 8 {
				t.Errorf("flags: %+v", g)
			}
			if d.Function(entry+1) != nil || d.Err() != nil {
				t.Errorf("a function inside another, or %v", d.Err())
			}
		})
	}
}

func checkVariables(t *testing.T, f *DebugFunction, entry uint64, inRegisters bool) {
	const rdi = 5
	byName := map[string]Variable{}
	for _, v := range f.Variables {
		byName[v.Name] = v
	}
	if v := byName["buf"]; v.Param || len(v.Locations) == 0 || v.Type.Size() != 24 || v.Locations[0].Kind == InRegister {
		t.Errorf("buf: %+v", v)
	}
	head := byName["head"]
	if !head.Param || len(head.Locations) == 0 || head.Locations[0].Start != entry {
		t.Fatalf("head: %+v", head)
	}
	if at := head.Locations[0]; inRegisters && (at.Kind != InRegister || at.Register != rdi || len(head.Locations) < 2) {
		t.Errorf("head: %+v", head)
	}
}

func TestDamagedDebugInformation(t *testing.T) {
	file := buildDebug(t, "gcc", "-O2", "-gdwarf-4")
	entry, flags := symbol(file, "walk"), symbol(file, "flags")
	abbrev, str, info, loc := section(file, "abbrev"), section(file, "str"), section(file, "info"), section(file, "loc")
	random, answered := rand.New(rand.NewPCG(1, 2)), 0
	for range 3000 {
		info, loc := slices.Clone(info), slices.Clone(loc)
		for range 4 {
			info[11+random.IntN(len(info)-11)], loc[random.IntN(len(loc))] = byte(random.Int()), byte(random.Int())
		}
		data, err := dwarf.New(abbrev, nil, nil, info, nil, nil, nil, str)
		if err != nil {
			continue
		}
		d := NewDebug(data, LP64(), DebugSections{Loc: loc})
		d.Global(flags)
		if f := d.Function(entry); f != nil {
			answered++
			for _, v := range f.Variables {
				Definitions(v.Type)
			}
		}
	}
	if answered == 0 {
		t.Error("no damaged copy gave an answer, so little was tested")
	}
}
