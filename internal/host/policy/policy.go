// Package policy decides whether a tool may be called, and remembers answers.
package policy

import (
	"fmt"
	"strings"
)

// Verdict is what policy says of a tool.
type Verdict string

// The verdicts.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
)

// Rule gives a verdict on the tools that match a pattern: server__tool,
// server.tool, or a server's name alone, in which * is any text and ? any character.
type Rule struct {
	Verdict Verdict
	Pattern string
	// Server confines the rule to one server. Pattern is then a tool's name.
	Server string
}

func (r Rule) String() string {
	if r.Server != "" {
		return fmt.Sprintf("%s %s of %s", r.Verdict, r.Pattern, r.Server)
	}
	return string(r.Verdict) + " " + r.Pattern
}

// Name is the name of a server or a tool: its own, and as the host offers it.
type Name struct {
	Own, Offered string
	// Bare marks a server of rea's own whose tools are offered with no prefix, and so are allowed by such a name.
	Bare bool
}

func (n Name) matches(pattern string) bool { return glob(pattern, n.Own) || glob(pattern, n.Offered) }

// Policy is a list of rules, in no order.
type Policy []Rule

// Judge returns the rule that decides. Deny wins. Between allow and ask, the
// pattern that spells out more of the name does; on a tie ask does, unless
// the tool is allowed by its full name.
func (p Policy) Judge(server, tool Name) (decisive Rule, found bool) {
	best := -1
	for _, r := range p {
		if !r.matches(server, tool) {
			continue
		}
		if r.Verdict == Deny {
			return r, true
		}
		if weight := r.weight(server, tool); weight > best {
			decisive, best = r, weight
		}
	}
	return decisive, best >= 0
}

// DeniesServer reports whether a rule denies everything that a server has.
func (p Policy) DeniesServer(server Name) bool {
	for _, r := range p {
		serverPart, toolPart, _ := r.Split()
		switch whole := toolPart != "" && strings.Trim(toolPart, "*") == ""; {
		case r.Verdict != Deny:
		case r.Server != "":
			if whole && r.Server == server.Own {
				return true
			}
		case server.matches(r.Pattern), whole && server.matches(serverPart):
			return true
		}
	}
	return false
}

// Misses reports whether a rule can match nothing of these servers.
func (r Rule) Misses(servers []Name) bool {
	serverPart, _, split := r.Split()
	for _, server := range servers {
		if r.Server != "" || server.matches(r.Pattern) || split && server.matches(serverPart) || server.Bare && !split && strings.HasPrefix(r.Pattern, "rea") {
			return false
		}
	}
	return split || r.Verdict == Allow
}

// Split returns the pattern for the server and that for the tool, if the rule has both.
func (r Rule) Split() (server, tool string, found bool) {
	if r.Server != "" {
		return r.Server, r.Pattern, true
	}
	if server, tool, found = strings.Cut(r.Pattern, "__"); found {
		return server, tool, true
	}
	return strings.Cut(r.Pattern, ".")
}

func (r Rule) matches(server, tool Name) bool {
	if r.Server != "" {
		return r.Server == server.Own && tool.matches(r.Pattern)
	}
	if serverPart, toolPart, found := r.Split(); found && server.matches(serverPart) && tool.matches(toolPart) || server.matches(r.Pattern) {
		return true
	}
	// A restriction is read as widely as it can be; a permission is not, or a
	// server could earn one by how it names a tool.
	return server.Bare && tool.matches(r.Pattern) || r.Verdict != Allow && (tool.matches(r.Pattern) || glob(r.Pattern, server.Own+"."+tool.Own) || glob(r.Pattern, server.Offered+"__"+tool.Offered))
}

// weight orders matching rules: by the tool's part of the pattern, and then the server's.
func (r Rule) weight(server, tool Name) int {
	literal := func(pattern string) int {
		return len(pattern) - strings.Count(pattern, "*") - strings.Count(pattern, "?")
	}
	serverPart, toolPart, found := r.Split()
	switch {
	case r.Server == "" && server.matches(r.Pattern):
		serverPart, toolPart = r.Pattern, ""
	case !found:
		serverPart, toolPart = "", r.Pattern
	}
	weight := (literal(toolPart)<<10 + literal(serverPart)) << 1
	switch {
	case r.Verdict == Ask:
		return weight + 1
	case toolPart == tool.Offered && (serverPart == server.Offered || server.Bare && serverPart == ""):
		return 1 << 30
	}
	return weight
}

func glob(pattern, text string) bool {
	star, resume := -1, 0
	for p, t := 0, 0; t < len(text) || p < len(pattern); {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume, p = p, t, p+1
		case p < len(pattern) && t < len(text) && (pattern[p] == '?' || pattern[p] == text[t]):
			p, t = p+1, t+1
		case star >= 0 && resume < len(text):
			resume++
			p, t = star+1, resume
		default:
			return false
		}
	}
	return true
}
