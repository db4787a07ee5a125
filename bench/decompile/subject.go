package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"rea/bench/measure"
	"rea/internal/native/decompile"
	"rea/internal/native/image"
	"rea/internal/native/program"
)

// subject is an open program.
type subject struct {
	file       string
	program    *program.Program
	analysis   *program.Analysis
	decompiler *decompile.Decompiler
}

// outcome is what became of one function.
type outcome struct {
	file, name string
	size       uint64
	gotos      int
	took       time.Duration
	err        error
}

func open(path string) *subject {
	p := program.New(measure.Must(image.Load(measure.Must(os.ReadFile(path)), image.Options{})))
	return &subject{filepath.Base(path), p, measure.Must(p.Analyze(context.Background(), nil)), decompile.New(p, nil)}
}

// functions leaves out the linker's stubs, which would flatter every figure.
func (s *subject) functions(sample int, seed uint64) []program.Summary {
	list := slices.DeleteFunc(slices.Clone(s.analysis.Functions), func(f program.Summary) bool {
		return f.Import != "" || f.Thunk && strings.HasSuffix(s.program.NameAt(f.Entry), "@plt")
	})
	if sample <= 0 || sample >= len(list) {
		return list
	}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list[:sample]
}

// each decompiles the functions on every core, and gives check, unless it is nil, each one's C file.
func (s *subject) each(functions []program.Summary, check func(source string) error) []outcome {
	outcomes := make([]outcome, len(functions))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, f := range functions {
		group.Go(func() error {
			outcomes[i] = s.one(f, check)
			return nil
		})
	}
	measure.Must(0, group.Wait())
	return outcomes
}

func (s *subject) one(f program.Summary, check func(source string) error) (o outcome) {
	o = outcome{file: s.file, name: s.program.NameAt(f.Entry), size: f.Size()}
	defer func() {
		if r := recover(); r != nil {
			o.err = fmt.Errorf("panic: %v", r)
		}
	}()
	start := time.Now()
	result, err := s.decompiler.Function(context.Background(), f.Entry)
	if o.took, o.err = time.Since(start), err; err != nil {
		return o
	}
	if o.gotos = result.Gotos; check != nil {
		o.err = check(result.Source())
	}
	return o
}
