package define

import (
	"context"
	"strings"
	"testing"

	"rea/internal/session"
	"rea/internal/tool"
)

type nested struct {
	Count int `json:"count,omitzero" default:"7" min:"1" max:"9"`
}

type echoed struct {
	Panic bool     `json:"panic,omitzero"`
	Items []nested `json:"items,omitzero"`
}

func echoCatalog() *Catalog {
	return NewCatalog(Family{Tools: []*Tool{Evidence(tool.Spec{Name: "echo", Needs: tool.MayUseTarget}, func(_ context.Context, _ *Call, in echoed) (echoed, error) {
		if in.Panic {
			panic("broken")
		}
		return in, nil
	})}})
}

func TestPanicBecomesAnErrorAndReleasesTheSession(t *testing.T) {
	c, s := echoCatalog(), session.New()
	_, err := c.Invoke(t.Context(), s, Request{Tool: "echo", Arguments: []byte(`{"panic":true}`)})
	if failure, ok := err.(*tool.Error); !ok || failure.Code != tool.ExecutionFailure || !strings.Contains(failure.Message, "broken") { //nolint:errorlint // Invoke promises this very type.
		t.Errorf("got %v", err)
	}
	reply, err := c.Invoke(t.Context(), s, Request{Tool: "echo", Arguments: []byte(`{"items":[{},{"count":2.0}]}`)})
	if err != nil || string(reply.Record.Result) != `{"items":[{"count":7},{"count":2}]}` {
		t.Errorf("got %v, %v", reply, err)
	}
	if err := s.Close(); err != nil { // would wait for ever on a call that kept the gate
		t.Error(err)
	}
}

func FuzzArguments(f *testing.F) {
	for _, seed := range []string{`{"items":[{"count":1e999},null,3]}`, `[`, `{"a":1,"a":2}`, `{"items":[{"count":9}]}`, "\xff"} {
		f.Add(seed)
	}
	c := echoCatalog()
	f.Fuzz(func(t *testing.T, arguments string) {
		reply, err := c.Invoke(context.Background(), session.New(), Request{Tool: "echo", Arguments: []byte(arguments)})
		if err != nil {
			if tool.AsError(err).Code != tool.InvalidRequest {
				t.Fatal(err)
			}
			return
		}
		for _, item := range reply.Value.(echoed).Items {
			if item.Count < 1 || item.Count > 9 {
				t.Fatalf("accepted %s", arguments)
			}
		}
	})
}
