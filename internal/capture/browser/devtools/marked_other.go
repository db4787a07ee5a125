//go:build !linux

package devtools

// killMarked has nothing to search here. On Windows the job holds every
// descendant, and on macOS the crash handler ends with the browser.
func killMarked(string) bool { return false }
