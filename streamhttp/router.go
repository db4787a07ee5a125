package streamhttp

import (
	"fmt"
	"log/slog"
	"net/http"

	"rea/internal/httpguard"
)

// router checks a request, and passes it to the MCP endpoint or a plain route.
type router struct {
	guard    *httpguard.Guard
	endpoint *endpoint
	routes   *http.ServeMux
	maxBody  int64
	log      *slog.Logger
}

func newRoutes(routes map[string]http.Handler) (mux *http.ServeMux, err error) {
	defer func() {
		if cause := recover(); cause != nil { // how ServeMux reports a bad pattern
			err = fmt.Errorf("streamhttp: Options.Routes: %v", cause)
		}
	}()
	mux = http.NewServeMux()
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	return mux, nil
}

func (rt *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if refusal := rt.route(w, r); refusal != nil {
		rt.log.Debug("request refused", "method", r.Method, "status", refusal.Status, "reason", refusal.Message)
		refusal.Write(w, r)
	}
}

func (rt *router) route(w http.ResponseWriter, r *http.Request) *httpguard.Refusal {
	if refusal := rt.guard.Check(w, r); refusal != nil {
		return refusal
	}
	if r.URL.Path == Path {
		return rt.endpoint.serve(w, r)
	}
	if _, pattern := rt.routes.Handler(r); pattern == "" {
		return httpguard.NotFound()
	}
	if refusal := httpguard.LimitBody(w, r, rt.maxBody); refusal != nil {
		return refusal
	}
	rt.routes.ServeHTTP(w, r)
	return nil
}
