package commandroom

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"database/sql"
	"errors"
	"strings"
	"time"

	"rea/internal/store"
	"rea/internal/tool"
)

const (
	// CodeLifetime is how long a pairing code works.
	CodeLifetime = 10 * time.Minute
	// maxGuesses wrong codes void the right one.
	maxGuesses = 5
	// codeAlphabet is Crockford's: it has no I, L, O or U.
	codeAlphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	codeLength   = 8
)

var (
	errUnpaired  = errors.New("this browser is not paired; run `rea command-room pair`, and enter the code in the extension")
	errWrongCode = errors.New("that is not the pairing code")
	errNoCode    = errors.New("no pairing code is waiting: it was used, expired, or was mistyped too often; run `rea command-room pair` for a new one")
)

// Code lets one browser pair.
type Code struct {
	Code    string    `json:"code"`
	Expires time.Time `json:"expires"`
}

// Browser is a paired sender.
type Browser struct {
	ID       int64     `json:"id"`
	Name     string    `json:"name"`
	Paired   time.Time `json:"paired"`
	LastSeen time.Time `json:"last_seen,omitzero"`
}

func digest(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:]
}

// codeDigest forgives case, spacing, and letters that look like digits.
func codeDigest(typed string) []byte {
	typed = strings.Join(strings.FieldsFunc(strings.ToUpper(typed), func(r rune) bool { return !inWord(r) }), "")
	return digest(strings.NewReplacer("O", "0", "I", "1", "L", "1").Replace(typed))
}

// NewCode makes a pairing code, in place of any earlier one.
func (r *Room) NewCode(ctx context.Context) (Code, error) {
	letters := make([]byte, codeLength)
	_, _ = rand.Read(letters) // it never fails
	for i, b := range letters {
		letters[i] = codeAlphabet[int(b)%len(codeAlphabet)]
	}
	code := Code{string(letters[:codeLength/2]) + "-" + string(letters[codeLength/2:]), r.now().Add(CodeLifetime).Truncate(time.Second)}
	return code, r.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "INSERT OR REPLACE INTO activity_code VALUES (1, ?, ?, ?)", codeDigest(code.Code), code.Expires.UnixMilli(), maxGuesses)
		return err
	})
}

// pair exchanges the code for a token, of which only the digest is kept.
func (r *Room) pair(ctx context.Context, code, name string) (string, error) {
	token := rand.Text()
	var refusal error // it is not the transaction's error, because a wrong guess must be committed
	err := r.write(ctx, func(tx *sql.Tx) error {
		var want []byte
		err := tx.QueryRowContext(ctx, "UPDATE activity_code SET guesses = guesses - 1 WHERE guesses > 0 AND expires > ? RETURNING digest", r.now().UnixMilli()).Scan(&want)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			refusal = errNoCode
			return nil
		case err != nil:
			return err
		case subtle.ConstantTimeCompare(want, codeDigest(code)) != 1:
			refusal = errWrongCode
			return nil
		}
		if _, err := tx.ExecContext(ctx, "DELETE FROM activity_code"); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, "INSERT INTO activity_browser (name, digest, paired) VALUES (?, ?, ?)", cleanText(name, 80), digest(token), r.now().UnixMilli())
		return err
	})
	if err == nil {
		err = refusal
	}
	return token, err
}

// browserOf returns the id of the browser that holds a token.
func (r *Room) browserOf(ctx context.Context, token string) (id int64, err error) {
	db, err := r.store.Reader(ctx)
	if db != nil {
		err = db.QueryRowContext(ctx, "SELECT id FROM activity_browser WHERE digest = ?", digest(token)).Scan(&id)
	}
	if db == nil && err == nil || errors.Is(err, sql.ErrNoRows) {
		return 0, errUnpaired
	}
	return id, err
}

func browsers(ctx context.Context, q store.Querier) ([]Browser, error) {
	return collect(ctx, q, func(b *Browser) []any { return []any{&b.ID, &b.Name, millis{&b.Paired}, millis{&b.LastSeen}} },
		"SELECT id, name, paired, last_seen FROM activity_browser ORDER BY id")
}

// Unpair refuses a browser from now on. Its records stay.
func (r *Room) Unpair(ctx context.Context, id int64) error {
	var removed int
	err := r.write(ctx, func(tx *sql.Tx) (err error) {
		removed, err = affected(tx.ExecContext(ctx, "DELETE FROM activity_browser WHERE id = ?", id))
		return err
	})
	if err == nil && removed == 0 {
		return tool.Errorf(tool.InvalidRequest, "`rea command-room status` lists the paired browsers.", "no paired browser has the id %d", id)
	}
	return err
}

// UnpairAll refuses every browser, voids a code that is waiting, and returns how many browsers there were.
func (r *Room) UnpairAll(ctx context.Context) (removed int, err error) {
	err = r.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM activity_code"); err != nil {
			return err
		}
		removed, err = affected(tx.ExecContext(ctx, "DELETE FROM activity_browser"))
		return err
	})
	return removed, err
}
