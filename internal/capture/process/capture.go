package process

import (
	"encoding/base64"
	"fmt"
	"strings"

	"rea/internal/proc"
)

// Capture is what a program did.
type Capture struct {
	Manifest Manifest `json:"manifest"`
	Exit     Exit     `json:"exit"`
	Coverage Coverage `json:"coverage"`
	// Truncated means that a limit cut the output, the processes or the files short.
	Truncated    bool          `json:"truncated"`
	Frames       []Frame       `json:"frames" doc:"The raw output."`
	Screens      []Screen      `json:"rendered_frames"`
	Journal      []Delivery    `json:"event_journal"`
	Processes    []Process     `json:"process_samples" doc:"Sampled, so a short-lived process can be missing."`
	Effects      []FileEffect  `json:"filesystem_effects"`
	Filesystem   *Filesystem   `json:"filesystem,omitzero"`
	Settlement   string        `json:"settlement" enum:"quiesced,alive_at_deadline,not_reached"`
	Finalization *Finalization `json:"finalization,omitzero"`
	Cleanup      Cleanup       `json:"cleanup"`
}

// Manifest says what was run, and holds what differs from run to run.
type Manifest struct {
	Scenario           Scenario `json:"scenario"`
	Executable         string   `json:"executable"`
	ExecutableSHA256   string   `json:"executable_sha256"`
	ArgumentFiles      []string `json:"argument_files_sha256,omitzero" doc:"Of the arguments that name files, such as a script."`
	WorkingDirectory   string   `json:"working_directory"`
	TemporaryDirectory string   `json:"temporary_directory"`
	StartedAtMS        int64    `json:"started_at_unix_ms"`
	DurationMS         int      `json:"duration_ms"`
	PID                int      `json:"pid"`
	ParentPID          int      `json:"parent_pid"`
	NewestPID          int      `json:"newest_pid,omitzero" doc:"The last process id that the system gave out during the run."`
}

// The reasons why a run ends.
const (
	Exited      = "exited"
	TimedOut    = "timeout"
	Idle        = "idle_timeout"
	OutputLimit = "output_limit"
	Cancelled   = "cancelled"
	Failed      = "failed"
)

// Exit is how the run ended. Code and Signal are both null if no exit was observed.
type Exit struct {
	Reason string  `json:"reason" enum:"exited,timeout,idle_timeout,output_limit,cancelled,failed"`
	Code   *int    `json:"code"`
	Signal *string `json:"signal"`
}

func (e Exit) String() string {
	switch {
	case e.Reason != Exited:
		return "stopped by rea (" + e.Reason + ")"
	case e.Signal != nil:
		return "killed by " + *e.Signal
	case e.Code != nil:
		return fmt.Sprint("exit code ", *e.Code)
	}
	return "no exit observed"
}

// Coverage says whether an observation is of the whole run.
type Coverage struct {
	Status      string   `json:"status" enum:"complete,partial"`
	Limitations []string `json:"limitations,omitzero"`
}

// Lacks records something that the observation leaves out.
func (c *Coverage) Lacks(format string, args ...any) {
	c.Status, c.Limitations = "partial", append(c.Limitations, fmt.Sprintf(format, args...))
}

// Frame is output that arrived together. It has Data if that is UTF-8, and Base64 otherwise.
type Frame struct {
	AtMS   int    `json:"at_ms"`
	Data   string `json:"data,omitzero"`
	Base64 string `json:"data_base64,omitzero"`
}

// Output returns every byte that the program printed.
func (c *Capture) Output() string {
	var all strings.Builder
	for _, frame := range c.Frames {
		raw, err := base64.StdEncoding.DecodeString(frame.Base64)
		if err != nil {
			raw = []byte(frame.Base64) // from elsewhere; it still differs when it should
		}
		all.WriteString(frame.Data + string(raw))
	}
	return all.String()
}

// Screen is what a person would have seen.
type Screen struct {
	AtMS       int      `json:"at_ms"`
	Cause      string   `json:"cause" enum:"pause,event,end"`
	Event      *int     `json:"before_event,omitzero"`
	Columns    int      `json:"columns"`
	Rows       int      `json:"rows"`
	CursorX    int      `json:"cursor_x"`
	CursorY    int      `json:"cursor_y"`
	Alternate  bool     `json:"alternate_screen,omitzero"`
	Scrollback []string `json:"scrollback,omitzero" doc:"Only at the end."`
	Lines      []string `json:"lines"`
}

// Delivery is what became of one event.
type Delivery struct {
	Event   int    `json:"event"`
	Type    string `json:"type"`
	AtMS    *int   `json:"at_ms"`
	Outcome string `json:"outcome" enum:"dispatched,failed,not_reached"`
}

// Process is one process of the tree.
type Process struct {
	PID         int      `json:"pid"`
	ParentPID   int      `json:"parent_pid"`
	Command     []string `json:"command"`
	FirstSeenMS int      `json:"first_seen_ms"`
	LastSeenMS  int      `json:"last_seen_ms"`
	EndedByRea  bool     `json:"ended_by_rea,omitzero"`
}

// Finalization is the time that a program was given to end by itself.
type Finalization struct {
	RequestedMS int       `json:"requested_ms"`
	Signals     []Attempt `json:"signals"`
	ElapsedMS   *int      `json:"elapsed_ms" doc:"From SIGTERM to the exit; null if none was observed."`
	ExitCode    *int      `json:"exit_code"`
}

// Attempt is one signal that rea sent to end the program.
type Attempt struct {
	Signal    string `json:"signal"`
	AtMS      int    `json:"at_ms"`
	Delivered bool   `json:"delivered"`
}

// Cleanup is the state of the host afterwards.
type Cleanup struct {
	Status         string   `json:"status" enum:"complete,incomplete"`
	ProcessesEnded int      `json:"processes_ended"`
	Resources      []string `json:"resources,omitzero" enum:"process,temporary_directory" doc:"The kinds of thing that remain."`
	RemainingPIDs  []int    `json:"remaining_pids,omitzero"`
	RemainingPath  string   `json:"remaining_path,omitzero"`
}

// CleanupOf words what ending a program did.
func CleanupOf(done proc.Cleanup) Cleanup {
	c := Cleanup{Status: "complete", ProcessesEnded: done.Ended, RemainingPIDs: done.Remaining, RemainingPath: done.Scratch}
	if len(done.Remaining) > 0 || done.Lost {
		c.Resources = append(c.Resources, "process")
	}
	if done.Scratch != "" {
		c.Resources = append(c.Resources, "temporary_directory")
	}
	if !done.Complete() {
		c.Status = "incomplete"
	}
	return c
}
