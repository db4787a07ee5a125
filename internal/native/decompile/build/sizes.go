package build

import (
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/rules"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// SizeGuesses shrinks the arguments and results that no prototype describes from whole
// registers to what is put in them and taken out.
func (f *Function) SizeGuesses() {
	demand := rules.Demanded(f.Func, f.Sweep())
	changed := false
	for _, b := range f.Blocks {
		for i, v := range b.Effects {
			switch {
			case v.Op == ir.Call:
				changed = f.sizeArguments(v) || changed
			case v.Op == ssa.Result && v.Args[0].Op == ir.Call:
				c := v.Args[0].Aux.(*abi.Call)
				size := rules.SizeFor(demand[v.ID])
				if c.Results[v.Imm].Float {
					size = max(size, 4)
				}
				if c.Proto == nil && c.Likely == nil && size < v.Size {
					f.At = v.Addr
					b.Effects[i] = f.NewEffect(b, ssa.Result, size, v.Imm, v.Args[0])
					b.Effects[i].Home, c.Results[v.Imm].Size = v.Home, size
					v.ReplaceWith(f.Resize(ir.ZeroExt, v.Size, b.Effects[i]))
					changed = true
				}
			}
		}
	}
	if changed {
		f.Simplify()
	}
}

func (f *Function) sizeArguments(call *ssa.Value) (changed bool) {
	c := call.Aux.(*abi.Call)
	for i := range c.Args {
		s, arg := &c.Args[i], call.Args[i+1]
		if s.Type != nil || s.Size != 8 || c.Likely != nil {
			continue
		}
		narrow := arg.Op == ir.ZeroExt || arg.Op == ir.Const && arg.Imm>>32 == 0 || arg.Op == ir.Undef
		if s.Float {
			narrow = c.Proto == nil && (narrow && !arg.IsConst(0) || arg.Op == ir.Insert && arg.Imm == 0)
		}
		if narrow {
			s.Size, call.Args[i+1], changed = 4, f.Extract(4, arg, 0), true
		}
	}
	return changed
}
