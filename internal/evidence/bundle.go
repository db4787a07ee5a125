package evidence

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/files"
	"rea/internal/tool"
)

// MaxFileBytes bounds a bundle or snapshot file.
const MaxFileBytes = 8 << 30

func bundleKeys() []string { return append(manifestNames(), "records", "unknowns") }

// WriteBundle streams the ledger as a canonical bundle, and returns the
// numbers of records and of revisions of unknowns in it.
func (l *Ledger) WriteBundle(w io.Writer) (records, unknowns int, err error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	lists, err := l.manifests()
	if err != nil {
		return 0, 0, err
	}
	out := bufio.NewWriter(w) // keeps its first error for Flush
	fmt.Fprintf(out, `{"artifacts":%s,"captures":%s,"environments":%s,"providers":%s,"records":[`,
		lists.Get("artifacts"), lists.Get("captures"), lists.Get("environments"), lists.Get("providers"))
	for e, err := range l.sorted() {
		if err != nil {
			return 0, 0, err
		}
		data, err := l.spill.record(e)
		if err != nil {
			return 0, 0, err
		}
		if records++; records > 1 {
			_ = out.WriteByte(',')
		}
		if _, err := out.Write(data); err != nil {
			return 0, 0, err
		}
	}
	revisions := make([]jsontext.Value, len(l.unknowns))
	for i, u := range l.unknowns {
		revisions[i] = u.JSON
	}
	fmt.Fprintf(out, `],"scenarios":%s,"unknowns":%s}`, lists.Get("scenarios"), tool.Array(revisions))
	return records, len(revisions), out.Flush()
}

// DecodeFile gives read the one JSON value in the file at path. what names
// the kind of file for error messages.
func DecodeFile(path, what string, read func(*jsontext.Decoder) error) error {
	file, info, err := files.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info.Size() > MaxFileBytes {
		return tool.Errorf(tool.ResourceConstraint, "Export fewer records into each file.",
			"%s has %d bytes; the limit for %s is %d", path, info.Size(), what, int64(MaxFileBytes))
	}
	decoder := jsontext.NewDecoder(files.JSONText(file))
	if err = read(decoder); err == nil {
		if _, end := decoder.ReadToken(); !errors.Is(end, io.EOF) {
			err = errors.New("there is more text after the JSON value")
		}
	}
	if _, typed := errors.AsType[*tool.Error](err); err == nil || typed || errors.Is(err, context.Canceled) {
		return err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is empty or cut short")
	}
	return tool.Errorf(tool.InvalidRequest, "Give a file exactly as rea wrote it.", "%s is not %s: %.300v", path, what, err)
}

// ReadBundleFile verifies the bundle at path and returns it as a ledger, which the caller clears.
func ReadBundleFile(ctx context.Context, path string) (*Ledger, error) {
	l := new(Ledger)
	err := DecodeFile(path, "an Evidence bundle", func(d *jsontext.Decoder) error { return l.ReadBundle(ctx, d) })
	if err != nil {
		l.Clear()
		return nil, err
	}
	return l, nil
}

func corrupt(format string, args ...any) error {
	return tool.Errorf(tool.EvidenceIntegrityMismatch, "Export the bundle again; it cannot be edited.", format, args...)
}

// ReadBundle fills a new ledger from a bundle, verifying every id, the order,
// and that the manifests are those of the records.
func (l *Ledger) ReadBundle(ctx context.Context, d *jsontext.Decoder) error {
	given := map[string]jsontext.Value{}
	err := ReadObject(d, func(name string) (err error) {
		switch {
		case name == "records":
			given[name], err = nil, l.readRecords(ctx, d)
		case name == "unknowns":
			given[name], err = nil, l.readUnknowns(d)
		case slices.Contains(manifestNames(), name):
			var value jsontext.Value
			if value, err = d.ReadValue(); err == nil {
				given[name], err = Canonical(value)
			}
		default:
			err = fmt.Errorf("a bundle has no key %.80q", name)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, name := range bundleKeys() {
		if _, ok := given[name]; !ok {
			return fmt.Errorf("the key %q is missing", name)
		}
	}
	lists, err := l.manifests()
	for _, list := range lists {
		if !bytes.Equal(given[list.Name], list.Value) {
			return corrupt("the bundle's %s do not match its records", list.Name)
		}
	}
	return err
}

func (l *Ledger) readRecords(ctx context.Context, d *jsontext.Decoder) error {
	previous := ""
	return readArray(d, func(value jsontext.Value) error {
		r, err := Parse(value)
		if err != nil {
			return err
		}
		if r.ID <= previous {
			return corrupt("the record %s is repeated or out of order", r.ID)
		}
		previous = r.ID
		tool.Report(ctx, "verifying records: %d", l.records())
		_, err = l.Add(r)
		return errors.Join(err, ctx.Err())
	})
}

func (l *Ledger) readUnknowns(d *jsontext.Decoder) error {
	return readArray(d, func(value jsontext.Value) error {
		u, err := ParseUnknown(value)
		if err != nil {
			return err
		}
		if n := len(l.unknowns); n > 0 && compareUnknowns(l.unknowns[n-1], u) >= 0 {
			return corrupt("revision %d of %.80s is repeated or out of order", u.Revision, u.ID)
		}
		l.unknowns = append(l.unknowns, u)
		return nil
	})
}

func expect(d *jsontext.Decoder, kind jsontext.Kind, what string) error {
	token, err := d.ReadToken()
	if err == nil && token.Kind() != kind {
		return fmt.Errorf("expected %s at byte %d", what, d.InputOffset())
	}
	return err
}

// ReadObject streams a JSON object. member must read the value of each name.
func ReadObject(d *jsontext.Decoder, member func(name string) error) error {
	if err := expect(d, '{', "an object"); err != nil {
		return err
	}
	for {
		token, err := d.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		if err := member(token.String()); err != nil {
			return err
		}
	}
}

func readArray(d *jsontext.Decoder, element func(jsontext.Value) error) error {
	if err := expect(d, '[', "an array"); err != nil {
		return err
	}
	for d.PeekKind() != ']' {
		value, err := d.ReadValue()
		if err != nil {
			return err
		}
		if err := element(value); err != nil {
			return err
		}
	}
	return expect(d, ']', "the end of the array")
}
