package caller

import (
	"bufio"
	"fmt"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Echo is a stdio MCP server whose tools, a JSON array, return their argument.
// heard is told the method of each request.
func Echo(tools string, heard func(method string)) {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 4<<20)
	for lines.Scan() {
		var request struct {
			ID     jsontext.Value `json:"id"`
			Method string         `json:"method"`
			Params struct {
				Arguments struct {
					Text jsontext.Value `json:"text"`
				} `json:"arguments"`
			} `json:"params"`
		}
		if json.Unmarshal(lines.Bytes(), &request) != nil || request.ID == nil {
			continue
		}
		heard(request.Method)
		outcome := `"error":{"code":-32601,"message":"Method not found"}`
		switch request.Method {
		case "initialize":
			outcome = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}`
		case "tools/list":
			outcome = `"result":{"tools":` + tools + `}`
		case "tools/call":
			outcome = `"result":{"content":[{"type":"text","text":` + string(request.Params.Arguments.Text) + `}]}`
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.ID, outcome)
	}
}
