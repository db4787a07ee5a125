// Package cluster makes replicas of the bridge act as one service. Redis holds
// which replica owns each session, under a lease, and a request that lands on
// another replica is forwarded to the owner.
package cluster

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"log/slog"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"
)

// Options configure one replica.
type Options struct {
	RedisURL string
	Secret   string // shared by the replicas; it signs all that they exchange
	Lease    time.Duration
	// Advertise is the URL at which other replicas reach this one. If it is
	// empty, it is made from Bound and TLS; for a wildcard address, the one from
	// which this replica reaches Redis stands in.
	Advertise  string
	Bound      netip.AddrPort
	TLS        bool
	Roots      *x509.CertPool // for replicas and Redis; nil means the system's
	ServerName string         // expected in replicas' certificates, in place of their addresses
	Log        *slog.Logger
	// Lost is told of a name that this replica held and another now owns.
	Lost func(name string)
}

// Owner is a replica, as its signed record in Redis describes it.
type Owner struct {
	id, url, record string
}

// Cluster is this replica's membership.
type Cluster struct {
	options Options
	id      string
	self    atomic.Pointer[Owner] // nil until Redis has been reached
	pool    *redis.Pool
	peers   *http.Transport

	down     atomic.Bool
	failedAt atomic.Pointer[time.Time]

	// renewal keeps a renewal from bringing back a name just released.
	renewal sync.Mutex
	mu      sync.Mutex
	held    map[string]struct{}
	seen    map[string]*Owner // what Redis last said, for when it is down

	stop, stopped chan struct{}
}

// Join starts to take part. It does not need Redis to be up.
func Join(o Options) *Cluster {
	c := &Cluster{
		options: o, id: rand.Text(), held: map[string]struct{}{}, seen: map[string]*Owner{},
		stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	c.pool, c.peers = c.newPool(), c.newTransport()
	c.held[replicaName(c.id)] = struct{}{}
	c.renew()
	go c.keepLeases()
	return c
}

// Close leaves the cluster.
func (c *Cluster) Close() {
	close(c.stop)
	<-c.stopped
	c.Release(replicaName(c.id))
	c.pool.Close()
	c.peers.CloseIdleConnections()
}

// Up reports whether Redis answered the last time it was asked.
func (c *Cluster) Up() bool { return !c.down.Load() }

// replicaName is held for as long as a replica lives.
func replicaName(id string) string { return "replica/" + id }

// sign returns the MAC of a list of fields, the first of which says what it is for.
func (c *Cluster) sign(fields ...string) string {
	mac := hmac.New(sha256.New, []byte(c.options.Secret))
	for _, field := range fields {
		mac.Write([]byte(strconv.Itoa(len(field)) + ":" + field))
	}
	return hex.EncodeToString(mac.Sum(nil))
}

func (c *Cluster) signed(signature string, fields ...string) bool {
	return hmac.Equal([]byte(signature), []byte(c.sign(fields...)))
}

// key hides session IDs from Redis, and keeps apart services that share one.
func (c *Cluster) key(name string) string { return "rea:bridge:" + c.sign("key", name) }

// introduce fixes this replica's record, once its route to Redis is known.
func (c *Cluster) introduce(local netip.Addr) {
	url := c.options.Advertise
	if url == "" {
		address := c.options.Bound
		if address.Addr().IsUnspecified() {
			address = netip.AddrPortFrom(local.Unmap(), address.Port())
		}
		if url = "http://" + address.String(); c.options.TLS {
			url = "https://" + address.String()
		}
	}
	self := &Owner{id: c.id, url: url, record: c.id + " " + url + " " + c.sign("record", c.id, url)}
	if c.self.CompareAndSwap(nil, self) {
		c.options.Log.Info("joined the replicas", "replica_id", c.id, "advertise_url", url)
	}
}

// parseRecord returns nil unless a replica wrote the record, so that write
// access to Redis is not enough to have requests sent elsewhere.
func (c *Cluster) parseRecord(record string) *Owner {
	fields := strings.Fields(record)
	if len(fields) != 3 || !c.signed(fields[2], "record", fields[0], fields[1]) {
		return nil
	}
	return &Owner{id: fields[0], url: fields[1], record: record}
}
