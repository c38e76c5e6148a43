// Package samples embeds the manifests that `grantway demo` runs.
package samples

import "embed"

// Links holds the link shortener, in the folder links.
//
//go:embed links
var Links embed.FS
