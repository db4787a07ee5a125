package promises_test

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/internal/testenv"
)

// schema is the part of JSON Schema that the tools use.
type schema struct {
	Type                         string
	Ref                          string             `json:"$ref"`
	Defs                         map[string]*schema `json:"$defs"`
	Properties                   map[string]*schema
	Required                     []string
	Items                        *schema
	AdditionalProperties         json.RawMessage
	AnyOf                        []*schema
	Enum                         []string
	Default                      json.RawMessage
	Minimum, MinLength, MinItems json.Number
	Maximum, MaxLength, MaxItems json.Number
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func schemaOf(advertised any) (s *schema) {
	return must(s, json.Unmarshal(must(json.Marshal(advertised)), &s))
}

// addSchema adds a line for each place in a value. Alternatives share their places.
func (o offer) addSchema(key string, s, root *schema) {
	if s.Ref != "" {
		s = root.Defs[strings.TrimPrefix(s.Ref, "#/$defs/")]
	}
	if o[key] == nil {
		o[key] = terms{}
	}
	if s.Type != "" {
		o[key].widen("type", s.Type)
	}
	if s.Enum != nil {
		o[key].widen("enum", s.Enum...)
	}
	for name, value := range map[string]string{
		"default": string(s.Default), "min": string(cmp.Or(s.Minimum, s.MinLength, s.MinItems)), "max": string(cmp.Or(s.Maximum, s.MaxLength, s.MaxItems)),
	} {
		if value != "" && !strings.Contains(key, " gives ") {
			o[key][name] = value
		}
	}
	for _, alternative := range s.AnyOf {
		o.addSchema(key, alternative, root)
	}
	if s.Items != nil {
		o.addSchema(key+"[]", s.Items, root)
	}
	if values := new(schema); json.Unmarshal(s.AdditionalProperties, values) == nil {
		o.addSchema(key+"{}", values, root)
	}
	for name, member := range s.Properties {
		o.addSchema(key+"."+name, member, root)
		if slices.Contains(s.Required, name) {
			o[key+"."+name]["required"] = "yes"
		}
	}
}

// addTool records the members that all Evidence has once, not for each tool.
func (o offer) addTool(tool *mcp.Tool) {
	in, out := schemaOf(tool.InputSchema), schemaOf(tool.OutputSchema)
	o.addSchema(tool.Name+" takes $", in, in)
	if out == nil {
		return
	}
	if result := out.Properties["normalized_result"]; result != nil {
		delete(out.Properties, "normalized_result")
		o.addSchema("Evidence gives $", out, out)
		out = &schema{Type: "object", Defs: out.Defs, Properties: map[string]*schema{"normalized_result": result}, Required: out.Required}
	}
	o.addSchema(tool.Name+" gives $", out, out)
}

// offerOf asks a door for its tools, prompts and resources, leaving out the names that skip accepts.
func offerOf(t *testing.T, door string, skip func(name string) bool) offer {
	cmd := exec.Command(testenv.Rea(t), door)
	cmd.Env = append(os.Environ(), "REA_HOME="+t.TempDir(), "REA_HOST_CONFIG=", "REA_KEYRING=off")
	session := must(mcp.NewClient(&mcp.Implementation{Name: "promises"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil))
	defer session.Close()
	o := offer{}
	for tool, err := range session.Tools(t.Context(), nil) {
		if !skip(must(tool, err).Name) {
			o.addTool(tool)
		}
	}
	for prompt, err := range session.Prompts(t.Context(), nil) {
		if skip(must(prompt, err).Name) {
			continue
		}
		o["prompt "+prompt.Name] = terms{}
		for _, argument := range prompt.Arguments {
			o["prompt "+prompt.Name+"."+argument.Name] = required(argument.Required)
		}
	}
	if session.InitializeResult().Capabilities.Resources != nil {
		for resource, err := range session.Resources(t.Context(), nil) {
			o["resource "+must(resource, err).URI] = terms{}
		}
		for template, err := range session.ResourceTemplates(t.Context(), nil) {
			o["resource "+must(template, err).URITemplate] = terms{}
		}
	}
	return o
}

func required(is bool) terms {
	if is {
		return terms{"required": "yes"}
	}
	return terms{}
}

func TestTools(t *testing.T) {
	hold(t, "tools", offerOf(t, "mcp", func(string) bool { return false }))
}

func TestTheHostsOwnTools(t *testing.T) {
	hold(t, "host", offerOf(t, "host", func(name string) bool { return strings.HasPrefix(name, "rea__") }))
}
