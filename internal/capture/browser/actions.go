package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp/kb"

	"rea/internal/capture/browser/devtools"
)

type element = runtime.RemoteObjectID

func (l *Locator) query() Text {
	switch l.Kind {
	case "css":
		return l.Selector
	case "role":
		return l.Role
	}
	return l.Value
}

func (l *Locator) String() string {
	if l.Name != "" {
		return fmt.Sprintf("%s %s named %s", l.Kind, quote(string(l.query())), quote(string(l.Name)))
	}
	return l.Kind + " " + quote(string(l.query()))
}

// find returns the element, or "" if there is none now.
func (t *tab) find(ctx context.Context, l *Locator) (element, error) {
	if l.Kind != "role" {
		found, err := t.invoke(ctx, "", false, "find", l.Kind, l.query())
		if err != nil {
			return "", err
		}
		return found.ObjectID, nil
	}
	root, err := t.invoke(ctx, "", false, "root")
	if err != nil {
		return "", err
	}
	found, err := devtools.Call(ctx, t.Session, accessibility.QueryAXTree, accessibility.QueryAXTreeParams{ObjectID: root.ObjectID, Role: string(l.Role), AccessibleName: string(l.Name)})
	for _, node := range found.Nodes {
		if !node.Ignored {
			return t.resolveNode(ctx, node.BackendDOMNodeID)
		}
	}
	return "", err
}

func (t *tab) resolveNode(ctx context.Context, node cdp.BackendNodeID) (element, error) {
	world, err := t.world(ctx)
	if err != nil {
		return "", err
	}
	resolved, err := devtools.Call(ctx, t.Session, dom.ResolveNode, dom.ResolveNodeParams{BackendNodeID: node, ExecutionContextID: world})
	if err != nil {
		return "", err
	}
	return resolved.Object.ObjectID, nil
}

// reach waits until a user could act on the element, and then until prepare, a helper, names no obstacle.
func (t *tab) reach(ctx context.Context, l *Locator, byPointer bool, prepare func(element) (string, error)) error {
	return until(ctx, func() (string, error) {
		e, err := t.find(ctx, l)
		if err != nil || e == "" {
			return "no element matches " + l.String(), err
		}
		obstacle, err := ask[string](ctx, t, e, "obstacle", byPointer)
		if err == nil && obstacle == "" {
			obstacle, err = prepare(e)
		}
		if obstacle != "" {
			obstacle = l.String() + " " + obstacle
		}
		return obstacle, err
	})
}

// input returns what the action gives to the page. A secret is given by its name.
func (a *Action) input() Text {
	switch {
	case a.Value == nil:
		return a.Key
	case a.Value.SecretID != "":
		return Text("[secret:" + a.Value.SecretID + "]")
	}
	return a.Value.Value
}

func (s *scenario) perform(ctx context.Context, t *tab, a *Action) error {
	switch a.Action {
	case "goto":
		return t.navigate(ctx, s.address(*a.Destination), cmp.Or(a.WaitUntil, "commit"))
	case "reload":
		return devtools.Do(ctx, t.Session, page.Reload, page.ReloadParams{})
	case "click":
		return t.click(ctx, a.Locator, input.MouseButton(cmp.Or(a.Button, "left")), max(1, a.ClickCount))
	case "hover":
		return t.click(ctx, a.Locator, "", 0)
	case "fill":
		return t.fill(ctx, a.Locator, s.resolve(*a.Value))
	case "press":
		return t.press(ctx, a.Locator, string(a.Key))
	case "select_option":
		return t.reach(ctx, a.Locator, false, func(e element) (string, error) { return ask[string](ctx, t, e, "choose", s.resolve(*a.Value)) })
	case "check", "uncheck":
		return t.check(ctx, a.Locator, a.Action == "check")
	case "wait_for":
		return t.waitFor(ctx, a.Locator, cmp.Or(a.State, "visible"))
	}
	return t.wait(ctx, a.DurationMS)
}

// wait ends early if the page dies.
func (t *tab) wait(ctx context.Context, ms int) error {
	limited, cancel := context.WithTimeout(ctx, milliseconds(ms))
	defer cancel()
	for t.Err() == nil && pause(limited, pollInterval) == nil {
	}
	return cmp.Or(t.Err(), context.Cause(ctx))
}

func (t *tab) navigate(ctx context.Context, address, waitUntil string) error {
	result, err := devtools.Call(ctx, t.Session, page.Navigate, page.NavigateParams{URL: address})
	switch {
	case err != nil:
		return fmt.Errorf("the page did not load: %w", err)
	case result.ErrorText != "" && !result.IsDownload && result.ErrorText != "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
		return fmt.Errorf("the page did not load: %s", result.ErrorText)
	case waitUntil == "commit":
		return nil
	}
	return until(ctx, func() (string, error) {
		state, err := ask[string](ctx, t, "", "state")
		if state == "complete" || state == "interactive" && waitUntil == "domcontentloaded" {
			return "", err
		}
		return "the page is still loading", err
	})
}

