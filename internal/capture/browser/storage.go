package browser

import (
	"cmp"
	"context"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"

	"rea/internal/capture/browser/devtools"
	"rea/internal/capture/browser/redact"
)

const maxStorageBytes = 512 << 10

func (t *tab) storage(ctx context.Context) (*Storage, error) {
	read, err := ask[struct {
		Storage Storage `json:"storage"`
		Cut     bool    `json:"cut"`
	}](ctx, t, "", "storage", maxStorageBytes)
	if err != nil {
		return nil, err
	}
	if read.Cut {
		t.gap(FacetStorage, "stored items beyond %d bytes are left out", maxStorageBytes)
	}
	jar, err := devtools.Call(ctx, t.Session, network.GetCookies, network.GetCookiesParams{})
	storage := &read.Storage
	for _, c := range jar.Cookies {
		if t.secrets.Cookie(c.Name, c.Value); t.filter.hasHost(c.Domain) {
			storage.Cookies = append(storage.Cookies, Cookie{Text(c.Name), Text(c.Path), c.HTTPOnly, c.Secure, string(c.SameSite)})
		}
	}
	slices.SortFunc(storage.Cookies, func(a, b Cookie) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Path, b.Path)) })
	return storage, err
}

// withoutValues keeps the keys, and with fingerprints the digest of each value. The values must be clean already.
func (s *Storage) withoutValues(fingerprints bool) {
	for _, entries := range [][]Entry{s.Local, s.Session} {
		for i := range entries {
			if value := entries[i].Value; fingerprints && value != nil {
				entries[i].SHA256 = digest([]byte(*value))
			}
			entries[i].Value = nil
		}
	}
}

func (t *tab) history(ctx context.Context) (urls []Text, err error) {
	history, err := devtools.Call(ctx, t.Session, page.GetNavigationHistory, cdp.Empty{})
	for _, entry := range history.Entries {
		if originOf(entry.URL) != "" && t.filter.allows(entry.URL) {
			urls = append(urls, redact.Cut(entry.URL, maxTextBytes))
		}
	}
	return urls, err
}

// seed sets the cookies and storage that a scenario starts with. Storage can
// only be written from its origin, so each is visited with a blank page that we serve.
func (s *scenario) seed(ctx context.Context, t *tab, seed Seed) error {
	for _, c := range seed.Cookies {
		cookie := &network.CookieParam{
			Name: string(c.Name), Value: s.resolve(c.Value), URL: s.address(c.Destination),
			HTTPOnly: c.HTTPOnly, Secure: c.Secure, SameSite: network.CookieSameSite(c.SameSite),
		}
		if err := devtools.Do(ctx, t.Session, network.SetCookies, network.SetCookiesParams{Cookies: []*network.CookieParam{cookie}}); err != nil {
			return err
		}
	}
	if len(seed.Local)+len(seed.Session) == 0 {
		return nil
	}
	t.locked(func() { t.seeding = true })
	defer t.locked(func() { t.seeding = false })
	if err := devtools.Do(ctx, t.Session, fetch.Enable, fetch.EnableParams{}); err != nil {
		return err
	}
	for area, list := range map[string][]SeededOrigin{"localStorage": seed.Local, "sessionStorage": seed.Session} {
		for _, origin := range list {
			if err := s.seedOrigin(ctx, t, area, origin); err != nil {
				return err
			}
		}
	}
	if err := t.navigate(ctx, "about:blank", "commit"); err != nil {
		return err
	}
	if s.owned != nil {
		devtools.Post(t.Session, page.ResetNavigationHistory, cdp.Empty{})
	}
	return devtools.Do(ctx, t.Session, fetch.Disable, cdp.Empty{})
}

func (s *scenario) seedOrigin(ctx context.Context, t *tab, area string, origin SeededOrigin) error {
	if err := t.navigate(ctx, originOf(string(origin.Origin))+"/", "load"); err != nil {
		return err
	}
	for _, entry := range origin.Entries {
		if _, err := t.invoke(ctx, "", true, "store", area, entry.Name, s.resolve(entry.Value)); err != nil {
			return err
		}
	}
	return nil
}
