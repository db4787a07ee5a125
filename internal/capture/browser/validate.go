package browser

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"rea/internal/capture/browser/devtools"
)

// StartStep is the id of the step that loads the first page.
const StartStep = "scenario_start"

// maxSecretBytes bounds the fragments that are remembered of a secret.
const maxSecretBytes = 16 << 10

func invalid(remedy, format string, args ...any) error {
	return devtools.Failf(devtools.BadRequest, remedy, format, args...)
}

// newScenario checks a plan and fills in its defaults, before anything is started.
func newScenario(plan *Plan, electron bool, report func(string)) (*scenario, error) {
	filter, err := parseOrigins(plan.AllowedOrigins)
	if err != nil {
		return nil, err
	}
	s := &scenario{Plan: plan, recorder: newRecorder(filter), values: map[string]string{}, report: report, electron: electron, tabs: map[int]*tab{}}
	s.driving, s.detail, s.step = true, plan.Capture.Network, StartStep
	for _, secret := range plan.Secrets {
		value := os.Getenv(secret.EnvironmentVariable)
		if value == "" || len(value) > maxSecretBytes {
			return nil, invalid("Set the variable in the environment that rea starts in, and give its name, never the value.",
				"the variable of the secret %.80q is not set, is empty, or is over %d bytes", secret.SecretID, maxSecretBytes)
		}
		if s.values[secret.SecretID] != "" {
			return nil, invalid("Give each secret its own id.", "the secret %.80q is declared twice", secret.SecretID)
		}
		s.values[secret.SecretID] = value
		s.secrets.Secret(secret.SecretID, value)
	}
	ids := []string{StartStep}
	for i := range plan.Actions {
		a := &plan.Actions[i]
		a.normalize(i)
		if slices.Contains(ids, a.StepID) {
			return nil, invalid("Give each action its own step_id.", "actions[%d] has a step_id that is taken", i)
		}
		if err := s.checkAction(a); err != nil {
			return nil, s.cleanError(invalid("`rea tools capture_browser_scenario --json` describes the actions.", "actions[%d]: %v", i, err))
		}
		ids = append(ids, a.StepID)
	}
	return s, nil
}

func (a *Action) normalize(index int) {
	a.StepID = cmp.Or(a.StepID, fmt.Sprintf("step-%d", index+1))
	a.Action, a.Kind = cmp.Or(a.Action, map[string]string{"click": "click", "wait": "wait_for_timeout", "renderer-reload": "reload"}[a.Kind]), ""
	if a.Selector != "" && a.Locator == nil {
		a.Locator, a.Selector = &Locator{Kind: "css", Selector: a.Selector}, ""
	}
}

func (s *scenario) checkAction(a *Action) error {
	is := func(names ...string) bool { return slices.Contains(names, a.Action) }
	switch {
	case a.Action == "":
		return fmt.Errorf("action is required")
	case a.Selector != "":
		return fmt.Errorf("give selector or locator, not both")
	case a.Locator == nil && !is("goto", "reload", "press", "wait_for_timeout"):
		return fmt.Errorf("%s needs selector or locator", a.Action)
	case a.Locator != nil && a.Locator.query() == "":
		return fmt.Errorf("a css locator needs selector, a role locator role, and the others value")
	case is("goto") != (a.Destination != nil):
		return fmt.Errorf("goto needs destination, and no other action takes it")
	case is("fill", "select_option") != (a.Value != nil):
		return fmt.Errorf("fill and select_option need value, and no other action takes it")
	case is("goto"):
		return s.checkAddress(*a.Destination)
	case is("press"):
		_, err := keyEvents(string(a.Key))
		return err
	case a.Value != nil:
		return s.checkValue(*a.Value)
	}
	return nil
}

func (s *scenario) checkValue(v Value) error {
	switch {
	case v.SecretID != "" && (v.Value != "" || v.Source == "literal"):
		return fmt.Errorf("a value is a literal or a secret, not both")
	case (v.SecretID != "" || v.Source == "secret") && s.values[v.SecretID] == "":
		return fmt.Errorf("the secret %.80q is not declared in secrets", v.SecretID)
	}
	return nil
}

