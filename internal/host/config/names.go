package config

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const maxPrefix = 32

// Prefix returns what stands before "__" in the names of a server's tools. It
// has no "__" of its own, so a name is split in one way only.
func Prefix(server string) string {
	if strings.Contains(server, "__") || strings.HasSuffix(server, "_") {
		return hashed(server, strings.ReplaceAll(server, "_", "-"), maxPrefix)
	}
	prefix := Plain(server, maxPrefix)
	for strings.Contains(prefix, "__") {
		prefix = strings.ReplaceAll(prefix, "__", "_")
	}
	return prefix
}

// Plain returns a name that model APIs accept, of at most limit bytes. One that
// had to be changed ends in a hash of the original, so it is stable and distinct.
func Plain(name string, limit int) string {
	if name != "" && len(name) <= limit && !strings.ContainsFunc(name, foreign) {
		return name
	}
	return hashed(name, name, limit)
}

func foreign(r rune) bool {
	return r != '_' && r != '-' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
}

func hashed(original, readable string, limit int) string {
	const hashLength = len("-12345678")
	readable = strings.Join(strings.FieldsFunc(readable, foreign), "_")
	return fmt.Sprintf("%s-%.4x", readable[:min(len(readable), limit-hashLength)], sha256.Sum256([]byte(original)))
}
