package native

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/native/decompile"
	"rea/internal/native/program"
	"rea/internal/provider"
	"rea/internal/provider/builtin"
	"rea/internal/tool"
)

// Prototype is a function's signature and variables. The signature is null when it could not be decompiled.
type Prototype struct {
	Signature  *string    `json:"signature"`
	Parameters []Variable `json:"parameters"`
	Locals     []Variable `json:"locals"`
}

// Variable is a parameter or a local.
type Variable struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Storage string `json:"storage,omitzero"`
}

func prototypeOf(code *decompile.Result) Prototype {
	if code == nil {
		return Prototype{}
	}
	variable := func(v decompile.Variable) Variable { return Variable{v.Name, v.Type, v.Storage} }
	return Prototype{&code.Signature, tool.Each(code.Params, variable), tool.Each(code.Locals, variable)}
}

// translate decompiles the function at entry. It records nothing, so it may run in parallel.
func (b *binary) translate(entry uint64) (*decompile.Result, error) {
	code, err := b.Engine.Decompile(b.ctx, entry, b.notes.ForDecompiler())
	if _, typed := errors.AsType[*tool.Error](err); err == nil || typed || b.ctx.Err() != nil {
		return code, err
	}
	kind := tool.ExecutionFailure
	if errors.Is(err, decompile.ErrTooComplex) {
		kind = tool.ResourceConstraint
	}
	return nil, tool.Errorf(kind, "Read it with procedure_assembly.", "%s could not be decompiled: %v", b.place(entry), err)
}

// decompile reads an argument that names a function, and decompiles it.
func (b *binary) decompile(procedure string) (*program.Function, *decompile.Result, error) {
	fn, err := b.function("procedure", procedure)
	if err != nil {
		return nil, nil, err
	}
	code, err := b.translate(fn.Entry)
	if err != nil {
		return nil, nil, err
	}
	b.call.Limits(code.Limitations...)
	b.call.Record.Confidence = evidence.Derived
	return fn, code, nil
}

// decompileIfAble makes a failure to decompile a limitation, for answers that have more than C.
func (b *binary) decompileIfAble(fn *program.Function) (*decompile.Result, error) {
	code, err := b.translate(fn.Entry)
	if err != nil {
		b.call.Limit("pseudocode is unavailable: %v", err)
		return nil, b.ctx.Err()
	}
	b.call.Limits(code.Limitations...)
	return code, nil
}

// onlyBuiltin refuses what needs more of a decompiler than its text.
func (b *binary) onlyBuiltin(what string) error {
	if id := b.Binding.Provider.ID; id != provider.Builtin {
		return tool.Errorf(tool.CapabilityUnavailable, "Open the binary with provider_id builtin.", "%s is not offered by the provider %s", what, id).
			With(tool.NotOfferedDetails{ProviderID: id, Operation: b.call.Record.Operation, Reason: define.TargetUnsupported})
	}
	return nil
}

// PseudocodeArguments are the arguments of procedure_pseudo_code.
type PseudocodeArguments struct {
	ProcedureArguments
	Format string `json:"format,omitzero" enum:"pseudocode,c" default:"pseudocode" doc:"c gives a whole file that gcc compiles: the same function, with the types, data and helpers it needs."`
}

func procedurePseudoCode() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "procedure_pseudo_code", Needs: tool.NeedsCode, Core: true,
		Description: "Decompile a function to C, with your names, types and comments. For a large one, read_function_pseudocode has pages.",
	}, onBinary(func(b *binary, in PseudocodeArguments) (string, error) {
		_, code, err := b.decompile(in.Procedure)
		switch {
		case err != nil:
			return "", err
		case in.Format != "c":
			return b.firstLines(code.Text, "read_function_pseudocode", 0), nil
		}
		if err := b.onlyBuiltin("a file that compiles"); err != nil {
			return "", err
		}
		return code.SourceContext(b.ctx)
	}))
}

// LinesArguments are the arguments of read_function_pseudocode.
type LinesArguments struct {
	ProcedureArguments
	Tokens bool `json:"tokens,omitzero" default:"false" doc:"Also give each line's tokens, for highlighting and following names."`
	tool.Paging
}

// Listing is a page of a function's pseudocode.
type Listing struct {
	Procedure  Named  `json:"procedure"`
	Structures string `json:"structures,omitzero" doc:"The structures that were recovered from how it uses its pointers."`
	tool.Page[Line]
}

// Line is a line of pseudocode, and the instructions that it comes from.
type Line struct {
	Text      string         `json:"text"`
	Addresses []tool.Address `json:"addresses,omitempty"`
	Tokens    []Token        `json:"tokens,omitempty"`
}

// Token is a part of a line, from one byte of its UTF-8 up to another.
type Token struct {
	Start  int          `json:"start"`
	End    int          `json:"end"`
	Kind   string       `json:"kind"`
	Target tool.Address `json:"target,omitzero"`
}

