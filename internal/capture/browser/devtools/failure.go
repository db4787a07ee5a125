package devtools

import "fmt"

// Cause classifies a Failure.
type Cause uint8

// The causes.
const (
	BadRequest   Cause = iota // the request cannot be used as it is
	NotInstalled              // there is no browser
	Unreachable               // the browser or the page does not answer
	NoTarget                  // there is no such page or program
	Excluded                  // the page is outside the allowed origins
	TooLarge                  // a limit was reached, and no partial answer is safe
)

// Failure is an error that the user can mend.
type Failure struct {
	Cause           Cause
	Message, Remedy string
}

func (f *Failure) Error() string { return f.Message }

// Failf makes a Failure.
func Failf(cause Cause, remedy, format string, args ...any) error {
	return &Failure{cause, fmt.Sprintf(format, args...), remedy}
}

// LeftoverError lists the kinds of resource that remain after a browser was closed.
type LeftoverError struct {
	Kinds  []string
	Folder string
}

func (e *LeftoverError) Error() string {
	return fmt.Sprintf("the browser's %v could not be removed; its folder is %s", e.Kinds, e.Folder)
}
