package cli

import (
	"cmp"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"rea/internal/catalog/define"
	"rea/internal/catalog/view"
	"rea/internal/catalog/workspace"
	"rea/internal/evidence"
	"rea/internal/files"
	"rea/internal/tool"
)

// caseCommand is command for one that takes part in a longer investigation,
// which a bundle carries from run to run as a session does for an agent.
func caseCommand(cmd *cobra.Command, work func(c *console, args []string) error) *cobra.Command {
	cmd.Flags().String("bundle", "", "read Evidence and unknowns from `FILE` if it exists, and keep the new ones there")
	cmd.Flags().String("save", "", "also write the result, as JSON, to `FILE`")
	return command(cmd, func(c *console, args []string) error {
		if err := c.loadCase(); err != nil {
			return err
		}
		records, unknowns := c.session.Ledger.Len()
		err := work(c, args)
		_, verdict := errors.AsType[exitError](err)
		if r, u := c.session.Ledger.Len(); c.flag("bundle") == "" || err != nil && !verdict || r == records && u == unknowns {
			return err
		}
		return cmp.Or(c.saveCase(), err)
	})
}

func (c *console) saveCase() error {
	path, err := files.Abs(c.flag("bundle"))
	if err != nil {
		return err
	}
	lock, err := files.Lock(c.ctx, path)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := c.loadCase(); err != nil { // another command may have added to it meanwhile
		return err
	}
	_, err = c.call("export_evidence_bundle", workspace.ExportArguments{Path: c.flag("bundle"), Overwrite: true})
	return err
}

func (c *console) loadCase() error {
	if _, err := os.Stat(c.flag("bundle")); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	_, err := c.call("import_evidence_bundle", workspace.ImportArguments{Path: c.flag("bundle")})
	return err
}

// caseSource reads an argument that is a file of Evidence, or an id in the bundle or the start of one.
func (c *console) caseSource(argument string) evidence.Source {
	if _, err := os.Stat(argument); err == nil || !strings.HasPrefix(argument, "ev_") {
		return evidence.SourceFile(argument, "")
	}
	return evidence.SourceOf(c.fullID(argument))
}

// fullID completes the id of a record or an unknown, if only one starts so.
func (c *console) fullID(start string) string {
	if id, ok := c.session.Ledger.Complete(start); ok {
		return id
	}
	var ids []string
	for _, u := range c.session.Ledger.Unknowns() {
		ids = append(ids, u.ID)
	}
	if ids = slices.Compact(slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, start) })); len(ids) == 1 {
		return ids[0]
	}
	return start
}

// showSaved is show that also obeys --save.
func showSaved[Out any](c *console, name string, arguments any, text func(Out)) error {
	_, err := showAndReturn(c, name, arguments, text)
	return err
}

func showAndReturn[Out any](c *console, name string, arguments any, text func(Out)) (value Out, err error) {
	if err := c.checkSave(); err != nil {
		return value, err
	}
	reply, err := c.call(name, arguments)
	if err != nil {
		return value, err
	}
	value, _ = reply.Value.(Out)
	if _, summary := reply.Value.(*view.Result); summary || c.format == "json" {
		c.json(reply.JSON)
	} else if text(value); reply.Record != nil {
		c.notes(reply.Record.Limitations...)
	}
	return value, c.save(reply)
}

// save obeys --save.
func (c *console) save(reply *define.Reply) (err error) {
	if path := c.flag("save"); path != "" {
		_, _, err = c.session.Publish(c.ctx, path, true, func(w io.Writer) error {
			_, err := w.Write(append(reply.JSON.Clone(), '\n'))
			return err
		})
	}
	return err
}

// checkSave lets --save replace an earlier result, and no other file.
func (c *console) checkSave() error {
	file, info, err := files.Open(c.flag("save"))
	if err != nil {
		return nil // Publish reports what is wrong with the path
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 32))
	for _, ours := range []string{`{"analysis_profile":`, `{"result":`, `{"boundary_id":`} {
		if info.Size() == 0 || strings.HasPrefix(string(start), ours) {
			return nil
		}
	}
	return tool.Errorf(tool.InvalidRequest, "Choose another path for --save.", "%s exists, and is not a result that rea saved", c.flag("save"))
}

// request is a tool's arguments as the user wrote them, with flags laid over them.
type request struct{ members tool.Object }

// newRequest reads the request in args, if there is one, and also decodes what it can into typed.
func newRequest(args []string, typed any) (*request, error) {
	if len(args) == 0 {
		return &request{}, nil
	}
	data, err := readRequest(args[0])
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(data)
	if err := value.Compact(); err != nil || value.Kind() != '{' {
		return nil, tool.Errorf(tool.InvalidRequest, "Give a JSON object.", "%.80s does not hold a JSON object (%.200v)", args[0], err)
	}
	if typed != nil {
		_ = json.Unmarshal(value, typed) // the tool words any fault better
	}
	return &request{tool.Members(value)}, nil
}

// set replaces a member, unless value is zero or empty.
func (r *request) set(name string, value any) {
	if v := reflect.ValueOf(value); v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0 {
		return
	}
	data, _ := tool.Marshal(value) // flags hold plain values
	r.members = append(slices.DeleteFunc(r.members, func(m tool.Member) bool { return m.Name == name }), tool.Member{Name: name, Value: data})
}

// MarshalJSON implements json.Marshaler.
func (r *request) MarshalJSON() ([]byte, error) { return r.members.Value(), nil }

// showRequest runs a tool on the JSON request in args.
func showRequest[Out any](c *console, name string, args []string, text func(Out)) error {
	r, err := newRequest(args, nil)
	if err != nil {
		return err
	}
	return showSaved(c, name, r, text)
}
