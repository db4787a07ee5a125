package browser

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"testing/fstest"

	"rea/internal/capture/browser/devtools"
	"rea/internal/capture/browser/redact"
	"rea/internal/javascript/source"
	"rea/internal/javascript/sourcemap"
	"rea/internal/javascript/syntax"
)

const maxMapBytes = 64 << 20

// BundleRequest asks for a page's code.
type BundleRequest struct {
	Page
	ObservationMS   int  `json:"observation_ms,omitzero" default:"500" min:"0" max:"600000" doc:"How long to wait for more scripts to load."`
	FetchSourceMaps bool `json:"fetch_source_maps,omitzero" default:"true" doc:"Have the page fetch the maps that its scripts name, from allowed origins; with no filter, from the script's or the page's own."`
}

// Bundle is a page's code.
type Bundle struct {
	Observation
	Assets []Asset `json:"assets"`

	files fstest.MapFS
}

// Asset says where a file of a Bundle came from.
type Asset struct {
	Path   string `json:"path"`
	Kind   string `json:"kind" enum:"script,source-map"`
	URL    Text   `json:"url"`
	Bytes  int    `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// Files lays the code out by URL: the page's own origin at the top, and each other under its host.
func (b *Bundle) Files() fs.FS { return b.files }

// ReadBundle collects the scripts that a page has run, and their source maps.
func ReadBundle(ctx context.Context, request BundleRequest) (*Bundle, error) {
	var scripts []Script
	maps := map[string]string{}
	listen := milliseconds(request.ObservationMS)
	l, err := request.observe(ctx, listen, func(r *recorder) { r.families = []string{FacetScripts} }, func(ctx context.Context, t *tab) (err error) {
		watchScripts(t.Session)
		if err = pause(ctx, listen); err != nil {
			return err
		}
		if _, err = t.world(ctx); err != nil { // its answer comes after the announcements
			return err
		}
		if scripts, err = t.readScripts(ctx); err != nil {
			return err
		}
		return t.readMaps(ctx, scripts, maps, request.FetchSourceMaps)
	})
	if err != nil {
		return nil, err
	}
	b := &Bundle{files: fstest.MapFS{}}
	b.Observation, _ = l.observation()
	for _, script := range scripts {
		b.add(l.secrets, script, maps[script.mapKey()])
	}
	return b, l.clean(b)
}

func (s Script) mapKey() string { return string(s.URL) + " " + s.mapURL }

func (t *tab) readMaps(ctx context.Context, scripts []Script, maps map[string]string, fetch bool) error {
	page, err := t.describeTarget(ctx, t.id)
	if err != nil {
		return err
	}
	room := t.most.all
	for _, script := range scripts {
		if _, done := maps[script.mapKey()]; done || script.mapURL == "" || !script.read {
			continue
		}
		text, err := t.readMap(ctx, script, string(page.URL), fetch, min(room, t.most.sourceMap))
		if err != nil && (ctx.Err() != nil || t.Err() != nil) {
			return err
		} else if err != nil {
			t.gap(FacetScripts, "the source map of %s is left out: %v", script.URL, err)
		}
		maps[script.mapKey()], room = text, room-len(text)
	}
	return nil
}

func (t *tab) readMap(ctx context.Context, script Script, page string, fetch bool, limit int) (string, error) {
	if strings.HasPrefix(script.mapURL, "data:") {
		found, err := sourcemap.Locate("", script.mapURL)
		if len(found.Inline) > limit {
			return "", fmt.Errorf("over %d bytes", limit)
		}
		return string(found.Inline), err
	}
	base, err := url.Parse(page)
	for _, reference := range []string{string(script.URL), script.mapURL} {
		if err == nil {
			base, err = base.Parse(reference)
		}
	}
	if err != nil {
		return "", errors.New("its URL is not valid")
	}
	filter := t.filter
	if len(filter) == 0 {
		filter = origins{originOf(page), originOf(string(script.URL))}
	}
	switch {
	case !fetch:
		return "", errors.New("fetch_source_maps is off")
	case !filter.allows(base.String()):
		return "", devtools.Failf(devtools.Excluded, "", "it is at another origin; name that in allowed_origins to fetch it")
	}
	return ask[string](ctx, t, "", "download", base.String(), limit)
}

// add files a script, and its map beside it, where the analyser looks for one.
func (b *Bundle) add(secrets *redact.Redactor, script Script, sourceMap string) {
	if !script.read || strings.TrimSpace(script.text) == "" {
		return
	}
	if reference := source.MapComment(script.text); reference != "" {
		at := strings.LastIndex(script.text, "sourceMappingURL=")
		script.text = script.text[:at] + script.text[at+len("sourceMappingURL=")+len(reference):]
	}
	script.seal(secrets, false)
	stem := b.stem(secrets.Clean(string(script.URL)), script.Inline)
	name := stem
	for n := 2; b.files[name] != nil; n++ {
		if string(b.files[name].Data) == script.text {
			return // it ran in several frames
		}
		name = fmt.Sprintf("%s~%d%s", strings.TrimSuffix(stem, path.Ext(stem)), n, path.Ext(stem))
	}
	b.file(name, "script", script.URL, script.text)
	if sourceMap != "" {
		b.file(name+".map", "source-map", script.SourceMap, secrets.Code(sourceMap))
	}
}

func (b *Bundle) file(name, kind string, address Text, text string) {
	b.files[name] = &fstest.MapFile{Data: []byte(text)}
	b.Assets = append(b.Assets, Asset{name, kind, address, len(text), digest([]byte(text))})
}

// stem is the path for a script's URL. It is always that of a script, and never leaves the tree.
func (b *Bundle) stem(address string, inline bool) string {
	origin := originOf(address)
	u, err := url.Parse(address)
	switch {
	case inline:
		return "inline/script.js"
	case err != nil || origin == "" || u.Scheme == "blob":
		return "dynamic/script.js"
	}
	name := strings.ToValidUTF8(path.Clean("/"+u.Path), "_")
	if name == "/" {
		name = "/index"
	}
	if origin != string(b.Target.Origin) {
		name = path.Join("/origins", path.Clean("/"+strings.ReplaceAll(u.Host, ":", "_")), name)
	}
	if !syntax.IsScript(name) {
		name += ".js"
	}
	return name[1:]
}
