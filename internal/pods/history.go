package pods

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"rea/internal/agent"
	"rea/internal/pods/podfile"
	"rea/internal/store"
	"rea/internal/tool"
	"rea/internal/wait"
)

const (
	// format is the version of a run's record.
	format = 1
	// pollEvery is how soon one process sees what another has done to a run.
	pollEvery = 200 * time.Millisecond
	// lockWait outlasts a reader's look at the lock.
	lockWait = time.Second
)

// Status is that of a run or of an agent.
type Status string

// The statuses. Only an agent waits or is skipped.
const (
	Waiting     Status = "waiting"
	Running     Status = "running"
	Completed   Status = "completed"
	Failed      Status = "failed"
	Skipped     Status = "skipped"
	Cancelled   Status = "cancelled"
	Interrupted Status = "interrupted"
)

// Run is one run of a pod.
type Run struct {
	ID        string            `json:"runId"`
	PodID     string            `json:"podId"`
	Status    Status            `json:"status" enum:"running,completed,failed,cancelled,interrupted" doc:"One that has stopped short can be resumed."`
	Inputs    map[string]string `json:"inputs"`
	Digests   map[string]string `json:"sha256,omitempty" doc:"Of each input that is a file."`
	ParentID  string            `json:"parentRunId,omitzero" doc:"The run whose agent began this one."`
	CreatedAt time.Time         `json:"createdAt"`
	UpdatedAt time.Time         `json:"updatedAt"`
	Output    string            `json:"output,omitzero" doc:"That of the agents which no other needs."`
	Error     string            `json:"error,omitzero"`
	Agents    []Member          `json:"agents"`
}

// Member is an agent's part in a run.
type Member struct {
	Name           string           `json:"name"`
	Needs          []string         `json:"needs"`
	Status         Status           `json:"status" enum:"waiting,running,completed,failed,skipped,cancelled,interrupted"`
	ConversationID string           `json:"conversationId,omitzero" doc:"The stored conversation that has its steps and Evidence."`
	Output         string           `json:"output,omitzero"`
	Citations      []agent.Citation `json:"citations,omitempty"`
	Incomplete     string           `json:"incomplete,omitzero" doc:"The limit that ended its work early."`
	Error          string           `json:"error,omitzero"`
}

// stop ends a run short, and the agents that were at work with it.
func (r *Run) stop(status Status) {
	r.Status = status
	for i := range r.Agents {
		if member := &r.Agents[i]; member.Status == Running || member.Status == Interrupted {
			member.Status = status
		}
	}
}

// history is the stored runs.
type history struct {
	store *store.Store
}

func (h history) insert(ctx context.Context, r *Run, source string) error {
	record, err := tool.Marshal(r)
	if err == nil {
		_, err = change(ctx, h.store, "INSERT INTO pod_run VALUES (?, ?, ?, ?, ?, 0, ?, ?)", r.ID, format, r.PodID, r.ParentID, r.Status, source, string(record))
	}
	return err
}

