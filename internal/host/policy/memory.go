package policy

import (
	"context"
	"database/sql"
	"sync"
	"time"

	"rea/internal/store"
)

// rereadAfter is how soon a running host notices an answer forgotten elsewhere.
const rereadAfter = time.Second

// Answer is what a person chose to have remembered about a tool.
type Answer struct {
	Tool    string  `json:"tool"`
	Verdict Verdict `json:"verdict"`
	// Definition is a digest of the tool's definition and of where it comes from.
	Definition string `json:"definition"`
	Time       string `json:"time"`
}

// Memory keeps answers in the user's database.
type Memory struct {
	Store *store.Store

	mu     sync.Mutex
	known  map[[2]string]Verdict
	readAt time.Time
}

// Recall returns the answer given for exactly this definition, or [Ask].
func (m *Memory) Recall(ctx context.Context, tool, definition string) (Verdict, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.readAt) > rereadAfter {
		answers, err := m.All(ctx)
		if err != nil {
			return Ask, err
		}
		m.known, m.readAt = map[[2]string]Verdict{}, time.Now()
		for _, a := range answers {
			m.known[[2]string{a.Tool, a.Definition}] = a.Verdict
		}
	}
	if verdict, ok := m.known[[2]string{tool, definition}]; ok {
		return verdict, nil
	}
	return Ask, nil
}

// All returns every answer.
func (m *Memory) All(ctx context.Context) (answers []Answer, err error) {
	err = m.Store.EachRow(ctx, func(rows *sql.Rows) error {
		var a Answer
		err := rows.Scan(&a.Tool, &a.Verdict, &a.Definition, &a.Time)
		answers = append(answers, a)
		return err
	}, "SELECT tool, verdict, definition, time FROM consent ORDER BY tool, time")
	return answers, err
}

// Remember keeps an answer.
func (m *Memory) Remember(ctx context.Context, tool, definition string, verdict Verdict) error {
	_, err := m.change(ctx, "INSERT OR REPLACE INTO consent (tool, definition, verdict, time) VALUES (?, ?, ?, ?)",
		tool, definition, string(verdict), time.Now().UTC().Format(time.RFC3339))
	return err
}

// Forget drops the answers about the tools, or the server, that match a pattern, and counts them.
func (m *Memory) Forget(ctx context.Context, pattern string) (int64, error) {
	server, tool, _ := Rule{Pattern: pattern}.Split()
	if tool == "" {
		tool = "*"
	}
	return m.change(ctx, "DELETE FROM consent WHERE tool GLOB ?", server+"__"+tool)
}

func (m *Memory) change(ctx context.Context, statement string, args ...any) (count int64, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readAt = time.Time{}
	err := m.Store.Write(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, statement, args...)
		if err == nil {
			count, err = result.RowsAffected()
		}
		return err
	})
	return count, err
}
