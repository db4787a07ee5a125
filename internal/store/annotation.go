package store

import (
	"context"
	"database/sql"
	"errors"
)

// Binary says whose annotations are meant. The architecture tells apart the
// slices of a universal file, whose addresses overlap.
type Binary struct {
	SHA256       string
	Architecture string
}

// Kind is what an annotation says.
type Kind string

// The kinds of annotation.
const (
	Name          Kind = "name"
	Comment       Kind = "comment"
	InlineComment Kind = "inline_comment"
	Bookmark      Kind = "bookmark"
	Prototype     Kind = "prototype"
	VariableName  Kind = "variable_name" // Key is the variable's default name
	VariableType  Kind = "variable_type" // Key is the variable's default name
	Declaration   Kind = "declaration"   // C text, with no address; Key puts them in order
)

// Place is what an annotation is attached to.
type Place struct {
	Kind    Kind
	Address uint64
	Key     string
}

// Edit sets the annotation at a place, or removes it.
type Edit struct {
	Place
	Value  string
	Remove bool
	// KeepExisting leaves an annotation that is already there.
	KeepExisting bool
}

// Annotations is what is stored about a binary at one moment. It is never changed.
type Annotations struct {
	Revision int64
	Values   map[Place]string
}

// At returns the annotation of one kind at an address.
func (a *Annotations) At(kind Kind, addr uint64) (string, bool) {
	value, ok := a.Values[Place{Kind: kind, Address: addr}]
	return value, ok
}

// Annotations returns what is stored about binary now. It returns known, which
// may be nil, if no process has written since that was read.
func (s *Store) Annotations(ctx context.Context, binary Binary, known *Annotations) (*Annotations, error) {
	db, err := s.Reader(ctx)
	if err != nil {
		return nil, err
	}
	current := &Annotations{Values: map[Place]string{}}
	if db != nil {
		// The revision is read first: a write in between only causes one more reload.
		err = db.QueryRowContext(ctx, "SELECT revision FROM annotation_revision WHERE sha256 = ? AND architecture = ?",
			binary.SHA256, binary.Architecture).Scan(&current.Revision)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return nil, s.explain(err)
		}
	}
	if known != nil && known.Revision == current.Revision {
		return known, nil
	}
	if current.Revision == 0 {
		return current, nil
	}
	return current, s.explain(current.load(ctx, db, binary))
}

func (a *Annotations) load(ctx context.Context, db *sql.DB, binary Binary) error {
	return EachRow(ctx, db, func(rows *sql.Rows) error {
		var kind, key, value string
		var addr int64
		if err := rows.Scan(&kind, &addr, &key, &value); err != nil {
			return err
		}
		a.Values[Place{Kind(kind), uint64(addr), key}] = value
		return nil
	}, "SELECT kind, address, key, value FROM annotation WHERE sha256 = ? AND architecture = ?", binary.SHA256, binary.Architecture)
}

// Annotate applies all of the edits or none.
func (s *Store) Annotate(ctx context.Context, binary Binary, edits []Edit) error {
	if len(edits) == 0 {
		return nil
	}
	return s.Write(ctx, func(tx *sql.Tx) error {
		for _, edit := range edits {
			query := "INSERT OR REPLACE INTO annotation VALUES (?, ?, ?, ?, ?, ?)"
			args := []any{binary.SHA256, binary.Architecture, string(edit.Kind), int64(edit.Address), edit.Key, edit.Value}
			switch {
			case edit.Remove:
				query, args = "DELETE FROM annotation WHERE (sha256, architecture, kind, address, key) = (?, ?, ?, ?, ?)", args[:5]
			case edit.KeepExisting:
				query = "INSERT OR IGNORE INTO annotation VALUES (?, ?, ?, ?, ?, ?)"
			}
			if _, err := tx.ExecContext(ctx, query, args...); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, "INSERT INTO annotation_revision VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET revision = revision + 1",
			binary.SHA256, binary.Architecture)
		return err
	})
}
