package layout

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// branchy is shaped like a function: a chain of blocks with short branches, loops, and jumps to its end.
func branchy(boxes int, seed uint64) *Graph {
	random, g := rand.New(rand.NewPCG(seed, 0)), &Graph{}
	for i := range boxes {
		g.Boxes = append(g.Boxes, Size{float64(60 + random.IntN(400)), float64(20 + random.IntN(300))})
		if random.IntN(8) > 0 {
			g.Edges = append(g.Edges, Edge{i, min(boxes-1, i+1)})
		}
		if to := i - 4 + random.IntN(16); to >= 0 && random.IntN(2) == 0 {
			g.Edges = append(g.Edges, Edge{i, min(boxes-1, to)})
		} else if random.IntN(20) == 0 {
			g.Edges = append(g.Edges, Edge{i, boxes - 1})
		}
	}
	return g
}

// checkDrawing holds that no boxes overlap, and that each route joins its boxes and enters none.
func checkDrawing(t *testing.T, g *Graph) (direct int) {
	t.Helper()
	d, err := NewEngine().Draw(t.Context(), g)
	if err != nil {
		t.Fatal(err)
	}
	meets := func(box int, a, b Point, slack float64) bool {
		at, size := d.Boxes[box], g.Boxes[box]
		return max(a[0], b[0]) > at[0]-slack && min(a[0], b[0]) < at[0]+size.Width+slack && max(a[1], b[1]) > at[1]-slack && min(a[1], b[1]) < at[1]+size.Height+slack
	}
	for i, at := range d.Boxes {
		for other := range i {
			if meets(other, at, Point{at[0] + g.Boxes[i].Width, at[1] + g.Boxes[i].Height}, 0) {
				t.Fatalf("boxes %d and %d overlap", i, other)
			}
		}
	}
	for i, e := range g.Edges {
		points := d.Routes[i].Points
		if first, last := points[0], points[len(points)-1]; !meets(e.From, first, first, 1) || !meets(e.To, last, last, 1) {
			t.Fatalf("the route of %v does not join its boxes: %v", e, points)
		}
		if d.Routes[i].Direct {
			direct++
			continue
		}
		for j := 1; j < len(points); j++ {
			for box := range g.Boxes {
				// A sideways loop is drawn close to its neighbours, and may touch them.
				if meets(box, points[j-1], points[j], -1) && (!g.Sideways || e.From != e.To) {
					t.Fatalf("the route of %v enters box %d", e, box)
				}
			}
		}
	}
	return direct
}

func TestRoutesJoinTheirBoxesAndEnterNone(t *testing.T) {
	for seed, boxes := range []int{0, 1, 2, 7, 30, 31, 80, 81, 400} {
		g := branchy(boxes, uint64(seed))
		g.Sideways = seed%2 == 1
		if direct := checkDrawing(t, g); direct > 0 {
			t.Errorf("%d boxes: %d edges were not routed", boxes, direct)
		}
	}
}

func TestTheFirstBoxStaysOnTopOfALoop(t *testing.T) {
	d, err := NewEngine().Draw(t.Context(), &Graph{Boxes: []Size{{50, 20}, {50, 20}, {50, 20}}, Edges: []Edge{{2, 0}, {1, 2}, {0, 1}}})
	if err != nil || d.Boxes[0][1] >= d.Boxes[1][1] || d.Boxes[1][1] >= d.Boxes[2][1] {
		t.Fatal(d, err)
	}
}

func TestTheLongestEdgesOfATangleAreDirect(t *testing.T) {
	const boxes = 400
	g := &Graph{Boxes: []Size{{100, 30}}}
	for i := 1; i < boxes; i++ {
		g.Boxes, g.Edges = append(g.Boxes, Size{100, 30}), append(g.Edges, Edge{i - 1, i}, Edge{i - 1, boxes - 1})
	}
	direct := 0
	for _, l := range orient(g) {
		if l.direct {
			if direct++; l.lower-l.upper < 100 {
				t.Fatalf("the short edge from %d to %d is direct", l.upper, l.lower)
			}
		}
	}
	if direct == 0 {
		t.Fatal("every edge is routed")
	}
}

func TestBadGraphsAreRefused(t *testing.T) {
	for want, g := range map[string]Graph{
		"too large":     {Boxes: make([]Size, MaxBoxes+1)},
		"box 0 is 0 by": {Boxes: []Size{{}}},
		"edge 0 joins":  {Boxes: []Size{{1, 1}}, Edges: []Edge{{0, 1}}},
	} {
		if err := g.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAbandonedLayoutsDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var begun atomic.Int32
		engine, finish := NewEngine(), make(chan struct{})
		engine.draw = func(g *Graph) (*Drawing, error) {
			if len(g.Boxes) > 0 {
				begun.Add(1)
				<-finish
			}
			return draw(g)
		}
		abandon := func(after time.Duration) {
			ctx, cancel := context.WithTimeout(t.Context(), after)
			defer cancel()
			if _, err := engine.Draw(ctx, branchy(3, 0)); !errors.Is(err, context.DeadlineExceeded) {
				t.Fatal(err)
			}
			synctest.Wait()
		}
		for range 20 {
			abandon(0)
		}
		if n := begun.Load(); n != 0 {
			t.Fatalf("%d layouts began for requests that had ended", n)
		}
		abandon(time.Second)
		if _, err := engine.Draw(t.Context(), &Graph{}); err != nil {
			t.Fatal(err)
		}
		for range 20 {
			abandon(time.Second)
		}
		if n := begun.Load(); n != atOnce {
			t.Errorf("%d layouts run", n)
		}
		close(finish)
		if _, err := engine.Draw(t.Context(), branchy(3, 0)); err != nil {
			t.Fatal(err)
		}
	})
}
