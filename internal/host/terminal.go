package host

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Terminal returns a way of asking that writes to out and reads answers from in,
// which it takes over. What is typed while no question shows is thrown away.
func Terminal(in io.Reader, out io.Writer) func(context.Context, Question) (Answer, error) {
	turn, waiting, closed := make(chan struct{}, 1), make(chan chan string, 1), make(chan struct{})
	go func() {
		defer close(closed)
		for lines := bufio.NewScanner(in); lines.Scan(); {
			select {
			case asker := <-waiting:
				asker <- lines.Text()
			default:
			}
		}
	}()
	return func(ctx context.Context, q Question) (Answer, error) {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return Answer{}, ctx.Err()
		}
		typed := make(chan string, 1)
		waiting <- typed
		defer func() {
			select {
			case <-waiting:
			default:
			}
		}()
		fmt.Fprintf(out, "\n%s\n%s", q, Choices)
		select {
		case line := <-typed:
			return ReadAnswer(line), nil
		case <-closed:
			return Answer{}, errors.New("the terminal has closed")
		case <-ctx.Done():
			fmt.Fprintln(out, "\nThe call was withdrawn.")
			return Answer{}, ctx.Err()
		}
	}
}

// Choices is the prompt whose answers [ReadAnswer] reads.
const Choices = "[y]es, [n]o, [a]lways, ne[v]er: "

// ReadAnswer reads a typed line. Anything but a yes is a no.
func ReadAnswer(line string) Answer {
	switch strings.ToLower(strings.TrimSpace(line)) {
	case "y", "yes":
		return Answer{Allow: true}
	case "a", "always":
		return Answer{Allow: true, Remember: true}
	case "v", "never":
		return Answer{Remember: true}
	}
	return Answer{}
}
