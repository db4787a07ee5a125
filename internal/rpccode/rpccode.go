// Package rpccode names the error codes of JSON-RPC and MCP.
package rpccode

// JSON-RPC's own.
const (
	Parse          = -32700
	InvalidRequest = -32600
	NoMethod       = -32601
	InvalidParams  = -32602
	Internal       = -32603
	Server         = -32000
)

// MCP's, and those that its SDKs use.
const (
	NoSession         = -32001
	NoResource        = -32002
	HeaderMismatch    = -32020
	MissingCapability = -32021
	Version           = -32022
	Cancelled         = -32800
)
