package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/bridge/wire"
)

const (
	// maxRequestBytes bounds one line of input; inline Evidence can be large.
	maxRequestBytes = 256 << 20
	// endOfInputGrace is how long calls may go on after the input ends, so
	// that requests piped in from a script get their replies.
	endOfInputGrace = 5 * time.Second
)

// ServeStdio serves one client until its input ends or ctx is done.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	list := s.newReadyList()
	calls := &order{catalog: s.config.Catalog, pending: map[jsonrpc.ID]*turn{}}
	ctx = context.WithValue(context.WithValue(ctx, readyListKey{}, list), orderKey{}, calls)
	err := s.mcp.Run(ctx, &stdio{ctx: ctx, list: list, order: calls, in: bufio.NewReaderSize(in, 64<<10), out: out, replied: make(chan struct{}, 1)})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// stdio stands between the streams and the SDK's transport, which would end the
// connection at the first line that is not JSON-RPC, and drop the calls that
// are running when the input ends.
type stdio struct {
	mcp.Connection
	ctx  context.Context
	in   *bufio.Reader
	line []byte // checked, and not yet read by the SDK

	writing sync.Mutex
	out     io.Writer
	list    *readyList
	aliased atomic.Bool // some request's ID was hidden from the SDK

	order   *order
	running sync.Map // the ids of calls that await a reply
	replied chan struct{}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (writerFunc) Close() error { return nil }

// Connect implements mcp.Transport.
func (s *stdio) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	transport := &mcp.IOTransport{Reader: io.NopCloser(readerFunc(s.readChecked)), Writer: writerFunc(s.writeLine), MaxLineLength: -1}
	s.Connection, err = transport.Connect(ctx)
	return s, err
}

// Read implements mcp.Connection.
func (s *stdio) Read(context.Context) (jsonrpc.Message, error) {
	// The end of s.ctx breaks the connection, which cancels the running calls.
	message, err := s.Connection.Read(s.ctx)
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && request.Method != "subscriptions/listen" {
		s.running.Store(request.ID, true)
		s.order.arrive(request)
	}
	if errors.Is(err, io.EOF) {
		s.awaitReplies()
	}
	return message, err
}

// Write implements mcp.Connection.
func (s *stdio) Write(ctx context.Context, message jsonrpc.Message) error {
	response, replies := message.(*jsonrpc.Response)
	if replies { // first, because the client may use the id again at once
		s.order.leave(response.ID)
	}
	err := s.Connection.Write(ctx, message)
	if replies {
		s.running.Delete(response.ID)
		select {
		case s.replied <- struct{}{}:
		default:
		}
	}
	return err
}

func (s *stdio) awaitReplies() {
	deadline, cancel := context.WithTimeout(s.ctx, endOfInputGrace)
	defer cancel()
	for deadline.Err() == nil {
		idle := true
		s.running.Range(func(_, _ any) bool {
			idle = false
			return false
		})
		if idle {
			return
		}
		select {
		case <-s.replied:
		case <-deadline.Done():
		}
	}
}

func (s *stdio) writeLine(line []byte) (int, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	text := line
	if s.aliased.Load() {
		text = wire.Unalias(line)
	}
	_, err := s.out.Write(s.list.fill(text))
	return len(line), err
}

// readChecked passes on the lines that are JSON-RPC, and answers the others itself.
func (s *stdio) readChecked(p []byte) (int, error) {
	for len(s.line) == 0 {
		line, tooLong, err := s.nextLine()
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\xef\xbb\xbf")))
		if messages, batch, err := wire.Parse(nil, line); err == nil {
			if aliased := wire.Alias(messages, batch); aliased != nil {
				line = aliased
				s.aliased.Store(true)
			}
		}
		switch {
		case tooLong:
			err = s.refuse(nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("Invalid request: a message has at most %d bytes; pass large Evidence by reference or as a file", maxRequestBytes))
		case len(line) == 0:
		case !stdjson.Valid(line):
			err = s.refuse(nil, jsonrpc.CodeParseError, "Parse error: each line must be one JSON value")
		case !isJSONRPC(line):
			err = s.refuse(line, jsonrpc.CodeInvalidRequest, "Invalid request: not a JSON-RPC 2.0 message")
		default:
			s.line, err = append(line, '\n'), nil // an error comes again with the next line
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(p, s.line)
	s.line = s.line[n:]
	return n, nil
}

func (s *stdio) nextLine() (line []byte, tooLong bool, err error) {
	for {
		part, err := s.in.ReadSlice('\n')
		if tooLong = tooLong || len(line)+len(part) > maxRequestBytes; tooLong {
			line = nil
		} else {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, tooLong, err
		}
	}
}

func isJSONRPC(line []byte) bool {
	batch := []stdjson.RawMessage{line}
	if line[0] == '[' {
		if batch = nil; stdjson.Unmarshal(line, &batch) != nil {
			return false
		}
	}
	calls := map[jsonrpc.ID]bool{} // the SDK ends the connection if a batch repeats an id
	for _, text := range batch {
		message, err := jsonrpc.DecodeMessage(text)
		if err != nil {
			return false
		}
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
			if calls[request.ID] {
				return false
			}
			calls[request.ID] = true
		}
	}
	return len(batch) > 0
}

func (s *stdio) refuse(line []byte, code int64, message string) error {
	var request struct {
		ID stdjson.RawMessage `json:"id"`
	}
	if stdjson.Unmarshal(line, &request) != nil || len(request.ID) == 0 || bytes.ContainsAny(request.ID[:1], "{[tf") {
		request.ID = stdjson.RawMessage("null")
	}
	_, err := s.writeLine(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`+"\n", request.ID, code, message))
	return err
}
