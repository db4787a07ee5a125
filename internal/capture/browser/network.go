package browser

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"rea/internal/capture/browser/devtools"
)

const (
	// streamPause is the silence after which a response that is open no longer
	// keeps a page from rest. A body that nobody reads is never reported as finished.
	streamPause  = time.Second
	maxBodyBytes = 1 << 20
)

// NetworkDetail says how much of each request is recorded.
type NetworkDetail struct {
	RequestBody  bool `json:"request_body,omitzero" default:"true"`
	ResponseBody bool `json:"response_body,omitzero" doc:"The responses to fetch and XMLHttpRequest."`
	HeaderValues bool `json:"header_values,omitzero" doc:"Headers, with labels in place of credentials."`
}

// request is one that has not finished.
type request struct {
	event   *Event // nil if it is not recorded
	id      network.RequestID
	session devtools.Session
	frame   cdp.FrameID
	loader  cdp.LoaderID
	heard   time.Time // when the response last advanced
	size    int64
}

func (r *recorder) onNetwork(e devtools.Event) {
	switch e.Method {
	case "Network.requestWillBeSent":
		on(r, e, r.requested)
	case "Network.requestWillBeSentExtraInfo", "Network.responseReceivedExtraInfo":
		on(r, e, func(_ devtools.Session, p *struct {
			Headers network.Headers `json:"headers"`
		}) {
			r.headers(p.Headers, false)
		})
	case "Network.webSocketWillSendHandshakeRequest":
		on(r, e, func(_ devtools.Session, p *network.EventWebSocketWillSendHandshakeRequest) {
			r.headers(p.Request.Headers, false)
		})
	case "Network.responseReceived":
		on(r, e, func(_ devtools.Session, p *network.EventResponseReceived) { r.responded(p.RequestID, p.Response) })
	case "Network.dataReceived":
		on(r, e, func(_ devtools.Session, p *network.EventDataReceived) {
			if q := r.requests[p.RequestID]; q != nil {
				q.heard, q.size = time.Now(), q.size+p.DataLength
			}
		})
	case "Network.loadingFinished", "Network.loadingFailed":
		on(r, e, r.ended)
	case "Network.webSocketCreated":
		on(r, e, func(_ devtools.Session, p *network.EventWebSocketCreated) {
			r.sawHost(p.URL)
			if event := r.add(WebSockets, p.URL, func(e *Event) { e.Type, e.URL = "opened", r.text(p.URL) }); event != nil {
				r.sockets[p.RequestID] = event.URL
			}
			r.activity++
		})
	case "Network.webSocketFrameSent":
		on(r, e, func(_ devtools.Session, p *network.EventWebSocketFrameSent) { r.socketFrame("sent", p) })
	case "Network.webSocketFrameReceived":
		on(r, e, func(_ devtools.Session, p *network.EventWebSocketFrameSent) { r.socketFrame("received", p) })
	case "Fetch.requestPaused":
		on(r, e, r.intercepted)
	}
}

// headers learns the credentials in headers, and returns them if they are to be recorded.
func (r *recorder) headers(headers network.Headers, record bool) (entries []Entry) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		value := fmt.Sprint(headers[name])
		if label := r.secrets.Header(name, value); label != "" {
			value = label
		}
		if record && r.detail.HeaderValues {
			entries = append(entries, Entry{Name: r.text(strings.ToLower(name)), Value: new(r.text(value))})
		}
	}
	return entries
}

// isIcon recognises the request that the browser makes for a tab's icon, whenever it pleases.
func isIcon(p *network.EventRequestWillBeSent) bool {
	address := strings.ToLower(p.Request.URL)
	return p.Type == network.ResourceTypeOther && p.Initiator != nil && p.Initiator.Type == "other" &&
		slices.ContainsFunc([]string{"icon", ".ico", ".png", ".svg"}, func(s string) bool { return strings.Contains(address, s) })
}

func (r *recorder) requested(s devtools.Session, p *network.EventRequestWillBeSent) {
	if p.RedirectResponse != nil {
		r.responded(p.RequestID, p.RedirectResponse)
	}
	r.headers(p.Request.Headers, false)
	r.sawHost(p.Request.URL)
	if isIcon(p) || strings.HasPrefix(p.Request.URL, "data:") || len(r.requests) >= maxListed {
		return
	}
	r.activity++
	event := r.add(Network, p.Request.URL, func(e *Event) {
		e.Type, e.Method, e.URL = strings.ToLower(string(p.Type)), r.text(p.Request.Method), r.text(p.Request.URL)
		if e.RequestHeaders = r.headers(p.Request.Headers, true); !r.detail.RequestBody || !p.Request.HasPostData {
			return
		}
		var body []byte
		for _, part := range p.Request.PostDataEntries {
			body = append(body, part.Bytes...)
		}
		if e.RequestBody = r.body(body); len(body) == 0 || slices.ContainsFunc(p.Request.PostDataEntries, func(part *network.PostDataEntry) bool { return len(part.Bytes) == 0 }) {
			r.addGap(Network, "the browser does not report all of a request's body: it is a file, a blob or a stream, or too large")
		}
	})
	r.requests[p.RequestID] = &request{event: event, id: p.RequestID, session: s, frame: p.FrameID, loader: p.LoaderID}
}

