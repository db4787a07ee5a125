package commandroom

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"rea/internal/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a room with a paired browser, and a clock that the test moves.
type fixture struct {
	*Room
	t     testing.TB
	clock time.Time
	token string
	added int
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{Room: New(&store.Store{Dir: t.TempDir()}), t: t, clock: time.Date(2026, 3, 20, 12, 0, 0, 0, time.Local)}
	f.now = func() time.Time { return f.clock }
	t.Cleanup(func() { f.store.Close() })
	f.token = must(f.pair(t.Context(), must(f.NewCode(t.Context())).Code, "test"))
	return f
}

// add fills in what the records lack, and stores them.
func (f *fixture) add(activities ...Activity) Receipt {
	f.t.Helper()
	for i := range activities {
		a := &activities[i]
		if f.added++; a.ID == "" {
			a.ID = fmt.Sprint("id", f.added)
		}
		if a.Time.IsZero() {
			a.Time = f.clock
		}
		if a.Action == "" {
			a.Action = "visit"
		}
		if a.URL == "" {
			a.URL = "https://app.example/"
		}
		if err := a.clean(f.clock); err != nil {
			f.t.Fatal(err)
		}
	}
	return must(f.record(f.t.Context(), 1, activities))
}

func (f *fixture) titles(filter Filter) (titles []string) {
	for _, a := range must(f.Search(f.t.Context(), filter, MaxLimit)).Activities {
		titles = append(titles, a.Title)
	}
	return titles
}

func (f *fixture) file() []byte { return must(os.ReadFile(must(f.store.Path()))) }

func TestLongTextsOfARecordAreCut(t *testing.T) {
	for extra, end := range []string{"xxx", "…"} {
		f := newFixture(t)
		text := func(start string, size int, end string) string {
			return start + strings.Repeat("x", size-len(start)-len(end)) + end
		}
		const site = "https://app.example/"
		f.add(Activity{Action: "click", Label: text("", 256+extra, ""), Title: text("", 1024+extra, ""), URL: text(site, 2048+extra, "")})
		a := must(f.Search(t.Context(), Filter{}, 1)).Activities[0]
		if diff := cmp.Diff([]string{text("", 256, end), text("", 1024, end), text(site, 2048, end)}, []string{a.Label, a.Title, a.URL}); diff != "" {
			t.Errorf("%d past the limits: %s", extra, diff)
		}
	}
}

func TestSearchTextIsText(t *testing.T) {
	f := newFixture(t)
	const invoice, cats, tokyo, cafe = `Invoice "42" for O'Brien`, "Cats AND dogs, NOT birds", "東京の天気予報", "Café 100% C++ 🎉"
	f.add(Activity{Title: invoice, URL: "https://billing.example/due/items"}, Activity{Title: cats, Action: "click", Label: "Adopt"}, Activity{Title: tokyo}, Activity{Title: cafe})
	for query, want := range map[string][]string{
		"invoice": {invoice}, "INVO": {invoice}, "voice": nil, "brien invoice": {invoice}, "O'Brien": {invoice}, `"42`: {invoice}, `"`: {invoice},
		"billing.example/due": {invoice}, "adopt": {cats}, "click": {cats}, "cafe": {cafe}, "天気": {tokyo}, "🎉": {cafe}, "%": {cafe}, "c++": {cafe},
		"invoice OR cats": nil, "NOT birds": {cats}, "AND": {cats}, "-cats": {cats}, "^dogs": {cats}, "title:invoice": nil, "NEAR(cats dogs)": nil,
		"*": nil, "_": nil, "(": nil, "cats\x00dogs": {cats}, "\xff": nil, "'; DROP TABLE activity; --": nil, " ": {cafe, tokyo, cats, invoice},
	} {
		if got := f.titles(Filter{Query: query}); !slices.Equal(got, want) {
			t.Errorf("%q finds %q, want %q", query, got, want)
		}
	}
}

