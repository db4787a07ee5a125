package workbench

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rea/internal/host"
)

func TestAnUnansweredQuestionIsRefused(t *testing.T) {
	for _, c := range []struct {
		pages int32
		after time.Duration
		why   string
	}{{0, 15 * time.Second, "not open in a browser"}, {1, 5 * time.Minute, "nobody answered"}} {
		synctest.Test(t, func(t *testing.T) {
			questions, began := consents{events: new(events)}, time.Now()
			questions.events.readers.Store(c.pages)
			answer, err := questions.ask(t.Context(), byPage, host.Question{Tool: "echo"})
			if answer.Allow || err == nil || !strings.Contains(err.Error(), c.why) || time.Since(began) != c.after || len(questions.waiting()) > 0 {
				t.Errorf("with %d pages: %+v and %v, after %v", c.pages, answer, err, time.Since(began))
			}
		})
	}
}
