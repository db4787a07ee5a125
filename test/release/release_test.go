//go:build release && linux

// Package release_test checks what `make release` built, and installs rea as users do.
package release_test

import (
	"crypto/sha256"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/testenv"
	"rea/internal/version"
)

func built(name string) string { return filepath.Join(testenv.Root(), "dist", "release", name) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEachArchiveHoldsAStaticBinaryForItsSystem(t *testing.T) {
	sums := string(must(os.ReadFile(built("rea_" + version.Number + "_checksums.txt"))))
	for _, system := range []struct{ os, archive, binary string }{{"linux", "tar.gz", "rea"}, {"darwin", "tar.gz", "rea"}, {"windows", "zip", "rea.exe"}} {
		for _, arch := range []string{"amd64", "arm64"} {
			name, folder := fmt.Sprintf("rea_%s_%s_%s.%s", version.Number, system.os, arch, system.archive), t.TempDir()
			if !strings.Contains(sums, fmt.Sprintf("%x  %s", sha256.Sum256(must(os.ReadFile(built(name)))), name)) {
				t.Errorf("%s does not match its checksum", name)
			}
			testenv.Run(t, testenv.Program(t, "bsdtar"), "-xf", built(name), "-C", folder)
			binary := filepath.Join(folder, system.binary)
			info := must(buildinfo.ReadFile(binary)).String()
			for _, setting := range []string{"GOOS=" + system.os, "GOARCH=" + arch, "CGO_ENABLED=0"} {
				if !strings.Contains(info, setting) {
					t.Errorf("%s was not built with %s", name, setting)
				}
			}
			if file, err := elf.Open(binary); err == nil {
				if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
					t.Errorf("%s needs a dynamic loader", name)
				}
				file.Close()
			}
			for _, member := range []string{"LICENSE", "NOTICES", "README.md", "docs/cli.md", "man/rea.1.gz", "completions/_rea"} {
				if _, err := os.Stat(filepath.Join(folder, member)); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
			if system.os == "linux" && arch == "arm64" {
				doesItsJob(t, testenv.Program(t, "qemu-aarch64"), binary)
			}
		}
	}
}

func TestTheDebianPackageInstallsAndWorks(t *testing.T) {
	root := t.TempDir()
	for _, folder := range []string{"info", "updates"} {
		if err := os.MkdirAll(filepath.Join(root, "var/lib/dpkg", folder), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", filepath.Join(root, "usr/bin")+":"+os.Getenv("PATH")+":/usr/sbin:/sbin")
	testenv.Run(t, testenv.Program(t, "dpkg"), "--root="+root, "--log=/dev/null", "--force-not-root", "--path-include=*",
		"--install", built(fmt.Sprintf("rea_%s_%s.deb", version.Number, runtime.GOARCH)))
	doesItsJob(t, filepath.Join(root, "usr/bin/rea"))
	for script, want := range map[string]string{
		`zcat "$0/usr/share/man/man1/rea-decompile.1.gz" | groff -man -Tascii -P-cbou`: "--addresses",
		`. /usr/share/bash-completion/bash_completion; . "$0/usr/share/bash-completion/completions/rea"
		 COMP_WORDS=(rea decom) COMP_CWORD=1 COMP_LINE="rea decom" COMP_POINT=9; __start_rea; echo "${COMPREPLY[@]}"`: "decompile",
		`cat "$0/usr/share/doc/rea/NOTICES"`: "github.com/spf13/cobra",
	} {
		if got := string(testenv.Run(t, "bash", "-c", script, root)); !strings.Contains(got, want) {
			t.Errorf("%s printed %.500q, without %q", script, got, want)
		}
	}
}

func TestGoInstallFromAClone(t *testing.T) {
	clone, bin := filepath.Join(t.TempDir(), "rea"), t.TempDir()
	testenv.Run(t, "git", "clone", "--quiet", "--depth=1", "file://"+testenv.Root(), clone)
	t.Setenv("GOBIN", bin)
	testenv.Run(t, "go", "-C", clone, "install", "./cmd/rea")
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	doesItsJob(t, filepath.Join(bin, "rea"))
}

// doesItsJob uses an installed rea from an empty folder, with an empty home and no other program on the PATH.
func doesItsJob(t *testing.T, rea ...string) {
	home, gzip := t.TempDir(), testenv.Program(t, "gzip")
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), rea[0], slices.Concat(rea[1:], args)...)
		cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "PATH=" + home}
		return cmd
	}
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"--version"}, version.Number},
		{[]string{"analyze", gzip}, "elf x86_64 executable"},
		{[]string{"comment", gzip, "main", "seen before"}, ""},
		{[]string{"decompile", gzip, "main"}, "seen before"},
		{[]string{"decompile", gzip, "main"}, "getopt_long("},
	} {
		if out, err := command(c.args...).CombinedOutput(); err != nil || !strings.Contains(string(out), c.want) {
			t.Errorf("%s %s: %v; no %q in %.500s", rea, c.args, err, c.want, out)
		}
	}
	session := must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: command("mcp")}, nil))
	defer session.Close()
	if result := must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "open_binary", Arguments: map[string]string{"path": gzip}})); result.IsError {
		t.Errorf("%s mcp: %v", rea, result.StructuredContent)
	}
}
