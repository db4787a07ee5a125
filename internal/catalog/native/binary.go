package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/native/program"
	"rea/internal/session"
	"rea/internal/tool"
)

// Document is embedded in the arguments of the tools that accept a document's name.
type Document struct {
	Document string `json:"document,omitzero" doc:"The open document's name. There is only one, so leave it out."`
}

func (d Document) document() string { return d.Document }

// binary is the open target as one call sees it, with the analyst's names laid over the engine's.
type binary struct {
	*session.Target
	ctx   context.Context
	call  *define.Call
	notes *session.Notes
}

// onBinary gives run the open binary.
func onBinary[In, Out any](run func(b *binary, in In) (Out, error)) define.Func[In, Out] {
	return func(ctx context.Context, call *define.Call, in In) (out Out, err error) {
		target := call.Target
		if named, ok := any(in).(interface{ document() string }); ok {
			if name := named.document(); name != "" && name != target.Name() && name != target.Path {
				return out, tool.BadArgument("document", "Leave document out, or open that file with open_binary.", "the open document is %q, not %.200q", target.Name(), name)
			}
		}
		b, err := viewOf(ctx, call, target)
		if err != nil {
			return out, err
		}
		call.Limits(b.oddities()...)
		return run(b, in)
	}
}

// listedOddities bounds the loader's diagnostics that every answer repeats.
const listedOddities = 8

// oddities says what was cut off, ignored or chosen when the file was loaded,
// so that an empty answer about a damaged file is not taken for the whole truth.
func (b *binary) oddities() []string {
	all := b.Image.Diagnostics
	if len(all) <= listedOddities {
		return all
	}
	return append(all[:listedOddities:listedOddities], "more is odd about the file; inspect_binary_layout lists it all")
}

func viewOf(ctx context.Context, call *define.Call, target *session.Target) (*binary, error) {
	notes, err := target.Notes(ctx)
	return &binary{target, ctx, call, notes}, err
}

// analysis waits for the tables of the whole program.
func (b *binary) analysis() (*program.Analysis, error) {
	a, err := b.Engine.Analyze(b.ctx, tool.Counter(b.ctx))
	if err == nil {
		b.call.Limits(a.Limitations...)
	}
	return a, err
}

// name returns what addr is called, or "".
func (b *binary) name(addr uint64) string {
	if name := b.notes.Name(addr); name != "" {
		return name
	}
	return b.Engine.NameAt(addr)
}

// procedureName is name for an address that is known to be called.
func (b *binary) procedureName(addr uint64) string {
	return cmp.Or(b.name(addr), fmt.Sprintf("sub_%x", addr))
}

func (b *binary) lookup(name string) []uint64 {
	if given := b.notes.Lookup(name); len(given) > 0 {
		return given
	}
	if found := b.Engine.Lookup(name); len(found) > 0 {
		return found
	}
	return b.lookupInC(name)
}

// locate reads an argument that is an address or a name. When it is empty, it is the cursor.
func (b *binary) locate(argument, text string) (uint64, error) {
	if text == "" {
		return b.Cursor.Load(), nil
	}
	text = strings.TrimSpace(text)
	if addr, ok := tool.ParseAddress(text); ok {
		return addr, nil
	}
	if len(b.notes.Lookup(text)) == 0 {
		if err := b.Engine.Start(b.ctx); err != nil {
			return 0, err
		}
	}
	found := b.lookup(text)
	switch len(found) {
	case 1:
		return found[0], nil
	case 0:
		remedy := "Find the name with search_procedures or list_names, or give an address such as " + tool.Address(b.Cursor.Load()).String() + "."
		if _, bare := tool.ParseAddress("0x" + text); bare {
			remedy = "If it is an address, write it as 0x" + text + "."
		}
		return 0, tool.BadArgument(argument, remedy, "nothing in %s is called %.200q, and it is not an address", b.Name(), text)
	}
	var choices []string
	for _, addr := range found[:min(len(found), 12)] {
		choices = append(choices, tool.Address(addr).String())
	}
	return 0, tool.BadArgument(argument, "Give one of their addresses: "+strings.Join(choices, ", ")+".", "%d things are called %.200q", len(found), text)
}

// address is locate for a place that must be in the image. It is recorded in the Evidence.
func (b *binary) address(argument, text string) (uint64, error) {
	addr, err := b.locate(argument, text)
	if err != nil {
		return 0, err
	}
	if !b.Image.Mapped(addr) {
		return 0, tool.BadArgument(argument, fmt.Sprintf("list_segments gives the ranges. Addresses are those of the file at its base, %#x.", b.Image.Base),
			"%#x is outside every segment of %s", addr, b.Name())
	}
	b.call.Locate(evidence.AtAddress(addr))
	return addr, nil
}

// function reads an argument that names a function, or an address within one.
func (b *binary) function(argument, text string) (*program.Function, error) {
	addr, err := b.address(argument, text)
	if err != nil {
		return nil, err
	}
	fn, err := b.Engine.Function(b.ctx, addr)
	if errors.Is(err, program.ErrNoFunction) {
		return nil, tool.BadArgument(argument, "Use xrefs to see what refers to it, or read_data or read_bytes to read it.", "%s is not in a function", b.place(addr))
	}
	if err == nil {
		b.call.Limits(fn.Limitations...)
	}
	return fn, err
}

// containing returns the function around addr, or nil if there is none or code cannot be read.
func (b *binary) containing(addr uint64) (*program.Function, error) {
	fn, err := b.Engine.Function(b.ctx, addr)
	if errors.Is(err, program.ErrNoFunction) || errors.Is(err, program.ErrNoDecoder) {
		return nil, nil
	}
	return fn, err
}

// place words an address for a message.
func (b *binary) place(addr uint64) string {
	if name := b.name(addr); name != "" {
		return fmt.Sprintf("%#x (%.200s)", addr, name)
	}
	return fmt.Sprintf("%#x", addr)
}

// ProcedureArguments name one function.
type ProcedureArguments struct {
	Procedure string `json:"procedure" min:"1" example:"main" doc:"A function's name, or any address within it."`
	Document
}

// AddressArguments name one place.
type AddressArguments struct {
	Address string `json:"address" min:"1" example:"0x401000" doc:"An address, or a name."`
	Document
}

// CursorArguments name one place, which is the cursor unless given.
type CursorArguments struct {
	Address string `json:"address,omitzero" doc:"An address, or a name. Default: the current address."`
	Document
}