// save is for the holder of the run's lock. What has happened is stored even if ctx has ended.
func (h history) save(ctx context.Context, r *Run) error {
	r.UpdatedAt = now()
	record, err := tool.Marshal(r)
	if err == nil {
		_, err = change(context.WithoutCancel(ctx), h.store, "UPDATE pod_run SET status = ?, record = ? WHERE id = ?", r.Status, string(record), r.ID)
	}
	return err
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// stored returns a run as it was last written, and its copy of the pod.
func (h history) stored(ctx context.Context, id string) (r *Run, source string, err error) {
	var version int
	var record []byte
	switch err := query(ctx, h.store, []any{&version, &source, &record}, func() {}, "SELECT format, source, record FROM pod_run WHERE id = ?", id); {
	case err != nil:
		return nil, "", err
	case record == nil:
		return nil, "", tool.BadArgument("runId", "`rea pods history`, or rea_list_pod_runs, gives the ids.", "there is no run %.80q", id)
	case version > format:
		return nil, "", tool.Errorf(tool.CapabilityUnavailable, "Upgrade rea.", "the run %s has version %d, and this rea reads up to %d", id, version, format)
	}
	r = new(Run)
	return r, source, json.Unmarshal(record, r)
}

// get returns a run as it is: one that no live process drives has been interrupted.
func (h history) get(ctx context.Context, id string) (*Run, error) {
	r, _, err := h.stored(ctx, id)
	if err != nil || r.Status != Running || h.driven(id) {
		return r, err
	}
	if r, _, err = h.stored(ctx, id); err == nil && r.Status == Running { // it may have ended since the first look
		r.stop(Interrupted)
	}
	return r, err
}

func (h history) await(ctx context.Context, id string, limit time.Duration) (*Run, error) {
	for until := time.Now().Add(limit); ; {
		if r, err := h.get(ctx, id); err != nil || r.Status != Running || time.Now().After(until) || !wait.Sleep(ctx, pollEvery) {
			return r, err
		}
	}
}

// HistoryArguments are those of rea_list_pod_runs.
type HistoryArguments struct {
	PodID       string `json:"podId,omitzero" doc:"Only this pod's."`
	Status      Status `json:"status,omitzero" enum:"running,completed,failed,cancelled,interrupted"`
	tool.Paging `json:",embed"`
}

// ids returns the runs that fit a condition, the latest first.
func (h history) ids(ctx context.Context, where string, args ...any) (ids []string, err error) {
	var id string
	err = query(ctx, h.store, []any{&id}, func() { ids = append(ids, id) }, "SELECT id FROM pod_run WHERE "+where+" ORDER BY rowid DESC", args...)
	return ids, err
}

func (h history) list(ctx context.Context, in HistoryArguments) (tool.Page[Run], error) {
	ids, err := h.ids(ctx, "?1 IN ('', pod) AND (?2 IN ('', status) OR ?2 = 'interrupted' AND status = 'running')", podfile.ID(in.PodID), in.Status)
	brief := func(id string) Run {
		r, failure := h.get(ctx, id)
		if failure != nil {
			err = failure
			return Run{}
		}
		r.Output = ""
		for i := range r.Agents {
			r.Agents[i].Output, r.Agents[i].Citations = "", nil
		}
		return *r
	}
	if in.Status == Running || in.Status == Interrupted {
		ids = slices.DeleteFunc(ids, func(id string) bool { return brief(id).Status != in.Status })
	}
	page := tool.Paginate(in.Paging, len(ids), func(i int) Run { return brief(ids[i]) })
	return page, err
}

// lockPath is that of a stored run's id, which we made.
func (h history) lockPath(id string) string {
	database, _ := h.store.Path() // the run came from it
	return filepath.Join(filepath.Dir(database), "pod-runs", id+".lock")
}

// driven reports whether a process holds the run's lock. The system frees it when that process dies, however it does.
func (h history) driven(id string) bool {
	probe := flock.New(h.lockPath(id), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}

func (h history) lock(ctx context.Context, id string) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(h.lockPath(id)), 0o700); err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(h.lockPath(id))
	if held, _ := lock.TryLock(); held { // if this fails, so does the next
		return lock, nil
	}
	_, err := lock.TryLockContext(waiting, pollEvery/10)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, tool.Errorf(tool.RevisionConflict, "Wait for it with `rea pods status "+id+" --wait 1h`, or cancel it.", "the run %s is already running", id)
	}
	return lock, err
}

// claim locks a stored run, and reads it.
func (h history) claim(ctx context.Context, id string) (r *Run, source string, lock *flock.Flock, err error) {
	if _, _, err = h.stored(ctx, id); err != nil {
		return nil, "", nil, err
	} else if lock, err = h.lock(ctx, id); err != nil {
		return nil, "", nil, err
	} else if r, source, err = h.stored(ctx, id); err != nil {
		lock.Close()
	}
	return r, source, lock, err
}

// release frees a lock. Its file goes only with a run that can never be driven again:
// otherwise one process could lock the old file, and another a new one.
func release(lock *flock.Flock, forGood bool) {
	if lock.Close(); forGood {
		os.Remove(lock.Path())
	}
}

// cancelWanted reports whether any process has asked for a run to stop.
func (h history) cancelWanted(ctx context.Context, id string) (wanted bool) {
	_ = query(ctx, h.store, []any{&wanted}, func() {}, "SELECT cancel FROM pod_run WHERE id = ?", id) // it is asked again soon
	return wanted
}

func (h history) wantCancel(ctx context.Context, id string, wanted bool) error {
	_, err := change(ctx, h.store, "UPDATE pod_run SET cancel = ?1 WHERE id = ?2 AND cancel != ?1", wanted, id)
	return err
}

// cancel stops a run, whichever process drives it, and returns once it has stopped.
func (h history) cancel(ctx context.Context, id string) (*Run, error) {
	const limit = time.Minute
	for until := time.Now().Add(limit); time.Now().Before(until); {
		if r, err := h.get(ctx, id); err != nil || r.Status != Running && r.Status != Interrupted {
			return r, err
		} else if err := h.wantCancel(ctx, id, true); err != nil {
			return nil, err
		}
		r, _, lock, err := h.claim(ctx, id)
		if err == nil {
			defer release(lock, r.Status == Completed)
			if r.Status == Running || r.Status == Interrupted {
				r.stop(Cancelled)
				err = h.save(ctx, r)
			}
			return r, err
		} else if tool.AsError(err).Code != tool.RevisionConflict {
			return nil, err
		}
	}
	return nil, tool.Errorf(tool.ProviderTimeout, "The request stands. If its process is stuck or suspended, end that.", "the run %s has not stopped within %v", id, limit)
}

// delete removes a run with its agents' conversations.
func (h history) delete(ctx context.Context, id string) error {
	r, _, lock, err := h.claim(ctx, id)
	if err != nil {
		return err
	}
	// The run goes first: one that had lost its conversations would repeat their steps.
	_, err = change(ctx, h.store, "DELETE FROM pod_run WHERE id = ?", id)
	if release(lock, err == nil); err != nil {
		return err
	}
	for _, member := range r.Agents {
		if err := (agent.Archive{Store: h.store}).Delete(ctx, member.ConversationID); err != nil && !errors.Is(err, agent.ErrNotFound) {
			return err
		}
	}
	return nil
}
