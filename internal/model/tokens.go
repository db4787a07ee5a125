package model

// What a chat template adds around a message or a tool, and to introduce the tools.
const perMessage, perTool, perToolList = 8, 12, 90

// Tokens estimates the length of text, without the model's tokenizer. It counts
// as such tokenizers split: a word in pieces, every digit alone, and signs in pairs.
// So an address or a hash costs several times what prose of its length does.
func Tokens(text string) int {
	const letter, sign, blank, other = 0, 1, 2, 3
	tokens, kind, run := 0, other, 0
	for i := range len(text) {
		now, piece := other, 1
		switch b := text[i]; {
		case b|0x20 >= 'a' && b|0x20 <= 'z':
			now, piece = letter, 6
		case b == ' ':
			now, piece = blank, 8
		case b >= 0x80 && b < 0xc0:
			continue // the rest of a character
		case b >= 0xe0:
			tokens++
		case b < '0' || b > '9' && b < 0x80:
			now, piece = sign, 2
		}
		if run++; now != kind {
			kind, run = now, 0
		}
		if now == blank && run%piece == 1 || now != blank && run%piece == 0 { // one space joins the next word
			tokens++
		}
	}
	return tokens
}

// Tokens estimates what the message takes of a context.
func (m Message) Tokens() int {
	n := perMessage + Tokens(m.Text)
	for _, call := range m.Calls {
		n += perTool + Tokens(call.Name) + Tokens(call.Arguments)
	}
	return n
}

// Tokens estimates what the tool takes of a context.
func (t Tool) Tokens() int {
	return perTool + Tokens(t.Name) + Tokens(t.Description) + Tokens(string(t.Parameters))
}

// Tokens estimates what the request takes of a context, its tools included.
func (r Request) Tokens() (n int) {
	for _, m := range r.Messages {
		n += m.Tokens()
	}
	for _, t := range r.Tools {
		n += t.Tokens()
	}
	if len(r.Tools) > 0 {
		n += perToolList
	}
	return n
}
