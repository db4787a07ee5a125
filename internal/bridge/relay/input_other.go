//go:build !unix

package relay

import "os"

// eagerWriter writes nothing here, where a pipe can only block.
func eagerWriter(*os.File) func([]byte) int { return func([]byte) int { return 0 } }
