package rig

import (
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/browser"
)

// Downloads lets the page save files from now on. The function that it returns waits for one, and reads it.
func Downloads(p *Page) func(name string) []byte {
	dir := p.t.TempDir()
	send(p, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	return func(name string) (content []byte) {
		p.t.Helper()
		p.Until("the download of "+name, func() bool {
			content, _ = os.ReadFile(filepath.Join(dir, name)) // it is not there yet
			return len(content) > 0
		})
		return content
	}
}
