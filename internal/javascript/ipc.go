package javascript

import (
	"slices"

	"rea/internal/javascript/graph"
)

// Lane is one IPC channel from end to end.
type Lane struct {
	NodeID   string   `json:"node_id"`
	Channel  string   `json:"channel"`
	Senders  []Sender `json:"senders"`
	Handlers []Row    `json:"handlers"`
}

// Sender is a place that sends on a channel. If it is a member of a contextBridge API, Callers are the places that call that.
type Sender struct {
	Row
	Callers []Row `json:"callers,omitempty"`
}

// Lanes joins every channel to its senders and handlers.
func Lanes(g *graph.Graph) []Lane {
	nodes, reaching := make(map[string]*graph.Node, len(g.Nodes)), map[string][]*graph.Edge{}
	for i := range g.Nodes {
		nodes[g.Nodes[i].ID] = &g.Nodes[i]
	}
	exposing := map[graph.FunctionID][]*graph.Node{} // the API members that each function is
	for i := range g.Edges {
		e := &g.Edges[i]
		reaching[e.Target] = append(reaching[e.Target], e)
		if e.Relation == graph.Calls && e.To != 0 && nodes[e.Source].Kind == graph.API {
			exposing[e.To] = append(exposing[e.To], nodes[e.Source])
		}
	}
	row := func(n *graph.Node, e *graph.Edge) Row {
		return Row{n.ID, graph.Shorten(n.Label(), 200), e.Evidence.Location.String(), e.Properties.Text("method")}
	}
	var lanes []Lane
	for _, channel := range g.Nodes {
		if channel.Kind != graph.Channel {
			continue
		}
		lane := Lane{NodeID: channel.ID, Channel: graph.Shorten(channel.Label(), 200)}
		for _, e := range reaching[channel.ID] {
			switch source := nodes[e.Source]; e.Relation {
			case graph.Handles:
				handler := row(source, e)
				handler.Label, handler.Detail = source.Text("process"), source.Text("method")
				lane.Handlers = append(lane.Handlers, handler)
			case graph.Sends, graph.Invokes:
				members := exposing[e.From]
				if source.Kind == graph.API || members == nil {
					members = []*graph.Node{source}
				}
				for _, member := range members {
					sender := Sender{Row: row(member, e)}
					for _, call := range reaching[member.ID] {
						if member.Kind == graph.API && call.Relation == graph.Calls {
							sender.Callers = append(sender.Callers, row(nodes[call.Source], call))
						}
					}
					if !slices.ContainsFunc(lane.Senders, func(other Sender) bool { return other.Row == sender.Row }) {
						lane.Senders = append(lane.Senders, sender)
					}
				}
			}
		}
		lanes = append(lanes, lane)
	}
	return lanes
}
