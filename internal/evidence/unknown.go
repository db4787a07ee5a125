package evidence

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/tool"
)

// Unknown is one revision of an open question. The ledger keeps it as it was
// given, so that a bundle from elsewhere is exported whole.
type Unknown struct {
	ID       string         `json:"unknown_id"`
	Revision int            `json:"revision"`
	JSON     jsontext.Value `json:"-"`
}

// ParseUnknown reads one revision.
func ParseUnknown(data jsontext.Value) (Unknown, error) {
	u := Unknown{JSON: data.Clone()}
	if err := errors.Join(u.JSON.Canonicalize(), json.Unmarshal(data, &u)); err != nil {
		return u, err
	}
	if !strings.HasPrefix(u.ID, "unk_") || u.Revision < 1 {
		return u, errors.New("an unknown needs an unknown_id that starts with unk_, and a revision from 1")
	}
	return u, nil
}

func compareUnknowns(a, b Unknown) int {
	return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Revision, b.Revision))
}

func mergeUnknowns(have, more []Unknown) ([]Unknown, error) {
	merged := slices.Clone(have)
	for _, u := range more {
		i, found := slices.BinarySearchFunc(have, u, compareUnknowns)
		if !found {
			merged = append(merged, u)
		} else if !bytes.Equal(have[i].JSON, u.JSON) {
			return nil, tool.Errorf(tool.RevisionConflict, "Read the latest revision and build on it, or import into a fresh session.",
				"this session already has a different revision %d of %.80s", u.Revision, u.ID)
		}
	}
	slices.SortFunc(merged, compareUnknowns)
	return merged, nil
}

// AddUnknown retains a revision, unless a different one has its number.
func (l *Ledger) AddUnknown(u Unknown) error {
	_, _, err := l.Merge(&Ledger{unknowns: []Unknown{u}})
	return err
}

// Unknowns returns every revision, sorted by id and then by revision.
func (l *Ledger) Unknowns() []Unknown {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return slices.Clone(l.unknowns)
}
