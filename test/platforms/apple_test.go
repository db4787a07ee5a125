package platforms

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rea/internal/catalog/apple"
	"rea/internal/catalog/native"
	"rea/internal/native/fixture"
	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/mcptest"
)

type args = mcptest.Args

func agree(t *testing.T, what string, theirs, ours []string) {
	t.Helper()
	if diff := cmp.Diff(theirs, ours, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-LLVM +rea):\n%s", what, diff)
	}
}

func TestSelectorsAgreeWithObjdump(t *testing.T) {
	c := mcptest.Start(t)
	for _, file := range []struct {
		path, arch string
		atLeast    int
	}{
		{greeter(t, "arm64"), "arm64", 6}, {greeter(t, "x86_64"), "x86_64", 6},
		{filepath.Join(notifierApp(t), "Contents/MacOS/terminal-notifier"), "x86_64", 50},
		{fsevents(t), "x86_64", 0}, {fsevents(t), "arm64", 0}, // it is plain C, so nothing may be made up
	} {
		dump := func(flag string) []byte {
			return testenv.Run(t, "llvm-objdump", "--macho", "--arch="+file.arch, flag, file.path)
		}
		var sent, declared []string
		for _, slot := range load(t, file.path, file.arch).ObjC().SelectorSlots {
			sent = append(sent, slot.Name)
		}
		for _, name := range []string{"get_objc_classes", "get_objc_protocols"} {
			for _, item := range mcptest.Get[tool.Page[apple.Interface]](c, name, args{"path": file.path, "architecture": file.arch}).Items {
				for _, m := range item.Methods {
					declared = append(declared, m.Selector)
				}
			}
		}
		tables := dump("--objc-meta-data")
		agree(t, file.path+": selectors sent", captures(`:__objc_methname:(\S+)`, dump("--section=__DATA,__objc_selrefs")), sent)
		// llvm-objdump leaves out optional methods and inherited protocols, but has their names among all the names.
		without := func(some, others []string) []string {
			return slices.DeleteFunc(set(some), func(name string) bool { return slices.Contains(others, name) })
		}
		agree(t, file.path+": methods missed", without(captures(`name 0x[0-9a-f]+ (\S+)\n\s+types `, tables), declared), nil)
		agree(t, file.path+": methods made up", nil, without(declared, captures(`(?m)^[0-9a-f]{16}  (\S+)$`, dump("--section=__TEXT,__objc_methname"))))
		if len(sent)+len(declared) < 2*file.atLeast {
			t.Errorf("%s has only %d and %d selectors", file.path, len(sent), len(declared))
		}
	}
}

// messagesIn returns, by address, the calls just before which rsi is loaded with a selector.
// llvm-objdump's own "Objc message" names the last selector seen in any register, so it is often wrong.
func messagesIn(listing string) map[string]string {
	messages, selector := map[string]string{}, ""
	for line := range strings.Lines(listing) {
		site, rest, _ := strings.Cut(line, ":\t")
		if _, name, ok := strings.Cut(rest, "%rsi ## Objc selector ref: "); ok {
			selector = strings.TrimSpace(name)
		} else if strings.HasPrefix(rest, "call") || strings.HasPrefix(rest, "j") || strings.Contains(rest, ", %rsi") {
			sends := strings.HasPrefix(rest, "callq\t*%") || strings.HasPrefix(rest, "call") && (strings.Contains(rest, "Objc message") || strings.Contains(rest, "msgSend"))
			if selector != "" && sends {
				messages[site] = selector
			}
			selector = ""
		}
	}
	return messages
}

func TestMessagesOfARealProgramAgreeWithObjdump(t *testing.T) {
	path := filepath.Join(notifierApp(t), "Contents/MacOS/terminal-notifier")
	theirs := messagesIn(string(testenv.Run(t, "llvm-objdump", "--macho", "-d", "--no-show-raw-insn", path)))
	c := mcptest.Start(t)
	c.Call("open_binary", args{"path": path})
	ours := map[string]string{}
	for _, fn := range mcptest.Get[tool.Page[native.ListedProcedure]](c, "list_procedures", args{}).Items {
		for _, ref := range mcptest.Get[native.References](c, "procedure_references", args{"procedure": fn.Address, "limit": 5000}).References {
			if ref.Selector != "" {
				ours[fmt.Sprintf("%x", uint64(ref.SourceAddress))] = ref.Selector
			}
		}
	}
	for site, selector := range theirs {
		if ours[site] != selector {
			t.Errorf("the call at %s sends %q, and rea has %q", site, selector, ours[site])
		}
	}
	t.Logf("llvm-objdump names %d messages, and rea %d", len(theirs), len(ours))
	if len(theirs) < 100 {
		t.Errorf("llvm-objdump names only %d messages", len(theirs))
	}
}

