package native

import (
	"cmp"
	"slices"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/native/program"
	"rea/internal/tool"
)

// Xref is a place that refers to an address.
type Xref struct {
	Address tool.Address `json:"address"`
	// Name and Procedure are those of the function around it. Data has a name only if a symbol gives one.
	Name      *string       `json:"name"`
	Procedure *tool.Address `json:"procedure"`
	Kind      string        `json:"kind" enum:"call,jump,tail_call,read,write,address,pointer,jump_table"`
	Table     *Table        `json:"table,omitzero"`
}

// Table is where a pointer in data seems to be reached from: the nearest
// address at or before it that code uses, by itself or through a variable that
// points to it. It is a lead, not a fact.
type Table struct {
	Address tool.Address `json:"address"`
	Through tool.Address `json:"through,omitzero" doc:"The variable that points to it, if that is what the code uses."`
	UsedBy  []Named      `json:"used_by"`
}

const (
	tableReach   = 16 << 10 // how far before a pointer its table may start
	tableUsers   = 4
	tableHolders = 8 // pointers to it that are tried
)

func (b *binary) xref(a *program.Analysis, ref program.Ref) Xref {
	x := Xref{Address: tool.Address(ref.From), Kind: ref.Kind.String()}
	if fn := b.owner(a, ref.From); fn != nil {
		x.Name, x.Procedure = &fn.Name, &fn.Address
	} else {
		x.Name, x.Table = tool.Optional(b.name(ref.From)), b.table(a, ref.From)
	}
	return x
}

func (b *binary) table(a *program.Analysis, slot uint64) *Table {
	floor := slot - min(slot, tableReach)
	if section := b.Image.SectionAt(slot); section != nil {
		floor = max(floor, section.Address)
	}
	step := uint64(b.Image.PointerSize)
	for at := slot; at >= floor && at <= slot; at -= step {
		if users := b.usedBy(a, at); users != nil {
			return &Table{Address: tool.Address(at), UsedBy: users}
		}
		holders := a.RefsInto(program.Range{Start: at, End: at + 1})
		for _, holder := range holders[:min(len(holders), tableHolders)] {
			if users := b.usedBy(a, holder.From); users != nil {
				return &Table{Address: tool.Address(at), Through: tool.Address(holder.From), UsedBy: users}
			}
		}
	}
	return nil
}

// usedBy lists the first functions that use exactly addr.
func (b *binary) usedBy(a *program.Analysis, addr uint64) (users []Named) {
	for _, ref := range a.RefsInto(program.Range{Start: addr, End: addr + 1}) {
		if fn := b.owner(a, ref.From); fn != nil && !slices.Contains(users, *fn) {
			if users = append(users, *fn); len(users) == tableUsers {
				break
			}
		}
	}
	return users
}

// refsTo returns the references to addr. Those to a string include those into its middle.
func refsTo(a *program.Analysis, addr uint64) []program.Ref {
	if s := a.StringContaining(addr); s != nil && s.Addr == addr {
		return a.RefsToString(s)
	}
	return a.RefsTo(addr)
}

const computedAtRunTime = "addresses and calls that are computed at run time are not seen"

// staticOnly records that a list of references is as complete as static analysis makes it.
func (b *binary) staticOnly() {
	b.call.Record.Coverage = evidence.CoverageOf([]string{computedAtRunTime})
}

func (b *binary) xrefPage(paging tool.Paging, addrs ...uint64) (page tool.Page[Xref], err error) {
	a, err := b.analysis()
	if err != nil {
		return page, err
	}
	var refs []program.Ref
	for _, addr := range addrs {
		refs = append(refs, refsTo(a, addr)...)
	}
	slices.SortStableFunc(refs, func(x, y program.Ref) int { return cmp.Compare(x.From, y.From) })
	refs = slices.Compact(refs)
	b.staticOnly()
	return tool.Paginate(paging, len(refs), func(i int) Xref { return b.xref(a, refs[i]) }), nil
}

// XrefsArguments are the arguments of xrefs.
type XrefsArguments struct {
	CursorArguments
	tool.Paging
}

func xrefs() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "xrefs", Needs: tool.NeedsCode, Core: true,
		Description: "List the code and data that refer to a string, function, import or other address, each with the function it is in.",
	}, onBinary(func(b *binary, in XrefsArguments) (page tool.Page[Xref], err error) {
		addr, err := b.address("address", in.Address)
		if err != nil {
			return page, err
		}
		return b.xrefPage(in.Paging, addr)
	}))
}

