package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"rea/internal/native/fixture"
	"rea/internal/testenv"
)

// TestScripts runs the transcripts in testdata against the built binary. They
// have two commands more:
//
//	build OUT SOURCE [FLAG...]   compiles C for x86-64 Linux
//	status N ARG...              runs rea, which must exit with N
func TestScripts(t *testing.T) {
	rea := testenv.Rea(t)
	testenv.Program(t, "gcc")
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(rea)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("REA_HOME", filepath.Join(env.WorkDir, "home"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"build": func(ts *testscript.TestScript, _ bool, args []string) {
				built := fixture.Build(t, fixture.ELFx64, ts.ReadFile(args[1]), args[2:]...)
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), fixture.Read(t, built), 0o755))
			},
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				got := 0
				if exit, ok := errors.AsType[*exec.ExitError](ts.Exec(rea, args[1:]...)); ok {
					got = exit.ExitCode()
				}
				if strconv.Itoa(got) != args[0] {
					ts.Fatalf("exit status %d, want %s", got, args[0])
				}
			},
		},
	})
}
