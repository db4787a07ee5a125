package source

import (
	"context"
	"path"
	"strings"

	"rea/internal/javascript/bundle"
	"rea/internal/javascript/sourcemap"
	"rea/internal/javascript/syntax"
)

// MaxRecoveredBytes bounds what one recovery writes.
const MaxRecoveredBytes = 4 << 30

// Recovered is one file that was written.
type Recovered struct {
	Path   string `json:"relative_path"`
	Origin string `json:"origin" enum:"source-map,bundled-module,formatted,copied"`
	From   string `json:"from" doc:"The source map or the script that it came from."`
	Bytes  int    `json:"bytes"`
}

// Recovery is what was written, and what could not be.
type Recovery struct {
	Files []Recovered
	// WithoutContent counts the sources that a map names but does not hold.
	WithoutContent int
	Problems       []Problem
}

// Writer writes a file under a fresh folder, and returns the name that it was
// given: another one if the name was unsafe or taken.
type Writer func(name, text string) (string, error)

// Recover writes the original sources that source maps hold, under sources/.
// A script that no map covers goes under modules/, formatted, and if it is a
// bundle, also a file to a module.
func (t *Tree) Recover(ctx context.Context, write Writer) (*Recovery, error) {
	r := &recovery{write: write, written: map[[2]string]bool{}, covered: map[string]bool{}}
	var err error
	if r.Problems, err = t.EachMap(ctx, r.addMap); err != nil {
		return nil, err
	}
	for _, f := range t.Files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if !t.IsScript(f.Path) {
			continue
		}
		text, _, err := t.Read(f.Path)
		if err != nil {
			continue // EachMap has reported it
		}
		if name, _, _ := t.MapOf(f.Path, MapComment(text)); !r.covered[name] {
			if err := r.addScript(f.Path, text); err != nil {
				return nil, err
			}
		}
	}
	return &r.Recovery, nil
}

type recovery struct {
	Recovery
	write   Writer
	written map[[2]string]bool // by name and digest
	covered map[string]bool    // maps that hold sources
	bytes   int64
}

func (r *recovery) add(name, text, origin, from string) error {
	key := [2]string{name, TextDigest(text)}
	if r.written[key] {
		return nil
	}
	r.written[key] = true
	if r.bytes += int64(len(text)); r.bytes > MaxRecoveredBytes {
		return &LimitError{"bytes of sources", MaxRecoveredBytes}
	}
	if len(r.Files) >= MaxFiles {
		return &LimitError{"sources", MaxFiles}
	}
	name, err := r.write(name, text)
	r.Files = append(r.Files, Recovered{name, origin, from, len(text)})
	return err
}

func (r *recovery) addMap(name string, m *sourcemap.Map) error {
	for _, s := range m.Sources {
		if !s.HasContent {
			r.WithoutContent++
			continue
		}
		r.covered[name] = true
		if err := r.add("sources/"+s.Path(), s.Content, "source-map", name); err != nil {
			return err
		}
	}
	return nil
}

// isMinified tells a script by the length of its lines.
func isMinified(text string) bool { return len(text)/(strings.Count(text, "\n")+1) > 200 }

func (r *recovery) addScript(name, text string) error {
	doc, err := syntax.Open(name, text)
	if err != nil {
		r.Problems = append(r.Problems, Problem{Path: name, Reason: "syntax", Detail: "copied as it is: " + err.Error()})
		return r.add("modules/"+name, text, "copied", name)
	}
	whole, origin := text, "copied"
	if isMinified(text) {
		if formatted, _, err := doc.Format(0); err == nil {
			whole, origin = formatted+"\n", "formatted"
		}
	}
	if err := r.add("modules/"+name, whole, origin, name); err != nil {
		return err
	}
	modules, written := bundle.Find(doc.Tree, text).Modules, 0
	for _, m := range modules {
		// Modules inside modules are written twice, but not without end.
		if written += int(m.End - m.Start); written > 4*len(text) {
			break
		}
		code := text[m.Start:min(int(m.End)+1, len(text))]
		if m.Style != bundle.Region {
			if code, _, err = doc.Format(m.Func); err != nil {
				return err
			}
			code += "\n"
		}
		if err := r.add("modules/"+name+".modules/"+moduleFile(m), code, "bundled-module", name); err != nil {
			return err
		}
	}
	return nil
}

func moduleFile(m bundle.Module) string {
	name := m.Name
	if name == "" {
		name = m.ID
	}
	if name = (sourcemap.Source{Name: name}).Path(); path.Ext(name) != ".js" {
		name += ".js"
	}
	return name
}
