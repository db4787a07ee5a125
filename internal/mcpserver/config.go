package mcpserver

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"rea/internal/catalog"
	"rea/internal/catalog/define"
	"rea/internal/session"
	"rea/internal/tool"
)

// DefaultResponseBytes is the receive buffer of the official stdio client, and the least budget allowed.
const DefaultResponseBytes = 10 << 20

// Config is a server's settings, which are read once.
type Config struct {
	Catalog           *define.Catalog
	MaxResponseBytes  int
	CompactInputs     bool
	CompactReplies    bool
	OmitOutputSchemas bool
}

// ConfigFromEnvironment reads the REA_MCP_ variables.
func ConfigFromEnvironment() (config Config, err error) {
	if config.Catalog, err = catalog.All().Select(os.Getenv("REA_MCP_TOOL_FAMILIES")); err != nil {
		return config, err
	}
	if err := session.Providers().CheckSettings(); err != nil {
		return config, err
	}
	config.MaxResponseBytes = DefaultResponseBytes
	if text := os.Getenv("REA_MCP_MAX_RESPONSE_BYTES"); text != "" {
		n, err := strconv.ParseUint(text, 10, min(53, strconv.IntSize-1))
		if err != nil || n < DefaultResponseBytes {
			return config, tool.Errorf(tool.ConfigurationInvalid, "Set it to the size of the client's receive buffer, or unset it.",
				"REA_MCP_MAX_RESPONSE_BYTES must be a decimal number of at least %d, not %.80q", DefaultResponseBytes, text)
		}
		config.MaxResponseBytes = int(n)
	}
	if config.CompactInputs, err = reducedProfile("REA_MCP_INPUT_SCHEMA_PROFILE", "compact"); err != nil {
		return config, err
	}
	if config.CompactReplies, err = reducedProfile("REA_MCP_REPLY_PROFILE", "compact"); err != nil {
		return config, err
	}
	config.OmitOutputSchemas, err = reducedProfile("REA_MCP_OUTPUT_SCHEMA_PROFILE", "compact", "none")
	return config, err
}

func reducedProfile(variable string, reduced ...string) (bool, error) {
	value := os.Getenv(variable)
	if value == "" || value == "full" || slices.Contains(reduced, value) {
		return slices.Contains(reduced, value), nil
	}
	return false, tool.Errorf(tool.ConfigurationInvalid, "Set it to full or "+strings.Join(reduced, " or ")+".", "%s cannot be %.80q", variable, value)
}
