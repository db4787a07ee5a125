package ctype

import (
	"embed"
	"strings"
	"sync"
)

// Each file has one declaration on a line, so that one can be parsed without the rest.
//
//go:embed library/*.h
var libraryFiles embed.FS

// Library knows the types, functions and variables of the C library, POSIX,
// compilers' runtimes, Darwin and Win32. It parses a declaration when it is
// first asked for. It is safe for concurrent use.
type Library struct {
	mu     sync.Mutex
	scope  *Scope
	lines  map[string]libraryLine // those not parsed yet
	system []string               // the files that are for one system alone
}

type libraryLine struct {
	text string
	file string
}

// NewLibrary returns the library of a platform.
func NewLibrary(model Model) *Library {
	l := &Library{}
	l.scope = newScope(model, l.load)
	return l
}

// NewGlibcLibrary returns the library of a program that uses glibc on "x86_64" or "arm64".
// It also knows the members of structs that differ between systems, such as stat.
func NewGlibcLibrary(arch string) *Library {
	l := NewLibrary(LP64())
	l.system = []string{"glibc64.h", "glibc_" + arch + ".h"}
	return l
}

// Function returns the type of a library function, or nil. The name may carry
// a linker's decoration, as in "puts@GLIBC_2.2.5" or "__imp__Sleep@4".
func (l *Library) Function(name string) *Type {
	if t := l.object(name); t != nil && t.Kind == Func {
		return t
	}
	return nil
}

// Global returns the type of a library variable such as stdout, or nil.
func (l *Library) Global(name string) *Type {
	if t := l.object(name); t != nil && t.Kind != Func {
		return t
	}
	return nil
}

// Type returns a type such as "size_t" or "struct tm", or nil.
func (l *Library) Type(name string) *Type {
	if e, _ := l.lookup(name); e.kind == typeEntry {
		return e.typ
	}
	return nil
}

func (l *Library) object(name string) *Type {
	name = strings.TrimPrefix(name, "__imp_")
	if i := strings.IndexAny(name, "@$"); i > 0 {
		name = name[:i]
	}
	for _, key := range [...]string{name, strings.TrimPrefix(name, "_")} {
		if e, _ := l.lookup(key); e.kind == objectEntry {
			return e.typ
		}
	}
	return nil
}

func (l *Library) lookup(key string) (entry, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.scope.lookup(key)
}

// load parses the line that declares key, and through the scope those it depends on.
func (l *Library) load(key string) (entry, bool) {
	if l.lines == nil {
		l.index()
	}
	line, ok := l.lines[key]
	if !ok {
		return entry{}, false
	}
	delete(l.lines, key)
	if l.scope.parse(line.text, (*parser).declarations) != nil {
		return entry{}, false
	}
	e, ok := l.scope.names[key]
	if line.file == "win32.h" && e.kind == objectEntry && e.typ.Kind == Func && !e.typ.Variadic {
		e.typ.Convention = Stdcall
	}
	return e, ok
}

// index finds the name that each line declares. The first file to declare a name wins.
func (l *Library) index() {
	files := []string{"types.h", "c.h", "posix.h", "runtime.h", "darwin.h", "wintypes.h"}
	if l.scope.model.Windows {
		files = []string{"wintypes.h", "msvcrt.h", "win32.h", "types.h", "c.h", "posix.h", "runtime.h"}
	}
	l.lines = make(map[string]libraryLine, 1500)
	for _, file := range append(files, l.system...) {
		text, _ := libraryFiles.ReadFile("library/" + file)
		for line := range strings.Lines(string(text)) {
			if key := declaredName(line); key != "" && l.lines[key].text == "" {
				l.lines[key] = libraryLine{line, file}
			}
		}
	}
}

// declaredName returns the key that a line of the library declares.
func declaredName(line string) string {
	end := strings.IndexAny(line, "({[;")
	switch {
	case end < 0 || strings.HasPrefix(line, "//"):
		return ""
	case line[end] == '{' && !strings.HasPrefix(line, "typedef"):
		return strings.TrimSpace(line[:end])
	case line[end] == '{':
		end = strings.LastIndexByte(line, ';')
	case line[end] == '(' && line[end-1] == ' ':
		end = strings.IndexByte(line, ')')
	}
	start := end
	for start > 0 && isWordByte(line[start-1]) {
		start--
	}
	return line[start:end]
}
