package javascript_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	js "rea/internal/catalog/javascript"
	"rea/internal/javascript/graph"
	"rea/test/mcptest"
)

func TestATraceSaysWhatIsSent(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "index.html"), []byte(`<button id="send">Send feedback</button><script src="page.js"></script>`))
	write(t, filepath.Join(dir, "page.js"), []byte(`const {ipcRenderer} = require("electron"), axios = require("axios");
const post = (route, body) => fetch("https://app.example" + route, {method: "POST", headers: {accept: "*/*"}, body: JSON.stringify(body)});
document.getElementById("send").addEventListener("click", () => {
  post("/feedback", {rating: stars(), comment: text()});
  post("/log", unknown());
  axios.put("https://app.example/profile", {email: text()}, {timeout: 5});
  axios.get("https://app.example/news", {timeout: 5});
  ipcRenderer.send("thanked", {when: now()});
});
createElementVNode("div", {onClick: () => fetch("/vue")}, null, 8, ["onClick"]);`))
	c := mcptest.Start(t)
	app := analyze(c, dir)
	sent, handler := map[string]string{}, ""
	for _, p := range mcptest.Get[js.FeatureTrace](c, "trace_application_feature", args{"application": app, "seed": args{"kind": "string", "value": "Send feedback"}}).Paths {
		for _, s := range p.Steps {
			if s.Kind == graph.Endpoint || s.Kind == graph.Channel {
				sent[s.Label], handler = s.Sends, p.Steps[1].NodeID
			}
		}
	}
	if diff := cmp.Diff(map[string]string{
		"POST https://app.example/feedback": "rating, comment", "POST https://app.example/log": "",
		"PUT https://app.example/profile": "email", "GET https://app.example/news": "", "thanked": "when",
	}, sent); diff != "" {
		t.Error(diff)
	}
	if page := mcptest.Get[js.SourcePage](c, "read_javascript_source", args{"application": app, "function": handler}); !strings.Contains(page.Text, "rating: stars()") || strings.Contains(page.Text, "require") {
		t.Errorf("the function %s is not the handler:\n%s", handler, page.Text)
	}
	if controls := c.Call("inspect_analysis_view", args{"source": app, "view": args{"kind": "page", "collection": "controls"}}).Value; strings.Contains(string(controls), "onClick") {
		t.Errorf("the name of a property is taken for a label: %s", controls)
	}
}
