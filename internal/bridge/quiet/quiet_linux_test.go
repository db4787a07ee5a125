package quiet

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"runtime"
	"testing"
	"time"
)

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

func TestEveryByteArrivesAndThenTheEnd(t *testing.T) {
	r, w := pipe(t)
	sent := make([]byte, 8<<20)
	_, _ = rand.Read(sent)
	eager := Eager(w)(sent)
	if eager == 0 || eager == len(sent) {
		t.Fatalf("%d bytes fitted in the pipe", eager)
	}
	go func() {
		defer w.Close()
		if n, err := wrap(w).Write(sent[eager:]); err != nil || eager+n != len(sent) {
			t.Error(n, err)
		}
	}()
	if got, err := io.ReadAll(Reader(r)); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d bytes: %v", len(got), err)
	}
}

func TestFailuresAreReported(t *testing.T) {
	r, w := pipe(t)
	reader := Reader(r)
	if err := r.SetReadDeadline(time.Now().Add(10 * time.Millisecond)); err != nil {
		t.Fatal(err)
	}
	if _, err := reader.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("Read = %v", err)
	}
	r.Close()
	if _, err := wrap(w).Write([]byte("x")); err == nil {
		t.Error("a write to a closed pipe succeeded")
	}
}

func TestThreadsFollowTheLoad(t *testing.T) {
	if runtime.GOMAXPROCS(0) == 1 || os.Getenv("GOMAXPROCS") != "" {
		t.Skip("skipped: the number of threads is fixed here")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	spent := make(chan time.Duration)
	go follow(ctx, func() time.Duration { return <-spent }, time.Millisecond)
	for _, step := range []struct {
		total  time.Duration
		single bool
	}{{0, true}, {time.Hour, false}, {time.Hour, true}} {
		spent <- step.total
		for (runtime.GOMAXPROCS(0) == 1) != step.single {
			if time.Sleep(time.Millisecond); ctx.Err() != nil {
				t.Fatalf("%+v: %d threads", step, runtime.GOMAXPROCS(0))
			}
		}
	}
}
