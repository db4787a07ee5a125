package session

import (
	"errors"
	"testing"

	"rea/internal/provider"
)

// stubborn is an engine that closes at the second attempt.
type stubborn struct {
	provider.Engine
	attempts int
}

func (s *stubborn) Close() error {
	if s.attempts++; s.attempts == 1 {
		return errors.New("its folder remains")
	}
	return nil
}

func TestFailedCleanupIsTriedAgain(t *testing.T) {
	s, engine := New(), new(stubborn)
	s.target.Store(&Target{Engine: engine})
	for i, wantPending := range []bool{true, false, false} {
		_, err := s.CloseTarget(t.Context(), "", false)
		if s.Current() != nil || s.CleanupPending() != wantPending || (err != nil) != wantPending {
			t.Errorf("close %d: pending is %v, and the error %v", i+1, s.CleanupPending(), err)
		}
	}
	if engine.attempts != 2 {
		t.Errorf("the engine was closed %d times", engine.attempts)
	}
}
