// Package ghidra offers an installed Ghidra as a provider, through its headless analyser.
package ghidra

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"rea/internal/evidence"
	"rea/internal/native/image"
	"rea/internal/proc"
	"rea/internal/provider"
	"rea/internal/provider/external"
	"rea/internal/tool"
)

//go:embed ReaBridge.java
var script []byte

const (
	scriptName     = "ReaBridge.java"
	startupSetting = "REA_GHIDRA_STARTUP_TIMEOUT_MS"
	// queryMargin lets Ghidra's own limit on decompiling, which it survives, come before ours.
	queryMargin = time.Minute
)

// Provider is Ghidra.
type Provider struct{}

func identity(in installation) evidence.Provider {
	return evidence.Provider{ID: "ghidra", Name: "Ghidra", Version: tool.Optional(in.version)}
}

// settings is what decides the analysis, besides the file's bytes.
type settings struct {
	Architecture string       `json:"architecture"`
	ImageBase    tool.Address `json:"image_base"`
	EntryPoint   tool.Address `json:"entry_point"`
	Language     string       `json:"language_id,omitzero"`
	Compiler     string       `json:"compiler_spec_id,omitzero"`

	startup, decompile time.Duration
}

func readSettings() (s settings, err error) {
	s.Language, s.Compiler = os.Getenv("REA_GHIDRA_LANGUAGE_ID"), os.Getenv("REA_GHIDRA_COMPILER_SPEC_ID")
	const remedy = "Give REA_GHIDRA_LANGUAGE_ID as in ARM:LE:32:Cortex and, only with it, REA_GHIDRA_COMPILER_SPEC_ID as in default."
	switch {
	case s.Language != "" && (strings.Count(s.Language, ":") != 3 || !isID(s.Language)):
		return s, tool.Errorf(tool.ConfigurationInvalid, remedy, "REA_GHIDRA_LANGUAGE_ID cannot be %.80q", s.Language)
	case s.Compiler != "" && (s.Language == "" || !isID(s.Compiler)):
		return s, tool.Errorf(tool.ConfigurationInvalid, remedy, "REA_GHIDRA_COMPILER_SPEC_ID cannot be %.80q", s.Compiler)
	}
	if s.startup, err = external.Duration(startupSetting, time.Millisecond, 330000); err != nil {
		return s, err
	}
	s.decompile, err = external.Duration("REA_GHIDRA_DECOMPILE_TIMEOUT_SECONDS", time.Second, 60)
	return s, err
}

// isID reports whether text can pass through the launcher, which is a shell script, as one plain argument.
func isID(text string) bool {
	return text[0] != '-' && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789:._+- ") == ""
}

// CheckSettings implements provider.Provider.
func (Provider) CheckSettings() error {
	_, err := readSettings()
	return err
}

// Describe implements provider.Provider.
func (Provider) Describe(target *provider.Target) provider.Candidate {
	in, missing := find()
	c := provider.Candidate{Provider: identity(in), Available: missing == nil, TargetSupport: provider.UnknownSupport, Configured: in.dir != "", Caveat: external.Caveat}
	if missing != nil {
		c.Reason, c.Remediation = missing.Message, missing.Remediation.Action
	} else if target != nil {
		if c.Reason, c.Remediation = in.refuses(target.Image); c.Reason == "" {
			c.TargetSupport = provider.Supported
		} else {
			c.TargetSupport = provider.Unsupported
		}
	}
	return c
}

// refuses says why Ghidra cannot analyse img at our addresses, or "".
func (in installation) refuses(img *image.Image) (reason, remedy string) {
	const nameIt = "If your Ghidra has a language for it, set REA_GHIDRA_LANGUAGE_ID."
	module, rawLanguage := processorOf(img)
	switch _, err := os.Stat(filepath.Join(in.dir, "Ghidra", "Processors", module)); {
	case img.Kind != image.Executable && img.Kind != image.Library && img.Kind != image.Flat:
		return fmt.Sprintf("Ghidra and rea would give a file of the kind %s different addresses", img.Kind), "Link it first, or use the provider builtin."
	case img.OS == "dos":
		return "Ghidra gives a DOS program segmented addresses, which rea cannot express", "Use the provider builtin for its layout and strings."
	case os.Getenv("REA_GHIDRA_LANGUAGE_ID") != "":
	case module == "" || err != nil:
		return "this Ghidra has no processor module that rea knows for " + img.Machine, nameIt
	case img.Format == image.Raw && rawLanguage == "":
		return "there is no usual language for raw " + img.Machine + " code", nameIt
	}
	return "", ""
}

