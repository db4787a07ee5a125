package cli

import (
	"os"

	"golang.org/x/sys/windows"
)

func flushInput(terminal *os.File) {
	_ = windows.FlushConsoleInputBuffer(windows.Handle(terminal.Fd())) // it fails only if the console has gone
}