func TestStrippedObjectiveCReadsAsSource(t *testing.T) {
	for _, path := range []string{greeter(t, "x86_64"), greeter(t, "arm64"), greeter(t, "arm64", "-fixup_chains", "-objc_relative_method_lists", "-objc_stubs_small")} {
		wantIn(t, rea(t, "objc", path), "@interface Greeter : NSObject <Named>", "int _count; // +0x8", "@property (copy, nonatomic) NSString *title;",
			"- (int)greet:(id)a1 times:(int)a2;", "+ (id)greeter;", "@interface NSString (Shouting)")
		wantIn(t, rea(t, "protocols", path), "@protocol Named\n- (const char *)name;\n@optional\n- (void)rename:(id)a1;")
		wantIn(t, rea(t, "decompile", path, "main"), `(OBJC_CLASS_Greeter, "greeter")`, `"moveBy:", (double)argc)`, `"greet:times:", cfstr_world, argc)`)
		wantIn(t, rea(t, "decompile", path, "-[Greeter greet:times:]"), "int Greeter_greet_times(struct Greeter *self", "self->_count", `"stringWithFormat:", cfstr_Hello,`, "a3), a4 + 7)", `"log:level:"`)
		wantIn(t, rea(t, "instructions", path, "main"), `; "greet:times:"`, "objc_msgSend$moveBy:", `; "world"`)
		wantIn(t, rea(t, "xrefs", path, "@selector(log:level:)"), "-[Greeter greet:times:]", "-[NSString(Shouting) shout]")
		wantIn(t, rea(t, "xrefs", path, "@selector(moveBy:)"), "main")
	}
}

func TestHeaderAgreesWithLLVM(t *testing.T) {
	c := mcptest.Start(t)
	for _, path := range []string{fsevents(t), swiftProgram(t)} {
		c.Call("open_binary", args{"path": path})
		var names []string
		for _, a := range mcptest.Get[apple.Architectures](c, "list_architectures", args{}).Architectures.Items {
			names = append(names, fmt.Sprint(a.Name, " ", a.FileOffset))
			if size := len(c.Call("inspect_macho", args{"architecture": a.Name}).JSON); size > 40<<10 {
				t.Errorf("inspect_macho gave %d bytes", size)
			}
			m := mcptest.Get[apple.MachO](c, "inspect_macho", args{"architecture": a.Name, "limit": 500})
			dump := testenv.Run(t, "llvm-objdump", "--macho", "--private-headers", "--arch="+a.Name, path)
			var commands, libraries []string
			for _, command := range m.Commands.Items {
				commands = append(commands, command.Kind)
			}
			for _, d := range m.Dependencies.Items {
				libraries = append(libraries, d.Path)
			}
			agree(t, "load commands", captures(`\scmd (\S+)`, dump), commands)
			agree(t, "libraries", captures(`LC_LOAD_(?:WEAK_)?DYLIB\n.*\n\s+name (\S+)`, dump), libraries)
			agree(t, "uuid", captures(`uuid (\S+)`, dump), []string{*m.UUID})
		}
		dump := testenv.Run(t, "llvm-objdump", "--macho", "--universal-headers", path)
		theirs, offsets := captures(`architecture (\S+)`, dump), captures(`offset (\d+)`, dump)
		for i := range theirs {
			theirs[i] += " " + offsets[i]
		}
		agree(t, "slices", theirs, names)
	}
	wantIn(t, rea(t, "macho", notifierApp(t)), "x86_64 EXECUTE", "Cocoa", "__objc_classlist")
	wantIn(t, rea(t, "archs", fsevents(t)), "x86_64", "arm64")
}

func TestSwiftTypes(t *testing.T) {
	// The program uses swift-argument-parser and SQLite.swift. What is expected is model-labelled.
	for _, arch := range []string{"x86_64", "arm64"} {
		text := rea(t, "swift", "--arch", arch, fixture.Strip(t, swiftProgram(t)))
		wantIn(t, text, "enum ArgumentParser.CompletionKind.Kind {", "case file(extensions: [String])", "case custom(([String]) -> [String])",
			"class SQLite.Connection: CustomStringConvertible {", "var commitHook: (() -> Int32)?", "protocol ArgumentParser.ParsableCommand",
			"var _path: ArgumentParser.Argument<Foundation.URL>", "extension String: ")
		if strings.Contains(text, "note: ") && strings.Contains(text, " Swift ") {
			t.Errorf("something could not be read: %s", text[strings.Index(text, "note: "):])
		}
	}
	c := mcptest.Start(t)
	page := mcptest.Get[tool.Page[apple.SwiftType]](c, "analyze_swift_types", args{"path": swiftProgram(t), "category": "classes", "pattern": "sqlite.backup"})
	if page.Total != 1 || page.Items[0].Methods[0].Name != "SQLite.Backup.__allocating_init(sourceConnection:sourceName:targetConnection:targetName:)" {
		t.Errorf("%+v", page)
	}
	wantIn(t, rea(t, "instructions", swiftProgram(t), "SQLite.Connection.Location.description.getter"), "ret")
}

