package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"rea/internal/capture/browser"
	"rea/internal/capture/browser/devtools"
	web "rea/internal/catalog/browser"
	"rea/internal/catalog/define"
	"rea/internal/catalog/view"
	"rea/internal/evidence"
	"rea/internal/files"
	"rea/internal/tool"
)

func browserCommands() []*cobra.Command {
	inspect := webCommand("inspect-web-page ENDPOINT [TARGET]", "Show what an open page is made of and is doing", 2, pageRequest, (*console).webPage)
	inspect.Flags().StringSlice("include", nil, "also `PART`: script-sources, console-text, accessibility-text, json-body-shapes, websocket-shapes, storage-keys, storage-fingerprints")
	screenshot := webCommand("capture-web-screenshot ENDPOINT [TARGET] -o FILE", "Take a picture of an open page", 2, pageRequest, (*console).screenshot)
	screenshot.Flags().Bool("full-page", false, "the whole page, not only what is in the window")
	scenario := webCommand("capture-browser-scenario URL|REQUEST", "Drive a page in Chromium and record each step", 1, scenarioRequest, (*console).webCapture)
	scenario.Example = "  rea capture-browser-scenario http://127.0.0.1:8080/ -o page.png\n  rea capture-browser-scenario checkout.json --json > before.json"
	captures := webCommand("compare-web-captures BEFORE AFTER", "Compare two saved scenarios, or two inspections", 2, capturesRequest, (*console).webComparison)
	captures.Flags().StringArray("ignore", nil, "in scenarios, text that matches `REGEX` does not count (repeatable)")
	pictures := webCommand("compare-web-screenshots BEFORE AFTER", "Compare two PNGs or saved screenshots, and draw the difference", 2, picturesRequest, (*console).pictureComparison)
	pictures.Flags().Int("channel-threshold", 0, "how far a colour channel may differ and count as equal")
	pictures.Flags().String("step-id", "", "the `STEP` of a scenario (default the last)")
	return []*cobra.Command{
		withOrigins(webCommand("list-browser-targets ENDPOINT", "List the pages of a running browser", 1, endpointRequest, (*console).browserTargets)),
		withListening(inspect), withPicture(withOrigins(screenshot)),
		withListening(webCommand("discover-webmcp-tools ENDPOINT [TARGET]", "List the WebMCP tools of an open page", 2, pageRequest, (*console).webTools)),
		withListening(webCommand("analyze-web-bundle ENDPOINT [TARGET]", "Map the JavaScript of an open page", 2, pageRequest, (*console).webBundle)),
		withPicture(withOrigins(scenario)),
		withPicture(webCommand("capture-electron-scenario EXECUTABLE|REQUEST", "Drive an Electron application and record each step", 1, electronRequest, (*console).webCapture)),
		captures, withPicture(pictures),
	}
}

func withOrigins(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringSlice("origin", nil, "keep to this `ORIGIN` (repeatable)")
	return cmd
}

func withListening(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Int("observation-ms", 0, "listen for `N` milliseconds")
	return withOrigins(cmd)
}

func withPicture(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringP("output", "o", "", "write the picture to a new PNG `FILE`")
	return cmd
}

// webCommand is named after its tool. request makes the tool's arguments from at most count of the command's.
func webCommand[Out any](use, short string, count int, request func(*console, []string) (tool.Object, error), text func(*console, Out)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.RangeArgs(1, count)}
	name := strings.ReplaceAll(cmd.Name(), "-", "_")
	cmd.Long = short + ".\nA single argument may be the JSON request of " + name + ", a .json file that holds one, or - for stdin."
	if strings.Contains(use, "TARGET") {
		cmd.Long += "\nENDPOINT is a loopback DevTools endpoint, such as 127.0.0.1:9222. TARGET is a page's id, or a part of its URL or title; it may be left out if there is one page."
	}
	return withEvidenceOutput(caseCommand(cmd, func(c *console, args []string) (err error) {
		if _, err := os.Lstat(c.flag("output")); err == nil {
			return usagef("%s exists; give --output a new file", c.flag("output"))
		}
		if err := c.checkSave(); err != nil {
			return err
		}
		var arguments tool.Object
		if len(args) == 1 && (isRequest(args[0]) || strings.HasSuffix(args[0], ".json") && !strings.Contains(args[0], "://")) {
			arguments, err = objectRequest(args[0])
		} else {
			arguments, err = request(c, args)
		}
		if err != nil {
			return err
		}
		reply, err := c.call(name, c.withWebFlags(arguments).Value())
		if err != nil {
			return err
		}
		if _, summary := reply.Value.(*view.Result); summary || c.format == "json" {
			c.json(reply.JSON)
		} else {
			text(c, reply.Value.(Out))
			c.notes(reply.Record.Limitations...)
		}
		if err := c.save(reply); err != nil {
			return err
		}
		return c.savePicture(reply)
	}))
}

func objectRequest(argument string) (tool.Object, error) {
	data, err := readRequest(argument)
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(data)
	if err := value.Compact(); err != nil || value.Kind() != '{' {
		return nil, tool.Errorf(tool.InvalidRequest, "Give one JSON object.", "the request cannot be read: %.300v", cmp.Or(err, errors.New("it is not an object")))
	}
	return tool.Members(value), nil
}

