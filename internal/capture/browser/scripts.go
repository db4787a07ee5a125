package browser

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/debugger"

	"rea/internal/capture/browser/devtools"
	"rea/internal/capture/browser/redact"
)

const (
	maxScriptBytes  = 32 << 20
	maxScriptsBytes = 128 << 20 // of all together
)

// codeLimits bounds the bytes of one script, of one source map, and of all of either kind.
type codeLimits struct{ script, sourceMap, all int }

// Script is a script that a page has loaded or made.
type Script struct {
	// URL is the document's for an inline script, and empty for one made by eval.
	URL    Text `json:"url"`
	Inline bool `json:"inline,omitzero"`
	Module bool `json:"is_module,omitzero"`
	Bytes  int  `json:"bytes"`
	// SHA256 is of the text without its credentials. It is empty if the text was not obtained.
	SHA256    string `json:"sha256,omitzero"`
	SourceMap Text   `json:"source_map_url,omitzero"`
	Source    string `json:"source,omitzero"`

	text, mapURL string
	read         bool
}

// watchScripts has every script announced, and sees that no debugger statement stops the page.
func watchScripts(s devtools.Session) {
	devtools.Post(s, debugger.Enable, debugger.EnableParams{})
	devtools.Post(s, debugger.SetSkipAllPauses, debugger.SetSkipAllPausesParams{Skip: true})
	devtools.Post(s, debugger.Resume, debugger.ResumeParams{}) // in case it met one between the two
}

// loadedFrom is where a script came from. Its URL may be a name that it gave itself.
func loadedFrom(p *debugger.EventScriptParsed) string {
	if p.HasSourceURL {
		return p.EmbedderName
	}
	return p.URL
}

func (r *recorder) parsed(s devtools.Session, p *debugger.EventScriptParsed) {
	switch {
	case r.contexts[contextKey{s.ID, p.ExecutionContextID}].foreign:
	case !r.filter.allows(r.speaker(s, p.ExecutionContextID)) || !r.filter.allowsWithin(loadedFrom(p)):
		r.excluded++
	case p.ScriptLanguage == "WebAssembly":
		r.addGap(FacetScripts, "WebAssembly modules are left out")
	case len(r.scripts) == maxListed:
		r.addGap(FacetScripts, "scripts after the first %d are left out", maxListed)
	default:
		r.scripts = append(r.scripts, parsedScript{p, s})
	}
}

// readScripts takes the text of the scripts from the engine, so it is what ran, and no request is made.
func (t *tab) readScripts(ctx context.Context) (scripts []Script, err error) {
	var parsed []parsedScript
	t.locked(func() { parsed = slices.Clone(t.scripts) })
	total := 0
	for _, p := range parsed {
		script := Script{
			URL: redact.Cut(cmp.Or(loadedFrom(p.EventScriptParsed), p.URL), 2048), Inline: p.StartLine+p.StartColumn > 0, Module: p.IsModule,
			Bytes: int(p.Length), SourceMap: redact.Cut(p.SourceMapURL, 2048), mapURL: p.SourceMapURL,
		}
		if strings.HasPrefix(p.SourceMapURL, "data:") {
			script.SourceMap = "inline"
		}
		if int(p.Length) > t.most.script || total+int(p.Length) > t.most.all {
			t.gap(FacetScripts, "the text of %s is left out: a script may have %d bytes, and all together %d", script.URL, t.most.script, t.most.all)
		} else if source, err := devtools.Call(ctx, p.session, debugger.GetScriptSource, debugger.GetScriptSourceParams{ScriptID: p.ScriptID}); err == nil {
			script.text, script.read, total = source.ScriptSource, true, total+len(source.ScriptSource)
		} else if ctx.Err() != nil || t.Err() != nil {
			return scripts, err
		} else {
			t.gap(FacetScripts, "a script was unloaded before it could be read")
		}
		scripts = append(scripts, script)
	}
	slices.SortStableFunc(scripts, func(a, b Script) int { return cmp.Or(cmp.Compare(a.URL, b.URL), cmp.Compare(a.text, b.text)) })
	return scripts, nil
}

// seal cleans the text, and only then takes its digest.
func (s *Script) seal(secrets *redact.Redactor, withSource bool) {
	if !s.read {
		return
	}
	s.text = secrets.Code(s.text)
	if s.Bytes, s.SHA256 = len(s.text), digest([]byte(s.text)); withSource {
		s.Source = s.text
	}
}
