package n8n

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"rea/internal/bridge/wire"
)

// standIn is an instance with one workflow, whose webhook gives reply and makes the execution 1.
// Those up to newest follow it, each of another request.
func standIn(t *testing.T, reply string, newest int) *client {
	var mark atomic.Value
	routes := http.NewServeMux()
	routes.HandleFunc("/api/v1/workflows/w", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"id":"w","active":true,"nodes":[{"name":"Hook","type":"n8n-nodes-base.webhook","parameters":{"path":"p","httpMethod":"POST"}}]}`)
	})
	routes.HandleFunc("/webhook/p", func(w http.ResponseWriter, r *http.Request) {
		mark.Store(r.Header.Get(markHeader))
		_, _ = io.WriteString(w, reply)
	})
	routes.HandleFunc("/api/v1/executions", func(w http.ResponseWriter, r *http.Request) {
		var rows []string
		for n := newest; n > 0 && mark.Load() != nil && !r.URL.Query().Has("status"); n-- {
			rows = append(rows, fmt.Sprintf(`{"id":"%d","mode":"webhook"}`, n))
		}
		fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(rows, ","))
	})
	routes.HandleFunc("/api/v1/executions/{id}", func(w http.ResponseWriter, r *http.Request) {
		carried := any("another")
		if r.PathValue("id") == "1" {
			carried = mark.Load()
		}
		fmt.Fprintf(w, `{"id":%q,"workflowId":"w","status":"success","data":{"resultData":{"lastNodeExecuted":"Hook","runData":{"Hook":[{"data":{"main":[[{"json":{"headers":{%q:%q}}}]]}}]}}}}`,
			r.PathValue("id"), markHeader, carried)
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	for name, value := range map[string]string{"REA_N8N_URL": server.URL, "REA_N8N_WEBHOOK_URL": "", "REA_N8N_KEY": "a-key-for-tests", "REA_HOME": t.TempDir(), "REA_KEYRING": "off"} {
		t.Setenv(name, value)
	}
	c, err := connect()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestALongReplyOfAWebhookIsCut(t *testing.T) {
	for _, size := range []int{40 << 10, 40<<10 + 1, 1 << 20} {
		reply := strings.Repeat("x", size)
		status, err := standIn(t, reply, 1).trigger(t.Context(), TriggerArguments{WorkflowID: "w", WaitSeconds: 120})
		if err != nil {
			t.Fatal(err)
		}
		shown, told := wire.Text(status.Response.Body), slices.Contains(status.Limitations, "Only the first 40 KiB of the webhook's reply are shown.")
		if long := size > 40<<10; len(shown) != 40<<10 || strings.HasSuffix(shown, "…") != long || told != long {
			t.Errorf("of %d bytes, %d are shown; %q", size, len(shown), status.Limitations)
		}
	}
}

func TestOnlyTheLatestExecutionsAreSearched(t *testing.T) {
	for newest, found := range map[int]bool{500: true, 501: false} {
		c, s := standIn(t, "", newest), &search{request: newRequest("w", 0), others: map[id]bool{}}
		call, err := c.build(t.Context(), Webhook{Path: "p", Method: http.MethodPost}, nil)
		if err != nil {
			t.Fatal(err)
		}
		call.Header.Set(markHeader, s.String())
		if _, err := c.send(call, maxResponse); err != nil {
			t.Fatal(err)
		}
		if err := s.look(t.Context(), c); err != nil || slices.Equal(s.ours, []id{"1"}) != found || strings.Contains(s.doubt(), "over 500 have come since") == found {
			t.Errorf("among %d: found %q, %v; %s", newest, s.ours, err, s.doubt())
		}
	}
}
