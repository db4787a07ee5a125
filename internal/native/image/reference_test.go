package image_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rea/internal/native/fixture"
	"rea/internal/native/image"
	"rea/internal/testenv"
)

// These tests compare the model of real programs with what LLVM's tools and readelf print.

func writeFile(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func disassemble(t *testing.T, img *image.Image, addr uint64) string {
	t.Helper()
	tool, machine := "x86_64-linux-gnu-objdump", "i386"
	switch img.Architecture {
	case image.X8664:
		machine = "i386:x86-64"
	case image.ARM64:
		tool, machine = "aarch64-linux-gnu-objdump", "aarch64"
	}
	code := img.Bytes(addr)
	return string(testenv.Run(t, tool, "-D", "-b", "binary", "-m", machine, fmt.Sprintf("--adjust-vma=%#x", addr), writeFile(t, "code", code[:min(len(code), 64)])))
}

func hex(s string) uint64 {
	n, _ := strconv.ParseUint(strings.TrimPrefix(s, "0x"), 16, 64)
	return n
}

// printed runs a tool, and makes a line of each match in its output.
func printed(t *testing.T, pattern string, line func(m []string) string, command ...string) (lines []string) {
	t.Helper()
	for _, m := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(string(testenv.Run(t, command[0], command[1:]...)), -1) {
		lines = append(lines, line(m))
	}
	return lines
}

func linesOf[T any](list []T, line func(T) string) (lines []string) {
	for _, x := range list {
		lines = append(lines, line(x))
	}
	return lines
}

// sameSet ignores order, repeats and empty lines.
func sameSet(t *testing.T, what string, got, want []string) {
	t.Helper()
	tidy := func(lines []string) []string {
		return slices.Compact(slices.Sorted(slices.Values(append(lines, ""))))[1:]
	}
	got, want = tidy(got), tidy(want)
	if len(want) == 0 {
		t.Errorf("%s: the reference printed none", what)
	}
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Errorf("%s: got %d, want %d; they part at %q, want %q", what, len(got), len(want), got[i:min(i+2, len(got))], want[i:min(i+2, len(want))])
			return
		}
	}
}

func compareRelocations(t *testing.T, path string, img *image.Image) {
	t.Helper()
	sameSet(t, "relocations",
		linesOf(img.Relocations(), func(r image.Relocation) string {
			return fmt.Sprintf("%x %s %s", r.Address, img.RelocationType(r), r.Symbol)
		}),
		printed(t, `^ +(0x\w+) (R_\w+) (?:-|([^@\s]+))`, func(m []string) string {
			return fmt.Sprintf("%x %s %s", hex(m[1]), m[2], m[3])
		}, "llvm-readobj", "--relocations", path))
}

// compareUnwindAt checks the quick path against the whole table.
func compareUnwindAt(t *testing.T, img *image.Image) {
	t.Helper()
	fresh := load(t, img.Data)
	for _, want := range img.Unwind() {
		if got, _ := fresh.UnwindAt(want.End - 1); got != want {
			t.Fatalf("UnwindAt gives %+v, and the table %+v", got, want)
		}
	}
}

func TestRealELF(t *testing.T) {
	for _, path := range []string{"/usr/bin/git", "/usr/lib/x86_64-linux-gnu/libc.so.6", "/usr/aarch64-linux-gnu/lib/libc.so.6", "/usr/i686-linux-gnu/lib/libc.so.6"} {
		t.Run(path, func(t *testing.T) {
			img := open(t, testenv.File(t, path))
			equal(t, "the diagnostics", fmt.Sprint(img.AllDiagnostics()), "[]")
			compareRelocations(t, path, img)
			compareUnwindAt(t, img)
			frames := func(img *image.Image) []string {
				return linesOf(img.Unwind(), func(u image.Unwind) string { return fmt.Sprintf("%x %x", u.Start, u.End) })
			}
			sameSet(t, "frames", frames(img), printed(t, `FDE cie=\w+ pc=(\w+)\.\.(\w+)`, func(m []string) string {
				return fmt.Sprintf("%x %x", hex(m[1]), hex(m[2]))
			}, "readelf", "--debug-dump=frames,no-follow-links", path))
			names := func(img *image.Image) []string {
				return slices.Concat(
					linesOf(img.Exports(), func(e image.Export) string { return fmt.Sprintf("%x %s %s", e.Address, e.Name, e.Version) }),
					linesOf(img.Imports(), func(i image.Import) string {
						if !i.Copy {
							i.Slot = 0
						}
						return fmt.Sprintf("%x %s %s", i.Slot, i.Name, i.Version)
					}))
			}
			sameSet(t, "dynamic symbols", names(img), printed(t, `^ +\d+: (\w+) +\w+ \w+ +(?:GLOBAL|WEAK) +\w+ +(?:UND|\d+) ([^@\s]+)@*(\S*)`, func(m []string) string {
				return fmt.Sprintf("%x %s %s", hex(m[1]), m[2], m[3])
			}, "readelf", "-W", "--dyn-syms", path))

			bare := load(t, patched(img.Data, 24+2*img.PointerSize, 0xff, 0xff, 0xff, 0x7f))
			sameSet(t, "frames without sections", frames(bare), frames(img))
			sameSet(t, "symbols without sections", names(bare), names(img))
		})
	}
}

