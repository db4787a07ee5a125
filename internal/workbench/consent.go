package workbench

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"rea/internal/host"
)

const (
	// consentLimit is how long a question waits for its answer.
	consentLimit = 5 * time.Minute
	// unseenLimit is how long it waits while no page is open to show it.
	unseenLimit = 15 * time.Second
)

// consent is a question that waits for the person at the page.
type consent struct {
	ID          string    `json:"id"`
	Tool        string    `json:"tool"`
	Server      string    `json:"server"`
	Description string    `json:"description"`
	Arguments   string    `json:"arguments"`
	Reason      string    `json:"reason,omitzero"`
	For         string    `json:"for,omitzero"`
	Expires     time.Time `json:"expires"`
	By          door      `json:"by"`

	reply chan host.Answer
}

type consents struct {
	events *events

	mu      sync.Mutex
	pending []consent
	granted []grant
}

// grant lets one caller use one tool until the workbench ends.
type grant struct {
	by                   door
	caller, server, tool string
}

func (c *consents) waiting() []consent {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.pending)
}

func (c *consents) announce() {
	c.events.send("consent", "", struct {
		Consents []consent `json:"consents"`
	}{c.pending})
}

// take ends a question. Only the first to do so gets it.
func (c *consents) take(id string) (_ consent, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.pending, func(q consent) bool { return q.ID == id })
	if i < 0 {
		return consent{}, false
	}
	q := c.pending[i]
	c.pending = slices.Delete(c.pending, i, i+1)
	c.announce()
	return q, true
}

func (c *consents) asker(by door) func(context.Context, host.Question) (host.Answer, error) {
	return func(ctx context.Context, question host.Question) (host.Answer, error) {
		return c.ask(ctx, by, question)
	}
}

// ask shows a question in every open page. With no answer, the call is refused.
func (c *consents) ask(ctx context.Context, by door, question host.Question) (host.Answer, error) {
	q := consent{
		strings.ToLower(rand.Text()), question.Tool, question.Server, question.Description, question.Arguments, question.Reason, question.For,
		time.Now().Add(consentLimit), by, make(chan host.Answer, 1),
	}
	c.mu.Lock()
	if q.Reason == "" && slices.Contains(c.granted, grant{by, q.For, q.Server, q.Tool}) {
		c.mu.Unlock()
		return host.Answer{Allow: true}, nil
	}
	c.pending = append(c.pending, q)
	c.announce()
	c.mu.Unlock()
	defer c.take(q.ID)

	ticks := time.NewTicker(time.Second)
	defer ticks.Stop()
	for seen := time.Now(); ; {
		select {
		case answer := <-q.reply:
			return answer, nil
		case <-ctx.Done():
			return host.Answer{}, context.Cause(ctx)
		case now := <-ticks.C:
			switch {
			case !now.Before(q.Expires):
				return host.Answer{}, errors.New("nobody answered in the workbench")
			case c.events.readers.Load() > 0:
				seen = now
			case now.Sub(seen) >= unseenLimit:
				return host.Answer{}, errors.New("the workbench is not open in a browser")
			}
		}
	}
}

func (c *consents) answer(r *http.Request) (any, error) {
	var in struct {
		Allow    bool `json:"allow"`
		Remember bool `json:"remember"`
		ForNow   bool `json:"for_now"`
	}
	if err := decodeBody(r, &in); err != nil {
		return nil, err
	}
	q, ok := c.take(r.PathValue("id"))
	if !ok {
		return nil, notFound("Make the call again, to be asked again.", "the question has been answered or withdrawn")
	}
	if in.Allow && in.ForNow && q.Reason == "" {
		c.mu.Lock()
		c.granted = append(c.granted, grant{q.By, q.For, q.Server, q.Tool})
		c.mu.Unlock()
	}
	q.reply <- host.Answer{Allow: in.Allow, Remember: in.Remember}
	return in, nil
}
