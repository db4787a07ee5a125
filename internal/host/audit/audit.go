// Package audit is the record of every call and decision: a file of JSON lines
// that several hosts may append to at once.
package audit

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"rea/internal/host/rpc"
)

const (
	// maxFile is the size at which a new file is begun. Old ones are kept.
	maxFile = 32 << 20
	// flushAfter is how long an outcome may wait for the next decision's write.
	flushAfter = 200 * time.Millisecond
	// version is that of a line's format. A line that names none has 1.
	version    = 1
	current    = "current.jsonl"
	timeFormat = "2006-01-02T15:04:05.000Z"
)

// Record is one call. Its decision is on file before the call is sent, and its
// outcome follows on a line of its own.
type Record struct {
	ID       string `json:"id"`
	Time     string `json:"time"`
	Client   string `json:"client"`
	Method   string `json:"method"`
	Server   string `json:"server,omitzero"`
	Name     string `json:"name"`
	Decision string `json:"decision"` // allowed or refused
	Reason   string `json:"reason"`
	// Arguments is JSON text, without credentials or long values.
	Arguments string `json:"arguments,omitzero"`
	// Outcome is ok, tool_error, failed or cancelled. It is absent if the call
	// was refused, still runs, or outlived its host.
	Outcome      string `json:"outcome,omitzero"`
	Error        string `json:"error,omitzero"`
	Milliseconds int64  `json:"milliseconds,omitzero"`
}

// Log appends to the files in Dir.
type Log struct {
	Dir string

	mu      sync.Mutex
	file    *os.File
	checked time.Time
	prefix  string
	count   uint64
	pending []byte
	flush   *time.Timer // nil unless a flush is due
}

// Decide records a decision, and returns the call's ID.
func (l *Log) Decide(r Record) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.prefix == "" {
		l.prefix = strings.ToLower(rand.Text()[:8]) + "-"
	}
	l.count++
	id, now := l.prefix+strconv.FormatUint(l.count, 10), time.Now()
	l.begin(id)
	l.pending = append(now.UTC().AppendFormat(append(l.pending, `,"time":"`...), timeFormat), '"')
	for _, field := range [...][2]string{
		{"client", r.Client}, {"method", r.Method}, {"server", r.Server}, {"name", r.Name},
		{"decision", r.Decision}, {"reason", r.Reason}, {"arguments", r.Arguments},
	} {
		l.field(field[0], field[1])
	}
	l.pending = append(l.pending, "}\n"...)
	return id, l.write(now)
}

// Finish records how a call ended.
func (l *Log) Finish(id, outcome, failure string, took time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.begin(id)
	l.field("outcome", outcome)
	l.field("error", failure)
	l.pending = append(strconv.AppendInt(append(l.pending, `,"milliseconds":`...), took.Milliseconds(), 10), "}\n"...)
	if l.flush == nil {
		l.flush = time.AfterFunc(flushAfter, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.flush = nil
			_ = l.write(time.Now()) // the next decision meets the same fault, and reports it
		})
	}
}

func (l *Log) begin(id string) {
	l.pending = strconv.AppendInt(append(l.pending, `{"version":`...), version, 10)
	l.pending = rpc.AppendQuote(append(l.pending, `,"id":`...), id)
}

func (l *Log) field(name, value string) {
	if value != "" {
		l.pending = rpc.AppendQuote(append(append(append(l.pending, `,"`...), name...), `":`...), value)
	}
}

func (l *Log) write(now time.Time) (err error) {
	if len(l.pending) == 0 {
		return nil
	}
	if l.file == nil || now.Sub(l.checked) > time.Second {
		l.checked, err = now, l.reopen(now)
	}
	if err == nil {
		_, err = l.file.Write(l.pending)
	}
	if l.pending = l.pending[:0]; err != nil {
		l.file.Close()
		l.file = nil
		return fmt.Errorf("the audit log cannot be written: %w", err)
	}
	return nil
}

// reopen follows a file that was moved or deleted, and moves one that is full.
func (l *Log) reopen(now time.Time) (err error) {
	l.file.Close() // nil is harmless
	path := filepath.Join(l.Dir, current)
	if info, err := os.Stat(path); err == nil && info.Size() > maxFile {
		_ = os.Rename(path, filepath.Join(l.Dir, now.UTC().Format("20060102T150405.000000000")+".jsonl")) // another host may be first
	}
	if err := os.MkdirAll(l.Dir, 0o700); err != nil {
		return err
	}
	if l.file, err = os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return err
	}
	// A line that a crash cut short must not swallow the next.
	var last [1]byte
	if info, err := l.file.Stat(); err == nil && info.Size() > 0 {
		if _, err := l.file.ReadAt(last[:], info.Size()-1); err == nil && last[0] != '\n' {
			l.pending = append([]byte{'\n'}, l.pending...)
		}
	}
	return nil
}

// Close writes what is left.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.write(time.Now())
	if l.file != nil {
		err, l.file = errors.Join(err, l.file.Close()), nil
	}
	return err
}
