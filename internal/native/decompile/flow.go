package decompile

import (
	"context"
	"slices"

	"rea/internal/native/decompile/abi"
	"rea/internal/native/decompile/emit"
	"rea/internal/native/decompile/ssa"
	"rea/internal/native/ir"
)

// Flow is a value that leaves a function: an argument, a result, or something stored.
type Flow struct {
	Kind    string // "argument", "return" or "store"
	Address uint64 // of the call, the return or the store
	Index   int    // of an argument or a result, from 0
	// Expression is the value in C. Destination is what is called or stored to.
	Expression, Destination string
	// Callee is the address of the function or of the import's slot; 0 when it is computed.
	Callee  uint64
	Origins []Origin
	// Truncated is set when the value has more origins than are listed.
	Truncated bool
}

// Origin is one of the things that a value is made from.
type Origin struct {
	Kind    string // "parameter", "constant", "string", "global", "function", "local", "call", "load" or "unknown"
	Text    string // a name, a literal, or the name of the function that was called
	Index   int    // of a parameter, from 0
	Address uint64 // of the call or the load
	Target  uint64 // of the string, the global, the function or the callee
	// Direct is set when the value is this very one, on some path, and is not computed from it.
	Direct bool
	// Through is set when it only gives the address that the value is loaded from.
	Through bool
}

// The limits on the origins of one value.
const (
	maxOrigins     = 24
	maxOriginSteps = 256
)

// Flows returns the values that leave the function, in the order of their addresses.
func (r *Result) Flows(ctx context.Context) ([]Flow, error) {
	var uses []emit.Use
	j, err := r.decompiler.decompile(ctx, r.Entry, request{observe: func(u emit.Use) { uses = append(uses, u) }})
	if err != nil {
		return nil, err
	}
	var flows []Flow
	for _, u := range uses {
		if u.Func != j.ssa.Func {
			continue // from an attempt that ran out of budget
		}
		f := Flow{Kind: [...]string{"argument", "return", "store"}[u.Kind], Address: u.Addr, Index: u.Index, Expression: u.Expr.String()}
		if u.Target != nil {
			f.Destination = u.Target.String()
		}
		if u.Kind == emit.Argument {
			f.Callee = u.At.Aux.(*abi.Call).Target
		}
		f.Origins, f.Truncated = j.origins(u.Value)
		flows = append(flows, f)
	}
	slices.SortStableFunc(flows, func(a, b Flow) int { return int(min(1, max(-1, int64(a.Address-b.Address)))) })
	return flows, nil
}

func (j *job) origins(v *ssa.Value) (list []Origin, truncated bool) {
	type step struct {
		v               *ssa.Value
		direct, through bool
	}
	seen := map[*ssa.Value]bool{}
	for work := []step{{v, true, false}}; len(work) > 0; work = work[1:] {
		s := work[0]
		if seen[s.v] || s.v.Op == ir.Const && !s.direct {
			continue
		}
		if seen[s.v] = true; len(seen) > maxOriginSteps || len(list) == maxOrigins {
			return list, true
		}
		if o, ok := j.origin(s.v); ok {
			o.Direct, o.Through = s.direct, s.through
			if list = append(list, o); s.v.Op == ir.Load && o.Kind == "load" {
				work = append(work, step{s.v.Args[0], false, true})
			}
			continue
		}
		args, copies := s.v.Args, s.v.Op == ssa.Phi || s.v.Op == ir.Select || s.v.Core() != s.v
		if s.v.Op == ir.Select {
			args = args[1:]
		}
		for _, a := range args {
			work = append(work, step{a, s.direct && copies, s.through})
		}
	}
	return list, false
}

// origin describes a value that is not computed from others.
func (j *job) origin(v *ssa.Value) (Origin, bool) {
	switch v.Op {
	case ssa.Param:
		i := int(v.Imm) - (len(j.own.Params) - len(j.out.Params)) // the pointer to a large result is not shown
		return Origin{Kind: "parameter", Text: j.out.Params[i].Name, Index: i}, true
	case ir.Const:
		return Origin{Kind: "constant", Text: emit.NumberText(v.Int())}, true
	case ir.Addr, ssa.Import:
		return j.fixedOrigin(v.Imm, true), true
	case ssa.Frame:
		o := Origin{Kind: "local"}
		if i := slices.IndexFunc(j.out.Locals, func(l *emit.Local) bool { return l.Object == j.frame.Layout.Owner(int64(v.Imm)) }); i >= 0 {
			o.Text = j.out.Locals[i].Name
		}
		return o, true
	case ir.Load:
		o := Origin{Kind: "load"}
		if from := v.Args[0]; from.Op == ir.Addr || from.Op == ssa.Import {
			o = j.fixedOrigin(from.Imm, false)
		}
		o.Address = v.Addr
		return o, true
	case ssa.Result:
		o := Origin{Kind: "call", Address: v.Addr}
		if c, ok := v.Args[0].Aux.(*abi.Call); !ok {
			o.Text = v.Args[0].Aux.(ir.IntrinsicInfo).Name
		} else if c.Target != 0 {
			o.Text, o.Target = j.unit.Function(c.Target).Name, c.Target
		}
		return o, true
	case ssa.Errno:
		return Origin{Kind: "global", Text: "errno"}, true
	case ir.Undef, ssa.Entry, ssa.Alloca:
		return Origin{Kind: "unknown"}, true
	}
	return Origin{}, false
}

func (j *job) fixedOrigin(addr uint64, mayBeText bool) Origin {
	start, _ := j.unit.Variable(addr)
	s := j.unit.Known(start)
	switch {
	case s != nil && s.Function:
		return Origin{Kind: "function", Text: s.Name, Target: addr}
	case s != nil:
		return Origin{Kind: "global", Text: s.Name, Target: addr}
	}
	if text, ok := j.unit.Text(addr); ok && mayBeText {
		return Origin{Kind: "string", Text: text.Text, Target: addr}
	}
	return Origin{Kind: "global", Target: addr}
}
