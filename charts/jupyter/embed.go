// Package jupyter embeds the Helm chart of a notebook server.
package jupyter

import "embed"

// Chart holds the chart's files, with Chart.yaml at the root.
//
//go:embed Chart.yaml values.yaml templates
var Chart embed.FS
