package proc

import "os"

// Pipes is one side's ends of a child's standard input, output and error.
type Pipes [3]*os.File

// NewPipes returns the parent's ends and the child's.
func NewPipes() (ours, theirs Pipes, err error) {
	for i := range ours {
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			ours.Close()
			theirs.Close()
			return Pipes{}, Pipes{}, err
		}
	}
	ours[0], theirs[0] = theirs[0], ours[0]
	return ours, theirs, nil
}

// Close closes all three.
func (p Pipes) Close() {
	for _, f := range p {
		f.Close() // nil is harmless
	}
}