// click moves the pointer to the element, and clicks count times.
func (t *tab) click(ctx context.Context, l *Locator, button input.MouseButton, count int) error {
	var x, y float64
	err := t.reach(ctx, l, true, func(e element) (string, error) {
		shape, err := devtools.Call(ctx, t.Session, dom.GetContentQuads, dom.GetContentQuadsParams{ObjectID: e})
		if err != nil || len(shape.Quads) == 0 {
			return "is not visible", err
		}
		q := shape.Quads[0]
		x, y = (q[0]+q[4])/2, (q[1]+q[5])/2
		return "", nil
	})
	send := func(kind input.DispatchMouseEventType, button input.MouseButton, n int) {
		if err == nil {
			err = devtools.Do(ctx, t.Session, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: kind, X: x, Y: y, Button: button, ClickCount: int64(n)})
		}
	}
	send("mouseMoved", "none", 0)
	for n := range count {
		send("mousePressed", button, n+1)
		send("mouseReleased", button, n+1)
	}
	return err
}

func (t *tab) fill(ctx context.Context, l *Locator, value string) error {
	typed := false
	err := t.reach(ctx, l, false, func(e element) (string, error) {
		obstacle, err := ask[string](ctx, t, e, "beginFill", value)
		if typed = obstacle == "type"; typed {
			obstacle = ""
		}
		return obstacle, err
	})
	switch {
	case err != nil || !typed:
		return err
	case value == "":
		return t.press(ctx, nil, "Delete")
	}
	return devtools.Do(ctx, t.Session, input.InsertText, input.InsertTextParams{Text: value})
}

func (t *tab) check(ctx context.Context, l *Locator, wanted bool) error {
	var checked bool
	read := func(e element) (_ string, err error) {
		checked, err = ask[bool](ctx, t, e, "checked")
		return "", err
	}
	if err := t.reach(ctx, l, false, read); err != nil || checked == wanted {
		return err
	}
	return t.click(ctx, l, "left", 1)
}

func (t *tab) waitFor(ctx context.Context, l *Locator, state string) error {
	return until(ctx, func() (string, error) {
		e, err := t.find(ctx, l)
		there := e != ""
		if there && (state == "visible" || state == "hidden") {
			there, err = ask[bool](ctx, t, e, "visible")
		}
		if there == (state == "visible" || state == "attached") {
			return "", err
		}
		return l.String() + " is not " + state, err
	})
}

func (t *tab) press(ctx context.Context, l *Locator, chord string) error {
	events, err := keyEvents(chord)
	if err == nil && l != nil {
		err = t.reach(ctx, l, false, func(e element) (string, error) { return ask[string](ctx, t, e, "focus") })
	}
	for _, event := range events {
		if err == nil {
			err = devtools.Do(ctx, t.Session, input.DispatchKeyEvent, event)
		}
	}
	return err
}

// keyEvents returns the down and the up of a key such as "a", "Enter" or "Control+Shift+K".
func keyEvents(chord string) ([]input.DispatchKeyEventParams, error) {
	var held kb.Modifier
	for {
		name, rest, _ := strings.Cut(chord, "+")
		bit := map[string]kb.Modifier{"Alt": kb.ModifierAlt, "Control": kb.ModifierCtrl, "Ctrl": kb.ModifierCtrl, "Meta": kb.ModifierMeta, "Shift": kb.ModifierShift}[name]
		if bit == 0 || rest == "" {
			break
		}
		held, chord = held|bit, rest
	}
	key := keyNamed(chord)
	if key == nil {
		return nil, errors.New("key must be one character or a name such as Enter, Tab, Space or ArrowDown, after any of Control+, Shift+, Alt+ and Meta+")
	}
	if key.Shift {
		held |= kb.ModifierShift
	}
	down := input.DispatchKeyEventParams{Type: "keyDown", Modifiers: int64(held), Key: key.Key, Code: key.Code, WindowsVirtualKeyCode: key.Windows}
	up := down
	if up.Type = "keyUp"; key.Print && held&^kb.ModifierShift == 0 {
		down.Text, down.UnmodifiedText = key.Text, key.Unmodified
	}
	return []input.DispatchKeyEventParams{down, up}, nil
}

func keyNamed(name string) *kb.Key {
	if r, size := utf8.DecodeRuneInString(name); size == len(name) && name != "" {
		if key := kb.Keys[r]; key != nil && key.Key == name {
			return key
		}
		return &kb.Key{Key: name, Text: name, Unmodified: name, Print: true}
	}
	var found *kb.Key
	lowest := utf8.MaxRune
	for r, key := range kb.Keys {
		if (key.Key == name || key.Code == name && !key.Shift) && name != "" && r < lowest {
			found, lowest = key, r
		}
	}
	return found
}
