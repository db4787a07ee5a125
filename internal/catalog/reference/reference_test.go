package main

import (
	"bytes"
	"os"
	"testing"
)

func TestReferenceIsCurrent(t *testing.T) {
	if written, err := os.ReadFile(path); err != nil || !bytes.Equal(written, reference()) {
		t.Errorf("docs/tools.md is out of date (%v); run `make generate`", err)
	}
}
