package streamhttp_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rea/streamhttp"
)

// A counter keeps its value from one client to the next.
func Example() {
	ctx := context.Background()
	var count atomic.Int64

	listener, err := streamhttp.Serve(ctx, streamhttp.Options{
		NewServer: func(context.Context) (*mcp.Server, error) {
			server := mcp.NewServer(&mcp.Implementation{Name: "counter", Version: "1"}, nil)
			mcp.AddTool(server, &mcp.Tool{Name: "add"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(count.Add(1))}}}, nil, nil
			})
			return server, nil
		},
		Routes: map[string]http.Handler{
			"GET /count": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, count.Load()) }),
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer listener.Close(ctx)

	for range 2 {
		client := mcp.NewClient(&mcp.Implementation{Name: "example", Version: "1"}, nil)
		session, err := client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: listener.URL()}, nil)
		if err != nil {
			log.Fatal(err)
		}
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "add"})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Content[0].(*mcp.TextContent).Text)
		session.Close()
	}
	// Output:
	// 1
	// 2
}