// checkAddress does not quote the URL, which may hold a password.
func (s *scenario) checkAddress(a Address) error {
	switch u, err := url.Parse(string(a.URL)); {
	case err != nil || originOf(string(a.URL)) == "" || !s.electron && !slices.Contains([]string{"http", "https", "file"}, u.Scheme):
		return fmt.Errorf("the URL must start with http://, https:// or file://")
	case u.User != nil:
		return fmt.Errorf("the URL may not hold a user or password")
	case !s.filter.allows(string(a.URL)):
		return fmt.Errorf("the URL is outside allowed_origins")
	}
	for _, pair := range a.Query {
		if err := s.checkValue(pair.Value); err != nil {
			return err
		}
	}
	return nil
}

func (s *scenario) checkWeb(request *WebRequest) error {
	b := &request.Browser
	if b.Mode == "" && b.CDPEndpoint != "" {
		b.Mode = "connect"
	}
	const remedy = `Give {"mode":"launch"} and a start_url, or {"mode":"connect","cdp_endpoint":…,"target_id":…}.`
	switch b.Mode = cmp.Or(b.Mode, "launch"); {
	case b.Mode == "connect" && (b.CDPEndpoint == "" || b.TargetID == "" || b.ExecutablePath != "" || len(b.Args) > 0):
		return invalid(remedy, "browser: connect needs cdp_endpoint and target_id, and takes no executable_path or args")
	case b.Mode == "launch" && (b.CDPEndpoint != "" || b.TargetID != "" || request.StartURL == nil):
		return invalid(remedy, "browser: launch needs start_url, and takes no cdp_endpoint or target_id")
	case request.StartURL == nil && len(request.Storage.Local)+len(request.Storage.Session) > 0:
		return invalid("Add start_url.", "storage: setting it leaves the page, so the scenario needs a place to begin")
	}
	if request.StartURL != nil {
		if err := s.checkAddress(*request.StartURL); err != nil {
			return invalid(`Give a URL such as {"url":"http://127.0.0.1:8080/"}.`, "start_url: %v", err)
		}
	}
	if err := s.checkSeed(request.Storage); err != nil {
		return invalid("Correct the storage to start with.", "storage: %v", err)
	}
	return checkArgs(b.Args)
}

func (s *scenario) checkSeed(seed Seed) error {
	for _, cookie := range seed.Cookies {
		s.secrets.Cookie(string(cookie.Name), s.resolve(cookie.Value))
		if err := cmp.Or(s.checkAddress(cookie.Destination), s.checkValue(cookie.Value)); err != nil {
			return err
		}
	}
	for _, origin := range slices.Concat(seed.Local, seed.Session) {
		if err := s.checkAddress(Address{origin.Origin, origin.Entries}); err != nil {
			return err
		}
	}
	return nil
}

func checkArgs(args []Text) error {
	for _, arg := range args {
		if flag := strings.TrimLeft(string(arg), "-"); strings.HasPrefix(flag, "remote-debugging-") || strings.HasPrefix(flag, "user-data-dir") || arg == "--" {
			return invalid("Leave it out. To drive a browser with your own profile, start it yourself and use connect.",
				"args may not hold --remote-debugging-*, --user-data-dir or --: rea sets the connection and the profile")
		}
	}
	return nil
}

func (s *scenario) resolve(v Value) string {
	if v.SecretID != "" {
		return s.values[v.SecretID]
	}
	return string(v.Value)
}

// address puts the query parameters into a URL that checkAddress has passed.
func (s *scenario) address(a Address) string {
	u, err := url.Parse(string(a.URL))
	if err != nil || len(a.Query) == 0 {
		return string(a.URL)
	}
	for _, pair := range a.Query {
		u.RawQuery += "&" + url.QueryEscape(string(pair.Name)) + "=" + url.QueryEscape(s.resolve(pair.Value))
	}
	u.RawQuery = strings.TrimPrefix(u.RawQuery, "&")
	return u.String()
}
