package commandroom

import (
	"context"
	"database/sql"
	"time"
)

// sweepEvery is how long an expired record, which no reader is shown, may stay in the file.
const sweepEvery = time.Hour

// Delete removes the records that a filter selects, and returns how many there were.
func (r *Room) Delete(ctx context.Context, filter Filter) (deleted int, err error) {
	where, err := filter.condition()
	if err != nil {
		return 0, err
	}
	if db, err := r.store.Reader(ctx); db == nil {
		return 0, err
	}
	err = r.write(ctx, func(tx *sql.Tx) error {
		// Their random ids stay for a while, so that a batch that is sent again does not bring them back.
		args := append([]any{r.now().Add(maxAhead).UnixMilli()}, where.args...)
		if _, err := tx.ExecContext(ctx, "INSERT OR IGNORE INTO activity_deleted SELECT key, ? FROM activity WHERE "+where.String(), args...); err != nil {
			return err
		}
		deleted, err = erase(ctx, tx, where)
		return err
	})
	return deleted, err
}

// erase leaves nothing of the records in the file. Deleting rows would not do: the
// index keeps their words, and a page keeps stale copies of rows that were moved out
// of it. So every page of the table and the index is freed, which zeroes it, and
// what remains is written again.
func erase(ctx context.Context, tx *sql.Tx, where condition) (int, error) {
	deleted, err := affected(tx.ExecContext(ctx, "DELETE FROM activity WHERE "+where.String(), where.args...))
	if err == nil && deleted > 0 {
		_, err = tx.ExecContext(ctx, `CREATE TABLE activity_kept AS SELECT * FROM activity;
			DELETE FROM activity;
			INSERT INTO activity SELECT * FROM activity_kept;
			DROP TABLE activity_kept;
			INSERT INTO activity_text (activity_text) VALUES ('rebuild')`)
	}
	return deleted, err
}

func expire(ctx context.Context, tx *sql.Tx, cutoff int64) (int, error) {
	if _, err := tx.ExecContext(ctx, "DELETE FROM activity_deleted WHERE time < ?", cutoff); err != nil {
		return 0, err
	}
	return erase(ctx, tx, condition{}.and("time < ?", cutoff))
}

// sweep erases what has expired, once any of it is overdue.
func (r *Room) sweep(ctx context.Context) error {
	db, err := r.store.Reader(ctx)
	if db == nil {
		return err
	}
	settings, err := readSettings(ctx, db)
	if err != nil {
		return err
	}
	var overdue bool
	err = db.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM activity WHERE time < ?)", settings.cutoff(r.now().Add(-sweepEvery))).Scan(&overdue)
	if err != nil || !overdue {
		return err
	}
	return r.write(ctx, func(tx *sql.Tx) error {
		settings, err := readSettings(ctx, tx) // they may have changed since
		if err == nil {
			_, err = expire(ctx, tx, settings.cutoff(r.now()))
		}
		return err
	})
}
