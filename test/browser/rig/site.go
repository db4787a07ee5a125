// Package rig is the local site and the trials that the browser tests and benchmark share.
package rig

import (
	"crypto/sha1"
	"embed"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
)

//go:embed site
var pages embed.FS

// The credentials that the site hands out or expects.
const (
	SessionCookie = "c00kieHttpOnly77Zq"
	ScriptCookie  = "c00kieReadable55Xp"
	BearerToken   = "tok7Hq2Lw9Zx4Vb8Nc3"
)

// Site is a small shop on loopback.
type Site struct {
	*httptest.Server
	Requests atomic.Int64
	// Key is what the last sign-in sent.
	Key atomic.Value
}

// NewSite serves a shop in which an order costs price.
func NewSite(price int) *Site {
	s := new(Site)
	root, _ := fs.Sub(pages, "site") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServerFS(root))
	mux.HandleFunc("/api/order", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"total":%d}`, price)
	})
	mux.HandleFunc("/api/login", func(w http.ResponseWriter, r *http.Request) {
		s.Key.Store(r.URL.Query().Get("key"))
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: SessionCookie, Path: "/", HttpOnly: true})
		http.SetCookie(w, &http.Cookie{Name: "visitor", Value: ScriptCookie, Path: "/"})
		fmt.Fprintf(w, `{"sid":%q,"token":%q}`, SessionCookie, BearerToken)
	})
	mux.HandleFunc("/socket", greet)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.Requests.Add(1)
		mux.ServeHTTP(w, r)
	}))
	return s
}

// greet accepts a WebSocket, sets a cookie, and sends one message that holds it.
func greet(w http.ResponseWriter, r *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	accept := sha1.Sum([]byte(r.Header.Get("Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
	message := fmt.Sprintf(`{"sid":%q}`, SessionCookie)
	fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSet-Cookie: sid=%s\r\nSec-WebSocket-Accept: %s\r\n\r\n\x81%c%s",
		SessionCookie, base64.StdEncoding.EncodeToString(accept[:]), len(message), message)
	_, _ = io.Copy(io.Discard, conn) // until the page is gone
}

// Order is the arguments of a scenario that is the same each time.
func (s *Site) Order() map[string]any {
	type object = map[string]any
	return object{
		"start_url": object{"url": s.URL + "/"}, "action_timeout_ms": 120000, "settle_timeout_ms": 120000, "timeout_ms": 600000,
		"actions": []object{
			{"step_id": "name", "action": "fill", "selector": "#name", "value": object{"value": "Ada"}},
			{"step_id": "size", "action": "select_option", "selector": "#size", "value": object{"value": "Large"}},
			{"step_id": "gift", "action": "check", "locator": object{"kind": "test_id", "value": "gift"}},
			{"step_id": "order", "action": "click", "locator": object{"kind": "role", "role": "button", "name": "Order"}},
		},
	}
}

// Confine writes, in dir, a script that runs chromium unable to reach any host but loopback.
func Confine(dir, chromium string) (string, error) {
	path := filepath.Join(dir, "chromium")
	script := fmt.Sprintf("#!/bin/sh\nexec %q '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --no-proxy-server \"$@\"\n", chromium)
	return path, os.WriteFile(path, []byte(script), 0o700)
}