// processorOf returns the folder of Ghidra's module for the code, and the language to assume when no header says.
func processorOf(img *image.Image) (module, rawLanguage string) {
	for _, p := range [...][3]string{
		{"x86", "x86", "x86:LE:32:default"}, {"x86_64", "x86", "x86:LE:64:default"},
		{"arm", "ARM", "ARM:LE:32:v8"}, {"arm64", "AARCH64", "AARCH64:LE:64:v8A"}, {"arm64_32", "AARCH64"},
		{"mips", "MIPS", "MIPS:BE:32:default"}, {"powerpc", "PowerPC", "PowerPC:BE:32:default"}, {"riscv", "RISCV", "RISCV:LE:32:default"},
		{"m68k", "68000", "68000:BE:32:default"}, {"6502", "6502", "6502:LE:16:default"}, {"hexagon", "Hexagon"},
		{"sparc", "Sparc"}, {"sparcv9", "Sparc"}, {"sparc32plus", "Sparc"}, {"sh", "SuperH4"}, {"parisc", "PA-RISC"},
		{"loongarch", "Loongarch"}, {"xtensa", "Xtensa"}, {"msp430", "TI_MSP430"}, {"tricore", "tricore"}, {"avr", "Atmel"},
	} {
		if p[0] == cmp.Or(img.Architecture, img.Machine) {
			return p[1], p[2]
		}
	}
	return "", ""
}

// Bind implements provider.Provider.
func (Provider) Bind(target *provider.Target) (provider.Engine, *evidence.Profile, error) {
	in, missing := find()
	if missing != nil {
		return nil, nil, missing
	}
	s, err := readSettings()
	if err != nil {
		return nil, nil, err
	}
	img := target.Image
	s.Architecture, s.ImageBase, s.EntryPoint = img.Machine, tool.Address(img.Base), tool.Address(img.Entry)
	launch := external.Launch{
		Provider: identity(in), Startup: s.startup, StartupSetting: startupSetting, Query: s.decompile + queryMargin,
		Command: func(folder external.Folder) (*exec.Cmd, error) { return in.command(folder, img, s) },
	}
	if _, assumed := processorOf(img); img.Format == image.Raw && s.Language == "" {
		s.Language = assumed
		launch.Limitations = []string{"the code is read as " + assumed + "; REA_GHIDRA_LANGUAGE_ID chooses another width, byte order or variant"}
	}
	profile, err := evidence.NewProfile(launch.Provider, s)
	return external.New(img, launch), profile, err
}

func (in installation) command(folder external.Folder, img *image.Image, s settings) (*exec.Cmd, error) {
	project, scripts := folder.Join("project"), folder.Join("scripts")
	if err := errors.Join(os.Mkdir(project, 0o700), os.Mkdir(scripts, 0o700), os.WriteFile(filepath.Join(scripts, scriptName), script, 0o600)); err != nil {
		return nil, err
	}
	args := []string{project, "rea", "-import", folder.Target(), "-readOnly", "-log", folder.Join("ghidra.log"), "-scriptlog", folder.Join("script.log"), "-scriptPath", scripts}
	if s.Language != "" {
		args = append(args, "-processor", s.Language)
	}
	if s.Compiler != "" {
		args = append(args, "-cspec", s.Compiler)
	}
	switch {
	case img.Format == image.Raw:
		args = append(args, "-loader", "BinaryLoader", "-loader-baseAddr", hex(img.Base), "-preScript", scriptName, "entry", hex(img.Entry))
	case img.Format == image.ELF && img.Mapped(0): // Ghidra would move it to 0x10000 or 0x100000
		args = append(args, "-loader", "ElfLoader", "-loader-imagebase", "0")
	}
	args = append(args, "-postScript", scriptName, "serve", string(folder), strconv.Itoa(int(s.decompile.Seconds())))
	cmd := exec.Command(in.launcher, args...)
	cmd.Env = append(proc.Environ(), "JAVA_HOME="+in.jdk, "PATH="+filepath.Join(in.jdk, "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	return cmd, nil
}

func hex(n uint64) string { return strconv.FormatUint(n, 16) }
