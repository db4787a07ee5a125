package dotnet_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"rea/internal/catalog/managed"
	"rea/internal/catalog/native"
	"rea/internal/dotnet"
	"rea/internal/dotnet/fixture"
	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/mcptest"
)

type args = mcptest.Args

func holds(t *testing.T, text []byte, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !bytes.Contains(text, []byte(part)) {
			t.Errorf("no %s in:\n%.6000s", part, text)
		}
	}
}

func names(members managed.Members) (all []string) {
	for _, m := range members.Items {
		all = append(all, m.Name)
	}
	return all
}

func TestArtifact(t *testing.T) {
	c, shop := mcptest.Start(t), fixture.Shop(t)
	a := mcptest.Get[managed.Artifact](c, managed.InspectArtifact, args{"path": shop})
	if a.Kind != dotnet.ILOnly || *a.Identity != (dotnet.Identity{Name: "Shop", Version: "1.2.3.4"}) || *a.TargetFramework != ".NETFramework,Version=v4.5" ||
		a.EntryPoint.Name != "Shop.Program::Main(string[])" || a.References[0].PublicKeyToken != "b77a5c561934e089" || len(a.Obfuscation) > 0 {
		t.Errorf("%+v", a.Manifest)
	}
	if r := a.Resources[0]; r.Name != "notes.txt" || string(fixture.Read(t, shop)[r.Offset:][:r.Size]) != "some notes\n" {
		t.Errorf("%+v", r)
	}
	c.Call("open_binary", args{"path": shop})
	overview := mcptest.Get[native.Overview](c, "binary_overview", nil)
	if overview.NextSteps[0].Tool != managed.InspectArtifact {
		t.Errorf("%+v", overview.NextSteps)
	}
	for _, step := range append(a.NextSteps, overview.NextSteps...) {
		c.Call(step.Tool, step.Arguments)
	}
	// The token is derived from the key, which for this file is ECMA's.
	holds(t, c.Call(managed.InspectArtifact, args{"path": testenv.File(t, fixture.Corlib)}).Value, `"b77a5c561934e089"`)
}

func TestMembers(t *testing.T) {
	c, shop := mcptest.Start(t), fixture.Shop(t)
	for _, test := range []struct {
		in   args
		want string
	}{
		{args{"pattern": "diskstore"}, "Shop.DiskStore .ctor Save"},
		{args{"pattern": "License.Check"}, "Checksum Check Check"},
		{args{"pattern": "^Save$", "mode": "regex"}, "Save Save"},
		{args{"pattern": "store", "case_sensitive": true}, ""},
		{args{"pattern": "DiskStore", "kind": "type"}, "Shop.DiskStore"},
		{args{"pattern": "diskstore", "offset": 1, "limit": 1}, ".ctor"},
		{args{"uses": "trial has"}, "Check"},
		{args{"uses": "Task.Delay"}, "MoveNext"},
	} {
		test.in["path"] = shop
		if got := strings.Join(names(mcptest.Get[managed.Members](c, managed.InspectMembers, test.in)), " "); got != test.want {
			t.Errorf("%v gives %q", test.in, got)
		}
	}
	holds(t, c.Call(managed.InspectMembers, args{"path": shop}).Value,
		"Shop.Cache`2<TKey, TValue> where TKey : class, System.IComparable`1<!TKey>",
		"!!TOut Map<TOut>(!TKey key, System.Func`2<!TValue, !!TOut> map, int32[0...,0...]& hits) where TOut : new()",
		`Shop.MarkAttribute(200, typeof(Shop.DiskStore), [-1, 2], Note = \"boxed\")`, "!TValue Item[!TKey] { get; }", "0500000006000000")

	method := func(name string) []byte {
		return c.Call(managed.InspectMembers, args{"path": shop, "method": name}).Value
	}
	holds(t, method("License::Check(string, Shop.IStore)"), `ldstr \"Trial has expired\\u001b[2J \\ud800é\"`, "catch System.InvalidOperationException",
		`"Shop.Program::Main(string[])"`, `"System.Console::WriteLine(string)"`)
	holds(t, method("Cache.Map"), `"Shop.Program::Main(string[])"`, "\"Shop.Cache`2::get_Item(!TKey)\"")
	holds(t, method("DiskStore.Save"), `"through":"Shop.IStore::Save"`)
	holds(t, method("Activate"), "::MoveNext()")
	holds(t, method("0x06000003"), "Shop.Native::Write")
	if one := mcptest.Get[managed.Members](c, managed.InspectMembers, args{"path": shop, "pattern": "Checksum"}); one.Method == nil || one.Method.IL.Total == 0 {
		t.Errorf("%+v", one)
	}
	holds(t, []byte(c.Fail(tool.InvalidRequest, managed.InspectMembers, args{"path": shop, "method": "Check"}).Message), "Check(int32)", "Check(string, Shop.IStore)")
	c.Fail(tool.InvalidRequest, managed.InspectMembers, args{"path": shop, "method": "0x06ffffff"})
	c.Fail(tool.InvalidRequest, managed.InspectMembers, args{"path": shop, "pattern": "(", "mode": "regex"})
	for _, path := range []string{testenv.Rea(t), fixture.Launcher(t), fixture.Write(t, "empty.dll", nil), fixture.Write(t, "cut.dll", fixture.Read(t, shop)[:700])} {
		c.Fail(tool.UnsupportedTarget, managed.InspectMembers, args{"path": path})
	}
}

