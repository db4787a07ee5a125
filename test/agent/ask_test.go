// Package agent_test drives rea ask, chat and conversations through the built binary.
package agent_test

import (
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"rea/internal/agent"
	"rea/internal/native/fixture"
	"rea/internal/testenv"
	"rea/test/hosttest"
	"rea/test/modeltest"
)

// user has the program "app" in their folder.
type user struct{ *hosttest.User }

func newUser(t *testing.T) user {
	t.Parallel()
	u := user{hosttest.NewUser(t)}
	u.Write("app", string(fixture.Read(t, fixture.Build(t, fixture.ELFx64, fixture.Sample))))
	u.script() // so that no command looks for a model at the default ports
	return u
}

// script gives the next commands a model that takes these steps.
func (u user) script(steps ...modeltest.Step) *modeltest.Server {
	server := modeltest.Start(u.T, steps...)
	u.Env = append(u.Env, server.Env()...)
	return server
}

// told is a step that first checks the last message.
func (u user) told(text string, step modeltest.Step) modeltest.Step {
	return func(r modeltest.Request) modeltest.Reply {
		u.Contains(r.Last(), text)
		return step(r)
	}
}

func (u user) read(name string) string { return string(fixture.Read(u.T, filepath.Join(u.Home, name))) }

func decompile() modeltest.Step {
	return modeltest.Call("procedure_pseudo_code", `{"procedure":"dispatch"}`)
}

func TestAnAnswerGoesToStdoutAndItsStepsToStderr(t *testing.T) {
	u := newUser(t)
	planned := modeltest.Calling("search_strings", `{"pattern":"unknown"}`)
	planned.Text, planned.Plain = "I will search.", true
	server := modeltest.Options{NoModels: true, NoVersion: true}.Start(t, modeltest.Fail(503, "Loading model"), modeltest.Send(planned),
		u.told("unknown operation", modeltest.Call("xrefs", `{"address":`)), u.told("malformed", decompile()), u.told("switch", modeltest.Cite("It is a switch")))
	u.Env = append(u.Env, server.Env()...)
	stdout, stderr := u.Finish(0, u.Command("ask", "What does dispatch do?", "app"))
	if !regexp.MustCompile(`^It is a switch \[ev_[0-9a-f]{64}\]\n$`).MatchString(stdout) {
		t.Errorf("stdout is %q", stdout)
	}
	u.Contains(stderr, "assumed", "Loading model; trying again", "I will search.", `search_strings {"pattern":"unknown"}`, "malformed", "rea conversations resume ")
	u.Contains(u.Rea(0, "audit"), "rea__procedure_pseudo_code")
	u.Lacks(u.Rea(0, "audit"), "rea__xrefs")
}

func TestAConversationIsResumedExportedAndDeleted(t *testing.T) {
	u := newUser(t)
	u.script(decompile(), modeltest.Cite("It is a switch"))
	first := hosttest.JSON[agent.Answer](u.User, 0, "ask", "What does dispatch do?", "app")
	id, invented := first.Citations[0].EvidenceID, "ev_"+strings.Repeat("1", 64)

	u.script(modeltest.Call("procedure_callers", `{"procedure":"dispatch"}`), u.told("main", modeltest.Say("See "+id+" and "+invented)))
	resume := u.Command("conversations", "resume", first.Conversation[:6], "-")
	resume.Dir, resume.Stdin = t.TempDir(), strings.NewReader("\xff\xfeW\x00h\x00o\x00?\x00") // as PowerShell pipes it
	stdout, stderr := u.Finish(0, resume)
	u.Contains(stdout, "See "+id+" and "+invented+agent.Unverified)
	u.Contains(stderr, "does not exist")

	u.Contains(u.Rea(0, "conversations"), first.Conversation, "app", "What does dispatch do?")
	u.Contains(u.Rea(0, "conversations", "show", "last"), "> Who?", "procedure_callers", "It is a switch")
	u.Rea(0, "conversations", "export", "last", "my report.md")
	u.Contains(u.read("my report.md"), "# What does dispatch do?", "## Question 2", "(my%20report.evidence.json)", id+"`: `procedure_pseudo_code`", invented+"`: **not found")
	u.Contains(u.Rea(0, "inspect-evidence-bundle", "my report.evidence.json", "--json"), id, "procedure_callers")
	u.Contains(u.Rea(1, "conversations", "export", "last", "my report.md"), "--overwrite")
	u.Contains(u.Rea(0, "conversations", "export", "last"), "## Question 1", "--bundle")
	u.Lacks(u.Rea(0, "conversations", "export", "last"), "- Evidence:")

	u.Contains(u.Rea(1, "conversations", "delete", "last", "nothing"), `no conversation "nothing"`)
	u.Rea(0, "conversations", "delete", first.Conversation)
	u.Contains(u.Rea(0, "conversations", "list", "--json"), "[]")
	u.Lacks(u.read("data/rea.db"), "dispatch")
}

