package cli

import (
	"log/slog"
	"os"
	"runtime/pprof"
)

// profile writes a CPU profile of this process to a new file in the folder REA_PROFILE, if that is set.
func profile() (stop func()) {
	folder := os.Getenv("REA_PROFILE")
	if folder == "" {
		return func() {}
	}
	file, err := os.CreateTemp(folder, "cpu-*.pprof")
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	if err != nil {
		slog.Warn("no profile is written; set REA_PROFILE to a folder that exists", "error", err)
	}
	return func() {
		pprof.StopCPUProfile()
		file.Close()
	}
}
