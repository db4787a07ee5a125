//go:build unix

package proc

import "slices"

// maxCommandBytes bounds what is read of a command line.
const maxCommandBytes = 4096

type status struct {
	member
	parent, group, session int
	dead                   bool // and not yet reaped
}

// kin returns the processes that root accepts, and all their descendants.
func kin(root func(status) bool) []status {
	var owned []status
	children := map[int][]status{}
	for _, s := range processTable() {
		if root(s) {
			owned = append(owned, s)
		} else {
			children[s.parent] = append(children[s.parent], s)
		}
	}
	for i := 0; i < len(owned); i++ {
		owned = append(owned, children[owned[i].pid]...)
	}
	return owned
}

// findStrays returns the living processes outside the leader's group that are in
// its session, are already known, or descend from any of those.
func findStrays(leader int, known []member) []member {
	var strays []member
	for _, s := range kin(func(s status) bool { return s.session == leader || slices.Contains(known, s.member) }) {
		if s.group != leader {
			strays = append(strays, s.member)
		}
	}
	return strays
}
