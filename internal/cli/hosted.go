package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rea/internal/bridge/wire"
	"rea/internal/host"
	"rea/internal/host/offer"
	"rea/internal/host/rpc"
	"rea/internal/rpccode"
	"rea/internal/tool"
)

// hostConsole is one run of a command that uses an extension of the host.
// Its requests obey the policy's denials, and are recorded, as any client's are.
type hostConsole struct {
	*console
	host *host.Session
	// typed names the request that the user asked for by typing the command, and so has agreed to.
	typed atomic.Pointer[string]
}

// hostedCommand is command for one that uses an extension of the host.
func hostedCommand(cmd *cobra.Command, work func(c *hostConsole, args []string) error, formats ...string) *cobra.Command {
	return withHostConfig(command(cmd, func(c *console, args []string) error {
		options, err := hostOptions(cmd)
		if err != nil {
			return err
		} else if options.Config.NoBuiltIn {
			return tool.Errorf(tool.ConfigurationInvalid, `Take "disabled" off its entry "rea".`, "%s turns rea's own servers off", options.Config.Path)
		}
		h, err := host.Open(options)
		if err != nil {
			return err
		}
		hosted := &hostConsole{console: c}
		hosted.host = h.NewSession(host.Client{Name: cmd.CommandPath(), Peer: stepPrinter{}, Consent: hosted.consent()})
		err = work(hosted, args)
		hosted.host.Close()
		return errors.Join(err, h.Close())
	}, formats...))
}

func (c *hostConsole) consent() func(context.Context, host.Question) (host.Answer, error) {
	terminal := sync.OnceValue(func() func(context.Context, host.Question) (host.Answer, error) {
		return host.Terminal(os.Stdin, os.Stderr)
	})
	return func(ctx context.Context, q host.Question) (host.Answer, error) {
		if typed := c.typed.Swap(nil); typed != nil && *typed == q.Tool && q.For == "" {
			return host.Answer{Allow: true}, nil
		} else if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stderr.Fd())) {
			return host.Answer{}, errors.New("there is no terminal")
		}
		return terminal()(ctx, q)
	}
}

// stepPrinter shows a tool's progress on stderr.
type stepPrinter struct{}

func (stepPrinter) Notify(method string, params []byte) {
	if message := rpc.Text(params, "message"); method == "notifications/progress" && message != "" {
		fmt.Fprintln(os.Stderr, safe(message))
	}
}

func (stepPrinter) Ask(_ context.Context, method string, _ []byte) ([]byte, error) {
	return nil, rpc.Errorf(rpccode.NoMethod, "The command line does not offer %s", method)
}

// send makes the request that the user typed, and gives a failure its typed form again.
func (c *hostConsole) send(name string, request host.Request) ([]byte, error) {
	c.typed.Store(&name)
	defer c.typed.Store(nil)
	result, err := c.host.Handle(c.ctx, request)
	var said []byte
	if failure, ok := errors.AsType[*rpc.Error](err); ok {
		said = failure.Data
	} else if result.IsError {
		said = []byte(rpc.Text(firstElement(result.JSON, "content"), "text"))
		if err = tool.Errorf(tool.AccessDenied, "`rea audit` shows the host's decisions.", "%s", said); bytes.HasPrefix(said, []byte("Invalid arguments")) {
			err = usagef("%s", said)
		}
	}
	var failure offer.Failure
	if err != nil && json.Unmarshal(said, &failure) == nil && failure.Error != nil {
		return nil, failure.Error
	}
	return result.JSON, err
}

func firstElement(object []byte, list string) []byte {
	for element := range wire.Elements(rpc.Get(object, list)) {
		return element
	}
	return nil
}

// hostedTool calls an extension's tool.
func hostedTool[Out any](c *hostConsole, name string, arguments any) (out Out, err error) {
	data, err := tool.Marshal(arguments)
	if err == nil {
		data, err = c.send(name, host.Request{Method: "tools/call", Name: name, Arguments: data, Meta: []byte(`{"progressToken":0}`)})
	}
	if err != nil {
		return out, err
	}
	err = json.Unmarshal([]byte(rpc.Text(firstElement(data, "content"), "text")), &out)
	return out, err
}

// hostedResource reads an extension's JSON resource.
func hostedResource[Out any](c *hostConsole, uri string) (out Out, err error) {
	data, err := c.send(uri, host.Request{Method: "resources/read", Params: rpc.Object{}.AddText("uri", uri)})
	if err != nil {
		return out, err
	}
	err = json.Unmarshal([]byte(rpc.Text(firstElement(data, "contents"), "text")), &out)
	return out, err
}

// showPrompt prints an extension's prompt.
func (c *hostConsole) showPrompt(name string, arguments map[string]string) error {
	data, err := tool.Marshal(arguments)
	if err == nil {
		data, err = c.send(name, host.Request{Method: "prompts/get", Name: name, Arguments: data})
	}
	if err != nil {
		return err
	} else if c.format == "json" {
		c.json(data)
	} else {
		c.put(safeLines(rpc.Text(firstElement(data, "messages"), "content", "text")) + "\n")
	}
	return nil
}
