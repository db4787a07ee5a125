// Package il decodes method bodies (ECMA-335 II.25.4 and III).
package il

import (
	"errors"
	"fmt"
	"iter"

	"rea/internal/dotnet/metadata"
)

// Body is a method's code, with what its header says.
type Body struct {
	Code       []byte
	MaxStack   int
	Locals     metadata.Token
	InitLocals bool
	Handlers   []Handler
}

// The kinds of Handler.
const (
	Catch   = 0
	Filter  = 1
	Finally = 2
	Fault   = 4
)

// Handler is a protected range of code, and the code that handles its exceptions.
type Handler struct {
	Kind                         uint32
	TryStart, TryEnd, Start, End int64
	// Extra is the token of what a Catch catches, or the offset of a Filter's test.
	Extra uint32
}

// Parse reads the body at rva, whose bytes data starts with. Beside an error it returns what it could read.
func Parse(data []byte, rva uint32) (Body, error) {
	const tiny, fat, moreSections, initLocals = 2, 3, 8, 0x10
	r := metadata.Reader{Rest: data}
	body, first := Body{MaxStack: 8}, r.Byte()
	size := uint64(first >> 2)
	switch {
	case r.Failed:
		return Body{}, errors.New("its body is not in the file")
	case first&3 == fat:
		words := r.Byte() >> 4
		body.MaxStack, size, body.Locals = int(r.Uint(2)), r.Uint(4), metadata.Token(r.U32())
		if body.InitLocals = first&initLocals != 0; words < 3 || r.Failed {
			return Body{}, errors.New("its header is invalid; the body may be encrypted")
		}
		r.Bytes(4 * uint64(words-3))
	case first&3 != tiny:
		return Body{}, errors.New("its header is invalid; the body may be encrypted")
	}
	if size > uint64(len(r.Rest)) {
		return Body{}, fmt.Errorf("it declares %d bytes of IL, and %d are there", size, len(r.Rest))
	}
	body.Code = r.Bytes(size)
	if first&3 == fat && first&moreSections != 0 {
		r.Bytes(uint64(-(rva + uint32(len(data)-len(r.Rest))) & 3))
		if body.Handlers = readHandlers(&r); r.Failed {
			return body, errors.New("its exception handlers cannot all be read")
		}
	}
	return body, nil
}

func readHandlers(r *metadata.Reader) (handlers []Handler) {
	const isHandlers, isFat, more, maxSections = 1, 0x40, 0x80, 8
	for range maxSections {
		kind, size := r.Byte(), r.Uint(3)
		offset, length := 4, 4
		if kind&isFat == 0 {
			size, offset, length = size&0xff, 2, 1
		}
		// Some compilers leave the section's own header out of its size; the runtime divides too.
		count := size / uint64(3*offset+2*length+4)
		if kind&isHandlers == 0 {
			count = 0
			r.Bytes((max(size, 4) - 1) &^ 3)
		}
		for range count {
			h := Handler{Kind: uint32(r.Uint(offset)), TryStart: int64(r.Uint(offset))}
			h.TryEnd, h.Start = h.TryStart+int64(r.Uint(length)), int64(r.Uint(offset))
			if h.End, h.Extra = h.Start+int64(r.Uint(length)), r.U32(); r.Failed {
				return handlers
			}
			handlers = append(handlers, h)
		}
		if kind&more == 0 {
			return handlers
		}
	}
	r.Fail()
	return handlers
}

// Instruction is one operation. With no Name it is a byte that starts none, and Value is that byte.
type Instruction struct {
	Opcode
	Offset int
	// Value is a number, the bits of a float, a token, or the offset that a branch goes to.
	Value int64
	cases []byte
}

// Token returns the operand as a token.
func (in Instruction) Token() metadata.Token { return metadata.Token(in.Value) }

// Targets lists the offsets that a branch or a switch goes to.
func (in Instruction) Targets() (targets []int64) {
	if in.Operand == Branch8 || in.Operand == Branch32 {
		return []int64{in.Value}
	}
	for r := (metadata.Reader{Rest: in.cases}); len(r.Rest) > 0; {
		targets = append(targets, int64(in.Offset+5+len(in.cases))+int64(int32(r.U32())))
	}
	return targets
}

// Instructions decodes the code from its start. Every byte is in one of them.
func (b Body) Instructions() iter.Seq[Instruction] {
	return func(yield func(Instruction) bool) {
		for offset := 0; offset < len(b.Code); {
			in, next := decode(b.Code, offset)
			if offset = next; !yield(in) {
				return
			}
		}
	}
}

func decode(code []byte, offset int) (in Instruction, next int) {
	r := metadata.Reader{Rest: code[offset:]}
	number := int(r.Byte())
	if number == 0xfe {
		number = 0x100 + int(r.Byte())
	}
	in = Instruction{Opcode: opcodes[number], Offset: offset}
	if in.Operand != None {
		in.Value = int64(r.Uint(int(operandSizes[in.Operand])))
	}
	switch in.Operand {
	case Int8, Branch8:
		in.Value = int64(int8(in.Value))
	case Int32, Branch32:
		in.Value = int64(int32(in.Value))
	case Switch:
		in.cases = r.Bytes(4 * uint64(in.Value))
	}
	if r.Failed || in.Name == "" {
		return Instruction{Offset: offset, Value: int64(code[offset])}, offset + 1
	}
	if next = len(code) - len(r.Rest); in.Operand == Branch8 || in.Operand == Branch32 {
		in.Value += int64(next)
	}
	return in, next
}
