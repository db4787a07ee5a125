//go:build linux

package limits

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	dotnet "rea/internal/dotnet/fixture"
	"rea/internal/native/fixture"
	"rea/internal/tool"
	"rea/test/mcptest"
)

// raw runs a command on x86-64 code that starts at 0x1000.
func raw(t *testing.T, status int, name string, code []byte, more ...string) output {
	t.Helper()
	return rea(t, status, append([]string{name, file(t, "code", code), "--raw", "--arch", "x86_64", "--base", "0x1000", "--entry", "0x1000"}, more...)...)
}

func openRaw(c *mcptest.Client, path string) *mcptest.Client {
	c.Call("open_binary", args{"path": path, "format": "raw-binary", "architecture": "x86_64", "entry_point": "0x0"})
	return c
}

// straight is a function of so many instructions, without a branch.
func straight(instructions int) []byte {
	return append(bytes.Repeat([]byte{0xff, 0xc0}, instructions-1), 0xc3) // inc eax; ret
}

func TestBinarySize(t *testing.T) {
	rea(t, 1, "analyze", sparse(t, "large", "\x7fELF\x02\x01\x01", 4<<30+1), "--json").says("resource_constraint")
}

func TestFunctionSize(t *testing.T) {
	raw(t, 0, "analyze", straight(1<<20+10)).says("only the first 1048576 instructions")
	raw(t, 1, "decompile", straight(200_001), "0x1000", "--json").says("resource_constraint", "200000")
	raw(t, 0, "decompile", straight(200_000), "0x1000").says("return")
}

func TestFunctionParts(t *testing.T) {
	// Each part has an unwind entry that starts within a frame, as gcc's cold parts do.
	withParts := func(count int) string {
		var jumps, parts strings.Builder
		for i := range count {
			fmt.Fprintf(&jumps, `cmp $%d,%%edi\nje .Lpart%[1]d\n`, i)
			fmt.Fprintf(&parts, `.Lpart%d: .cfi_startproc\n.cfi_def_cfa_offset 16\ninc %%edi\njmp .Lback\n.cfi_endproc\nret\n`, i)
		}
		return fixture.Build(t, fixture.ELFx64, `__asm__(".globl main\n.type main,@function\nmain: .cfi_startproc\npush %rbx\n.cfi_def_cfa_offset 16\n`+
			jumps.String()+`.Lback: pop %rbx\nret\n.cfi_endproc\n.size main,.-main\n`+parts.String()+`");`)
	}
	rea(t, 0, "instructions", withParts(256), "main").says("inc").lacks("over 256")
	rea(t, 0, "instructions", withParts(257), "main").says("there are over 256")
}

func TestJumpTableRows(t *testing.T) {
	table := func(rows uint32) []byte {
		code := binary.LittleEndian.AppendUint32([]byte{0x89, 0xff, 0x81, 0xff}, rows-1)      // mov edi, edi; cmp edi, rows-1
		code = append(code, 0x77, 0x09, 0xff, 0x24, 0xfd, 0x18, 0x10, 0, 0, 0xff, 0xc0, 0xc3) // ja out; jmp [0x1018+rdi*8]; inc eax; out: ret
		code = append(code, 0xcc, 0xcc, 0xcc, 0xcc)
		for row := range rows {
			code = binary.LittleEndian.AppendUint64(code, uint64(0x1011+row%2*2))
		}
		return code
	}
	raw(t, 0, "decompile", table(4096), "0x1000").says("case 4094:").lacks("only the first")
	raw(t, 0, "decompile", table(4097), "0x1000").says("only the first 4096 rows")
}

func TestIndentation(t *testing.T) {
	var code []byte
	for i := range uint32(300) {
		check := binary.LittleEndian.AppendUint32([]byte{0x81, 0xff}, i)                         // cmp edi, i
		check = binary.LittleEndian.AppendUint32(append(check, 0x0f, 0x84), uint32(2+len(code))) // je over the inner code
		code = append(append(append(check, 0xff, 0x06), code...), 0xff, 0x02)                    // inc [rsi]; the inner code; inc [rdx]
	}
	deepest := "\n" + strings.Repeat("    ", 32)
	raw(t, 0, "decompile", append(code, 0xc3), "0x1000").says(deepest + "if (").lacks(deepest + "    if (")
}

