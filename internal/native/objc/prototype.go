package objc

import (
	"fmt"
	"strings"
)

// maxIvars bounds the members of the structure that self points to.
const maxIvars = 512

// implementation is a method with code, and the index of its class, or -1 for a category's.
type implementation struct {
	method Method
	class  int
}

func (m *Metadata) index() {
	m.implementations = map[uint64]implementation{}
	add := func(class int, methods []Method) {
		for _, method := range methods {
			m.implementations[method.Address] = implementation{method, class}
		}
	}
	for _, c := range m.Categories {
		add(-1, c.Methods)
	}
	for i, c := range m.Classes {
		add(i, c.Methods)
	}
}

// Prototype returns the C declaration of the method whose code starts at addr,
// with its class's variables as the members of self. It is "" if there is no
// such method, or it takes or returns a structure, whose members are not read.
func (m *Metadata) Prototype(addr uint64) string {
	found := m.implementations[addr]
	types := Types(found.method.Types)
	if len(types) < 3 {
		return ""
	}
	for i := range types {
		if types[i] = inC(types[i]); types[i] == "" {
			return ""
		}
	}
	if found.class >= 0 && !found.method.OfClass && len(m.Classes[found.class].Ivars) > 0 {
		types[1] = m.Classes[found.class].structure() + " *"
	}
	types[1], types[2] = declare(types[1], "self"), declare(types[2], "_cmd")
	return declare(types[0], "method") + "(" + strings.Join(types[1:], ", ") + ")"
}

// inC returns the C type that stands for a scalar type, and "" for any other.
func inC(t string) string {
	switch t = strings.TrimPrefix(t, "const "); {
	case t == "SEL", t == "char *":
		return "const char *"
	case t == "Class", strings.HasPrefix(t, "id"), strings.HasSuffix(t, "*"):
		return "void *"
	case t == "bool":
		return "_Bool"
	case strings.HasPrefix(t, "struct"), strings.HasPrefix(t, "union"), strings.ContainsAny(t, "[_:"):
		return ""
	}
	return t
}

// structure defines the layout of an instance. What is not a scalar is an array of bytes.
func (c *Class) structure() string {
	var b strings.Builder
	var end uint64
	for _, v := range c.Ivars[:min(len(c.Ivars), maxIvars)] {
		offset := uint64(v.Offset)
		if offset < end || v.Size == 0 { // bit-fields share their bytes
			continue
		}
		if offset > end {
			fmt.Fprintf(&b, "char pad_%x[%d]; ", end, offset-end)
		}
		if types := Types(v.Type); len(types) == 1 && inC(types[0]) != "" && v.Offset%v.Size == 0 {
			b.WriteString(declare(inC(types[0]), identifier(v.Name)) + "; ")
		} else {
			fmt.Fprintf(&b, "char %s[%d]; ", identifier(v.Name), v.Size)
		}
		end = offset + uint64(v.Size)
	}
	return "struct " + identifier(c.Name) + " { " + b.String() + "}"
}

// identifier keeps a name from the file from being read as more C.
func identifier(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
}
