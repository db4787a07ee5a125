//go:build !linux && !darwin && !windows

package cli

import "os"

func flushInput(*os.File) {}
