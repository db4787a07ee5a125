package relay

import (
	"strconv"
	"strings"

	"rea/internal/bridge/wire"
)

const (
	aliasPrefix = `"rea-bridge-`
	maxRetired  = 1024
)

// call is a request that waits for its reply.
type call struct {
	from      *Exchange
	order     uint64
	id, token name
	wantsLogs bool
	cancelled bool // guarded by the session's lock
	answered  bool // known to its exchange only
}

// name is a request ID or a progress token.
type name struct {
	client string // as the client wrote it
	server string // as the server sees it
}

// namespace gives each call a name that the server cannot confuse. A call keeps
// the client's own unless that is taken or might come back spelled otherwise.
type namespace struct {
	live map[string]*call
	// retired holds the names of calls given up, about which the server may
	// still speak. When it overflows it is nil, and every call gets an alias.
	retired map[string]struct{}
}

func (n *namespace) add(c *call, client []byte) name {
	given := string(client)
	chosen := given
	if _, retired := n.retired[given]; retired || n.retired == nil || n.live[given] != nil || !plain(given) {
		chosen = aliasPrefix + strconv.FormatUint(c.order, 10) + `"`
	}
	n.live[chosen] = c
	return name{client: given, server: chosen}
}

func (n *namespace) retire(server string) {
	if n.retired == nil || server == "" || isAlias(server) {
		return
	}
	if n.retired[server] = struct{}{}; len(n.retired) > maxRetired {
		n.retired = nil
	}
}

func isAlias(server string) bool { return strings.HasPrefix(server, aliasPrefix) }

// plain reports whether every JSON library writes a value back as it read it.
// A number of more than 15 digits may be rounded.
func plain(value string) bool {
	if value[0] != '"' {
		return len(value) <= 15 && strings.Trim(value, "0123456789") == ""
	}
	return len(value) <= 128 && !isAlias(value) && !strings.ContainsFunc(value, func(r rune) bool {
		return r < ' ' || r > '~' || r == '\\'
	})
}

// callTable holds the calls in flight, by the names that the server knows.
type callTable struct {
	ids, tokens namespace
	count       uint64
}

func newCallTable() callTable {
	return callTable{
		ids:    namespace{live: map[string]*call{}, retired: map[string]struct{}{}},
		tokens: namespace{live: map[string]*call{}, retired: map[string]struct{}{}},
	}
}

func (t *callTable) add(from *Exchange, m *wire.Message) *call {
	t.count++
	c := &call{from: from, order: t.count, wantsLogs: m.LogLevel.Present()}
	c.id = t.ids.add(c, m.At(m.ID))
	if m.Token.Present() && string(m.At(m.Token)) != "null" {
		c.token = t.tokens.add(c, m.At(m.Token))
	}
	return c
}

// remove reports whether the call was still in flight.
func (t *callTable) remove(c *call) bool {
	if t.ids.live[c.id.server] != c {
		return false
	}
	delete(t.ids.live, c.id.server)
	delete(t.tokens.live, c.token.server)
	return true
}

// abandon removes a call that the server has not answered, so that a late reply
// can never be taken for another's.
func (t *callTable) abandon(c *call) bool {
	if !t.remove(c) {
		return false
	}
	t.ids.retire(c.id.server)
	t.tokens.retire(c.token.server)
	return true
}

// newest returns the latest call that fits, and how many do.
func (t *callTable) newest(fits func(*call) bool) (found *call, count int) {
	for _, c := range t.ids.live {
		if fits(c) {
			if count++; found == nil || c.order > found.order {
				found = c
			}
		}
	}
	return found, count
}
