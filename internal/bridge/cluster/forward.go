package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"rea/internal/bridge/wire"
	"rea/internal/httpguard"
)

// WorkspaceHeader names the server process that a stateless request is for.
const WorkspaceHeader = "Rea-Workspace"

// proofHeader carries the sender's signature in a request, and the owner's in
// the response. The client's token is never passed on.
const proofHeader = "Rea-Replica"

const (
	dialTimeout = 2 * time.Second
	maxSkew     = 2 * time.Minute
)

// The ways in which forwarding finds an owner dead.
var (
	ErrDead = errors.New("the owning replica is gone")              // nothing reached it
	ErrDied = errors.New("the owning replica died during the call") // the call may have run
)

func (c *Cluster) newTransport() *http.Transport {
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: c.options.Roots, ServerName: c.options.ServerName},
		TLSHandshakeTimeout: 5 * time.Second,
		MaxIdleConnsPerHost: 8,
		IdleConnTimeout:     30 * time.Second,
		DisableCompression:  true,
	}
}

// Forward passes a request to its owner, and the response back as it comes. It
// returns the status sent; with an error, nothing has been sent.
func (c *Cluster) Forward(w http.ResponseWriter, r *http.Request, body []byte, owner *Owner) (int, error) {
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	go c.watch(ctx, cancel, owner)

	// The transport may read the body after the caller has reused its memory.
	out, err := http.NewRequestWithContext(ctx, r.Method, owner.url+r.URL.EscapedPath(), bytes.NewReader(bytes.Clone(body)))
	if err != nil {
		return 0, err
	}
	copyHeaders(out.Header, r.Header, "Accept", "Content-Type", WorkspaceHeader)
	p := proof{target: owner.id, time: strconv.FormatInt(time.Now().Unix(), 10), nonce: rand.Text(), digest: digest(body)}
	out.Header.Set(proofHeader, strings.Join([]string{p.target, p.time, p.nonce, p.digest, c.sign(p.covers(out)...)}, " "))

	response, err := c.peers.RoundTrip(out)
	if err != nil {
		return 0, c.diagnose(ctx, owner, err)
	}
	defer response.Body.Close()
	switch {
	case !c.signed(response.Header.Get(proofHeader), "response", p.nonce):
		return 0, fmt.Errorf("%s answered %d without proof that it is a replica; check that secrets and clocks agree", owner.url, response.StatusCode)
	case response.StatusCode == http.StatusMisdirectedRequest:
		return 0, ErrDead
	}
	copyHeaders(w.Header(), response.Header, "Content-Type", "Content-Length", "Cache-Control", "X-Accel-Buffering", "Allow", "Retry-After")
	w.WriteHeader(response.StatusCode)
	stream(w, response.Body)
	return response.StatusCode, nil
}

// copyHeaders copies the protocol's headers, and those named.
func copyHeaders(to, from http.Header, names ...string) {
	for name, values := range from {
		if strings.HasPrefix(name, "Mcp-") {
			to[name] = values
		}
	}
	for _, name := range names {
		if values := from[name]; values != nil {
			to[name] = values
		}
	}
}

func stream(w http.ResponseWriter, body io.Reader) {
	chunk := make([]byte, 16<<10)
	var err error
	for n := 0; httpguard.Send(w, chunk[:n]) == nil; n, err = body.Read(chunk) {
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			panic(http.ErrAbortHandler) // the client must see that the response was cut
		}
	}
}

// watch ends a request whose owner hangs, or vanishes without closing the connection.
func (c *Cluster) watch(ctx context.Context, cancel context.CancelCauseFunc, owner *Owner) {
	tick := time.NewTicker(c.options.Lease / 2)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			if alive, err := c.Find(replicaName(owner.id)); err == nil && alive == nil && !c.answers(ctx, owner) {
				cancel(ErrDied)
			}
		}
	}
}

// diagnose tells a dead owner from a broken connection.
func (c *Cluster) diagnose(ctx context.Context, owner *Owner, err error) error {
	var failed *net.OpError
	var untrusted *tls.CertificateVerificationError
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(err, &failed) && failed.Op == "dial":
		return fmt.Errorf("%w: %w", ErrDead, err)
	case errors.As(err, &untrusted), c.answers(ctx, owner):
		return err
	}
	return fmt.Errorf("%w: %w", ErrDied, err)
}

// answers reports whether anything is at work at the owner's address.
func (c *Cluster) answers(ctx context.Context, owner *Owner) bool {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	probe, err := http.NewRequestWithContext(ctx, http.MethodGet, owner.url+"/healthz", nil)
	if err != nil {
		return false
	}
	response, err := c.peers.RoundTrip(probe)
	if err == nil {
		response.Body.Close()
		return true
	}
	// A replica at its limit of connections accepts one only to close it.
	conn, err := c.peers.DialContext(ctx, "tcp", net.JoinHostPort(probe.URL.Hostname(), cmp.Or(probe.URL.Port(), probe.URL.Scheme)))
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// proof is what a forwarding replica signs, beside the request itself.
type proof struct{ target, time, nonce, digest string }

func (p proof) covers(r *http.Request) []string {
	return []string{"request", p.target, p.time, p.nonce, p.digest, r.Method, r.Header.Get(wire.SessionHeader), r.Header.Get(WorkspaceHeader)}
}

func digest(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

// Forwarded reports whether a request claims to come from a replica.
func Forwarded(r *http.Request) bool { return r.Header[proofHeader] != nil }

// Admit checks a forwarded request's signature before its body is read, and
// signs the response. The function returned checks the body.
func (c *Cluster) Admit(w http.ResponseWriter, r *http.Request) (genuine func(body []byte) bool, _ *httpguard.Refusal) {
	fields := strings.Fields(r.Header.Get(proofHeader))
	if len(fields) != 5 {
		return nil, httpguard.Unauthorized()
	}
	p := proof{target: fields[0], time: fields[1], nonce: fields[2], digest: fields[3]}
	sent, _ := strconv.ParseInt(p.time, 10, 64)
	if !c.signed(fields[4], p.covers(r)...) || time.Since(time.Unix(sent, 0)).Abs() > maxSkew {
		return nil, httpguard.Unauthorized()
	}
	w.Header().Set(proofHeader, c.sign("response", p.nonce))
	if p.target != c.id {
		return nil, httpguard.PlainError(http.StatusMisdirectedRequest, "another replica has this address now")
	}
	return func(body []byte) bool { return digest(body) == p.digest }, nil
}
