package process

import (
	"testing"
	"time"
)

func TestOutputPastTheLastFrameJoinsIt(t *testing.T) {
	r := &run{Scenario: new(Scenario), capture: new(Capture), started: time.Now()}
	r.Limits.OutputBytes = 1 << 20
	r.display = newDisplay(Terminal{Columns: 20, Rows: 5, Scrollback: new(10)}, func([]byte) {})
	defer r.display.close()
	later := func(text string) {
		r.started = r.started.Add(-time.Second)
		r.print([]byte(text))
	}
	for range 4999 {
		later("\r")
	}
	later("a")
	later("b")
	later("c")
	if frames := r.frames(); len(frames) != 5000 || frames[4999].Data != "abc" || r.capture.Truncated {
		t.Errorf("%d frames, the last %+v; truncated: %t", len(frames), frames[len(frames)-1], r.capture.Truncated)
	}
}
