package javascript

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
)

// Fuses are the switches that packaging sets in an Electron executable.
type Fuses struct {
	Executable string
	Offset     int64
	Fuses      []Fuse
}

// Fuse is one switch: enabled, disabled, removed or unknown.
type Fuse struct{ Name, State string }

// fuseSentinel is followed by a version, a count, and one byte for each fuse.
// It is put together at run time so that rea is not taken for Electron.
func fuseSentinel() []byte {
	return bytes.Join([][]byte{[]byte("dL7pKGdnNz796Pbb"), []byte("jQWNKmHXBZaB9tsX")}, nil)
}

// ReadFuses searches an executable for its fuses. It returns nil if there are none.
func ReadFuses(ctx context.Context, name string, r io.Reader) (*Fuses, error) {
	sentinel := fuseSentinel()
	keep := len(sentinel) + 2 + 255
	buffer, filled, base := make([]byte, 1<<20), 0, int64(0)
	for ctx.Err() == nil {
		n, err := io.ReadFull(r, buffer[filled:])
		ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !ended {
			return nil, err
		}
		data := buffer[:filled+n]
		if i := bytes.Index(data, sentinel); i >= 0 && (ended || i+keep <= len(data)) {
			return decodeFuses(name, base+int64(i), data[i+len(sentinel):]), nil
		}
		if ended {
			return nil, nil
		}
		base += int64(len(data) - keep)
		filled = copy(buffer, data[len(data)-keep:])
	}
	return nil, ctx.Err()
}

func decodeFuses(name string, offset int64, wire []byte) *Fuses {
	if len(wire) < 2 {
		return nil
	}
	names := []string{
		"RunAsNode", "EnableCookieEncryption", "EnableNodeOptionsEnvironmentVariable", "EnableNodeCliInspectArguments",
		"EnableEmbeddedAsarIntegrityValidation", "OnlyLoadAppFromAsar", "LoadBrowserProcessSpecificV8Snapshot",
		"GrantFileProtocolExtraPrivileges", "WasmTrapHandlers",
	}
	f := &Fuses{Executable: name, Offset: offset}
	for i, b := range wire[2:min(len(wire), 2+int(wire[1]))] {
		fuse := Fuse{"fuse_" + strconv.Itoa(i), "unknown"}
		if wire[0] == 1 && i < len(names) {
			fuse.Name = names[i]
		}
		switch b {
		case '0':
			fuse.State = "disabled"
		case '1':
			fuse.State = "enabled"
		case 'r':
			fuse.State = "removed"
		}
		f.Fuses = append(f.Fuses, fuse)
	}
	return f
}
