package external

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"rea/internal/evidence"
	"rea/internal/native/decompile"
	"rea/internal/native/image"
	"rea/internal/native/program"
	"rea/internal/testenv"
	"rea/internal/tool"
)

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"": 7, "1": 1, "2147483647": 2147483647,
		"0": 0, "-1": 0, "+1": 0, "2147483648": 0, "1.5": 0, "1e3": 0, "0x10": 0, "1_000": 0, " 1": 0, "5s": 0,
	} {
		t.Setenv("REA_SOME_MS", text)
		got, err := Duration("REA_SOME_MS", time.Millisecond, 7)
		if got != want*time.Millisecond || (err != nil) != (want == 0) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func flat(t testing.TB) *image.Image {
	img, err := image.Load(make([]byte, 0x100), image.Options{Format: image.Raw, Architecture: "mips", Base: 0x1000, Entry: 0x1000})
	if err != nil {
		t.Fatal(err)
	}
	return img
}

const someTables = `{"row":"function","at":4112,"ranges":[4120,4136,4096,4120]}
{"row":"function","at":4160,"ranges":[4160,4168]}
{"row":"name","at":4112,"text":"Shape::area"}
{"row":"name","at":4160,"text":"scale.part.0"}
{"row":"name","at":4200,"text":"count"}
{"row":"ref","at":4128,"to":[4160],"kind":"jump"}
{"row":"ref","at":4112,"to":[4096],"kind":"jump"}
{"row":"ref","at":4120,"to":[4200],"kind":"read"}
`

// application returns an engine whose launcher exits at once, having handed
// over to a script that gives these answers, and never one that is missing.
func application(t *testing.T, query time.Duration, answers map[string]string) (_ *Engine, hungUp chan struct{}) {
	answers["tables"], answers["bytes"] = someTables, `{"row":"bytes","text":"`+strings.Repeat("00", probeBytes)+"\"}\n"
	launcher, hungUp := testenv.Program(t, "true"), make(chan struct{})
	var e *Engine
	serve := func(folder Folder) {
		defer close(hungUp)
		for e.State().Lineage.Snapshots == nil {
			time.Sleep(10 * time.Millisecond)
		}
		token, _ := os.ReadFile(folder.Join("token"))
		conn, err := net.Dial("unix", folder.socket())
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		fmt.Fprintf(conn, "{\"row\":\"hello\",\"text\":%q}\n", token)
		for requests := bufio.NewScanner(conn); requests.Scan(); {
			if rows, ok := answers[strings.Fields(requests.Text())[0]]; ok {
				fmt.Fprintf(conn, "%s{\"row\":\"end\",\"text\":%q}\n", rows, requests.Text())
			}
		}
	}
	e = New(flat(t), Launch{
		Provider: evidence.Provider{ID: "some", Name: "Some"}, HandsOver: true, Startup: time.Minute, Query: query,
		Command: func(folder Folder) (*exec.Cmd, error) { go serve(folder); return exec.Command(launcher), nil },
	})
	t.Cleanup(func() { e.Close() })
	return e, hungUp
}

func TestQueryDeadlineEndsTheEngine(t *testing.T) {
	e, hungUp := application(t, time.Millisecond, map[string]string{})
	if _, err := e.Function(t.Context(), 0x1010); err == nil || tool.AsError(err).Code != tool.ProviderTimeout {
		t.Fatalf("got %v", err)
	}
	<-hungUp
}

func TestBlocksWithDelaySlots(t *testing.T) {
	e, _ := application(t, time.Minute, map[string]string{"function": `{"row":"block","at":4112,"size":8,"to":[4096,4120]}
{"row":"block","at":4120,"size":16,"to":[4160]}
{"row":"instruction","at":4112,"size":4,"kind":"branch","text":"beq a0,zero,0x00001000"}
{"row":"instruction","at":4116,"size":4,"kind":"delay","text":"_nop"}
{"row":"instruction","at":4120,"size":4,"text":"lw t9,0x68(gp)"}
{"row":"instruction","at":4124,"size":4,"kind":"call","text":"jalr t9"}
{"row":"instruction","at":4128,"size":4,"kind":"jump","text":"j 0x00001040"}
{"row":"instruction","at":4132,"size":4,"kind":"delay","text":"_nop"}
`})
	fn, err := e.Function(t.Context(), 0x1004)
	if err != nil {
		t.Fatal(err)
	}
	lines, err := e.Instructions(t.Context(), fn, nil)
	if err != nil {
		t.Fatal(err)
	}
	first, second := fn.Blocks[0], fn.Blocks[1]
	got := fmt.Sprintf("%x %v %x %x %v %x %x %s %s %s", fn.Ranges, first.Exit, first.Last, first.Successors, second.Exit, second.TailCall, fn.UnresolvedCalls,
		lines[0].Text.Operands, lines[2].Note, lines[4].Text.Operands)
	if want := "[{1010 1028} {1000 1010}] branch 1010 [1018 1000] tail_call 1040 [101c] a0,zero,0x00001000 count scale.part.0"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestNamesAreLaidOverPseudocode(t *testing.T) {
	e, _ := application(t, time.Minute, map[string]string{"decompile": `{"row":"signature","text":"int Shape::area(Shape *this);"}
{"row":"line","text":"\nint Shape::area(Shape *this) { /* count"}
{"row":"line","text":"count */ puts(\"\\\" count\");"}
{"row":"line","text":"  this->count = count + counter + *0x1068;","to":[4120]}
{"row":"line","text":"  return scale.part.0(area(this)); }"}
`})
	code, err := e.Decompile(t.Context(), 0x1010, &decompile.Annotations{
		Names:    map[uint64]string{0x1010: "size", 0x1040: "grow", 0x1068: "n"},
		Comments: map[uint64]string{0x1018: "note"},
	})
	if err != nil {
		t.Fatal(err)
	}
	got := slices.Collect(strings.Lines(code.Text))
	want := []string{"int size(Shape *this) { /* count", `count */ puts("\" count");`, "note", "this->count = n + counter + *&n;", "return grow(size(this)); }"}
	if !slices.EqualFunc(got, want, strings.Contains) || code.Signature != "int size(Shape *this)" {
		t.Errorf("got %s in\n%s", code.Signature, code.Text)
	}
}

type recording struct{ io.Reader }

func (recording) Write(p []byte) (int, error) { return len(p), nil }
func (recording) Close() error                { return nil }

func TestEndlessAnswerIsCutOff(t *testing.T) {
	rows := strings.Repeat("{\"row\":\"line\"}\n", 100)
	_, err := newChannel(recording{strings.NewReader(rows)}).ask("tables", len(rows)/2, func(*row) error { return nil })
	if _, ok := errors.AsType[unreadable](err); !ok {
		t.Errorf("got %v", err)
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add([]byte(someTables+`{"row":"string","at":4300,"text":"x"}`+"\n"), "a::b(\"\\\"\", 0x1068); /* */ count")
	img := flat(f)
	f.Fuzz(func(t *testing.T, answer []byte, text string) {
		found, e := newCollector(img, nil), New(img, Launch{})
		_, _ = newChannel(recording{bytes.NewReader(answer)}).ask("tables", maxAnswerBytes, found.take) // what passed must be usable
		all := found.finish()
		e.tables.Store(all)
		for _, fn := range all.Functions {
			if owner := all.Containing(fn.Entry); owner == nil || owner.Entry != fn.Entry {
				t.Errorf("%#x is not in its own function", fn.Entry)
			}
			all.Callers(fn.Entry)
			e.label(&program.Line{}, all.RefsTo(fn.Entry), &fn, e.NameAt)
			if line := e.newMarker(&fn, nil, nil).line(text); line.Text != text {
				t.Errorf("%q became %q", text, line.Text)
			}
		}
	})
}