func TestRealPE(t *testing.T) {
	for _, name := range []string{"node-pty/prebuilds/win32-x64/pty.node", "node-pty/prebuilds/win32-arm64/pty.node", "electron-winstaller/vendor/Setup.exe", "electron-winstaller/vendor/7z-x64.dll"} {
		t.Run(name, func(t *testing.T) {
			path := testenv.NPM(t, "native", name)
			img := open(t, path)
			equal(t, "the diagnostics", fmt.Sprint(img.AllDiagnostics(), img.Facts().Packing), "[] []")
			equal(t, "MSVC", slices.ContainsFunc(img.Facts().Toolchains, func(c image.Toolchain) bool { return c.Name == "msvc" }), true)
			sameSet(t, "imports", linesOf(img.Imports(), func(i image.Import) string {
				if i.ByOrdinal {
					return fmt.Sprint(i.Ordinal)
				}
				return i.RawName
			}), printed(t, `Symbol: (?:(\S+) \(| \((\d+))`, func(m []string) string { return m[1] + m[2] }, "llvm-readobj", "--coff-imports", path))
			sameSet(t, "relocations", linesOf(img.Relocations(), func(r image.Relocation) string {
				if r.Kind == image.RelocImport {
					return ""
				}
				return fmt.Sprintf("%x", r.Address-img.Base)
			}), printed(t, `Type: (?:DIR64|HIGHLOW)\s+Address: (\w+)`, func(m []string) string { return fmt.Sprintf("%x", hex(m[1])) }, "llvm-readobj", "--coff-basereloc", path))
			if strings.Contains(name, "7z") {
				sameSet(t, "exports", linesOf(img.Exports(), func(e image.Export) string { return fmt.Sprintf("%d %s %x", e.Ordinal, e.RawName, e.Address-img.Base) }),
					printed(t, `Ordinal: (\d+)\s+Name: (\S*)\s+RVA: (\w+)`, func(m []string) string { return fmt.Sprintf("%s %s %x", m[1], m[2], hex(m[3])) }, "llvm-readobj", "--coff-exports", path))
			} else {
				sameSet(t, "guard and SEH tables", linesOf(img.Hints(), func(h image.Hint) string {
					if h.Source != image.HintGuard && h.Source != image.HintSafeSEH {
						return ""
					}
					return fmt.Sprintf("%x", h.Address)
				}), strings.Fields(strings.Join(printed(t, `^(?:SEHTable|GuardFidTable) \[([^\]]*)`, func(m []string) string {
					return strings.ToLower(regexp.MustCompile(`0x| flags \w+`).ReplaceAllString(m[1], ""))
				}, "llvm-readobj", "--coff-load-config", path), " ")))
			}
			comparePData(t, path, img)
		})
	}
}

func comparePData(t *testing.T, path string, img *image.Image) {
	t.Helper()
	compareUnwindAt(t, img)
	got := linesOf(img.Unwind(), func(u image.Unwind) string { return fmt.Sprintf("%x %x", u.Start, u.End) })
	switch img.Architecture {
	case image.X8664:
		sameSet(t, "functions", got, printed(t, `^ [0-9a-f]{16}:\s+([0-9a-f]{16}) ([0-9a-f]{16}) [0-9a-f]{16}`, func(m []string) string {
			return fmt.Sprintf("%x %x", hex(m[1]), hex(m[2]))
		}, "x86_64-w64-mingw32-objdump", "-p", path))
	case image.ARM64:
		sameSet(t, "functions", got, printed(t, `Function: (0x\w+)(?s:.*?)FunctionLength: (\d+)`, func(m []string) string {
			size, _ := strconv.ParseUint(m[2], 10, 64)
			return fmt.Sprintf("%x %x", hex(m[1]), hex(m[1])+size)
		}, "llvm-readobj", "--unwind", path))
	}
}

