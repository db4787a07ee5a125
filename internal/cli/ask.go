package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rea/internal/agent"
	"rea/internal/files"
	"rea/internal/host"
	"rea/internal/model"
	"rea/internal/tool"
)

const (
	maxQuestionBytes = 1 << 20
	aboutTheModel    = "The model is a local Ollama or llama-server, or the OpenAI-compatible server at REA_MODEL_URL, with REA_MODEL and REA_MODEL_KEY.\n" +
		"A path outside the FILEs, and any tool that changes or runs something, asks first; with no terminal it is refused."
)

func askCommand() *cobra.Command {
	return withResume(agentCommand(&cobra.Command{
		Use: "ask QUESTION [FILE...]", Short: "Let a model answer a question, citing Evidence", Args: cobra.MinimumNArgs(1),
		Long: "Let a model answer a question with rea's tools and those of your MCP servers.\n" +
			"Its steps go to standard error, and its answer to standard output. A QUESTION of - is read from standard input.\n" + aboutTheModel,
		Example: "  rea ask \"How does it check the licence?\" ./app\n  rea ask --resume last \"Which function calls that?\"",
	}, func(c *console, args []string) error { return c.askOnce(c.flag("resume"), args[0], args[1:]) }))
}

func withResume(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("resume", "", "go on with the conversation of this `ID`, or with the last")
	return cmd
}

// agentCommand is command with the flags that converse reads.
func agentCommand(cmd *cobra.Command, work func(c *console, args []string) error) *cobra.Command {
	flags := cmd.Flags()
	flags.String("model", "", "the model's `NAME` (default $REA_MODEL, or one that the server lists)")
	flags.Int("context", 0, "the model's context in `TOKENS` (default $REA_MODEL_CONTEXT, or what the server says)")
	flags.Int("max-turns", agent.DefaultTurns, "the most replies of the model to one question")
	flags.Duration("timeout", agent.DefaultTime, "the most time for one question")
	flags.StringSlice("allow", nil, "allow the tools that match a `PATTERN` without asking, such as 'rea__set_*'")
	flags.StringSlice("deny", nil, "deny the tools that match a `PATTERN`; deny wins")
	flags.BoolP("quiet", "q", false, "do not show the steps")
	return withHostConfig(command(cmd, work))
}

// conversation is a console with an agent.
type conversation struct {
	*console
	agent *agent.Agent
	host  *host.Host
	steps *stepView
	// keyboard is nil unless a person is at the terminal.
	keyboard *keyboard
}

func (c *console) agentOptions() (o agent.Options, err error) {
	flags := c.cmd.Flags()
	o.Limits.Turns, _ = flags.GetInt("max-turns")
	o.Limits.Time, _ = flags.GetDuration("timeout")
	tokens, _ := flags.GetInt("context")
	switch {
	case o.Limits.Turns < 1:
		return o, usagef("--max-turns must be 1 or more")
	case o.Limits.Time <= 0:
		return o, usagef("--timeout must be more than 0, as in 90s or 10m")
	case flags.Changed("context") && tokens < model.MinContext:
		return o, usagef("--context must be %d or more", model.MinContext)
	}
	settings, err := model.FromEnvironment()
	if err != nil {
		return o, err
	}
	settings.Model, settings.Context = cmp.Or(c.flag("model"), settings.Model), cmp.Or(tokens, settings.Context)
	o.Analysis, o.Origin = c.session, c.cmd.Name()
	o.Model, err = model.New(settings)
	return o, err
}

// converse runs work in a new conversation, or in the one that resume names.
func (c *console) converse(resume string, work func(*conversation) error) (err error) {
	o, err := c.agentOptions()
	if err != nil {
		return err
	}
	options, err := hostOptions(c.cmd)
	if err != nil {
		return err
	} else if os.Getenv("REA_LOG_LEVEL") != "" {
		options.Log = os.Stderr
	}
	v := &conversation{console: c, steps: newStepView(c.flag("quiet") == "true")}
	if v.host, err = host.Open(options); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, v.host.Close()) }()
	for _, fault := range options.Config.Faults {
		c.notes(v.host.Redact(fmt.Sprint("a server is left out: ", fault)))
	}
	if resume != "" || c.cmd.Flags().Changed("resume") {
		if o.ID, err = (agent.Archive{Store: v.host.Store()}).Find(c.ctx, resume); err != nil {
			return err
		}
	}
	client := host.Client{Name: c.cmd.CommandPath(), Peer: v.steps}
	if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())) {
		v.keyboard = newKeyboard(v.steps)
		client.Consent = v.keyboard.consent
	}
	if o.Host, err = agent.Connect(v.host, client, c.session); err != nil {
		return err
	}
	defer o.Host.Close()
	o.OnEvent = v.steps.event
	if v.agent, err = agent.Open(c.ctx, o); err != nil {
		return err
	}
	info, err := o.Model.Connect(c.ctx)
	if err != nil {
		return err
	}
	v.steps.model(info)
	defer v.farewell()
	return work(v)
}

func (v *conversation) farewell() {
	for _, server := range v.host.Health() {
		if server.State == host.Failed {
			v.notes(fmt.Sprintf("the model could not use the server %s: %s", server.Name, server.Error))
		}
	}
	if len(v.agent.Steps()) > 0 {
		v.steps.say(dim.of("conversation %s: go on with `rea conversations resume %[1]s`", v.agent.ID()))
	}
}

func (c *console) askOnce(resume, question string, paths []string) error {
	if question == "-" {
		text, err := io.ReadAll(io.LimitReader(files.JSONText(os.Stdin), maxQuestionBytes+1))
		if question = string(text); err != nil {
			return err
		}
	}
	if len(question) > maxQuestionBytes {
		return usagef("the question has over %d bytes; name a file beside a shorter one", maxQuestionBytes)
	} else if strings.TrimSpace(question) == "" {
		return usagef("the question is empty")
	}
	paths, err := agent.Named(paths)
	if failure, ok := errors.AsType[*tool.Error](err); ok && failure.Code == tool.TargetUnavailable {
		failure.Remediation.Action = `Check the path. The question comes first, in quotes: rea ask "What does it do?" FILE`
	}
	if err != nil {
		return err
	}
	return c.converse(resume, func(v *conversation) error { return v.answer(c.ctx, question, paths) })
}

// answer prints the answer to a question or, given none, to the one that waits.
func (v *conversation) answer(ctx context.Context, question string, paths []string) (err error) {
	var answer *agent.Answer
	if question == "" {
		answer, err = v.agent.Continue(ctx)
	} else {
		answer, err = v.agent.Ask(ctx, question, paths...)
	}
	if v.steps.status(""); err != nil {
		return err
	}
	if err := v.showValue(answer, func() { v.prose(answer.Text) }); err != nil {
		return err
	}
	if answer.Incomplete != "" {
		v.notes("the answer may be incomplete: " + answer.Incomplete)
	}
	if len(answer.Citations) == 0 {
		v.notes("the answer cites no Evidence")
	} else if slices.ContainsFunc(answer.Citations, func(c agent.Citation) bool { return !c.Exists }) {
		v.notes("the answer cites Evidence that does not exist; do not rely on the claims marked unverified")
	}
	return v.Flush()
}

// prose prints a model's text, of which only the line ends and the tabs act on the terminal.
func (p *printer) prose(text string) {
	for line := range strings.Lines(text) {
		for i, part := range strings.Split(strings.TrimRight(line, "\r\n"), "\t") {
			if i > 0 {
				p.put("\t")
			}
			p.write(plain.text(part))
		}
		p.put("\n")
	}
}
