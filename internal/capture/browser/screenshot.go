package browser

import (
	"bytes"
	"context"
	"image"
	"image/draw"
	"image/png"
	"math"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"rea/internal/capture/browser/devtools"
	"rea/internal/capture/browser/redact"
)

const (
	// MaxPixels bounds a picture that is decoded.
	MaxPixels = 64 << 20
	// maxPageSide bounds a screenshot of a whole page, in CSS pixels.
	maxPageSide = 8192
)

// Picture is a PNG.
type Picture struct {
	MediaType string `json:"media_type,omitzero"`
	SHA256    string `json:"sha256,omitzero"`
	Bytes     int    `json:"bytes,omitzero"`
	Width     int    `json:"width,omitzero"`
	Height    int    `json:"height,omitzero"`
	// Masked counts the areas that are black because they showed a credential or an excluded frame.
	Masked int    `json:"masked_regions,omitzero"`
	Data   []byte `json:"data_base64"`

	regions []region
}

// region is a part of a screenshot, as fractions of its width, and the text that it shows.
type region struct {
	x, y, width, height float64
	text                string
	// hidden is set for a frame whose content may not be shown, or cannot be checked.
	hidden bool
}

// NewPicture describes a PNG, without decoding its pixels.
func NewPicture(data []byte) (*Picture, error) {
	config, err := png.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, devtools.Failf(devtools.BadRequest, "Give a PNG, as capture_web_screenshot makes.", "the picture is not a PNG: %v", err)
	}
	if int64(config.Width)*int64(config.Height) > MaxPixels {
		return nil, devtools.Failf(devtools.TooLarge, "Use a smaller picture.", "the picture has %d×%d pixels, and the limit is %d", config.Width, config.Height, MaxPixels)
	}
	return &Picture{MediaType: "image/png", SHA256: digest(data), Bytes: len(data), Width: config.Width, Height: config.Height, Data: data}, nil
}

// Pixels decodes the picture.
func (p *Picture) Pixels() (*image.RGBA, error) {
	if _, err := NewPicture(p.Data); err != nil {
		return nil, err
	}
	decoded, err := png.Decode(bytes.NewReader(p.Data))
	if err != nil {
		return nil, devtools.Failf(devtools.BadRequest, "Take the screenshot again.", "the PNG is damaged: %v", err)
	}
	if pixels, ok := decoded.(*image.RGBA); ok {
		return pixels, nil
	}
	pixels := image.NewRGBA(decoded.Bounds())
	draw.Draw(pixels, pixels.Rect, decoded, image.Point{}, draw.Src)
	return pixels, nil
}

// Encode makes a Picture of pixels.
func Encode(pixels image.Image) (*Picture, error) {
	var data bytes.Buffer
	if err := png.Encode(&data, pixels); err != nil {
		return nil, err
	}
	return NewPicture(data.Bytes())
}

// screenshot takes a picture, and notes where text was just before and just
// after it. Which of that text is a credential is only known at the end.
func (t *tab) screenshot(ctx context.Context, whole, hideUnseen bool) (*Picture, error) {
	params, share := page.CaptureScreenshotParams{}, 0.0
	if whole {
		metrics, err := devtools.Call(ctx, t.Session, page.GetLayoutMetrics, cdp.Empty{})
		if err != nil {
			return nil, err
		}
		size := metrics.CSSContentSize
		if max(size.Width, size.Height) > maxPageSide {
			t.gap(FacetScreenshot, "the page is %.0f×%.0f, and the picture stops at %d pixels", size.Width, size.Height, maxPageSide)
		}
		params.Clip = &page.Viewport{Width: min(size.Width, maxPageSide), Height: min(size.Height, maxPageSide), Scale: 1}
		params.CaptureBeyondViewport, share = new(true), min(1, maxPageSide/size.Width)
	}
	return t.photograph(ctx, params, share, hideUnseen || len(t.filter) > 0)
}

