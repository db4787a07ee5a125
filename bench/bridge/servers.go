//go:build linux

package main

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"sync"

	"rea/bench/caller"
)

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
		if bytes.HasPrefix(body.Bytes(), []byte(caller.Initialized)) {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		line, _ := lines.ReadSlice('\n')
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(line)
	}))
}
