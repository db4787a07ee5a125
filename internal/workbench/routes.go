package workbench

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/httpguard"
	"rea/internal/tool"
	"rea/internal/workbench/layout"
)

const eventsPath = "/api/events"

// routes is the one list of the API's routes. All are behind the token.
func (b *Workbench) routes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET " + eventsPath:         http.HandlerFunc(b.streamEvents),
		"GET /api/state":            b.api(func(*http.Request) (any, error) { return b.state(), nil }),
		"POST /api/tools/{name}":    b.api(b.callTool),
		"GET /api/tools":            b.api(b.listTools),
		"GET /api/resource":         b.api(b.readResource),
		"GET /api/servers":          b.api(b.listServers),
		"POST /api/consents/{id}":   b.api(b.consents.answer),
		"GET /api/evidence":         b.api(b.listEvidence),
		"GET /api/evidence/{id}":    b.api(b.readEvidence),
		"GET /api/file":             b.api(b.previewFile),
		"POST /api/diff":            b.api(diffTexts),
		"GET /api/room":             b.api(b.roomStatus),
		"GET /api/chat":             b.api(b.listChats),
		"POST /api/chat":            b.api(b.ask),
		"POST /api/chat/stop":       b.api(b.stopChat),
		"GET /api/chat/{id}":        b.api(b.readChat),
		"GET /api/chat/{id}/report": b.api(b.reportChat),
		"GET /api/bundle":           http.HandlerFunc(b.sendBundle),
		"POST /api/layout":          b.api(layOut(layout.NewEngine())),
	}
}

// api makes a handler of a function that returns a JSON value. Its context also ends when the workbench closes.
func (b *Workbench) api(answer func(*http.Request) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(b.ctx, cancel)()
		value, err := answer(r.WithContext(ctx))
		body, encoded := value.(jsontext.Value)
		if err == nil && !encoded {
			body, err = tool.Marshal(value)
		}
		if err != nil {
			writeError(w, err)
			return
		}
		httpguard.WriteJSON(w, http.StatusOK, body)
	})
}

// statusError is a failure whose HTTP status does not follow from its code.
type statusError struct {
	status int
	cause  error
}

func (e statusError) Error() string { return e.cause.Error() }
func (e statusError) Unwrap() error { return e.cause }

func notFound(remedy, format string, args ...any) error {
	return statusError{http.StatusNotFound, tool.Errorf(tool.InvalidRequest, remedy, format, args...)}
}

func writeError(w http.ResponseWriter, err error) {
	failure, status := tool.AsError(err), http.StatusUnprocessableEntity
	switch failure.Code {
	case tool.InvalidRequest:
		status = http.StatusBadRequest
	case tool.AccessDenied:
		status = http.StatusForbidden
	}
	if special, ok := errors.AsType[statusError](err); ok {
		status = special.status
	}
	body, err := tool.Marshal(struct {
		Error *tool.Error `json:"error"`
	}{failure})
	if err != nil {
		http.Error(w, failure.Message, status)
		return
	}
	httpguard.WriteJSON(w, status, body)
}

func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if limit, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, statusError{http.StatusRequestEntityTooLarge, tool.Errorf(tool.InvalidRequest, "Pass Evidence by its id, and files by their paths.", "the request is over %d bytes", limit.Limit)}
	}
	return body, err
}

func decodeBody(r *http.Request, into any) error {
	body, err := readBody(r)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into, json.RejectUnknownMembers(true)); err != nil {
		return tool.Errorf(tool.InvalidRequest, "Send one JSON object, as docs/workbench.md shows.", "the request cannot be read: %.300v", err)
	}
	return nil
}
