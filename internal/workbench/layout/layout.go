// Package layout places the boxes of a directed graph in layers, and routes its
// edges between them. Dagre's algorithms choose the layers and the order within
// them; the routes are then squared off, so that no edge crosses a box.
package layout

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/d2lang/dagro"
)

// The largest graph that is laid out. A layout cannot be interrupted, so these bound its time.
const (
	MaxBoxes = 2000
	MaxEdges = 6000
	// maxCrossings bounds how many times edges pass through a layer, which is what a layout costs.
	maxCrossings = 12000
	maxSide      = 1e7
)

// Graph is what to lay out. Its first box is where it starts.
type Graph struct {
	Boxes []Size `json:"boxes"`
	Edges []Edge `json:"edges"`
	// Sideways puts the layers from left to right, and lets the edges of a box share one end, to be drawn as curves.
	Sideways bool `json:"sideways,omitzero"`
}

// Size is the room that a box needs.
type Size struct {
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// Edge joins two boxes, by their indexes.
type Edge struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// Point is x and y.
type Point [2]float64

// Drawing gives the top left corner of each box, and the route of each edge, in the graph's order.
type Drawing struct {
	Size
	Boxes  []Point `json:"boxes"`
	Routes []Route `json:"routes"`
}

// Route is an edge's path: its start, four points for each gap between layers that it crosses, and its end.
type Route struct {
	Points []Point `json:"points"`
	// Direct marks a straight line that may cross boxes. The longest edges of a very tangled graph are such.
	Direct bool `json:"direct,omitzero"`
}

// Check says what is wrong with a graph.
func (g *Graph) Check() error {
	if len(g.Boxes) > MaxBoxes || len(g.Edges) > MaxEdges {
		return fmt.Errorf("a graph of %d boxes and %d edges is too large to draw; the most is %d and %d", len(g.Boxes), len(g.Edges), MaxBoxes, MaxEdges)
	}
	for i, box := range g.Boxes {
		if !(box.Width >= 1 && box.Height >= 1 && box.Width <= maxSide && box.Height <= maxSide) {
			return fmt.Errorf("box %d is %g by %g; a side is from 1 to %g", i, box.Width, box.Height, maxSide)
		}
	}
	for i, e := range g.Edges {
		if min(e.From, e.To) < 0 || max(e.From, e.To) >= len(g.Boxes) {
			return fmt.Errorf("edge %d joins boxes %d and %d, and there are %d", i, e.From, e.To, len(g.Boxes))
		}
	}
	return nil
}

// atOnce bounds the layouts that run, so that abandoned ones do not pile up.
// It is more than one, so that a small graph need not wait for the large one that the person has just left.
const atOnce = 2

// Engine lays out a few graphs at a time.
type Engine struct {
	busy chan struct{}
	draw func(*Graph) (*Drawing, error)
}

// NewEngine returns an idle engine.
func NewEngine() *Engine { return &Engine{make(chan struct{}, atOnce), draw} }

// Draw lays out a graph that has passed Check. It returns as soon as ctx ends.
func (e *Engine) Draw(ctx context.Context, g *Graph) (*Drawing, error) {
	select {
	case e.busy <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var drawing *Drawing
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the layout failed: %v", cause)
			}
			<-e.busy
			done <- err
		}()
		if err = ctx.Err(); err == nil {
			drawing, err = e.draw(g)
		}
	}()
	select {
	case err := <-done:
		return drawing, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func draw(g *Graph) (*Drawing, error) {
	if len(g.Boxes) == 0 {
		return &Drawing{}, nil
	}
	sizes := slices.Clone(g.Boxes)
	if g.Sideways {
		for i, size := range sizes {
			sizes[i] = Size{size.Height, size.Width}
		}
	}
	p, err := place(sizes, orient(g), g.Sideways)
	if err != nil {
		return nil, err
	}
	d := p.route()
	if g.Sideways {
		d.transpose()
	}
	return d, nil
}

func (d *Drawing) transpose() {
	d.Size = Size{d.Height, d.Width}
	swap := func(points []Point) {
		for i, p := range points {
			points[i] = Point{p[1], p[0]}
		}
	}
	swap(d.Boxes)
	for _, route := range d.Routes {
		swap(route.Points)
	}
}

// link is an edge, turned to point down.
type link struct {
	upper, lower     int
	reversed, direct bool
	// xs is where it is in each layer, from upper's to lower's, and tracks is its line in each gap between them.
	xs     []float64
	tracks []int
}

func (l *link) routed() bool { return !l.direct && l.upper != l.lower }

// orient turns the edges that close loops, and makes the longest ones direct if there is too much to route.
func orient(g *Graph) []link {
	links, leaving := make([]link, len(g.Edges)), make([][]int, len(g.Boxes))
	for i, e := range g.Edges {
		links[i], leaving[e.From] = link{upper: e.From, lower: e.To}, append(leaving[e.From], i)
	}
	seen, open := make([]bool, len(g.Boxes)), make([]bool, len(g.Boxes))
	var finished []int
	var visit func(box int)
	visit = func(box int) {
		if seen[box] {
			return
		}
		seen[box], open[box] = true, true
		for _, i := range leaving[box] {
			if to := g.Edges[i].To; open[to] {
				links[i] = link{upper: to, lower: box, reversed: true}
			} else {
				visit(to)
			}
		}
		open[box], finished = false, append(finished, box)
	}
	for box := range g.Boxes {
		visit(box)
	}
	depth := make([]int, len(g.Boxes))
	for _, box := range slices.Backward(finished) {
		for _, i := range leaving[box] {
			if l := links[i]; !l.reversed {
				depth[l.lower] = max(depth[l.lower], depth[box]+1)
			}
		}
	}
	span := func(l *link) int { return depth[l.lower] - depth[l.upper] }
	shortestFirst := make([]*link, len(links))
	for i := range links {
		shortestFirst[i] = &links[i]
	}
	slices.SortStableFunc(shortestFirst, func(a, b *link) int { return cmp.Compare(span(a), span(b)) })
	crossings := 0
	for _, l := range shortestFirst {
		crossings += span(l)
		l.direct = crossings > maxCrossings
	}
	return links
}

// placement is the layer and the centre of each box, and the lane of each link.
type placement struct {
	sizes    []Size
	links    []link
	sideways bool
	layer    []int
	x        []float64
	layers   int
	width    float64
}

func place(sizes []Size, links []link, sideways bool) (*placement, error) {
	between := 36
	if sideways {
		between = 8
	}
	g := dagro.NewGraph(dagro.GraphOptions{Multigraph: true}).SetGraph(dagro.Attrs{"nodesep": between, "edgesep": 8})
	boxes, lines := make([]dagro.Attrs, len(sizes)), make([]dagro.Attrs, len(links))
	for i, size := range sizes {
		boxes[i] = dagro.Attrs{"width": size.Width, "height": size.Height}
		g.SetNode(strconv.Itoa(i), boxes[i])
	}
	for i, l := range links {
		if l.routed() {
			lines[i] = dagro.Attrs{}
			g.SetEdge(strconv.Itoa(l.upper), strconv.Itoa(l.lower), lines[i], strconv.Itoa(i))
		}
	}
	if err := dagro.Layout(g); err != nil {
		return nil, fmt.Errorf("the layout failed: %w", err)
	}
	// The boxes of a layer have one middle, and so have the points at which edges pass through it.
	middle := func(box dagro.Attrs) float64 { return math.Round(box["y"].(float64)) }
	var middles []float64
	for _, box := range boxes {
		middles = append(middles, middle(box))
	}
	slices.Sort(middles)
	middles = slices.Compact(middles)
	p := &placement{sizes: sizes, links: links, sideways: sideways, layers: len(middles), width: g.Graph().(dagro.Attrs)["width"].(float64)}
	for _, box := range boxes {
		layer, _ := slices.BinarySearch(middles, middle(box))
		p.layer, p.x = append(p.layer, layer), append(p.x, box["x"].(float64))
	}
	for i := range links {
		if l := &links[i]; l.routed() {
			l.xs = []float64{p.x[l.upper]}
			points := lines[i]["points"].([]dagro.Point)
			for _, point := range points[1 : len(points)-1] {
				if _, inLayer := slices.BinarySearch(middles, math.Round(point.Y)); inLayer {
					l.xs, p.width = append(l.xs, point.X), max(p.width, point.X)
				}
			}
			l.xs = append(l.xs, p.x[l.lower])
			l.tracks = make([]int, len(l.xs)-1)
		}
	}
	return p, nil
}
