package objc

import (
	"strings"
	"testing"
)

func FuzzEncoding(f *testing.F) {
	f.Add(`r^{S="a"[4(U=ib3)]"o"@"NSString<P>"}24@0:8@?<v@?i>16`, "set:with:")
	f.Add(`T@"NSArray",&,N,GisOn,SsetOn:,V_on`, "on")
	f.Fuzz(func(t *testing.T, encoding, name string) {
		Types(encoding)
		for _, text := range []string{
			Method{Selector: name, Types: encoding}.Declaration(), Ivar{Name: name, Type: encoding}.Declaration(), Property{name, encoding}.Declaration(),
		} {
			if !strings.Contains(text, strings.Split(name, ":")[0]) && strings.TrimSpace(name) == name || len(text) > 256+64*(len(encoding)+len(name)) {
				t.Errorf("%q is declared in %d bytes", encoding, len(text))
			}
		}
	})
}
