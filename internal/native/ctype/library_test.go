package ctype

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rea/internal/testenv"
)

// compile fails the test unless the compiler accepts the text.
func compile(t *testing.T, compiler, text string, flags ...string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "check.c")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, compiler, append(flags, "-w", "-fsyntax-only", "-fno-diagnostics-show-caret", path)...)
}

func libraryLines(t *testing.T, file string) map[string]string {
	t.Helper()
	text, err := libraryFiles.ReadFile("library/" + file)
	if err != nil {
		t.Fatal(err)
	}
	lines := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if name := declaredName(line); name != "" {
			lines[name] = line
		}
	}
	return lines
}

func TestEveryLibraryLineParses(t *testing.T) {
	for _, model := range []Model{LP64(), LLP64(), ILP32(), ModelOf(4, true)} {
		library := NewLibrary(model)
		library.index()
		var keys []string
		for key := range library.lines {
			keys = append(keys, key)
		}
		var unit Unit
		for _, key := range keys {
			if e, ok := library.lookup(key); ok {
				unit.Need(e.typ)
			} else {
				t.Errorf("%+v: %s does not parse", model, key)
			}
		}
		compile(t, "gcc", unit.String())
	}
}

func includes(names string) string {
	return "#include <" + strings.Join(strings.Fields(names), ".h>\n#include <") + ".h>\n"
}

// redeclare repeats a file's functions and variables, which a compiler refuses
// where one differs from the header's. With known, each must be in a header.
func redeclare(t *testing.T, file string, library *Library, known bool) string {
	var c strings.Builder
	for name, line := range libraryLines(t, file) {
		e, _ := library.lookup(name)
		if e.kind != objectEntry {
			continue
		}
		fmt.Fprintf(&c, "#undef %s\n", name)
		if known {
			fmt.Fprintf(&c, "void *use_%s(void) { return (void *)&%[1]s; }\n", name)
		}
		if known && file != "win32.h" && e.typ.Kind == Func {
			fmt.Fprintf(&c, "_Static_assert(__builtin_has_attribute(%s, noreturn) == %d, %[1]q);\n", name, map[bool]int{true: 1}[e.typ.NoReturn])
		}
		if e.typ.Convention == Stdcall {
			line = "__stdcall " + line
		}
		c.WriteString("extern " + line)
	}
	return c.String()
}

// layoutChecks asserts the size of a type and the offsets of its fields.
func layoutChecks(t *Type) string {
	if t.Size() == 0 {
		return ""
	}
	c := fmt.Sprintf("_Static_assert(sizeof(%s) == %d, \"size of %[1]s\");\n", t, t.Size())
	for _, f := range t.Under().Fields {
		if f.Bits == 0 {
			c += fmt.Sprintf("_Static_assert(__builtin_offsetof(%s, %s) == %d, \"%[1]s %[2]s\");\n", t, f.Name, f.Offset)
		}
	}
	return c
}

func TestLibraryAgreesWithGlibc(t *testing.T) {
	c := includes(`stdio stdlib string strings ctype wchar wctype math time locale signal setjmp inttypes stdarg stddef
		assert errno unistd fcntl dirent getopt libgen fnmatch syslog error err malloc pwd grp poll netdb dlfcn regex
		libintl langinfo iconv pthread semaphore sched termios utime stdio_ext arpa/inet sys/stat sys/mman sys/ioctl
		sys/file sys/uio sys/time sys/wait sys/socket sys/epoll sys/random sys/prctl sys/utsname sys/resource sys/vfs sys/statvfs
		sys/inotify sys/eventfd sys/auxv spawn glob execinfo`)
	for compiler, model := range map[string]Model{"gcc": LP64(), "i686-linux-gnu-gcc": ILP32()} {
		library := NewLibrary(model)
		text := c + redeclare(t, "c.h", library, true) + redeclare(t, "posix.h", library, true)
		if model.Pointer == 8 {
			text += redeclare(t, "runtime.h", library, false)
		}
		for name := range libraryLines(t, "types.h") {
			if strings.HasSuffix(name, "_t") || strings.HasPrefix(name, "struct") {
				text += layoutChecks(library.Type(name))
			}
		}
		compile(t, compiler, text, "-D_GNU_SOURCE", "-O1", "-D__NO_INLINE__")
	}
}

func TestSystemStructsAgreeWithGlibc(t *testing.T) {
	for arch, compiler := range map[string]string{"x86_64": "gcc", "arm64": "aarch64-linux-gnu-gcc"} {
		library, text := NewGlibcLibrary(arch), includes("pwd grp dirent netdb termios utime sys/stat sys/time sys/utsname sys/resource")
		for _, file := range library.system {
			for name := range libraryLines(t, file) {
				if library.Type(name).Size() == 0 {
					t.Errorf("%s has no members on %s", name, arch)
				}
				text += layoutChecks(library.Type(name))
			}
		}
		compile(t, compiler, text, "-D_GNU_SOURCE")
	}
}

func TestLibraryAgreesWithMinGW(t *testing.T) {
	for compiler, model := range map[string]Model{"x86_64-w64-mingw32-gcc": LLP64(), "i686-w64-mingw32-gcc": ModelOf(4, true)} {
		library := NewLibrary(model)
		text := includes("winsock2 ws2tcpip windows winternl wininet tlhelp32 stdio stdlib string io direct process time assert") +
			redeclare(t, "win32.h", library, true) + redeclare(t, "msvcrt.h", library, false)
		for name := range libraryLines(t, "wintypes.h") {
			text += layoutChecks(library.Type(name))
		}
		compile(t, compiler, text)
	}
}

func TestLibraryLookup(t *testing.T) {
	unix, windows := NewLibrary(LP64()), NewLibrary(ModelOf(4, true))
	if got := unix.Function("fgets@GLIBC_2.2.5").Declare("fgets"); got != "char *fgets(char *buf, int size, FILE *file)" {
		t.Error(got)
	}
	for name, want := range map[string]Format{"__snprintf_chk": {Printf, 4}, "__isoc99_sscanf": {Scanf, 1}, "open": {}, "vprintf": {}} {
		if got := unix.Function(name).Format; got != want {
			t.Errorf("%s: format %v, want %v", name, got, want)
		}
	}
	if f := windows.Function("__imp__ExitProcess@4"); !f.NoReturn || f.Convention != Stdcall {
		t.Errorf("ExitProcess: %+v", f)
	}
	if unix.Function("stdout") != nil || unix.Global("stdout").String() != "FILE *" || unix.Function("Sleep") != nil || unix.Type("puts") != nil {
		t.Error("a name was found as the wrong kind of thing")
	}
	if n := len(unix.scope.names); n > 20 {
		t.Errorf("%d declarations were parsed to answer a few questions", n)
	}
}