// listedStructures leaves room for a default page beside them.
const listedStructures = 4 << 10

func readFunctionPseudocode() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "read_function_pseudocode", Needs: tool.NeedsCode,
		Description: "Give a function's pseudocode in pages of lines, each with the addresses of its instructions.",
	}, onBinary(func(b *binary, in LinesArguments) (*Listing, error) {
		fn, code, err := b.decompile(in.Procedure)
		if err != nil {
			return nil, err
		}
		listing := &Listing{Procedure: b.named(fn.Entry), Structures: code.Structs}
		if in.Limit == nil && len(code.Structs) > listedStructures {
			listing.Structures = tool.Shorten(code.Structs, listedStructures)
			b.call.Limit("the structures are cut short; set a limit to get them whole")
		}
		listing.Page = tool.Paginate(in.Paging, len(code.Lines), func(i int) Line {
			line := Line{Text: code.Lines[i].Text, Addresses: addresses(code.Lines[i].Addresses)}
			if in.Tokens {
				line.Tokens = tool.Each(code.Lines[i].Tokens, func(t decompile.Token) Token { return Token{t.Start, t.End, string(t.Kind), tool.Address(t.Target)} })
			}
			return line
		})
		return listing, nil
	}))
}

// BatchArguments are the arguments of batch_decompile.
type BatchArguments struct {
	Addresses []string `json:"addresses,omitzero" default:"[]" example:"[\"main\",\"0x401000\"]" doc:"The functions, by address or name."`
	define.Detail
}

// Batch is the result of batch_decompile, in the order asked.
type Batch struct {
	Items     []BatchItem `json:"items"`
	Total     int         `json:"total"`
	Succeeded int         `json:"succeeded"`
	Failed    int         `json:"failed"`
}

// BatchItem is one function's pseudocode, or why there is none.
type BatchItem struct {
	Address     string         `json:"address"`
	Procedure   BatchProcedure `json:"procedure"`
	Status      string         `json:"status" enum:"ok,error"`
	Pseudocode  string         `json:"pseudocode,omitzero"`
	Limitations []string       `json:"limitations,omitempty"`
	Error       *tool.Error    `json:"error,omitzero"`
}

// BatchProcedure is the function that an item's address was taken for.
type BatchProcedure struct {
	Status string `json:"status" enum:"resolved,unresolved"`
	*Named
}

func batchDecompile() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "batch_decompile", Needs: tool.NeedsCode, Core: true,
		Description: "Decompile several functions in parallel. One that fails does not stop the others.",
	}, onBinary(func(b *binary, in BatchArguments) (*Batch, error) {
		batch := &Batch{Items: make([]BatchItem, len(in.Addresses)), Total: len(in.Addresses)}
		if engine, ok := b.Engine.(*builtin.Engine); ok {
			b.inParallel("reading functions", batch.Total, func(i int) {
				if entry, ok := tool.ParseAddress(in.Addresses[i]); ok {
					engine.Prepare(b.ctx, entry, b.notes.ForDecompiler())
				}
			})
		}
		var failed atomic.Int64
		b.inParallel("decompiling", batch.Total, func(i int) {
			if batch.Items[i] = b.batchItem(in.Addresses[i]); batch.Items[i].Error != nil {
				failed.Add(1)
			}
		})
		batch.Failed = int(failed.Load())
		batch.Succeeded = batch.Total - batch.Failed
		b.call.Record.Confidence = evidence.Derived
		return batch, b.ctx.Err()
	}))
}

// inParallel runs total tasks on every core, until the call is cancelled.
func (b *binary) inParallel(phase string, total int, task func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(total, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < total && b.ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				tool.Report(b.ctx, "%s: %d of %d", phase, i, total)
				task(i)
			}
		})
	}
	workers.Wait()
}

func (b *binary) batchItem(text string) (item BatchItem) {
	item = BatchItem{Address: text, Procedure: BatchProcedure{Status: "unresolved"}, Status: "error"}
	defer func() {
		if cause := recover(); cause != nil {
			item.Error = tool.AsError(fmt.Errorf("decompiling failed unexpectedly: %v", cause))
		}
	}()
	alone := *b
	alone.call = new(define.Call) // takes what is recorded of this function
	fn, code, err := alone.decompile(text)
	if err != nil {
		if fn, _ = alone.function("addresses", text); fn != nil {
			item.Procedure = BatchProcedure{"resolved", new(b.named(fn.Entry))}
		}
		item.Error = tool.AsError(err)
		return item
	}
	item.Procedure = BatchProcedure{"resolved", new(b.named(fn.Entry))}
	item.Status, item.Pseudocode, item.Limitations = "ok", code.Text, alone.call.Record.Limitations
	return item
}
