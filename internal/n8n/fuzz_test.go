package n8n

import (
	"testing"

	"github.com/go-json-experiment/json"
)

// FuzzAnswer reads one text as each thing that n8n sends, and as a request's id.
func FuzzAnswer(f *testing.F) {
	f.Add(`{"id":7,"active":true,"tags":[{"name":"t"}],"activeVersion":{"nodes":[{"name":"w","type":"n8n-nodes-base.webhook","webhookId":"u","parameters":{"path":"/a/:b","httpMethod":["GET","POST"]}}]}}`)
	f.Add(`{"id":"8","finished":true,"data":{"resultData":{"runData":{"w":[{"source":[null],"data":{"main":[[{"json":{"headers":{"` + markHeader + `":"m"}}}]]}}]}},"executionData":{"nodeExecutionStack":[{"source":{}}]}}}`)
	f.Add("flow.12.nonce")
	f.Fuzz(func(t *testing.T, text string) {
		var w storedWorkflow
		if json.Unmarshal([]byte(text), &w) == nil {
			if s := w.summary(); s.Triggerable && (!s.Active || len(s.Webhooks) == 0) {
				t.Errorf("%+v cannot be triggered", s)
			}
		}
		var e storedExecution
		if json.Unmarshal([]byte(text), &e) == nil {
			if mark, seen := e.mark(); mark != "" && !seen || e.summary().Status == "" {
				t.Errorf("%s has the mark %q, or no status", text, mark)
			}
		}
		if r, ok := parseRequest(text); ok {
			if again, _ := parseRequest(r.String()); again != r {
				t.Errorf("%q is written as %q", text, r)
			}
		}
	})
}
