//go:build linux

package limits

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"rea/internal/native/fixture"
	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/browser/rig"
	"rea/test/mcptest"
)

func TestProcessScenario(t *testing.T) {
	c := mcptest.StartCapped(t, caps)
	events := slices.Repeat([]args{{"type": "input", "data": "x"}}, 1001)
	said(t, c.Fail(tool.InvalidRequest, "capture_process_scenario", args{"executable": "true", "events": events}).Message).says("1000")
	said(t, c.Call("capture_process_scenario", args{
		"executable": "sh", "arguments": []string{"-c", "yes kept | head -c 16384 >a; yes dropped | head -c 16385 >b"},
		"working_directory": t.TempDir(), "filesystem_observation_paths": []string{"."},
	}).Value).says(`kept\nkept`).lacks(`dropped\n`)
}

func TestWatchedProcedures(t *testing.T) {
	c := mcptest.StartCapped(t, caps)
	c.Call("open_binary", args{"path": fixture.Build(t, fixture.ELFx64, fixture.Sample)})
	said(t, c.Fail(tool.InvalidRequest, "observe_native_calls", args{"procedures": slices.Repeat([]string{"main"}, 1001)}).Message).says("1000")
}

func TestPictureSize(t *testing.T) {
	header := []byte("IHDR\x00\x00\x20\x00\x00\x00\x20\x01\x08\x06\x00\x00\x00") // 8192 by 8193
	png := string(binary.BigEndian.AppendUint32(append([]byte("\x89PNG\r\n\x1a\n\x00\x00\x00\x0d"), header...), crc32.ChecksumIEEE(header)))
	for says, path := range map[string]string{"67108864": file(t, "a.png", png), "134217728": sparse(t, "a.png", png, 128<<20+1)} {
		rea(t, 1, "compare-web-screenshots", path, path, "--json").says("resource_constraint", says)
	}
}

func TestPageSize(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/data" {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `"`+strings.Repeat("x", 1<<20)+`"`)
			return
		}
		_, _ = io.WriteString(w, `<!doctype html><body><div hidden>`+strings.Repeat(`<p title="`+strings.Repeat("t", 100)+`">words</p>`, 12_000)+
			`</div><script>localStorage.a = "s".repeat(6e5); console.log("c".repeat(4e4)); fetch("/data").then(r => r.text())</script>`)
	}))
	defer site.Close()
	bench, err := rig.NewBench(testenv.Rea(t), testenv.Program(t, "chromium"))
	check(t, err)
	defer bench.Close()
	// The browser inherits the caps.
	c := mcptest.StartCapped(t, withMemory(3<<30), append(bench.Env(), "LONG="+strings.Repeat("s", 16<<10+1))...)
	scenario := args{
		"start_url": args{"url": site.URL}, "allowed_origins": []string{site.URL}, "action_timeout_ms": 120000, "settle_timeout_ms": 120000, "timeout_ms": 600000,
		"capture": args{"network": args{"response_body": true}},
	}
	said(t, strings.Join(c.Call("capture_browser_scenario", scenario).Record.Limitations, "\n")).
		says("cut at 1048576 bytes", "beyond 524288 bytes", "one may have 32768 bytes", "response of over 1048576 bytes")
	scenario["secrets"] = []args{{"secret_id": "s", "environment_variable": "LONG"}}
	said(t, c.Fail(tool.InvalidRequest, "capture_browser_scenario", scenario).Message).says("16384")
}
