package provider

import (
	"time"

	"rea/internal/evidence"
	"rea/internal/tool"
)

// State is what an engine is doing, and has done.
type State struct {
	Health   Health
	Activity Activity
	Lineage  Lineage
}

// StateOf reports on an engine without starting it or waiting for it.
func StateOf(engine Engine) State {
	if observed, ok := engine.(interface{ State() State }); ok {
		return observed.State()
	}
	return State{Health{Status: Ready}, Activity{Status: NotObserved}, Lineage{Status: NotObserved}}
}

// The values of the statuses below.
const (
	NotStarted  = "not_started"
	Starting    = "starting"
	Ready       = "ready"
	Failed      = "failed"
	NotObserved = "not_observed"
)

// Health is whether an engine can answer. One that has failed stays so until its target is closed.
type Health struct {
	Status  string      `json:"status" enum:"not_started,starting,ready,failed"`
	Failure *tool.Error `json:"failure,omitzero"`
}

// Activity is the work of an engine in another process, which may outlast a cancelled call.
type Activity struct {
	Status    string `json:"status" enum:"not_observed,idle,busy"`
	Operation string `json:"operation,omitzero"`
	ElapsedMS int64  `json:"elapsed_ms,omitzero"`
}

// Lineage is the processes that a provider started. The built-in engine starts none.
type Lineage struct {
	Status    string     `json:"status" enum:"not_observed,snapshots"`
	Snapshots []Snapshot `json:"snapshots,omitempty"`
}

// Snapshot is one look at a provider's processes. It is history: they may have ended since, and others come and gone.
type Snapshot struct {
	Provider       evidence.Provider `json:"provider"`
	ObservedAt     string            `json:"observed_at"`
	Status         string            `json:"status" enum:"verified,unavailable"`
	Reason         string            `json:"reason,omitzero"`
	LauncherPID    int               `json:"launcher_pid,omitzero"`
	ParentPID      int               `json:"parent_pid,omitzero"`
	ProcessGroupID int               `json:"process_group_id,omitzero"`
	Descendants    []Descendant      `json:"descendants,omitzero"`
}

// Descendant is a process that the launcher started, directly or not.
type Descendant struct {
	PID            int `json:"pid"`
	ParentPID      int `json:"parent_pid"`
	ProcessGroupID int `json:"process_group_id"`
}

// Busy is the activity of an operation that began at since.
func Busy(operation string, since time.Time) Activity {
	return Activity{"busy", operation, time.Since(since).Milliseconds()}
}
