// Package kpssh embeds the Helm chart of kpssh.
package kpssh

import "embed"

// Chart holds the chart's files, with Chart.yaml at the root.
//
//go:embed Chart.yaml values.yaml values.schema.json crds profiles all:templates
var Chart embed.FS
