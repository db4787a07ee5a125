package evidence

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"

	"rea/internal/tool"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sealed(operation string, result any, change func(*Record)) *Record {
	r := &Record{Operation: operation, PredicateType: Analysis, Provider: Provider{ID: "p", Name: "P"}, Confidence: Observed, Authority: ShippedArtifact}
	if change != nil {
		change(r)
	}
	return must(r, r.Seal(struct{}{}, result))
}

func TestContractVector(t *testing.T) {
	const want = "ev_41b614007ec8d3777e19209d85db9a1166da672e394262dc44d7a070e10bf329"
	if got := sealed("xrefs", []string{"<é>"}, nil).ID; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// complete sets every field, so that one declared out of order shows.
func complete(r *Record) {
	r.Provider.Version = new("1")
	r.Profile = must(NewProfile(r.Provider, map[string]float64{"b": 1e21, "a": 0.000001}))
	r.Subject = &Subject{new("x86"), Digest{strings.Repeat("a", 64)}, "elf", new("/a/b"), new("b")}
	r.CallerInputPath, r.Environment = new("b"), &Environment{"x86_64", "host", "none", "linux"}
	r.Coverage = &Coverage{[]jsontext.Value{jsontext.Value("1")}, []string{"some"}, "why", "partial"}
	r.Locations = []Location{AtAddress(16), AtOffset(0), AtPath("x"), {Kind: "file-offset-range", Start: jsontext.Value("1"), End: jsontext.Value("2")}}
	r.Authority, r.PredicateType, r.Limitations = ControlledReplay, ProcessCapture, []string{"\x7f\u2028\x01 \xff"}
	r.RawResult = jsontext.Value(`{"z": 1.0, "a": "\u0041"}`)
}

func TestRecordsAreWrittenCanonically(t *testing.T) {
	r := sealed("x", map[string]string{"\uffff": "bad \xc3", "😀": "sorts first in UTF-16"}, complete)
	data := must(r.JSON())
	if canonical := must(Canonical(data)); !bytes.Equal(data, canonical) {
		t.Errorf("got  %s\nwant %s", data, canonical)
	}
	moved := sealed("x", r.Result, func(r *Record) {
		complete(r)
		r.Subject.Name, r.Subject.LocalPath, r.CallerInputPath = new("c"), new("/c"), nil
	})
	if moved.ID != r.ID || must(Parse(data)).ID != r.ID {
		t.Error("the id depends on a path, or does not survive being read")
	}
}

func filled() *Ledger {
	l := new(Ledger)
	must(l.Add(sealed("one", 1, complete)))
	must(l.Add(sealed("two", "é", nil)))
	must(0, l.AddUnknown(must(ParseUnknown(jsontext.Value(`{"unknown_id":"unk_1","revision":1,"question":"why?"}`)))))
	return l
}

func bundleOf(l *Ledger) string {
	var out strings.Builder
	_, _, err := l.WriteBundle(&out)
	return must(out.String(), err)
}

func read(t *testing.T, text string) (*Ledger, error) {
	path := filepath.Join(t.TempDir(), "bundle.json")
	must(0, os.WriteFile(path, []byte(text), 0o600))
	return ReadBundleFile(t.Context(), path)
}

func TestBundleSurvivesBeingSavedAnotherWay(t *testing.T) {
	want := bundleOf(filled())
	if string(must(Canonical(jsontext.Value(want)))) != want {
		t.Errorf("not canonical: %s", want)
	}
	pretty := jsontext.Value(want)
	must(0, pretty.Indent())
	windows := strings.ReplaceAll(string(pretty), "\n", "\r\n") + "\r\n"
	for _, text := range []string{want, windows, "\ufeff" + want, must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows))} {
		if l, err := read(t, text); err != nil || bundleOf(l) != want {
			t.Errorf("%.20q: %v", text, err)
		}
	}
}

func TestAlteredBundlesAreRefused(t *testing.T) {
	good := bundleOf(filled())
	records := tool.Elements(tool.Members(jsontext.Value(good)).Get("records"))
	both := string(records[0]) + "," + string(records[1])
	for _, c := range [][3]string{
		{`"normalized_result":1`, `"normalized_result":2`, "does not match its id"},
		{`"analysis_profile":null,`, ``, "analysis_profile is missing"},
		{`"analysis_profile":null,`, `"analysis_profile":null,"extra":1,`, "extra"},
		{`"evidence_links":[]`, `"evidence_links":null`, "evidence_links"},
		{`"a":0.000001`, `"a":2`, "does not match its digest"},
		{both, string(records[1]) + "," + string(records[0]), "out of order"},
		{both, both + "," + string(records[1]), "repeated"},
		{`"format":"elf"}]`, `"format":"pe"}]`, "artifacts do not match"},
		{`{"artifacts"`, `{"version":1,"artifacts"`, "version"},
		{`"revision":1`, `"revision":0`, "revision"},
		{good, good[:len(good)/2], "cut short"},
		{good, good + good, "more text"},
		{good, "", "empty"},
		{good, "{}", "missing"},
	} {
		if _, err := read(t, strings.Replace(good, c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %.40q: got %v, want %q", c[1], err, c[2])
		}
	}
}

func TestConflictingUnknownsMergeNothing(t *testing.T) {
	other := new(Ledger)
	must(other.Add(sealed("three", 3, nil)))
	must(0, other.AddUnknown(must(ParseUnknown(jsontext.Value(`{"unknown_id":"unk_1","revision":1}`)))))
	l := filled()
	if _, _, err := l.Merge(other); err == nil || tool.AsError(err).Code != tool.RevisionConflict || bundleOf(l) != bundleOf(filled()) {
		t.Errorf("got %v", err)
	}
}

func FuzzReadBundle(f *testing.F) {
	f.Add(bundleOf(filled()))
	f.Fuzz(func(t *testing.T, text string) {
		var first, second Ledger
		if first.ReadBundle(context.Background(), jsontext.NewDecoder(strings.NewReader(text))) != nil {
			return
		}
		if err := second.ReadBundle(context.Background(), jsontext.NewDecoder(strings.NewReader(bundleOf(&first)))); err != nil {
			t.Fatalf("what was accepted cannot be exported and read again: %v", err)
		}
	})
}
