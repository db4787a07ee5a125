package native

import (
	"rea/internal/catalog/define"
	"rea/internal/native/program"
	"rea/internal/store"
	"rea/internal/tool"
)

func listDocuments() *define.Tool {
	return define.Evidence(tool.Spec{Name: "list_documents", Needs: tool.NeedsImage, Description: "List the open documents: the one target."},
		onBinary(func(b *binary, in tool.Paging) (tool.Page[string], error) {
			return tool.PageOf(in, []string{b.Name()}), nil
		}))
}

func currentDocument() *define.Tool {
	return define.Evidence(tool.Spec{Name: "current_document", Needs: tool.NeedsImage, Description: "Give the name of the open document."},
		onBinary(func(b *binary, _ struct{}) (string, error) { return b.Name(), nil }))
}

func currentAddress() *define.Tool {
	return define.Evidence(tool.Spec{Name: "current_address", Needs: tool.NeedsImage, Description: "Give the cursor, which starts at the entry point."},
		onBinary(func(b *binary, _ Document) (tool.Address, error) { return tool.Address(b.Cursor.Load()), nil }))
}

// procedureAround names the function around addr, or is nil.
func (b *binary) procedureAround(addr uint64) (*string, error) {
	fn, err := b.containing(addr)
	if fn == nil {
		return nil, err
	}
	return new(b.procedureName(fn.Entry)), nil
}

func currentProcedure() *define.Tool {
	return define.Evidence(tool.Spec{Name: "current_procedure", Needs: tool.NeedsCode, Description: "Give the name of the function at the cursor, or null outside one."},
		onBinary(func(b *binary, _ Document) (*string, error) { return b.procedureAround(b.Cursor.Load()) }))
}

func gotoAddress() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "goto_address", Needs: tool.NeedsImage, Effects: tool.Effects{MutatesSession: true},
		Description: "Move the cursor, which tools use when they are given no address.",
	}, onBinary(func(b *binary, in AddressArguments) (tool.Address, error) {
		addr, err := b.address("address", in.Address)
		if err == nil {
			b.Cursor.Store(addr)
		}
		return tool.Address(addr), err
	}))
}

// item returns the instruction or string that addr is in, or else its one byte.
func (b *binary) item(addr uint64) (program.Range, error) {
	single := program.Range{Start: addr, End: addr + 1}
	fn, err := b.containing(addr)
	if err != nil {
		return single, err
	}
	if fn != nil {
		lines, err := b.Engine.Instructions(b.ctx, fn, nil)
		for _, line := range lines {
			if r := (program.Range{Start: line.Addr, End: line.Addr + uint64(len(line.Bytes))}); r.Contains(addr) {
				return r, nil
			}
		}
		return single, err
	}
	a, err := b.analysis()
	if err != nil {
		return single, err
	}
	for _, at := range []uint64{addr, addr - 1, addr - 2} { // addr may be in a terminator
		if s := a.StringContaining(at); s != nil && stored(s).Contains(addr) {
			return stored(s), nil
		}
	}
	return single, nil
}

func stored(s *program.String) program.Range {
	r := program.Range{Start: s.Addr, End: s.Addr + uint64(s.Size)}
	if s.Terminated {
		if r.End++; s.Encoding == program.UTF16 {
			r.End++
		}
	}
	return r
}

func stepping(forward bool) define.Func[CursorArguments, tool.Address] {
	return onBinary(func(b *binary, in CursorArguments) (tool.Address, error) {
		addr, err := b.address("address", in.Address)
		if err != nil {
			return 0, err
		}
		here, err := b.item(addr)
		to := here.End
		if !forward && err == nil {
			here, err = b.item(here.Start - 1)
			to = here.Start
		}
		if err == nil && !b.Image.Mapped(to) {
			err = tool.BadArgument("address", "list_segments gives the ranges.", "%#x is at the edge of its segment", addr)
		}
		return tool.Address(to), err
	})
}

func nextAddress() *define.Tool {
	return define.Evidence(tool.Spec{Name: "next_address", Needs: tool.NeedsCode,
		Description: "Give the address of the next instruction, string or byte. The cursor stays."}, stepping(true))
}

func prevAddress() *define.Tool {
	return define.Evidence(tool.Spec{Name: "prev_address", Needs: tool.NeedsCode,
		Description: "Give the address of the previous instruction, string or byte. The cursor stays."}, stepping(false))
}

// Navigation is the result of get_navigation_context.
type Navigation struct {
	Document  string       `json:"document"`
	Address   tool.Address `json:"address"`
	Procedure *string      `json:"procedure"`
}

func getNavigationContext() *define.Tool {
	return define.Result(tool.Spec{Name: "get_navigation_context", Needs: tool.NeedsImage, Description: "Give the document, the cursor and the function it is in, together."},
		onBinary(func(b *binary, _ Document) (Navigation, error) {
			addr := b.Cursor.Load()
			procedure, err := b.procedureAround(addr)
			return Navigation{b.Name(), tool.Address(addr), procedure}, err
		}))
}

// Facet is one fact about an address, or why it cannot be had.
type Facet[T any] struct {
	State string `json:"state" enum:"available,unavailable"`
	*Known[T]
	Reason      string `json:"reason,omitzero"`
	Remediation string `json:"remediation,omitzero"`
}

// Known is the value of a facet that is available.
type Known[T any] struct {
	Value T `json:"value"`
}

func available[T any](value T) Facet[T] { return Facet[T]{State: "available", Known: &Known[T]{value}} }

// AddressContext is the result of inspect_address_context.
type AddressContext struct {
	Address       tool.Address      `json:"address"`
	Document      string            `json:"document"`
	Section       *string           `json:"section"`
	Name          Facet[*string]    `json:"name"`
	Procedure     Facet[*Procedure] `json:"procedure"`
	Comment       Facet[*string]    `json:"comment"`
	InlineComment Facet[*string]    `json:"inline_comment"`
	Bookmarks     Facet[[]Bookmark] `json:"bookmarks"`
}

func inspectAddressContext() *define.Tool {
	return define.Result(tool.Spec{
		Name: "inspect_address_context", Needs: tool.NeedsImage,
		Description: "Give what is known of one address: its section, name, function, comments and bookmark.",
	}, onBinary(func(b *binary, in AddressArguments) (*AddressContext, error) {
		addr, err := b.address("address", in.Address)
		if err != nil {
			return nil, err
		}
		name, err := b.settledName(addr)
		if err != nil {
			return nil, err
		}
		above, _ := b.notes.At(store.Comment, addr)
		beside, _ := b.notes.At(store.InlineComment, addr)
		result := &AddressContext{
			Address: tool.Address(addr), Document: b.Name(), Name: available(tool.Optional(name)), Procedure: available[*Procedure](nil),
			Comment: available(tool.Optional(above)), InlineComment: available(tool.Optional(beside)), Bookmarks: available([]Bookmark{}),
		}
		if section := b.Image.SectionAt(addr); section != nil {
			result.Section = &section.Name
		}
		if label, marked := b.notes.At(store.Bookmark, addr); marked {
			result.Bookmarks.Value = []Bookmark{{tool.Address(addr), tool.Optional(label)}}
		}
		fn, err := b.containing(addr)
		if fn != nil {
			result.Procedure.Value = b.procedure(&fn.Summary)
		} else if b.Binding.Limitation != "" {
			result.Procedure = Facet[*Procedure]{State: "unavailable", Reason: b.Binding.Limitation, Remediation: "Use read_bytes at this address."}
		}
		return result, err
	}))
}
