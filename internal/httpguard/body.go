package httpguard

import (
	"bytes"
	"io"
	"net/http"

	"rea/internal/rpccode"
)

// DefaultMaxBody is the bound on a request body unless a setting moves it.
const DefaultMaxBody = 4 << 20

// ReadBody appends the request's body to buf, unless it is longer than limit.
// A declared length over the limit is refused before a byte is read.
func ReadBody(buf *bytes.Buffer, r *http.Request, limit int64) *Refusal {
	if r.ContentLength > limit {
		return tooLarge()
	}
	buf.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
	n, err := buf.ReadFrom(io.LimitReader(r.Body, limit+1))
	switch {
	case n > limit:
		return tooLarge()
	case err != nil:
		return RPCError(http.StatusBadRequest, rpccode.Parse, "Parse error: the body was cut short")
	}
	r.Body = http.NoBody // tells a later refusal that the connection can be kept
	return nil
}

// LimitBody bounds the body for a handler that reads it itself.
func LimitBody(w http.ResponseWriter, r *http.Request, limit int64) *Refusal {
	if r.ContentLength > limit {
		return tooLarge()
	}
	if r.Body != http.NoBody {
		r.Body = http.MaxBytesReader(w, r.Body, limit)
	}
	return nil
}

func tooLarge() *Refusal {
	return RPCError(http.StatusRequestEntityTooLarge, rpccode.InvalidRequest, "Request body too large")
}
