package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"rea/bench/measure"
	"rea/internal/native/ctype"
	"rea/internal/native/image"
)

// heldOut marks the libraries whose errors are never listed.
const heldOut = " (held out)"

const arm64Libraries = "/usr/aarch64-linux-gnu/lib/"

// signature is what the machine code can show of a prototype.
type signature struct {
	result string // "void", "float", "int" for up to 4 bytes, "word" for 8, or "struct"
	params int
}

// reportPrototypes compares the prototypes found in stripped libraries with those in their headers.
func reportPrototypes(examples int) {
	measure.Header("Library", "Declared functions", "Same number of parameters", "Same kind of result")
	var wrong []string
	const libc = "stdio.h stdlib.h string.h unistd.h pthread.h time.h signal.h netdb.h dirent.h pwd.h wchar.h sys/socket.h sys/stat.h"
	for _, lib := range []struct{ file, headers, note string }{
		{"libc.so.6", libc, ""}, {arm64Libraries + "libc.so.6", libc, ", arm64"}, {arm64Libraries + "libm.so.6", "math.h", ", arm64"},
		{"libcrypto.so.3", "openssl/*.h", ""}, {"libsqlite3.so.0", "sqlite3.h", ""}, {"libz.so.1", "zlib.h", ""},
		{"libexpat.so.1", "expat.h", heldOut}, {"libpng16.so.16", "png.h", heldOut}, {"liblzma.so.5", "lzma.h", heldOut},
	} {
		path := lib.file
		if lib.file = filepath.Base(path); lib.file == path {
			path = systemLibrary(path)
		}
		s, want := open(path), declared(lib.headers)
		total, params, results, faults := 0, 0, 0, map[string][]string{}
		for _, export := range s.program.Image().Exports() {
			name := export.Name
			if _, ok := want[name]; !ok || export.Kind != image.Function {
				continue
			}
			r := measure.Must(s.decompiler.Function(context.Background(), export.Address))
			if total++; len(r.Params) == want[name].params {
				params++
			} else {
				kind := map[bool]string{true: "too many parameters", false: "too few parameters"}[len(r.Params) > want[name].params]
				faults[kind] = append(faults[kind], name)
			}
			if got := kindOf(r.Returns); got == want[name].result {
				results++
			} else {
				kind := got + " for " + want[name].result
				faults[kind] = append(faults[kind], name)
			}
			delete(want, name) // it may be exported in several versions
		}
		share := func(n int) string { return fmt.Sprintf("%.1f%%", 100*float64(n)/float64(total)) }
		if measure.Row(lib.file+lib.note, fmt.Sprint(total), share(params), share(results)); lib.note == heldOut {
			continue
		}
		for _, kind := range slices.Sorted(maps.Keys(faults)) {
			names := faults[kind]
			wrong = append(wrong, fmt.Sprintf("%s: %d with %s: %s", lib.file+lib.note, len(names), kind, strings.Join(names[:min(examples, len(names))], " ")))
		}
	}
	if examples > 0 {
		fmt.Println("\n" + strings.Join(wrong, "\n"))
	}
}

func kindOf(t *ctype.Type) string {
	switch t = t.Under(); {
	case t.Kind == ctype.Void:
		return "void"
	case t.Kind == ctype.Floating:
		return "float"
	case t.Kind == ctype.Struct:
		return "struct"
	case t.Size() == 8:
		return "word"
	}
	return "int"
}

// declared asks gcc for the functions in some headers, but for those that return a pointer to a function or over 8 bytes.
func declared(patterns string) map[string]signature {
	dir := measure.Must(os.MkdirTemp("", "rea-bench"))
	defer os.RemoveAll(dir)
	var source strings.Builder
	for pattern := range strings.FieldsSeq(patterns) {
		headers := []string{pattern}
		if strings.Contains(pattern, "*") {
			headers = measure.Must(filepath.Glob("/usr/include/" + pattern))
		}
		for _, header := range headers {
			if filepath.Base(header) != "asn1_mac.h" { // it holds only an #error
				fmt.Fprintf(&source, "#include <%s>\n", header)
			}
		}
	}
	gcc := func(args ...string) {
		cmd := exec.Command("gcc", append([]string{"-w", "-x", "c", "-"}, args...)...)
		cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(source.String()), os.Stderr
		measure.Must(0, cmd.Run())
	}
	gcc("-fsyntax-only", "-aux-info", "list")
	list := regexp.MustCompile(`(?m)\*/ extern ([\w *]+[ *])(\w+) \((.*)\);$`).FindAllStringSubmatch(string(measure.Must(os.ReadFile(filepath.Join(dir, "list")))), -1)
	source.WriteString("int puts(const char *);\nint main(void) {\n")
	for _, f := range list {
		fmt.Fprintf(&source, `puts(__builtin_types_compatible_p(%[1]s, void) ? "void" : _Generic((%[1]s *)0, float *: "float", double *: "float", `+
			`default: sizeof(%[1]s) > 8 ? "struct" : sizeof(%[1]s) == 8 ? "word" : "int"));`+"\n", f[1])
	}
	source.WriteString("}\n")
	gcc("-o", "kinds")
	found, nested := map[string]signature{}, regexp.MustCompile(`\([^()]*\)|, \.\.\.`)
	for i, kind := range strings.Fields(string(measure.Must(exec.Command(filepath.Join(dir, "kinds")).Output()))) {
		params := list[i][3]
		for nested.MatchString(params) {
			params = nested.ReplaceAllString(params, "")
		}
		switch {
		case kind == "struct":
		case params == "void":
			found[list[i][2]] = signature{kind, 0}
		default:
			found[list[i][2]] = signature{kind, 1 + strings.Count(params, ",")}
		}
	}
	return found
}
