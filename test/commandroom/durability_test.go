package commandroom_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"rea/internal/commandroom"
	"rea/internal/testenv"
)

// holds checks that the first batches are stored, once each, and that search finds them.
func (u *user) holds(batches int) {
	u.t.Helper()
	var got, want []string
	for _, a := range u.records() {
		got = append(got, a.ID)
	}
	for n := range batches {
		want = append(want, batch(n)[0].ID, batch(n)[1].ID)
	}
	var found commandroom.Found
	if u.read(&found, "search", "invoice"); !slices.Equal(got, want) || found.Total != len(want) {
		u.t.Fatalf("%d records were acknowledged; %d are stored, and search finds %d", len(want), len(got), found.Total)
	}
}

func TestAKillLosesNothingThatWasAcknowledged(t *testing.T) {
	u := newUser(t)
	kill := u.serve(testenv.Caps{})
	token, next := u.pair(), 0
	for round := range 8 {
		dead, stop := make(chan struct{}), kill
		time.AfterFunc(time.Duration(round)*11*time.Millisecond, func() {
			stop()
			close(dead)
		})
		for u.send(token, batch(next)...) == http.StatusOK {
			next++
		}
		<-dead
		// The batch that was cut off may have been stored or not. The sender cannot know, and sends it again.
		kill = u.serve(testenv.Caps{})
		if status := u.send(token, batch(next)...); status != http.StatusOK {
			t.Fatalf("after a kill: status %d", status)
		}
		next++
	}
	u.holds(next)
}

func TestAFullDiskIsNotAcknowledged(t *testing.T) {
	u := newUser(t)
	kill := u.serve(testenv.Caps{FileSize: must(os.Stat(filepath.Join(u.home, "rea.db"))).Size() + 8<<10})
	token, next, status := u.pair(), 0, http.StatusOK
	for ; next < 1000; next++ {
		if status = u.send(token, batch(next)...); status != http.StatusOK {
			break
		}
	}
	if status != http.StatusServiceUnavailable || next == 0 {
		t.Fatalf("batch %d got status %d", next, status)
	}
	u.holds(next)
	kill()
	u.serve(testenv.Caps{})
	u.send(token, batch(next)...)
	u.holds(next + 1)
}
