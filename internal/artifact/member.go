package artifact

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"

	"rea/internal/artifact/container"
)

const (
	maxLinkHops = 40
	maxSimilar  = 5
)

// errFound ends a walk early.
var errFound = errors.New("found")

// descend moves from the file on disk to its member, one container at a time.
func (r *Root) descend(ctx context.Context) error {
	limit := r.options.MaxExpandedBytes
	if limit == 0 {
		limit = BaseExpandedBytes + ExpansionFactor*r.Size
	}
	at := r.File
	for wanted, depth := r.Member, 0; wanted != ""; depth++ {
		switch {
		case depth >= MaxDepth:
			return &LimitError{Resource: "nesting_depth", Limit: MaxDepth}
		case r.unpacker != "":
			return &FormatError{Path: at, Format: r.format, Unpacker: r.unpacker}
		case r.reader == "":
			return &MemberError{Container: at, Member: wanted, Why: path.Base(at) + " is " + Describe(r.format) + ", which has no members"}
		}
		l := &lookup{root: r, reader: r.reader, at: at, limit: limit, src: container.Source{ReaderAt: r.content, Size: r.Size, Name: path.Base(at)}}
		if r.reader == container.Deb && (strings.HasPrefix(wanted, "data.tar") || strings.HasPrefix(wanted, "control.tar")) {
			l.reader = container.Ar
		}
		n, content, rest, err := l.find(ctx, wanted)
		if err != nil {
			return err
		}
		if err := r.verify(ctx, n, content, rest != ""); err != nil {
			return err
		}
		r.companion = l.companions(n.name + ".unpacked/")
		if err := r.enter(n.name, content); err != nil {
			return err
		}
		at, wanted = at+Separator+n.name, rest
	}
	return nil
}

// verify holds a member to the policy. What is contradicted is never opened as a container.
func (r *Root) verify(ctx context.Context, n *node, content *io.SectionReader, further bool) error {
	sums := newDigests(n.entry.Declared)
	if err := copyUpTo(ctx, sums, io.NewSectionReader(content, 0, content.Size()), content.Size()); err != nil {
		return err
	}
	sums.finish(n)
	if r.sha256 = n.sha256; n.observed == "" {
		return nil
	}
	contradiction := n.contradiction("", r.format)
	if r.options.Policy != RecordAndContinue {
		return &IntegrityError{Contradiction: contradiction}
	}
	if further {
		return &EntryError{Problem{n.path, "quarantined", "it contradicts its declared hash, so it is not opened as a container"}}
	}
	r.Contradictions = append(r.Contradictions, contradiction)
	return nil
}

// lookup finds entries in one container.
type lookup struct {
	root   *Root
	reader string
	src    container.Source
	at     string
	limit  int64
}

// each visits the entries under the names that an inventory gives them.
func (l *lookup) each(ctx context.Context, visit func(n *node) error) error {
	names, count, passed := namer{}, 0, int64(0)
	return container.Walk(ctx, l.reader, l.src, func(e *container.Entry) error {
		if count++; count > MaxEntries {
			return &LimitError{Resource: "entries", Limit: MaxEntries}
		}
		if e.Streamed { // it is decompressed even to be passed over
			if passed += min(max(0, e.Size), l.limit+1); passed > l.limit {
				return &LimitError{Resource: "expanded_bytes", Limit: l.limit}
			}
		}
		name, _ := names.name(e.Name, e.Kind == container.Directory)
		if err := ctx.Err(); err != nil || name == "" {
			return err
		}
		return visit(&node{entry: e, name: name, path: name})
	})
}

// find returns the entry that wanted names, or the container that it leads
// into with the rest of the path. It follows links within the container.
func (l *lookup) find(ctx context.Context, wanted string) (found *node, content *io.SectionReader, rest string, err error) {
	missing := &MemberError{Container: l.at, Member: wanted, Why: "there is no such entry"}
	for range maxLinkHops {
		next := ""
		err := l.each(ctx, func(n *node) (err error) {
			after, ok := strings.CutPrefix(wanted, n.name)
			nested := strings.HasPrefix(after, Separator) || strings.HasPrefix(after, "/") && strings.HasSuffix(n.name, ".asar")
			switch e := n.entry; {
			case strings.HasPrefix(n.name, wanted+"/"), ok && after == "" && e.Kind == container.Directory:
				missing.Why = "it is a folder; name a file in it, or the container itself"
			case ok && e.Kind == container.Symlink && (after == "" || nested || after[0] == '/'):
				next = resolveLink(n.name, e.Link) + after
			case !ok || after != "" && !nested || e.Kind == container.Directory:
				if e.Kind != container.Directory && path.Base(n.name) == path.Base(wanted) && len(missing.Similar) < maxSimilar {
					missing.Similar = append(missing.Similar, n.name)
				}
			case e.SameAs != "":
				holder, _ := cleanName(e.SameAs)
				next = holder + after
			default:
				found, rest = n, strings.TrimPrefix(strings.TrimPrefix(after, "!"), "/")
				if content, err = l.load(ctx, n); err == nil {
					err = errFound
				}
			}
			return err
		})
		_, overLimit := errors.AsType[*LimitError](err)
		switch {
		case errors.Is(err, errFound):
			return found, content, rest, nil
		case err != nil && (found != nil || overLimit || ctx.Err() != nil):
			return nil, nil, "", err
		case next != "":
			wanted, missing.Why = next, "it is a link to "+next+", which is not in the container"
			continue
		case err != nil:
			return nil, nil, "", &FormatError{Path: l.at, Format: l.reader, Err: err}
		}
		return nil, nil, "", missing
	}
	missing.Why = "its links go round in a circle"
	return nil, nil, "", missing
}

// resolveLink takes an absolute target as one within the container, as it will be once that is installed.
func resolveLink(name, target string) string {
	if path.IsAbs(target) {
		return path.Clean(target)[1:]
	}
	return path.Join(path.Dir(name), target)
}

func (l *lookup) load(ctx context.Context, n *node) (content *io.SectionReader, err error) {
	e := n.entry
	if err = e.Err; e.Unpacked && err == nil {
		e.Open = func() (io.ReadCloser, error) { return l.root.companion(ctx, n.name) }
	}
	if err == nil && e.Open == nil {
		err = errors.New("it is not a regular file")
	}
	if err == nil {
		content, err = l.root.scratch.load(ctx, e, l.limit)
	}
	if _, overLimit := errors.AsType[*LimitError](err); err == nil || overLimit || ctx.Err() != nil {
		return content, err
	}
	n.unreadable(err)
	return nil, &EntryError{n.problems[0]}
}

// companions opens the entries under prefix. They are all gathered in one pass, when the first is wanted.
func (l *lookup) companions(prefix string) func(context.Context, string) (io.ReadCloser, error) {
	var once sync.Once
	var failure error
	openers := map[string]func() (io.ReadCloser, error){}
	return func(ctx context.Context, name string) (io.ReadCloser, error) {
		once.Do(func() {
			failure = l.each(ctx, func(n *node) error {
				name, ok := strings.CutPrefix(n.name, prefix)
				if !ok || n.entry.Open == nil {
					return nil
				}
				if openers[name] = n.entry.Open; n.entry.Streamed {
					content, err := l.root.scratch.load(ctx, n.entry, l.limit)
					if err != nil {
						delete(openers, name)
						return err
					}
					openers[name] = reopen(content)
				}
				return nil
			})
		})
		if open := openers[name]; open != nil {
			return open()
		}
		if failure != nil {
			return nil, failure
		}
		return nil, fs.ErrNotExist
	}
}
