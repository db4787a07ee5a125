package process

import (
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// display is the terminal emulator, guarded against what a program can send it.
type display struct {
	emulator   *vt.Emulator
	scrollback int
	broken     bool
}

// maxRepeat bounds the count in a control sequence. No screen is wider or taller.
const maxRepeat = 500

// newDisplay passes the emulator's answers, such as the cursor's position, to reply, which must not block.
func newDisplay(t Terminal, reply func([]byte)) *display {
	d := &display{emulator: vt.NewEmulator(t.Columns, t.Rows), scrollback: *t.Scrollback}
	d.emulator.SetScrollbackSize(max(1, d.scrollback))
	for _, final := range "@ILMPSTXZb" {
		d.emulator.RegisterCsiHandler(int(final), func(params ansi.Params) bool {
			if count, _, _ := params.Param(0, 1); count > maxRepeat || count < 0 {
				params[0] = maxRepeat
			}
			return false // the emulator's own handler comes next
		})
	}
	go func() {
		for {
			answer := make([]byte, 256)
			n, err := d.emulator.Read(answer)
			if err != nil {
				return
			}
			reply(answer[:n])
		}
	}()
	return d
}

// close ends the goroutine. Emulator.Close would race with its Read.
func (d *display) close() { d.emulator.InputPipe().(io.Closer).Close() }

// guarded runs work, and gives up rendering for good if the emulator panics.
func (d *display) guarded(work func()) {
	defer func() { d.broken = recover() != nil || d.broken }()
	if !d.broken {
		work()
	}
}

func (d *display) write(data []byte) {
	d.guarded(func() { _, _ = d.emulator.Write(data) }) // it fails only when closed
}

func (d *display) resize(columns, rows int) { d.guarded(func() { d.emulator.Resize(columns, rows) }) }

func (d *display) screen(withScrollback bool) (s Screen) {
	d.guarded(func() {
		e := d.emulator
		cursor := e.CursorPosition()
		s = Screen{Columns: e.Width(), Rows: e.Height(), CursorX: cursor.X, CursorY: cursor.Y, Alternate: e.IsAltScreen()}
		for y := range s.Rows {
			var line strings.Builder
			for x := 0; x < s.Columns; {
				cell := e.CellAt(x, y)
				line.WriteString(cell.Content)
				x += max(1, cell.Width)
			}
			s.Lines = append(s.Lines, strings.TrimRight(line.String(), " "))
		}
		for len(s.Lines) > 0 && s.Lines[len(s.Lines)-1] == "" {
			s.Lines = s.Lines[:len(s.Lines)-1]
		}
		if withScrollback && d.scrollback > 0 && e.Scrollback() != nil {
			for _, line := range e.Scrollback().Lines() {
				s.Scrollback = append(s.Scrollback, strings.TrimRight(line.String(), " "))
			}
		}
	})
	return s
}
