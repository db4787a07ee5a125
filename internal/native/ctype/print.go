package ctype

import (
	"strconv"
	"strings"
)

// String spells the type as a cast does.
func (t *Type) String() string { return t.Declare("") }

// Declare spells a declaration of name, with no semicolon: "char *(*name)[4]".
// It leaves out the calling convention and no-return, which are not portable C.
func (t *Type) Declare(name string) string {
	declarator, qualifier := name, ""
	for {
		switch t.Kind {
		case Const:
			qualifier = "const "
		case Pointer:
			declarator = strings.TrimSuffix("*"+qualifier+declarator, " ")
			qualifier = ""
		case Array:
			length := ""
			if t.Len > 0 {
				length = strconv.FormatInt(t.Len, 10)
			}
			declarator = grouped(declarator) + "[" + length + "]"
		case Func:
			declarator = grouped(declarator) + "(" + t.parameters() + ")"
		default:
			if declarator != "" && declarator[0] != '[' {
				declarator = " " + declarator
			}
			return qualifier + t.baseName() + declarator
		}
		t = t.Elem
	}
}

func grouped(declarator string) string {
	if strings.HasPrefix(declarator, "*") {
		return "(" + declarator + ")"
	}
	return declarator
}

func (t *Type) baseName() string {
	switch t.Kind {
	case Void:
		return "void"
	case Struct, Union, Enum:
		return t.Kind.String() + " " + t.Name
	}
	return t.Name
}

func (t *Type) parameters() string {
	if len(t.Params) == 0 {
		if t.Variadic {
			return ""
		}
		return "void"
	}
	parts := make([]string, 0, len(t.Params)+1)
	for _, p := range t.Params {
		parts = append(parts, p.Type.Declare(p.Name))
	}
	if t.Variadic {
		parts = append(parts, "...")
	}
	return strings.Join(parts, ", ")
}

// Identifier turns any name into one that C accepts.
func Identifier(name string) string {
	id := []byte(name)
	for i, c := range id {
		if !isWordByte(c) {
			id[i] = '_'
		}
	}
	switch name = string(id); {
	case name == "" || isDigit(name[0]):
		return "_" + name
	case IsKeyword(name):
		return name + "_"
	}
	return name
}

// IsKeyword reports whether gcc keeps the word for itself.
func IsKeyword(word string) bool {
	switch word {
	case "auto", "break", "case", "char", "const", "continue", "default", "do", "double", "else", "enum",
		"extern", "float", "for", "goto", "if", "inline", "int", "long", "register", "restrict", "return",
		"short", "signed", "sizeof", "static", "struct", "switch", "typedef", "union", "unsigned", "void",
		"volatile", "while", "bool", "true", "false", "asm", "typeof", "linux", "unix", "_Bool", "__int128":
		return true
	}
	return false
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool { return c == '_' || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }
