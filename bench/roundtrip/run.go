package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/errgroup"
)

// plan returns a trial for each case in each build.
func plan(w *workshop, builds []build, set string, cases []testCase) (trials []*trial) {
	for _, b := range builds {
		o := newOriginal(w, b, set, cases)
		for _, c := range b.target.cases(cases) {
			trials = append(trials, &trial{testCase: c, original: o})
		}
	}
	return trials
}

// runTrials gives each trial its verdict. An error means the harness failed, not the decompiler.
func runTrials(trials []*trial) error {
	libraries := map[*original]func() (*library, error){}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, t := range trials {
		if libraries[t.original] == nil {
			libraries[t.original] = sync.OnceValues(func() (*library, error) {
				p, err := t.original.prepare()
				if err != nil {
					return nil, err
				}
				return openLibrary(p.path)
			})
		}
		open := libraries[t.original]
		group.Go(func() error {
			l, err := open()
			if err != nil {
				return err
			}
			if t.decompiled, err = decompileGuarded(l, t.name); err != nil {
				t.verdict, t.detail = notDecompile, err.Error()
				return nil
			}
			return t.judge()
		})
	}
	return group.Wait()
}

func decompileGuarded(l *library, name string) (d decompiled, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v\n%s", r, debug.Stack())
		}
	}()
	return l.decompile(name)
}
