package agent

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/go-json-experiment/json"

	"rea/internal/evidence"
	"rea/internal/store"
	"rea/internal/tool"
)

// format is the version of the JSON in a conversation's rows.
const format = 1

// ErrNotFound is wrapped by the error about a conversation that is not stored.
var ErrNotFound = errors.New("no such conversation")

// Archive is the stored conversations.
type Archive struct {
	Store *store.Store
}

func notFound(id string) error {
	return fmt.Errorf("%w: %w", ErrNotFound, tool.Errorf(tool.InvalidRequest, "`rea conversations` lists them.", "there is no conversation %.80q", id))
}

func (a Archive) summaries(ctx context.Context, rest string, args ...any) (all []Summary, err error) {
	err = a.Store.EachRow(ctx, func(rows *sql.Rows) error {
		var s Summary
		var version int
		var data []byte
		if err := rows.Scan(&s.ID, &version, &data); err != nil {
			return err
		} else if version > format {
			return tool.Errorf(tool.CapabilityUnavailable, "Upgrade rea.", "the conversation %s has version %d, and this rea reads up to %d", s.ID, version, format)
		}
		err := json.Unmarshal(data, &s)
		all = append(all, s)
		return err
	}, "SELECT id, format, summary FROM conversation "+rest, args...)
	return all, err
}

// List returns up to limit conversations, the latest first, and with withPods those of pods too.
func (a Archive) List(ctx context.Context, limit int, withPods bool) ([]Summary, error) {
	return a.summaries(ctx, "WHERE ? OR origin != ? ORDER BY updated DESC, rowid DESC LIMIT ?", withPods, OriginPod, limit)
}

// Find returns the id that a person means by a beginning of one, or by "last".
func (a Archive) Find(ctx context.Context, start string) (string, error) {
	found, err := a.summaries(ctx, "WHERE ?1 != '' AND substr(id, 1, length(?1)) = ?1 ORDER BY id LIMIT 2", start)
	if start == "last" {
		found, err = a.List(ctx, 1, false)
	}
	switch {
	case err != nil:
		return "", err
	case len(found) == 0:
		return "", notFound(start)
	case len(found) > 1 && found[0].ID != start:
		return "", tool.Errorf(tool.InvalidRequest, "Give more of the id.", "%q begins both %s and %s", start, found[0].ID, found[1].ID)
	}
	return found[0].ID, nil
}

// Load returns a conversation with its steps.
func (a Archive) Load(ctx context.Context, id string) (*Conversation, error) {
	found, err := a.summaries(ctx, "WHERE id = ?", id)
	if err != nil {
		return nil, err
	} else if len(found) == 0 {
		return nil, notFound(id)
	}
	c := &Conversation{Summary: found[0]}
	return c, a.Store.EachRow(ctx, func(rows *sql.Rows) error {
		var data []byte
		if err := rows.Scan(&data); err != nil {
			return err
		}
		c.Steps = append(c.Steps, Step{})
		return json.Unmarshal(data, &c.Steps[len(c.Steps)-1])
	}, "SELECT step FROM conversation_step WHERE conversation = ? ORDER BY number", id)
}

// Ledger verifies a conversation's Evidence, and adds it to a ledger.
func (a Archive) Ledger(ctx context.Context, id string, into *evidence.Ledger) error {
	return a.fill(ctx, id, into, map[string]bool{})
}

func (a Archive) fill(ctx context.Context, id string, into *evidence.Ledger, keys map[string]bool) error {
	return a.Store.EachRow(ctx, func(rows *sql.Rows) error {
		var key string
		var data []byte
		err := rows.Scan(&key, &data)
		if err == nil {
			err = retain(into, key, data)
		}
		if keys[key] = true; err != nil {
			return fmt.Errorf("reading %s of the conversation %s: %w", key, id, err)
		}
		return nil
	}, "SELECT key, data FROM conversation_evidence WHERE conversation = ? ORDER BY key", id)
}

func retain(into *evidence.Ledger, key string, data []byte) error {
	if !evidence.IsID(key) {
		unknown, err := evidence.ParseUnknown(data)
		if err != nil {
			return err
		}
		return into.AddUnknown(unknown)
	}
	record, err := evidence.Parse(data)
	if err == nil {
		_, err = into.Add(record)
	}
	return err
}

// record returns one stored record, or nil.
func (a Archive) record(ctx context.Context, id, key string) (record *evidence.Record, err error) {
	err = a.Store.EachRow(ctx, func(rows *sql.Rows) (err error) {
		var data []byte
		if err = rows.Scan(&data); err == nil {
			record, err = evidence.Parse(data)
		}
		return err
	}, "SELECT data FROM conversation_evidence WHERE conversation = ? AND key = ?", id, key)
	return record, err
}

// Delete removes a conversation with its Evidence, and overwrites what they took of the file.
func (a Archive) Delete(ctx context.Context, id string) error {
	if _, err := a.Load(ctx, id); errors.Is(err, ErrNotFound) {
		return err
	}
	return a.Store.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "PRAGMA secure_delete = on")
		if err == nil {
			_, err = tx.ExecContext(ctx, "DELETE FROM conversation WHERE id = ?", id)
		}
		return err
	})
}

// item is a record, or a revision of an unknown, that is to be stored.
type item struct {
	key  string
	data []byte
	// stored is called once it is on disk.
	stored func()
}

// append stores a step and its Evidence together, and only then adds the step to c.
func (a Archive) append(ctx context.Context, c *Conversation, step Step, items iter.Seq2[item, error]) error {
	const maxTitle = 120
	summary := c.Summary
	if summary.Updated, summary.Answered = step.Time, step.Kind == Answered; len(c.Steps) == 0 {
		summary.Created, summary.Title = step.Time, tool.Shorten(strings.Join(strings.Fields(step.Text), " "), maxTitle)
	}
	head, headErr := tool.Marshal(summary)
	body, bodyErr := tool.Marshal(step)
	if err := errors.Join(headErr, bodyErr); err != nil {
		return err
	}
	var after []func()
	err := a.Store.Write(ctx, func(tx *sql.Tx) (err error) {
		exec := func(query string, args ...any) {
			if err == nil {
				_, err = tx.ExecContext(ctx, query, args...)
			}
		}
		var steps int
		if err = tx.QueryRowContext(ctx, "SELECT count(*) FROM conversation_step WHERE conversation = ?", c.ID).Scan(&steps); err == nil && steps != len(c.Steps) {
			return tool.Errorf(tool.RevisionConflict, "Resume it again, in one place only.", "the conversation %s was continued or deleted elsewhere", c.ID)
		}
		exec(`INSERT INTO conversation VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET format = excluded.format, updated = excluded.updated, summary = excluded.summary`,
			c.ID, format, c.Origin, step.Time.UnixMilli(), string(head))
		exec("INSERT INTO conversation_step VALUES (?, ?, ?)", c.ID, steps, string(body))
		for it, failure := range items {
			if err = errors.Join(err, failure); err != nil {
				break
			}
			exec("INSERT OR IGNORE INTO conversation_evidence VALUES (?, ?, ?)", c.ID, it.key, it.data)
			after = append(after, it.stored)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, stored := range after {
		stored()
	}
	c.Summary, c.Steps = summary, append(c.Steps, step)
	return nil
}
