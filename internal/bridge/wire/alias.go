package wire

import (
	"bytes"
	"crypto/rand"
	"strconv"
	"sync"
)

// aliasMark opens the string that stands for a number. No client can guess it.
var aliasMark = sync.OnceValue(func() string { return `"` + rand.Text() + ":" })

// Alias writes messages again with a string in place of each request ID that is
// a number but no 64-bit integer, such as 1.5 or 1e30. The MCP SDK would round
// it, and reply to a request that nobody made. Alias returns nil if there is
// none. [Unalias] restores the numbers in what the SDK writes.
func Alias(messages []Message, batch bool) []byte {
	odd := func(m *Message) Span {
		at := m.Cancels
		if m.IsRequest() {
			at = m.ID
		}
		if kind := m.kind(at); kind != '-' && kind-'0' > 9 {
			return Span{}
		} else if _, err := strconv.ParseInt(string(m.At(at)), 10, 64); err == nil {
			return Span{}
		}
		return at
	}
	needed := false
	for i := range messages {
		needed = needed || odd(&messages[i]).Present()
	}
	if !needed {
		return nil
	}
	var out bytes.Buffer
	for i := range messages {
		if batch {
			out.WriteByte("[,"[min(i, 1)])
		}
		m := &messages[i]
		m.WriteLine(&out, Edit{odd(m), aliasMark() + string(m.At(odd(m))) + `"`})
	}
	if batch {
		out.WriteByte(']')
	}
	return out.Bytes()
}

// Unalias returns JSON text with the numbers that [Alias] hid.
func Unalias(data []byte) []byte {
	var out []byte
	for {
		before, rest, found := bytes.Cut(data, []byte(aliasMark()))
		if !found && out == nil {
			return data
		} else if !found {
			return append(out, data...)
		}
		if bytes.HasSuffix(before, []byte(`\`)) { // quoted within a message
			out, data = append(append(out, before...), '"'), rest
			continue
		}
		number, after, _ := bytes.Cut(rest, []byte(`"`))
		out, data = append(append(out, before...), number...), after
	}
}
