// Package store is the user's database: one SQLite file in the data folder.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// Home returns the user's data folder: REA_HOME, or the system's usual place.
func Home() (string, error) {
	if home := os.Getenv("REA_HOME"); home != "" {
		return filepath.Abs(home)
	}
	base := os.Getenv("XDG_DATA_HOME")
	if runtime.GOOS == "windows" {
		base = os.Getenv("LocalAppData")
	}
	if !filepath.IsAbs(base) {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("there is no data folder (%w); set REA_HOME", err)
		}
		if base = filepath.Join(user, ".local", "share"); runtime.GOOS == "darwin" {
			base = filepath.Join(user, "Library", "Application Support")
		}
	}
	return filepath.Join(base, "rea"), nil
}

// Store opens the database when it is first needed, so that reading a binary
// creates no file. It is safe for concurrent use, and across processes.
type Store struct {
	// Dir is the data folder. When empty it is Home.
	Dir string

	mu sync.Mutex
	db *sql.DB
}

// Path returns the database's file.
func (s *Store) Path() (string, error) {
	if s.Dir != "" {
		return filepath.Join(s.Dir, "rea.db"), nil
	}
	home, err := Home()
	return filepath.Join(home, "rea.db"), err
}

// Reader returns the database, or nil if nothing was ever stored.
func (s *Store) Reader(ctx context.Context) (*sql.DB, error) { return s.open(ctx, false) }

// Write runs change in a transaction, which is on disk when Write returns.
func (s *Store) Write(ctx context.Context, change func(*sql.Tx) error) error {
	db, err := s.open(ctx, true)
	if err != nil {
		return err
	}
	return s.explain(transact(ctx, db, change))
}

func transact(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func (s *Store) open(ctx context.Context, create bool) (*sql.DB, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db != nil {
		return s.db, nil
	}
	path, err := s.Path()
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil && !create {
		return nil, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = createPrivate(path)
	}
	if err != nil {
		return nil, s.explain(err)
	}
	// The rollback journal needs no shared memory, so the file also works on
	// a network drive or a read-only one. Writers take their lock at once and
	// wait their turn.
	location := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=synchronous(full)&_pragma=foreign_keys(on)"}
	db, err := sql.Open("sqlite", location.String())
	if err != nil {
		return nil, s.explain(err)
	}
	db.SetMaxOpenConns(1)
	if err := migrate(ctx, db); err != nil {
		db.Close()
		return nil, s.explain(err)
	}
	s.db = db
	return db, nil
}

func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil // another process was first
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// Error is a failure of the database.
type Error struct {
	Path string
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("the database %s: %v", e.Path, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// Is takes a write that the system refused for a full disk. SQLite does not tell a quota from other causes.
func (e *Error) Is(target error) bool {
	failure, ok := errors.AsType[*sqlite.Error](e.Err)
	return ok && errors.Is(target, syscall.ENOSPC) && (failure.Code() == codes.SQLITE_FULL || failure.Code() == codes.SQLITE_IOERR_WRITE)
}

func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	path, _ := s.Path() // err already says why there is none
	return &Error{path, err}
}

// Close releases the database.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return nil
	}
	db := s.db
	s.db = nil
	return db.Close()
}
