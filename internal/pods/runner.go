package pods

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"rea/internal/agent"
	"rea/internal/host"
	"rea/internal/host/config"
	"rea/internal/host/offer"
	"rea/internal/model"
	"rea/internal/pods/podfile"
	"rea/internal/session"
	"rea/internal/tool"
)

// The bounds on pods that run pods.
const (
	maxDepth  = 3
	maxNested = 16
)

// maxRunning bounds the runs that one host's clients have going.
const maxRunning = 16

// runner starts the runs of one host.
type runner struct {
	// working has the *drive of each agent's *host.Session, which is how a call from within a pod is known.
	working sync.Map
	running atomic.Int32
}

// Check finds the tools that each of a pod's agents may call, and refuses a pod that names one which the host does not offer.
func Check(ctx context.Context, h *host.Host, p *podfile.Pod) (map[string][]string, error) {
	var patterns []string
	for _, a := range p.Agents {
		patterns = append(patterns, a.Tools...)
	}
	analysis := session.New()
	defer analysis.Close()
	s, err := agent.Connect(h, host.Client{Name: "pod " + p.ID, Uses: serversOf(patterns)}, analysis)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	s.Settle(ctx)
	var offered []string
	for _, t := range s.Search(ctx, "") {
		offered = append(offered, t.Name)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return p.Tools(offered)
}

// serversOf picks the servers that patterns of tools can lead to, so that no other is started.
func serversOf(patterns []string) func(server string, extension bool) bool {
	return func(server string, extension bool) bool {
		return server == config.BuiltIn || slices.ContainsFunc(patterns, func(pattern string) bool {
			named, _ := podfile.ServerOf(pattern)
			matched, _ := path.Match(named, server) // a malformed pattern matches nothing
			return matched || extension && named == "" && strings.HasPrefix(pattern, "rea_")
		})
	}
}

// prepare makes every check that can be made before a run begins or resumes.
func (r *runner) prepare(ctx context.Context, caller *host.Session, p *podfile.Pod, inputs map[string]string) (d *drive, err error) {
	d = &drive{runner: r, host: caller.Host(), history: history{caller.Host().Store()}, pod: p, ask: caller.Asker(), depth: 1, nested: new(atomic.Int32)}
	if parent, within := r.working.Load(caller); within {
		d.parent = parent.(*drive)
		const remedy = "Do the work with the other tools, or say what is left undone."
		if d.depth, d.nested = d.parent.depth+1, d.parent.nested; d.depth > maxDepth {
			return nil, tool.Errorf(tool.ResourceConstraint, remedy, "pods may run pods only %d deep", maxDepth)
		} else if d.nested.Add(1) > maxNested {
			return nil, tool.Errorf(tool.ResourceConstraint, remedy, "one run may begin only %d others", maxNested)
		}
	}
	if d.tools, err = Check(ctx, d.host, p); err != nil {
		return nil, err
	} else if d.inputs, err = p.Bind(inputs); err != nil {
		return nil, err
	} else if d.model, err = model.NewFromEnvironment(); err != nil {
		return nil, err
	}
	d.scope, d.report = host.NewScope(p.Paths(d.inputs)...), func(message string) { offer.Progress(ctx, message) }
	_, err = d.model.Connect(ctx)
	return d, err
}

func (r *runner) start(ctx context.Context, caller *host.Session, in RunArguments) (*Run, error) {
	p, err := Library{caller.Host().Store()}.Find(ctx, in.PodID)
	if err != nil {
		return nil, err
	}
	inputs, err := in.texts()
	if err == nil {
		p.Adopt(inputs, func(name string) bool { return namesFile(inputs[name]) })
		err = checkScope(caller, &p.Pod, inputs)
	}
	if err != nil {
		return nil, err
	}
	d, err := r.prepare(ctx, caller, &p.Pod, inputs)
	if err != nil {
		return nil, err
	}
	d.run = &Run{ID: agent.NewID(), PodID: p.ID, Status: Running, Inputs: d.inputs, Digests: digests(ctx, d.pod, d.inputs), CreatedAt: now(), UpdatedAt: now()}
	if d.parent != nil {
		if id := d.unfinishedTwin(ctx); id != "" {
			return r.resume(ctx, caller, ResumeArguments{RunID: id})
		}
		d.run.ParentID = d.parent.run.ID
	}
	for _, a := range p.Agents {
		d.run.Agents = append(d.run.Agents, Member{Name: a.Name, Needs: a.Needs, Status: Waiting})
	}
	if d.lock, err = d.history.lock(ctx, d.run.ID); err != nil {
		return nil, err
	}
	return r.launch(ctx, d, in.Async, func() error {
		err := d.history.insert(ctx, d.run, p.Source)
		if err != nil {
			release(d.lock, true)
		}
		return err
	})
}

// unfinishedTwin finds the same run begun by the same parent before that was stopped, which is resumed and not repeated.
func (d *drive) unfinishedTwin(ctx context.Context) string {
	ids, _ := d.history.ids(ctx, "parent = ? AND source = ?", d.parent.run.ID, d.pod.Source) // with none, it begins anew
	for _, id := range ids {
		if earlier, err := d.history.get(ctx, id); err == nil && earlier.Status == Interrupted && maps.Equal(earlier.Inputs, d.inputs) && maps.Equal(earlier.Digests, d.run.Digests) {
			return id
		}
	}
	return ""
}

func (r *runner) resume(ctx context.Context, caller *host.Session, in ResumeArguments) (*Run, error) {
	h := history{caller.Host().Store()}
	run, source, lock, err := h.claim(ctx, in.RunID)
	if err != nil {
		return nil, err
	} else if run.Status == Completed {
		release(lock, true)
		return run, nil
	}
	var d *drive
	p, err := podfile.Read("the pod of the run "+run.ID, strings.NewReader(source))
	if err == nil {
		p.Adopt(run.Inputs, func(name string) bool { return run.Digests[name] != "" })
		d, err = r.prepare(ctx, caller, p, run.Inputs)
	}
	if err == nil {
		err = checkUnchanged(ctx, p, run)
	}
	if err != nil {
		release(lock, false)
		return nil, err
	}
	d.run, d.lock = run, lock
	run.Status, run.Error = Running, ""
	for i := range run.Agents {
		if member := &run.Agents[i]; member.Status != Completed {
			member.Status, member.Error = Waiting, ""
		}
	}
	return r.launch(ctx, d, in.Async, func() error {
		err := h.wantCancel(ctx, run.ID, false)
		if err == nil {
			err = h.save(ctx, run)
		}
		return err
	})
}

// launch records that a locked run is running, and drives it. A run within a run is never left to itself.
func (r *runner) launch(ctx context.Context, d *drive, async bool, record func() error) (*Run, error) {
	var err error
	if r.running.Add(1) > maxRunning && d.parent == nil {
		err = tool.Errorf(tool.ResourceConstraint, "Wait for one, or cancel one.", "this host already has %d runs going", maxRunning)
	} else {
		err = record()
	}
	done, id := make(chan error, 1), d.run.ID
	life := ctx
	if async = async && d.parent == nil; async {
		life = context.WithoutCancel(ctx)
	}
	if err == nil && !d.host.Go(life, func(ctx context.Context) {
		defer r.running.Add(-1)
		done <- d.drive(ctx)
	}) {
		err = errors.New("the host is closing")
	}
	if err != nil {
		r.running.Add(-1)
		release(d.lock, false)
		return nil, err
	} else if async {
		return d.history.get(ctx, id)
	}
	if err := <-done; err != nil {
		return nil, tool.Errorf(tool.ResourceConstraint, fmt.Sprintf("Make room on the disk, and then `rea pods resume %s`. No finished step is lost.", id), "the run %s stopped, because it cannot be stored: %v", id, err)
	}
	return d.run, nil
}
