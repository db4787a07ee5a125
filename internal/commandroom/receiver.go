package commandroom

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"rea/internal/httpguard"
	"rea/internal/tool"
)

const (
	serviceName  = "rea-command-room"
	maxPairBytes = 4 << 10
	// bodyTime is how long a request's body may take to arrive.
	bodyTime = 30 * time.Second
)

// ErrPortTaken means that another rea already receives on the port.
var ErrPortTaken = errors.New("another rea already receives there")

// Receiver takes activity from paired browsers on this machine, and erases what expires.
type Receiver struct {
	// URL is where it listens.
	URL string
	// Port is the port of URL.
	Port uint16

	server *httpguard.Server
	stop   context.CancelFunc
	swept  chan struct{}
}

// Listen starts a receiver on the configured port, or on port if that is not 0. log may be nil.
func (r *Room) Listen(ctx context.Context, port int, log *slog.Logger) (*Receiver, error) {
	settings, err := r.Settings(ctx)
	if err != nil {
		return nil, err
	}
	if port == 0 {
		port = settings.Port
	}
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	address := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(port))
	listener, err := httpguard.Listen(address)
	if err != nil {
		if answers(ctx, port) {
			err = ErrPortTaken
		}
		return nil, fmt.Errorf("the Command Room cannot listen on %s: %w", address, err)
	}
	ctx, stop := context.WithCancel(ctx)
	receiver := &Receiver{URL: "http://" + address.String(), Port: address.Port(), stop: stop, swept: make(chan struct{})}
	receiver.server = httpguard.Serve(listener, httpguard.ServerOptions{Handler: r.handler(log), Log: log})
	go func() {
		defer close(receiver.swept)
		for ctx.Err() == nil {
			if err := r.sweep(ctx); err != nil && ctx.Err() == nil {
				log.Warn("expired records could not be erased", "error", err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(time.Minute):
			}
		}
	}()
	return receiver, nil
}

// Close releases the port.
func (r *Receiver) Close() {
	r.stop()
	r.server.Close(context.Background())
	<-r.swept
}

type greeting struct {
	Service string `json:"service"`
	Version int    `json:"version"`
}

// answers reports whether a receiver is on a port.
func answers(ctx context.Context, port int) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/", port), nil)
	if err != nil {
		return false
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // no proxy, and no redirects
	if err != nil {
		return false
	}
	defer response.Body.Close()
	var hello greeting
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<10))
	return err == nil && decode(body, &hello) == nil && hello.Service == serviceName
}

// routes answers the extension.
type routes struct {
	room *Room
	log  *slog.Logger
}

func (r *Room) handler(log *slog.Logger) http.Handler {
	// An extension's origin is not known beforehand, so fromPage checks it. No CORS is granted.
	guard, h := httpguard.New(httpguard.Policy{Hosts: httpguard.LoopbackHosts(), Origins: []string{httpguard.Any}}), routes{r, log}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTime)) // a listener's connections all allow it
		var reply any
		refusal := httpguard.PlainError(http.StatusForbidden, "web pages may not talk to the Command Room")
		if !fromPage(request) {
			refusal = guard.Check(w, request)
		}
		if refusal == nil {
			reply, refusal = h.route(request)
		}
		if refusal != nil {
			refusal.Write(w, request)
			return
		}
		body, _ := tool.Marshal(reply) // replies hold only text and numbers
		httpguard.WriteJSON(w, http.StatusOK, body)
	})
}

func fromPage(request *http.Request) bool {
	origins := request.Header["Origin"]
	return len(origins) > 1 || len(origins) == 1 && !strings.HasPrefix(origins[0], "chrome-extension://")
}

func (h routes) route(request *http.Request) (any, *httpguard.Refusal) {
	switch path := request.URL.Path; {
	case path == "/":
		return greeting{serviceName, formatVersion}, nil
	case path != "/pair" && path != "/activities":
		return nil, httpguard.NotFound()
	case request.Method != http.MethodPost:
		return nil, httpguard.MethodNotAllowed(http.MethodPost)
	case path == "/pair":
		return h.pair(request)
	}
	return h.receive(request)
}

func (h routes) pair(request *http.Request) (any, *httpguard.Refusal) {
	var body bytes.Buffer
	if refusal := httpguard.ReadBody(&body, request, maxPairBytes); refusal != nil {
		return nil, refusal
	}
	var in struct {
		Code string `json:"code"`
		Name string `json:"name"`
	}
	if err := decode(body.Bytes(), &in); err != nil || in.Code == "" {
		return nil, httpguard.PlainError(http.StatusBadRequest, `send {"code": "…", "name": "…"}`)
	}
	token, err := h.room.pair(request.Context(), in.Code, in.Name)
	if err != nil {
		return nil, h.refuse(err)
	}
	h.log.Info("a browser was paired", "name", cleanText(in.Name, 80))
	return struct {
		Token string `json:"token"`
	}{token}, nil
}

func (h routes) receive(request *http.Request) (any, *httpguard.Refusal) {
	scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, h.refuse(errUnpaired)
	}
	browser, err := h.room.browserOf(request.Context(), strings.TrimSpace(token))
	if err != nil {
		return nil, h.refuse(err)
	}
	var body bytes.Buffer
	if refusal := httpguard.ReadBody(&body, request, maxBatchBytes); refusal != nil {
		return nil, refusal
	}
	activities, rejected, err := parseBatch(body.Bytes(), h.room.now())
	if err != nil {
		return nil, httpguard.PlainError(http.StatusBadRequest, err.Error())
	}
	receipt, err := h.room.record(request.Context(), browser, activities)
	if err != nil {
		return nil, h.refuse(err)
	}
	if receipt.Rejected = rejected; rejected != nil {
		h.log.Warn("records were rejected", "count", len(rejected))
	}
	return receipt, nil
}

func (h routes) refuse(err error) *httpguard.Refusal {
	switch {
	case errors.Is(err, errUnpaired):
		return httpguard.PlainError(http.StatusUnauthorized, errUnpaired.Error())
	case errors.Is(err, errWrongCode), errors.Is(err, errNoCode):
		return httpguard.PlainError(http.StatusForbidden, err.Error())
	}
	h.log.Error("nothing was stored", "error", err)
	return httpguard.PlainError(http.StatusServiceUnavailable, fmt.Sprintf("nothing was stored; check the disk's free space: %v", err))
}
