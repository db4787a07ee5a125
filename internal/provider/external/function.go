package external

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"strconv"
	"strings"

	"rea/internal/native/isa"
	"rea/internal/native/program"
	"rea/internal/tool"
)

const (
	maxInstructionBytes = 64
	maxNotedString      = 120
)

// body returns the instructions and the blocks of fn, each in address order.
func (e *Engine) body(ctx context.Context, fn *program.Summary) (instructions, blocks []row, err error) {
	rows, err := e.ask(ctx, "function", fn.Entry, func(r *row) error {
		switch {
		case r.Row != "instruction" && r.Row != "block":
			return unexpected(r)
		case r.Size == 0 || r.At+r.Size < r.At || r.Row == "instruction" && r.Size > maxInstructionBytes:
			return unreadablef("the %s at %#x has %d bytes", r.Row, r.At, r.Size)
		}
		return nil
	})
	for _, r := range rows {
		if r.Row == "block" {
			blocks = append(blocks, r)
		} else {
			instructions = append(instructions, r)
		}
	}
	byAddress := func(x, y row) int { return cmp.Compare(x.At, y.At) }
	slices.SortFunc(instructions, byAddress)
	slices.SortFunc(blocks, byAddress)
	return instructions, blocks, err
}

// Function implements provider.Engine.
func (e *Engine) Function(ctx context.Context, addr uint64) (*program.Function, error) {
	a, err := e.Analyze(ctx, nil)
	if err != nil {
		return nil, err
	}
	summary := a.Containing(addr)
	if summary == nil {
		return nil, program.ErrNoFunction
	}
	instructions, blocks, err := e.body(ctx, summary)
	if err != nil {
		return nil, err
	}
	fn := &program.Function{Summary: *summary, Refs: outgoing(a, summary)}
	fn.Instructions = len(instructions)
	for _, in := range instructions {
		if in.Kind == "call" && !slices.ContainsFunc(refsAt(a, in.At), func(ref program.Ref) bool { return ref.Kind.IsCall() }) {
			fn.UnresolvedCalls = append(fn.UnresolvedCalls, in.At)
		}
	}
	for _, b := range blocks {
		fn.Blocks = append(fn.Blocks, block(a, summary, b, closing(instructions, b)))
	}
	return fn, nil
}

func refsAt(a *program.Analysis, addr uint64) []program.Ref {
	return a.RefsFrom(program.Range{Start: addr, End: addr + 1})
}

// outgoing returns the references from fn, without the jumps within it.
func outgoing(a *program.Analysis, fn *program.Summary) (refs []program.Ref) {
	for _, r := range fn.Ranges {
		for _, ref := range a.RefsFrom(r) {
			if ref.Kind != program.RefJump || !fn.Contains(ref.To) {
				refs = append(refs, ref)
			}
		}
	}
	slices.SortStableFunc(refs, func(x, y program.Ref) int { return cmp.Compare(x.From, y.From) })
	return refs
}

// closing returns the instruction that decides how b ends: its last, unless that is in a delay slot.
func closing(instructions []row, b row) row {
	end := sort.Search(len(instructions), func(i int) bool { return instructions[i].At >= b.At+b.Size })
	for i := end - 1; i >= 0 && instructions[i].At >= b.At; i-- {
		if instructions[i].Kind != "delay" {
			return instructions[i]
		}
	}
	return row{At: b.At}
}

func block(a *program.Analysis, fn *program.Summary, r, last row) program.Block {
	b := program.Block{Start: r.At, End: r.At + r.Size, Last: last.At}
	b.Successors = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(r.To))), func(to uint64) bool { return !fn.Contains(to) })
	if i := slices.Index(b.Successors, b.End); i > 0 { // the side that is not taken comes first
		b.Successors = slices.Insert(slices.Delete(b.Successors, i, i+1), 0, b.End)
	}
	for _, ref := range refsAt(a, last.At) {
		if ref.Kind == program.RefTailCall {
			b.TailCall = ref.To
		}
	}
	switch n := len(b.Successors); {
	case last.Kind == "branch" || last.Kind == "return" && n > 0:
		b.Exit = program.ExitBranch
	case last.Kind == "return":
		b.Exit = program.ExitReturn
	case last.Kind == "jump" && n > 1:
		b.Exit = program.ExitSwitch
	case last.Kind == "jump" && n == 1:
		b.Exit = program.ExitJump
	case b.TailCall != 0:
		b.Exit = program.ExitTailCall
	case last.Kind == "jump":
		b.Exit = program.ExitUnresolved
	case n > 0:
		b.Exit = program.ExitFallThrough
	case last.Kind == "call":
		b.Exit = program.ExitNoReturnCall
	default:
		b.Exit = program.ExitTrap
	}
	return b
}

// Instructions implements provider.Engine.
func (e *Engine) Instructions(ctx context.Context, fn *program.Function, names func(uint64) string) ([]program.Line, error) {
	a, err := e.Analyze(ctx, nil)
	if err != nil {
		return nil, err
	}
	instructions, _, err := e.body(ctx, &fn.Summary)
	if err != nil {
		return nil, err
	}
	if names == nil {
		names = func(uint64) string { return "" }
	}
	lines := make([]program.Line, len(instructions))
	for i, in := range instructions {
		data := e.img.Bytes(in.At)
		mnemonic, operands, _ := strings.Cut(strings.TrimSpace(in.Text), " ")
		lines[i] = program.Line{Addr: in.At, Bytes: data[:min(uint64(len(data)), in.Size)], Text: isa.Text{Mnemonic: mnemonic, Operands: strings.TrimSpace(operands)}}
		e.label(&lines[i], refsAt(a, in.At), &fn.Summary, names)
	}
	return lines, nil
}

// maxLabels bounds the references that are named on one line.
const maxLabels = 8

// label puts names in place of the addresses that an instruction refers to.
// Strings, and names whose address the operands do not show, go in its note.
func (e *Engine) label(line *program.Line, refs []program.Ref, fn *program.Summary, names func(uint64) string) {
	var notes []string
	for _, ref := range refs[:min(len(refs), maxLabels)] {
		name, local := names(ref.To), ref.Kind == program.RefJump && fn.Contains(ref.To)
		if s, ok := e.StringFor(ref); ok {
			notes = append(notes, strconv.Quote(tool.Shorten(s.Text, maxNotedString)))
		} else if name == "" && !local {
			name = e.NameAt(ref.To)
		}
		if name == "" {
			continue
		}
		if operands, shown := replaceAddress(line.Text.Operands, ref.To, name); shown {
			line.Text.Operands = operands
		} else if !strings.Contains(line.Text.Operands, name) && !slices.Contains(notes, name) {
			notes = append(notes, name)
		}
	}
	line.Note = strings.Join(notes, ", ")
}

// replaceAddress replaces the last number in text that is addr.
func replaceAddress(text string, addr uint64, name string) (string, bool) {
	for end := len(text); ; {
		start := strings.LastIndex(text[:end], "0x")
		if start < 0 {
			return text, false
		}
		stop := start + wordLength(text[start:])
		if n, ok := tool.ParseAddress(text[start:stop]); ok && n == addr {
			return text[:start] + name + text[stop:], true
		}
		end = start
	}
}
