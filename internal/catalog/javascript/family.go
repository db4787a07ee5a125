// Package javascript holds the tools for JavaScript and Electron applications.
package javascript

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"rea/internal/artifact"
	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/javascript"
	"rea/internal/javascript/source"
	"rea/internal/session"
	"rea/internal/tool"
)

// Family returns the tools.
func Family() define.Family {
	return define.Family{Name: "javascript", Title: "JavaScript and Electron applications", Tools: []*define.Tool{
		analyzeApplication(), readSource(), searchSource(), recoverSources(),
		traceFeature(), traceSemantics(), compareVersions(), compareSourceToBundle(), compareExportShapes(),
	}}
}

// Policy is embedded in the arguments of a tool that reads an application's files.
type Policy struct {
	IntegrityPolicy string `json:"integrity_policy,omitzero" enum:"fail,record-and-continue" default:"fail" doc:"What to do when a file contradicts the hash that its archive declares."`
}

// opened is an application whose files are within reach.
type opened struct {
	*artifact.FS
	install javascript.Install
	tree    *source.Tree
	beside  io.Closer // the folder of a single file
}

// open opens an application, and makes it the subject of the call's Evidence.
func open(ctx context.Context, call *define.Call, path string, policy Policy) (*opened, error) {
	options, err := session.ArtifactOptions(policy.IntegrityPolicy, tool.Counter(ctx))
	if err != nil {
		return nil, err
	}
	files, err := artifact.OpenFS(ctx, path, options)
	if err != nil {
		return nil, session.ArtifactError(call.Record.Operation, err)
	}
	o := &opened{FS: files, install: javascript.Install{Root: "."}}
	if err := o.list(ctx); err != nil {
		return nil, errors.Join(explain(call, err), o.Close())
	}
	manifest := files.Inventory.Manifest
	call.Record.Subject = &evidence.Subject{Digest: evidence.Digest{SHA256: manifest.RootSHA256}, Format: manifest.RootFormat, LocalPath: &files.Path, Name: new(files.Name())}
	call.Record.CallerInputPath = &path
	return o, nil
}

func (o *opened) list(ctx context.Context) error {
	var fsys fs.FS = o.FS
	var err error
	if o.IsContainer() {
		o.install = javascript.Locate(fsys)
		if fsys, err = fs.Sub(fsys, o.install.Root); err == nil {
			o.tree, err = source.Walk(ctx, fsys)
		}
		return err
	}
	if format := o.Format(); format != "javascript" && format != "source-map" && format != "file" {
		return notAnApplication(o.Path, "it is "+artifact.Describe(format))
	}
	if o.Member == "" { // its source map may lie beside it
		real, err := filepath.EvalSymlinks(o.File)
		if err != nil {
			return err
		}
		root, err := os.OpenRoot(filepath.Dir(real))
		if err != nil {
			return err
		}
		o.beside = root
		o.tree, err = source.Single(root.FS(), filepath.Base(real))
		return err
	}
	o.tree, err = source.Single(fsys, o.Name())
	return err
}

func (o *opened) Close() error {
	if o.beside != nil {
		return errors.Join(o.beside.Close(), o.FS.Close())
	}
	return o.FS.Close()
}

// gaps words what could not be read of the container.
func (o *opened) gaps() (gaps []string) {
	if all := o.Inventory.Contradictions; len(all) > 0 {
		gaps = append(gaps, fmt.Sprintf("Files that contradict the hash that their archive declares: %d, such as %s. They were read as they are.", len(all), tool.Shorten(all[0].Path, 120)))
	}
	if all := o.Inventory.Problems; len(all) > 0 {
		gaps = append(gaps, fmt.Sprintf("Entries of the container with a problem: %d, such as %s (%s). inspect_artifact lists them.", len(all), tool.Shorten(all[0].Path, 120), all[0].Reason))
	}
	if others := o.install.Others; len(others) > 0 {
		gaps = append(gaps, fmt.Sprintf("Only the application in %s was read. Others: %d, such as %s.", o.install.Root, len(others), others[0]))
	}
	return gaps
}

func notAnApplication(path, why string) error {
	return tool.Errorf(tool.UnsupportedTarget, "Give a folder, an ASAR, an installed Electron application or a script. inspect_artifact lists what a container holds.",
		"%s is not a JavaScript application: %s", path, why)
}

// explain gives an error of the analyser its code and remedy.
func explain(call *define.Call, err error) error {
	if e, ok := errors.AsType[*source.LimitError](err); ok {
		return tool.Errorf(tool.ResourceConstraint, "Work on a part: a subfolder, one bundle, or source_paths.", "%v", e).
			With(session.LimitDetails{Operation: call.Record.Operation, Resource: e.What, Limit: e.Limit})
	}
	return session.ArtifactError(call.Record.Operation, err)
}

// noteProblems records the files that a tool passed over.
func noteProblems(call *define.Call, problems []source.Problem) {
	const most = 5
	for _, p := range problems[:min(len(problems), most)] {
		call.Limit("%s: %s", tool.Shorten(p.Path, 200), p.Detail)
	}
	if len(problems) > most {
		call.Limit("%d more files have a problem.", len(problems)-most)
	}
}
