package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"rea/internal/artifact/container"
)

// node is an entry, with what reading it showed.
type node struct {
	identity
	entry    *container.Entry
	parent   *node
	children []*node
	name     string // within its container
	path     string // within the artifact
	bent     bool   // name is not what the container stores
	depth    int
	onDisk   bool

	sha256   string
	size     int64
	observed string // its digest in the declared algorithm, if that differs from the declaration
	sameAs   *node
	problems []Problem

	open    func() (io.ReadCloser, error) // reads it again, if the scan retains content
	output  *os.File
	written string
}

func (n *node) problem(reason string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // an inventory holds no path of this machine
	}
	message := err.Error()
	if errors.Is(err, io.ErrUnexpectedEOF) {
		message += "; the file may be cut short"
	}
	n.problems = append(n.problems, Problem{n.path, reason, message})
}

// scan is one pass over an artifact. Entries are read on as many goroutines as there are cores.
type scan struct {
	Options
	ctx     context.Context
	fail    context.CancelCauseFunc
	root    *Root
	workers chan struct{}

	// follow says which nested containers are opened. nil is all.
	follow func(*node) bool
	// create, if set, gives an entry the file that it is copied to.
	create func(*node) error
	// matters says whose contradictions count. nil is all.
	matters func(*node) bool
	// skipFolder is left out of a folder: it is where that folder is being extracted to.
	skipFolder string
	retain     bool

	entries, expanded, undeclared, allowance atomic.Int64
}

func (r *Root) newScan(ctx context.Context, options Options) *scan {
	s := &scan{Options: options, root: r, workers: make(chan struct{}, runtime.GOMAXPROCS(0))}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	s.allowance.Store(BaseExpandedBytes + ExpansionFactor*r.Size)
	return s
}

// run reads the whole artifact.
func (s *scan) run() (*node, error) {
	defer s.fail(nil)
	r := s.root
	top := &node{identity: r.identity, path: RootPath, name: r.Name(), size: r.Size, entry: &container.Entry{Kind: container.File, Size: r.Size}}
	if r.unpacker != "" {
		return nil, r.Refusal()
	}
	var err error
	if r.folder != nil {
		top.entry.Kind = container.Directory
		err = s.list(top, func(visit container.Visit) error {
			skip, _ := filepath.Rel(r.File, s.skipFolder) // "" if there is none
			return walkFolder(r.folder, ".", func(e *container.Entry, _ fs.FileInfo) error {
				if skip != "" && under(e.Name, filepath.ToSlash(skip)) {
					return nil
				}
				return visit(e)
			})
		})
		top.sha256 = folderDigest(top)
	} else {
		err = s.file(top)
	}
	switch {
	case s.ctx.Err() != nil:
		return nil, context.Cause(s.ctx)
	case r.Changed():
		return nil, &ChangedError{r.File}
	case err != nil && r.folder != nil:
		return nil, err
	case err != nil && len(top.children) == 0 && top.format == top.reader:
		return nil, &FormatError{Path: r.Path, Format: top.format, Err: err}
	case err != nil:
		top.problem("damaged-container", err)
	}
	return top, nil
}

// file hashes the root while its entries are read.
func (s *scan) file(top *node) (err error) {
	var hashing sync.WaitGroup
	defer hashing.Wait()
	hashing.Go(func() {
		var err error
		if top.sha256, err = s.root.hash(s.ctx); err != nil {
			s.fail(err)
		}
	})
	top.open = reopen(s.root.content)
	if top.reader == "" {
		return nil
	}
	return s.expand(top, s.root.content)
}

func reopen(content *io.SectionReader) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) {
		return container.Stored{SectionReader: io.NewSectionReader(content, 0, content.Size())}, nil
	}
}

func (s *scan) expand(n *node, content *io.SectionReader) error {
	if n.depth >= MaxDepth {
		s.fail(&LimitError{Resource: "nesting_depth", Limit: MaxDepth})
		return nil
	}
	src := container.Source{ReaderAt: content, Size: content.Size(), Name: path.Base(n.name)}
	err := s.list(n, func(visit container.Visit) error { return container.Walk(s.ctx, n.reader, src, visit) })
	if limit, ok := errors.AsType[*LimitError](err); ok {
		s.fail(limit)
	}
	n.format = refine(n)
	return err
}

// list reads the entries that walk gives. Those that can wait are counted
// first, so that a bomb is refused before any of it is expanded.
func (s *scan) list(parent *node, walk func(container.Visit) error) error {
	names := namer{}
	var waiting []*node
	err := walk(func(e *container.Entry) error {
		switch n := s.admit(parent, e, names); {
		case n == nil || e.Open == nil || s.ctx.Err() != nil:
		case e.Streamed:
			s.prepare(n)
			s.read(n)
		default:
			waiting = append(waiting, n)
		}
		return context.Cause(s.ctx)
	})
	s.readAll(waiting)
	link(parent)
	if s.create != nil { // a hard link is written as a copy
		for _, n := range parent.children {
			if n.sameAs != nil {
				s.charge(n.size)
			}
		}
	}
	return err
}

