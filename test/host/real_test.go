//go:build linux

package host_test

import (
	"os/exec"
	"testing"

	"rea/internal/testenv"
)

func TestTypeScriptClientUsesFourRealServers(t *testing.T) {
	for _, era := range []string{sessionEra, statelessEra} {
		t.Run(era, func(t *testing.T) {
			u, node := newUser(t), testenv.Program(t, "node")
			server := func(set, name string) string {
				return testenv.NPM(t, set, "@modelcontextprotocol/server-"+name+"/dist/index.js")
			}
			// The shell notes its process ID, and then becomes the server.
			noting := func(name string, argv ...string) []string {
				return append([]string{"-c", `echo $$ >"$0"; exec "$@"`, u.path(name + ".pid"), node}, argv...)
			}
			bridge := u.command(append([]string{"bridge", "--host", "127.0.0.1", "--port", "0", "--", "sh"}, noting("memory", server("host", "memory"))...)...)
			bridge.Env = append(bridge.Env, "REA_BRIDGE_TOKEN=bridge-"+token, "MEMORY_FILE_PATH="+u.path("memory.json"))
			_, url := u.start(bridge, `http://[\d.:]+/mcp`)
			u.rea(0, "bridge-"+token, "secrets", "set", "BRIDGE")
			u.write("files/note.txt", "a note")
			u.configure(object{
				"rea":        object{},
				"everything": object{"command": "sh", "args": noting("everything", server("http", "everything"))},
				"files":      object{"command": node, "args": []string{server("host", "filesystem"), u.path("files")}},
				"memory":     object{"type": "http", "url": url, "headers": object{"Authorization": "Bearer ${secret:BRIDGE}"}},
			}, "policy", object{"allow": []string{"everything", "memory", "files__read_*"}})
			cmd := exec.Command(node, "testdata/four.mjs", testenv.NPM(t, "client", ""), testenv.Rea(t), era, u.home, testenv.File(t, "/usr/bin/git"))
			cmd.Env, cmd.Stderr = u.env, &u.log
			out, err := cmd.Output()
			u.must(err)
			u.contains(string(out), "finished")
		})
	}
}
