package store

import (
	"context"
	"database/sql"
	"fmt"
)

// migrations brings the database from one version to the next; the version is
// how many have run. Add to the end, and never change one that was released.
func migrations() []string {
	return []string{
		`CREATE TABLE annotation (
			sha256 TEXT NOT NULL, architecture TEXT NOT NULL,
			kind TEXT NOT NULL, address INTEGER NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
			PRIMARY KEY (sha256, architecture, kind, address, key)
		) WITHOUT ROWID;
		CREATE TABLE annotation_revision (
			sha256 TEXT NOT NULL, architecture TEXT NOT NULL, revision INTEGER NOT NULL,
			PRIMARY KEY (sha256, architecture)
		) WITHOUT ROWID`,
		`CREATE TABLE consent (
			tool TEXT NOT NULL, definition TEXT NOT NULL, verdict TEXT NOT NULL, time TEXT NOT NULL,
			PRIMARY KEY (tool, definition)
		) WITHOUT ROWID`,
		`CREATE TABLE activity (
			id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, time INTEGER NOT NULL,
			app TEXT NOT NULL, action TEXT NOT NULL, label TEXT NOT NULL, title TEXT NOT NULL, url TEXT NOT NULL
		);
		CREATE INDEX activity_time ON activity (time);
		CREATE VIRTUAL TABLE activity_text USING fts5 (
			action, label, title, url, content = activity, content_rowid = id, columnsize = 0, tokenize = 'unicode61 remove_diacritics 2'
		);
		CREATE TABLE activity_deleted (key TEXT PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID;
		CREATE TABLE activity_setting (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
		CREATE TABLE activity_code (id INTEGER PRIMARY KEY, digest BLOB NOT NULL, expires INTEGER NOT NULL, guesses INTEGER NOT NULL);
		CREATE TABLE activity_browser (
			id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, digest BLOB NOT NULL UNIQUE, paired INTEGER NOT NULL, last_seen INTEGER
		)`,
		`CREATE TABLE conversation (
			id TEXT NOT NULL PRIMARY KEY, format INTEGER NOT NULL, origin TEXT NOT NULL, updated INTEGER NOT NULL, summary TEXT NOT NULL
		);
		CREATE TABLE conversation_step (
			conversation TEXT NOT NULL REFERENCES conversation ON DELETE CASCADE, number INTEGER NOT NULL, step TEXT NOT NULL,
			PRIMARY KEY (conversation, number)
		);
		CREATE TABLE conversation_evidence (
			conversation TEXT NOT NULL REFERENCES conversation ON DELETE CASCADE, key TEXT NOT NULL, data BLOB NOT NULL,
			PRIMARY KEY (conversation, key)
		)`,
		`CREATE TABLE pod (id TEXT PRIMARY KEY, source TEXT NOT NULL);
		CREATE TABLE pod_run (
			id TEXT PRIMARY KEY, format INTEGER NOT NULL, pod TEXT NOT NULL, parent TEXT NOT NULL,
			status TEXT NOT NULL, cancel INTEGER NOT NULL, source TEXT NOT NULL, record TEXT NOT NULL
		)`,
	}
}

func migrate(ctx context.Context, db *sql.DB) error {
	steps := migrations()
	var version int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil || version == len(steps) {
		return err
	}
	return transact(ctx, db, func(tx *sql.Tx) error {
		// Another process may have migrated while this one waited for the lock.
		if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
			return err
		}
		if version < 0 || version > len(steps) {
			return fmt.Errorf("it has version %d, and this rea reads up to %d; upgrade rea", version, len(steps))
		}
		for _, step := range steps[version:] {
			if _, err := tx.ExecContext(ctx, step); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", len(steps)))
		return err
	})
}
