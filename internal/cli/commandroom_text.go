package cli

import (
	"fmt"
	"time"

	"rea/internal/commandroom"
	"rea/internal/tool"
)

func countOf(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// counted reports a number of records, in a sentence with one %s for them.
func (c roomConsole) counted(records int, sentence string) error {
	return c.showValue(struct {
		Records int `json:"records"`
	}{records}, func() { c.line(plain.of(sentence, countOf(records, "record"))) })
}

func (c roomConsole) search(words []string) error {
	found, err := c.room.Search(c.ctx, c.filter(words), c.number("limit"))
	if err != nil {
		return err
	}
	return c.showValue(found, func() {
		c.table("", rowsOf(found.Activities, func(a commandroom.Activity) []span {
			return []span{dim.text(a.Time.Format(time.DateTime)), cyan.text(a.Action), bold.text(tool.Shorten(a.Label, 60)), plain.text(tool.Shorten(a.Title, 80)), dim.text(a.URL)}
		}))
		if found.Total > len(found.Activities) {
			c.notes(fmt.Sprintf("these are the newest %d of %d; --limit shows more", len(found.Activities), found.Total))
		} else if found.Total == 0 {
			c.notes("no record matches")
		}
		c.notes(found.Notes...)
	})
}

func (c roomConsole) patterns([]string) error {
	found, err := c.room.Patterns(c.ctx, c.number("days"))
	if err != nil {
		return err
	}
	return c.showValue(found, func() {
		for i, p := range found.Patterns {
			if i > 0 {
				c.line()
			}
			c.line(bold.of("%d times", p.Count), plain.of(", about %s each", time.Duration(p.MedianSeconds)*time.Second), dim.text(", last "+p.Last.Format(time.DateTime)))
			c.table("  ", rowsOf(p.Steps, func(s commandroom.Step) []span {
				return []span{dim.text(s.App), cyan.text(s.Action), plain.text(s.Target)}
			}))
		}
		if len(found.Patterns) == 0 {
			c.notes(fmt.Sprintf("no sequence repeats in the %s of the last %s", countOf(found.Records, "record"), countOf(found.Days, "day")))
		}
		c.notes(found.Notes...)
	})
}

func (c roomConsole) status([]string) error {
	s, err := c.room.Status(c.ctx)
	if err != nil {
		return err
	}
	return c.showValue(s, func() {
		receiver := yellow.of("not running on port %d; `rea command-room serve` starts it", s.Port)
		if s.Receiving {
			receiver = green.of("running on port %d", s.Port)
		}
		records := plain.text("none")
		if s.Records > 0 {
			records = plain.of("%d, from %s to %s", s.Records, s.Oldest.Format(time.DateTime), s.Newest.Format(time.DateTime))
		}
		c.table("", [][]span{{dim.text("Receiver"), receiver}, {dim.text("Records"), records}, {dim.text("Kept for"), plain.text(countOf(s.RetentionDays, "day"))}})
		if c.heading("Paired browsers"); len(s.Browsers) == 0 {
			c.line(plain.text("  none; `rea command-room install` sets one up"))
		}
		c.table("  ", rowsOf(s.Browsers, func(b commandroom.Browser) []span {
			seen := "has sent nothing"
			if !b.LastSeen.IsZero() {
				seen = "last heard " + b.LastSeen.Format(time.DateTime)
			}
			return []span{bold.of("%d", b.ID), plain.text(b.Name), dim.text("paired " + b.Paired.Format(time.DateOnly)), dim.text(seen)}
		}))
		if len(s.Apps) > 0 {
			c.heading("Sites")
			c.table("  ", rowsOf(s.Apps, func(a commandroom.AppCount) []span { return []span{plain.text(a.App), plain.of("%d", a.Count)} }))
		}
		c.notes(s.Notes...)
	})
}
