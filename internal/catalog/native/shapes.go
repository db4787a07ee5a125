package native

import (
	"rea/internal/native/program"
	"rea/internal/tool"
)

// Named is an address with its name.
type Named struct {
	Address tool.Address `json:"address"`
	Name    string       `json:"name"`
}

func (b *binary) named(entry uint64) Named { return Named{tool.Address(entry), b.procedureName(entry)} }

// owner names the function around addr, or is nil.
func (b *binary) owner(a *program.Analysis, addr uint64) *Named {
	if fn := a.Containing(addr); fn != nil {
		return new(b.named(fn.Entry))
	}
	return nil
}

// Procedure identifies a function.
type Procedure struct {
	Named
	Classification Classification `json:"classification"`
	Body           Body           `json:"body"`
}

// Classification says what kind of function it is, and why it is taken for one.
type Classification struct {
	External    bool          `json:"external"`
	Thunk       bool          `json:"thunk"`
	ThunkTarget *tool.Address `json:"thunk_target"`
	NoReturn    bool          `json:"no_return,omitzero"`
	Provenance  string        `json:"provenance"`
}

// Body is where a function's code is. An import has none in this file.
type Body struct {
	Available bool   `json:"available"`
	Reason    string `json:"reason,omitzero"`
	*Extent
}

// Extent is the ranges of a body.
type Extent struct {
	Provenance    string  `json:"provenance"`
	Ranges        []Range `json:"ranges"`
	TotalBytes    uint64  `json:"total_bytes"`
	SpanBytes     uint64  `json:"span_bytes"`
	NonContiguous bool    `json:"non_contiguous"`
	ContainsEntry bool    `json:"contains_entry"`
}

// Range is a part of a body. Its end is inclusive.
type Range struct {
	Start tool.Address `json:"start"`
	End   tool.Address `json:"end"`
}

func (b *binary) procedure(fn *program.Summary) *Procedure {
	if fn == nil {
		return nil
	}
	extent := &Extent{Provenance: b.Binding.Provider.ID, TotalBytes: fn.Size(), NonContiguous: len(fn.Ranges) > 1, ContainsEntry: fn.Contains(fn.Entry)}
	low, high := fn.Entry, fn.Entry
	for _, r := range fn.Ranges {
		extent.Ranges = append(extent.Ranges, Range{tool.Address(r.Start), tool.Address(r.End - 1)})
		low, high = min(low, r.Start), max(high, r.End)
	}
	extent.SpanBytes = high - low
	p := &Procedure{
		Named:          b.named(fn.Entry),
		Classification: Classification{External: fn.Import != "", Thunk: fn.Thunk, NoReturn: fn.NoReturn, Provenance: fn.Provenance.String()},
		Body:           Body{Available: true, Extent: extent},
	}
	if fn.Thunk {
		p.Classification.ThunkTarget = new(tool.Address(fn.ThunkTarget))
	}
	return p
}

// callee describes the target of a call, which may be an import's slot.
func (b *binary) callee(a *program.Analysis, addr uint64) Procedure {
	if fn := a.Containing(addr); fn != nil {
		return *b.procedure(fn)
	}
	p := Procedure{Named: b.named(addr), Classification: Classification{Provenance: "call"}, Body: Body{Reason: "no function was found at this address"}}
	if pointer, _ := b.Image.Pointer(addr); pointer.Import != nil {
		p.Classification, p.Body.Reason = Classification{External: true, Provenance: "import"}, "it is imported from another file"
	}
	return p
}

// Reference is a use of one address by another.
type Reference struct {
	SourceAddress   tool.Address  `json:"source_address"`
	TargetAddress   tool.Address  `json:"target_address"`
	SourceProcedure *Named        `json:"source_procedure"`
	TargetProcedure *Named        `json:"target_procedure"`
	Kind            ReferenceKind `json:"kind"`
	Selector        string        `json:"selector,omitzero" doc:"The Objective-C message that the call sends."`
}

// ReferenceKind says how the target is used.
type ReferenceKind struct {
	Available bool   `json:"available"`
	Type      string `json:"type" enum:"call,jump,tail_call,read,write,address,pointer,jump_table"`
	Indirect  bool   `json:"indirect,omitzero"`
}

func (b *binary) reference(a *program.Analysis, ref program.Ref) Reference {
	return Reference{tool.Address(ref.From), tool.Address(ref.To), b.owner(a, ref.From), b.owner(a, ref.To), ReferenceKind{true, ref.Kind.String(), ref.Indirect}, b.selectorSent(a, ref)}
}

// String is a piece of text in the binary.
type String struct {
	Address tool.Address `json:"address"`
	Value   string       `json:"value"`
	// Truncated means that Value is only the start; asking by address gives it whole.
	Truncated bool        `json:"truncated,omitzero"`
	String    StringFacts `json:"string"`
}

// StringFacts says how a string is stored.
type StringFacts struct {
	Encoding    string `json:"encoding"`
	Termination string `json:"termination" enum:"missing,present_or_not_required"`
	ByteLength  uint32 `json:"byte_length"`
}

// listedText is the most bytes of one string or name that a list shows.
const listedText = 2048

func stringOf(s *program.String, limit int) String {
	facts := StringFacts{s.Encoding.String(), "missing", s.Size}
	if s.Terminated {
		facts.Termination = "present_or_not_required"
	}
	return String{tool.Address(s.Addr), tool.Shorten(s.Text, limit), len(s.Text) > limit, facts}
}

func addresses(addrs []uint64) []tool.Address {
	return tool.Each(addrs, func(addr uint64) tool.Address { return tool.Address(addr) })
}
