package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"rea/internal/host"
)

// keyboard is the one reader of a terminal that is asked both for questions and for consent.
// It reads only while something is asked, so that a job in the background is not stopped.
type keyboard struct {
	steps  *stepView
	turn   sync.Mutex
	input  *patientReader
	editor *term.Terminal
}

func newKeyboard(steps *stepView) *keyboard {
	k := &keyboard{steps: steps, input: &patientReader{from: os.Stdin}}
	k.editor = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{k.input, os.Stderr}, "> ")
	return k
}

// take has the terminal until release is called.
func (k *keyboard) take(ctx context.Context) (release func()) {
	k.turn.Lock()
	k.steps.pause(true)
	k.input.ctx = ctx
	return func() {
		k.steps.pause(false)
		k.turn.Unlock()
	}
}

// line reads a question, with editing and history. Lines that are pasted together are one question.
func (k *keyboard) line(ctx context.Context) (text string, err error) {
	defer k.take(ctx)()
	if !isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, "> ")
		return k.cooked()
	}
	state, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return "", err
	}
	k.editor.SetBracketedPasteMode(true)
	defer func() {
		k.editor.SetBracketedPasteMode(false)
		err = errors.Join(err, term.Restore(int(os.Stdin.Fd()), state))
	}()
	if width, height, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
		_ = k.editor.SetSize(width, height) // a failure to write shows in ReadLine
	}
	for {
		line, err := k.editor.ReadLine()
		if text += line + "\n"; !errors.Is(err, term.ErrPasteIndicator) {
			return text, err
		}
	}
}

func (k *keyboard) cooked() (string, error) { return bufio.NewReader(k.input).ReadString('\n') }

// consent takes no answer that was typed before its question showed.
func (k *keyboard) consent(ctx context.Context, q host.Question) (host.Answer, error) {
	defer k.take(ctx)()
	k.input.discard()
	fmt.Fprintf(os.Stderr, "\n%s\n%s", q, host.Choices)
	line, err := k.cooked()
	if !strings.HasSuffix(line, "\n") {
		fmt.Fprintln(os.Stderr)
		return host.Answer{}, err
	}
	return host.ReadAnswer(line), nil
}

// patientReader stops waiting when its context ends. What the abandoned read gets is kept for the next.
type patientReader struct {
	from    *os.File
	ctx     context.Context
	pending chan readOutcome
	rest    []byte
}

type readOutcome struct {
	data []byte
	err  error
}

func (r *patientReader) Read(p []byte) (n int, err error) {
	if len(r.rest) == 0 {
		if r.pending == nil {
			r.pending = make(chan readOutcome, 1)
			go func(done chan<- readOutcome) {
				data := make([]byte, 4096)
				n, err := r.from.Read(data)
				done <- readOutcome{data[:n], err}
			}(r.pending)
		}
		select {
		case outcome := <-r.pending:
			r.rest, err, r.pending = outcome.data, outcome.err, nil
		case <-r.ctx.Done():
			return 0, context.Cause(r.ctx)
		}
	}
	n = copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, err
}

// discard throws away what has been typed and not yet read.
func (r *patientReader) discard() {
	flushInput(r.from)
	select {
	case <-r.pending:
		r.pending = nil
	default:
	}
	r.rest = nil
}
