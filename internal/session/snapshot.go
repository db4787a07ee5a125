package session

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/evidence"
	"rea/internal/files"
	"rea/internal/store"
	"rea/internal/tool"
)

// A snapshot is one JSON object: these members, and then "bundle".
type snapshotHead struct {
	Format      string         `json:"format"`
	Version     int            `json:"version"`
	Target      snapshotTarget `json:"target"`
	Annotations []snapshotNote `json:"annotations"`
}

const (
	snapshotFormat  = "rea-snapshot"
	snapshotVersion = 1
)

type snapshotTarget struct {
	SHA256       string `json:"sha256"`
	Architecture string `json:"architecture"`
}

type snapshotNote struct {
	Kind    store.Kind   `json:"kind"`
	Address tool.Address `json:"address"`
	Key     string       `json:"key,omitzero"`
	Value   string       `json:"value"`
}

// Saved describes a snapshot that was written.
type Saved struct {
	Path            string `json:"path"`
	Bytes           int64  `json:"bytes"`
	EvidenceRecords int    `json:"evidence_records"`
	Annotations     int    `json:"annotations"`
}

// Restored describes what a snapshot added. Where the database already has a
// different annotation, that one is kept, since it may be the newer.
type Restored struct {
	EvidenceRecords int `json:"evidence_records"`
	Annotations     int `json:"annotations"`
	AnnotationsKept int `json:"annotations_kept"`
}

// Publish writes a file of results atomically, and never over the open target
// or the database. It returns the absolute path and the size.
func (s *Session) Publish(ctx context.Context, path string, overwrite bool, write func(io.Writer) error) (string, int64, error) {
	path, err := files.Abs(path)
	if err != nil {
		return "", 0, err
	}
	database, _ := s.Store.Path() // with no data folder there is nothing to protect
	if target := s.Current(); target != nil && target.IsAt(path) || path == database {
		return "", 0, tool.Errorf(tool.InvalidRequest, "Choose another path.", "%s is in use as the open target or the database", path)
	}
	size, err := files.Publish(ctx, path, overwrite, write)
	return path, size, err
}

func (s *Session) save(ctx context.Context, target *Target, path string, overwrite bool) (*Saved, error) {
	notes, err := target.Notes(ctx)
	if err != nil {
		return nil, err
	}
	head := snapshotHead{Format: snapshotFormat, Version: snapshotVersion, Target: snapshotTarget(target.binary())}
	for _, place := range notes.Places() {
		head.Annotations = append(head.Annotations, snapshotNote{place.Kind, tool.Address(place.Address), place.Key, notes.Values[place]})
	}
	text, err := tool.Marshal(head)
	if err != nil {
		return nil, err
	}
	saved := &Saved{Annotations: len(head.Annotations)}
	saved.Path, saved.Bytes, err = s.Publish(ctx, path, overwrite, func(w io.Writer) (err error) {
		if _, err = fmt.Fprintf(w, `%s,"bundle":`, text[:len(text)-1]); err != nil {
			return err
		}
		if saved.EvidenceRecords, _, err = s.Ledger.WriteBundle(w); err == nil {
			_, err = io.WriteString(w, "}\n")
		}
		return err
	})
	return saved, err
}

// MismatchDetails are the details of a snapshot that belongs to another binary.
type MismatchDetails struct {
	Expected snapshotTarget `json:"expected"`
	Actual   snapshotTarget `json:"actual"`
}

func (s *Session) restore(ctx context.Context, target *Target, path string) (*Restored, error) {
	var bundle evidence.Ledger
	defer bundle.Clear()
	head, err := readSnapshot(ctx, path, &bundle)
	if err != nil {
		return nil, err
	}
	if actual := snapshotTarget(target.binary()); head.Target != actual {
		return nil, tool.Errorf(tool.EvidenceIntegrityMismatch, "Open the binary that the snapshot was made from, or leave snapshot_path out.",
			"the snapshot is of another binary: %.64s (%.32s), not %s (%s)", head.Target.SHA256, head.Target.Architecture, actual.SHA256, actual.Architecture).
			With(MismatchDetails{head.Target, actual})
	}
	notes, err := target.Notes(ctx)
	if err != nil {
		return nil, err
	}
	restored := new(Restored)
	var edits []store.Edit
	for _, note := range head.Annotations {
		place := store.Place{Kind: note.Kind, Address: uint64(note.Address), Key: note.Key}
		if value, ok := notes.Values[place]; !ok {
			edits = append(edits, store.Edit{Place: place, Value: note.Value, KeepExisting: true})
		} else if value != note.Value {
			restored.AnnotationsKept++
		}
	}
	restored.Annotations = len(edits)
	if restored.EvidenceRecords, _, err = s.Ledger.Merge(&bundle); err != nil {
		return nil, err
	}
	return restored, target.Annotate(ctx, edits...)
}

func readSnapshot(ctx context.Context, path string, bundle *evidence.Ledger) (head snapshotHead, err error) {
	if path, err = files.Abs(path); err != nil {
		return head, err
	}
	err = evidence.DecodeFile(path, "a snapshot", func(d *jsontext.Decoder) error {
		members := 0
		err := evidence.ReadObject(d, func(name string) error {
			members++
			return head.readMember(ctx, d, name, bundle)
		})
		if err == nil && (members != 5 || head.Format != snapshotFormat) {
			return errors.New("it needs the format rea-snapshot, a version, a target, annotations and a bundle")
		}
		return err
	})
	return head, err
}

func (h *snapshotHead) readMember(ctx context.Context, d *jsontext.Decoder, name string, bundle *evidence.Ledger) error {
	switch name {
	case "format":
		return json.UnmarshalDecode(d, &h.Format)
	case "version":
		if err := json.UnmarshalDecode(d, &h.Version); err != nil || h.Version == snapshotVersion {
			return err
		}
		return tool.Errorf(tool.InvalidRequest, "Upgrade rea.", "the snapshot has version %d, and this rea reads version %d", h.Version, snapshotVersion)
	case "target":
		return json.UnmarshalDecode(d, &h.Target)
	case "annotations":
		return json.UnmarshalDecode(d, &h.Annotations, json.RejectUnknownMembers(true))
	case "bundle":
		return bundle.ReadBundle(ctx, d)
	}
	return fmt.Errorf("a snapshot has no key %.80q (import_evidence_bundle reads a plain bundle)", name)
}
