package mcp_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"rea/internal/catalog/native"
	"rea/internal/catalog/view"
	"rea/internal/catalog/workspace"
	"rea/internal/native/fixture"
	"rea/internal/testenv"
	"rea/internal/tool"
	. "rea/test/mcptest"
)

func write(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// code is "lea eax, [rdi+1]; ret", twice.
const code = "\x8d\x47\x01\xc3\x8d\x47\x01\xc3"

func raw(path string) Args {
	return Args{"path": path, "format": "raw-binary", "architecture": "x86_64", "base_address": "0x1000", "entry_point": "0x1000"}
}

func reasonFor(status workspace.Status, name string) string {
	for _, group := range status.ToolAvailability.Groups {
		if slices.Contains(group.Names, name) {
			return group.Reason
		}
	}
	return ""
}

func TestAvailabilityAndBinding(t *testing.T) {
	c, path := Start(t), write(t, "code", []byte(code))
	status := Get[workspace.Status](c, "binary_session", Args{"expected_package_version": "0.0.0"})
	equal(t, "closed", reasonFor(status, "xrefs"), "target_required")
	equal(t, "support", string(status.Candidates[0].TargetSupport), "unknown")
	equal(t, "alignment", status.ServerIdentity.Alignment.State, "stale")
	c.Fail(tool.TargetUnavailable, "xrefs", nil)

	c.Call("open_binary", raw(path))
	first := Get[workspace.Status](c, "binary_session", Args{"expected_catalog_digest": status.ServerIdentity.CatalogDigest, "expected_server_path": testenv.Rea(t)})
	equal(t, "open", reasonFor(first, "xrefs"), "available")
	equal(t, "alignment", first.ServerIdentity.Alignment.State, "aligned")
	equal(t, "selection", first.Binding.SelectionSource, "auto")
	holds(t, "raw code", Get[string](c, "procedure_assembly", Args{"procedure": "0x1000"}), "0x1000: lea eax, [rdi+", "0x1003: ret")

	unknown := raw(path)
	unknown["provider_id"] = "oracle"
	holds(t, "details", string(c.Fail(tool.InvalidRequest, "open_binary", unknown).Details), "unknown_provider", "builtin")
	equal(t, "run after a failed open", Get[workspace.Status](c, "binary_session", nil).AnalysisRun.RunID, first.AnalysisRun.RunID)

	foreign := raw(write(t, "firmware", []byte("\x00\x00\x00\x00a message for all\x00")))
	foreign["architecture"] = "mips"
	holds(t, "limitation", fmt.Sprint(Get[workspace.OpenResult](c, "open_binary", foreign).Limitations), "strings are available")
	second := Get[workspace.Status](c, "binary_session", nil)
	equal(t, "new run", second.AnalysisRun.RunID != first.AnalysisRun.RunID, true)
	equal(t, "foreign code", reasonFor(second, "xrefs"), "target_unsupported")
	c.Fail(tool.CapabilityUnavailable, "list_procedures", nil)
	equal(t, "strings", Get[tool.Page[native.String]](c, "search_strings", Args{"pattern": "message"}).Total, 1)
	equal(t, "function count", Get[native.Overview](c, "binary_overview", nil).ProcedureCount, nil)
}

func TestBadFilesAreNamed(t *testing.T) {
	c := Start(t)
	for content, name := range map[string]string{"": "empty", "#!/bin/sh\necho\n": "script", "%PDF-1.7\n": "PDF", "\x7fELF\x02\x01\x01": "ELF"} {
		holds(t, "message", c.Fail(tool.UnsupportedTarget, "open_binary", Args{"path": write(t, "file", []byte(content))}).Message, name)
	}
	c.Fail(tool.TargetUnavailable, "open_binary", Args{"path": filepath.Join(t.TempDir(), "absent")})
	c.Fail(tool.UnsupportedTarget, "open_binary", Args{"path": os.DevNull})
	c.Fail(tool.InvalidRequest, "open_binary", Args{"path": write(t, "code", []byte(code)), "format": "raw-binary"})

	whole := fixture.Read(t, fixture.Build(t, fixture.ELFx64, source))
	result := Get[workspace.OpenResult](c, "open_binary", Args{"path": write(t, "half", whole[:len(whole)/3])})
	equal(t, "a truncated file says so", len(result.Limitations) > 0, true)
	equal(t, "and so does its overview", len(c.Call("binary_overview", nil).Record.Limitations) > 0, true)
	holds(t, "a search's limitations", fmt.Sprint(c.Call("search_strings", Args{"pattern": "sesame"}).Record.Limitations), "truncated")
	matching := c.Call("match_native_functions", Args{"left_path": write(t, "whole", whole), "right_path": result.Path})
	holds(t, "a comparison's limitations", fmt.Sprint(matching.Record.Limitations), "the newer build: the file is truncated")
}

func TestRawImageHasAnnotationsForEachBase(t *testing.T) {
	c, first := Start(t), raw(write(t, "code", []byte(code)))
	c.Call("open_binary", first)
	c.Call("set_comment", Args{"address": "0x1004", "comment": "the second function"})
	moved := raw(first["path"].(string))
	moved["base_address"], moved["entry_point"] = "0x1004", "0x1004"
	c.Call("open_binary", moved)
	equal(t, "the comment at another base", Get[*string](c, "comment", Args{"address": "0x1004"}), nil)
	c.Call("open_binary", first)
	equal(t, "the comment at the first", Get[string](c, "comment", Args{"address": "0x1004"}), "the second function")
}

func TestBadArgumentsAreNamed(t *testing.T) {
	c := Start(t)
	c.Call("open_binary", raw(write(t, "code", []byte(code))))
	failure := c.Fail(tool.InvalidRequest, "search_strings", Args{"patern": "x", "limit": 0, "mode": "glob", "offset": "1"})
	holds(t, "issues", string(failure.Details), `"operation":"search_strings"`, `["patern"]`, `["pattern"]`, `["limit"]`, `["mode"]`, `["offset"]`)
	c.Fail(tool.InvalidRequest, "search_strings", Args{"pattern": "(", "mode": "regex"})
	c.Fail(tool.InvalidRequest, "list_strings", Args{"document": "another"})
	c.Fail(tool.InvalidRequest, "search_bytes", Args{"pattern": "?? ??"})
	c.Fail(tool.InvalidRequest, "read_bytes", Args{"address": "0xffffffffffffffff"})
	holds(t, "remedy", c.Fail(tool.InvalidRequest, "xrefs", Args{"address": "1000"}).Remediation.Action, "0x1000")
	c.Call("list_strings", Args{"limit": nil, "address": nil})
}

func TestChangedFile(t *testing.T) {
	path := write(t, "code", []byte(code))
	c := Start(t)
	c.Call("open_binary", raw(path))
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	past := time.Now().Add(-time.Hour)
	must(os.Chtimes(path, past, past))
	c.Call("list_procedures", nil)

	time.Sleep(20 * time.Millisecond) // past the kernel's tick, so that the change time moves
	must(os.WriteFile(path, []byte(strings.ReplaceAll(code, "\x01", "\x02")), 0o644))
	must(os.Chtimes(path, past, past))
	equal(t, "retryable", c.Fail(tool.ArtifactChanged, "list_procedures", nil).Retryable, true)
	c.Call("open_binary", raw(path))
	holds(t, "new content", Get[string](c, "procedure_assembly", Args{"procedure": "0x1000"}), "2]")
	must(os.Truncate(path, 1))
	c.Fail(tool.ArtifactChanged, "read_bytes", Args{"address": "0x1004"})
}

func TestAnnotationsSurviveKillsAndOtherWriters(t *testing.T) {
	const writers, each = 3, 15
	home, path := "REA_HOME="+t.TempDir(), write(t, "code", bytes.Repeat([]byte(code), 16))
	watcher := Start(t, home)
	watcher.Call("open_binary", raw(path))
	equal(t, "at first", Get[tool.Page[native.Bookmark]](watcher, "list_bookmarks", nil).Total, 0)
	var group sync.WaitGroup
	for w := range writers {
		c := Start(t, home)
		c.Call("open_binary", raw(path))
		group.Go(func() {
			for i := range each {
				c.Call("set_bookmark", Args{"address": tool.Address(0x1000 + w*each + i), "name": "'); DROP TABLE annotation; --"})
			}
			_ = c.Cmd.Process.Kill()
		})
	}
	group.Wait()
	equal(t, "bookmarks", Get[tool.Page[native.Bookmark]](watcher, "list_bookmarks", nil).Total, writers*each)
}

func TestSnapshot(t *testing.T) {
	path, snapshot := write(t, "code", []byte(code)), filepath.Join(t.TempDir(), "snapshot.json")
	c := Start(t)
	c.Call("open_binary", raw(path))
	c.Call("set_address_name", Args{"address": "0x1000", "name": "increment"})
	listing := c.Call("list_procedures", nil)
	c.Fail(tool.InvalidRequest, "close_binary", Args{"snapshot_path": path, "overwrite": true})
	c.Call("close_binary", Args{"snapshot_path": snapshot})
	summary := Args{"source": listing.Ref(), "view": Args{"kind": "summary"}}
	holds(t, "details", string(c.Fail(tool.EvidenceIntegrityMismatch, "inspect_analysis_view", summary).Details), `"reason":"missing"`, listing.Record.ID)

	elsewhere := Start(t)
	other := raw(write(t, "other", []byte(code+"\x90")))
	other["snapshot_path"] = snapshot
	elsewhere.Fail(tool.EvidenceIntegrityMismatch, "open_binary", other)
	equal(t, "open", Get[workspace.Status](elsewhere, "binary_session", nil).Open, false)

	copied := raw(write(t, "renamed", []byte(code)))
	copied["snapshot_path"] = write(t, "future.json", bytes.Replace(fixture.Read(t, snapshot), []byte(`"version":1`), []byte(`"version":2`), 1))
	holds(t, "message", elsewhere.Fail(tool.InvalidRequest, "open_binary", copied).Message, "version 2")
	copied["snapshot_path"] = snapshot
	elsewhere.Call("open_binary", copied)
	equal(t, "name", Get[string](elsewhere, "address_name", nil), "increment")
	elsewhere.Call("inspect_analysis_view", summary)
	equal(t, "the same question has the same id anywhere", elsewhere.Call("list_procedures", nil).Record.ID, listing.Record.ID)
	elsewhere.Fail(tool.InvalidRequest, "close_binary", Args{"snapshot_path": snapshot})
	equal(t, "a refused snapshot closes nothing", Get[workspace.Status](elsewhere, "binary_session", nil).Open, true)
}

func TestSummariesViewsAndBundles(t *testing.T) {
	path := fixture.Build(t, fixture.ELFx64, source)
	c := opened(t, path)
	whole := c.Call("analyze_function", Args{"procedure": "main"})
	summary := c.Call("analyze_function", Args{"procedure": "main", "detail": "summary"})
	equal(t, "parent", tool.Members(summary.Value).Text("parent_evidence_id"), whole.Record.ID)
	equal(t, "a summary is the summary view", c.Call("inspect_analysis_view", Args{"source": whole.Ref(), "view": Args{"kind": "summary"}}).Record.ID, summary.Record.ID)

	second := Args{"kind": "native", "facet": "assembly", "offset": 1, "limit": 1}
	retained := c.Call("inspect_analysis_view", Args{"source": whole.Ref(), "view": second})
	for _, inline := range []any{stdRaw(whole.JSON), Args{"kind": "inline", "evidence": stdRaw(whole.JSON)}} {
		equal(t, "inline and retained", Start(t).Call("inspect_analysis_view", Args{"source": inline, "view": second}).Record.ID, retained.Record.ID)
	}
	c.Fail(tool.EvidenceIntegrityMismatch, "inspect_analysis_view", Args{"source": stdRaw(bytes.Replace(whole.JSON, []byte("relay"), []byte("delay"), 1)), "view": second})

	layout := c.Call("inspect_binary_layout", Args{"path": path}).Ref()
	take := func(request Args) view.Result {
		return Get[view.Result](c, "inspect_analysis_view", Args{"source": layout, "view": request})
	}
	holds(t, "item", string(take(Args{"kind": "item", "collection": "sections", "selector": Args{"name": ".text"}}).Item), `"r-x"`)
	holds(t, "facet", string(take(Args{"kind": "facet", "facet": "linkage"}).Facet), "libc.so.6")
	equal(t, "page", *take(Args{"kind": "page", "collection": "symbols", "offset": 2, "limit": 3}).Coverage.NextOffset, 5)
	holds(t, "remedy", c.Fail(tool.InvalidRequest, "inspect_analysis_view", Args{"source": layout, "view": Args{"kind": "page", "collection": "modules"}}).Remediation.Action, "sections")

	address := tool.Members(tool.Members(whole.Value).Get("procedure")).Text("address")
	found := Get[workspace.BundleSummary](c, "get_evidence_bundle", Args{"detail": "summary", "filters": Args{"procedure_address": address}})
	equal(t, "matching", found.MatchingRecords, 1)
	equal(t, "found", found.Records[0].EvidenceID, whole.Record.ID)
	c.Fail(tool.InvalidRequest, "get_evidence_bundle", Args{"filters": Args{"operation": "xrefs"}})

	bundle := filepath.Join(t.TempDir(), "bundle.json")
	c.Call("export_evidence_bundle", Args{"path": bundle})
	equal(t, "file and reply", string(fixture.Read(t, bundle)), string(c.Call("get_evidence_bundle", nil).Value))
	c.Fail(tool.InvalidRequest, "export_evidence_bundle", Args{"path": bundle})
	equal(t, "imported again", Get[workspace.Imported](c, "import_evidence_bundle", Args{"path": bundle}).Imported, 0)
	Start(t).Call("inspect_analysis_view", Args{"source": Args{"kind": "evidence-file", "path": bundle, "evidence_id": whole.Record.ID}, "view": second})
}
