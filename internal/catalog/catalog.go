// Package catalog is the one list of tools. Each family is a package below it.
package catalog

import (
	"rea/internal/catalog/apple"
	"rea/internal/catalog/artifact"
	"rea/internal/catalog/browser"
	"rea/internal/catalog/define"
	"rea/internal/catalog/javascript"
	"rea/internal/catalog/managed"
	"rea/internal/catalog/native"
	"rea/internal/catalog/process"
	"rea/internal/catalog/reconstruction"
	"rea/internal/catalog/workspace"
)

// All returns every tool.
func All() *define.Catalog {
	return define.NewCatalog(
		workspace.Family(),
		native.Family(),
		native.AnnotationFamily(),
		javascript.Family(),
		managed.Family(),
		apple.Family(),
		browser.Family(),
		artifact.Family(),
		process.Family(),
		reconstruction.Family(),
	)
}
