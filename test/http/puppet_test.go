//go:build linux

package http_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The puppet is a stdio server that misbehaves on request, as real ones do by accident.

// report is the puppet's result.
type report struct {
	PID  int    `json:"pid"`
	Line string `json:"line"` // the request as it arrived
	Text string `json:"text"`
}

type order struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params struct {
		Millis int    `json:"ms"`
		Count  int    `json:"count"`
		Size   int    `json:"size"`
		Text   string `json:"text"`
		Meta   struct {
			Token jsontext.Value `json:"progressToken"`
		} `json:"_meta"`
	} `json:"params"`
}

type puppetServer struct {
	mode    string
	out     sync.Mutex
	mu      sync.Mutex
	seen    []string
	held    chan struct{}
	replies chan string
}

func runPuppet(mode string) {
	p := &puppetServer{mode: mode, held: make(chan struct{}), replies: make(chan string, 16)}
	if mode == "stubborn" {
		signal.Ignore(syscall.SIGTERM)
		defer time.Sleep(time.Hour)
	}
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 80<<20)
	for lines.Scan() {
		var o order
		check(json.Unmarshal(lines.Bytes(), &o))
		p.mu.Lock()
		p.seen = append(p.seen, lines.Text()[:min(len(lines.Bytes()), 400)])
		p.mu.Unlock()
		switch {
		case o.Method == "":
			p.replies <- lines.Text()
		case o.Method == "stall":
			time.Sleep(time.Hour)
		case o.ID != nil:
			go p.obey(o, lines.Text())
		}
	}
}

func (p *puppetServer) say(format string, args ...any) {
	p.out.Lock()
	defer p.out.Unlock()
	fmt.Printf(format+"\n", args...)
}

func (p *puppetServer) obey(o order, line string) {
	r := report{PID: os.Getpid(), Line: line, Text: strings.Repeat("x", o.Params.Size)}
	if o.Params.Meta.Token != nil {
		p.say(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":1,"message":%q}}`, o.Params.Meta.Token, o.Params.Text)
	}
	time.Sleep(time.Duration(o.Params.Millis) * time.Millisecond)
	switch p.mode + " " + o.Method {
	case "refusing initialize", "legacy server/discover":
		p.say(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no"}}`, o.ID)
		return
	case "mute initialize", "mute server/discover":
		return
	case "dying initialize", "dying server/discover":
		os.Exit(1)
	}
	if p.perform(o, &r) {
		p.say(`{"result":%s,"jsonrpc":"2.0","id":%s}`, must(json.Marshal(r)), o.ID)
	}
}

// perform reports whether the usual reply is due.
func (p *puppetServer) perform(o order, r *report) bool {
	switch o.Method {
	case "hold":
		<-p.held
	case "release":
		close(p.held)
	case "seen":
		p.mu.Lock()
		defer p.mu.Unlock()
		r.Text = strings.Join(p.seen, "\n")
	case "env":
		r.Text = strings.Join(append(os.Environ(), "cwd="+must(os.Getwd())), "\n")
	case "spawn":
		sleeper := exec.Command("sleep", "600")
		sleeper.Stdout = os.Stdout
		check(sleeper.Start())
		r.PID = sleeper.Process.Pid
	case "log":
		fmt.Fprintln(os.Stderr, o.Params.Text)
	case "say":
		p.say("%s", o.Params.Text)
	case "verbatim": // a byte at a time, with the ID in place of $
		for _, b := range []byte(strings.Replace(o.Params.Text, "$", string(o.ID), 1) + "\r\n") {
			os.Stdout.Write([]byte{b})
			time.Sleep(100 * time.Microsecond)
		}
		return false
	case "ask":
		p.say(`{"jsonrpc":"2.0","id":"q","method":"sampling/createMessage","params":{}}`)
		r.Text = <-p.replies
	case "flood":
		for range o.Params.Count {
			p.say(`{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"%s"}}`, r.Text)
		}
	case "subscriptions/listen":
		p.say(`{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{"text":%q,"_meta":{"io.modelcontextprotocol/subscriptionId":%s}}}`, o.Params.Text, o.ID)
		return false
	}
	return true
}

// awaitSeen waits until the puppet has received a line that holds text.
func (c client) awaitSeen(text string) {
	c.t.Helper()
	eventually(c.t, "the server to receive "+text, func() bool {
		if c.session() == "" {
			return strings.Contains(c.postStateless("seen", "").reply().Result.Text, text)
		}
		return strings.Contains(c.call("seen", "").Text, text)
	})
}

func text(s string) string { return `"text":` + string(must(json.Marshal(s))) }
