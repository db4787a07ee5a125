package external

import (
	"bufio"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The limits on what an engine says.
const (
	maxHelloBytes  = 1 << 10
	maxRowBytes    = 4 << 20
	maxAnswerBytes = 32 << 20 // about one function
	maxTableBytes  = 1 << 30  // about the whole program
)

// row is one line from the script. Row says which of the other members it has.
type row struct {
	Row  string   `json:"row"`
	At   uint64   `json:"at"`
	Size uint64   `json:"size"`
	To   []uint64 `json:"to"`
	Kind string   `json:"kind"`
	Text string   `json:"text"`

	Ranges       []uint64 `json:"ranges"` // starts and ends in turn
	Instructions uint32   `json:"instructions"`
	NoReturn     bool     `json:"no_return"`
	Alias        bool     `json:"alias"`
	Computed     bool     `json:"computed"`
	Type         string   `json:"type"`
	Storage      string   `json:"storage"`
}

// unreadable is something that the protocol does not allow.
type unreadable struct{ error }

func unreadablef(format string, args ...any) error { return unreadable{fmt.Errorf(format, args...)} }

func unexpected(r *row) error {
	return unreadablef("a row of the kind %.40q does not belong here", r.Row)
}

// refusal is the script's report that it could not answer. The conversation can go on.
type refusal struct{ error }

// channel is the conversation with a script.
type channel struct {
	conn  io.ReadWriteCloser
	lines *bufio.Scanner
}

func newChannel(conn io.ReadWriteCloser) *channel {
	lines := bufio.NewScanner(conn)
	lines.Buffer(make([]byte, 64<<10), maxRowBytes)
	// Half a line is what a dying engine leaves: an end, not a row.
	lines.Split(func(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) })
	return &channel{conn, lines}
}

// knowsToken reads the first line of a connection, after which a script says nothing until it is asked.
func knowsToken(conn net.Conn, token string) bool {
	line, err := bufio.NewReaderSize(conn, maxHelloBytes).ReadSlice('\n')
	var hello row
	return err == nil && json.Unmarshal(line, &hello) == nil && hello.Row == "hello" &&
		subtle.ConstantTimeCompare([]byte(hello.Text), []byte(token)) == 1
}

// ask sends a request, and passes each row of the answer to take. It returns the answer's size.
func (c *channel) ask(request string, limit int, take func(*row) error) (size int, err error) {
	if _, err := io.WriteString(c.conn, request+"\n"); err != nil {
		return 0, err
	}
	for c.lines.Scan() {
		line := c.lines.Bytes()
		if size += len(line) + 1; size > limit {
			return size, unreadablef("it is longer than the limit of %d bytes", limit)
		}
		var r row
		if err := json.Unmarshal(line, &r, jsontext.AllowInvalidUTF8(true)); err != nil {
			return size, unreadablef("%.80q is not a row", line)
		}
		switch r.Row {
		case "end":
			if r.Text != request {
				return size, unreadablef("it answers %.80q", r.Text)
			}
			return size, nil
		case "error":
			return size, refusal{fmt.Errorf("%.500s", r.Text)}
		}
		if err := take(&r); err != nil {
			return size, err
		}
	}
	if errors.Is(c.lines.Err(), bufio.ErrTooLong) {
		return size, unreadablef("a row is longer than the limit of %d bytes", maxRowBytes)
	}
	return size, io.ErrUnexpectedEOF
}
