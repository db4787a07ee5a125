package native

import (
	"fmt"
	"slices"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/native/decompile"
	"rea/internal/native/program"
	"rea/internal/store"
	"rea/internal/tool"
)

// DossierArguments are the arguments of analyze_function.
type DossierArguments struct {
	Procedure string `json:"procedure" min:"1" example:"main" doc:"A function's name, or any address within it."`
	define.Detail
}

// Dossier is everything that is known of one function.
type Dossier struct {
	Procedure           TypedProcedure     `json:"procedure"`
	Pseudocode          *string            `json:"pseudocode"`
	PseudocodeAddresses [][]tool.Address   `json:"pseudocode_addresses" doc:"For each line of pseudocode, the instructions that it comes from."`
	Structures          string             `json:"structures,omitzero"`
	ValueFlow           *ValueFlow         `json:"native_value_flow"`
	Assembly            []string           `json:"assembly"`
	Comments            []Comment          `json:"comments"`
	Callers             []Procedure        `json:"callers"`
	Callees             []Procedure        `json:"callees"`
	IncomingReferences  []Reference        `json:"incoming_references"`
	OutgoingReferences  []Reference        `json:"outgoing_references"`
	UnresolvedCalls     []UnresolvedCall   `json:"unresolved_calls"`
	ReferencedStrings   []Use              `json:"referenced_strings"`
	ReferencedNames     []Use              `json:"referenced_names"`
	BasicBlocks         []Block            `json:"basic_blocks"`
	Completeness        *evidence.Coverage `json:"completeness" doc:"Whether all of the function's own code was decoded."`
	Limitations         []string           `json:"limitations"`
}

// TypedProcedure is a function with its prototype.
type TypedProcedure struct {
	Procedure
	Prototype
}

// Comment is one of the analyst's comments.
type Comment struct {
	Address tool.Address `json:"address"`
	Kind    string       `json:"kind" enum:"comment,inline"`
	Text    string       `json:"text"`
}

// Use is a string or a name, and the instruction that refers to it.
type Use struct {
	Address       tool.Address `json:"address"`
	Value         string       `json:"value"`
	SourceAddress tool.Address `json:"source_address"`
}

// Block is a basic block. Its end is exclusive, and a branch lists the successor that is not taken first.
type Block struct {
	Start      tool.Address   `json:"start"`
	End        tool.Address   `json:"end"`
	Successors []tool.Address `json:"successors"`
	Exit       string         `json:"exit,omitzero"`
}

func analyzeFunction() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "analyze_function", Needs: tool.NeedsCode, Core: true,
		Description: "Give everything about one function: pseudocode, assembly, blocks, callers, callees, references, strings and comments. It is large: pass detail summary, then read members with inspect_analysis_view.",
	}, onBinary(func(b *binary, in DossierArguments) (*Dossier, error) {
		a, err := b.analysis()
		if err != nil {
			return nil, err
		}
		fn, err := b.function("procedure", in.Procedure)
		if err != nil {
			return nil, err
		}
		return b.dossier(a, fn)
	}))
}

func (b *binary) dossier(a *program.Analysis, fn *program.Function) (d *Dossier, err error) {
	reference := func(ref program.Ref) Reference { return b.reference(a, ref) }
	d = &Dossier{
		Comments:           b.comments(fn),
		IncomingReferences: tool.Each(a.RefsTo(fn.Entry), reference),
		OutgoingReferences: tool.Each(fn.Refs, reference),
		UnresolvedCalls:    unresolvedCalls(fn),
		Completeness:       evidence.CoverageOf(undecoded(fn)),
		BasicBlocks:        tool.Each(fn.Blocks, blockOf),
	}
	d.ReferencedStrings, d.ReferencedNames = b.uses(fn)
	if d.Assembly, err = b.assembly(fn); err != nil {
		return nil, err
	}
	if d.Callers, err = b.neighbours(a, fn, true); err != nil {
		return nil, err
	}
	if d.Callees, err = b.neighbours(a, fn, false); err != nil {
		return nil, err
	}
	code, err := b.decompileIfAble(fn)
	if err != nil {
		return nil, err
	}
	if code != nil {
		d.Pseudocode, d.Structures = &code.Text, code.Structs
		d.PseudocodeAddresses = tool.Each(code.Lines, func(line decompile.Line) []tool.Address { return addresses(line.Addresses) })
	}
	d.ValueFlow, err = b.valueFlow(code)
	d.Procedure = TypedProcedure{*b.procedure(&fn.Summary), prototypeOf(code)}
	d.Limitations = b.call.Record.Limitations
	b.staticOnly()
	return d, err
}

// undecoded says why a function may have code that its blocks do not show.
func undecoded(fn *program.Function) []string {
	gaps := slices.Clone(fn.Limitations)
	note := func(format string, is func(program.Block) bool) {
		if i := slices.IndexFunc(fn.Blocks, is); i >= 0 {
			gaps = append(gaps, fmt.Sprintf(format, fn.Blocks[i].Last))
		}
	}
	note("the instruction at %#x leads to bytes that were not decoded", func(b program.Block) bool {
		return b.Exit == program.ExitInvalid || b.Exit == program.ExitBranch && len(b.Successors)+int(min(b.TailCall, 1)) < 2
	})
	// That such a jump is a tail call is a guess: it may stay in the function.
	note("the jump at %#x goes to a target computed at run time", func(b program.Block) bool {
		return b.Exit == program.ExitUnresolved || b.Exit == program.ExitTailCall && b.TailCall == 0
	})
	return gaps
}

func (b *binary) neighbours(a *program.Analysis, fn *program.Function, backward bool) ([]Procedure, error) {
	found, err := b.edges(a, fn.Entry, backward)
	b.call.Limits(found.limitations...)
	return tool.Each(found.neighbours, func(n neighbour) Procedure { return b.callee(a, n.entry) }), err
}

func (b *binary) comments(fn *program.Function) (comments []Comment) {
	for _, place := range b.notes.Places(store.Comment, store.InlineComment) {
		if !fn.Contains(place.Address) {
			continue
		}
		kind := "comment"
		if place.Kind == store.InlineComment {
			kind = "inline"
		}
		comments = append(comments, Comment{tool.Address(place.Address), kind, b.notes.Values[place]})
	}
	return comments
}

func (b *binary) uses(fn *program.Function) (strings, names []Use) {
	for _, ref := range fn.Refs {
		if s, ok := b.Engine.StringFor(ref); ok {
			strings = append(strings, Use{tool.Address(s.Addr), s.Text, tool.Address(ref.From)})
		} else if name := b.name(ref.To); name != "" {
			names = append(names, Use{tool.Address(ref.To), name, tool.Address(ref.From)})
		}
	}
	return strings, names
}
