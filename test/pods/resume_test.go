//go:build unix

package pods_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"rea/internal/pods"
	"rea/internal/testenv"
	"rea/test/hosttest"
	"rea/test/modeltest"
)

const relay = `
name: relay
inputs: {binary: path}
agents:
  - {name: scout, instructions: Look., tools: [binary_overview]}
  - {name: reader, instructions: Read., needs: [scout], tools: [search_strings, procedure_pseudo_code]}
  - {name: writer, instructions: Write., needs: [reader]}
`

// newRelay has the reader take the step halt after its first result.
func newRelay(t *testing.T, halt func(then modeltest.Step) modeltest.Step) (u *user, run []string) {
	u = newUser(t, scripts{
		"scout":  {modeltest.Call("binary_overview", "{}"), modeltest.Cite("An ELF.")},
		"reader": {modeltest.Call("search_strings", object{"pattern": "baton"}), halt(modeltest.Call("procedure_pseudo_code", object{"procedure": "main"})), echo},
		"writer": {modeltest.Cite("Written.")},
	})
	u.Rea(0, "pods", "create", u.Write("relay.yaml", relay))
	return u, []string{"pods", "run", "relay", "binary=" + program(t, "the baton")}
}

// finishes resumes the relay, and checks that nothing was done twice but the one request that had no reply.
func (u *user) finishes(id string) {
	u.Helper()
	run := u.run(0, "resume", id)
	u.expect(run, "completed: scout=completed reader=completed writer=completed")
	u.Contains(run.Agents[1].Output, "the baton")
	got := fmt.Sprint(len(u.asked("scout")), len(u.asked("reader")), len(u.asked("writer")), u.calls("binary_overview"), u.calls("search_strings"), u.calls("procedure_pseudo_code"))
	if got != "2 4 1 1 1 1" || !run.Agents[2].Citations[0].Exists {
		u.Errorf("requests and calls: %s; %+v", got, run.Agents[2])
	}
	if again := u.run(0, "resume", id); again.Output != run.Output || len(u.model.Requests()) != 7 {
		u.Errorf("a completed run ran again: %+v", again)
	}
}

func TestAKilledRunResumesAndFinishes(t *testing.T) {
	u, args := newRelay(t, hangOnce)
	cmd := u.background("reader", 2, args...)
	live := u.history()[0]
	u.expect(live, "running: scout=completed reader=running writer=waiting")
	u.Contains(u.Rea(1, "pods", "resume", live.ID), "is already running")
	u.Contains(u.Rea(1, "pods", "forget", live.ID), "is already running")
	u.Must(cmd.Process.Kill())
	_ = cmd.Wait() // it was killed
	u.expect(u.history("--status", "interrupted")[0], "interrupted: scout=completed reader=interrupted writer=waiting")
	u.Rea(0, "pods", "delete", "relay") // the run has its own copy
	u.finishes(live.ID)
}

func TestABackgroundRunOutlivesItsHostOnlyOnDisk(t *testing.T) {
	for _, end := range []string{"killed", "closed"} {
		t.Run(end, func(t *testing.T) {
			u, args := newRelay(t, hangOnce)
			c := u.Host(nil, "--allow", "rea_run_pod")
			id := hosttest.Call[pods.Run](c, "rea_run_pod", object{"podId": "relay", "inputs": object{"binary": strings.TrimPrefix(args[3], "binary=")}, "async": true}).ID
			if u.Eventually("the reader waits", func() bool { return len(u.asked("reader")) == 2 }); end == "killed" {
				u.Must(c.Process.Kill())
			}
			c.Close()
			u.expect(u.run(0, "status", id), "interrupted: scout=completed reader=interrupted writer=waiting")
			u.finishes(id)
		})
	}
}

func TestAnInterruptedCommandCanBeResumed(t *testing.T) {
	u, args := newRelay(t, hangOnce)
	cmd := u.background("reader", 2, args...)
	if u.Must(cmd.Process.Signal(os.Interrupt)); cmd.Wait() == nil || cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
	u.finishes(u.history("--status", "interrupted")[0].ID)
}

func TestAnotherProcessCancelsARun(t *testing.T) {
	u, args := newRelay(t, hangOnce)
	cmd := u.background("reader", 2, args...)
	run := u.run(0, "cancel", u.history()[0].ID)
	if u.expect(run, "cancelled: scout=completed reader=cancelled writer=waiting"); cmd.Wait() == nil || cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
	u.finishes(run.ID)
	u.expect(u.run(0, "cancel", run.ID), "completed: scout=completed reader=completed writer=completed")
}