// photograph takes the viewport, or if share is not 0, that share of the content's width.
func (t *tab) photograph(ctx context.Context, params page.CaptureScreenshotParams, share float64, hideUnseen bool) (*Picture, error) {
	before, err := t.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	shot, err := devtools.Call(ctx, t.Session, page.CaptureScreenshot, params)
	if err != nil {
		return nil, err
	}
	after, err := t.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	picture, err := NewPicture(shot.Data)
	if err != nil {
		return nil, err
	}
	picture.regions = t.regions(before, share, hideUnseen)
	if later := t.regions(after, share, hideUnseen); !slices.Equal(later, picture.regions) {
		picture.regions = append(picture.regions, later...)
	}
	return picture, nil
}

func (t *tab) regions(s *snapshot, share float64, hideUnseen bool) (regions []region) {
	d := s.documents[0]
	if len(d.Layout.Bounds) == 0 {
		return nil
	}
	// The first box is the viewport. Fractions of a width hold at any zoom and pixel density.
	left, top, unit := d.ScrollOffsetX, d.ScrollOffsetY, d.Layout.Bounds[0][2]
	if share != 0 {
		left, top, unit = 0, 0, d.ContentWidth*share
	}
	for i, box := range d.Layout.Bounds {
		if text, hidden := t.shown(s, d, i, hideUnseen); (text != "" || hidden) && box[2] > 0 {
			regions = append(regions, region{(box[0] - left) / unit, (box[1] - top) / unit, box[2] / unit, box[3] / unit, text, hidden})
		}
	}
	return regions
}

// shown returns the text in a layout box. For a frame, that is all the text within it.
func (t *tab) shown(s *snapshot, d *document, box int, hideUnseen bool) (text string, hidden bool) {
	node := d.Layout.NodeIndex[box]
	inner, hasDocument := d.frames[node]
	switch {
	case hasDocument:
		frame := s.documents[inner]
		hidden = !t.filter.allowsWithin(s.text(frame.DocumentURL))
		var all []byte
		for i := range frame.Layout.NodeIndex {
			part, hide := t.shown(s, frame, i, hideUnseen)
			all, hidden = append(append(all, part...), '\n'), hidden || hide
		}
		return string(all), hidden
	case s.isFrame(d, node):
		return "", hideUnseen
	case s.isPassword(d, node):
		return "", false
	case s.tag(d, node) == "select": // its options have no boxes
		return s.selected(d, node), false
	}
	return s.text(d.Layout.Text[box]) + d.values[node] + s.placeholder(d, node), false
}

func (s *snapshot) placeholder(d *document, node int64) string {
	if value, isControl := d.values[node]; !isControl || value != "" {
		return ""
	}
	return s.attribute(d, node, "placeholder")
}

// selected returns the text below a select element.
func (s *snapshot) selected(d *document, node int64) (text string) {
	for i := node + 1; int(i) < len(d.Nodes.ParentIndex) && d.Nodes.ParentIndex[i] >= node; i++ {
		text += s.text(d.Nodes.NodeValue[i]) + "\n"
	}
	return text
}

// mask blacks out the regions that show a credential or are hidden.
func (p *Picture) mask(secrets *redact.Redactor) error {
	const margin = 2
	var boxes []image.Rectangle
	scale, frame := float64(p.Width), image.Rect(0, 0, p.Width, p.Height)
	for _, r := range p.regions {
		box := image.Rect(int(r.x*scale), int(r.y*scale), int(math.Ceil((r.x+r.width)*scale)), int(math.Ceil((r.y+r.height)*scale))).Inset(-margin)
		if box.Overlaps(frame) && (r.hidden || secrets.Clean(r.text) != r.text) {
			if !r.hidden { // to the edge, or its length would show, and would differ from run to run
				box.Max.X = p.Width
			}
			boxes = append(boxes, box)
		}
	}
	if p.regions = nil; boxes == nil {
		return nil
	}
	pixels, err := p.Pixels()
	if err != nil {
		return err
	}
	for _, box := range boxes {
		draw.Draw(pixels, box, image.Black, image.Point{}, draw.Src)
	}
	masked, err := Encode(pixels)
	if err == nil {
		*p = *masked
		p.Masked = len(boxes)
	}
	return err
}