func TestStringSize(t *testing.T) {
	text := append([]byte("\xc3\x00\x00\x00"), strings.Repeat("some words ", 9000)+"\x00"...)
	listed := raw(t, 0, "strings", text, "--json").says(`"0x1004"`, `"0x11004"`)
	if len(listed.text) > 2*2048+2000 {
		t.Errorf("two strings are listed in %d bytes", len(listed.text))
	}
}

func TestByteSearch(t *testing.T) {
	c := openRaw(mcptest.StartCapped(t, caps), sparse(t, "zeros", "", 1<<20))
	c.Call("search_bytes", args{"pattern": strings.Repeat("00 ", 1024), "limit": 1})
	c.Fail(tool.InvalidRequest, "search_bytes", args{"pattern": strings.Repeat("00 ", 1025)})
	said(t, c.Call("search_bytes", args{"pattern": "00", "limit": 1 << 20, "detail": "summary"}).JSON).says("262144")
}

func TestMangledNameSize(t *testing.T) {
	mangled := func(letter string, size int) string {
		return fmt.Sprintf("_Z%d%sv", size, strings.Repeat(letter, size))
	}
	path := fixture.Build(t, fixture.ELFx64, fmt.Sprintf("int %s(void) { return 1; } int %s(void) { return 2; } int main(void) { return 0; }", mangled("a", 4000), mangled("b", 4096)))
	rea(t, 0, "functions", path).says("aaaa", "_Z4096bbbb").lacks("_Z4000")
}

func TestAnnotationSize(t *testing.T) {
	c := openRaw(mcptest.StartCapped(t, caps), file(t, "code", straight(2)))
	c.Call("set_address_name", args{"address": "0x0", "name": strings.Repeat("n", 1024)})
	c.Fail(tool.InvalidRequest, "set_address_name", args{"address": "0x0", "name": strings.Repeat("n", 1025)})
	c.Call("annotate_native_function", args{"procedure": "0x0", "declarations": "typedef int " + nested("(*", "t", ")", 20) + ";"})
	said(t, c.Fail(tool.InvalidRequest, "annotate_native_function", args{"procedure": "0x0", "declarations": "typedef int " + nested("(*", "u", ")", 100_000) + ";"}).Message).says("64")
}

func TestPropertyList(t *testing.T) {
	rea(t, 1, "inspect-plist", sparse(t, "a.plist", "bplist00", 64<<20+1)).says("64")
	rea(t, 0, "inspect-plist", file(t, "a.plist", "<plist>"+nested("<array>", "", "</array>", 128)+"</plist>"))
	rea(t, 1, "inspect-plist", file(t, "a.plist", "<plist>"+nested("<array>", "", "</array>", 1_000_000)+"</plist>")).says("128")
}

func TestManagedNamesAndSignatures(t *testing.T) {
	long := strings.Repeat("n", 1024)
	path := dotnet.Assemble(t, ".class public C { .field public int32 "+long+"extra .field public int32"+strings.Repeat("*", 100)+" deep }")
	rea(t, 0, "inspect-managed-members", path, "--json").says("names that cannot be read in full: 1", "signatures or tokens that cannot be read").lacks("nextra")
}

func TestBundledAssemblySize(t *testing.T) {
	shop := dotnet.Read(t, dotnet.Shop(t))
	bundle := dotnet.Bundle(t, shop, shop)
	entry := bytes.LastIndex(bundle, []byte("\x01\x08Shop.dll"))
	binary.LittleEndian.PutUint64(bundle[entry-16:], 512<<20+1)
	rea(t, 1, "inspect-managed-members", file(t, "app", bundle)).says("the limit is 536870912")
}