func argumentOf(name string, value any) tool.Member {
	data, _ := tool.Marshal(value) // only strings, numbers and their containers come here
	return tool.Member{Name: name, Value: data}
}

// withWebFlags adds the flags that were given to a tool's arguments.
func (c *console) withWebFlags(arguments tool.Object) tool.Object {
	flags := c.cmd.Flags()
	for _, name := range []string{"observation-ms", "full-page", "channel-threshold"} {
		if flags.Changed(name) {
			arguments = append(arguments, tool.Member{Name: strings.ReplaceAll(name, "-", "_"), Value: jsontext.Value(c.flag(name))})
		}
	}
	if step := c.flag("step-id"); step != "" {
		arguments = append(arguments, argumentOf("step_id", step))
	}
	if origins, _ := flags.GetStringSlice("origin"); len(origins) > 0 { // none if there is no such flag
		arguments = append(arguments, argumentOf("allowed_origins", origins))
	}
	parts, _ := flags.GetStringSlice("include")
	for _, part := range parts {
		arguments = append(arguments, argumentOf("include_"+strings.ReplaceAll(part, "-", "_"), true))
	}
	if patterns, _ := flags.GetStringArray("ignore"); len(patterns) > 0 {
		arguments = append(arguments, argumentOf("normalization", ignoring(patterns)))
	}
	return arguments
}

func (c *console) savePicture(reply *define.Reply) error {
	if c.flag("output") == "" {
		return nil
	}
	if len(reply.Attachments) == 0 {
		return tool.Errorf(tool.InvalidRequest, "Record a screenshot, or leave --output out.", "there is no picture to write")
	}
	_, err := files.Publish(c.ctx, c.flag("output"), false, func(w io.Writer) error {
		_, err := w.Write(reply.Attachments[0].Data)
		return err
	})
	return err
}

func endpointRequest(_ *console, args []string) (tool.Object, error) {
	return tool.Object{argumentOf("cdp_endpoint", args[0])}, nil
}

// pageRequest finds the one page that the arguments mean.
func pageRequest(c *console, args []string) (tool.Object, error) {
	origins, _ := c.cmd.Flags().GetStringSlice("origin") // the flag exists
	list, err := fetch[*browser.Targets](c, "list_browser_targets", browser.Endpoint{CDPEndpoint: browser.Text(args[0]), AllowedOrigins: origins})
	if err != nil {
		return nil, err
	}
	wanted := strings.Join(args[1:], "")
	var found []string
	for _, t := range list.Targets {
		if t.TargetID == wanted {
			found = []string{wanted}
			break
		}
		if t.Type == "page" && strings.Contains(string(t.URL+"\n"+t.Title), wanted) {
			found = append(found, t.TargetID)
		}
	}
	if len(found) != 1 {
		return nil, tool.Errorf(tool.TargetUnavailable, "Name one by its id; `rea list-browser-targets` lists them.", "%d pages match %.80q", len(found), wanted)
	}
	return tool.Object{argumentOf("cdp_endpoint", args[0]), argumentOf("target_id", found[0])}, nil
}

func scenarioRequest(_ *console, args []string) (tool.Object, error) {
	return tool.Object{argumentOf("start_url", browser.Address{URL: browser.Text(args[0])})}, nil
}

func electronRequest(_ *console, args []string) (tool.Object, error) {
	return tool.Object{argumentOf("executable_path", args[0])}, nil
}

func capturesRequest(c *console, args []string) (tool.Object, error) {
	if len(args) != 2 {
		return nil, usagef("needs two files of Evidence, or one JSON request")
	}
	before, after := c.caseSource(args[0]), c.caseSource(args[1])
	record, err := c.session.Ledger.Resolve(c.ctx, before)
	if err != nil {
		return nil, err
	}
	if record.Operation == web.Inspect {
		side := func(s evidence.Source) web.Passive { return web.Passive{Inspection: web.From[browser.Inspection](s)} }
		return tool.Object{argumentOf("before", side(before)), argumentOf("after", side(after))}, nil
	}
	return tool.Object{argumentOf("before_scenario", before), argumentOf("after_scenario", after)}, nil
}

func picturesRequest(_ *console, args []string) (request tool.Object, _ error) {
	if len(args) != 2 {
		return nil, usagef("needs two PNGs or files of Evidence, or one JSON request")
	}
	for i, name := range []string{"before", "after"} {
		source := web.PictureFile(args[i])
		if strings.EqualFold(filepath.Ext(args[i]), ".json") {
			source = web.PictureSource(evidence.SourceFile(args[i], ""))
		}
		request = append(request, argumentOf(name, source))
	}
	return request, nil
}

func checkBrowser() finding {
	path, err := devtools.Find("")
	if err != nil {
		return finding{"browser", "absent", fmt.Sprintf("%v; only capture-browser-scenario needs one", err), devtools.InstallRemedy}
	}
	return finding{Name: "browser", Status: "ok", Detail: path}
}
