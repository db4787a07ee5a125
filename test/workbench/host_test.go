package workbench_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"rea/internal/testenv"
	"rea/test/workbench/rig"
)

func TestAnotherServersToolAsksForConsent(t *testing.T) {
	home := t.TempDir()
	runRea(t, home, "servers", "add", "everything", "--", testenv.Program(t, "node"), testenv.NPM(t, "http", "@modelcontextprotocol/server-everything/dist/index.js"))
	runRea(t, home, "servers", "add", "broken", "--", filepath.Join(home, "no-such-program"))
	p := rig.ServeWith(t, []string{"REA_HOME=" + home}).Open()
	p.Click("nav a", "Servers")
	p.See("[aria-label=Servers] tr", "no-such-program")
	p.Click("[aria-label=Tools] .row", "everything__echo")
	p.Fill("main textarea", `{"message": "`+markup+`"}`)
	call := func() {
		p.Click("main button", "Call")
		p.See("dialog pre", markup)
	}
	call()
	p.Shot("consent")
	p.Press(kb.Enter) // on the button that has the focus
	p.See("main [role=alert]", "the user refused")

	call()
	p.Click("dialog button", "Allow")
	p.See(".text-lines .row", "Echo: "+markup)
	p.Shot("servers")

	call() // one answer was for one call
	rig.Eval[string](p, `() => document.querySelector("dialog select").value = "now"`)
	p.Click("dialog button", "Allow")
	p.Gone("dialog", "")
	p.Fill("main textarea", `{"message": "unasked"}`)
	p.Click("main button", "Call")
	p.See(".text-lines .row", "Echo: unasked")
	if audit := string(runRea(t, home, "audit", "--refused")); strings.Count(audit, "the user refused") != 1 {
		t.Errorf("the audit log should have one refusal:\n%s", audit)
	}

	p.Click("nav a", "Workflows")
	p.See("main .state", "REA_N8N_URL")
	p.Shot("workflows-empty")
	p.Click("nav a", "Command Room")
	p.See("main .state", "rea command-room install")
	p.Shot("activity-empty")
}

// standInForN8N answers as n8n's public API does, for one workflow. `make test-live` tries the real one.
func standInForN8N(t *testing.T) (env []string, received *atomic.Value) {
	const workflow = `{"id":"w1","name":"Notify ` + markup + `","active":true,"tags":[{"name":"alerts"}],"updatedAt":"2026-01-05T10:00:00Z",` +
		`"nodes":[{"name":"Webhook","type":"n8n-nodes-base.webhook","parameters":{"path":"notify","httpMethod":"POST"}},{"name":"Send mail","type":"n8n-nodes-base.emailSend"}]}`
	const execution = `{"id":"7","workflowId":"w1","status":"success","finished":true,"mode":"webhook","startedAt":"2026-01-05T11:00:00Z","stoppedAt":"2026-01-05T11:00:01Z",` +
		`"data":{"resultData":{"lastNodeExecuted":"Send mail","runData":{"Send mail":[{"data":{"main":[[{"json":{"accepted":"yes"}}]]}}]}}}}`
	received = new(atomic.Value)
	mux := http.NewServeMux()
	for route, body := range map[string]string{
		"GET /api/v1/workflows": `{"data":[` + workflow + `,{"id":"w2","name":"Nightly","active":false,"nodes":[]}]}`, "GET /api/v1/workflows/w1": workflow,
		"GET /api/v1/executions": `{"data":[` + execution + `]}`, "GET /api/v1/executions/7": execution, "POST /webhook/notify": `{"message":"Workflow was started"}`,
	} {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			if sent, _ := io.ReadAll(r.Body); len(sent) > 0 {
				received.Store(string(sent))
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, body)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return []string{"REA_N8N_URL=" + server.URL, "REA_N8N_KEY=a-key-for-the-test"}, received
}

func TestAWorkflowIsTriggeredAndActivityIsReceivedAndRead(t *testing.T) {
	home := t.TempDir()
	env, received := standInForN8N(t)
	p := rig.ServeWith(t, append(env, "REA_HOME="+home)).Open()
	p.Click("nav a", "Workflows")
	p.Click("[aria-label=Workflows] .row", "Notify "+markup)
	p.Click("[aria-label=Executions] td", "7")
	p.See("main pre", `"accepted": "yes"`)
	p.Shot("workflows")
	p.Fill("main textarea", `{"to": "desk"}`)
	p.Click("main button", "Trigger")
	p.See("dialog h2", "rea_trigger_workflow")
	if received.Load() != nil {
		t.Error("the webhook was called before consent")
	}
	p.Click("dialog button", "Allow")
	p.Until("the webhook's call", func() bool { return received.Load() != nil })
	if sent := received.Load().(string); !strings.Contains(sent, `"desk"`) {
		t.Errorf("the webhook got %s", sent)
	}

	// The extension is installed while the workbench runs, on a port that is free.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	code := decode[struct {
		Code string `json:"code"`
	}](t, string(runRea(t, home, "command-room", "install", "--json", "--port", strconv.Itoa(free.Addr().(*net.TCPAddr).Port)))).Code
	receiver := api{t: t, base: "http://" + free.Addr().String()}
	p.Until("the receiver", func() bool { return receiver.do(get, "/", "").status == 200 })
	receiver.token = decode[struct {
		Token string `json:"token"`
	}](t, receiver.expect(200, "", post, "/pair", `{"code":"`+code+`","name":"test"}`).body).Token
	var records []string
	for i := range 9 {
		step := [][3]string{{"visit", "", "/inbox"}, {"click", "Approve", "/invoices/17"}, {"submit", "Pay " + markup, "/pay"}}[i%3]
		records = append(records, fmt.Sprintf(`{"id":"record-%016d","time":%q,"action":%q,"label":%q,"title":"Billing","url":"https://billing.example%s"}`,
			i, time.Now().Add(time.Duration(i-10)*time.Minute).Format(time.RFC3339), step[0], step[1], step[2]))
	}
	receiver.expect(200, `"stored":9`, post, "/activities", `{"version":1,"activities":[`+strings.Join(records, ",")+`]}`)

	p.Click("nav a", "Command Room")
	p.See("main .strip", "9 records")
	p.Click("main button", "Show the timeline")
	p.Click("dialog button", "Allow")
	p.See(".timeline .row", "Pay "+markup)
	p.Shot("activity")
	p.Click("[role=tab]", "Patterns")
	p.Click("main button", "Find what repeats")
	p.Click("dialog button", "Allow")
	p.See("main .card", "3 times")
	p.Shot("activity-patterns")
}
