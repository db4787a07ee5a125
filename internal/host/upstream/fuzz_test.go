package upstream

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// FuzzEvents requires the same events however the stream is cut into reads.
func FuzzEvents(f *testing.F) {
	f.Add("id: 1\r\nretry: 99999999\r\nevent: message\r\ndata: {\r\ndata:}\r\n\r\n: keep-alive\n\ndata\n\ndata: cut")
	f.Add("data: " + strings.Repeat("é", 9000) + "\n\nid\n")
	f.Fuzz(func(t *testing.T, stream string) {
		read := func(r io.Reader) (all []string) {
			var e events
			_ = e.read(r, func(data []byte) bool {
				all = append(all, string(data))
				return true
			})
			if e.retry < 0 || e.retry > maxReopenDelay {
				t.Errorf("it would wait %v", e.retry)
			}
			return append(all, e.lastID)
		}
		if whole, bytewise := read(strings.NewReader(stream)), read(iotest.OneByteReader(strings.NewReader(stream))); !slices.Equal(whole, bytewise) {
			t.Errorf("read at once: %q; by bytes: %q", whole, bytewise)
		}
	})
}
