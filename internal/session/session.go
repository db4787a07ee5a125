// Package session holds what outlives one call: the open target with its
// provider, the ledger of Evidence, and the way to the user's database.
package session

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"rea/internal/evidence"
	"rea/internal/provider"
	"rea/internal/provider/builtin"
	"rea/internal/provider/ghidra"
	"rea/internal/provider/hopper"
	"rea/internal/store"
	"rea/internal/tool"
)

// Session is one investigation. It is safe for concurrent use.
type Session struct {
	Ledger    evidence.Ledger
	Store     store.Store
	Providers provider.Registry

	// gate is shared by the calls that use the target, and taken whole to
	// change it. It is fair, so a change is not held off by later calls.
	gate   *semaphore.Weighted
	target atomic.Pointer[Target]
	// unreleased has the targets that could not be closed. It is changed with the whole gate held.
	unreleased atomic.Pointer[[]*Target]
}

const wholeGate = math.MaxInt32

// Providers returns the engines of this build.
func Providers() provider.Registry {
	return provider.Registry{builtin.Provider{}, ghidra.Provider{}, hopper.Provider{}}
}

// New returns a session with nothing open. It touches no file.
func New() *Session {
	return &Session{Providers: Providers(), gate: semaphore.NewWeighted(wholeGate)}
}

// Current returns the open target, or nil, without waiting. It is for
// reporting; a call that reads the target uses Use.
func (s *Session) Current() *Target { return s.target.Load() }

// Use returns the open target, or nil, and keeps it open until release is called.
func (s *Session) Use(ctx context.Context) (_ *Target, release func(), _ error) {
	if err := s.gate.Acquire(ctx, 1); err != nil {
		return nil, nil, err
	}
	return s.target.Load(), func() { s.gate.Release(1) }, nil
}

// Open makes a file the target, once running calls have ended. If it fails,
// the earlier target stays open. snapshotPath may be empty.
func (s *Session) Open(ctx context.Context, request Request, snapshotPath string) (*Target, *Restored, error) {
	if err := s.gate.Acquire(ctx, wholeGate); err != nil {
		return nil, nil, err
	}
	defer s.gate.Release(wholeGate)
	target, err := s.Load(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	target.RunID = "run_" + strings.ToLower(rand.Text())
	var restored *Restored
	if snapshotPath != "" {
		if restored, err = s.restore(ctx, target, snapshotPath); err != nil {
			return nil, nil, errors.Join(err, target.Close())
		}
	}
	previous := s.target.Load()
	if previous != nil && previous.sameAnalysis(target) {
		previous.Engine, target.Engine = target.Engine, previous.Engine // keep the work done so far
	}
	s.target.Store(target)
	_ = s.release(previous) // the new target is open all the same, and CleanupPending tells
	return target, restored, nil
}

// CloseTarget waits for running calls, writes a snapshot if snapshotPath is
// not empty, and then closes the target and clears the ledger. If the snapshot
// cannot be written, nothing is closed.
func (s *Session) CloseTarget(ctx context.Context, snapshotPath string, overwrite bool) (saved *Saved, err error) {
	if err := s.gate.Acquire(ctx, wholeGate); err != nil {
		return nil, err
	}
	defer s.gate.Release(wholeGate)
	target := s.target.Load()
	if snapshotPath != "" {
		if target == nil {
			return nil, tool.Errorf(tool.TargetUnavailable, "Use export_evidence_bundle to keep the Evidence, or leave snapshot_path out.",
				"a snapshot belongs to a binary, and none is open")
		}
		if saved, err = s.save(ctx, target, snapshotPath, overwrite); err != nil {
			return nil, err
		}
	}
	s.target.Store(nil)
	s.Ledger.Clear()
	return saved, s.release(target)
}

// release closes target, which may be nil, and tries again those that would not close before.
func (s *Session) release(target *Target) (err error) {
	var targets, left []*Target
	if earlier := s.unreleased.Load(); earlier != nil {
		targets = slices.Clone(*earlier)
	}
	if target != nil {
		targets = append(targets, target)
	}
	for _, t := range targets {
		if failure := t.Close(); failure != nil {
			left, err = append(left, t), errors.Join(err, failure)
		}
	}
	s.unreleased.Store(&left)
	return err
}

// CleanupPending reports whether a closed target's engine has left something behind.
func (s *Session) CleanupPending() bool {
	left := s.unreleased.Load()
	return left != nil && len(*left) > 0
}

// Close releases everything, once running calls have ended.
func (s *Session) Close() error {
	_, err := s.CloseTarget(context.Background(), "", false)
	return errors.Join(err, s.Store.Close())
}
