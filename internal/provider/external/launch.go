// Package external runs an engine in another process, and speaks to a script
// within it. It owns the process, the private folder and the one protocol
// (docs/providers.md); a provider adds only discovery, a command and the script.
//
// The engine only ever reports. The analyst's names and comments are laid over
// its text here, so its state never has to be kept in step with ours.
package external

import (
	"os"
	"os/exec"
	"strconv"
	"time"

	"rea/internal/evidence"
	"rea/internal/tool"
)

// Caveat is what every account of an external provider must say.
const Caveat = "written against the engine's published API and tested with a stand-in; it has not been run against the real engine"

// Launch says how to start an engine.
type Launch struct {
	Provider evidence.Provider
	// Command writes the script into folder, and returns what runs it.
	Command func(folder Folder) (*exec.Cmd, error)
	// HandsOver means that the launcher may pass its work to an application
	// that is not ours, and exit with success.
	HandsOver bool
	// Startup bounds everything up to the arrival of the tables. StartupSetting is the variable that sets it.
	Startup        time.Duration
	StartupSetting string
	// Query bounds one request. An engine that overruns it is ended.
	Query time.Duration
	// Limitations hold for all that the engine finds.
	Limitations []string
}

// Duration reads a variable that holds a number of units, from 1 to 2147483647.
func Duration(variable string, unit time.Duration, otherwise int) (time.Duration, error) {
	text := os.Getenv(variable)
	if text == "" {
		return time.Duration(otherwise) * unit, nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil || n == 0 {
		return 0, tool.Errorf(tool.ConfigurationInvalid, "Correct it, or unset it for the default of "+strconv.Itoa(otherwise)+".",
			"%s must be a decimal integer from 1 to 2147483647, not %.80q", variable, text)
	}
	return time.Duration(n) * unit, nil
}
