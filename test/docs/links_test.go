package docs_test

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rea/internal/testenv"
)

func TestLinks(t *testing.T) {
	all := pages(t)
	for _, p := range all {
		for _, link := range p.links {
			if err := follow(all, p, link.text); err != nil {
				t.Errorf("%s: %s: %v", link.at, link.text, err)
			}
		}
	}
}

// follow checks a link within the checkout. One to elsewhere is not fetched.
func follow(all []*page, from *page, link string) error {
	to, err := url.Parse(link)
	if err != nil || to.Scheme != "" {
		return err
	}
	name := from.name
	if to.Path != "" {
		name = path.Join(path.Dir(from.name), to.Path)
	}
	if _, err := os.Stat(filepath.Join(testenv.Root(), name)); err != nil || !filepath.IsLocal(name) {
		return errors.New("the checkout has no such file")
	}
	i := slices.IndexFunc(all, func(p *page) bool { return p.name == name })
	if to.Fragment != "" && i >= 0 && !slices.Contains(all[i].anchors, to.Fragment) {
		return fmt.Errorf("the headings there are %s", strings.Join(all[i].anchors, ", "))
	}
	return nil
}

func TestBrokenLinksAreFound(t *testing.T) {
	p := parse("docs/cli.md", []byte("# The `rea` line, again\n# Twice\n# Twice\n"))
	for link, broken := range map[string]bool{
		"#the-rea-line-again": false, "cli.md#twice-1": false, "../go.mod": false, "https://example.com/absent": false,
		"#twice-2": true, "absent.md": true, "../..": true,
	} {
		if err := follow([]*page{p}, p, link); (err != nil) != broken {
			t.Errorf("%s: %v", link, err)
		}
	}
}