func TestAKilledQuestionIsFinishedByResume(t *testing.T) {
	u := newUser(t)
	server := u.script(decompile(), modeltest.Send(modeltest.Reply{Hang: true}), u.told("switch", modeltest.Cite("It is a switch")))
	ask := u.Command("ask", "What does dispatch do?", "app")
	u.Must(ask.Start())
	u.Eventually("the second request", func() bool { return len(server.Requests()) == 2 })
	u.Must(ask.Process.Kill())
	_ = ask.Wait() // it was killed
	u.Contains(u.Rea(0, "conversations"), "unanswered")
	if answer := hosttest.JSON[agent.Answer](u.User, 0, "conversations", "resume", "last"); !answer.Citations[0].Exists {
		t.Errorf("the answer is %+v", answer)
	}
	if n := strings.Count(u.Rea(0, "audit"), "procedure_pseudo_code"); n != 1 {
		t.Errorf("the call was made %d times", n)
	}
}

func TestAFullDiskLosesNoStoredStep(t *testing.T) {
	u := newUser(t)
	u.script(modeltest.Say("The first answer."), modeltest.Say(strings.Repeat("long ", 200_000)), modeltest.Say("The second answer."))
	u.Rea(0, "ask", "One?", "app")
	capped := testenv.Caps{FileSize: 512 << 10}.Command(t.Context(), testenv.Rea(t), "ask", "--resume", "last", "Two?")
	capped.Env = u.Env
	if stdout, stderr := u.Finish(1, capped); stdout != "" || !strings.Contains(stderr, "rea.db") {
		t.Errorf("with no room: %.100q, %s", stdout, stderr)
	}
	u.Contains(u.Rea(0, "conversations", "resume", "last"), "The second answer.")
	u.Contains(u.Rea(0, "conversations", "show", "last"), "The first answer.", "> Two?")
}

func TestWithNoTerminalWhatWouldAskIsRefused(t *testing.T) {
	u := newUser(t)
	u.Write("other", u.read("app"))
	rename := modeltest.Call("set_comment", `{"address":"dispatch","comment":"a note"}`)
	u.script(modeltest.Call("open_binary", `{"path":"other"}`), u.told("outside the files and folders", rename), u.told("needs consent", modeltest.Say("No.")),
		rename, u.told("evidence_id", modeltest.Say("Yes.")), decompile(), u.told("not permitted", modeltest.Say("No.")))
	ask := u.Command("ask", "Go.", "app")
	ask.Stdin = strings.NewReader("y\ny\n")
	u.Finish(0, ask)
	u.Lacks(u.Rea(0, "decompile", "app", "dispatch"), "a note")
	u.Rea(0, "ask", "--allow", "rea__set_*", "Go.", "app")
	u.Contains(u.Rea(0, "decompile", "app", "dispatch"), "a note")
	u.Write("data/host.json", `{"mcpServers":{},"policy":{"deny":["rea__procedure_*"]}}`)
	u.Rea(0, "ask", "Go.", "app")
}

func TestAnotherServersToolsAreFoundAndUsed(t *testing.T) {
	u := newUser(t)
	notes := filepath.Dir(u.Write("notes/todo.txt", "look at dispatch"))
	u.Rea(0, "servers", "add", "files", "--", testenv.Program(t, "node"), testenv.NPM(t, "host", "@modelcontextprotocol/server-filesystem/dist/index.js"), u.Home)
	read := func(path string) modeltest.Step {
		return modeltest.Call("files__read_text_file", map[string]string{"path": path})
	}
	steps := []modeltest.Step{read(filepath.Join(notes, "todo.txt")), u.told("look at dispatch", read(u.Write("private.txt", "private"))), u.told("outside", modeltest.Say("Done."))}
	found := false
	server := modeltest.Serve(t, func(r modeltest.Request) modeltest.Reply {
		if found = found || strings.Contains(r.Last(), "files__read_text_file: "); !found { // the server may be slow to start
			return modeltest.Calling("find_tools", map[string]string{"query": "files__read_text_file" + strings.Repeat(" ", len(r.Messages))})
		}
		step := steps[0]
		steps = steps[1:]
		return step(r)
	})
	u.Env = append(u.Env, server.Env()...)
	u.Contains(u.Rea(0, "ask", "--allow", "files", "What is to do?", "notes"), "Done.")
}

