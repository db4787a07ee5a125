package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"

	"rea/internal/agent"
	"rea/internal/files"
	"rea/internal/tool"
)

const chatHelp = `/open FILE     name a file or folder, for the next question
/continue      carry on with a question that was interrupted
/export FILE   write the conversation as Markdown, with its bundle
/exit          leave, as Ctrl-D does. Ctrl-C stops the question that is running.`

func chatCommand() *cobra.Command {
	return withResume(agentCommand(&cobra.Command{
		Use: "chat [FILE...]", Short: "Talk with a model about a program",
		Long:    "Ask one question after another. From a pipe, each line is a question.\n" + aboutTheModel + "\n\n" + chatHelp,
		Example: "  rea chat ./app\n  rea chat --resume last",
	}, func(c *console, args []string) error {
		paths, err := agent.Named(args)
		if err != nil {
			return err
		}
		return c.converse(c.flag("resume"), func(v *conversation) error { return v.chat(paths, false) })
	}))
}

// chat answers lines until they end. With carryOn it first finishes a question that waits.
func (v *conversation) chat(paths []string, carryOn bool) error {
	next := v.pipedLines()
	if v.keyboard != nil {
		next = func() (string, error) { return v.keyboard.line(v.ctx) }
		v.recall()
		v.steps.say(dim.text("Ask a question. /help lists the commands."))
	}
	line, steps := "", v.agent.Steps()
	if carryOn && steps[len(steps)-1].Kind != agent.Answered {
		line = "/continue"
	}
	for {
		done, err := v.obey(strings.TrimSpace(line), &paths)
		if done || v.ctx.Err() != nil || err != nil && v.keyboard == nil {
			return err
		} else if errors.Is(err, context.Canceled) {
			v.notes("stopped; /continue carries on")
		} else if err != nil {
			report(v.cmd, tool.AsError(err))
		}
		if line, err = next(); errors.Is(err, io.EOF) {
			if v.keyboard != nil {
				fmt.Fprintln(os.Stderr)
			}
			return nil
		} else if err != nil {
			return err
		}
	}
}

// recall shows where a resumed conversation was left.
func (v *conversation) recall() {
	steps := v.agent.Steps()
	for i := len(steps) - 1; i >= 0 && v.format == "text"; i-- {
		if steps[i].Kind == agent.Question {
			v.transcript(steps[i:], false)
			break
		}
	}
	_ = v.Flush() // the error comes again from the last Flush
}

func (v *conversation) pipedLines() func() (string, error) {
	var lines *bufio.Scanner
	return func() (string, error) {
		if lines == nil {
			lines = bufio.NewScanner(files.JSONText(&patientReader{from: os.Stdin, ctx: v.ctx}))
			lines.Buffer(nil, maxQuestionBytes)
		}
		if lines.Scan() {
			return lines.Text(), nil
		} else if errors.Is(lines.Err(), bufio.ErrTooLong) {
			return "", usagef("a question has over %d bytes", maxQuestionBytes)
		} else if lines.Err() != nil {
			return "", lines.Err()
		}
		return "", io.EOF
	}
}

// obey acts on one line. paths are those that the next question will name.
func (v *conversation) obey(line string, paths *[]string) (done bool, err error) {
	word, rest, _ := strings.Cut(line, " ")
	switch rest = strings.Trim(strings.TrimSpace(rest), `"'`); {
	case line == "":
	case line == "/exit" || line == "/quit" || line == "exit" || line == "quit":
		return true, nil
	case line == "/help":
		fmt.Fprintln(os.Stderr, chatHelp)
	case word == "/open":
		named, err := agent.Named([]string{rest})
		*paths = append(*paths, named...)
		return false, err
	case word == "/export" && rest != "":
		return false, v.exportConversation(agent.Archive{Store: v.host.Store()}, v.agent.ID(), rest)
	case line == "/continue":
		return false, v.interruptibly("", nil)
	case strings.LastIndexByte(line, '/') == 0 && rest == "": // a question may well begin with a path
		return false, tool.Errorf(tool.InvalidRequest, "/help lists the commands.", "%.80q is no command, or lacks its FILE", line)
	default:
		before := len(v.agent.Steps())
		if err = v.interruptibly(line, *paths); len(v.agent.Steps()) > before {
			*paths = nil
		}
	}
	return false, err
}

// interruptibly lets Ctrl-C end one question, and not the chat.
func (v *conversation) interruptibly(question string, paths []string) error {
	ctx := v.ctx
	if v.keyboard != nil {
		signal.Reset(os.Interrupt) // takes it from Main
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt)
		defer stop()
	}
	err := v.answer(ctx, question, paths)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}