func (s *scan) admit(parent *node, e *container.Entry, names namer) *node {
	count := s.entries.Add(1)
	if count > MaxEntries {
		s.fail(&LimitError{Resource: "entries", Limit: MaxEntries})
	}
	n := &node{entry: e, parent: parent, depth: parent.depth + 1, onDisk: parent.format == Directory}
	if n.name, n.bent = names.name(e.Name, e.Kind == container.Directory); n.name == "" {
		return nil
	}
	if n.path = n.name; parent.parent != nil {
		n.path = parent.path + Separator + n.name
	}
	parent.children = append(parent.children, n)
	if e.Unpacked && e.Kind == container.File && e.Err == nil && parent.parent == nil {
		e.Open = func() (io.ReadCloser, error) { return s.root.companion(s.ctx, n.name) }
	}
	s.charge(int64(len(n.path)) * nameWeight)
	switch {
	case e.Err != nil:
		n.unreadable(e.Err)
	case n.onDisk:
		s.allowance.Add(ExpansionFactor * e.Size)
	case e.Open != nil && !e.Unpacked:
		s.charge(max(0, e.Size))
	}
	return n
}

// nameWeight counts a name as more than its length, because it stays in memory, and content does not.
const nameWeight = 16

func (n *node) unreadable(err error) {
	switch {
	case errors.Is(err, container.ErrEncrypted):
		n.entry.Encrypted = true
		n.problem("encrypted", err)
	case n.entry.Unpacked && errors.Is(err, fs.ErrNotExist):
		n.problem(missingCompanion, errors.New("it is unpacked, and its file is absent from the .unpacked folder beside the archive"))
	default:
		n.problem("unreadable", err)
	}
}

const missingCompanion = "missing-companion"

func (s *scan) charge(bytes int64) {
	limit := s.MaxExpandedBytes
	if limit == 0 {
		limit = s.allowance.Load()
	}
	if bytes > limit || s.expanded.Add(bytes) > limit {
		s.fail(&LimitError{Resource: "expanded_bytes", Limit: limit})
	}
}

func (s *scan) chargeUndeclared(bytes int64) {
	s.charge(bytes)
	if limit := s.allowance.Load() - BaseExpandedBytes + BaseUndeclaredBytes; s.MaxExpandedBytes == 0 && s.undeclared.Add(bytes) > limit {
		s.fail(&LimitError{Resource: "expanded_bytes", Limit: limit})
	}
}

// prepare runs in the container's order, so that the same entry always keeps a contested name.
func (s *scan) prepare(n *node) {
	if s.create != nil {
		if err := s.create(n); err != nil {
			s.fail(err)
		}
	}
}

// readAll reads entries on this goroutine, and on as many more as are free.
func (s *scan) readAll(nodes []*node) {
	var mu sync.Mutex
	work := func() {
		for {
			mu.Lock()
			if len(nodes) == 0 || s.ctx.Err() != nil {
				mu.Unlock()
				return
			}
			n := nodes[0]
			nodes = nodes[1:]
			s.prepare(n)
			mu.Unlock()
			s.read(n)
		}
	}
	var helpers sync.WaitGroup
	for range min(len(nodes), cap(s.workers)) - 1 {
		select {
		case s.workers <- struct{}{}:
			helpers.Go(func() {
				work()
				<-s.workers
			})
		default:
		}
	}
	work()
	helpers.Wait()
}

// link gives content to the entries that have it elsewhere: hard links, and
// the unpacked files of an ASAR that lie beside it in the same container.
func link(parent *node) {
	var byName map[string]*node
	find := func(stored string) *node {
		if byName == nil {
			byName = make(map[string]*node, len(parent.children))
			for _, n := range parent.children {
				byName[n.name] = n
			}
		}
		name, _ := cleanName(stored)
		return byName[name]
	}
	for _, n := range parent.children {
		if n.entry.SameAs != "" && !n.share(find(n.entry.SameAs)) {
			n.problem("unreadable", fmt.Errorf("it is a hard link to %.200q, which was not read", n.entry.SameAs))
		}
	}
	for _, archive := range parent.children {
		for _, n := range archive.children {
			if e := n.entry; e.Unpacked && e.Kind == container.File && e.Err == nil && !n.share(find(archive.name+".unpacked/"+n.name)) {
				n.unreadable(fs.ErrNotExist)
			}
		}
	}
}

func (n *node) share(holder *node) bool {
	if holder == nil || holder.sha256 == "" {
		return false
	}
	n.sameAs, n.format, n.sha256, n.size, n.open = holder, holder.format, holder.sha256, holder.size, holder.open
	if declared := n.entry.Declared; declared.Algorithm == "sha256" && declared.Hex != "" && declared.Hex != n.sha256 {
		n.observed = n.sha256
	}
	return true
}
