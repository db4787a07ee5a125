package native

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/native/decompile"
	"rea/internal/native/program"
	"rea/internal/tool"
)

// ValueFlow is the values that leave a function.
type ValueFlow struct {
	Truncated bool   `json:"truncated"`
	Flows     []Flow `json:"flows"`
}

// Flow is an argument, a result or a stored value, and what it is made from.
type Flow struct {
	Kind        string       `json:"kind" enum:"argument,return,store"`
	Address     tool.Address `json:"address"`
	Index       int          `json:"index" doc:"Of the argument or result, from 0."`
	Expression  string       `json:"expression"`
	Destination string       `json:"destination,omitzero" doc:"What is called, or stored to."`
	Origins     []Origin     `json:"origins"`
}

// Origin is one thing that a value is made from.
type Origin struct {
	Kind     string       `json:"kind" enum:"parameter,constant,string,global,function,local,call,load,unknown"`
	Text     string       `json:"text"`
	Relation string       `json:"relation" enum:"is,computed_from,loaded_through"`
	Address  tool.Address `json:"address,omitzero" doc:"Of the call or the load."`
	Target   tool.Address `json:"target,omitzero" doc:"Of the string, global or function."`
}

const flowText = 400

func flowOf(f decompile.Flow) Flow {
	return Flow{f.Kind, tool.Address(f.Address), f.Index, tool.Shorten(f.Expression, flowText), tool.Shorten(f.Destination, flowText), tool.Each(f.Origins, func(o decompile.Origin) Origin {
		relation := "computed_from"
		if o.Direct {
			relation = "is"
		} else if o.Through {
			relation = "loaded_through"
		}
		return Origin{o.Kind, tool.Shorten(o.Text, flowText), relation, tool.Address(o.Address), tool.Address(o.Target)}
	})}
}

// valueFlow is nil if the provider has none.
func (b *binary) valueFlow(code *decompile.Result) (*ValueFlow, error) {
	if code == nil || b.onlyBuiltin("value flow") != nil {
		return nil, nil
	}
	flows, err := code.Flows(b.ctx)
	if err != nil {
		b.call.Limit("value flow is unavailable: %v", err)
		return nil, b.ctx.Err()
	}
	return &ValueFlow{slices.ContainsFunc(flows, func(f decompile.Flow) bool { return f.Truncated }), tool.Each(flows, flowOf)}, nil
}

// ValuesArguments are the arguments of trace_native_values.
type ValuesArguments struct {
	Procedure string `json:"procedure" min:"1" example:"execve" doc:"A function or an import, by name or address."`
	Argument  string `json:"argument,omitzero" example:"0" doc:"Which one: a parameter's name, or an index from 0. Default: all."`
	Call      string `json:"call,omitzero" doc:"Trace a call within the function instead of its own parameters: the call's address, or the callee's name."`
	Direction string `json:"direction,omitzero" enum:"backward,forward,both" default:"both" doc:"backward: where it comes from. forward: where a parameter, or a call's result, goes."`
	Depth     int    `json:"depth,omitzero" min:"1" max:"32" default:"3" doc:"How many functions to follow it through."`
	Limit     *int   `json:"limit,omitzero" min:"1" doc:"Most steps. Without it, 200, or as many as fit in 40 KB."`
}

// ValueTrace is the result of trace_native_values: a forest of steps, nearest first.
type ValueTrace struct {
	Procedure Named       `json:"procedure"`
	Steps     []ValueStep `json:"steps"`
	Truncated bool        `json:"truncated"`
}

// ValueStep is a place that the value passes.
type ValueStep struct {
	Parent    *int   `json:"parent" doc:"The index of the step that led here."`
	Direction string `json:"direction" enum:"backward,forward"`
	Depth     int    `json:"depth"`
	Procedure Named  `json:"procedure"`
	Flow
}

// lead is a function to look in, and which of its flows to take.
type lead struct {
	entry    uint64
	takes    func(decompile.Flow) bool
	backward bool
	parent   *int
	depth    int
}

