// Package infer gives C types to values. Values that flow into each other form a class,
// which gathers evidence of being a float, a pointer, signed or unsigned. What pointers
// point to is a shape, which gathers the offsets that are read and written through them.
//
// A wrong guess makes the C uglier but never wrong, since it is written with whatever casts it needs.
package infer

import (
	"cmp"
	"slices"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/ssa"
)

type class struct {
	parent *class
	// group joins the integers that are computed from each other, which share a sign.
	group   *class
	sign    int // votes for signed, less those for unsigned; kept by the group
	size    uint8
	float   bool
	pointer bool
	integer bool
	// computed is set when anything is done with it but to move it and test it for equality.
	computed bool
	passed   bool // it comes from the caller or from a callee
	shape    *shape
	decl     *ctype.Type
	hint     string
	t        *ctype.Type
}

type shape struct {
	parent *shape
	fields []*field // in order of offset, then size
	// stride divides every step of a walk or an index; 0 when there is none.
	stride int64
	text   bool // it is given to a function that takes a string
	decl   *ctype.Type
	sure   bool       // decl is declared, and not just what a callee expects
	call   *ssa.Value // a call through it
	taken  []member   // whose address is used
	t      *ctype.Type
	busy   bool
	folded bool
	// element is the field that stands for all, once that is judged.
	element *field
	judged  bool
}

// member is a part of a shape that is pointed to.
type member struct {
	offset int64
	shape  *shape
}

type field struct {
	offset  int64
	size    uint8
	indexed bool
	count   int
	loads   int
	class   *class
}

func (c *class) find() *class {
	for c.parent != nil {
		if c.parent.parent != nil {
			c.parent = c.parent.parent
		}
		c = c.parent
	}
	return c
}

func (c *class) signs() *class {
	for c.group != nil {
		if c.group.group != nil {
			c.group = c.group.group
		}
		c = c.group
	}
	return c
}

func (s *shape) find() *shape {
	for s.parent != nil {
		if s.parent.parent != nil {
			s.parent = s.parent.parent
		}
		s = s.parent
	}
	return s
}

// target returns the shape of what the class points to, and so makes it a pointer.
func (c *class) target() *shape {
	c = c.find()
	if c.pointer = true; c.shape == nil {
		c.shape = &shape{}
	}
	c.shape = c.shape.find()
	return c.shape
}

func shareSign(a, b *class) {
	if a, b = a.signs(), b.signs(); a != b {
		b.group, a.sign = a, a.sign+b.sign
	}
}

func unify(a, b *class) {
	if a, b = a.find(), b.find(); a == b || a.size != b.size {
		return
	}
	if a.decl != nil && b.decl != nil && !ctype.Same(a.decl, b.decl) {
		return
	}
	b.parent = a
	shareSign(a, b)
	a.float, a.pointer, a.integer = a.float || b.float, a.pointer || b.pointer, a.integer || b.integer
	a.computed, a.passed = a.computed || b.computed, a.passed || b.passed
	a.decl, a.hint = cmp.Or(a.decl, b.decl), cmp.Or(a.hint, b.hint)
	if a.shape == nil {
		a.shape = b.shape
	} else if b.shape != nil {
		unifyShapes(a.shape, b.shape)
	}
}

func unifyShapes(a, b *shape) {
	if a, b = a.find(), b.find(); a == b {
		return
	}
	b.parent = a
	a.step(b.stride)
	if b.sure && !a.sure {
		a.decl, a.sure = b.decl, true
	}
	a.text, a.decl, a.call = a.text || b.text, cmp.Or(a.decl, b.decl), cmp.Or(a.call, b.call)
	a.taken = append(a.taken, b.taken...)
	for _, f := range b.fields {
		mine := a.find().field(f.offset, f.size)
		mine.indexed, mine.count, mine.loads = mine.indexed || f.indexed, mine.count+f.count, mine.loads+f.loads
		unify(mine.class, f.class)
	}
}

func (s *shape) step(by int64) {
	a, b := s.stride, max(by, -by)
	for b > 0 {
		a, b = b, a%b
	}
	s.stride = a
}

func (s *shape) field(offset int64, size uint8) *field {
	i, found := slices.BinarySearchFunc(s.fields, offset, func(f *field, at int64) int {
		return cmp.Or(cmp.Compare(f.offset, at), cmp.Compare(f.size, size))
	})
	if !found {
		s.fields = slices.Insert(s.fields, i, &field{offset: offset, size: size, class: &class{size: size}})
	}
	return s.fields[i]
}