func TestAFailedAgentSkipsThoseThatNeedItUntilItIsResumed(t *testing.T) {
	u, args := newRelay(t, func(then modeltest.Step) modeltest.Step {
		return first(modeltest.Reply{Status: 400, Body: `{"error":{"message":"out of order"}}`}, then)
	})
	run := u.run(1, args[1:]...)
	u.expect(run, "failed: scout=completed reader=failed writer=skipped")
	u.Contains(run.Error, "reader", "out of order")
	binary := run.Inputs["binary"]
	u.Must(os.Rename(binary, binary+".kept"))
	u.Must(os.WriteFile(binary, []byte("another build"), 0o600))
	u.Contains(u.Rea(1, "pods", "resume", run.ID), "has changed since")
	u.Must(os.Rename(binary+".kept", binary))
	u.finishes(run.ID)
}

func TestOfSeveralResumesAtOnceOneDrivesTheRun(t *testing.T) {
	var requests atomic.Int32
	u := newUser(t, scripts{"a": {func(modeltest.Request) modeltest.Reply { return modeltest.Reply{Hang: requests.Add(1) > 0} }}})
	cmd := u.background("a", 1, "pods", "run", u.Write("p.yaml", "name: p\nagents: [{name: a, instructions: Go.}]"))
	u.Must(cmd.Process.Kill())
	_ = cmd.Wait() // it was killed
	id, said := u.history()[0].ID, make(chan []byte, 4)
	for range cap(said) {
		resume := u.Command("pods", "resume", id)
		go func() {
			out, _ := resume.CombinedOutput() // what it says is checked
			said <- out
		}()
	}
	for range cap(said) - 1 {
		u.Contains(string(<-said), "is already running")
	}
	u.Eventually("the fourth asks the model", func() bool { return requests.Load() > 1 })
	u.Rea(0, "pods", "cancel", id)
	if u.Contains(string(<-said), "is cancelled"); requests.Load() != 2 {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestARunWithinAKilledRunIsResumedAndNotBegunAgain(t *testing.T) {
	inner := modeltest.Call("rea_run_pod", object{"podId": "inner"})
	u := newUser(t, scripts{"outer": {inner, inner, echo}, "early": {modeltest.Say("once")}, "late": {hangOnce(modeltest.Say("at last"))}})
	u.Rea(0, "pods", "create", u.Write("inner.yaml", "name: inner\nagents: [{name: early, instructions: Go.}, {name: late, instructions: Go., needs: early}]"))
	cmd := u.background("late", 1, "pods", "run", u.Write("p.yaml", "name: p\nagents: [{name: outer, instructions: Go., tools: rea_run_pod}]"), "--allow", "rea_run_pod")
	u.Must(cmd.Process.Kill())
	_ = cmd.Wait() // it was killed
	u.Contains(u.run(0, "resume", u.history("p")[0].ID, "--allow", "rea_run_pod").Output, "at last")
	if runs := u.history("inner"); len(runs) != 1 || len(u.asked("early")) != 1 {
		t.Errorf("%+v", runs)
	}
}

func TestAFullDiskLosesNoStepThatWasAnnounced(t *testing.T) {
	long := strings.Repeat("A long report. ", 2000)
	u := newUser(t, scripts{"a": {modeltest.Say(long)}, "b": {modeltest.Say(long)}, "c": {modeltest.Say(long)}, "d": {modeltest.Say("The end.")}})
	u.Rea(0, "pods", "create", u.Write("p.yaml", "name: p\nagents:\n a: {instructions: Go.}\n b: {instructions: Go., needs: a}\n c: {instructions: Go., needs: b}\n d: {instructions: Go., needs: c}"))
	database, err := os.Stat(filepath.Join(u.Home, "data", "rea.db"))
	u.Must(err)
	cmd := testenv.Caps{FileSize: database.Size() + 130<<10}.Command(t.Context(), testenv.Rea(t), "pods", "run", "p")
	cmd.Env = u.Env
	_, said := u.Finish(1, cmd)
	u.Contains(said, "a: completed", "rea pods resume")
	u.Lacks(said, "d: completed")
	run := u.run(0, "resume", u.history()[0].ID)
	u.expect(run, "completed: a=completed b=completed c=completed d=completed")
	for _, m := range run.Agents {
		if strings.Contains(said, m.Name+": completed") && (len(u.asked(m.Name)) != 1 || m.Output != strings.TrimSpace(long)) {
			t.Errorf("%s was announced, and then lost", m.Name)
		}
	}
}
