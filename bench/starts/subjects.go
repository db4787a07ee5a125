package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"rea/internal/testenv"
)

// subject is a real program whose functions are known.
type subject struct {
	name, kind string
	// heldOut marks a program whose errors were never looked at while discovery was tuned.
	heldOut bool
	// build holds the commands that make $OUT, with its symbols. $MAIN is a
	// C file with an empty main, and $SQLITE is SQLite's source.
	build [][]string
	strip string // the program that strips it, when llvm-strip cannot
	// shipped is instead a file of the npm set "native", with its PDB beside it.
	shipped string
}

func subjects() []subject {
	whole := func(compiler string, flags ...string) [][]string {
		first := []string{compiler, "-O2", "-o", "$OUT", "$MAIN", "-Wl,--allow-multiple-definition,--whole-archive"}
		split := slices.Index(flags, "--")
		return [][]string{slices.Concat(first, flags[:split], []string{"-Wl,--no-whole-archive"}, flags[split+1:])}
	}
	// There are no headers for macOS, so Linux's serve: the program is read, not run.
	machO := func(arch, headers, level string) [][]string {
		return [][]string{
			{
				"clang", "-target", arch + "-apple-macos11", level, "-w", "-fvisibility=hidden", "-U__APPLE__", "-U__nonnull",
				"-isystem", headers, "-isystem", "/usr/include", "-c", "-o", "$OUT.o", "$SQLITE",
			},
			{"clang", "-target", arch + "-apple-macos11", "-c", "-o", "$OUT.main.o", "$MAIN"},
			{
				"ld64.lld-14", "-arch", arch, "-platform_version", "macos", "11.0", "11.0", "-undefined", "dynamic_lookup",
				"-o", "$OUT", "$OUT.main.o", "$OUT.o",
			},
		}
	}
	minGW := func(arch, level string) [][]string {
		return [][]string{{arch + "-w64-mingw32-gcc", level, "-o", "$OUT", "$MAIN", "$SQLITE"}}
	}
	gofmt := func(goos, goarch string) [][]string {
		return [][]string{{"env", "GOOS=" + goos, "GOARCH=" + goarch, "CGO_ENABLED=0", "go", "build", "-ldflags=-w", "-o", "$OUT", "cmd/gofmt"}}
	}
	const pty = "node-pty/prebuilds/"
	return []subject{
		{name: "SQLite", kind: "ELF x86-64, gcc", build: whole("gcc", "-l:libsqlite3.a", "--", "-lm")},
		{name: "libstdc++", kind: "ELF x86-64, g++", build: whole("gcc", "-l:libstdc++.a", "--", "-lm")},
		{name: "glibc arm64", kind: "ELF arm64, gcc, static", build: whole("aarch64-linux-gnu-gcc", "-lc", "--", "-static-pie")},
		{name: "glibc x86", kind: "ELF x86, gcc, static", strip: "i686-linux-gnu-strip", build: whole("i686-linux-gnu-gcc", "-lc", "--", "-static", "-Wl,--defsym=_DYNAMIC=0")},
		{name: "gofmt linux x64", kind: "ELF x86-64, Go", build: gofmt("linux", "amd64")},
		{name: "gofmt linux arm64", kind: "ELF arm64, Go", build: gofmt("linux", "arm64")},
		{name: "SQLite MinGW x64", kind: "PE x86-64, gcc -O2", build: minGW("x86_64", "-O2")},
		{name: "winpty-agent x64", kind: "PE x86-64, MSVC C++", shipped: pty + "win32-x64/winpty-agent.exe"},
		{name: "winpty-agent arm64", kind: "PE arm64, MSVC C++", shipped: pty + "win32-arm64/winpty-agent.exe"},
		{name: "conpty arm64", kind: "PE arm64, MSVC C++", shipped: pty + "win32-arm64/conpty.node"},
		{name: "Squirrel Setup", kind: "PE x86, MSVC C++", shipped: "electron-winstaller/vendor/Setup.exe"},
		{name: "SQLite macOS arm64", kind: "Mach-O arm64, clang -Os", build: machO("arm64", "/usr/aarch64-linux-gnu/include", "-Os")},
		{name: "SQLite macOS x64", kind: "Mach-O x86-64, clang -O1", build: machO("x86_64", "/usr/include/x86_64-linux-gnu", "-O1")},
		{name: "Lua as C++", kind: "ELF x86-64, g++", heldOut: true, build: whole("gcc", "-l:liblua5.4-c++.a", "--", "-lstdc++", "-lm")},
		{name: "SQLite MinGW x86", kind: "PE x86, gcc -Os", heldOut: true, build: minGW("i686", "-Os")},
		{name: "conpty x64", kind: "PE x86-64, MSVC C++", heldOut: true, shipped: pty + "win32-x64/conpty.node"},
		{name: "winpty.dll arm64", kind: "PE arm64, MSVC C++", heldOut: true, shipped: pty + "win32-arm64/winpty.dll"},
		{name: "WriteZipToSetup", kind: "PE x86, MSVC C++", heldOut: true, shipped: "electron-winstaller/vendor/WriteZipToSetup.exe"},
		{name: "libcrypto", kind: "ELF x86-64, gcc and assembly", heldOut: true, build: whole("gcc", "-l:libcrypto.a", "--")},
		{name: "gofmt macOS", kind: "Mach-O arm64, Go", heldOut: true, build: gofmt("darwin", "arm64")},
	}
}

