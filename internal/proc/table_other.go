//go:build unix && !linux && !darwin

package proc

// Without a table of processes, the process group is all that is owned.

func processTable() []status { return nil }

func commandLine(int) []string { return nil }
