package workbench

import (
	"sync"
	"time"

	"rea/internal/catalog/define"
	"rea/internal/session"
	"rea/internal/store"
	"rea/internal/tool"
)

const (
	// followEvery is how often the database is asked what other processes have annotated.
	followEvery = time.Second
	// maxChanges bounds the list in one annotation event.
	maxChanges = 200
)

// mirror is the session as pages last heard of it. Events are the differences, so no tool has to announce its own.
type mirror struct {
	// describing is held from before a new target is read until it is announced. It is taken before mu.
	describing sync.Mutex

	mu       sync.Mutex
	target   *session.Target
	cursor   uint64
	notes    *session.Notes
	records  int
	unknowns int
	origins  map[string]origin // by Evidence id
	asked    int               // counts the calls that were retained
	editing  int               // running calls that may annotate

	described *target
	opening   string
	opened    <-chan struct{}
	openError *tool.Error
}

type annotation struct {
	Tool    string   `json:"tool"`
	Changes []change `json:"changes"`
	Omitted int      `json:"omitted,omitzero"`
}

type change struct {
	Kind    store.Kind   `json:"kind"`
	Address tool.Address `json:"address"`
	Key     string       `json:"key"`
	Value   string       `json:"value"`
	Removed bool         `json:"removed"`
}

// watched returns a catalog whose calls are announced as having come by a door.
func (b *Workbench) watched(c *define.Catalog, by door) *define.Catalog {
	m := &b.mirror
	return c.Watched(func(t *define.Tool) func(*define.Reply) {
		if t.Effects.MutatesAnnotations {
			m.mu.Lock()
			m.editing++
			m.mu.Unlock()
		}
		return func(reply *define.Reply) {
			if t.Effects.MutatesSession {
				b.announceTarget(by)
			}
			m.mu.Lock()
			defer m.mu.Unlock()
			if t.Effects.MutatesAnnotations {
				m.editing--
				b.announceNotes(by, t.Name)
			}
			b.announceEvidence(by, reply)
		}
	})
}

func (b *Workbench) announceTarget(by door) {
	m := &b.mirror
	m.describing.Lock()
	defer m.describing.Unlock()
	var described *target
	now := b.session.Current()
	if now != m.target {
		described = b.describe(now)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if now != m.target {
		m.target, m.described, m.cursor, m.notes, m.opening, m.openError = now, described, 0, nil, "", nil
		if now != nil {
			m.cursor = now.Cursor.Load()
			b.announceNotes(by, "")
		}
		b.events.send("target", by, b.stateLocked())
	} else if now != nil && now.Cursor.Load() != m.cursor {
		m.cursor = now.Cursor.Load()
		b.events.send("cursor", by, struct {
			Address tool.Address `json:"address"`
		}{tool.Address(m.cursor)})
	}
}

func (b *Workbench) announceNotes(by door, toolName string) {
	m := &b.mirror
	if m.target == nil || m.target.Image == nil {
		return
	}
	before := m.notes
	now, err := m.target.Notes(b.ctx)
	if err != nil { // the tools that read them say why
		return
	}
	if m.notes = now; before == nil || before == now {
		return
	}
	var changes []change
	for _, place := range now.Places() {
		if old, had := before.Values[place]; !had || old != now.Values[place] {
			changes = append(changes, change{place.Kind, tool.Address(place.Address), place.Key, now.Values[place], false})
		}
	}
	for _, place := range before.Places() {
		if _, kept := now.Values[place]; !kept {
			changes = append(changes, change{place.Kind, tool.Address(place.Address), place.Key, "", true})
		}
	}
	if shown := min(len(changes), maxChanges); shown > 0 {
		b.events.send("annotation", by, annotation{toolName, changes[:shown], len(changes) - shown})
	}
}

// followOthers announces what other processes annotate, while a page is listening.
func (b *Workbench) followOthers() {
	ticks := time.NewTicker(followEvery)
	defer ticks.Stop()
	for {
		select {
		case <-b.ctx.Done():
			return
		case <-ticks.C:
		}
		// A change that one of our calls has made is that call's to announce.
		if b.events.readers.Load() > 0 {
			b.mirror.mu.Lock()
			if b.mirror.editing == 0 {
				b.announceNotes(byOutside, "")
			}
			b.mirror.mu.Unlock()
		}
	}
}
