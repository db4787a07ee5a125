//go:build unix

package providers

import (
	"archive/zip"
	"bytes"
	"debug/macho"
	"os"
	"os/exec"
	"strings"
	"testing"

	"rea/internal/native/fixture"
	"rea/internal/testenv"
	"rea/internal/tool"
	"rea/test/mcptest"
)

func TestSelection(t *testing.T) {
	t.Parallel()
	s := install(t, faults{"start": "die"})
	s.write("firmware", "\x1e\xff\x2f\xe1")
	raw := func(architecture, id string) args {
		return args{"path": s.path("firmware"), "format": "raw-binary", "architecture": architecture, "base_address": "0x8000", "entry_point": "0x8000", "provider_id": id}
	}
	c := mcptest.Start(t, s.env("REA_ANALYSIS_PROVIDER=hopper")...)
	var listed []string
	for _, candidate := range statusOf(c).Candidates {
		listed = append(listed, candidate.Provider.ID+" "+string(candidate.TargetSupport))
	}
	equal(t, "candidates", strings.Join(listed, ", "), "builtin unknown, ghidra unknown, hopper unknown")
	for _, choice := range []struct {
		open args
		want string
	}{
		{args{"path": sample(t)}, "hopper environment"},
		{args{"path": sample(t), "provider_id": "ghidra"}, "ghidra request"},
		{args{"path": sample(t), "provider_id": "auto"}, "builtin auto"},
		{raw("mips", "auto"), "builtin auto"},
		{raw("arm", "auto"), "ghidra auto"},
	} {
		c.Call("open_binary", choice.open)
		binding := statusOf(c).Binding
		equal(t, "binding", binding.Provider.ID+" "+binding.SelectionSource, choice.want)
	}
	c.Fail(tool.UnsupportedTarget, "open_binary", raw("arm", "hopper"))
	c.Fail(tool.UnsupportedTarget, "open_binary", raw("mips", "ghidra"))
	c.Fail(tool.InvalidRequest, "open_binary", raw("arm", "ida"))
	equal(t, "starts", len(s.logged("start")), 0)
	c.Fail(tool.ProviderUnavailable, "list_procedures", nil)
	contains(t, s.logged("start")[0], "-processor ARM:LE:32:v8", "-loader-baseAddr 8000", "entry 8000")
}

func TestEngineGetsTheChosenSliceOfAMember(t *testing.T) {
	t.Parallel()
	s := install(t, nil)
	universal := fixture.Read(t, fixture.Build(t, fixture.MachOUniversal, "int main(void) { return 7; }"))
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	must(must(w.Create("bin/$(tool)")).Write(universal))
	must(0, w.Close())
	s.write("app.zip", archive.String())
	c := mcptest.Start(t, s.env()...)
	c.Call("open_binary", args{"path": s.path("app.zip!/bin/$(tool)"), "architecture": "arm64", "provider_id": "hopper"})
	contains(t, mcptest.Get[string](c, "procedure_pseudo_code", args{"procedure": "main"}), "return 7")
	start := s.logged("start")[0]
	contains(t, start, "-l Mach-O --aarch64")
	given := must(os.ReadFile(strings.Fields(start)[2] + "/target"))
	for _, slice := range must(macho.NewFatFile(bytes.NewReader(universal))).Arches {
		equal(t, "given "+slice.Cpu.String(), bytes.Equal(given, universal[slice.Offset:][:slice.Size]), slice.Cpu == macho.CpuArm64)
	}
}

func (s site) rea(command string, env ...string) (output string, status int) {
	cmd := exec.Command(testenv.Rea(s.t), strings.Fields(command)...)
	cmd.Env = append(append(os.Environ(), "HOME="+s.path("home"), "REA_HOME="+s.path("home")), s.env(env...)...)
	out, _ := cmd.CombinedOutput() // the status is returned
	return string(out), cmd.ProcessState.ExitCode()
}

func TestDiagnosis(t *testing.T) {
	t.Parallel()
	s := install(t, nil)
	s.write("jdk17/release", `JAVA_VERSION="17.0.2"`)
	s.write("jre/release", `JAVA_VERSION="21"`)
	for _, c := range []struct {
		env, want string
		status    int
	}{
		{"JAVA_HOME=" + s.path("jdk"), "Ghidra, version 12.1.4", 0},
		{"GHIDRA_INSTALL_DIR=", "GHIDRA_INSTALL_DIR is not set", 0},
		{"GHIDRA_INSTALL_DIR=ghidra", "not an absolute path", 1},
		{"GHIDRA_INSTALL_DIR=" + s.home, "is not an installation of Ghidra", 1},
		{"JAVA_HOME=" + s.path("jdk17"), "needs JDK 21 or later, and JAVA_HOME (" + s.path("jdk17") + ") is Java 17", 1},
		{"JAVA_HOME=" + s.path("jre"), "only a runtime", 1},
		{"HOPPER_LAUNCHER_PATH=" + s.home, "is not a program", 1},
		{"REA_HOPPER_STARTUP_TIMEOUT_MS=0", "from 1 to 2147483647", 1},
		{"REA_GHIDRA_LANGUAGE_ID=a:b:c:$(d)", "REA_GHIDRA_LANGUAGE_ID cannot be", 1},
	} {
		out, status := s.rea("doctor", c.env)
		contains(t, out, c.want)
		equal(t, "status of doctor with "+c.env, status, c.status)
		out, _ = s.rea("providers", c.env)
		contains(t, out, c.want, "has not been run against the real engine")
	}
	for _, command := range []string{"mcp", "functions " + sample(t)} {
		out, status := s.rea(command, "REA_GHIDRA_STARTUP_TIMEOUT_MS=1e3")
		contains(t, out, "REA_GHIDRA_STARTUP_TIMEOUT_MS must be")
		equal(t, "status of "+command, status, 2)
	}
	equal(t, "starts", len(s.logged("start")), 0)
}
