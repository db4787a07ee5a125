package layout

import (
	"cmp"
	"math"
	"slices"
)

const (
	portSpacing  = 14 // between the ends of edges on one side of a box
	trackSpacing = 6  // between the lines along which edges cross over in a gap
	gapMargin    = 16 // from a layer to the nearest of those lines
	curveGap     = 110
	loopReach    = 12 // how far an edge from a box to itself stands off
)

func (p *placement) route() *Drawing {
	p.keepOrder()
	tracks := make([]int, p.layers)
	if !p.sideways {
		p.spreadEnds()
		tracks = p.assignTracks()
	}
	heights, tops := make([]float64, p.layers), make([]float64, p.layers+1)
	for box, size := range p.sizes {
		heights[p.layer[box]] = max(heights[p.layer[box]], size.Height)
	}
	for layer, height := range heights {
		gap := float64(2*gapMargin + tracks[layer]*trackSpacing)
		if p.sideways {
			gap = curveGap
		}
		tops[layer+1] = tops[layer] + height + gap
	}
	d := &Drawing{Size: Size{p.width + loopReach, tops[p.layers-1] + heights[p.layers-1]}}
	for box, size := range p.sizes {
		d.Boxes = append(d.Boxes, Point{math.Round(p.x[box] - size.Width/2), tops[p.layer[box]]})
	}
	for _, l := range p.links {
		first := p.layer[l.upper]
		points := []Point{{p.x[l.upper], tops[first] + p.sizes[l.upper].Height}, {p.x[l.lower], tops[p.layer[l.lower]]}}
		if l.upper == l.lower {
			points = loop(d.Boxes[l.upper], p.sizes[l.upper])
		} else if !l.direct {
			points = []Point{{l.xs[0], points[0][1]}}
			for i, track := range l.tracks {
				above, below := tops[first+i]+heights[first+i], tops[first+i+1]
				turn := above + float64(gapMargin+track*trackSpacing)
				if p.sideways {
					turn = (above + below) / 2
				}
				points = append(points, Point{l.xs[i], above}, Point{l.xs[i], turn}, Point{l.xs[i+1], turn}, Point{l.xs[i+1], below})
			}
			points = append(points, points[len(points)-1])
		}
		if l.reversed && l.upper != l.lower {
			slices.Reverse(points)
		}
		d.Routes = append(d.Routes, Route{points, l.direct})
	}
	return d
}

// loop goes from the bottom of a box round its right side to its top.
func loop(corner Point, size Size) []Point {
	top, bottom, right := corner[1], corner[1]+size.Height, corner[0]+size.Width
	in, out := right-min(loopReach, size.Width/2), right+loopReach
	return []Point{{in, bottom}, {in, bottom + loopReach}, {out, bottom + loopReach}, {out, top - loopReach}, {in, top - loopReach}, {in, top}}
}

// spreadEnds gives each edge its own place on the side of a box, in the order in which they head off.
func (p *placement) spreadEnds() {
	type end struct {
		x, next *float64
		heading float64
	}
	bottoms, tops := make([][]end, len(p.sizes)), make([][]end, len(p.sizes))
	for _, l := range p.links {
		if last := len(l.xs) - 1; l.routed() {
			bottoms[l.upper] = append(bottoms[l.upper], end{&l.xs[0], &l.xs[1], l.xs[1]})
			tops[l.lower] = append(tops[l.lower], end{&l.xs[last], &l.xs[last-1], l.xs[last-1]})
		}
	}
	for box, size := range p.sizes {
		for _, ends := range [][]end{bottoms[box], tops[box]} {
			slices.SortStableFunc(ends, func(a, b end) int { return cmp.Compare(a.heading, b.heading) })
			step := min(portSpacing, size.Width/float64(len(ends)+1))
			for i, e := range ends {
				*e.x += step * (float64(i) - float64(len(ends)-1)/2)
			}
		}
	}
	// An end that is nearly in line with its edge moves into line, if there is room, in place of a small step.
	for box, size := range p.sizes {
		for _, ends := range [][]end{tops[box], bottoms[box]} {
			for _, e := range ends {
				to := *e.next
				crowded := slices.ContainsFunc(ends, func(other end) bool { return other.x != e.x && math.Abs(*other.x-to) < trackSpacing })
				if !crowded && math.Abs(to-*e.x) <= portSpacing && math.Abs(to-p.x[box]) < size.Width/2-trackSpacing {
					*e.x = to
				}
			}
		}
	}
}

// keepOrder mirrors the drawing if that puts the edges of a box more in the order in which they were given.
func (p *placement) keepOrder() {
	agreement := 0
	for i := 1; i < len(p.links); i++ {
		if a, b := p.links[i-1], p.links[i]; a.upper == b.upper || a.lower == b.lower {
			agreement += cmp.Compare(p.x[b.lower]+p.x[b.upper], p.x[a.lower]+p.x[a.upper])
		}
	}
	mirror := func(xs []float64) {
		for i, x := range xs {
			xs[i] = p.width - x
		}
	}
	if agreement < 0 {
		mirror(p.x)
		for _, l := range p.links {
			mirror(l.xs)
		}
	}
}

// assignTracks keeps apart the edges that cross over in one gap, and returns how many tracks each gap needs beyond its first.
func (p *placement) assignTracks() []int {
	type jog struct {
		from, to float64
		track    *int
	}
	gaps := make([][]jog, p.layers)
	for _, l := range p.links {
		for i := range l.tracks {
			if math.Abs(l.xs[i]-l.xs[i+1]) >= 1 {
				gap := p.layer[l.upper] + i
				gaps[gap] = append(gaps[gap], jog{l.xs[i], l.xs[i+1], &l.tracks[i]})
			}
		}
	}
	needed := make([]int, p.layers)
	for gap, jogs := range gaps {
		// Of two that go the same way, the one that starts further ahead turns first, so that they do not cross.
		ahead := func(j jog) float64 { return math.Copysign(1, j.to-j.from) * j.from }
		slices.SortStableFunc(jogs, func(a, b jog) int { return cmp.Compare(ahead(b), ahead(a)) })
		for i, j := range jogs {
			for _, above := range jogs[:i] {
				if min(j.from, j.to) < max(above.from, above.to)+trackSpacing && min(above.from, above.to) < max(j.from, j.to)+trackSpacing {
					*j.track = max(*j.track, *above.track+1)
				}
			}
			needed[gap] = max(needed[gap], *j.track)
		}
	}
	return needed
}
