package plist

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Head returns the values that fit in about size bytes, in the file's order, and
// a JSON pointer to the first that is left out. whole is set if there is none.
func (d *Document) Head(size int) (head jsontext.Value, next string, whole bool) {
	if len(d.JSON) <= size {
		return d.JSON, "", true
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(d.JSON))
	end, closers := 0, []byte("null")
	for {
		var err error
		closing := decoder.PeekKind() == '}' || decoder.PeekKind() == ']'
		if rest := bytes.TrimLeft(d.JSON[decoder.InputOffset():], ",:"); bytes.HasPrefix(rest, []byte(`{"$plist_type":`)) {
			err = decoder.SkipValue() // half of one would read as another value
		} else {
			_, err = decoder.ReadToken()
		}
		kind, tokens := decoder.StackIndex(decoder.StackDepth())
		if err != nil || decoder.InputOffset() > int64(size) && !closing {
			return slices.Concat(d.JSON[:end], closers), string(decoder.StackPointer()), false
		}
		if kind != '{' || tokens%2 == 0 { // a key is kept only with its value
			end, closers = int(decoder.InputOffset()), closersOf(decoder)
		}
		if end == len(d.JSON) {
			return d.JSON, "", true
		}
	}
}

// closersOf returns the brackets that end what the decoder is inside.
func closersOf(decoder *jsontext.Decoder) (closers []byte) {
	for depth := decoder.StackDepth(); depth > 0; depth-- {
		if kind, _ := decoder.StackIndex(depth); kind == '{' {
			closers = append(closers, '}')
		} else {
			closers = append(closers, ']')
		}
	}
	return closers
}
