// Package pods runs Consulting Pods: teams of agents, each with its own instructions, tools and analysis.
//
// A run's record says which agents have finished, and each agent's conversation is
// stored step by step. Whoever holds the run's lock may carry on from there.
package pods

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"rea/internal/files"
	"rea/internal/pods/podfile"
	"rea/internal/store"
	"rea/internal/tool"
)

//go:embed shipped/*.yaml
var shipped embed.FS

// Library is the pods that ship with rea, and those that the user has stored.
type Library struct {
	Store *store.Store
}

// Pod is the resource rea://pods/{id}.
type Pod struct {
	podfile.Pod `json:",embed"`
	BuiltIn     bool `json:"builtIn"`
}

// Summary is a pod as lists show it.
type Summary struct {
	ID          string          `json:"podId"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Category    string          `json:"category"`
	BuiltIn     bool            `json:"builtIn"`
	Inputs      []podfile.Input `json:"inputs"`
	Agents      []string        `json:"agents"`
}

// Pods is the resource rea://pods.
type Pods struct {
	Pods        []Summary `json:"pods"`
	Limitations []string  `json:"limitations,omitzero"`
}

// query scans each row into columns and calls row. A user with no database has no rows.
func query(ctx context.Context, s *store.Store, columns []any, row func(), text string, args ...any) error {
	return s.EachRow(ctx, func(rows *sql.Rows) error {
		err := rows.Scan(columns...)
		if err == nil {
			row()
		}
		return err
	}, text, args...)
}

// change runs one statement, and reports whether it touched a row.
func change(ctx context.Context, s *store.Store, text string, args ...any) (touched bool, err error) {
	err = s.Write(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, text, args...)
		if err != nil {
			return err
		}
		rows, err := result.RowsAffected()
		touched = rows > 0
		return err
	})
	if _, failed := errors.AsType[*store.Error](err); failed && ctx.Err() == nil {
		err = tool.Errorf(tool.ResourceConstraint, "Check that the disk has room, and that the data folder can be written.", "%v", err)
	}
	return touched, err
}

// IsFile reports whether what stands for a pod is the path of a file, and not an id.
func IsFile(pod string) bool {
	return strings.ContainsAny(pod, `/\`) || slices.Contains([]string{".yaml", ".yml", ".json", ".jsonc"}, strings.ToLower(filepath.Ext(pod)))
}

// Find is [Library.Get] for an id, or else for a file.
func (l Library) Find(ctx context.Context, pod string) (*Pod, error) {
	if !IsFile(pod) {
		return l.Get(ctx, pod)
	}
	path, err := files.Abs(pod)
	if err != nil {
		return nil, err
	}
	p, err := podfile.Load(path)
	if err != nil {
		return nil, err
	}
	return &Pod{Pod: *p}, nil
}

// Get returns a pod by its id or its name. The user's goes before one that a later release ships under that id.
func (l Library) Get(ctx context.Context, name string) (*Pod, error) {
	id, source, builtIn := podfile.ID(name), "", true
	if err := query(ctx, l.Store, []any{&source}, func() { builtIn = false }, "SELECT source FROM pod WHERE id = ?", id); err != nil {
		return nil, err
	} else if builtIn {
		if source = shippedSource(id); source == "" {
			return nil, unknownPod(name)
		}
	}
	p, err := podfile.Read("the pod "+id, strings.NewReader(source))
	if err != nil {
		return nil, err
	}
	return &Pod{*p, builtIn}, nil
}

func unknownPod(name string) error {
	return tool.BadArgument("podId", "`rea pods list`, or rea_list_pods, gives the ids.", "there is no pod %.80q", name)
}

func shippedSource(id string) string {
	data, _ := shipped.ReadFile("shipped/" + id + ".yaml") // most ids are not ours
	return string(data)
}

// List returns the pods, or those of one category.
func (l Library) List(ctx context.Context, category string) (all Pods, err error) {
	var id string
	ids, err := fs.Glob(shipped, "shipped/*.yaml")
	for i := range ids {
		ids[i] = strings.TrimSuffix(strings.TrimPrefix(ids[i], "shipped/"), ".yaml")
	}
	if err = errors.Join(err, query(ctx, l.Store, []any{&id}, func() { ids = append(ids, id) }, "SELECT id FROM pod")); err != nil {
		return all, err
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if p, err := l.Get(ctx, id); err != nil {
			all.Limitations = append(all.Limitations, "One pod is left out: "+err.Error()+".")
		} else if category == "" || strings.EqualFold(p.Category, strings.TrimSpace(category)) {
			all.Pods = append(all.Pods, Summary{p.ID, p.Name, p.Description, p.Category, p.BuiltIn, p.Inputs, p.AgentNames()})
		}
	}
	return all, ctx.Err()
}

// Put stores a pod. To store the very same one again is no fault.
func (l Library) Put(ctx context.Context, p *podfile.Pod, replace bool) error {
	if shippedSource(p.ID) != "" {
		return tool.BadArgument("name", "Give yours another name.", "the pod %s ships with rea", p.ID)
	}
	stored, err := change(ctx, l.Store, "INSERT INTO pod VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET source = excluded.source WHERE ? OR source = excluded.source", p.ID, p.Source, replace)
	if err == nil && !stored {
		return tool.BadArgument("name", "Choose another name, delete that pod first, or use `rea pods create --replace`.", "there is already a pod %s", p.ID)
	}
	return err
}

// Delete removes a stored pod. Its runs keep their own copies.
func (l Library) Delete(ctx context.Context, name string) error {
	switch deleted, err := change(ctx, l.Store, "DELETE FROM pod WHERE id = ?", podfile.ID(name)); {
	case deleted || err != nil:
		return err
	case shippedSource(podfile.ID(name)) != "":
		return tool.BadArgument("podId", "Only a pod that was created can be deleted.", "the pod %s ships with rea", podfile.ID(name))
	}
	return unknownPod(name)
}
