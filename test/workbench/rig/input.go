package rig

import (
	"fmt"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp/kb"
)

// Point is a place in the window.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// Find waits for an element as See does, until nothing covers it, and returns its middle.
// An element whose text is exactly text comes before the others.
func (p *Page) Find(selector, text string) Point {
	p.t.Helper()
	const locate = `(selector, text) => {
		const found = ` + matching + `;
		const e = found.find((e) => e.textContent === text) ?? found[0];
		if (!e || e.disabled) return null;
		for (const scroll of [false, true]) {
			if (scroll) e.scrollIntoView({block: "center", inline: "nearest"});
			const box = e.getClientRects()[0], x = box.x + box.width / 2, y = box.y + box.height / 2;
			if (e.contains(document.elementFromPoint(x, y))) return {x, y};
		}
		return null;
	}`
	var at *Point
	p.Until(fmt.Sprintf("a clickable %s with %q", selector, text), func() bool { return p.evaluate(&at, locate, selector, text) == nil && at != nil })
	return *at
}

// Click clicks the element that Find finds. If the page moves it away
// meanwhile, the click is kept from what took its place, and is made again.
func (p *Page) Click(selector, text string) {
	p.t.Helper()
	const guard = `(selector, text) => {
		let landed = false;
		const check = (event) => {
			landed = ` + matching + `.some((e) => e.contains(event.target));
			if (!landed) event.preventDefault(), event.stopImmediatePropagation();
		};
		addEventListener("click", check, {capture: true, once: true});
		window.clickMissed = () => (removeEventListener("click", check, {capture: true}), !landed);
	}`
	p.Until(fmt.Sprintf("a click on %s with %q", selector, text), func() bool {
		at := p.Find(selector, text)
		Eval[any](p, guard, selector, text)
		p.Drag(at, at)
		var missed bool
		return p.evaluate(&missed, `() => clickMissed()`) != nil || !missed // it fails if the click led to another document
	})
}

// RightClick is Click with the other button.
func (p *Page) RightClick(selector, text string) {
	p.t.Helper()
	at := p.Find(selector, text)
	for _, kind := range []input.DispatchMouseEventType{"mousePressed", "mouseReleased"} {
		send(p, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: kind, X: at.X, Y: at.Y, Button: "right", ClickCount: 1})
	}
}

// Drag presses the left button at one point, and lets it go at another.
func (p *Page) Drag(from, to Point) {
	p.t.Helper()
	send(p, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: "mousePressed", X: from.X, Y: from.Y, Button: "left", Buttons: 1, ClickCount: 1})
	if from != to {
		send(p, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: "mouseMoved", X: to.X, Y: to.Y, Button: "left", Buttons: 1})
	}
	send(p, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: "mouseReleased", X: to.X, Y: to.Y, Button: "left", ClickCount: 1})
}

// Wheel turns the mouse's wheel at a point.
func (p *Page) Wheel(at Point, pixels float64) {
	p.t.Helper()
	send(p, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: "mouseWheel", X: at.X, Y: at.Y, DeltaX: 0.001, DeltaY: pixels}) // a zero would be left out, and both are required
}

// Press presses keys one after another. Package kb names those that are no character, such as kb.Enter.
func (p *Page) Press(keys string) {
	p.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		for i, event := range events {
			// With the text on the key's own event, a page that handles the key also keeps it from being typed.
			if event.Type == "keyDown" && events[i+1].Type == "char" {
				event.Text = events[i+1].Text
			}
			if event.Type != "char" || i == 0 {
				send(p, input.DispatchKeyEvent, *event)
			}
		}
	}
}

// Type enters text where the focus is, in place of what is selected there.
func (p *Page) Type(text string) {
	p.t.Helper()
	send(p, input.InsertText, input.InsertTextParams{Text: text})
}

// Fill clicks a field, and replaces its text.
func (p *Page) Fill(selector, text string) {
	p.t.Helper()
	p.Click(selector, "")
	Eval[any](p, `() => document.activeElement.select()`)
	p.Type(text)
}
