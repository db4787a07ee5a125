package browser

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"rea/internal/capture/browser/devtools"
)

// RunElectron runs a scenario in an Electron application. It is otherwise as RunWeb.
func RunElectron(ctx context.Context, request *ElectronRequest, report func(string)) (*Capture, error) {
	s, err := newScenario(&request.Plan, true, report)
	if err != nil {
		return nil, err
	}
	defer s.secrets.All(request)
	program, err := request.program()
	if err != nil {
		return nil, s.cleanError(err)
	}
	s.capture.Scenario.Mode = "electron"
	s.prepare = func(ctx context.Context, t *tab) error { return t.awaitDocument(ctx) }
	return s.run(ctx, func(ctx context.Context) error {
		if err := s.launch(ctx, program); err != nil {
			return err
		}
		// The window loads while we attach, so only what the browser replays can be had whole: its console.
		s.locked(func() {
			s.families = slices.DeleteFunc(slices.Clone(s.Capture.Events), func(family string) bool { return family != Console && family != PageErrors })
		})
		return cmp.Or(s.guard(ctx), s.switchTo(ctx, 0))
	}, func(ctx context.Context) error {
		err := s.settle(ctx, new(Step))
		s.locked(func() { s.families = s.Capture.Events })
		return err
	})
}

// awaitDocument waits until a new window has left its blank page.
func (t *tab) awaitDocument(ctx context.Context) error {
	return until(ctx, func() (string, error) {
		tree, err := devtools.Call(ctx, t.Session, page.GetFrameTree, cdp.Empty{})
		if err == nil && slices.Contains([]string{"", ":", "about:blank"}, tree.FrameTree.Frame.URL) {
			return "its window is blank", nil
		}
		return "", err
	})
}

func (r *ElectronRequest) program() (program devtools.Program, err error) {
	if program.Path, err = exec.LookPath(bundled(string(r.ExecutablePath))); err != nil {
		return program, devtools.Failf(devtools.NotInstalled,
			"Give the executable of an installed Electron application; or run `npm install electron`, and give node_modules/electron/dist/electron with application_path.",
			"the executable cannot be run: %.300v", err)
	}
	if program.Path, err = filepath.Abs(program.Path); err != nil {
		return program, err
	}
	for _, path := range []Text{r.ApplicationPath, r.ApplicationRoot} {
		if _, err := os.Stat(string(path)); path != "" && err != nil {
			return program, err
		}
	}
	if r.ApplicationPath != "" {
		program.Args = []string{string(r.ApplicationPath)}
	}
	program.Args, program.Dir = append(program.Args, texts(r.Args)...), string(r.ApplicationRoot)
	return program, checkArgs(r.Args)
}

// bundled returns the executable in a macOS application, or else path.
func bundled(path string) string {
	folder := filepath.Join(path, "Contents", "MacOS")
	if entries, err := os.ReadDir(folder); err == nil && len(entries) == 1 {
		return filepath.Join(folder, entries[0].Name())
	}
	return path
}