func TestFilters(t *testing.T) {
	f := newFixture(t)
	at := func(day, hour int) time.Time { return time.Date(2026, 3, day, hour, 0, 0, 0, time.Local) }
	f.add(Activity{Title: "c", Time: at(19, 0), URL: "http://example.com:8080/"}, Activity{Title: "a", Time: at(17, 9), URL: "https://Docs.Example.com/"},
		Activity{Title: "b", Time: at(18, 23), URL: "https://notexample.com/"}, Activity{Title: "d", Time: at(20, 1), URL: "https://example.com.au/"})
	for filter, want := range map[Filter]string{
		{}: "dcba", {From: "2026-03-18"}: "dcb", {To: "2026-03-18"}: "ba", {From: "2026-3-18", To: " 2026-03-18 "}: "b",
		{From: at(18, 23).UTC().Format(time.RFC3339)}: "dcb", {To: "2026-03-18 22:59"}: "a", {To: "0001-01-01T00:00:00Z"}: "",
		{App: "EXAMPLE.com"}: "ca", {App: "example.com:8080"}: "c", {App: "example.com:80"}: "", {App: "https://docs.example.com/x"}: "a", {App: "%"}: "",
		{App: "Example"}: "dca", {App: "docs"}: "a", {App: "exam"}: "", {App: "8080"}: "",
	} {
		if got := strings.Join(f.titles(filter), ""); got != want {
			t.Errorf("%+v finds %q, want %q", filter, got, want)
		}
	}
	for filter, want := range map[Filter]string{
		{From: "03/04/2026"}: "not a date", {To: "2026-02-30"}: "not a date", {From: "2026-03-19", To: "2026-03-18"}: "after it ends", {Query: strings.Repeat("a ", 65)}: "at most",
	} {
		if _, err := f.Search(t.Context(), filter, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", filter, err)
		}
	}
	if found := must(f.Search(t.Context(), Filter{}, 3)); len(found.Activities) != 3 || found.Total != 4 {
		t.Errorf("a part does not say how many there are: %+v", found)
	}
	if found := must(f.Search(t.Context(), Filter{App: "doc"}, 3)); !strings.Contains(fmt.Sprint(found.Notes), "docs.example.com") {
		t.Errorf("an unknown app does not name the known: %+v", found)
	}
}

// Many batches make the index merge and the table's pages split, which is what leaves stale copies.
func TestNothingOfADeletedRecordStaysInTheFile(t *testing.T) {
	removals := map[string]func(*fixture) int{
		"delete":    func(f *fixture) int { return must(f.Delete(t.Context(), Filter{App: "qzsecret.example"})) },
		"retention": func(f *fixture) int { return must(f.SetRetention(t.Context(), 1)) },
		"expiry": func(f *fixture) int {
			f.clock = f.clock.Add(26 * day)
			return 1200 - must(f.Status(t.Context())).Records
		},
	}
	for name, remove := range removals {
		f := newFixture(t)
		for batch := range 30 {
			var activities []Activity
			for i := range 20 {
				n := batch*20 + i
				activities = append(activities, Activity{Title: fmt.Sprint("kept ", n)},
					Activity{Title: fmt.Sprintf("%dqzsecret %s", n, strings.Repeat("x", n%300)), Time: f.clock.Add(-5 * day), URL: "https://qzsecret.example/"})
			}
			f.add(activities...)
		}
		if !bytes.Contains(f.file(), []byte("qzsecret")) {
			t.Fatal("the text was never in the file")
		}
		if removed := remove(f); removed != 600 {
			t.Errorf("%s removed %d records", name, removed)
		}
		if left := bytes.Count(f.file(), []byte("qzsecret")); left > 0 {
			t.Errorf("after %s the file holds the text %d times", name, left)
		}
		if kept := len(f.titles(Filter{Query: "kept"})); kept != 600 {
			t.Errorf("after %s, search finds %d of the others", name, kept)
		}
	}
}

func TestWhatHasExpiredIsGoneAtOnceAndForGood(t *testing.T) {
	f := newFixture(t)
	if receipt := f.add(Activity{Title: "old", Time: f.clock.Add(-31 * day)}, Activity{Title: "edge", Time: f.clock.Add(-30*day + time.Minute)}); receipt.Expired != 1 || receipt.Stored != 1 {
		t.Errorf("%+v", receipt)
	}
	f.clock = f.clock.Add(2 * time.Minute)
	before := f.titles(Filter{})
	must(f.SetRetention(t.Context(), 90))
	if after := f.titles(Filter{}); before != nil || after != nil {
		t.Errorf("found %q, and with a longer retention %q", before, after)
	}
}

func TestExport(t *testing.T) {
	f := newFixture(t)
	want := []Activity{{Title: "first\u202e </script>", Time: f.clock.Add(-time.Hour)}, {Title: "second", Action: "click", Label: `"Save"`}}
	f.add(want...)
	var out bytes.Buffer
	var document struct {
		Version    int        `json:"version"`
		Activities []Activity `json:"activities"`
	}
	must(f.Export(t.Context(), &out, Filter{}))
	if err := json.Unmarshal(out.Bytes(), &document); err != nil || document.Version != 1 || !cmp.Equal(document.Activities, want) {
		t.Errorf("%v: %s", err, &out)
	}
}

func TestReadingAnEmptyRoomCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	room := New(&store.Store{Dir: dir})
	found := must(room.Search(t.Context(), Filter{Query: "x"}, 1))
	must(room.Analysis(t.Context(), 7))
	must(room.Delete(t.Context(), Filter{}))
	if entries := must(os.ReadDir(dir)); len(entries) > 0 || !slices.Contains(found.Notes, nothingYet) {
		t.Errorf("files %v, result %+v", entries, found)
	}
}
