package cli

import (
	"rea/internal/commandroom"
	"rea/internal/host"
	"rea/internal/n8n"
	"rea/internal/pods"
)

// extensions are the parts of rea that every host offers beside the built-in server.
func extensions() []host.Extension {
	return []host.Extension{pods.Extension(), n8n.Extension(), commandroom.Extension()}
}
