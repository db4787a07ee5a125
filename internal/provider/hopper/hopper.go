// Package hopper offers an installed Hopper Disassembler as a provider.
package hopper

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"rea/internal/evidence"
	"rea/internal/files"
	"rea/internal/native/image"
	"rea/internal/provider"
	"rea/internal/provider/external"
	"rea/internal/tool"
)

//go:embed bridge.py
var script string

const (
	startupSetting = "REA_HOPPER_STARTUP_TIMEOUT_MS"
	queryTimeout   = 5 * time.Minute
	maxPlistBytes  = 1 << 20
	installRemedy  = "Install Hopper 5 or later, and set HOPPER_LAUNCHER_PATH to the absolute path of its hopper command."
)

// Provider is Hopper.
type Provider struct{}

// findLauncher runs nothing.
func findLauncher() (string, *tool.Error) {
	usual := "/opt/hopper/bin/Hopper"
	if runtime.GOOS == "darwin" {
		usual = "/Applications/Hopper Disassembler.app/Contents/MacOS/hopper"
	}
	chosen := os.Getenv("HOPPER_LAUNCHER_PATH")
	path := cmp.Or(chosen, usual)
	_, err := exec.LookPath(path)
	switch {
	case runtime.GOOS == "windows":
		return "", tool.Errorf(tool.ProviderUnavailable, "Use another provider.", "Hopper runs only on macOS and Linux")
	case !filepath.IsAbs(path):
		return "", tool.Errorf(tool.ProviderUnavailable, installRemedy, "HOPPER_LAUNCHER_PATH is %.200q, which is not an absolute path", path)
	case err != nil && chosen == "":
		return "", tool.Errorf(tool.ProviderUnavailable, installRemedy, "HOPPER_LAUNCHER_PATH is not set, and there is no %s", usual)
	case err != nil:
		return "", tool.Errorf(tool.ProviderUnavailable, installRemedy, "HOPPER_LAUNCHER_PATH (%s) is not a program that may be run", path)
	}
	return path, nil
}

// identity has the version of the application around the launcher. Only macOS records one in a file.
func identity(launcher string) evidence.Provider {
	who := evidence.Provider{ID: "hopper", Name: "Hopper"}
	resolved, err := filepath.EvalSymlinks(launcher)
	if launcher == "" || err != nil {
		return who
	}
	who.Version = new("unknown")
	file, _, err := files.Open(filepath.Join(filepath.Dir(resolved), "..", "Info.plist"))
	if err != nil {
		return who
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxPlistBytes)) // what was read may be enough
	_, rest, _ := strings.Cut(string(data), "<key>CFBundleShortVersionString</key>")
	if rest, ok := strings.CutPrefix(strings.TrimSpace(rest), "<string>"); ok {
		version, _, _ := strings.Cut(rest, "<")
		who.Version = new(tool.Shorten(version, 40))
	}
	return who
}

func startup() (time.Duration, error) {
	return external.Duration(startupSetting, time.Millisecond, 120000)
}

// CheckSettings implements provider.Provider.
func (Provider) CheckSettings() error {
	_, err := startup()
	return err
}

// loaderArguments answer what Hopper would otherwise ask in a dialog. They are nil for a file that it is not given.
func loaderArguments(img *image.Image) []string {
	loader := map[string]string{image.ELF: "ELF", image.PE: "WinPE", image.MachO: "Mach-O", image.MachOUniversal: "Mach-O"}[img.Format]
	processor := map[string]string{image.X86: "--intel-32", image.X8664: "--intel-64", "arm": "--armv7", image.ARM64: "--aarch64"}[img.Architecture]
	if loader == "" || processor == "" || img.Kind != image.Executable && img.Kind != image.Library {
		return nil
	}
	return []string{"-l", loader, processor}
}

// Describe implements provider.Provider.
func (Provider) Describe(target *provider.Target) provider.Candidate {
	launcher, missing := findLauncher()
	c := provider.Candidate{
		Provider: identity(launcher), Available: missing == nil, TargetSupport: provider.UnknownSupport,
		Configured: os.Getenv("HOPPER_LAUNCHER_PATH") != "", Caveat: external.Caveat,
	}
	switch {
	case missing != nil:
		c.Reason, c.Remediation = missing.Message, missing.Remediation.Action
	case target == nil:
	case loaderArguments(target.Image) == nil:
		img := target.Image
		c.TargetSupport = provider.Unsupported
		c.Reason = fmt.Sprintf("Hopper is given ELF, PE and Mach-O programs and libraries for x86, x86-64, arm and arm64; this is %s, %s, for %s", img.Format, img.Kind, img.Machine)
	default:
		c.TargetSupport = provider.Supported
	}
	return c
}

// settings is what decides the analysis, besides the file's bytes.
type settings struct {
	LoaderArguments []string `json:"loader_arguments"`
	LauncherSHA256  string   `json:"launcher_sha256"` // tells builds apart where the version is unknown
}

// Bind implements provider.Provider.
func (Provider) Bind(target *provider.Target) (provider.Engine, *evidence.Profile, error) {
	launcher, missing := findLauncher()
	if missing != nil {
		return nil, nil, missing
	}
	limit, err := startup()
	if err != nil {
		return nil, nil, err
	}
	s := settings{LoaderArguments: loaderArguments(target.Image)}
	if s.LauncherSHA256, err = digest(launcher); err != nil {
		return nil, nil, err
	}
	launch := external.Launch{
		Provider: identity(launcher), HandsOver: true, Startup: limit, StartupSetting: startupSetting, Query: queryTimeout,
		Limitations: []string{"Hopper does not tell reads and writes of data from taking its address, nor which functions never return"},
		Command: func(folder external.Folder) (*exec.Cmd, error) {
			// An application that is already running gets neither our environment nor arguments for the script.
			path := folder.Join("bridge.py")
			err := os.WriteFile(path, fmt.Appendf(nil, "%s\nserve(%+q)\n", script, string(folder)), 0o600)
			return exec.Command(launcher, append(s.LoaderArguments, "-a", "-o", "-e", folder.Target(), "-Y", path)...), err
		},
	}
	profile, err := evidence.NewProfile(launch.Provider, s)
	return external.New(target.Image, launch), profile, err
}

func digest(path string) (string, error) {
	file, info, err := files.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, io.LimitReader(file, info.Size()))
	return hex.EncodeToString(sum.Sum(nil)), err
}
