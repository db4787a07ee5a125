package native

import (
	"cmp"
	"fmt"
	"strings"

	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/native/program"
	"rea/internal/store"
	"rea/internal/tool"
)

// DetailedProcedureArguments name one function, for a tool that can summarise.
type DetailedProcedureArguments struct {
	ProcedureArguments
	define.Detail
}

func procedureAddress() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "procedure_address", Needs: tool.NeedsCode,
		Description: "Give the entry address of a function.",
	}, onBinary(func(b *binary, in DetailedProcedureArguments) (tool.Address, error) {
		fn, err := b.function("procedure", in.Procedure)
		if err != nil {
			return 0, err
		}
		return tool.Address(fn.Entry), nil
	}))
}

// ContainingArguments are the arguments of resolve_containing_procedure.
type ContainingArguments struct {
	AddressArguments
	define.Detail
}

// Containing is the result of resolve_containing_procedure.
type Containing struct {
	QueryAddress tool.Address `json:"query_address"`
	Found        bool         `json:"found"`
	Procedure    *Procedure   `json:"procedure"`
	Reason       string       `json:"reason,omitzero" enum:"outside_segments,not_in_procedure"`
}

func resolveContainingProcedure() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "resolve_containing_procedure", Needs: tool.NeedsCode, Core: true,
		Description: "Find the function that an address is in, such as one from a crash.",
	}, onBinary(func(b *binary, in ContainingArguments) (*Containing, error) {
		addr, err := b.locate("address", in.Address)
		if err != nil {
			return nil, err
		}
		b.call.Locate(evidence.AtAddress(addr))
		result := &Containing{QueryAddress: tool.Address(addr), Reason: "outside_segments"}
		if !b.Image.Mapped(addr) {
			return result, nil
		}
		fn, err := b.containing(addr)
		if result.Reason = "not_in_procedure"; fn != nil {
			result.Found, result.Procedure, result.Reason = true, b.procedure(&fn.Summary), ""
		}
		return result, err
	}))
}

// ProcedureInfo is the result of procedure_info.
type ProcedureInfo struct {
	Name             string         `json:"name"`
	Entrypoint       tool.Address   `json:"entrypoint"`
	BasicBlockCount  int            `json:"basicblock_count"`
	InstructionCount int            `json:"instruction_count"`
	Length           uint64         `json:"length"`
	Classification   Classification `json:"classification"`
	Body             Body           `json:"body"`
	Prototype
}

func procedureInfo() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "procedure_info", Needs: tool.NeedsCode, Core: true,
		Description: "Describe a function briefly: its signature, locals, size, blocks and ranges.",
	}, onBinary(func(b *binary, in ProcedureArguments) (*ProcedureInfo, error) {
		fn, err := b.function("procedure", in.Procedure)
		if err != nil {
			return nil, err
		}
		code, err := b.decompileIfAble(fn)
		p := b.procedure(&fn.Summary)
		return &ProcedureInfo{p.Name, p.Address, len(fn.Blocks), fn.Instructions, fn.Size(), p.Classification, p.Body, prototypeOf(code)}, err
	}))
}

// assembly returns a line for each instruction, as "address: instruction ; notes".
func (b *binary) assembly(fn *program.Function) ([]string, error) {
	lines, err := b.Engine.Instructions(b.ctx, fn, b.notes.Name)
	return tool.Each(lines, func(line program.Line) string {
		text := strings.TrimRight(fmt.Sprintf("%#x: %s %s", line.Addr, line.Text.Mnemonic, line.Text.Operands), " ")
		above, _ := b.notes.At(store.Comment, line.Addr)
		beside, _ := b.notes.At(store.InlineComment, line.Addr)
		for _, note := range []string{line.Note, above, beside} {
			if note != "" {
				text += " ; " + note
			}
		}
		return oneLine(text)
	}), err
}

// oneLine keeps a name or a comment from passing for a line of its own.
func oneLine(text string) string {
	if !strings.ContainsAny(text, "\r\n") {
		return text
	}
	return strings.NewReplacer("\r", `\r`, "\n", `\n`).Replace(text)
}

func procedureAssembly() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "procedure_assembly", Needs: tool.NeedsCode, Core: true,
		Description: "Give a function's assembly as text, with names, strings, switch cases and your comments. For a large one, read_function_instructions has pages.",
	}, onBinary(func(b *binary, in ProcedureArguments) (string, error) {
		fn, err := b.function("procedure", in.Procedure)
		if err != nil {
			return "", err
		}
		lines, err := b.assembly(fn)
		return b.firstLines(strings.Join(lines, "\n"), "read_function_instructions", 0), err
	}))
}

// InstructionsArguments are the arguments of read_function_instructions.
type InstructionsArguments struct {
	ProcedureArguments
	Offset int  `json:"offset,omitzero" min:"0" doc:"Index of the first instruction. Default 0."`
	Limit  *int `json:"limit,omitzero" min:"1" doc:"Most instructions to return. Default: all, or a page if the server keeps replies compact."`
	Tokens bool `json:"tokens,omitzero" doc:"Also give lines: each instruction's bytes, tokens and comments, and the basic blocks."`
}

// Instructions is the result of read_function_instructions.
type Instructions struct {
	Procedure    *Procedure    `json:"procedure"`
	Instructions []string      `json:"instructions"`
	Total        int           `json:"total"`
	NextOffset   *int          `json:"next_offset"`
	Limitations  []string      `json:"limitations"`
	Lines        []Instruction `json:"lines,omitempty"`
}

func readFunctionInstructions() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "read_function_instructions", Needs: tool.NeedsCode, Core: true,
		Description: "List a function's instructions, whole or in pages, without waiting for the rest of the program to be analysed.",
	}, onBinary(func(b *binary, in InstructionsArguments) (*Instructions, error) {
		fn, err := b.function("procedure", in.Procedure)
		if err != nil {
			return nil, err
		}
		lines, err := b.assembly(fn)
		page := tool.PageOf(tool.Paging{Offset: in.Offset, Limit: cmp.Or(in.Limit, new(len(lines)))}, lines)
		if b.call.Compact && tool.Size(page) > tool.DefaultPageBytes {
			page = tool.PageOf(tool.Paging{Offset: in.Offset}, lines)
		}
		result := &Instructions{b.procedure(&fn.Summary), page.Items, page.Total, page.NextOffset, fn.Limitations, nil}
		if in.Tokens && err == nil {
			result.Lines, err = b.instructions(fn, in.Offset, len(page.Items))
		}
		return result, err
	}))
}
