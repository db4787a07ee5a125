// Package commandroom keeps a user's record of their own activity on the sites
// that they allow. A browser extension sends it to a [Receiver] on loopback, and
// a [Room] stores, searches and expires it.
package commandroom

import (
	"context"
	"database/sql"
	"time"

	"rea/internal/store"
	"rea/internal/tool"
)

// The settings' defaults and bounds.
const (
	DefaultPort          = 7326
	DefaultRetentionDays = 30
	MaxDays              = 3650
)

const day = 24 * time.Hour

// Room is the Command Room in one database. It is safe for concurrent use, and across processes.
type Room struct {
	store *store.Store
	now   func() time.Time
}

// New returns the room in a database, which the caller closes.
func New(database *store.Store) *Room { return &Room{database, time.Now} }

// Settings are what the user has chosen, or the defaults.
type Settings struct {
	RetentionDays int `json:"retention_days"`
	Port          int `json:"port"`
}

// cutoff is the time of the oldest record that has not expired, as it is stored.
func (s Settings) cutoff(now time.Time) int64 {
	return now.Add(-time.Duration(s.RetentionDays) * day).UnixMilli()
}

func readSettings(ctx context.Context, q store.Querier) (s Settings, err error) {
	err = q.QueryRowContext(ctx, `SELECT
		coalesce((SELECT value FROM activity_setting WHERE name = 'retention_days'), ?),
		coalesce((SELECT value FROM activity_setting WHERE name = 'port'), ?)`, DefaultRetentionDays, DefaultPort).Scan(&s.RetentionDays, &s.Port)
	return s, err
}

// Settings returns the settings.
func (r *Room) Settings(ctx context.Context) (Settings, error) {
	db, err := r.store.Reader(ctx)
	if db == nil {
		return Settings{DefaultRetentionDays, DefaultPort}, err
	}
	return readSettings(ctx, db)
}

func set(ctx context.Context, tx *sql.Tx, name string, value int) error {
	_, err := tx.ExecContext(ctx, "INSERT OR REPLACE INTO activity_setting VALUES (?, ?)", name, value)
	return err
}

// SetPort chooses the port that a receiver listens on unless it is given another.
func (r *Room) SetPort(ctx context.Context, port uint16) error {
	return r.write(ctx, func(tx *sql.Tx) error { return set(ctx, tx, "port", int(port)) })
}

// InstalledPort returns the port that was chosen, as installing the extension does, or 0.
func (r *Room) InstalledPort(ctx context.Context) (port int, err error) {
	db, err := r.store.Reader(ctx)
	if db != nil {
		err = db.QueryRowContext(ctx, "SELECT coalesce(max(value), 0) FROM activity_setting WHERE name = 'port'").Scan(&port)
	}
	return port, err
}

// SetRetention chooses how long records are kept, and returns how many that deleted.
func (r *Room) SetRetention(ctx context.Context, days int) (deleted int, err error) {
	if err := checkDays(days); err != nil {
		return 0, err
	}
	err = r.write(ctx, func(tx *sql.Tx) error {
		before, err := readSettings(ctx, tx)
		if err != nil {
			return err
		}
		// What has expired must not come back with a longer retention.
		if deleted, err = expire(ctx, tx, Settings{RetentionDays: min(days, before.RetentionDays)}.cutoff(r.now())); err != nil {
			return err
		}
		return set(ctx, tx, "retention_days", days)
	})
	return deleted, err
}

const daysRemedy = "Give a whole number of days, such as 7."

func checkDays(days int) error {
	if days < 1 || days > MaxDays {
		return tool.BadArgument("days", daysRemedy, "days must be from 1 to %d, not %d", MaxDays, days)
	}
	return nil
}

// write has SQLite zero each page that it frees. An insertion frees pages too, when the index is merged.
func (r *Room) write(ctx context.Context, change func(*sql.Tx) error) error {
	return r.store.Write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "PRAGMA secure_delete = on"); err != nil {
			return err
		}
		return change(tx)
	})
}

// collect runs a query, and reads each row into the fields that are named for it.
func collect[T any](ctx context.Context, q store.Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	items := []T{}
	err := store.EachRow(ctx, q, func(rows *sql.Rows) error {
		items = append(items, *new(T))
		return rows.Scan(fields(&items[len(items)-1])...)
	}, query, args...)
	return items, err
}

// millis reads a stored time. NULL leaves it zero.
type millis struct{ into *time.Time }

func (m millis) Scan(value any) error {
	var stored sql.NullInt64
	err := stored.Scan(value)
	if stored.Valid {
		*m.into = time.UnixMilli(stored.Int64)
	}
	return err
}
