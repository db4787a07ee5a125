package cli

import (
	"rea/internal/commandroom"
	"rea/internal/host"
)

// extensions are the parts of rea that every host offers beside the built-in server.
func extensions() []host.Extension {
	return []host.Extension{commandroom.Extension()}
}
