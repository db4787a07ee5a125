package browser

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/capture/browser"
	"rea/internal/capture/browser/compare"
	"rea/internal/catalog/define"
	"rea/internal/evidence"
	"rea/internal/files"
	"rea/internal/tool"
	"rea/internal/tool/schema"
)

// maxPictureBytes bounds a PNG that is read from a file.
const maxPictureBytes = 128 << 20

// PictureSource is an argument that gives a picture.
type PictureSource struct {
	Members jsontext.Value `json:",embed"`
}

// PictureFile supplies the PNG in a file.
func PictureFile(path string) PictureSource {
	quoted, _ := jsontext.AppendQuote(nil, path) // invalid UTF-8 is replaced
	return PictureSource{tool.Object{{Name: "path", Value: quoted}}.Value()}
}

// JSONSchema adds the other forms to those of Evidence.
func (PictureSource) JSONSchema() *schema.Schema {
	s := evidence.Source{}.JSONSchema()
	s.Description = `Evidence of a screenshot or of a scenario, as {"kind":"retained-evidence","evidence_id":"ev_…"}; or its artifact; or {"path":…} of a PNG.`
	s.Properties = append(s.Properties, schema.Property{Name: "data_base64", Schema: &schema.Schema{Type: "string"}})
	return s
}

// PicturesArguments are the arguments of compare_web_screenshots.
type PicturesArguments struct {
	Before           PictureSource `json:"before"`
	After            PictureSource `json:"after"`
	StepID           string        `json:"step_id,omitzero" doc:"For a scenario: the step. Default the last that has a screenshot."`
	ChannelThreshold int           `json:"channel_threshold,omitzero" default:"0" min:"0" max:"255" doc:"How far a colour channel may differ and count as equal."`
}

// PictureComparison is the result of compare_web_screenshots.
type PictureComparison struct {
	compare.Difference
	// PictureSHA256 identifies the image that goes with the reply.
	PictureSHA256 string `json:"difference_sha256"`
}

func compareScreenshots() *define.Tool {
	return define.Evidence(tool.Spec{
		Name:        "compare_web_screenshots",
		Description: "Compare two screenshots pixel by pixel, and return an image with the differences in red. No browser is contacted.",
	}, func(ctx context.Context, call *define.Call, in PicturesArguments) (_ *PictureComparison, err error) {
		defer func() { err = explain(call, err) }()
		before, err := in.Before.read(ctx, call, "before", in.StepID)
		if err != nil {
			return nil, err
		}
		after, err := in.After.read(ctx, call, "after", in.StepID)
		if err != nil {
			return nil, err
		}
		difference, draw, err := compare.Pictures(ctx, before.Picture, after.Picture, in.ChannelThreshold)
		if err != nil {
			return nil, err
		}
		picture, err := draw()
		if err != nil {
			return nil, err
		}
		if (before.partial || after.partial) && difference.OverallStatus == compare.Unchanged {
			difference.OverallStatus = compare.Unknown
		}
		attach(call, picture)
		call.Parameters = in
		return &PictureComparison{*difference, picture.SHA256}, nil
	})
}

// given is a picture, and whether the capture that it is from lacks something.
type given struct {
	*browser.Picture
	partial bool
}

// read returns the picture, and replaces the argument by a reference to it.
func (p *PictureSource) read(ctx context.Context, call *define.Call, argument, step string) (_ *given, err error) {
	var picture *browser.Picture
	members := tool.Members(p.Members)
	switch {
	case members.Get("kind") != nil || members.Get("evidence_id") != nil:
		return p.readEvidence(ctx, call, argument, step)
	case members.Get("path") != nil:
		picture, err = readPicture(members.Text("path"))
	default:
		picture, err = decodePicture(argument, p.Members)
	}
	if err != nil {
		return nil, err
	}
	if source, found := screenshotOf(call, picture); found {
		p.Members = source.Members
		return p.readEvidence(ctx, call, argument, step)
	}
	p.Members = jsontext.Value(`{"sha256":"` + picture.SHA256 + `"}`)
	vouchless(call, argument)
	return &given{Picture: picture}, nil
}

// screenshotOf finds the record of this session that a picture came from.
func screenshotOf(call *define.Call, picture *browser.Picture) (evidence.Source, bool) {
	for header, err := range call.Session.Ledger.Headers() {
		if err != nil || header.Operation != Screenshot {
			continue
		}
		var shot browser.Screenshot
		if record, err := call.Session.Ledger.Get(header.EvidenceID); err == nil && record.Decode(&shot) == nil && shot.Artifact != nil && bytes.Equal(shot.Artifact.Data, picture.Data) {
			return evidence.SourceOf(record.ID), true
		}
	}
	return evidence.Source{}, false
}

func decodePicture(argument string, value jsontext.Value) (*browser.Picture, error) {
	var sent browser.Picture
	if json.Unmarshal(value, &sent) != nil || sent.Data == nil {
		return nil, tool.BadArgument(argument, PictureSource{}.JSONSchema().Description, "%s has no valid data_base64, path or Evidence", argument)
	}
	picture, err := browser.NewPicture(sent.Data)
	if err == nil && sent.SHA256 != "" && sent.SHA256 != picture.SHA256 {
		return nil, tool.Errorf(tool.ArtifactIntegrityMismatch, "Pass the artifact unchanged, or its Evidence.", "the data of %s does not have its sha256", argument)
	}
	return picture, err
}

func readPicture(path string) (*browser.Picture, error) {
	path, err := files.Abs(path)
	if err != nil {
		return nil, err
	}
	file, info, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() > maxPictureBytes {
		return nil, tool.Errorf(tool.ResourceConstraint, "Use a smaller picture.", "%s is over %d bytes", path, maxPictureBytes)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxPictureBytes))
	if err != nil {
		return nil, err
	}
	return browser.NewPicture(data)
}

func (p *PictureSource) readEvidence(ctx context.Context, call *define.Call, argument, step string) (*given, error) {
	record, err := call.Use(ctx, evidence.Source(*p), Screenshot, WebScenario, ElectronCapture)
	if err != nil {
		return nil, err
	}
	derive(call, record)
	p.Members = evidence.SourceOf(record.ID).Members
	var shot browser.Screenshot
	var capture browser.Capture
	if err := errors.Join(record.Decode(&shot), record.Decode(&capture)); err != nil {
		return nil, err
	}
	limitedBy(call, argument, shot.Completeness)
	if step != "" {
		capture.Steps = slices.DeleteFunc(capture.Steps, func(s browser.Step) bool { return s.StepID != step })
	}
	if picture := cmp.Or(lastPicture(&capture), shot.Artifact); picture != nil {
		return &given{picture, len(shot.Completeness.Gaps) > 0}, nil
	}
	return nil, tool.BadArgument(argument, "Give the step_id of a step that has a screenshot.", "%s has no such screenshot", argument)
}
