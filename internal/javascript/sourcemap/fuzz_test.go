package sourcemap

import (
	"io/fs"
	"strings"
	"testing"
)

// FuzzMap requires that no map, and no reference to one, leads outside its folder or its sources.
func FuzzMap(f *testing.F) {
	f.Add(`)]}'`+"\n"+`{"sourceRoot":"webpack://n","sources":["./a/../../b.js?x","C:\\c",1],"sourcesContent":["a",null],"mappings":"AAAA,gBCAC;;ADDD,A"}`, "../m%2ea.map?v#f")
	f.Add(`{"sections":[{"offset":{"line":1e9,"column":-2},"map":{"sources":["a"],"mappings":"AAAA;+/////DAAA"}}]}`, "data:application/json;base64,e30=")
	f.Fuzz(func(t *testing.T, text, reference string) {
		if found, err := Locate("lib/a.js", reference); err == nil && (strings.HasPrefix(found.Path, "/") || strings.HasPrefix(found.Path+"/", "../")) {
			t.Errorf("%q leads to %q", reference, found.Path)
		}
		m, err := Parse([]byte(text))
		if err != nil {
			return
		}
		for _, s := range m.Sources {
			if !fs.ValidPath(s.Path()) {
				t.Errorf("%q is written at %q", s.Name, s.Path())
			}
		}
		segments := m.Segments()
		for _, s := range segments {
			if found, ok := segments.Find(int(s.Line), int(s.Column)); ok && int(found.Source) >= len(m.Sources) {
				t.Errorf("%+v has no source", found)
			}
		}
	})
}
