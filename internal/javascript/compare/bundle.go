package compare

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"rea/internal/javascript/graph"
)

// The scores from which a source counts as in the bundle, and as in it but modified.
const (
	PresentScore  = 0.9
	ModifiedScore = 0.45
	// A source is told by at least minFeatures, or by one longer than tellingLength.
	minFeatures   = 3
	tellingLength = 16
)

// Origins says where each file of a source tree is in an application.
type Origins struct {
	ID      string         `json:"comparison_id"`
	Scoring Scoring        `json:"scoring"`
	Summary OriginsSummary `json:"summary"`
	Items   []Origin       `json:"items"`
	// Unmapped lists the application's modules that no source was matched to.
	Unmapped    []string       `json:"unmapped_current_node_ids"`
	Coverage    graph.Coverage `json:"coverage"`
	Limitations []string       `json:"limitations"`
}

// Scoring explains a score.
type Scoring struct {
	Method   string  `json:"method"`
	Present  float64 `json:"present_from"`
	Modified float64 `json:"modified_from"`
}

// OriginsSummary counts the sources by status.
type OriginsSummary struct {
	Unchanged int `json:"unchanged"`
	Present   int `json:"present"`
	Modified  int `json:"modified"`
	Removed   int `json:"removed"`
	Unknown   int `json:"unknown"`
}

// Origin is one source file.
type Origin struct {
	Path   string  `json:"source_path"`
	Status string  `json:"status" enum:"unchanged,present,modified,removed,unknown" doc:"unchanged: the same text or syntax. present: its strings and properties are there, compiled. removed: it is not in the application."`
	Score  float64 `json:"score"`
	Basis  string  `json:"basis"`
	// Matches are the modules that hold it, best first, then its copies in source maps.
	Matches []Place `json:"matches,omitempty"`
	// Missing lists up to 40 of its strings that the best match lacks.
	Missing []string `json:"missing_literals,omitempty"`
}

// Place is a module of the application.
type Place struct {
	NodeID string `json:"node_id"`
	Label  string `json:"label"`
}

// shipped indexes an application by what survives compilation.
type shipped struct {
	*graph.Application
	holders  map[string][]int // modules, by feature
	byDigest map[string][]*graph.Node
	byBase   map[string][]*graph.Node // original sources, by the last part of their path
	texts    map[int]string
	// resolved are the names that a bundler does away with.
	resolved map[string]bool
}

// SourceToBundle looks for each file of the reference in the application.
// textDigest gives the digest that a source map's copy of a file would have.
func SourceToBundle(ctx context.Context, reference, app *graph.Application, textDigest func(path string) string) (*Origins, error) {
	s := &shipped{app, map[string][]int{}, map[string][]*graph.Node{}, map[string][]*graph.Node{}, map[int]string{}, map[string]bool{"exports": true, "default": true, "use strict": true, "createElement": true, "Fragment": true}}
	s.resolveConstants(reference)
	for _, n := range reference.Nodes {
		if n.Kind == graph.External {
			s.resolved[n.Label()], s.resolved["node:"+n.Label()] = true, true
		}
	}
	for i := range app.Code {
		for _, feature := range survivors(&app.Code[i], nil) {
			s.holders[feature] = append(s.holders[feature], i)
		}
	}
	for i := range app.Nodes {
		n := &app.Nodes[i]
		if digest := cmp.Or(n.Text("text_sha256"), codeDigest(app, n)); digest != "" {
			s.byDigest[digest] = append(s.byDigest[digest], n)
		}
		if n.Kind == graph.SourceModule {
			s.byBase[base(n.Label())] = append(s.byBase[base(n.Label())], n)
		}
	}
	out := &Origins{ID: graph.ID("jsb_", reference.ID, app.ID), Scoring: Scoring{
		"the share of a source's strings and property names that one module has, the rarer counting for more", PresentScore, ModifiedScore,
	}}
	mapped := map[string]bool{}
	for i := range reference.Nodes {
		if n := &reference.Nodes[i]; (n.Kind == graph.Asset || n.Kind == graph.Chunk) && ctx.Err() == nil {
			item := s.locate(reference, n, textDigest(n.Label()))
			for _, m := range item.Matches {
				mapped[m.NodeID] = true
			}
			out.add(item)
		}
	}
	for _, c := range app.Code {
		if !mapped[c.NodeID] {
			out.Unmapped = append(out.Unmapped, c.NodeID)
		}
	}
	out.Coverage = graph.CoverageOf(out.Summary.Unknown == 0 && app.Coverage.Status == "complete")
	out.Limitations = []string{"Without a source map, a change that keeps every string and property name cannot be told from compilation, and unused code that a bundler dropped lowers a score."}
	return out, ctx.Err()
}

// resolveConstants notes the members of enums and tables of constants, which a compiler may inline.
func (s *shipped) resolveConstants(reference *graph.Application) {
	for _, c := range reference.Code {
		for _, e := range c.Exports {
			if e.Type != "object" || len(e.Shapes) == 0 {
				continue
			}
			for _, f := range e.Shapes[0].Fields {
				if f.Value != "" && len(s.holders[f.Path]) == 0 {
					s.resolved[f.Path] = true
				}
			}
		}
	}
}

func (o *Origins) add(item Origin) {
	o.Items = append(o.Items, item)
	switch item.Status {
	case Unchanged:
		o.Summary.Unchanged++
	case "present":
		o.Summary.Present++
	case "modified":
		o.Summary.Modified++
	case Removed:
		o.Summary.Removed++
	default:
		o.Summary.Unknown++
	}
}

