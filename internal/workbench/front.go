package workbench

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"rea/internal/httpguard"
	"rea/streamhttp"
)

//go:embed web
var web embed.FS

// contentPolicy lets the page load only its own files, and makes the browser refuse any string as markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; font-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// front serves the page's files, which hold no data and so need no token, and passes the rest to the token check.
func front(checked http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Frame-Options", "DENY")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		// A page on another port of this machine is another party.
		own := httpguard.New(httpguard.Policy{Hosts: httpguard.LoopbackHosts(), Origins: []string{"http://" + r.Host}})
		if refusal := own.Check(w, r); refusal != nil {
			refusal.Write(w, r)
			return
		}
		h.Del("Vary")
		switch route := r.URL.Path; {
		case route == streamhttp.Path || route == eventsPath:
			if token := r.URL.Query().Get("token"); token != "" && r.Header.Get("Authorization") == "" {
				r = r.Clone(r.Context())
				r.Header.Set("Authorization", "Bearer "+token)
			}
		case !strings.HasPrefix(route, "/api/"):
			serveFile(w, r)
			return
		}
		checked.ServeHTTP(w, r)
	})
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Path
	if name == "/" {
		name = "/index.html"
	}
	data, err := fs.ReadFile(web, "web"+name)
	// The system's table of types is not asked: on Windows it may call a script plain text.
	media := map[string]string{
		".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8",
		".svg": "image/svg+xml", ".png": "image/png",
	}[path.Ext(name)]
	switch {
	case err != nil || media == "":
		httpguard.NotFound().Write(w, r)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		httpguard.MethodNotAllowed("GET, HEAD").Write(w, r)
	default:
		w.Header().Set("Content-Type", media)
		_ = httpguard.Send(w, data) // the browser has gone
	}
}
