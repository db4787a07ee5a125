package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"rea/internal/native/decompile"
	"rea/internal/native/image"
	"rea/internal/native/program"
)

const decompileLimit = time.Minute

// library is a stripped original, opened as a user's file would be.
type library struct {
	program    *program.Program
	decompiler *decompile.Decompiler
}

func openLibrary(path string) (*library, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	img, err := image.Load(data, image.Options{})
	if err != nil {
		return nil, err
	}
	p := program.New(img)
	return &library{p, decompile.New(p, nil)}, nil
}

func (l *library) decompile(name string) (decompiled, error) {
	ctx, cancel := context.WithTimeout(context.Background(), decompileLimit)
	defer cancel()
	entries := l.program.Lookup(name)
	if len(entries) == 0 {
		return decompiled{}, fmt.Errorf("no function is named %s", name)
	}
	result, err := l.decompiler.Function(ctx, entries[0])
	if err != nil {
		return decompiled{}, err
	}
	return decompiled{result.Text, result.Source(), result.Gotos}, nil
}
