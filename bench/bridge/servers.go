//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// serveEcho is a stdio MCP server whose one tool returns its argument.
func serveEcho() {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 4*largeSize)
	for lines.Scan() {
		var request struct {
			ID     jsontext.Value `json:"id"`
			Method string         `json:"method"`
			Params struct {
				Arguments struct {
					Text jsontext.Value `json:"text"`
				} `json:"arguments"`
			} `json:"params"`
		}
		if json.Unmarshal(lines.Bytes(), &request) != nil || request.ID == nil {
			continue
		}
		outcome := `"error":{"code":-32601,"message":"Method not found"}`
		switch request.Method {
		case "initialize":
			outcome = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}`
		case "tools/list":
			outcome = `"result":{"tools":[{"name":"echo","inputSchema":{"type":"object"}}]}`
		case "tools/call":
			outcome = `"result":{"content":[{"type":"text","text":` + string(request.Params.Arguments.Text) + `}]}`
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.ID, outcome)
	}
}

// serveBare is plain net/http with the runtime's defaults: a body goes in, the next line comes out.
// It checks nothing, parses nothing, reuses its buffers, and takes one call at a time.
func serveBare(port string) error {
	cmd := exec.Command(os.Args[0], "echo")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	lines := bufio.NewReaderSize(stdout, 2*largeSize)
	var turn sync.Mutex
	var body bytes.Buffer
	return http.ListenAndServe("127.0.0.1:"+port, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		turn.Lock()
		defer turn.Unlock()
		body.Reset()
		_, _ = io.Copy(&body, r.Body) // the client sees any failure in the reply
		body.WriteByte('\n')
		_, _ = stdin.Write(body.Bytes())
		if bytes.HasPrefix(body.Bytes(), []byte(initialized)) {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		line, _ := lines.ReadSlice('\n')
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(line)
	}))
}
