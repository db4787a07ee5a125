package host

import (
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"rea/internal/host/config"
	"rea/internal/host/policy"
)

// rules is the policy, which follows the configuration file while the host runs.
type rules struct {
	path  string
	extra policy.Policy
	log   *slog.Logger

	mu      sync.Mutex
	policy  *policy.Policy // a new pointer for each change
	file    os.FileInfo
	checked time.Time
}

func (r *rules) start(c *config.Config, extra policy.Policy, log *slog.Logger) {
	r.path, r.extra, r.log, r.policy, r.checked = c.Path, extra, log, new(slices.Concat(c.Policy, extra)), time.Now()
}

// current returns the policy, as the file had it within the last second.
func (r *rules) current() *policy.Policy { return r.asOf(time.Second) }

func (r *rules) reread() *policy.Policy { return r.asOf(0) }

func (r *rules) asOf(age time.Duration) *policy.Policy {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.checked) < age {
		return r.policy
	}
	r.checked = time.Now()
	file, err := os.Stat(r.path)
	if err != nil || file.Size() == 0 || r.file != nil && os.SameFile(file, r.file) && file.ModTime().Equal(r.file.ModTime()) && file.Size() == r.file.Size() {
		return r.policy
	}
	r.file = file
	c, err := config.Load(r.path)
	if err != nil {
		r.log.Warn("the policy stays as it was, because the configuration cannot be read", "error", err)
		return r.policy
	}
	next := slices.Concat(c.Policy, r.extra)
	// A server runs on after its entry is removed or spoilt, and so must the limits on it.
	for _, rule := range *r.policy {
		if rule.Server != "" && rule.Server != config.BuiltIn && rule.Verdict != policy.Allow && c.Find(rule.Server) == nil && !slices.Contains(next, rule) {
			next = append(next, rule)
		}
	}
	if !slices.Equal(next, *r.policy) {
		r.policy = &next
	}
	return r.policy
}
