//go:build !linux

package confine

import (
	"context"
	"errors"
	"os/exec"
)

// Wrap does nothing on this system.
func Wrap(*exec.Cmd, string, []string) {}

// Probe reports that programs cannot be confined here.
func Probe(context.Context, string, []string) error { return Enter(nil, nil) }

// Enter fails on this system.
func Enter(_, _ []string) error { return errors.New("only Linux can hide files from a program") }
