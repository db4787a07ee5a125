//go:build !linux && !darwin

package session

import "io/fs"

func changeTime(fs.FileInfo) int64 { return 0 }