// NameXrefsArguments are the arguments of find_xrefs_to_name.
type NameXrefsArguments struct {
	Name string `json:"name" min:"1" example:"malloc" doc:"The name of a function, import or variable."`
	tool.Paging
}

// NameXrefs is the result of find_xrefs_to_name.
type NameXrefs struct {
	Status string `json:"status" enum:"resolved,unresolved"`
	Name   string `json:"name"`
	Reason string `json:"reason,omitzero"`
	*ResolvedXrefs
}

// ResolvedXrefs are the references to a name that exists.
type ResolvedXrefs struct {
	Address    tool.Address `json:"address"`
	Xrefs      []Xref       `json:"xrefs"`
	Total      int          `json:"total"`
	NextOffset *int         `json:"next_offset"`
}

func findXrefsToName() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "find_xrefs_to_name", Needs: tool.NeedsCode,
		Description: "List what refers to a name. A name that does not exist is reported as unresolved, not as an error.",
	}, onBinary(func(b *binary, in NameXrefsArguments) (*NameXrefs, error) {
		found := b.lookup(in.Name)
		if len(found) == 0 {
			return &NameXrefs{Status: "unresolved", Name: in.Name, Reason: "name_not_found"}, nil
		}
		if len(found) > 1 {
			b.call.Limit("%d things have this name; address is the first, and the references are to any of them", len(found))
		}
		page, err := b.xrefPage(in.Paging, found...)
		return &NameXrefs{Status: "resolved", Name: in.Name, ResolvedXrefs: &ResolvedXrefs{tool.Address(found[0]), page.Items, page.Total, page.NextOffset}}, err
	}))
}

// ReferencesArguments are the arguments of procedure_references.
type ReferencesArguments struct {
	ProcedureArguments
	Direction string `json:"direction,omitzero" enum:"outgoing,incoming" default:"outgoing" doc:"What the function refers to, or what refers to it."`
	tool.Paging
}

// References is the result of procedure_references.
type References struct {
	Procedure               *Procedure       `json:"procedure"`
	Direction               string           `json:"direction"`
	ReferenceKindsAvailable bool             `json:"reference_kinds_available"`
	UnresolvedCalls         []UnresolvedCall `json:"unresolved_calls"`
	References              []Reference      `json:"references"`
	Total                   int              `json:"total"`
	NextOffset              *int             `json:"next_offset"`
}

// UnresolvedCall is a call whose target is not known.
type UnresolvedCall struct {
	Address tool.Address `json:"address"`
	Reason  string       `json:"reason"`
}

// unresolvedSites returns the calls and jumps of fn that go somewhere unknown.
func unresolvedSites(fn *program.Function) []uint64 {
	sites := slices.Clone(fn.UnresolvedCalls)
	for _, block := range fn.Blocks {
		if block.Exit == program.ExitUnresolved || block.Exit == program.ExitTailCall && block.TailCall == 0 {
			sites = append(sites, block.Last)
		}
	}
	slices.Sort(sites)
	return slices.Compact(sites)
}

func unresolvedCalls(fn *program.Function) []UnresolvedCall {
	return tool.Each(unresolvedSites(fn), func(site uint64) UnresolvedCall { return UnresolvedCall{tool.Address(site), "computed at run time"} })
}

// listedUnresolved leaves room for the page of references beside them.
const listedUnresolved = 64

func procedureReferences() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "procedure_references", Needs: tool.NeedsCode,
		Description: "List every reference that leaves or reaches a function, with its kind, and the calls whose target is unknown.",
	}, onBinary(func(b *binary, in ReferencesArguments) (*References, error) {
		fn, err := b.function("procedure", in.Procedure)
		if err != nil {
			return nil, err
		}
		a, err := b.analysis()
		if err != nil {
			return nil, err
		}
		refs, unresolved := fn.Refs, unresolvedCalls(fn)
		if in.Direction == "incoming" {
			refs, unresolved = a.RefsTo(fn.Entry), nil
		}
		if len(unresolved) > listedUnresolved {
			b.call.Limit("%d of %d unresolved calls are listed; analyze_function has them all", listedUnresolved, len(unresolved))
			unresolved = unresolved[:listedUnresolved]
		}
		b.staticOnly()
		page := tool.Paginate(in.Paging, len(refs), func(i int) Reference { return b.reference(a, refs[i]) })
		return &References{b.procedure(&fn.Summary), in.Direction, true, unresolved, page.Items, page.Total, page.NextOffset}, nil
	}))
}
