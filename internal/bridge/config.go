package bridge

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"rea/internal/bridge/cluster"
	"rea/internal/httpguard"
)

const (
	minSecret             = 32
	connectionsPerSession = 8
	maxSettingFile        = 1 << 20
)

// Config holds checked settings. [Load] makes one.
type Config struct {
	token          string
	host           string
	port           int
	path           string
	hosts, origins []string
	maxSessions    int
	maxConnections int
	maxBody        int
	idle           time.Duration
	logLevel       slog.Level
	workdir        string
	program        string
	args           []string
	certificate    []byte
	tls            *tls.Config
	cluster        cluster.Options
}

func setSecret(to *string, value string) error {
	value = strings.TrimSpace(value)
	if len(value) < minSecret {
		return fmt.Errorf("must be %d characters or more; `openssl rand -hex 32` prints a good one", minSecret)
	}
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
		return errors.New("must be one line of ASCII text, to fit in a header")
	}
	*to = value
	return nil
}

func (c *Config) setTokenFile(path string) error {
	if c.token != "" {
		return errors.New("cannot be used with " + EnvPrefix + "TOKEN; set one of them")
	}
	data, err := readSmallFile(path)
	if err != nil {
		return err
	}
	return setSecret(&c.token, strings.TrimPrefix(string(data), "\ufeff"))
}

func readSmallFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxSettingFile+1))
	if len(data) > maxSettingFile {
		return nil, fmt.Errorf("%s is larger than 1 MiB", path)
	}
	return data, err
}

func (c *Config) setHost(value string) error {
	c.host = strings.TrimSpace(value)
	return httpguard.CheckHost(c.host)
}

func (c *Config) setPath(value string) error {
	if u, err := url.Parse(value); err != nil || value[0] != '/' || u.Path != value || strings.Contains(value, " ") {
		return fmt.Errorf("%q is not a plain path such as /mcp", value)
	}
	if value == healthPath || value == metricsPath {
		return fmt.Errorf("%s is taken by the bridge itself", value)
	}
	c.path = value
	return nil
}

func splitList(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' || r == '\n' || r == '\r' })
}

func (c *Config) setHosts(value string) error {
	if c.hosts = splitList(value); len(c.hosts) == 0 {
		return errors.New("must name a host, or be *")
	}
	for _, host := range c.hosts {
		name := host
		if u, err := url.Parse("//" + host); err == nil && u.Host == host && u.Port() != "" {
			name = u.Hostname()
		}
		if _, err := netip.ParseAddr(host); err != nil && host != httpguard.Any && httpguard.CheckHost(name) != nil {
			return fmt.Errorf("%q is not a host name; give whole names without a scheme, or * alone", host)
		}
	}
	return nil
}

func (c *Config) setOrigins(value string) error {
	c.origins = splitList(value)
	for _, origin := range c.origins {
		if _, ok := httpguard.ParseOrigin(origin); origin != httpguard.Any && (!ok || strings.Contains(origin, "*")) {
			return fmt.Errorf("%q is not an origin such as https://app.example.com", origin)
		}
	}
	return nil
}

func (c *Config) setWorkdir(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder", path)
	}
	c.workdir = path
	return err
}

func (c *Config) setKeyFile(path string) error {
	if c.certificate == nil {
		return errors.New("needs " + EnvPrefix + "TLS_CERT_FILE too")
	}
	key, err := readSmallFile(path)
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(c.certificate, key)
	if err != nil {
		return fmt.Errorf("does not form a pair with %sTLS_CERT_FILE: %w", EnvPrefix, err)
	}
	c.tls = &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"http/1.1"}}
	return nil
}

// setRedis never quotes the URL, which may hold a password.
func (c *Config) setRedis(value string) error {
	invalid := errors.New("must have the form redis://[[user]:password@]host[:port][/database], or rediss:// for TLS")
	u, err := url.Parse(strings.TrimSpace(value))
	if err != nil || u.Scheme != "redis" && u.Scheme != "rediss" || u.Hostname() == "" {
		return invalid
	}
	if database := strings.TrimPrefix(u.Path, "/"); database != "" {
		if _, err := strconv.ParseUint(database, 10, 16); err != nil {
			return invalid
		}
	}
	c.cluster.RedisURL = u.String()
	return nil
}

func (c *Config) setAdvertise(value string) error {
	origin, ok := httpguard.ParseOrigin(value)
	if !ok || !strings.HasPrefix(origin, "http://") && !strings.HasPrefix(origin, "https://") {
		return fmt.Errorf("%q is not a URL without a path, such as http://10.0.0.5:8080", value)
	}
	c.cluster.Advertise = origin
	return nil
}

func (c *Config) setAuthorities(path string) error {
	data, err := readSmallFile(path)
	if err != nil {
		return err
	}
	if c.cluster.Roots, err = x509.SystemCertPool(); err != nil {
		c.cluster.Roots = x509.NewCertPool()
	}
	if !c.cluster.Roots.AppendCertsFromPEM(data) {
		return fmt.Errorf("%s holds no PEM certificate", path)
	}
	return nil
}

// secrets returns what must never appear in the log.
func (c *Config) secrets() []string {
	secrets := []string{c.token, c.cluster.Secret}
	if u, err := url.Parse(c.cluster.RedisURL); err == nil && u.User != nil {
		secrets = append(secrets, u.User.String()+"@")
	}
	return secrets
}
