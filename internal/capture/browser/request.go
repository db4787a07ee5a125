package browser

// Value is text to give to a page: a literal, or a declared secret.
type Value struct {
	Source         string `json:"source,omitzero" enum:"literal,secret" doc:"May be left out."`
	Value          Text   `json:"value,omitzero" doc:"A literal, which is recorded."`
	SecretID       string `json:"secret_id,omitzero" doc:"One of secrets."`
	Classification string `json:"classification,omitzero" enum:"public"`
}

// Pair is a name and its Value.
type Pair struct {
	Name  Text  `json:"name" min:"1"`
	Value Value `json:"value"`
}

// Address is a URL, and query parameters that may be secret.
type Address struct {
	URL   Text   `json:"url" min:"1"`
	Query []Pair `json:"query,omitzero"`
}

// Locator finds an element. Of several, the first that is visible is taken.
type Locator struct {
	Kind     string `json:"kind" enum:"css,test_id,text,role"`
	Selector Text   `json:"selector,omitzero" doc:"For css."`
	Value    Text   `json:"value,omitzero" doc:"For test_id, the data-testid; for text, the whole text."`
	Role     Text   `json:"role,omitzero" doc:"For role, such as button."`
	Name     Text   `json:"name,omitzero" doc:"For role, the whole accessible name."`
	Exact    bool   `json:"exact,omitzero" doc:"Matches are always exact."`
}

// Action is one thing that a user does.
type Action struct {
	StepID      string   `json:"step_id,omitzero" doc:"Names the step. Default step-1, step-2, …"`
	Action      string   `json:"action,omitzero" enum:"goto,reload,click,hover,fill,press,select_option,check,uncheck,wait_for,wait_for_timeout"`
	Kind        string   `json:"kind,omitzero" enum:"click,wait,renderer-reload" doc:"Another spelling of action."`
	Selector    Text     `json:"selector,omitzero" doc:"The element, by CSS. Open shadow roots and same-origin frames are searched too."`
	Locator     *Locator `json:"locator,omitzero" doc:"The element, in place of selector."`
	Destination *Address `json:"destination,omitzero" doc:"For goto."`
	WaitUntil   string   `json:"wait_until,omitzero" enum:"commit,domcontentloaded,load" doc:"For goto. The page is then given time to settle."`
	Value       *Value   `json:"value,omitzero" doc:"For fill and select_option."`
	Key         Text     `json:"key,omitzero" doc:"For press, such as Enter or Control+a."`
	Button      string   `json:"button,omitzero" enum:"left,middle,right"`
	ClickCount  int      `json:"click_count,omitzero" min:"1" max:"3"`
	State       string   `json:"state,omitzero" enum:"visible,hidden,attached,detached" doc:"For wait_for. Default visible."`
	DurationMS  int      `json:"duration_ms,omitzero" min:"0" max:"3600000" doc:"For wait_for_timeout."`
	TimeoutMS   int      `json:"timeout_ms,omitzero" min:"1" max:"3600000" doc:"Default action_timeout_ms."`
	WindowIndex *int     `json:"window_index,omitzero" min:"0" doc:"Switch to this window or popup first, counting from 0 in order of opening."`
}

// Secret is a value that comes from rea's environment, and is removed from all that is recorded.
type Secret struct {
	SecretID            string `json:"secret_id" min:"1"`
	EnvironmentVariable string `json:"environment_variable" min:"1" doc:"The variable of rea's environment that holds it."`
}

// Selection says what a scenario records.
type Selection struct {
	AfterEachStep []string      `json:"after_each_step,omitzero" enum:"dom,storage,screenshot,accessibility,history,url" default:"[\"dom\",\"storage\",\"screenshot\"]"`
	AtEnd         []string      `json:"at_end,omitzero" enum:"dom,storage,screenshot,accessibility,history,url" doc:"Added at the last step."`
	Events        []string      `json:"events,omitzero" enum:"network,console,page-errors,websockets,dialogs,popups,downloads,frames,workers" default:"[\"network\",\"console\",\"page-errors\",\"websockets\",\"dialogs\",\"popups\",\"downloads\"]"`
	Network       NetworkDetail `json:"network,omitzero" default:"{}"`
}

