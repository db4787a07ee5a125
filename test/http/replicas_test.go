//go:build linux

package http_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"rea/internal/proc"
	"rea/internal/testenv"
)

const redisPassword = "redis-password"

type redisServer struct {
	*proc.Process
	port string
}

func startRedis(t *testing.T, port string, options ...string) redisServer {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, "redis-server", "valkey-server"),
		"--bind", "127.0.0.1", "--port", port, "--save", "", "--requirepass", redisPassword, "--dir", t.TempDir())
	cmd.Args = append(cmd.Args, options...)
	r := redisServer{must(proc.Start(cmd)), port}
	t.Cleanup(r.Kill)
	eventually(t, "Redis", func() bool { _, err := r.do("PING"); return err == nil })
	return r
}

func (r redisServer) url() string { return "redis://:" + redisPassword + "@127.0.0.1:" + r.port }

func (r redisServer) do(command string, args ...any) (any, error) {
	conn, err := redis.DialURL(r.url())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Do(command, args...)
}

func replicas(t *testing.T, pairs ...string) (r redisServer, a, b *daemon) {
	t.Parallel()
	r = startRedis(t, freePort())
	pairs = append([]string{"REDIS_URL=" + r.url()}, pairs...)
	return r, bridge(t, pairs...), bridge(t, pairs...)
}

// roundRobin is a load balancer that knows nothing of sessions.
type roundRobin struct {
	next      http.RoundTripper
	turn      atomic.Int64
	addresses []string
}

func (rr *roundRobin) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Host = rr.addresses[int(rr.turn.Add(1))%len(rr.addresses)]
	return rr.next.RoundTrip(r)
}

func (c client) balanced(a, b *daemon) client {
	c.http = &http.Client{Timeout: patience, Transport: &roundRobin{next: c.http.Transport, addresses: []string{a.address(), b.address()}}}
	return c
}

