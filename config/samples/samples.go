// Package samples embeds the manifests that `grantway demo` runs.
package samples

import "embed"

// Tenants has a folder for each sample tenant.
//
//go:embed assistant decisions swarm
var Tenants embed.FS