// The PDB knows where functions start: no fragment may be one, and the parent of each must.
func TestPEFragments(t *testing.T) {
	for _, arch := range []string{"x64", "arm64"} {
		path := testenv.NPM(t, "native", "node-pty/prebuilds/win32-"+arch) + "/pty."
		img := open(t, path+"node")
		public := map[uint64]string{}
		printed(t, "`(.*)`\\s+flags = [^,]*function, addr = 0001:(\\d+)", func(m []string) string {
			offset, _ := strconv.ParseUint(m[2], 10, 64)
			public[img.Sections[0].Address+offset] = m[1]
			return ""
		}, "llvm-pdbutil", "dump", "-publics", path+"pdb")
		fragments := 0
		for _, u := range img.Unwind() {
			if !u.Fragment {
				continue
			}
			fragments++
			if parent, _ := img.UnwindAt(u.Parent); public[u.Start] != "" || parent.Fragment || parent.Start != u.Parent {
				t.Errorf("%s: the fragment %+v is %q, and its parent %+v", arch, u, public[u.Start], parent)
			}
		}
		equal(t, "whether there are fragments and names", fragments > 10 && len(public) > 500, true)
	}
}

func TestRealMachO(t *testing.T) {
	for _, c := range [][2]string{
		{"fsevents/fsevents.node", "arm64"}, {"fsevents/fsevents.node", "x86_64"},
		{"node-pty/prebuilds/darwin-x64/pty.node", "x86_64"}, {"node-pty/prebuilds/darwin-arm64/pty.node", "arm64"},
	} {
		t.Run(c[0]+" "+c[1], func(t *testing.T) {
			path := testenv.NPM(t, "native", c[0])
			img, err := image.Load(fixture.Read(t, path), image.Options{Architecture: c[1]})
			if err != nil {
				t.Fatal(err)
			}
			dump := func(pattern string, flags ...string) []string {
				return printed(t, pattern, func(m []string) string { return fmt.Sprintf("%x %s", hex(m[1]), m[2]) }, append([]string{"llvm-objdump", "--macho", "--arch", c[1], path}, flags...)...)
			}
			equal(t, "the diagnostics", fmt.Sprint(img.AllDiagnostics(), img.Facts().Packing), "[] []")
			sameSet(t, "fixups", linesOf(img.Relocations(), func(r image.Relocation) string { return fmt.Sprintf("%x %s", r.Address, r.Symbol) }),
				dump(`^__\w+ +\w+ +(0x\w+) +(?:pointer$|.* _?(dyld_stub_binder|\B\S+))`, "--rebase", "--bind", "--lazy-bind", "--weak-bind"))
			sameSet(t, "exports", linesOf(img.Exports(), func(e image.Export) string { return fmt.Sprintf("%x %s", e.Address, e.RawName) }), dump(`^(0x\w+) +(\S+)`, "--exports-trie"))
			sameSet(t, "starts", linesOf(img.Hints(), func(h image.Hint) string { return fmt.Sprintf("%x ", h.Address) }), dump(`^([0-9a-f]+)()$`, "--function-starts"))
			for _, u := range img.Unwind() {
				if !slices.Contains(img.Hints(), image.Hint{Address: u.Start, Source: image.HintFunctionStarts}) {
					t.Errorf("the unwind entry %+v starts no function", u)
				}
				for _, pad := range img.LandingPads(u) {
					equal(t, "whether a pad is in its function", u.Contains(pad.Pad), true)
				}
			}
		})
	}
}

func TestRealGoMachO(t *testing.T) {
	img := open(t, testenv.NPM(t, "native", "@esbuild/darwin-arm64/bin/esbuild"))
	equal(t, "the name of the entry", img.SymbolAt(img.Entry).Name, "_rt0_arm64_darwin")
	equal(t, "whether the module is named", strings.Contains(img.Go().BuildInfo, "github.com/evanw/esbuild"), true)
	equal(t, "the signature", img.Facts().Mitigation("signed"), image.Partial)
}

func TestPELandingPads(t *testing.T) {
	img := open(t, testenv.NPM(t, "native", "node-pty/prebuilds/win32-x64/conpty/OpenConsole.exe"))
	var funclets, inside, outside int
	for _, u := range img.Unwind() {
		for _, pad := range img.LandingPads(u) {
			switch owner, _ := img.UnwindAt(pad.Pad); {
			case pad.Funclet:
				funclets++
			case owner.Start == u.Start || owner.Parent == u.Start:
				inside++
			default:
				outside++
			}
		}
	}
	if t.Logf("%d funclets; %d pads inside their function, %d outside", funclets, inside, outside); funclets < 100 || inside < 100 || outside > 0 {
		t.Fail()
	}
}