func TestReplicasActAsOneService(t *testing.T) {
	r, a, b := replicas(t, "LEASE_SECONDS=3")
	service := a.client().balanced(a, b)
	c := service.open()
	pid, workspace := c.call("echo", "").PID, service.workspacePID("w")
	for range 8 { // for longer than a lease; with three requests a round, each kind meets both replicas
		first, second := c.call("echo", "").PID, c.call("echo", "").PID
		if first != pid || second != pid || service.workspacePID("w") != workspace {
			t.Fatal("a request reached another process")
		}
		time.Sleep(500 * time.Millisecond)
	}
	for range 2 { // the stream on one replica and the reply on the other, both ways round
		s := c.stream("POST", rpc("9007199254740993", "ask", ""))
		s.expect("sampling/createMessage")
		c.post(`{"jsonrpc":"2.0","id":"q","result":{"model":"chosen"}}`).expect(t, 202)
		s.expect("chosen", `"id":9007199254740993`)
		s.expectEnd()

		events := c.stream("GET", "")
		c.call("say", text(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`))
		events.expect("list_changed")
		c.call("echo", "")
	}
	c.do("DELETE", "").expect(t, 200)
	for range 2 {
		c.post(rpc(1, "echo", "")).expect(t, 404, "Session not found")
	}
	if a.client().metric("rea_bridge_forwarded_total")+b.client().metric("rea_bridge_forwarded_total") < 10 {
		t.Error("requests did not alternate")
	}
	a.Stop(patience)
	b.Stop(patience)
	if keys := must(redis.Int(r.do("DBSIZE"))); keys != 0 || strings.Contains(a.stdout.String(), redisPassword) {
		t.Errorf("%d keys are left in Redis, or the log shows its password", keys)
	}
}

func TestKilledReplica(t *testing.T) {
	_, a, b := replicas(t)
	doomed, survivor := a.client().open().to(b.url), b.client().open()
	child, workspace := doomed.call("echo", "").PID, a.client().workspacePID("w")
	waiting := doomed.later(rpc(1, "hold", ""))
	doomed.awaitSeen("hold")

	check(syscall.Kill(a.PID(), syscall.SIGKILL))
	(<-waiting).expect(t, 404, "Session not found")
	doomed.post(rpc(2, "echo", "")).expect(t, 404, "Session not found")
	survivor.call("echo", "")
	b.client().open().call("echo", "")
	if b.client().workspacePID("w") == workspace {
		t.Error("the dead replica's workspace answered")
	}
	eventually(t, "the dead replica's server to end", func() bool { return !alive(child) })
}

func TestFrozenReplicaLosesItsLeases(t *testing.T) {
	_, a, b := replicas(t, "LEASE_SECONDS=2")
	c, old := a.client().open().to(b.url), a.client().workspacePID("w")
	check(syscall.Kill(a.PID(), syscall.SIGSTOP))
	c.post(rpc(1, "echo", "")).expect(t, 404)
	moved := b.client().workspacePID("w")
	check(syscall.Kill(a.PID(), syscall.SIGCONT))
	eventually(t, "the thawed replica to give up the workspace", func() bool { return !alive(old) })
	if a.client().workspacePID("w") != moved {
		t.Error("the workspace has two servers")
	}
}

func TestFullReplicaIsNotTakenForDead(t *testing.T) {
	_, a, b := replicas(t, "MAX_CONNECTIONS=1")
	c := a.client().open() // it keeps the one connection
	c.to(b.url).post(rpc(1, "echo", "")).expect(t, 502)
	c.call("echo", "")
}

func TestRedisOutage(t *testing.T) {
	r, a, b := replicas(t, "LEASE_SECONDS=4")
	known, unknown, workspace := a.client().open(), a.client().open(), a.client().workspacePID("w")
	known.to(b.url).call("echo", "")
	r.Kill()

	unknown.call("echo", "")
	known.to(b.url).call("echo", "")
	unknown.to(b.url).post(rpc(1, "echo", "")).expect(t, 503) // not 404, which would make its client give it up
	meanwhile := a.client().open()
	if a.client().workspacePID("w") != workspace {
		t.Error("the workspace was lost")
	}
	b.client().awaitMetric("rea_bridge_redis_up", 0)

	startRedis(t, r.port) // empty
	for _, c := range []client{unknown, meanwhile} {
		eventually(t, "the session to be found again", func() bool {
			status := c.to(b.url).post(rpc(1, "echo", "")).status
			if status == 404 {
				t.Fatal("a live session was declared gone")
			}
			return status == 200
		})
	}
}

func TestReplicasTrustOnlyEachOther(t *testing.T) {
	r, a, b := replicas(t, "LEASE_SECONDS=300")
	var visits atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if visits.Add(1); r.Header.Get("Authorization") != "" {
			t.Error("the client's token was passed on")
		}
	}))
	defer other.Close()
	c := a.client().open().to(b.url)
	c.with("Authorization", "", "Rea-Replica", "a 1 b c d").post(rpc(1, "echo", "")).expect(t, 401)
	c.with("Mcp-Session-Id", other.URL, "X-Forwarded-Host", other.Listener.Addr().String()).post(rpc(1, "echo", "")).expect(t, 404)

	for _, key := range must(redis.Strings(r.do("KEYS", "*"))) {
		record := must(redis.String(r.do("GET", key)))
		must(r.do("SET", key, strings.Replace(record, a.at(""), other.URL, 1)))
	}
	if c.post(rpc(1, "echo", "")).expect(t, 404); visits.Load() != 0 {
		t.Error("a record that no replica signed was followed")
	}

	// What answers at a replica's address must prove that it is one.
	misplaced := bridge(t, "REDIS_URL="+r.url(), "ADVERTISE_URL="+other.URL)
	if misplaced.client().open().to(b.url).post(rpc(1, "echo", "")).expect(t, 502); visits.Load() == 0 {
		t.Error("the advertised address was not used")
	}
}

// loopbackCertificate writes out the certificate that httptest keeps for 127.0.0.1.
func loopbackCertificate(t *testing.T) (certFile, keyFile string, trust *tls.Config) {
	source := httptest.NewTLSServer(nil)
	source.Close()
	pair := source.TLS.Certificates[0]
	certFile, keyFile = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	check(os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), 0o600))
	check(os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))}), 0o600))
	return certFile, keyFile, source.Client().Transport.(*http.Transport).TLSClientConfig
}

func TestTLS(t *testing.T) {
	cert, key, trust := loopbackCertificate(t)
	t.Parallel()
	port := freePort()
	r := startRedis(t, freePort(), "--tls-port", port, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no")
	secure := []string{"TLS_CERT_FILE=" + cert, "TLS_KEY_FILE=" + key, "CA_FILE=" + cert, "REDIS_URL=rediss://:" + redisPassword + "@127.0.0.1:" + port}
	a, b := bridge(t, secure...), bridge(t, secure...)
	c := a.client()
	c.http.Transport.(*http.Transport).TLSClientConfig = trust
	if c = c.open(); !strings.HasPrefix(a.url, "https://") || c.call("echo", "").PID != c.to(b.url).call("echo", "").PID {
		t.Errorf("%s and %s are not one service over TLS", a.url, b.url)
	}
	distrustful := bridge(t, "REDIS_URL="+r.url())
	c.to(distrustful.url).post(rpc(1, "echo", "")).expect(t, 502)
}
