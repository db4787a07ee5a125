package devtools

import (
	"bytes"
	"os"
	"strconv"
)

// killMarked kills the processes whose environment has the entry mark, and
// reports whether there were any. Chromium's crash handler, and any daemon of an
// application, leave the session and lose their parent, so only this leads to them.
func killMarked(mark string) (found bool) {
	entries, _ := os.ReadDir("/proc") // a partial list is still of use
	marked := func(pid string) bool {
		environment, err := os.ReadFile("/proc/" + pid + "/environ")
		return err == nil && bytes.Contains(environment, []byte(mark+"\x00"))
	}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !marked(entry.Name()) {
			continue
		}
		// The handle pins the process, so a second look proves that its id was not reused.
		if process, err := os.FindProcess(pid); err == nil {
			if marked(entry.Name()) {
				found, _ = true, process.Kill() // it is looked for again
			}
			_ = process.Release()
		}
	}
	return found
}
