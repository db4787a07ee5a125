package emit

import (
	"strings"

	"rea/internal/native/ctype"
	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/decompile/syntax"
	"rea/internal/native/ir"
)

// countedBytes returns how many bytes a call such as memcmp, write or fwrite reads through its argument i, or 0 if that is not known.
func countedBytes(v *ssa.Value, i int) uint64 {
	c := v.Aux.(*abi.Call)
	if c.Proto == nil || !c.Proto.Declared || i >= len(c.Proto.Params) {
		return 0
	}
	params, args := c.Proto.Params, v.Args[1:]
	if elem := params[i].Type.Pointee(); elem == nil || elem.Under().Kind != ctype.Void {
		return 0
	}
	for n := i + 1; n < len(params); n++ {
		if t := params[n].Type; !t.IsInteger() || isSigned(t) {
			continue
		}
		count := constant(args[n])
		if strings.HasPrefix(c.Import, "fwrite") && n+1 < len(args) {
			count *= constant(args[n+1])
		}
		return count
	}
	return 0
}

func constant(v *ssa.Value) uint64 {
	if v.Op != ir.Const {
		return 0
	}
	return v.Imm
}

// lengthen makes x, if it is the string literal for v, hold all n bytes that are read there, past any zero among them.
func (e *emitter) lengthen(x *expr, v *ssa.Value, n uint64) {
	for x.Kind == syntax.Cast {
		x = x.Args[0]
	}
	if n == 0 || v.Op != ir.Addr || x.Kind != syntax.String || x.Target != v.Imm {
		return
	}
	if s, ok := e.Text(v.Imm); !ok || s.Wide || n <= uint64(len(s.Text))+1 {
		return
	}
	if data, ok := e.Bytes(v.Imm, n); ok {
		x.Text = Quote(strings.TrimSuffix(data, "\x00"), false)
	} else {
		e.limit("%d bytes are read at %#x, but only the string at their start is shown", n, v.Imm)
	}
}