func TestBoundaries(t *testing.T) {
	found := mcptest.Get[managed.Boundaries](mcptest.Start(t), managed.InspectBoundaries, args{"path": fixture.Shop(t)})
	if len(found.Items) != 3 {
		t.Fatalf("%+v", found)
	}
	if got := fmt.Sprint(found.Libraries); got != "[{libc.so.6 1 [write]}]" {
		t.Error(got)
	}
	b := found.Items[0]
	if b.Library != "libc.so.6" || b.EntryPoint != "write" || b.CallingConvention != "cdecl" || b.CharacterSet != "ansi" || !b.SetLastError ||
		!strings.Contains(b.Signature, "marshal(LPStr)") || b.Callers[0].Name != "Shop.DiskStore::Save(string)" {
		t.Errorf("%+v", b)
	}
	if found.Items[1].GUID != "00000000-0000-0000-c000-000000000046" || found.Items[2].Kind != dotnet.Dynamic {
		t.Errorf("%+v", found.Items[1:])
	}
}

func TestBundlesAndPackages(t *testing.T) {
	c, shop := mcptest.Start(t), fixture.Read(t, fixture.Shop(t))
	data := fixture.Bundle(t, shop, fixture.Read(t, fixture.Assemble(t, "")))
	bundle := fixture.Write(t, "shop", data)
	holds(t, c.Call(managed.InspectArtifact, args{"path": bundle}).Value, "single-file-bundle", `"1.2.3.4"`)
	holds(t, c.Call(managed.InspectArtifact, args{"path": bundle, "assembly": "helper"}).Value, `"name":"Made"`)
	c.Fail(tool.InvalidRequest, managed.InspectMembers, args{"path": bundle, "assembly": "Other.dll"})
	holds(t, c.Call(managed.InspectArtifact, args{"path": fixture.Write(t, "cut", data[:len(data)-9])}).JSON, "only 2 of the bundle's 3 entries")

	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	member, err := w.Create("lib/Shop.dll")
	if err == nil {
		_, err = member.Write(shop)
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	members := c.Call(managed.InspectMembers, args{"path": fixture.Write(t, "shop.nupkg", archive.Bytes()) + "!/lib/Shop.dll"})
	holds(t, c.Call(managed.ProjectGraph, args{"managed_members": members.Ref()}).Value, "Trial has expired")
}

func TestCompare(t *testing.T) {
	c, old := mcptest.Start(t), fixture.Shop(t)
	shifted := mcptest.Get[managed.Comparison](c, managed.CompareMembers, args{"left_path": old, "right_path": fixture.Shop(t, "-d:SHIFT")})
	if s := shifted.Summary; s.Changed+s.Removed+s.Unknown > 0 || s.Renumbered < 50 || s.Added == 0 {
		t.Errorf("%+v", shifted)
	}
	left := c.Call(managed.InspectMembers, args{"path": old}).Ref()
	if same := mcptest.Get[managed.Comparison](c, managed.CompareMembers, args{"left": left, "right_path": fixture.Shop(t)}); same.Status != "unchanged" {
		t.Errorf("%+v", same)
	}
	next := mcptest.Get[managed.Comparison](c, managed.CompareMembers, args{"left": left, "right_path": fixture.Shop(t, "-d:V2")})
	var changed []string
	for _, change := range next.Items[:next.Summary.Changed] {
		changed = append(changed, change.Name+" "+strings.Join(change.Aspects, ","))
	}
	if want := []string{"Shop.License::TrialDays value", "Shop.License::Digest(string) name,signature", "Shop.License::Check(string, Shop.IStore) il", "Shop.License::.cctor() il"}; !slices.Equal(changed, want) {
		t.Fatalf("%q", changed)
	}
	holds(t, []byte(next.Items[2].Diff+next.Items[3].Diff), `+IL_0014: ldstr "Trial is over"`, "0500000007000000")
	c.Fail(tool.InvalidRequest, managed.CompareMembers, args{"left_path": old})
	if err := os.Rename(fixture.Shop(t, "-d:V2"), old); err != nil {
		t.Fatal(err)
	}
	c.Fail(tool.ArtifactChanged, managed.CompareMembers, args{"left": left, "right_path": old})
}

func TestGraph(t *testing.T) {
	c, old := mcptest.Start(t), fixture.Shop(t)
	inspect := func(name, path string) any { return c.Call(name, args{"path": path}).Ref() }
	given := args{"managed_artifact": inspect(managed.InspectArtifact, old), "managed_members": inspect(managed.InspectMembers, old), "managed_native_boundaries": inspect(managed.InspectBoundaries, old)}
	app := c.Call(managed.ProjectGraph, given).Ref()
	trace := func(app any, kind, value string) []byte {
		return c.Call("trace_application_feature", args{"application": app, "seed": args{"kind": kind, "value": value}}).Value
	}
	holds(t, trace(app, "string", "trial has"), "Shop.Program::Main")
	holds(t, trace(app, "api", "Program.Main"), `"export":"write"`)
	holds(t, trace(app, "route", "/activate"), "Shop.License::Activate")

	next := inspect(managed.InspectArtifact, fixture.Shop(t, "-d:SHIFT"))
	shifted := c.Call(managed.ProjectGraph, args{"managed_artifact": next, "detail": "summary"}).Ref()
	type versions struct {
		Items []struct {
			Status string `json:"status"`
			Label  string `json:"label"`
		} `json:"items"`
	}
	items := mcptest.Get[versions](c, "compare_application_versions", args{"left": app, "right": shifted}).Items
	for _, item := range items {
		if item.Status != "added" {
			t.Errorf("%+v", item)
		}
	}
	if len(items) == 0 {
		t.Error("nothing was added")
	}
	c.Fail(tool.InvalidRequest, managed.ProjectGraph, args{})
	c.Fail(tool.InvalidRequest, managed.ProjectGraph, args{"managed_artifact": next, "managed_members": given["managed_members"]})

	if err := os.Remove(old); err != nil {
		t.Fatal(err)
	}
	partial := c.Call(managed.ProjectGraph, given)
	holds(t, partial.Value, `"partial"`, "cannot be read again")
	holds(t, trace(partial.Ref(), "native-export", "write"), "Shop.DiskStore::Save")
}

func TestDefaultRepliesAreSmall(t *testing.T) {
	c, corlib, json := mcptest.Start(t), testenv.File(t, fixture.Corlib), testenv.File(t, fixture.JSON)
	for _, call := range []struct {
		name string
		in   args
	}{
		{managed.InspectArtifact, args{"path": corlib}},
		{managed.InspectMembers, args{"path": corlib}},
		{managed.InspectMembers, args{"path": json, "detail": "summary"}},
		{managed.InspectMembers, args{"path": corlib, "uses": "e"}},
		{managed.InspectMembers, args{"path": corlib, "method": "System.Object::.ctor"}},
		{managed.InspectMembers, args{"path": corlib, "method": "DateTimeParse::ParseByFormat"}},
		{managed.InspectBoundaries, args{"path": corlib}},
		{managed.InspectBoundaries, args{"path": testenv.File(t, "/usr/lib/mono/4.5/System.Windows.Forms.dll")}},
		{managed.CompareMembers, args{"left_path": json, "right_path": fixture.Shop(t)}},
		{managed.ProjectGraph, args{"managed_artifact": c.Call(managed.InspectArtifact, args{"path": json}).Ref(), "detail": "summary"}},
	} {
		if size := len(c.Call(call.name, call.in).JSON); size > 40_000 {
			t.Errorf("%s %v: %d bytes", call.name, call.in, size)
		}
	}
	c = mcptest.Start(t, "REA_MCP_REPLY_PROFILE=compact")
	graph := c.Call(managed.ProjectGraph, args{"managed_artifact": c.Call(managed.InspectArtifact, args{"path": json}).Ref()})
	if len(graph.JSON) > 40_000 {
		t.Errorf("a compact graph has %d bytes", len(graph.JSON))
	}
	holds(t, c.Call("trace_application_feature", args{"application": graph.Ref(), "seed": args{"kind": "string", "value": "Unexpected end"}}).Value, "JsonTextReader")
}

func TestCommands(t *testing.T) {
	t.Setenv("REA_HOME", t.TempDir())
	old, next := fixture.Shop(t), fixture.Shop(t, "-d:V2")
	for want, line := range map[string][]string{
		"Shop, Version=1.2.3.4":       {"analyze", old},
		"uses \"Trial has":            {"members", old, "--uses", "trial"},
		`expired\u001b[2J`:            {"il", old, "Check(string,Shop.IStore)"},
		"libc.so.6!write":             {"pinvokes", old},
		"removed method Shop.License": {"diff", old, next},
		"Shop.Program::Main":          {"trace-application-feature", old, "trial has"},
		"30 -> 14":                    {"compare-application-versions", old, next},
		`"managed-method"`:            {"project-managed-application-graph", old},
	} {
		out := testenv.Run(t, testenv.Rea(t), line...)
		if holds(t, out, want); bytes.ContainsRune(out, 0x1b) {
			t.Errorf("%v prints an escape from the target", line)
		}
	}
}
