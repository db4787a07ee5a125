package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/gofrs/flock"

	"rea/internal/agent"
	"rea/internal/host"
	"rea/internal/model"
	"rea/internal/pods/podfile"
	"rea/internal/tool"
	"rea/internal/wait"
)

const defaultParallel = 4

var errCancelled = errors.New("the run was cancelled")

// drive is one process's work on one run, for as long as it holds the lock.
type drive struct {
	runner  *runner
	host    *host.Host
	history history
	lock    *flock.Flock
	model   *model.Client

	pod    *podfile.Pod
	inputs map[string]string
	tools  map[string][]string // by agent
	scope  *host.Scope
	ask    func(context.Context, host.Question) (host.Answer, error)
	report func(message string)

	parent *drive
	depth  int
	nested *atomic.Int32 // counts the runs below the outermost

	// run is changed by the driving goroutine alone.
	run *Run
}

// outcome is how an agent's work ended.
type outcome struct {
	index  int
	answer *agent.Answer
	err    error
}

// drive starts each agent once those that it needs have completed. Its error is one of storing: any other is in the run.
func (d *drive) drive(ctx context.Context) (err error) {
	defer func() { release(d.lock, err == nil && d.run.Status == Completed) }()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		for wait.Sleep(ctx, pollEvery) {
			if d.history.cancelWanted(ctx, d.run.ID) {
				stop(errCancelled)
			}
		}
	}()
	d.report(fmt.Sprintf("run %s of %s", d.run.ID, d.run.PodID))
	ended := make(chan outcome)
	for working, said := 0, ""; ; working-- {
		var starting []int
		if ctx.Err() == nil {
			starting = d.begin(cmp.Or(d.pod.MaxParallel, defaultParallel) - working)
		}
		if working+len(starting) == 0 {
			d.conclude(context.Cause(ctx))
		}
		// Nothing is announced or begun before it is on disk.
		if err = d.history.save(ctx, d.run); err != nil {
			stop(err)
			for range working {
				<-ended
			}
			d.host.Log().Error("a pod's run stopped, because it cannot be stored", "run", d.run.ID, "error", err)
			return err
		} else if said != "" {
			d.report(said)
		}
		for _, i := range starting {
			job := d.job(i)
			go func() {
				answer, err := job.do(ctx)
				ended <- outcome{i, answer, err}
			}()
		}
		if working += len(starting); working == 0 {
			return nil
		}
		said = d.note(ctx, <-ended)
	}
}

func (d *drive) member(name string) *Member {
	return &d.run.Agents[slices.IndexFunc(d.run.Agents, func(m Member) bool { return m.Name == name })]
}

// begin marks up to room agents that are ready as running.
func (d *drive) begin(room int) (starting []int) {
	for i := range d.run.Agents {
		m := &d.run.Agents[i]
		if m.Status == Waiting && len(starting) < room && !slices.ContainsFunc(m.Needs, func(need string) bool { return d.member(need).Status != Completed }) {
			m.Status, m.ConversationID = Running, fmt.Sprintf("%s-%d", d.run.ID, i+1)
			starting = append(starting, i)
		}
	}
	return starting
}

// note takes in an outcome, and words it.
func (d *drive) note(ctx context.Context, o outcome) string {
	m := &d.run.Agents[o.index]
	switch {
	case o.err == nil:
		m.Status, m.Output, m.Citations, m.Incomplete = Completed, o.answer.Text, o.answer.Citations, o.answer.Incomplete
	case ctx.Err() != nil:
		m.Status = Interrupted
	default:
		why := o.err.Error()
		if failure, ok := errors.AsType[*tool.Error](o.err); ok {
			why += ". " + failure.Remediation.Action
		}
		m.Status, m.Error = Failed, d.model.Redact(d.host.Redact(why))
	}
	return strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", m.Name, m.Status, m.Error), ": ")
}

// conclude ends the run, once no agent is at work or can begin. stopped is why it was stopped, if it was.
func (d *drive) conclude(stopped error) {
	r := d.run
	switch {
	case !slices.ContainsFunc(r.Agents, func(m Member) bool { return m.Status != Completed }):
		r.Status, r.Output = Completed, d.output()
	case errors.Is(stopped, errCancelled):
		r.stop(Cancelled)
	case stopped != nil:
		r.stop(Interrupted)
	default:
		var failures []string
		for i := range r.Agents {
			if m := &r.Agents[i]; m.Status == Waiting {
				m.Status = Skipped
			} else if m.Status == Failed {
				failures = append(failures, fmt.Sprintf("the agent %s failed: %s", m.Name, m.Error))
			}
		}
		r.Status, r.Error = Failed, strings.Join(failures, "; ")
	}
}

// output is that of the agents which no other needs: as it stands if there is one, and else under their names.
func (d *drive) output() string {
	last := slices.DeleteFunc(slices.Clone(d.run.Agents), func(m Member) bool {
		return slices.ContainsFunc(d.run.Agents, func(other Member) bool { return slices.Contains(other.Needs, m.Name) })
	})
	if len(last) == 1 {
		return last[0].Output
	}
	parts := make([]string, len(last))
	for i, m := range last {
		parts[i] = "## " + m.Name + "\n\n" + m.Output
	}
	return strings.Join(parts, "\n\n")
}
