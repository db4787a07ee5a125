package workbench

import (
	"net/http"

	"rea/internal/tool"
	"rea/internal/workbench/layout"
)

// layOut answers a graph with its drawing.
func layOut(engine *layout.Engine) func(*http.Request) (any, error) {
	return func(r *http.Request) (any, error) {
		var graph layout.Graph
		if err := decodeBody(r, &graph); err != nil {
			return nil, err
		}
		if err := graph.Check(); err != nil {
			return nil, tool.Errorf(tool.InvalidRequest, "Draw a smaller part, or read it as text.", "%v", err)
		}
		return engine.Draw(r.Context(), &graph)
	}
}
