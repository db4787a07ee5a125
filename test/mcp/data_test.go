package mcp_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"rea/internal/catalog/native"
	"rea/internal/native/fixture"
	"rea/internal/tool"
	. "rea/test/mcptest"
)

const tables = `
int puts(const char *);
struct command { const char *name; int (*run)(int); short weight; unsigned quiet : 1, mode : 3; double scale; char tag[4]; };
__attribute__((noinline)) int start(int n) { return puts("starting up") + n; }
struct command commands[] = {{"start", start, -7, 1, 5, 0.5, "abc"}, {"", 0, 300, 0, 2, -2, ""}};
struct flag { long length; const char *name; } verbose = {7, "verbose output"};
struct flag *chosen = &verbose;
int level = 6;
#define TEN(text) text text text text text text text text text text
const char *verse = TEN(TEN("lala"));
char zeros[1 << 20];
__attribute__((noinline)) int current(void) { return level; }
__attribute__((noinline)) long length(void) { return chosen->length; }
int main(int argc, char **argv) { level += argc; return commands[argc].run(current() + length() + zeros[argc]); }
`

func values(c *Client, address, as string) string {
	var rows []string
	for _, item := range Get[native.Data](c, "read_data", Args{"address": address, "type": as}).Items {
		rows = append(rows, strings.TrimSpace(item.Value+" "+item.Target))
	}
	return strings.Join(rows, "\n")
}

func TestDataIsReadAsItsType(t *testing.T) {
	for _, target := range []fixture.Target{fixture.ELFx64, fixture.ELFx86, fixture.ELFArm64, fixture.MachOArm64} {
		t.Run(string(target), func(t *testing.T) {
			c := opened(t, fixture.Build(t, target, tables))
			const command = "struct { char *name; int (*run)(int); short weight; unsigned quiet : 1, mode : 3; double scale; char tag[4]; }[2]"
			equal(t, "a table", values(c, "commands", command),
				`{.name = "start", .run = &start, .weight = -7, .quiet = 1, .mode = 5, .scale = 0.5, .tag = "abc"}`+"\n"+
					`{.name = "", .run = NULL, .weight = 300, .quiet = 0, .mode = 2, .scale = -2, .tag = ""}`)
			equal(t, "a pointer with no type", values(c, "chosen", ""), `&verbose {7, "verbose output"}`)
			equal(t, "an enum", values(c, "level", "enum { FAST = 1, USUAL = 6 }"), "USUAL")

			zeros := c.Call("read_data", Args{"address": "zeros", "type": "int[100000000]", "offset": 100000})
			holds(t, "limitations", fmt.Sprint(zeros.Record.Limitations), "starts as zeros", "of the 100000000 elements are loaded")
			nested := c.Call("read_data", Args{"address": "zeros", "type": "struct { int n[200000]; }"})
			holds(t, "a long value", fmt.Sprint(nested.Record.Limitations), "cut short")
			equal(t, "small replies", max(len(zeros.JSON), len(nested.JSON)) < tool.ReplyBytes, true)
			equal(t, "the longest page", len(Get[native.Data](c, "read_data", Args{"address": "zeros", "type": "unsigned char[70000]", "limit": 70000}).Items), 65536)
			equal(t, "a long string", values(c, "verse", "char *"), `"`+strings.Repeat("la", 100)+`"…`)
			for _, bad := range []string{"void", "struct unheard", "int[", "struct { char all[100000000]; }"} {
				c.Fail(tool.InvalidRequest, "read_data", Args{"address": "level", "type": bad})
			}
		})
	}
}

func TestNamesInPseudocodeAreArguments(t *testing.T) {
	built := fixture.Build(t, fixture.ELFx64, tables)
	c := opened(t, built)
	current, length := Get[tool.Address](c, "procedure_address", Args{"procedure": "current"}), Get[tool.Address](c, "procedure_address", Args{"procedure": "length"})
	c.Call("open_binary", Args{"path": fixture.Strip(t, built)})
	variable := regexp.MustCompile(`g_[0-9a-f]+`).FindString(Get[string](c, "procedure_pseudo_code", Args{"procedure": current}))
	level := Get[native.Data](c, "read_data", Args{"address": variable})
	equal(t, "a variable, as wide as code reads it", fmt.Sprint(level.Type, " ", level.Total, " ", level.Items[0].Value), "int 1 6")
	holds(t, "its users", string(c.Call("xrefs", Args{"address": variable}).Value), `"main"`, current.String())
	c.Fail(tool.InvalidRequest, "xrefs", Args{"address": "g_ffffffffff"})

	table := Get[native.Feature](c, "trace_feature", Args{"query": "verbose output"}).References[0].Table
	equal(t, "the user of a structure that only a pointer leads to", table.UsedBy[0].Address, length)
	holds(t, "that pointer", values(c, table.Through.String(), ""), `{7, "verbose output"`)

	c.Call("open_binary", Args{"path": fixture.Go(t, "linux", "amd64")})
	holds(t, "main", Get[string](c, "procedure_pseudo_code", Args{"procedure": "main"}), "main_greet(")
	equal(t, "a name of Go's", Get[native.ProcedureInfo](c, "procedure_info", Args{"procedure": "main_greet"}).Name, "main.greet")
	greet := Get[native.Feature](c, "trace_feature", Args{"query": "main.greet"})
	equal(t, "its uses, without its own growing of the stack", fmt.Sprint(len(greet.References), greet.References[0].ContainingProcedure.Name), "1main.main")
}
