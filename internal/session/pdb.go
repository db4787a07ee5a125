package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"rea/internal/artifact"
	"rea/internal/native/pdb"
)

// PDBStatus says what came of looking for the PDB that a PE was linked with.
type PDBStatus struct {
	Status string `json:"status" enum:"loaded,refused,not_found"`
	File   string `json:"file" doc:"Its name, in the PE's own folder."`
	Names  int    `json:"names,omitzero"`
	Reason string `json:"reason,omitzero"`
}

// findPDB gives a PE the names from its PDB, if that is beside it, on disk or in the same container.
func (t *Target) findPDB(ctx context.Context, root *artifact.Root) error {
	recorded, id := t.Image.WantedPDB()
	if id == "" {
		return nil
	}
	names := pdbNames(recorded, root.Name())
	t.PDB = &PDBStatus{Status: "not_found", File: names[0], Reason: "put it beside " + root.Name() + " to have its names"}
	for _, name := range names {
		count, err := t.usePDB(ctx, strings.TrimSuffix(root.Path, root.Name())+name, id)
		_, noMember := errors.AsType[*artifact.MemberError](err)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			t.PDB = &PDBStatus{Status: "loaded", File: name, Names: count}
			return nil
		case !noMember && !errors.Is(err, fs.ErrNotExist) && t.PDB.Status != "refused":
			t.PDB = &PDBStatus{Status: "refused", File: name, Reason: err.Error()}
			if !errors.Is(err, pdb.ErrPortable) {
				t.Limitations = append(t.Limitations, fmt.Sprintf("%s is refused: %v", name, err))
			}
		}
	}
	return nil
}

// pdbNames returns the names that a PE's PDB may have. Of the path that the
// file records only the last part counts, so a file cannot direct a read elsewhere.
func pdbNames(recorded, own string) []string {
	const longestName = 255
	names := []string{strings.TrimSuffix(own, path.Ext(own)) + ".pdb"}
	last := recorded[strings.LastIndexAny(recorded, `/\:`)+1:]
	isOdd := func(r rune) bool { return r < ' ' || r == '\ufffd' }
	if strings.EqualFold(path.Ext(last), ".pdb") && len(last) <= longestName && !strings.ContainsFunc(last, isOdd) && last != names[0] {
		names = slices.Insert(names, 0, last)
	}
	return names
}

func (t *Target) usePDB(ctx context.Context, name, id string) (count int, err error) {
	options, err := ArtifactOptions("", nil)
	if err != nil {
		return 0, err
	}
	root, err := artifact.Open(ctx, name, options)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	if root.Content() == nil {
		return 0, errors.New("it is a folder")
	}
	file, err := pdb.Open(root.Content(), root.Size)
	if err != nil {
		return 0, err
	}
	if file.ID != id {
		return 0, fmt.Errorf("it is from another build: its identity is %s, and %s was linked with %s", file.ID, t.Name(), id)
	}
	symbols, problem, err := file.Symbols(ctx)
	if err != nil {
		return 0, err
	}
	if problem != "" {
		t.Limitations = append(t.Limitations, root.Name()+": "+problem)
	}
	t.Image.UsePDB(id, symbols)
	return len(symbols), nil
}
