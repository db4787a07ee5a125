package store

import (
	"context"
	"database/sql"
)

// Querier is the database, or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// EachRow calls row for every row of a query.
func EachRow(ctx context.Context, q Querier, row func(*sql.Rows) error, query string, args ...any) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// EachRow is [EachRow] on the database. A user who has none has no rows.
func (s *Store) EachRow(ctx context.Context, row func(*sql.Rows) error, query string, args ...any) error {
	db, err := s.Reader(ctx)
	if db == nil {
		return err
	}
	return EachRow(ctx, db, row, query, args...)
}
