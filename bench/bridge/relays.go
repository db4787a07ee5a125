//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"rea/bench/caller"
	"rea/internal/proc"
	"rea/internal/testenv"
)

const (
	mcpProxy     = "mcp-proxy@6.7.19"
	supergateway = "supergateway@4.0.0"

	// loopbackOnly is loaded before supergateway, which has no option for its address.
	loopbackOnly = `data:text/javascript,import{Server}from"node:net";const l=Server.prototype.listen;` +
		`Server.prototype.listen=function(p,...a){return l.call(this,p,"127.0.0.1",a.at(-1))}`
)

// installPeers installs the other bridges into the user's cache folder, once.
func installPeers() (bin string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, "rea-bench", mcpProxy+"+"+supergateway)
	bin = filepath.Join(folder, "node_modules", ".bin")
	if _, err := os.Stat(filepath.Join(bin, "supergateway")); err == nil {
		return bin, nil
	}
	cmd := exec.Command("npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", mcpProxy, supergateway)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	return bin, proc.Run(context.Background(), cmd)
}

// startRelays returns ours, the bare relay, and the two peers.
func startRelays() (relays []*caller.Relay, err error) {
	bin, err := installPeers()
	if err != nil {
		return nil, fmt.Errorf("installing the peers with npm: %w", err)
	}
	rea, err := testenv.BuildRea()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for _, c := range [][]string{
		{"rea bridge", rea, "bridge", "--host", "127.0.0.1", "--port", "PORT", "--", self, "echo"},
		{"bare net/http relay", self, "bare", "PORT"},
		{mcpProxy, "node", filepath.Join(bin, "mcp-proxy"), "--host", "127.0.0.1", "--port", "PORT", "--server", "stream", "--", self, "echo"},
		{supergateway, "node", "--import", loopbackOnly, filepath.Join(bin, "supergateway"), "--port", "PORT",
			"--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none", "--stdio", "'" + self + "' echo"},
	} {
		r, err := caller.Start(c[0], c[1:])
		if err != nil {
			return relays, fmt.Errorf("%s: %w", c[0], err)
		}
		relays = append(relays, r)
	}
	return relays, nil
}