func TestSignature(t *testing.T) {
	c := mcptest.Start(t)
	s := mcptest.Get[apple.Signature](c, "inspect_signature", args{"path": signedProgram(t)})
	if s.Integrity != "intact" || s.AdHoc || !s.HardenedRuntime || *s.Team != "HX7739G8FX" || s.Timestamp == nil || s.EntitlementsDER != nil ||
		!slices.Equal(s.Authorities, []string{"Developer ID Application: Node.js Foundation (HX7739G8FX)", "Developer ID Certification Authority", "Apple Root CA"}) {
		t.Errorf("%+v", s.SignatureFacts)
	}
	wantIn(t, string(s.Entitlements), `"com.apple.security.cs.allow-jit":true`)
	wantIn(t, *s.Requirement, "anchor apple generic and certificate 1[field.1.2.840.113635.100.6.2.6] /* exists */", "certificate leaf[subject.OU] = HX7739G8FX")
	if s := mcptest.Get[apple.Signature](c, "inspect_signature", args{"path": notifierApp(t)}); s.Signed {
		t.Errorf("an unsigned program is %+v", s)
	}
	adHoc := fixture.Read(t, greeter(t, "arm64"))
	wantIn(t, rea(t, "signature", write(t, t.TempDir(), "same", adHoc)), "ad hoc", "integrity: intact")
	wantIn(t, rea(t, "signature", write(t, t.TempDir(), "patched", bytes.Replace(adHoc, []byte("world"), []byte("World"), 1))), "integrity: modified", "1 of ")
	wantIn(t, rea(t, "signature", write(t, t.TempDir(), "longer", slices.Concat(adHoc, []byte("payload")))), "integrity: modified", "7 bytes")
	wantIn(t, rea(t, "signature", write(t, t.TempDir(), "cut", adHoc[:len(adHoc)-200])), "integrity: unknown", "cut off")
}

func TestPlists(t *testing.T) {
	c, app := mcptest.Start(t), notifierApp(t)
	archive := filepath.Join(t.TempDir(), "app.tar")
	testenv.Run(t, "tar", "-cf", archive, "-C", app, "Contents/Info.plist")
	for _, path := range []string{app, filepath.Join(app, "Contents/Info.plist"), archive + "!/Contents/Info.plist"} {
		if p := mcptest.Get[apple.Plist](c, "inspect_plist", args{"path": path}); p.Format != "xml" || *p.Bundle.Executable != "terminal-notifier" {
			t.Errorf("%s: %+v", path, p)
		}
	}
	nib := filepath.Join(app, "Contents/Resources/en.lproj/MainMenu.nib")
	wantIn(t, string(c.Call("inspect_plist", args{"path": nib, "limit": 1 << 20}).Value), `"format":"binary"`, `"$archiver":"NSKeyedArchiver"`, `"$plist_type":"uid"`)
	if p := mcptest.Get[apple.Plist](c, "inspect_plist", args{"path": nib}); !p.Truncated || len(p.Value) > 36<<10 || len(p.Value) < 16<<10 {
		t.Errorf("by default %d bytes are given, and truncated is %v", len(p.Value), p.Truncated)
	}
	wantIn(t, string(c.Call("inspect_plist", args{"path": nib, "detail": "summary"}).Value), `"$archiver"`, `"$top"`)
	wantIn(t, rea(t, "plist", nib), `"$archiver"`, `"$top"`)
	embedded := greeter(t, "arm64", "-sectcreate", "__TEXT", "__info_plist", filepath.Join(app, "Contents/Info.plist"))
	wantIn(t, rea(t, "plist", embedded), `"CFBundleExecutable": "terminal-notifier"`)
}

func TestWrongInputIsNamed(t *testing.T) {
	c, dir := mcptest.Start(t), t.TempDir()
	c.Fail(tool.TargetUnavailable, "inspect_macho", args{})
	c.Fail(tool.UnsupportedTarget, "inspect_signature", args{"path": testenv.Rea(t)})
	c.Fail(tool.UnsupportedTarget, "get_objc_classes", args{"path": dir})
	c.Fail(tool.InvalidRequest, "inspect_macho", args{"path": fsevents(t), "architecture": "powerpc"})
	c.Fail(tool.UnsupportedTarget, "inspect_plist", args{"path": fsevents(t)})
	c.Fail(tool.UnsupportedTarget, "inspect_plist", args{"path": dir})
	wantIn(t, c.Fail(tool.UnsupportedTarget, "inspect_plist", args{"path": write(t, dir, "a.plist", []byte("<plist>\n<dict><key>"))}).Message, "line 2")

	path := greeter(t, "x86_64")
	data, list := fixture.Read(t, path), load(t, path, "").Section("__objc_classlist")
	copy(data[list.Offset:], "\xff\xff\xff\xff")
	wantIn(t, rea(t, "objc", write(t, dir, "damaged", data)), "@interface NSString (Shouting)", "note: the class that is listed at")
}
