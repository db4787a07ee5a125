package commandroom

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rea/internal/tool"
)

// Activity is one thing that the user did.
type Activity struct {
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	App    string    `json:"app" doc:"The site's host, with its port if the URL has one."`
	Action string    `json:"action" doc:"visit, click, edit or submit."`
	Label  string    `json:"label" doc:"The name of the control. Empty for a visit."`
	Title  string    `json:"title" doc:"The page's title. An ellipsis stands where it echoed typed text."`
	URL    string    `json:"url" doc:"Without its query, fragment or credentials."`
}

const activityColumns = "key, time, app, action, label, title, url"

func (a *Activity) fields() []any {
	return []any{&a.ID, millis{&a.Time}, &a.App, &a.Action, &a.Label, &a.Title, &a.URL}
}

const (
	// formatVersion is that of the extension's requests, and of an export.
	formatVersion = 1

	maxBatch      = 500
	maxBatchBytes = 2 << 20
	maxID         = 64
	maxLabel      = 256
	maxTitle      = 1024
	maxURL        = 2048
	// maxAhead is how far a record's time may be in the future. One far ahead would never expire.
	maxAhead = day
)

// batch is what the extension sends. Its records are decoded one by one, so that a bad one does not hold up the queue.
type batch struct {
	Version    int              `json:"version"`
	Activities []jsontext.Value `json:"activities"`
}

// Receipt accounts for every record of a batch.
type Receipt struct {
	Stored int `json:"stored"`
	// Repeated were stored by an earlier request.
	Repeated      int         `json:"repeated"`
	Expired       int         `json:"expired"`
	Rejected      []Rejection `json:"rejected"`
	RetentionDays int         `json:"retention_days"`
}

// Rejection says why a record of a batch was not taken.
type Rejection struct {
	Index  int    `json:"index"`
	Reason string `json:"reason"`
}

// decode reads JSON from a browser, whose strings may hold half of a surrogate pair.
func decode(data []byte, into any) error {
	return json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true))
}

func parseBatch(body []byte, now time.Time) (good []Activity, rejected []Rejection, err error) {
	var b batch
	switch err := decode(body, &b); {
	case err != nil:
		return nil, nil, fmt.Errorf("the body is not a batch of activities: %.200w", err)
	case b.Version != formatVersion:
		return nil, nil, fmt.Errorf("the batch has version %d, and this rea reads %d; run `rea command-room install` again, and reload the extension", b.Version, formatVersion)
	case b.Activities == nil:
		return nil, nil, errors.New("the batch has no list of activities")
	case len(b.Activities) > maxBatch:
		return nil, nil, fmt.Errorf("the batch has %d activities; send at most %d at a time", len(b.Activities), maxBatch)
	}
	for i, record := range b.Activities {
		var a Activity
		err := decode(record, &a)
		if err == nil {
			err = a.clean(now)
		}
		if err != nil {
			rejected = append(rejected, Rejection{i, tool.Shorten(err.Error(), 200)})
		} else {
			good = append(good, a)
		}
	}
	return good, rejected, nil
}

// clean checks a record, and takes out what may not be kept, whatever its sender has done.
func (a *Activity) clean(now time.Time) error {
	u, err := url.Parse(cutAny(a.URL, "?#"))
	switch {
	case a.ID == "" || len(a.ID) > maxID || strings.ContainsFunc(a.ID, func(r rune) bool { return r <= ' ' || r > '~' }):
		return fmt.Errorf("id must be 1 to %d printable ASCII characters", maxID)
	case !slices.Contains([]string{"visit", "click", "edit", "submit"}, a.Action):
		return errors.New("action must be visit, click, edit or submit")
	case a.Time.IsZero() || a.Time.After(now.Add(maxAhead)):
		return errors.New("time is missing, or is in the future")
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || len(u.Host) > 260:
		return errors.New("url must be that of an http or https page")
	}
	segments := strings.Split(u.EscapedPath(), "/")
	for i := range segments {
		segments[i] = cutAny(segments[i], ";") // as in ;jsessionid=
	}
	a.App = strings.ToLower(u.Host)
	a.URL = tool.Shorten(u.Scheme+"://"+a.App+strings.Join(segments, "/"), maxURL)
	a.Title, a.Label = cleanText(a.Title, maxTitle), cleanText(a.Label, maxLabel)
	return nil
}

func cutAny(text, marks string) string {
	if i := strings.IndexAny(text, marks); i >= 0 {
		return text[:i]
	}
	return text
}

// quotedURL finds a URL within a title or label: its scheme, and its host and path.
var quotedURL = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(https?://)(?:[^\s/?#]*@)?([^\s?#]*)\S*`)
})

func cleanText(text string, limit int) string {
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, "\x00", " ")), " ")
	return tool.Shorten(quotedURL().ReplaceAllString(text, "$1$2"), limit)
}

// record stores what is new. It is all on disk when record returns, or none of it is.
func (r *Room) record(ctx context.Context, browser int64, activities []Activity) (receipt Receipt, err error) {
	err = r.write(ctx, func(tx *sql.Tx) error {
		now := r.now()
		if n, err := affected(tx.ExecContext(ctx, "UPDATE activity_browser SET last_seen = ? WHERE id = ?", now.UnixMilli(), browser)); err != nil {
			return err
		} else if n == 0 {
			return errUnpaired
		}
		settings, err := readSettings(ctx, tx)
		if err != nil {
			return err
		}
		receipt.RetentionDays = settings.RetentionDays
		var last int64
		if err := tx.QueryRowContext(ctx, "SELECT coalesce(max(id), 0) FROM activity").Scan(&last); err != nil {
			return err
		}
		for _, a := range activities {
			if a.Time.UnixMilli() < settings.cutoff(now) {
				receipt.Expired++
				continue
			}
			n, err := affected(tx.ExecContext(ctx, "INSERT INTO activity ("+activityColumns+`) SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7
				WHERE NOT EXISTS (SELECT 1 FROM activity_deleted WHERE key = ?1) ON CONFLICT DO NOTHING`,
				a.ID, a.Time.UnixMilli(), a.App, a.Action, a.Label, a.Title, a.URL))
			if err != nil {
				return err
			}
			receipt.Stored += n
			receipt.Repeated += 1 - n
		}
		_, err = tx.ExecContext(ctx, "INSERT INTO activity_text (rowid, action, label, title, url) SELECT id, action, label, title, url FROM activity WHERE id > ?", last)
		return err
	})
	return receipt, err
}

func affected(result sql.Result, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return int(n), err
}
