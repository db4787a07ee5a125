package cli

import (
	"os"

	"rea/internal/catalog/managed"
	"rea/internal/dotnet"
	"rea/internal/evidence"
	"rea/internal/proc"
	"rea/internal/provider"
	"rea/internal/session"
)

// This file lets the commands that are not about .NET do something useful with a .NET file.

// managedKind says how the file at path holds a .NET program. The command reports any error when it reads the file itself.
func (c *console) managedKind(path string) dotnet.Kind {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return dotnet.NotManaged
	}
	target, err := c.session.Load(c.ctx, session.Request{Path: path, ProviderID: provider.Builtin})
	if err != nil {
		return dotnet.NotManaged
	}
	defer target.Close()
	kind, _ := dotnet.Recognise(target.Image)
	return kind
}

func (c *console) holdsOnlyIL(path string) bool {
	kind := c.managedKind(path)
	return kind.HasIL() && kind != dotnet.MixedMode
}

// noteManaged warns that a native command does not see the IL of the open target.
func (c *console) noteManaged(path string) {
	if kind, _ := dotnet.Recognise(c.session.Current().Image); kind.HasIL() {
		c.notes("this is a .NET program, and this command does not read IL; use `rea members " + proc.ShellWord(path) + "` and `rea il`")
	}
}

// managedProjection returns the request for the graph of an assembly.
func (c *console) managedProjection(path string) (in managed.GraphArguments, err error) {
	reply, err := c.call(managed.InspectArtifact, managed.ArtifactArguments{FileArguments: c.managedFile(path)})
	if err == nil {
		in.Artifact = new(evidence.SourceOf(reply.Record.ID))
	}
	return in, err
}

// managedGraph gives an assembly to the commands that take an application.
func (c *console) managedGraph(path string) (evidence.Source, error) {
	in, err := c.managedProjection(path)
	if err != nil {
		return evidence.Source{}, err
	}
	reply, err := c.call(managed.ProjectGraph, in)
	if err != nil {
		return evidence.Source{}, err
	}
	return evidence.SourceOf(reply.Record.ID), nil
}
