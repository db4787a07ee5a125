package wire

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestLinesOfEverySize(t *testing.T) {
	var text strings.Builder
	for i, size := range []int{0, 1, readSize - 1, readSize, 3, 20 * readSize, 5, 7, 2 * readSize, 3 * readSize, 9} {
		text.WriteString(strings.Repeat(string(rune('a'+i)), size) + "\n")
	}
	text.WriteString("unfinished")
	for _, deliver := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
		r := Lines{Source: deliver(strings.NewReader(text.String()))}
		for want := range strings.Lines(text.String()) {
			if got, err := r.Next(); string(got) != want || errors.Is(err, io.EOF) != (want == "unfinished") {
				t.Fatalf("got %d bytes (%v), want %d", len(got), err, len(want))
			}
		}
		if r.loan != nil || r.own.Cap() > 8*readSize {
			t.Error("a large buffer was kept")
		}
	}
}
