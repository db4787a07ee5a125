package platforms

import (
	"slices"
	"strings"
	"testing"

	"rea/internal/catalog/native"
	"rea/internal/testenv"
	"rea/test/mcptest"
)

func TestGoOverview(t *testing.T) {
	c := mcptest.Start(t)
	for path, own := range map[string]string{testenv.Rea(t): "rea", testenv.NPM(t, "native", "@esbuild/darwin-arm64/bin/esbuild"): "github.com/evanw/esbuild"} {
		c.Call("open_binary", args{"path": path})
		if size := len(c.Call("binary_overview", args{}).JSON); size > 40<<10 {
			t.Errorf("the overview of %s has %d bytes", path, size)
		}
		o := mcptest.Get[native.Overview](c, "binary_overview", args{})
		theirs := testenv.Run(t, "go", "version", "-m", path)
		var modules []string
		for _, m := range o.Go.Modules {
			modules = append(modules, m.Path+"\t"+m.Version)
		}
		agree(t, "modules", set(captures(`\tdep\t(\S+\t\S+)`, theirs)), set(modules))
		agree(t, "version and module", captures(`(?:: |\tmod\t)(\S+)`, theirs), []string{o.Go.Version, o.Go.MainModule.Path})
		ranked := slices.Concat(o.Largest, o.MostUsed)
		for _, fn := range ranked {
			if !strings.HasPrefix(fn.Name, own+"/") && !strings.HasPrefix(fn.Name, "main.") {
				t.Errorf("%s is ranked as %s's own", fn.Name, own)
			}
		}
		if len(ranked) == 0 || !slices.ContainsFunc(o.Go.Standard.Packages, func(p native.GoPackage) bool { return p.Path == "runtime" }) {
			t.Errorf("%s: %+v", path, o.Go)
		}
	}
}
