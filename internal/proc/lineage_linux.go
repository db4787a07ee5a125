package proc

import (
	"errors"
	"slices"
)

func (t *tree) lineage() ([]Relative, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.leader == 0 {
		return nil, errors.New("the process has ended")
	}
	t.strays = findStrays(t.leader, t.strays)
	var leader, others []Relative
	for _, s := range processTable() {
		switch r := (Relative{s.pid, s.parent, s.group}); {
		case s.pid == t.leader:
			leader = append(leader, r)
		case s.group == t.leader || slices.Contains(t.strays, s.member):
			others = append(others, r)
		}
	}
	if leader == nil {
		return nil, errors.New("/proc does not list the process")
	}
	return append(leader, others...), nil
}
