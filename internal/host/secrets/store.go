// Package secrets keeps credentials, and keeps them out of what the host says.
package secrets

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/zalando/go-keyring"

	"rea/internal/files"
	"rea/internal/store"
)

// MaxValue bounds one secret.
const MaxValue = 64 << 10

const (
	// A secret is one file, so writers need no lock: the value itself, or an
	// empty marker that says the keyring has it, since keyrings cannot be listed.
	valueSuffix, keyringSuffix = ".secret", ".keyring"
	// keyringLimit leaves a person time to unlock the keyring.
	keyringLimit = time.Minute
)

// ErrNotSet is a secret that has no value.
var ErrNotSet = errors.New("is not set")

// Store holds secrets in the system keyring or, where there is none, in files that only their owner can read.
type Store struct {
	Dir     string
	Keyring keyring.Keyring // nil if there is none
}

// Entry names a secret and says where it is.
type Entry struct {
	Name  string `json:"name"`
	Place string `json:"place"` // keyring or file
}

// Open returns the user's store. REA_KEYRING=off keeps it from the keyring.
func Open() (*Store, error) {
	home, err := store.Home()
	s := &Store{Dir: filepath.Join(home, "secrets")}
	if os.Getenv("REA_KEYRING") != "off" && (runtime.GOOS == "darwin" || runtime.GOOS == "windows" || SessionBus() != "") {
		s.Keyring = system{}
	}
	return s, err
}

// SessionBus returns the address of the D-Bus on which a Unix keyring would be, or "".
func SessionBus() string {
	if address := os.Getenv("DBUS_SESSION_BUS_ADDRESS"); address != "" {
		return address
	}
	path := fmt.Sprintf("/run/user/%d/bus", os.Getuid())
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return "unix:path=" + path
}

type system struct{ keyring.Keyring }

func (system) Set(service, user, value string) error { return keyring.Set(service, user, value) }

func (system) Get(service, user string) (string, error) { return keyring.Get(service, user) }

func (system) Delete(service, user string) error { return keyring.Delete(service, user) }

// CheckName reports why a name cannot be a secret's.
func CheckName(name string) error {
	if name == "" || len(name) > 128 || name[0] == '.' || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_.-") != "" {
		return errors.New("a secret's name is 1 to 128 letters, digits, underscores, hyphens and dots")
	}
	return nil
}

// service keeps the secrets of two data folders apart in one keyring.
func (s *Store) service() string { return fmt.Sprintf("rea-%.4x", sha256.Sum256([]byte(s.Dir))) }

func (s *Store) useKeyring(use func() (string, error)) (string, error) {
	if s.Keyring == nil {
		return "", errors.New("there is no keyring in this session")
	}
	var value string
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = use()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-time.After(keyringLimit):
		return "", errors.New("the keyring does not answer; unlock it")
	}
}

// Set stores a secret, and returns where.
func (s *Store) Set(ctx context.Context, name, value string) (Entry, error) {
	if err := CheckName(name); err != nil {
		return Entry{}, err
	}
	if err := errors.Join(os.MkdirAll(s.Dir, 0o700), os.Chmod(s.Dir, 0o700)); err != nil {
		return Entry{}, err
	}
	entry, keep, drop := Entry{name, "file"}, valueSuffix, keyringSuffix
	if _, err := s.useKeyring(func() (string, error) { return "", s.Keyring.Set(s.service(), name, value) }); err == nil {
		entry.Place, keep, drop, value = "keyring", keyringSuffix, valueSuffix, ""
	}
	path := filepath.Join(s.Dir, name)
	_ = os.Chmod(path+keep, 0o600) // a new file is born so, and an old one passes its mode on
	if _, err := files.Publish(ctx, path+keep, true, func(w io.Writer) error {
		_, err := io.WriteString(w, value)
		return err
	}); err != nil {
		return entry, err
	}
	if err := os.Remove(path + drop); !errors.Is(err, fs.ErrNotExist) {
		return entry, err
	}
	return entry, nil
}

// Get returns a secret.
func (s *Store) Get(name string) (string, error) {
	if err := CheckName(name); err != nil {
		return "", err
	}
	path := filepath.Join(s.Dir, name)
	file, _, err := files.Open(path + valueSuffix)
	if err == nil {
		defer file.Close()
		value, err := io.ReadAll(io.LimitReader(file, MaxValue))
		return string(value), err
	} else if !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	value, err := "", keyring.ErrNotFound
	if _, missing := os.Stat(path + keyringSuffix); missing == nil {
		value, err = s.useKeyring(func() (string, error) { return s.Keyring.Get(s.service(), name) })
	}
	if errors.Is(err, keyring.ErrNotFound) {
		return "", fmt.Errorf("the secret %s %w; run `rea secrets set %[1]s`", name, ErrNotSet)
	} else if err != nil {
		return "", fmt.Errorf("the secret %s is in the keyring: %w", name, err)
	}
	return value, nil
}

// List names the secrets, in order.
func (s *Store) List() ([]Entry, error) {
	found, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	entries := []Entry{}
	for _, f := range found {
		if name, ok := strings.CutSuffix(f.Name(), valueSuffix); ok {
			entries = append(entries, Entry{name, "file"})
		} else if name, ok := strings.CutSuffix(f.Name(), keyringSuffix); ok {
			entries = append(entries, Entry{name, "keyring"})
		}
	}
	return entries, err
}

// Remove deletes a secret.
func (s *Store) Remove(name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	path := filepath.Join(s.Dir, name)
	if _, err := os.Stat(path + keyringSuffix); err != nil {
		if err = os.Remove(path + valueSuffix); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the secret %s %w", name, ErrNotSet)
		}
		return err
	}
	if _, err := s.useKeyring(func() (string, error) { return "", s.Keyring.Delete(s.service(), name) }); err != nil && !errors.Is(err, keyring.ErrNotFound) {
		return fmt.Errorf("the secret %s is in the keyring: %w", name, err)
	}
	return os.Remove(path + keyringSuffix)
}
