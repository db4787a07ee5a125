package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	maxOutput = 16 << 20
	// A driver limits its own CPU time. This is for one that sleeps, and for compilers.
	wallLimit = 3 * time.Minute
)

// workshop compiles and runs C, and keeps the results in a folder by the hash of what made them.
type workshop struct {
	dir      string
	versions sync.Map // of compilers, by name
	making   sync.Map // a lock for each path
}

// failure is a command that ran and failed, as against one that could not be run.
type failure struct{ text string }

func (f *failure) Error() string { return f.text }

// cached returns the path of the file that key describes, calling write if there is none yet.
func (w *workshop) cached(write func(path string) error, key ...string) (string, error) {
	sum := sha256.Sum256([]byte(strings.Join(key, "\x00")))
	path := filepath.Join(w.dir, fmt.Sprintf("%x", sum[:12]))
	lock, _ := w.making.LoadOrStore(path, new(sync.Mutex))
	lock.(*sync.Mutex).Lock()
	defer lock.(*sync.Mutex).Unlock()
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	partial := fmt.Sprintf("%s.%d.part", path, os.Getpid())
	defer os.Remove(partial)
	if err := write(partial); err != nil {
		return "", err
	}
	return path, os.Rename(partial, path)
}

func (w *workshop) cachedText(produce func() (string, error), key ...string) (string, error) {
	path, err := w.cached(func(path string) error {
		text, err := produce()
		return errors.Join(err, os.WriteFile(path, []byte(text), 0o600))
	}, key...)
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(path)
	return string(text), err
}

func (w *workshop) version(compiler string) string {
	known, _ := w.versions.LoadOrStore(compiler, sync.OnceValue(func() string {
		text, _ := w.run("", compiler, "--version")
		return text
	}))
	return known.(func() string)()
}

func (w *workshop) compileTo(path, source string, command []string) error {
	_, err := w.run(source, slices.Concat(command[:1], []string{"-pipe", "-o", path, "-x", "c", "-"}, command[1:])...)
	return err
}

func (w *workshop) compile(source string, command ...string) (string, error) {
	return w.cached(func(path string) error { return w.compileTo(path, source, command) },
		source, strings.Join(command, " "), w.version(command[0]))
}

// driver returns the command that drives the cases on a target.
func (w *workshop) driver(t target, cases []testCase) ([]string, error) {
	path, err := w.compile(driverSource(t.cases(cases)), t.gcc, "-w", "-ffp-contract=off", "-rdynamic", "-Wl,--no-as-needed", "-lm", "-ldl")
	return append(slices.Clone(t.emulator), path), err
}

type limitedBuffer struct{ text bytes.Buffer }

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.text.Len() > maxOutput {
		return 0, errors.New("too much output")
	}
	return b.text.Write(p)
}

// run returns what a command printed, and a *failure if it did not end well.
func (w *workshop) run(input string, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), wallLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	var stdout, stderr limitedBuffer
	cmd.Dir, cmd.Env = w.dir, []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	err := cmd.Run()
	if err != nil && cmd.ProcessState != nil {
		err = &failure{fmt.Sprintf("%s%v", &stderr.text, err)}
	}
	return stdout.text.String(), err
}
