package cluster

import (
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/gomodule/redigo/redis"
)

const (
	redisTimeout = time.Second
	retryEvery   = 250 * time.Millisecond
	maxSeen      = 4096
)

// ErrUnavailable means that Redis cannot say now who owns a name.
var ErrUnavailable = errors.New("the session directory is unavailable")

// claimScript takes or renews each key that is free or ours, and returns the owners.
const claimScript = `
local owners = {}
for i, key in ipairs(KEYS) do
  owners[i] = redis.call('GET', key) or ARGV[1]
  if owners[i] == ARGV[1] then redis.call('SET', key, ARGV[1], 'PX', ARGV[2]) end
end
return owners`

// dropScript deletes a key unless it has changed hands.
const dropScript = `if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end`

func (c *Cluster) newPool() *redis.Pool {
	dial := func(network, address string) (net.Conn, error) {
		conn, err := net.DialTimeout(network, address, redisTimeout)
		if err == nil {
			c.introduce(conn.LocalAddr().(*net.TCPAddr).AddrPort().Addr())
		}
		return conn, err
	}
	return &redis.Pool{
		MaxIdle: 4, IdleTimeout: 30 * time.Second,
		Dial: func() (redis.Conn, error) {
			return redis.DialURL(c.options.RedisURL, redis.DialNetDial(dial),
				redis.DialReadTimeout(redisTimeout), redis.DialWriteTimeout(redisTimeout),
				redis.DialTLSHandshakeTimeout(redisTimeout), redis.DialTLSConfig(&tls.Config{RootCAs: c.options.Roots}))
		},
	}
}

// use runs commands on a connection, and notes whether Redis is up.
func (c *Cluster) use(commands func(redis.Conn) error) error {
	conn := c.pool.Get()
	defer conn.Close()
	err := conn.Err()
	if err == nil {
		err = commands(conn)
	}
	if err == nil {
		return nil
	}
	c.failedAt.Store(new(time.Now()))
	if !c.down.Swap(true) {
		c.options.Log.Error("Redis is unavailable; sessions on this replica go on", "error", err)
	}
	return ErrUnavailable
}

// settled reports whether an absent key can be believed. Redis may come back
// empty, and then the other replicas need a moment to write theirs again.
func (c *Cluster) settled() bool {
	failed := c.failedAt.Load()
	return c.Up() && (failed == nil || time.Since(*failed) > c.options.Lease/2)
}

func (c *Cluster) claim(names ...string) (records []string, err error) {
	err = c.use(func(conn redis.Conn) error {
		args := redis.Args{claimScript, len(names)}
		for _, name := range names {
			args = append(args, c.key(name))
		}
		records, err = redis.Strings(conn.Do("EVAL", args.Add(c.self.Load().record, c.options.Lease.Milliseconds())...))
		if err == nil && len(records) != len(names) {
			return errors.New("the lease script gave an answer of the wrong length")
		}
		return err
	})
	return records, err
}

func (c *Cluster) keepLeases() {
	defer close(c.stopped)
	for {
		pause := c.options.Lease / 4
		if !c.Up() {
			pause = retryEvery
		}
		select {
		case <-c.stop:
			return
		case <-time.After(pause):
			c.renew()
		}
	}
}

func (c *Cluster) renew() {
	c.renewal.Lock()
	defer c.renewal.Unlock()
	c.mu.Lock()
	names := slices.Collect(maps.Keys(c.held))
	c.mu.Unlock()
	records, err := c.claim(names...)
	if err != nil {
		return
	}
	if c.down.Swap(false) {
		c.options.Log.Info("Redis is available again")
	}
	for i, record := range records {
		if owner := c.parseRecord(record); owner != nil && owner.id != c.id {
			c.options.Lost(names[i])
		}
	}
}

// Hold keeps a lease on a name until it is released. While Redis is down, the
// lease begins with its return.
func (c *Cluster) Hold(name string) {
	c.mu.Lock()
	c.held[name] = struct{}{}
	c.mu.Unlock()
	if c.Up() {
		_, _ = c.claim(name) // the next renewal tries again
	}
}

// Release gives up a name. If Redis cannot be told, the lease runs out.
func (c *Cluster) Release(name string) {
	c.mu.Lock()
	delete(c.held, name)
	c.mu.Unlock()
	if self := c.self.Load(); self != nil && c.Up() {
		c.renewal.Lock()
		defer c.renewal.Unlock()
		c.Evict(name, self)
	}
}

// Evict takes a name from an owner, if it still has it.
func (c *Cluster) Evict(name string, owner *Owner) {
	c.remember(name, nil)
	if c.Up() {
		_ = c.use(func(conn redis.Conn) error {
			_, err := conn.Do("EVAL", dropScript, 1, c.key(name), owner.record)
			return err
		})
	}
}

// Find returns the other replica that owns a name, or nil if none does.
func (c *Cluster) Find(name string) (*Owner, error) {
	var record string
	if c.Up() {
		_ = c.use(func(conn redis.Conn) (err error) {
			if record, err = redis.String(conn.Do("GET", c.key(name))); errors.Is(err, redis.ErrNil) {
				return nil
			}
			return err
		})
	}
	if record != "" || c.settled() {
		return c.remember(name, c.parseRecord(record)), nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if owner := c.seen[name]; owner != nil {
		return owner, nil
	}
	return nil, ErrUnavailable
}

// Claim takes a name for one lease unless another replica owns it, and then
// returns that replica.
func (c *Cluster) Claim(name string) (*Owner, error) {
	if !c.settled() {
		return c.Find(name)
	}
	records, err := c.claim(name)
	if err != nil {
		return c.Find(name)
	}
	owner := c.parseRecord(records[0])
	if owner == nil {
		c.Evict(name, &Owner{record: records[0]})
		return nil, ErrUnavailable
	}
	return c.remember(name, owner), nil
}

// remember notes and returns the owner of a name, unless that is this replica.
func (c *Cluster) remember(name string, owner *Owner) *Owner {
	c.mu.Lock()
	defer c.mu.Unlock()
	if owner == nil || owner.id == c.id {
		delete(c.seen, name)
		return nil
	}
	if c.seen[name] = owner; len(c.seen) > maxSeen {
		for other := range c.seen {
			delete(c.seen, other)
			break
		}
	}
	return owner
}
