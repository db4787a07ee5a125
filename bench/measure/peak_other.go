//go:build !unix

package measure

import "os"

func peakMiB(*os.ProcessState) float64 { return 0 }
