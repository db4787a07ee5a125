package wire

import (
	"strings"
	"testing"
)

func BenchmarkParse(b *testing.B) {
	for name, line := range map[string]string{"plain": "QUJD", "code": `  if (open_file(path, \"rb\", &handle) != 0) return -1;\n`} {
		data := []byte(`{"jsonrpc":"2.0","id":1,"result":{"text":"` + strings.Repeat(line, 1<<20/len(line)) + `"}}`)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if _, _, err := Parse(nil, data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
