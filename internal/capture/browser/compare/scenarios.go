package compare

import (
	"context"
	"fmt"
	"slices"

	"rea/internal/capture/browser"
)

// Scenarios compares two captures step by step.
func Scenarios(ctx context.Context, before, after *browser.Capture, normalization Normalization) (_ *Comparison, err error) {
	var c comparer
	if c.before, err = newSide(before.Completeness, before.Scenario.Origin, normalization); err != nil {
		return nil, err
	}
	if c.after, err = newSide(after.Completeness, after.Scenario.Origin, normalization); err != nil {
		return nil, err
	}
	var steps []StepVerdict
	room := maxDifferences
	for i := range max(len(before.Steps), len(after.Steps)) {
		if i >= min(len(before.Steps), len(after.Steps)) || !sameAction(&before.Steps[i], &after.Steps[i]) {
			c.step = ""
			c.add("scenario", Unknown, fmt.Sprintf("the captures are of different scenarios from step %d on", i), "")
			break
		}
		first := len(c.dimensions)
		if err := c.compareStep(ctx, before, after, i); err != nil {
			return nil, err
		}
		differences := slices.DeleteFunc(slices.Clone(c.dimensions[first:]), func(d Dimension) bool { return d.Status == Unchanged })
		listed := min(room, len(differences))
		steps, room = append(steps, StepVerdict{c.step, worst(differences), differences[:listed], len(differences) - listed}), room-listed
	}
	result := c.result()
	result.Steps, result.Dimensions = steps, acrossSteps(result.Dimensions)
	return result, ctx.Err()
}

func sameAction(a, b *browser.Step) bool {
	return a.StepID == b.StepID && a.Action == b.Action && a.Input == b.Input
}

// acrossSteps sums up each facet. It is only unchanged if every step could be compared.
func acrossSteps(dimensions []Dimension) (summed []Dimension) {
	whole := !slices.ContainsFunc(dimensions, func(d Dimension) bool { return d.Name == "outcome" || d.Name == "scenario" })
	for _, d := range dimensions {
		if d.Status == Changed {
			d.Reason = d.describe()
		}
		if d.Diff = ""; d.Status == Unchanged {
			if d.StepID = ""; !whole {
				d.Status, d.Reason = Unknown, "not every step could be compared"
			}
		}
		if i := slices.IndexFunc(summed, func(s Dimension) bool { return s.Name == d.Name }); i < 0 {
			summed = append(summed, d)
		} else if worst([]Dimension{summed[i], d}) != summed[i].Status {
			summed[i] = d
		}
	}
	return summed
}

func (c *comparer) compareStep(ctx context.Context, before, after *browser.Capture, i int) error {
	a, b := &before.Steps[i], &after.Steps[i]
	c.step = a.StepID
	if !c.outcome(a, b) {
		return nil
	}
	c.lines(browser.FacetURL, textView(a.URL), textView(b.URL))
	c.lines(browser.FacetDOM, outlineView(a.DOM), outlineView(b.DOM))
	c.lines(browser.FacetAccessibility, outlineView(a.Accessibility), outlineView(b.Accessibility))
	for _, family := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(before.Scenario.Events, after.Scenario.Events)))) {
		x, y := eventView(before.Events, c.step, family), eventView(after.Events, c.step, family)
		if c.inBoth(family, slices.Contains(before.Scenario.Events, family), slices.Contains(after.Scenario.Events, family)) {
			c.lines(family, x, y)
		}
	}
	c.lines(browser.FacetStorage, storageView(a.Storage), storageView(b.Storage))
	if c.inBoth(browser.FacetHistory, a.History != nil, b.History != nil) {
		c.lines(browser.FacetHistory, textView(a.History...), textView(b.History...))
	}
	if c.inBoth(browser.FacetScreenshot, a.Screenshot != nil, b.Screenshot != nil) {
		difference, _, err := Pictures(ctx, a.Screenshot, b.Screenshot, 0)
		if err != nil {
			return err
		}
		c.judge(browser.FacetScreenshot, difference.OverallStatus == Changed, difference.FirstDifference, "")
	}
	return ctx.Err()
}

// outcome compares how a step ended, and reports whether both sides have a page to compare.
func (c *comparer) outcome(a, b *browser.Step) bool {
	done := func(s *browser.Step) bool { return s.Status == browser.Completed || s.Status == browser.Unsettled }
	describe := func(s *browser.Step) string {
		if s.Error == "" {
			return s.Status
		}
		return fmt.Sprintf("%s (%.300s)", s.Status, s.Error)
	}
	reason := "before " + describe(a) + ", after " + describe(b)
	switch {
	case a.Status == browser.Completed && b.Status == browser.Completed:
	case done(a) != done(b) && a.Status != browser.Skipped && b.Status != browser.Skipped:
		c.add("outcome", Changed, reason, "")
	default:
		c.add("outcome", Unknown, reason, "")
	}
	return done(a) && done(b)
}

// CheckCapture finds what makes a capture at odds with itself.
func CheckCapture(c *browser.Capture) error {
	counts := map[string]int{}
	for i, e := range c.Events {
		if counts[e.StepID]++; e.Sequence != i+1 || !slices.Contains(c.Scenario.Events, e.Family) {
			return fmt.Errorf("events[%d] has the sequence %d, or is of a family that was not recorded", i, e.Sequence)
		}
	}
	counted, seen := 0, map[string]bool{}
	for i, step := range c.Steps {
		switch {
		case seen[step.StepID]:
			return fmt.Errorf("steps[%d] repeats a step_id", i)
		case step.EventCount != counts[step.StepID]:
			return fmt.Errorf("steps[%d] counts %d events, and has %d", i, step.EventCount, counts[step.StepID])
		case step.Status != browser.Completed && c.Completeness.Status == "complete":
			return fmt.Errorf("steps[%d] is %s, but the capture claims to be complete", i, step.Status)
		}
		counted, seen[step.StepID] = counted+step.EventCount, true
	}
	if len(c.Steps) == 0 || counted != len(c.Events) {
		return fmt.Errorf("it has no steps, or events of a step that it does not have")
	}
	return CheckCompleteness(c.Completeness)
}

// CheckCompleteness finds a status that is at odds with its gaps.
func CheckCompleteness(c browser.Completeness) error {
	if (c.Status == "complete") != (len(c.Gaps) == 0) {
		return fmt.Errorf("its completeness is %s, with %d gaps", c.Status, len(c.Gaps))
	}
	return nil
}
