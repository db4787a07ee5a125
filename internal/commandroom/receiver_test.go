package commandroom

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"rea/internal/tool"
)

// post sends a request as the paired extension does. headers, as names and values, override its own.
func (f *fixture) post(path, body string, headers ...string) (int, string) {
	request := httptest.NewRequest(http.MethodPost, "http://127.0.0.1"+path, strings.NewReader(body))
	request.Header.Set("Origin", "chrome-extension://abc")
	request.Header.Set("Authorization", "Bearer "+f.token)
	for pair := range slices.Chunk(headers, 2) {
		if request.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	response := httptest.NewRecorder()
	f.handler(slog.New(slog.DiscardHandler)).ServeHTTP(response, request)
	if granted := response.Header().Get("Access-Control-Allow-Origin"); granted != "" {
		f.t.Errorf("CORS was granted to %s", granted)
	}
	return response.Code, response.Body.String()
}

func (f *fixture) expect(status int, text, path, body string, headers ...string) {
	f.t.Helper()
	if got, reply := f.post(path, body, headers...); got != status || !strings.Contains(reply, text) {
		f.t.Errorf("%s %.80s %q: got %d %s, want %d with %q", path, body, headers, got, reply, status, text)
	}
}

func batchOf(records ...string) string {
	return `{"version":1,"activities":[` + strings.Join(records, ",") + `]}`
}

const visit = `{"id":"a","time":"2026-03-20T00:00:00Z","action":"visit","title":"Home","url":"https://app.example/"}`

func TestOnlyAPairedExtensionIsHeard(t *testing.T) {
	f := newFixture(t)
	for _, credential := range []string{"", "Bearer ", "Bearer " + strings.ToLower(f.token), "Basic " + f.token} {
		f.expect(401, "not paired", "/activities", batchOf(visit), "Authorization", credential)
	}
	code := `{"code":"` + must(f.NewCode(t.Context())).Code + `"}`
	for _, origin := range []string{"https://app.example", "http://127.0.0.1", "null", ""} {
		f.expect(403, "web pages", "/activities", batchOf(visit), "Origin", origin)
		f.expect(403, "web pages", "/pair", code, "Origin", origin)
	}
	f.expect(403, "Host", "/activities", batchOf(visit), "Host", "app.example")
	if err := f.Unpair(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	f.expect(401, "not paired", "/activities", batchOf(visit))
	if titles := f.titles(Filter{}); titles != nil {
		t.Errorf("stored %q", titles)
	}
	f.expect(200, "token", "/pair", code)
}

func TestACodeWorksOnceSoonAndAfterFewGuesses(t *testing.T) {
	f := newFixture(t)
	code := func(guesses int) string {
		right := must(f.NewCode(t.Context())).Code
		for range guesses {
			f.expect(403, "not the pairing code", "/pair", `{"code":"wrong"}`)
		}
		return `{"code":"` + right + `"}`
	}
	typed := strings.NewReplacer("-", " ", "0", "o", "1", "l").Replace(strings.ToLower(code(maxGuesses - 1)))
	f.expect(200, "token", "/pair", typed)
	f.expect(403, "no pairing code", "/pair", typed)
	f.expect(403, "no pairing code", "/pair", code(maxGuesses))
	replaced, late := code(0), code(0)
	f.expect(403, "not the pairing code", "/pair", replaced)
	f.clock = f.clock.Add(CodeLifetime)
	f.expect(403, "no pairing code", "/pair", late)
	if bytes.Contains(f.file(), []byte(f.token)) {
		t.Error("the token is in the database")
	}
}

func TestABatchThatIsSentAgainIsTakenOnce(t *testing.T) {
	f := newFixture(t)
	f.expect(200, `"stored":1,"repeated":1`, "/activities", batchOf(visit, visit))
	f.expect(200, `"stored":1,"repeated":1`, "/activities", batchOf(visit, strings.Replace(visit, `"a"`, `"b"`, 1)))
	if deleted := must(f.Delete(t.Context(), Filter{Query: "home"})); deleted != 2 {
		t.Errorf("there were %d records", deleted)
	}
	f.expect(200, `"stored":0,"repeated":1`, "/activities", batchOf(visit))
}

func TestBadBatches(t *testing.T) {
	f := newFixture(t)
	for body, want := range map[string]string{
		"": "not a batch", "[]": "not a batch", batchOf(visit)[:40]: "not a batch", `{"version":2}`: "version 2", `{"version":1}`: "no list",
		batchOf(slices.Repeat([]string{"0"}, maxBatch+1)...): "at most 500",
	} {
		f.expect(400, want, "/activities", body)
	}
	f.expect(413, "too large", "/activities", strings.Repeat(" ", maxBatchBytes+1))
	f.expect(400, "code", "/pair", "{")
	for i, fault := range [][3]string{
		{`"id":"a"`, `"id":""`, "id must"}, {"visit", "type", "action must"}, {"2026", "2036", "future"}, {"T00:00:00Z", "", "time"},
		{"https", "file", "url must"}, {"app.example", "", "url must"}, {`"Home"`, "7", "title"},
	} {
		good := strings.Replace(visit, `"a"`, fmt.Sprintf(`"good%d"`, i), 1)
		_, reply := f.post("/activities", batchOf(good, strings.Replace(visit, fault[0], fault[1], 1)))
		if !strings.Contains(reply, `"stored":1`) || !strings.Contains(reply, `"index":1`) || !strings.Contains(reply, fault[2]) {
			t.Errorf("%q: %s", fault, reply)
		}
	}
}

func TestTheReceiverDropsWhatASenderShouldNotHaveSent(t *testing.T) {
	f := newFixture(t)
	f.expect(200, `"stored":1`, "/activities", batchOf(`{"id":"a","time":"2026-03-20T00:00:00Z","action":"click","value":"qzsecret","app":"qzsecret",
		"url":"https://qzsecret:qzsecret@App.example/cart;jsessionid=qzsecret/pay?q=qzsecret#qzsecret",
		"title":" See\nhttps://qzsecret@b.example/x?qzsecret now\ud83d","label":"http://b.example#qzsecret"}`))
	a := must(f.Search(t.Context(), Filter{}, 1)).Activities[0]
	if got := fmt.Sprint(a.App, "|", a.URL, "|", a.Title, "|", a.Label); got != "app.example|https://app.example/cart/pay|See https://b.example/x now\uFFFD|http://b.example" {
		t.Error(got)
	}
	if bytes.Contains(f.file(), []byte("qzsecret")) {
		t.Error("it is in the database")
	}
}

func FuzzBatch(f *testing.F) {
	f.Add([]byte(batchOf(visit, `{"id":"b","time":"2026-03-20T00:00:00+01:00","action":"click","label":"\ud83d","url":"http://u:p@[::1]:80/a;b/100%?c#d"}`)))
	f.Fuzz(func(t *testing.T, body []byte) {
		activities, _, _ := parseBatch(body, time.Date(2026, 3, 20, 0, 0, 0, 0, time.UTC))
		for _, a := range activities {
			u, err := url.Parse(a.URL)
			if strings.ContainsAny(a.URL, "?#") || err == nil && u.User != nil || !utf8.ValidString(a.Title+a.Label) || len(a.Title) > maxTitle+len("…") {
				t.Errorf("kept %+v", a)
			}
		}
		mine(activities)
	})
}

func FuzzFilter(f *testing.F) {
	f.Add(`a" OR NEAR(b*, -c) 東`, "2026-03-01", "2026-03-20T10:00Z", "https://app.example:1/x")
	room := newFixture(f)
	room.add(Activity{Title: "a b c"})
	f.Fuzz(func(t *testing.T, query, from, to, app string) {
		if _, err := room.Search(t.Context(), Filter{query, from, to, app}, 5); err != nil && tool.AsError(err).Code != tool.InvalidRequest {
			t.Errorf("the text reached SQLite as syntax: %v", err)
		}
	})
}