type tracer struct {
	*binary
	a     *program.Analysis
	flows map[uint64][]decompile.Flow
	leads []lead
}

func traceNativeValues() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "trace_native_values", Needs: tool.NeedsCode, Core: true,
		Description: "Say where an argument comes from and where it goes, across calls: what callers pass to a function or an import, and which calls, stores and results a parameter reaches.",
	}, onBinary(func(b *binary, in ValuesArguments) (*ValueTrace, error) {
		if err := b.onlyBuiltin("value flow"); err != nil {
			return nil, err
		}
		a, entry, err := b.node("procedure", in.Procedure)
		if err != nil {
			return nil, err
		}
		t := &tracer{binary: b, a: a, flows: map[uint64][]decompile.Flow{}}
		if err := t.begin(entry, in); err != nil {
			return nil, err
		}
		b.call.Limit("a value is not followed through memory, or through calls that are computed at run time")
		b.call.Record.Confidence = evidence.Derived
		return t.follow(entry, in), b.ctx.Err()
	}))
}

// hasCode reports whether the function at entry has a body in this file.
func (t *tracer) hasCode(entry uint64) bool {
	fn := t.a.FunctionAt(entry)
	return fn != nil && fn.Import == ""
}

// argumentIndex returns the index that the caller chose, or -1 for all.
func (t *tracer) argumentIndex(entry uint64, in ValuesArguments) (int, error) {
	if in.Argument == "" {
		return -1, nil
	}
	if index, err := strconv.ParseUint(in.Argument, 10, 8); err == nil {
		return int(index), nil
	}
	var names []string
	if in.Call == "" && t.hasCode(entry) {
		code, err := t.translate(entry)
		if err != nil {
			return 0, err
		}
		names = tool.Each(code.Params, func(v decompile.Variable) string { return v.Name })
	}
	if i := slices.Index(names, in.Argument); i >= 0 {
		return i, nil
	}
	return 0, tool.BadArgument("argument", strings.Join(append([]string{"Give an index from 0"}, names...), ", or ")+".", "there is no parameter called %.80q", in.Argument)
}

func (t *tracer) begin(entry uint64, in ValuesArguments) error {
	index, err := t.argumentIndex(entry, in)
	if err != nil {
		return err
	}
	backward, forward := lead{entry: entry, backward: true}, lead{entry: entry}
	if in.Call == "" {
		if in.Direction != "forward" {
			t.intoCallers(backward, entry, func(site uint64) func(decompile.Flow) bool { return passedAt([]uint64{site}, index) })
		}
		if forward.takes = madeFromParameter(index); in.Direction != "backward" && t.hasCode(entry) {
			t.leads = append(t.leads, forward)
		}
		return nil
	}
	addr, err := t.locate("call", in.Call)
	if err != nil {
		return err
	}
	var sites []uint64
	for _, f := range t.flowsOf(entry) {
		if f.Address == addr || f.Callee != 0 && (t.pastStub(t.a, f.Callee) == addr || t.sameImport(t.a, f.Callee, addr)) {
			sites = append(sites, f.Address)
		}
	}
	for _, ref := range t.a.Callees(entry) { // a call without arguments has no flow
		if ref.From == addr || ref.To == addr {
			sites = append(sites, ref.From)
		}
	}
	if sites == nil {
		return tool.BadArgument("call", "procedure_callees lists its calls, with their addresses.", "%s has no call at or to %s", t.place(entry), t.place(addr))
	}
	if backward.takes = passedAt(sites, index); in.Direction != "forward" {
		t.leads = append(t.leads, backward)
	}
	if forward.takes = madeFromResultOf(sites); in.Direction != "backward" {
		t.leads = append(t.leads, forward)
	}
	return nil
}

func passedAt(sites []uint64, index int) func(decompile.Flow) bool {
	return func(f decompile.Flow) bool {
		return f.Kind == "argument" && slices.Contains(sites, f.Address) && (index < 0 || f.Index == index)
	}
}