// body keeps text, and the digest of anything else.
func (r *recorder) body(data []byte) Text {
	if r.shapes {
		return r.text(shapeOf(data))
	}
	if utf8.Valid(data) && !bytes.ContainsRune(data, 0) {
		return r.text(string(data))
	}
	return Text(fmt.Sprintf("[%d binary bytes, sha256 %s]", len(data), digest([]byte(r.secrets.Clean(string(data))))))
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (r *recorder) responded(id network.RequestID, response *network.Response) {
	q := r.requests[id]
	headers := r.headers(response.Headers, q != nil && q.event != nil)
	if q == nil {
		return
	}
	r.activity++
	if q.heard = time.Now(); q.event != nil {
		q.event.Status, q.event.MIMEType, q.event.ResponseHeaders = int(response.Status), r.text(response.MimeType), headers
	}
}

func (r *recorder) ended(_ devtools.Session, p *network.EventLoadingFailed) {
	q := r.requests[p.RequestID]
	if q == nil {
		return
	}
	r.activity++
	delete(r.requests, p.RequestID)
	switch {
	case q.event == nil:
	case p.ErrorText != "" && (!p.Canceled || q.event.Status == 0): // a body that the page drops is no failure
		q.event.Error = Text(p.ErrorText)
	case p.ErrorText == "" && r.detail.ResponseBody && (q.event.Type == "fetch" || q.event.Type == "xhr"):
		r.finished = append(r.finished, q)
	}
}

// abandon forgets the requests of a frame's earlier documents, whose ends are not always reported.
func (r *recorder) abandon(frame cdp.FrameID, current cdp.LoaderID) {
	maps.DeleteFunc(r.requests, func(_ network.RequestID, q *request) bool { return q.frame == frame && q.loader != current })
}

func (r *recorder) socketFrame(direction string, p *network.EventWebSocketFrameSent) {
	address, known := r.sockets[p.RequestID]
	if !known && len(r.filter) > 0 {
		return // opened before we came, or to an excluded origin
	}
	r.add(WebSockets, "", func(e *Event) { e.Type, e.URL, e.Text = direction, address, r.body(p.Response.PayloadData) })
}

// intercepted serves the blank pages that storage is seeded through, and refuses requests to other origins.
func (r *recorder) intercepted(s devtools.Session, p *fetch.EventRequestPaused) {
	switch {
	case r.seeding:
		devtools.Post(s, fetch.FulfillRequest, fetch.FulfillRequestParams{RequestID: p.RequestID, ResponseCode: 200, Body: []byte(`<link rel="icon" href="data:,">`),
			ResponseHeaders: []*fetch.HeaderEntry{{Name: "Content-Type", Value: "text/html"}, {Name: "Cache-Control", Value: "no-store"}}})
	case r.filter.allowsWithin(p.Request.URL):
		devtools.Post(s, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: p.RequestID})
	default:
		devtools.Post(s, fetch.FailRequest, fetch.FailRequestParams{RequestID: p.RequestID, ErrorReason: network.ErrorReasonBlockedByClient})
	}
}

// busy returns the count of activity, and what the page is waiting for, if anything.
func (r *recorder) busy() (activity int, waiting string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, q := range r.requests {
		if (q.heard.IsZero() || time.Since(q.heard) < streamPause) && q.session.Err() == nil {
			return r.activity, "a request is still open"
		}
	}
	for _, session := range r.loading {
		if session.Err() == nil { // a window that has closed never finishes
			return r.activity, "a frame is still loading"
		}
	}
	return r.activity, ""
}

// readBodies fetches the responses that have arrived from the browser's buffer. It makes no request.
func (r *recorder) readBodies(ctx context.Context) {
	var finished []*request
	r.locked(func() { finished, r.finished = r.finished, nil })
	for _, q := range finished {
		if q.size > maxBodyBytes {
			r.gap(Network, "a response of over %d bytes is left out", maxBodyBytes)
			continue
		}
		response, err := devtools.Call(ctx, q.session, network.GetResponseBody, network.GetResponseBodyParams{RequestID: q.id})
		if err != nil && q.size > 0 {
			r.gap(Network, "the browser no longer has the body of a response")
		}
		r.locked(func() { q.event.ResponseBody = r.body(response.Body) })
	}
}

// learnCookies teaches the redactor the cookies of the hosts that were seen. A
// page's session knows the jar of its own partition; if the page is dead, the browser's will do.
func (r *recorder) learnCookies(ctx context.Context, s devtools.Session) error {
	read := func(s devtools.Session, method string) (network.GetCookiesResult, error) {
		return devtools.Call(ctx, s, cdp.Command[cdp.Empty, network.GetCookiesResult]{Method: method}, cdp.Empty{})
	}
	jar, err := read(s, "Network.getAllCookies")
	if err != nil {
		if jar, err = read(r.conn.Browser(), "Storage.getCookies"); err != nil {
			return fmt.Errorf("the cookies cannot be read, so the page's text cannot be cleaned of them: %w", err)
		}
	}
	r.locked(func() {
		for _, cookie := range jar.Cookies {
			for host := range r.hosts {
				if inDomain(host, cookie.Domain) {
					r.secrets.Cookie(cookie.Name, cookie.Value)
					break
				}
			}
		}
	})
	return nil
}
