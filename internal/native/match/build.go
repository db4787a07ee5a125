package match

import (
	"cmp"
	"context"
	"slices"

	"rea/internal/native/ir"
	"rea/internal/native/isa"
	"rea/internal/native/program"
)

// build is one of the two programs.
type build struct {
	program   *program.Program
	analysis  *program.Analysis
	functions []*function       // by address
	variables map[uint64]uint64 // the address that a variable has in the new build
}

// function is what is kept of a function in order to recognise it.
type function struct {
	Function
	index  int
	symbol string   // the name that the file gives it, or ""
	hash   uint64   // of the instructions, strings, constants and imports
	links  []link   // to functions and variables, in order: the part that hash cannot cover
	body   []uint32 // sorted: what each instruction does, without its registers
	clues  []clue   // those that do not depend on other pairs

	callees, callers []*function

	partner *function
	pairID  uint64
	method  Method
}

// clue is a fact about a function that its counterpart is likely to share. Its low bits are its kind.
type clue uint64

type clueKind uint8

const (
	referenceClue clueKind = iota
	callClue
	orderClue
	shapeClue // finds candidates, and is not weighed
)

func clueOf(kind clueKind, hash uint64) clue { return clue(hash&^3 | uint64(kind)) }

func (c clue) kind() clueKind { return clueKind(c & 3) }

// mix and mixText hash without a random seed, so that every run gives the same pairs.
func mix(h, v uint64) uint64 {
	h = (h ^ v ^ h<<23) * 0x9e3779b97f4a7c15
	return h ^ h>>29
}

func mixText[T string | []byte](h uint64, text T) uint64 {
	for i := range len(text) {
		h = (h ^ uint64(text[i])) * 0x100000001b3
	}
	return mix(h, uint64(len(text)))
}

func (b *build) at(entry uint64) *function {
	if i, ok := slices.BinarySearchFunc(b.functions, entry, func(f *function, entry uint64) int { return cmp.Compare(f.Entry, entry) }); ok {
		return b.functions[i]
	}
	return nil
}

func readBuild(ctx context.Context, p *program.Program) (*build, error) {
	a, err := p.Analyze(ctx, nil)
	if err != nil {
		return nil, err
	}
	own := slices.DeleteFunc(slices.Clone(a.Functions), func(s program.Summary) bool { return s.Import != "" })
	b := &build{program: p, analysis: a, functions: make([]*function, len(own))}
	err = parallel(ctx, len(own), func(i int) error {
		fn, err := p.Function(ctx, own[i].Entry)
		if err == nil {
			b.functions[i] = b.summarise(fn, &own[i], i)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, f := range b.functions {
		for _, l := range f.links {
			if l.kind != toFunction || l.addr == f.Entry {
				continue
			}
			if callee := b.at(l.addr); len(callee.callers) == 0 || callee.callers[len(callee.callers)-1] != f {
				f.callees, callee.callers = append(f.callees, callee), append(callee.callers, f)
			}
		}
	}
	b.addTableClues()
	return b, nil
}

func (b *build) summarise(fn *program.Function, s *program.Summary, index int) *function {
	name, _ := b.program.NameOf(s.Entry)
	f := &function{Function: Function{s.Entry, name.Name, s.Size(), s.Instructions}, index: index, symbol: name.Raw}
	list := b.instructions(fn)
	labels := positionsOf(list)
	f.body = make([]uint32, len(list))
	var previous uint64
	var sketch [4]uint64 // the greatest of each of four hashes of pairs of instructions
	for i := range list {
		in := &list[i]
		if in.moves() {
			f.hash = mixText(f.hash, b.text(in))
		} else {
			f.hash = mixText(f.hash, in.code)
		}
		token := b.token(in)
		for _, l := range in.links {
			token = mixText(token, l.text)
			f.addLink(l, labels)
		}
		if in.Traits&isa.HasImm != 0 && !in.moves() && in.Imm+1 > 0x20 {
			f.clues = append(f.clues, clueOf(referenceClue, mix(1, in.Imm)))
		}
		for k := range sketch {
			sketch[k] = max(sketch[k], mix(mix(previous, uint64(k)), token))
		}
		f.body[i], previous = uint32(token), token
	}
	slices.Sort(f.body)
	f.clues = append(f.clues, clueOf(shapeClue, f.hash))
	for _, h := range sketch {
		f.clues = append(f.clues, clueOf(shapeClue, h))
	}
	slices.Sort(f.clues)
	f.clues = slices.Compact(f.clues)
	return f
}

func (f *function) addLink(l link, labels positions) {
	f.hash = mix(f.hash, uint64(l.kind))
	switch l.kind {
	case toImport, toString, toConstant:
		f.hash = mixText(f.hash, l.text)
		f.clues = append(f.clues, clueOf(referenceClue, mixText(uint64(l.kind), l.text)))
	case toFunction, toVariable:
		f.links = append(f.links, l)
	case toLabel:
		f.hash = mix(f.hash, uint64(labels.of(l.addr)))
	}
}

// token is what stays of an instruction when a compiler picks other registers and stack slots.
func (b *build) token(in *instruction) uint64 {
	operand := in.Operand
	h := mix(uint64(in.Flow)<<16|uint64(operand.Use)<<8|uint64(operand.Size), 1)
	if in.moves() {
		return h
	}
	if operand.Use != isa.NoUse && operand.Base != ir.NoReg && operand.Base != b.program.Arch().Machine().SP {
		h = mix(h, uint64(operand.Disp))
	}
	if in.Traits&isa.HasImm != 0 {
		h = mix(h, in.Imm+1)
	}
	return h
}

// addTableClues notes the strings beside a pointer to a function, as in a table of commands.
func (b *build) addTableClues() {
	img := b.program.Image()
	for _, ref := range b.analysis.Refs {
		if ref.Kind != program.RefPointer {
			continue
		}
		f := b.at(ref.To)
		for _, step := range [...]int{-2, -1, 1} {
			if f == nil {
				break
			}
			if beside, ok := img.Pointer(ref.From + uint64(step*img.PointerSize)); ok && !img.IsCode(beside.Target) {
				if s, ok := b.program.StringAt(beside.Target); ok {
					f.clues = append(f.clues, clueOf(referenceClue, mixText(uint64(step), s.Text)))
				}
			}
		}
	}
}

// likeness is the share of two sorted lists that they have in common.
func likeness(a, b []uint32) float64 {
	total, shared := len(a)+len(b), 0
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			a, b, shared = a[1:], b[1:], shared+2
		}
	}
	return float64(shared) / float64(max(1, total))
}
