package native

import (
	"rea/internal/catalog/define"
	"rea/internal/native/program"
	"rea/internal/textdiff"
	"rea/internal/tool"
)

// Prototype is a function's signature and variables.
type Prototype struct {
	Signature *string  `json:"signature"`
	Locals    []string `json:"locals"`
}

type decompiled struct{ Text string }

func prototypeOf(*decompiled) Prototype { return Prototype{} }

const noDecompiler = "pseudocode is unavailable: this engine has no decompiler"

func (b *binary) decompileIfAble(*program.Function) (*decompiled, error) {
	b.call.Limits(noDecompiler)
	return nil, nil
}

func procedurePseudoCode() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "procedure_pseudo_code", Needs: tool.NeedsCode, Core: true,
		Description: "Decompile a function to C.",
	}, onBinary(func(b *binary, in ProcedureArguments) (*string, error) {
		_, err := b.function("procedure", in.Procedure)
		b.call.Limits(noDecompiler)
		return nil, err
	}))
}

func batchDecompile() *define.Tool {
	return define.Evidence(tool.Spec{
		Name: "batch_decompile", Needs: tool.NeedsCode,
		Description: "Decompile several functions.",
	}, onBinary(func(*binary, struct{}) (*string, error) {
		return nil, tool.Errorf(tool.CapabilityUnavailable, "Use procedure_assembly.", noDecompiler)
	}))
}

func (b *binary) pseudocodeLines(uint64, func(uint64) (uint64, bool)) ([]textdiff.Line, error) {
	return nil, nil
}
