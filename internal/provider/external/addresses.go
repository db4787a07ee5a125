package external

import (
	"encoding/hex"
	"fmt"

	"rea/internal/tool"
)

const (
	maxProbes  = 8
	probeBytes = 32
)

// checkAddresses makes sure that the engine has the file's code where we have
// it, since every answer would otherwise be about something else. One place
// that agrees is enough: a relocation may have changed another.
func (r *run) checkAddresses() error {
	places := r.probes()
	for _, addr := range places {
		want := r.img.Bytes(addr)
		want = want[:min(len(want), probeBytes)]
		request, got := fmt.Sprintf("bytes %x %x", addr, len(want)), ""
		_, err := r.channel.ask(request, maxHelloBytes, func(answer *row) error {
			if got = answer.Text; answer.Row != "bytes" {
				return unexpected(answer)
			}
			return nil
		})
		if err != nil {
			return r.explain(request, err)
		}
		if got == hex.EncodeToString(want) {
			return nil
		}
	}
	if len(places) == 0 {
		return nil
	}
	return r.failure(tool.UnreadableOutput, "", "loaded the file at other addresses than rea did: its bytes at %#x differ", places[0])
}

// probes returns addresses of code that the file holds.
func (r *run) probes() (places []uint64) {
	add := func(addr uint64) {
		if len(places) < maxProbes && len(r.img.Bytes(addr)) > 0 {
			places = append(places, addr)
		}
	}
	if r.img.HasEntry {
		add(r.img.Entry)
	}
	for _, code := range r.img.Code() {
		add(code.Start)
	}
	return places
}
