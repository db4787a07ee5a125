//go:build !linux

package quiet

import (
	"context"
	"io"
	"os"
)

func wrap(f io.ReadWriter) io.ReadWriter { return f }

// Eager writes nothing on this system, where a pipe may block.
func Eager(*os.File) func([]byte) int { return func([]byte) int { return 0 } }

// Threads does nothing on this system.
func Threads(context.Context) {}
