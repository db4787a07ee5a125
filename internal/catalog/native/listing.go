package native

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rea/internal/native/decompile/syntax"
	"rea/internal/native/program"
	"rea/internal/store"
	"rea/internal/tool"
)

// Instruction is a line of assembly in its parts.
type Instruction struct {
	Address       tool.Address `json:"address"`
	BytesHex      string       `json:"bytes_hex"`
	Text          string       `json:"text"`
	Tokens        []Token      `json:"tokens"`
	Comment       string       `json:"comment,omitzero"`
	InlineComment string       `json:"inline_comment,omitzero"`
	Block         *Block       `json:"block,omitzero" doc:"The basic block that starts here. A branch's successors are the next instruction and its target."`
}

// mnemonicWidth is the column at which operands start.
const mnemonicWidth = 8

// instructions returns count lines of a function from offset, in their parts.
func (b *binary) instructions(fn *program.Function, offset, count int) ([]Instruction, error) {
	lines, err := b.Engine.Instructions(b.ctx, fn, b.notes.Name)
	if err != nil || offset >= len(lines) {
		return nil, err
	}
	refs, blocks := map[uint64][]program.Ref{}, map[uint64]*Block{}
	for _, ref := range fn.Refs {
		refs[ref.From] = append(refs[ref.From], ref)
	}
	for _, block := range fn.Blocks {
		blocks[block.Start] = new(blockOf(block))
		if block.Exit == program.ExitJump || block.Exit == program.ExitBranch {
			for _, to := range block.Successors {
				refs[block.Last] = append(refs[block.Last], program.Ref{From: block.Last, To: to, Kind: program.RefJump})
			}
		}
	}
	return tool.Each(lines[offset:min(len(lines), offset+count)], func(line program.Line) Instruction {
		row := Instruction{Address: tool.Address(line.Addr), BytesHex: hex.EncodeToString(line.Bytes), Block: blocks[line.Addr]}
		row.Text, row.Tokens = b.tokenize(line, refs[line.Addr])
		row.Comment, _ = b.notes.At(store.Comment, line.Addr)
		row.InlineComment, _ = b.notes.At(store.InlineComment, line.Addr)
		return row
	}), nil
}

func blockOf(block program.Block) Block {
	return Block{tool.Address(block.Start), tool.Address(block.End), addresses(block.Successors), block.Exit.String()}
}

// tokenize works from the printed text, so that it serves every architecture and every engine.
func (b *binary) tokenize(line program.Line, refs []program.Ref) (string, []Token) {
	text := strings.TrimRight(fmt.Sprintf("%-*s %s", mnemonicWidth-1, line.Text.Mnemonic, line.Text.Operands), " ")
	tokens := []Token{{End: len(line.Text.Mnemonic), Kind: string(syntax.KeywordToken)}}
	for at := len(line.Text.Mnemonic); at < len(text); {
		token := b.referenceAt(text, at, refs)
		if token.End == 0 {
			token = Token{Start: at, End: at + max(1, wordLength(text[at:]))}
			if text[at] >= '0' && text[at] <= '9' {
				token.Kind = string(syntax.NumberToken)
			}
		}
		if at = token.End; token.Kind != "" {
			tokens = append(tokens, token)
		}
	}
	if line.Note == "" {
		return text, tokens
	}
	text += "  ; " + line.Note
	note := Token{Start: len(text) - len(line.Note), End: len(text), Kind: string(syntax.CommentToken)}
	if i := slices.IndexFunc(refs, func(r program.Ref) bool { return r.Kind != program.RefJump }); i >= 0 {
		if named := b.referenceAt(text, note.Start, refs); named.End == note.End {
			note = named
		} else if strings.HasSuffix(strings.TrimSuffix(line.Note, "..."), `"`) {
			note.Kind, note.Target = string(syntax.StringToken), tool.Address(refs[i].To)
		}
	}
	return text, append(tokens, Token{Start: note.Start - len("; "), End: note.Start, Kind: string(syntax.CommentToken)}, note)
}

// referenceAt returns the token for the one of refs that is spelt at text[at:], if any is.
func (b *binary) referenceAt(text string, at int, refs []program.Ref) Token {
	rest := text[at:]
	for _, ref := range refs {
		spellings := []string{b.procedureName(ref.To), tool.Address(ref.To).String()}
		if _, digits, inside := strings.Cut(rest, "+0x"); inside {
			digits = digits[:wordLength(digits)]
			if offset, err := strconv.ParseUint(digits, 16, 64); err == nil && b.Engine.NameAt(ref.To-offset) != "" {
				spellings = append(spellings, b.Engine.NameAt(ref.To-offset)+"+0x"+digits)
			}
		}
		for _, spelling := range spellings {
			if after, found := strings.CutPrefix(rest, spelling); found && wordLength(after) == 0 {
				return Token{at, at + len(spelling), string(b.referenceKind(ref)), tool.Address(ref.To)}
			}
		}
	}
	return Token{}
}

func (b *binary) referenceKind(ref program.Ref) syntax.TokenKind {
	switch {
	case ref.Kind == program.RefJump:
		return syntax.LabelToken
	case ref.Kind.IsCall() || b.Image.IsCode(ref.To):
		return syntax.FunctionToken
	}
	return syntax.GlobalToken
}

// wordLength counts the bytes of the name or number that text starts with.
func wordLength(text string) int {
	return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
	}))
}
