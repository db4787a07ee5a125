package proc

// Relative is a living process and its place in the process table.
type Relative struct {
	PID, Parent, Group int
}

// Lineage returns the program, and then the descendants that would end with
// it. It fails if the program has ended, or the system cannot list them.
func (p *Process) Lineage() ([]Relative, error) { return p.tree.lineage() }
