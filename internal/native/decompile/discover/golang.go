package discover

import (
	"slices"
	"strings"

	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/build"
	"rea/internal/native/ir"
	"rea/internal/native/program"
)

// spilledArguments returns the size of each register argument of a Go function, which it saves
// before it asks for more stack. It returns nil for a function that never asks.
func (q Query) spilledArguments(fn *program.Function, p abi.Platform) map[abi.Place]uint8 {
	at := slices.IndexFunc(fn.Refs, func(r program.Ref) bool {
		return r.Kind == program.RefCall && strings.HasPrefix(q.Program.NameAt(r.To), "runtime.morestack")
	})
	if at < 0 {
		return nil
	}
	call := fn.Refs[at].From
	block := fn.Blocks[slices.IndexFunc(fn.Blocks, func(b program.Block) bool { return b.Start <= call && call < b.End })]
	block.End, block.Successors = call, nil
	part := &program.Function{Summary: program.Summary{Entry: block.Start}, Blocks: []program.Block{block}}
	code := build.Lift(q.Program.Image(), q.Program.Arch(), part)
	defer code.Release()
	sizes := map[abi.Place]uint8{}
	for _, in := range code.Insts {
		if in.Op != ir.Store {
			continue
		}
		from := code.Insts[in.B]
		if from.Op == ir.Extract {
			from = code.Insts[from.A]
		}
		if from.Op == ir.Get && p.Arguments().Has(ir.Reg(from.Imm)) {
			sizes[abi.InRegister(ir.Reg(from.Imm))] = in.Size
		}
	}
	return sizes
}

// keepGoArguments trims the inputs of a Go function. The runtime's assembly saves every
// register, so that a register reaches a callee says little by itself.
func (f *facts) keepGoArguments(spilled map[abi.Place]uint8) {
	for at, in := range f.inputs {
		if spilled == nil {
			in.forwards = slices.DeleteFunc(in.forwards, func(next forward) bool { return !next.likely && len(f.tails) == 0 })
		} else if at.Reg != ir.NoReg && spilled[at] == 0 {
			delete(f.inputs, at)
		}
	}
	for at, size := range spilled {
		f.input(at).bits = ir.Mask(size)
	}
}

// isGoProcedure recognises the functions that the language or the compiler gives no results:
// main, initialisers, and the wrappers of go and defer statements.
func isGoProcedure(name string) bool {
	parts := strings.Split(name[strings.LastIndexByte(name, '/')+1:], ".")
	last := strings.TrimRight(parts[len(parts)-1], "0123456789")
	return name == "main.main" || last == "gowrap" || last == "deferwrap" ||
		len(parts) > 1 && parts[1] == "init" && (len(parts) == 2 || len(parts) == 3 && last == "")
}
