package native

import (
	"fmt"
	"slices"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/native/program"
	"rea/internal/tool"
)

// neighbour is a function at the other end of one or more calls.
type neighbour struct {
	entry uint64
	sites []uint64
}

// calls is one function's edges in one direction, and what is not known of them.
type calls struct {
	neighbours  []neighbour
	limitations []string
}

// edges returns the callees of the function or import at entry, or its callers.
func (b *binary) edges(a *program.Analysis, entry uint64, backward bool) (out calls, err error) {
	index := map[uint64]int{}
	add := func(end, site uint64) {
		if fn := a.Containing(end); fn != nil {
			end = fn.Entry
		}
		i, seen := index[end]
		if !seen {
			i, index[end], out.neighbours = len(index), len(index), append(out.neighbours, neighbour{entry: end})
		}
		out.neighbours[i].sites = append(out.neighbours[i].sites, site)
	}
	if backward {
		for _, ref := range a.Callers(entry) {
			add(ref.From, ref.From)
		}
		taken := func(r program.Ref) bool { return r.Kind == program.RefAddress || r.Kind == program.RefPointer }
		if slices.ContainsFunc(a.RefsInto(program.Range{Start: entry, End: entry + 1}), taken) {
			out.limitations = []string{"its address is taken, so it may also be called through a pointer; xrefs shows where"}
		}
		return out, b.ctx.Err()
	}
	fn, err := b.containing(entry)
	if fn == nil || fn.Import != "" { // an import's code is in another file
		return out, err
	}
	for _, ref := range fn.Refs {
		if ref.Kind.IsCall() {
			add(b.pastStub(a, ref.To), ref.From)
		}
	}
	if sites := unresolvedSites(fn); len(sites) > 0 {
		out.limitations = []string{fmt.Sprintf("%d calls or jumps go to targets computed at run time, the first at %#x", len(sites), sites[0])}
	}
	return out, nil
}

// pastStub returns the function that a linker's stub leads to within this file, or addr itself.
func (b *binary) pastStub(a *program.Analysis, addr uint64) uint64 {
	if fn := a.FunctionAt(addr); fn != nil && fn.Thunk && fn.Import == "" && fn.Provenance == program.FromImportStub && a.FunctionAt(fn.ThunkTarget) != nil {
		return fn.ThunkTarget
	}
	return addr
}

// node reads an argument that names a function or an import.
func (b *binary) node(argument, text string) (*program.Analysis, uint64, error) {
	addr, err := b.address(argument, text)
	if err != nil {
		return nil, 0, err
	}
	a, err := b.analysis()
	if err != nil {
		return nil, 0, err
	}
	if fn := a.Containing(addr); fn != nil {
		return a, fn.Entry, nil
	}
	if pointer, _ := b.Image.Pointer(addr); pointer.Import == nil {
		return nil, 0, tool.BadArgument(argument, "Use xrefs to see what refers to it.", "%s is neither in a function nor an import", b.place(addr))
	}
	return a, addr, nil
}

// CallsArguments are the arguments of procedure_callers and procedure_callees.
type CallsArguments struct {
	ProcedureArguments
	tool.Paging
	define.Detail
}

// Neighbour is a caller or a callee.
type Neighbour struct {
	Named
	Calls     int          `json:"calls"`
	FirstSite tool.Address `json:"first_site"`
}

func listCalls(backward bool) define.Func[CallsArguments, tool.Page[Neighbour]] {
	return onBinary(func(b *binary, in CallsArguments) (page tool.Page[Neighbour], err error) {
		a, entry, err := b.node("procedure", in.Procedure)
		if err != nil {
			return page, err
		}
		found, err := b.edges(a, entry, backward)
		b.call.Limits(found.limitations...)
		b.call.Record.Coverage = evidence.CoverageOf(found.limitations)
		return tool.Paginate(b.call.Paging(in.Paging), len(found.neighbours), func(i int) Neighbour {
			n := found.neighbours[i]
			return Neighbour{b.named(n.entry), len(n.sites), tool.Address(n.sites[0])}
		}), err
	})
}

func procedureCallers() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "procedure_callers", Needs: tool.NeedsCode, Core: true,
		Description: "List the functions that call a function or an import, tail calls included.",
	}, listCalls(true))
}

func procedureCallees() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "procedure_callees", Needs: tool.NeedsCode, Core: true,
		Description: "List the functions and imports that a function calls, in the order of their first calls.",
	}, listCalls(false))
}
