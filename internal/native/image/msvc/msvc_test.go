package msvc_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rea/internal/native/image/msvc"
	"rea/internal/testenv"
)

var examples = map[string]string{
	"?f@@YAXXZ":                               "f()",
	"?printf@io@@YAHPEBDZZ":                   "io::printf(char const*, ...)",
	"??0Widget@ui@@QEAA@AEBV01@@Z":            "ui::Widget::Widget(ui::Widget const&)",
	"??1?$Box@H@@UEAA@XZ":                     "Box<int>::~Box<int>()",
	"??BWidget@@QEBA_NXZ":                     "Widget::operator bool() const",
	"??2@YAPEAX_K@Z":                          "operator new(unsigned __int64)",
	"?each@@YAXP6AHPEAUItem@@@Z0@Z":           "each(int (*)(Item*), Item*)",
	"?count@Widget@@2HA":                      "Widget::count",
	"??_7Widget@@6B@":                         "Widget::`vftable'",
	"?run@?A0x1234abcd@@YAXAEAY03$$CBH@Z":     "(anonymous namespace)::run(int const (&)[4])",
	"?not a name":                             "",
	"?f@@YAX9@Z":                              "",
	"?f@@YAX" + strings.Repeat("PEA", 100000): "",
}

func TestExamples(t *testing.T) {
	for mangled, want := range examples {
		if name, parameters, ok := msvc.Demangle(mangled); name+parameters != want || ok != (want != "") {
			t.Errorf("%.60s: got %q, %v; want %q", mangled, name+parameters, ok, want)
		}
	}
}

// The public names of a real program must come out as LLVM has them, apart from what is left out on purpose.
func TestAgreesWithLLVM(t *testing.T) {
	var names []string
	for _, pdb := range []string{"win32-x64/pty.pdb", "win32-x64/winpty-agent.pdb", "win32-arm64/conpty.pdb"} {
		dump := testenv.Run(t, "llvm-pdbutil", "dump", "-publics", testenv.NPM(t, "native", "node-pty/prebuilds/"+pdb))
		for _, m := range regexp.MustCompile("`(\\?.*)`").FindAllStringSubmatch(string(dump), -1) {
			if !strings.HasPrefix(m[1], "??_C") { // string literals
				names = append(names, m[1])
			}
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "llvm-undname"))
	cmd.Stdin = strings.NewReader(strings.Join(names, "\n") + "\n")
	out, _ := cmd.Output() // it fails if it cannot read every name
	theirs := map[string]string{}
	for entry := range strings.SplitSeq(string(out), "\n\n") {
		mangled, text, _ := strings.Cut(strings.TrimSpace(entry), "\n")
		theirs[mangled] = text
	}
	noise := regexp.MustCompile(`\b(class|struct|enum|union|__cdecl|__stdcall|__thiscall|__restrict)\b|\s|\(void\)|\(\)|[()` + "`" + `']`)
	var compared, wrong, unread int
	for _, mangled := range names {
		name, parameters, ok := msvc.Demangle(mangled)
		// LLVM spells out the whole prototype of a function around a local name.
		if !ok {
			unread++
			t.Logf("unread: %s", mangled)
		} else if want := theirs[mangled]; want != "" && !strings.Contains(name+parameters, "'::`") && !strings.Contains(want, "[thunk]") {
			compared++
			if !strings.Contains(noise.ReplaceAllString(want, ""), noise.ReplaceAllString(name+parameters, "")) {
				wrong++
				t.Logf("%s\n got %s\nwant %s", mangled, name+parameters, want)
			}
		}
	}
	t.Logf("%d names: %d compared, %d differ, %d unread", len(names), compared, wrong, unread)
	if compared < 900 || wrong > 0 || unread > 0 {
		t.Fail()
	}
}

func FuzzDemangle(f *testing.F) {
	for mangled := range examples {
		f.Add(mangled[:min(len(mangled), 100)])
	}
	f.Fuzz(func(t *testing.T, mangled string) {
		if name, parameters, _ := msvc.Demangle(mangled); len(mangled) < 4096 && len(name+parameters) > 4<<20 {
			t.Errorf("%d bytes became %d", len(mangled), len(name+parameters))
		}
	})
}
