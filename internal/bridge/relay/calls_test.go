package relay

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"rea/internal/bridge/wire"
)

func TestAbandonedIDsAreNeverReusedInBoundedMemory(t *testing.T) {
	table := newCallTable()
	add := func(id int) *call {
		m, _, err := wire.Parse(nil, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"m"}`, id))
		if err != nil {
			t.Fatal(err)
		}
		return table.add(nil, &m[0])
	}
	used := map[string]bool{}
	for i := range 6 * maxRetired {
		c := add(i % (2 * maxRetired))
		if used[c.id.server] || len(table.ids.retired) > maxRetired {
			t.Fatalf("call %d got %s with %d names retired", i, c.id.server, len(table.ids.retired))
		}
		used[c.id.server] = true
		table.abandon(c)
	}
}

func TestBacklogDropsTheOldestAndNamesItsRequests(t *testing.T) {
	var b backlog
	frame := func(size int, id string) Frame {
		return Frame{data: bytes.NewBuffer(make([]byte, size)), requestID: id}
	}
	dropped := b.add(frame(1, "1"))
	for range maxBacklog {
		dropped = append(dropped, b.add(frame(1, ""))...)
	}
	dropped = append(dropped, b.add(frame(maxBacklogBytes, "2"))...)
	if !slices.Equal(dropped, []string{"1"}) || len(b.takeRequests()) != 1 || b.bytes != 0 || len(b.frames) != 0 {
		t.Errorf("dropped %v, and kept %d frames of %d bytes", dropped, len(b.frames), b.bytes)
	}
}
