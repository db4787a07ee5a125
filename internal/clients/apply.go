package clients

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"rea/internal/files"
)

// receipt lists the files and folders that registering created, so that removing deletes those and no others.
type receipt struct {
	Version int      `json:"version"`
	Created []string `json:"created"`
}

const receiptVersion = 1

func (r Registrar) receiptPath() string { return filepath.Join(r.Home, "setup.json") }

func (r Registrar) readReceipt() (receipt, error) {
	made := receipt{Version: receiptVersion}
	data, err := readIfThere(r.receiptPath())
	if data != nil && (json.Unmarshal(data, &made) != nil || made.Version != receiptVersion) {
		err = fmt.Errorf("%s is damaged, or from a newer rea; upgrade rea, or delete it", r.receiptPath())
	}
	return made, err
}

func (r Registrar) created(path string) bool {
	made, _ := r.readReceipt() // Apply reports a bad one
	return slices.Contains(made.Created, path)
}

func publish(ctx context.Context, path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	_, err := files.Publish(ctx, path, true, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	return err
}

// Apply makes the changes in order, each atomically, and stops at the first
// that fails or whose file has changed since it was planned.
func (r Registrar) Apply(ctx context.Context, changes []Change) error {
	made, err := r.readReceipt()
	if err != nil {
		return err
	}
	known := slices.Clone(made.Created)
	for _, change := range changes {
		if err = made.apply(ctx, change); err != nil {
			break
		}
	}
	switch {
	case slices.Equal(known, made.Created):
		return err
	case len(made.Created) == 0:
		return errors.Join(err, os.Remove(r.receiptPath()))
	}
	data, encodeErr := json.Marshal(made)
	return errors.Join(err, encodeErr, publish(context.WithoutCancel(ctx), r.receiptPath(), data))
}

func (made *receipt) apply(ctx context.Context, change Change) error {
	now, err := readIfThere(change.Path)
	if err != nil {
		return err
	}
	if !bytes.Equal(now, change.before) {
		return fmt.Errorf("%s changed after the plan was made; run the command again", change.Path)
	}
	if change.after != nil {
		for path := change.Path; !exists(path) && path != filepath.Dir(path); path = filepath.Dir(path) {
			if !slices.Contains(made.Created, path) {
				made.Created = append(made.Created, path)
			}
		}
		return publish(ctx, change.Path, change.after)
	}
	if err := os.Remove(change.Path); err != nil {
		return err
	}
	for path := change.Path; slices.Contains(made.Created, path); path = filepath.Dir(path) {
		if path != change.Path && os.Remove(path) != nil {
			break // the folder is in use
		}
		made.Created = slices.DeleteFunc(made.Created, func(p string) bool { return p == path })
	}
	return nil
}