func base(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

// survivors lists a module's literals, marked by a quote, and its property
// names, less those that a bundler resolves: specifiers and exports.
func survivors(c *graph.Code, dropped map[string]bool) (out []string) {
	for _, f := range c.Functions {
		for _, l := range f.Literals {
			if text := c.Strings[l[0]]; !dropped[text] && (dropped == nil || !strings.HasPrefix(text, ".")) {
				out = append(out, `"`+text)
			}
		}
		for _, i := range slices.Concat(f.Reads, f.Writes) {
			if !dropped[c.Strings[i]] {
				out = append(out, c.Strings[i])
			}
		}
	}
	slices.Sort(out)
	return slices.Compact(out)
}

func places(nodes []*graph.Node) (out []Place) {
	for _, n := range nodes[:min(len(nodes), 8)] {
		out = append(out, Place{n.ID, n.Label()})
	}
	return out
}

func (s *shipped) locate(reference *graph.Application, n *graph.Node, digest string) Origin {
	item := Origin{Path: n.Label(), Status: Unknown, Basis: "it could not be parsed"}
	code := reference.CodeOf(n.ID)
	if code != nil {
		s.score(&item, code)
	}
	sameName := slices.DeleteFunc(slices.Clone(s.byBase[base(item.Path)]), func(m *graph.Node) bool {
		a, b := "/"+m.Label(), "/"+item.Path
		return m.Text("text_sha256") == "" || !strings.HasSuffix(a, b) && !strings.HasSuffix(b, a)
	})
	switch same := s.byDigest[codeDigest(reference, n)]; {
	case s.byDigest[digest] != nil:
		item = Origin{item.Path, Unchanged, 1, "a source map holds the same text", append(item.Matches, places(s.byDigest[digest])...), nil}
	case same != nil && code != nil && (len(code.Strings) > 0 || len(code.Functions) > 1):
		item = Origin{item.Path, Unchanged, 1, "a module has the same syntax", places(same), nil}
	case len(sameName) > 0:
		item.Status, item.Basis, item.Matches = "modified", "a source map holds another text under its name", append(item.Matches, places(sameName)...)
	}
	return item
}

func (s *shipped) score(item *Origin, code *graph.Code) {
	const maxHolders = 2000 // a feature that more modules have weighs next to nothing
	dropped := maps.Clone(s.resolved)
	for _, e := range code.Exports {
		dropped[e.Name] = true
	}
	all := survivors(code, dropped)
	if len(all) < minFeatures && !slices.ContainsFunc(all, func(feature string) bool { return len(feature) > tellingLength }) {
		item.Basis = "it has too few strings and properties to be told by"
		return
	}
	weights, scores, total := make([]float64, len(all)), map[int]float64{}, 0.0
	for i, feature := range all {
		if holders := s.holders[feature]; len(holders) <= maxHolders {
			if weights[i] = math.Log(2 + float64(len(s.Code))/float64(max(len(holders), 1))); feature[0] == '"' {
				weights[i] *= 2
			}
			for _, module := range holders {
				scores[module] += weights[i]
			}
			total += weights[i]
		}
	}
	item.Status, item.Basis = Removed, "strings and properties"
	var ranked []int
	for module := range scores {
		ranked = append(ranked, module)
	}
	slices.SortFunc(ranked, func(a, b int) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), s.namesake(b, item.Path)-s.namesake(a, item.Path), len(s.Code[a].Strings)-len(s.Code[b].Strings), a-b)
	})
	if len(ranked) == 0 {
		return
	}
	best, found := ranked[0], scores[ranked[0]]
	sharesConstants := slices.ContainsFunc(code.Exports, func(e graph.Export) bool { return e.Type == "string" || e.Type == "object" })
	for i, feature := range all {
		if _, has := slices.BinarySearch(s.holders[feature], best); has || !strings.HasPrefix(feature, `"`) {
			continue
		}
		// A shared constant may have been inlined into the few modules that use it.
		if elsewhere := len(s.holders[feature]) + len(s.holders[feature[1:]]); elsewhere > 0 && elsewhere <= 3 && sharesConstants || s.folded(best, feature[1:]) {
			found += weights[i]
		} else {
			item.Missing = append(item.Missing, feature[1:])
		}
	}
	item.Score = math.Round(100*found/total) / 100
	if item.Score < ModifiedScore {
		item.Missing = nil
		return
	}
	if item.Status, item.Missing = "present", capped(item.Missing); item.Score < PresentScore || item.Missing != nil {
		item.Status = "modified"
	}
	for _, module := range ranked[:min(len(ranked), 4)] {
		if n := s.Node(s.Code[module].NodeID); scores[module] >= 0.95*scores[best] {
			item.Matches = append(item.Matches, Place{n.ID, n.Label()})
		}
	}
}

// namesake is 1 if a module's file is called as a source is, and otherwise 0.
func (s *shipped) namesake(module int, source string) int {
	stem, _, _ := strings.Cut(base(source), ".")
	if strings.HasPrefix(base(s.Code[module].Path), stem) {
		return 1
	}
	return 0
}

// folded reports whether a minifier may have joined a literal to others in a module.
func (s *shipped) folded(module int, text string) bool {
	if _, ok := s.texts[module]; !ok {
		s.texts[module] = strings.Join(s.Code[module].Strings, "\x00")
	}
	return strings.Contains(s.texts[module], strings.TrimSuffix(text, "…"))
}
