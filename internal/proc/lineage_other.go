//go:build !linux

package proc

import "errors"

func (*tree) lineage() ([]Relative, error) {
	return nil, errors.New("descendants are listed only on Linux")
}