func TestTheKeyGoesToTheModelAndNowhereElse(t *testing.T) {
	const key = "sk-a-key-for-this-test-0123456789"
	u := newUser(t)
	u.Write("app", string(fixture.Read(t, fixture.Build(t, fixture.ELFx64, strings.Replace(fixture.Sample, "hello from a fixture", "hello "+key, 1)))))
	env := testenv.Program(t, "env")
	server := modeltest.Options{Key: key}.Start(t,
		modeltest.Call("capture_process_scenario", hosttest.Object{"executable": env, "inherit_environment": true}),
		u.told("REA_MODEL_URL", modeltest.Call("open_binary", `{"path":"app"}`)), modeltest.Call("search_strings", `{"pattern":"hello"}`),
		u.told("hello [REDACTED]", modeltest.Call("search_strings", hosttest.Object{"pattern": key})),
		modeltest.Cite("Your key is "+key), modeltest.Fail(400, "a bad request from "+key))
	u.Env = append(append(u.Env, server.Env()...), "REA_LOG_LEVEL=debug")
	said := u.Rea(0, "ask", "--allow", "rea", "Is my key "+key+"?", env, "app")
	said += u.Rea(1, "ask", "--resume", "last", "And?") + u.Rea(0, "conversations", "export", "last", "report.md")
	u.Contains(said, "Your key is [REDACTED]", "a bad request from [REDACTED]")
	u.Lacks(said, key)
	u.Lacks(u.read("report.evidence.json"), "REA_MODEL_KEY")
	u.Contains(u.read("report.evidence.json"), "REA_MODEL_URL")
	for _, request := range server.Requests() {
		u.Lacks(request.Body, key)
	}
	u.Must(os.Remove(filepath.Join(u.Home, "app")))
	u.Must(fs.WalkDir(os.DirFS(u.Home), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(u.read(name), key) {
			t.Errorf("%s holds the key", name)
		}
		return err
	}))
}

func TestBadInputIsRefusedBeforeAnyModelIsAsked(t *testing.T) {
	u := newUser(t)
	u.Contains(u.Rea(2, "ask", " "), "empty")
	u.Contains(u.Rea(1, "ask", "app", "What does it do?"), "comes first")
	u.Contains(u.Rea(2, "ask", "Why?", "--max-turns", "0"), "--max-turns")
	u.Contains(u.Rea(1, "ask", "Why?", "--resume", "last"), "rea conversations")
	u.Contains(u.Rea(1, "chat", "missing"), "missing")

	// The local end of a connection is a port that is ours, and on which nothing listens.
	held, err := net.Dial("tcp", strings.TrimPrefix(u.script().URL, "http://"))
	u.Must(err)
	defer held.Close()
	u.Env = append(u.Env, "REA_MODEL_URL=http://"+held.LocalAddr().String())
	u.Contains(u.Rea(1, "ask", "Why?", "app"), "no model is reachable", "ollama pull", "llama-server -m")
	u.Contains(u.Rea(0, "conversations"), "no conversations")
}

func TestAModelsTextStaysText(t *testing.T) {
	const text = "a\x1b]0;title\x07\x1b[2J\u009b\u202e\rb"
	u := newUser(t)
	calls := modeltest.Calling(text, hosttest.Object{"a": text})
	calls.Text = text
	u.script(modeltest.Fail(503, text), modeltest.Send(calls), modeltest.Call("xrefs", hosttest.Object{"address": text}), modeltest.Say(text+"\n\tcode"))
	stdout, stderr := u.Finish(0, u.Command("ask", text, "app"))
	u.Contains(stdout, `a\x1b]0;title\a`, "b\n\tcode\n")
	for _, said := range []string{stdout, stderr, u.Rea(0, "conversations"), u.Rea(0, "conversations", "show", "last"),
		u.Rea(0, "conversations", "show", "last", "--json"), u.Rea(0, "conversations", "export", "last")} {
		u.Lacks(said, "\x1b", "\x07", "\u009b", "\u202e", "\r")
	}
}