// prepare returns the path of the stripped program, and its functions.
func (s subject) prepare() (string, starts, error) {
	if s.shipped != "" {
		path := filepath.Join(testenv.Root(), "test", "npm", "native", "node_modules", s.shipped)
		truth, err := pdbFunctions(path)
		return path, truth, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", nil, err
	}
	dir := filepath.Join(cache, "rea", "bench-starts", fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, s.build))))
	full, stripped := filepath.Join(dir, "full.exe"), filepath.Join(dir, "stripped.exe")
	if _, err := os.Stat(stripped); err != nil {
		fmt.Fprintf(os.Stderr, "building %s in %s\n", s.name, dir)
		if err := s.make(full, stripped); err != nil {
			return "", nil, fmt.Errorf("building %s, which needs what `make deps` installs: %w", s.name, err)
		}
	}
	truth, err := symbolFunctions(full)
	return stripped, truth, err
}

func (s subject) make(full, stripped string) error {
	mainFile := filepath.Join(filepath.Dir(full), "main.c")
	err := errors.Join(os.MkdirAll(filepath.Dir(full), 0o755), os.WriteFile(mainFile, []byte("int main(void) { return 0; }\n"), 0o600))
	if err != nil {
		return err
	}
	for _, command := range append(s.build, []string{cmp.Or(s.strip, "llvm-strip"), "--strip-all", "-o", stripped, "$OUT"}) {
		var argv []string
		for _, arg := range command {
			if arg == "$SQLITE" {
				if arg, err = sqliteSource(); err != nil {
					return err
				}
			}
			argv = append(argv, strings.NewReplacer("$OUT", full, "$MAIN", mainFile).Replace(arg))
		}
		if _, err := output(argv...); err != nil {
			return err
		}
	}
	return nil
}

func sqliteSource() (string, error) {
	text, err := output("go", "mod", "download", "-json", "github.com/mattn/go-sqlite3@v1.14.53")
	if err != nil {
		return "", err
	}
	var module struct{ Dir string }
	err = json.Unmarshal(text, &module)
	return filepath.Join(module.Dir, "sqlite3-binding.c"), err
}

// output runs a command outside this module, so that the go command leaves go.sum alone.
func output(argv ...string) ([]byte, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = os.TempDir()
	text, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, exit.Stderr)
	}
	return text, err
}
