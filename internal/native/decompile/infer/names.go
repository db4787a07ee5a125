package infer

import "strings"

// resultName returns what people call the result of a library function, or "".
func resultName(function string) string {
	switch strings.TrimLeft(function, "_") {
	case "strlen", "strnlen", "wcslen", "strcspn", "strspn", "lstrlenA", "lstrlenW":
		return "len"
	case "malloc", "calloc", "realloc", "mmap", "mmap64", "HeapAlloc", "VirtualAlloc", "LocalAlloc":
		return "mem"
	case "strdup", "strndup":
		return "copy"
	case "fopen", "fopen64", "fdopen", "popen", "tmpfile":
		return "file"
	case "open", "open64", "openat", "creat", "socket", "accept", "dup", "mkstemp":
		return "fd"
	case "opendir", "fdopendir":
		return "dir"
	case "readdir", "readdir64":
		return "entry"
	case "read", "write", "fread", "fwrite", "recv", "send", "pread", "pwrite", "snprintf", "vsnprintf":
		return "n"
	case "getc", "fgetc", "getchar", "tolower", "toupper":
		return "c"
	case "strchr", "strrchr", "strstr", "memchr", "strpbrk":
		return "found"
	case "strtok", "strtok_r", "strsep":
		return "token"
	case "strcmp", "strncmp", "memcmp", "strcasecmp", "strncasecmp":
		return "order"
	case "getenv":
		return "value"
	case "fork", "getpid", "waitpid":
		return "pid"
	case "time":
		return "now"
	case "ctype_b_loc":
		return "classes"
	case "GetLastError":
		return "error"
	case "CreateFileA", "CreateFileW", "CreateEventW", "CreateThread", "OpenProcess":
		return "handle"
	case "LoadLibraryA", "LoadLibraryW", "GetModuleHandleA", "GetModuleHandleW", "dlopen":
		return "module"
	}
	return ""
}

// telling reports whether a parameter's name says something about the value that is passed to it.
func telling(name string) bool {
	rest := strings.TrimRight(name, "0123456789")
	return len(rest) > 1 && rest != "ptr" && rest != "arg" && rest != "unused" && rest != "fn"
}