// Plan is what scenarios in a browser and in Electron have in common.
type Plan struct {
	Actions         []Action  `json:"actions,omitzero" max:"200" doc:"What to do, in order. The page is recorded after each."`
	Secrets         []Secret  `json:"secrets,omitzero" doc:"Values from rea's environment that actions may use. They are removed from all that is recorded."`
	Capture         Selection `json:"capture,omitzero" default:"{}" doc:"What to record."`
	AllowedOrigins  []string  `json:"allowed_origins,omitzero" doc:"Block requests to all other origins, and record nothing of them. Empty means no filter."`
	TimeoutMS       int       `json:"timeout_ms,omitzero" default:"120000" min:"1" max:"3600000" doc:"For the whole scenario."`
	ActionTimeoutMS int       `json:"action_timeout_ms,omitzero" default:"15000" min:"1" max:"3600000" doc:"For each action, and for each record of the page."`
	SettleMS        int       `json:"settle_ms,omitzero" default:"100" min:"0" max:"60000" doc:"A step is recorded once requests and the DOM have been still for this long."`
	SettleTimeoutMS int       `json:"settle_timeout_ms,omitzero" default:"5000" min:"1" max:"600000" doc:"After this, the step is recorded as unsettled."`
}

// Source says which browser runs a scenario.
type Source struct {
	Mode           string `json:"mode,omitzero" enum:"launch,connect" doc:"Default launch, or connect if cdp_endpoint is given."`
	ExecutablePath Text   `json:"executable_path,omitzero" doc:"For launch. Default $REA_BROWSER, or the Chromium that is installed."`
	Headless       bool   `json:"headless,omitzero" default:"true"`
	Args           []Text `json:"args,omitzero" doc:"For launch: more flags."`
	CDPEndpoint    Text   `json:"cdp_endpoint,omitzero" doc:"For connect. It must be on loopback."`
	TargetID       string `json:"target_id,omitzero" doc:"For connect: the page to drive. It is left open."`
}

// Viewport is the size of the window.
type Viewport struct {
	Width  int     `json:"width,omitzero" default:"1280" min:"200" max:"7680"`
	Height int     `json:"height,omitzero" default:"720" min:"200" max:"4320"`
	Scale  float64 `json:"device_scale_factor,omitzero" default:"1" min:"0.5" max:"4"`
}

// Environment is what is held fixed, so that two runs can be equal.
type Environment struct {
	Viewport       Viewport `json:"viewport,omitzero" default:"{}"`
	Locale         string   `json:"locale,omitzero" default:"en-US"`
	Timezone       string   `json:"timezone,omitzero" default:"UTC"`
	ColorScheme    string   `json:"color_scheme,omitzero" enum:"light,dark,no-preference" default:"light"`
	ReducedMotion  string   `json:"reduced_motion,omitzero" enum:"reduce,no-preference" default:"reduce"`
	ServiceWorkers string   `json:"service_workers,omitzero" enum:"block,allow" default:"block" doc:"block sends every request past them."`
}

// SeededCookie is a cookie that a scenario starts with.
type SeededCookie struct {
	Name        Text    `json:"name" min:"1"`
	Value       Value   `json:"value"`
	Destination Address `json:"destination"`
	HTTPOnly    bool    `json:"http_only,omitzero"`
	Secure      bool    `json:"secure,omitzero"`
	SameSite    string  `json:"same_site,omitzero" enum:"Strict,Lax,None"`
}

// SeededOrigin is what an origin has stored when a scenario starts.
type SeededOrigin struct {
	Origin  Text   `json:"origin"`
	Entries []Pair `json:"entries"`
}

// Seed is the storage that a scenario starts with.
type Seed struct {
	Cookies []SeededCookie `json:"cookies,omitzero"`
	Local   []SeededOrigin `json:"local_storage,omitzero"`
	Session []SeededOrigin `json:"session_storage,omitzero"`
}

// WebRequest is a scenario in a browser.
type WebRequest struct {
	Browser  Source   `json:"browser,omitzero" default:"{}" doc:"The browser to start, or the page to attach to."`
	StartURL *Address `json:"start_url,omitzero" doc:"Where to begin. With connect it may be left out, to begin where the page is."`
	Plan
	Environment Environment `json:"environment,omitzero" default:"{}" doc:"What is held fixed, so that two runs can be equal."`
	Storage     Seed        `json:"storage,omitzero" doc:"Cookies and storage to start with."`
}

// ElectronRequest is a scenario in an Electron application.
type ElectronRequest struct {
	ExecutablePath  Text   `json:"executable_path" min:"1" doc:"A packaged application, or the electron program."`
	ApplicationPath Text   `json:"application_path,omitzero" doc:"For the electron program: the folder, ASAR or script to run."`
	ApplicationRoot Text   `json:"application_root,omitzero" doc:"The folder to run in."`
	Args            []Text `json:"args,omitzero" doc:"The application's arguments."`
	Plan
}
