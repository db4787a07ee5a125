// Package artifact holds the tools that list, extract and compare folders, archives and packages.
package artifact

import (
	"context"

	"rea/internal/artifact"
	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/session"
	"rea/internal/tool"
)

// Family returns the tools that read artifacts.
func Family() define.Family {
	return define.Family{Name: "artifact", Title: "Folders, archives and packages", Tools: []*define.Tool{
		inspectArtifact(), extractArtifact(), compareArtifacts(),
	}}
}

// Input says which artifact to read, and how far to trust it.
type Input struct {
	Path   string `json:"path,omitzero" example:"app.zip!/resources/app.asar" doc:"A folder, an archive or a member of one. Without it, the open target."`
	Policy string `json:"integrity_policy,omitzero" enum:"fail,record-and-continue" default:"fail" doc:"What to do with an entry that contradicts its declared hash: fail, or record it as untrusted and go on."`
}

// read opens the artifact, and makes it the subject of the Evidence once work has its manifest.
func (in Input) read(ctx context.Context, call *define.Call, work func(*artifact.Root) (artifact.Manifest, error)) (err error) {
	defer func() { err = session.ArtifactError(call.Record.Operation, err) }()
	path := in.Path
	if path != "" {
		call.Record.CallerInputPath = &in.Path
	} else if call.Target == nil {
		return tool.Errorf(tool.TargetUnavailable, "Give path, or call open_binary first.", "%s needs an artifact, and none is open", call.Record.Operation)
	} else if path, err = call.Target.Path, call.Target.CheckUnchanged(); err != nil {
		return err
	}
	options, err := session.ArtifactOptions(in.Policy, tool.Counter(ctx))
	if err != nil {
		return err
	}
	root, err := artifact.Open(ctx, path, options)
	if err != nil {
		return err
	}
	defer root.Close()
	manifest, err := work(root)
	if err != nil {
		return err
	}
	if in.Path == "" && manifest.RootSHA256 != call.Target.SHA256 {
		return &artifact.ChangedError{Path: path}
	}
	call.Record.Subject = &evidence.Subject{
		Digest: evidence.Digest{SHA256: manifest.RootSHA256}, Format: manifest.RootFormat, LocalPath: &root.Path, Name: new(root.Name()),
	}
	return nil
}
