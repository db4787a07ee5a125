package bytesearch

import (
	"context"
	"fmt"
	"slices"
	"testing"
)

func TestFind(t *testing.T) {
	data := []byte("\xaa\xaa\xaa\x01\xab\x02")
	for text, want := range map[string]string{
		"aaaa": "[0 1]", `\xAA\x01`: "[2]", "0xaa, ?, 0xab": "[2]", "a? 0?": "[2 4]", "?? aa": "[0 1]", "02 ??": "[]",
		"a": "error", "zz": "error", "??": "error", "": "error",
	} {
		got := "error"
		if p, err := Parse(text); err == nil {
			offsets, _, _ := p.Find(t.Context(), data, 0, 10)
			got = fmt.Sprint(offsets)
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("?? 6? 62", []byte("aabab"))
	f.Fuzz(func(t *testing.T, text string, data []byte) {
		p, err := Parse(text)
		if err != nil {
			return
		}
		var want []int
		for i := 0; i+p.Len() <= len(data); i++ {
			if p.matches(data[i:]) {
				want = append(want, i)
			}
		}
		if got, total, _ := p.Find(context.Background(), data, 0, len(data)); !slices.Equal(got, want) || total != len(want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
