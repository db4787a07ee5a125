package compare

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"

	"rea/internal/capture/browser"
	"rea/internal/capture/browser/devtools"
)

// Size is that of a picture.
type Size struct {
	Width  int `json:"width"`
	Height int `json:"height"`
}

// Box is a part of a picture.
type Box struct {
	X int `json:"x"`
	Y int `json:"y"`
	Size
}

// Difference is how two pictures differ. They are laid over each other at the top left, and a pixel that only one has is changed.
type Difference struct {
	OverallStatus   string  `json:"overall_status" enum:"unchanged,changed,unknown"`
	FirstDifference string  `json:"first_difference,omitzero"`
	Before          Size    `json:"before"`
	After           Size    `json:"after"`
	ComparedPixels  int     `json:"compared_pixels"`
	ChangedPixels   int     `json:"changed_pixels"`
	ChangedRatio    float64 `json:"changed_ratio"`
	MaximumDelta    int     `json:"maximum_channel_delta"`
	// Bounds holds every changed pixel.
	Bounds *Box `json:"changed_bounds"`
}

// Pictures compares two pictures. A channel may differ by threshold and count as equal.
// draw makes a picture of the difference: the later one, faded, with the changes in red.
func Pictures(ctx context.Context, before, after *browser.Picture, threshold int) (_ *Difference, draw func() (*browser.Picture, error), err error) {
	a, err := before.Pixels()
	if err != nil {
		return nil, nil, err
	}
	b := a
	if !bytes.Equal(before.Data, after.Data) {
		if b, err = after.Pixels(); err != nil {
			return nil, nil, err
		}
	}
	frame := a.Rect.Union(b.Rect)
	if int64(frame.Dx())*int64(frame.Dy()) > browser.MaxPixels {
		return nil, nil, devtools.Failf(devtools.TooLarge, "Compare pictures of similar shape.", "together the pictures cover over %d pixels", browser.MaxPixels)
	}
	d := &Difference{OverallStatus: Unchanged, Before: Size{a.Rect.Dx(), a.Rect.Dy()}, After: Size{b.Rect.Dx(), b.Rect.Dy()}, ComparedPixels: frame.Dx() * frame.Dy()}
	var bounds image.Rectangle
	for y := 0; y < frame.Max.Y && a != b && ctx.Err() == nil; y++ {
		for x := range frame.Max.X {
			delta := deltaAt(a, b, x, y)
			if d.MaximumDelta = max(d.MaximumDelta, min(delta, 255)); delta > threshold {
				d.ChangedPixels, bounds = d.ChangedPixels+1, bounds.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	if d.ChangedPixels > 0 {
		d.changed(bounds)
	}
	return d, func() (*browser.Picture, error) { return browser.Encode(highlight(a, b, threshold)) }, ctx.Err()
}

func (d *Difference) changed(bounds image.Rectangle) {
	d.OverallStatus, d.ChangedRatio = Changed, float64(d.ChangedPixels)/float64(d.ComparedPixels)
	d.Bounds = &Box{bounds.Min.X, bounds.Min.Y, Size{bounds.Dx(), bounds.Dy()}}
	d.FirstDifference = fmt.Sprintf("%d pixels differ, within %d×%d at (%d, %d)", d.ChangedPixels, bounds.Dx(), bounds.Dy(), bounds.Min.X, bounds.Min.Y)
	if d.Before != d.After {
		d.FirstDifference = fmt.Sprintf("the size %d×%d became %d×%d", d.Before.Width, d.Before.Height, d.After.Width, d.After.Height)
	}
}

// deltaAt is the largest difference of a channel, or more than any threshold where a picture has no pixel.
func deltaAt(a, b *image.RGBA, x, y int) (delta int) {
	if at := image.Pt(x, y); !at.In(a.Rect) || !at.In(b.Rect) {
		return 256
	}
	p, q := a.Pix[a.PixOffset(x, y):], b.Pix[b.PixOffset(x, y):]
	for i := range 4 {
		delta = max(delta, int(p[i])-int(q[i]), int(q[i])-int(p[i]))
	}
	return delta
}

func highlight(a, b *image.RGBA, threshold int) image.Image {
	const shades = 64
	palette := color.Palette{color.RGBA{R: 255, A: 255}}
	for shade := range shades {
		palette = append(palette, color.Gray{Y: uint8(256 - shades + shade)})
	}
	out := image.NewPaletted(a.Rect.Union(b.Rect), palette)
	for y := range out.Rect.Max.Y {
		for x := range out.Rect.Max.X {
			if p := b.RGBAAt(x, y); deltaAt(a, b, x, y) <= threshold {
				out.SetColorIndex(x, y, uint8(1+(int(p.R)+2*int(p.G)+int(p.B))*shades/1024))
			}
		}
	}
	return out
}