func madeFromParameter(index int) func(decompile.Flow) bool {
	return func(f decompile.Flow) bool {
		return slices.ContainsFunc(f.Origins, func(o decompile.Origin) bool { return o.Kind == "parameter" && (index < 0 || o.Index == index) })
	}
}

func madeFromResultOf(sites []uint64) func(decompile.Flow) bool {
	return func(f decompile.Flow) bool {
		return slices.ContainsFunc(f.Origins, func(o decompile.Origin) bool { return o.Kind == "call" && slices.Contains(sites, o.Address) })
	}
}

// intoCallers adds a lead like next at each call of the function at entry.
func (t *tracer) intoCallers(next lead, entry uint64, at func(site uint64) func(decompile.Flow) bool) {
	for _, ref := range t.a.Callers(entry) {
		if caller := t.a.Containing(ref.From); caller != nil {
			next.entry, next.takes = caller.Entry, at(ref.From)
			t.leads = append(t.leads, next)
		}
	}
}

func (t *tracer) intoCallee(next lead, callee uint64, takes func(decompile.Flow) bool) {
	if next.entry, next.takes = t.pastStub(t.a, callee), takes; t.hasCode(next.entry) {
		t.leads = append(t.leads, next)
	}
}

func (t *tracer) flowsOf(entry uint64) []decompile.Flow {
	flows, known := t.flows[entry]
	if !known {
		tool.Report(t.ctx, "following values: %d functions", len(t.flows))
		code, err := t.translate(entry)
		if err == nil {
			flows, err = code.Flows(t.ctx)
		}
		if t.flows[entry] = flows; err != nil {
			t.call.Limit("values are not followed through %s: %s", t.place(entry), tool.Shorten(err.Error(), 200))
		}
	}
	return flows
}

// follow takes the leads in turn, and adds those that each step gives.
func (t *tracer) follow(entry uint64, in ValuesArguments) *ValueTrace {
	trace, seen, room := &ValueTrace{Procedure: t.named(entry)}, map[string]bool{}, tool.DefaultPageBytes
	limit := tool.DefaultLimit
	if in.Limit != nil {
		limit = *in.Limit
	}
	for i := 0; i < len(t.leads) && t.ctx.Err() == nil; i++ {
		l := t.leads[i]
		if l.depth == in.Depth {
			trace.Truncated = true
			t.call.Limit("the value goes on beyond depth %d", in.Depth)
			break
		}
		for _, f := range t.flowsOf(l.entry) {
			if !l.takes(f) {
				continue
			}
			step := ValueStep{l.parent, map[bool]string{true: "backward", false: "forward"}[l.backward], l.depth, t.named(l.entry), flowOf(f)}
			key := fmt.Sprint(l.backward, f.Address, f.Kind, f.Index)
			if seen[key] {
				continue
			}
			if room -= tool.Size(step); len(trace.Steps) == limit || in.Limit == nil && room < 0 {
				trace.Truncated = true
				t.call.Limit("only the first %d steps are listed; raise limit, or choose one argument", len(trace.Steps))
				return trace
			}
			seen[key], trace.Steps, trace.Truncated = true, append(trace.Steps, step), trace.Truncated || f.Truncated
			t.extend(lead{backward: l.backward, parent: new(len(trace.Steps) - 1), depth: l.depth + 1}, l.entry, f)
		}
	}
	return trace
}

// extend adds the leads that continue from f, a flow of the function at entry.
func (t *tracer) extend(next lead, entry uint64, f decompile.Flow) {
	switch {
	case next.backward:
		for _, o := range f.Origins {
			switch o.Kind {
			case "parameter":
				t.intoCallers(next, entry, func(site uint64) func(decompile.Flow) bool { return passedAt([]uint64{site}, o.Index) })
			case "call":
				t.intoCallee(next, o.Target, func(f decompile.Flow) bool { return f.Kind == "return" })
			}
		}
	case f.Kind == "argument":
		t.intoCallee(next, f.Callee, madeFromParameter(f.Index))
	case f.Kind == "return":
		t.intoCallers(next, entry, func(site uint64) func(decompile.Flow) bool { return madeFromResultOf([]uint64{site}) })
	}
}
