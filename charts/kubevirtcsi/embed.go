// Package kubevirtcsi embeds the Helm chart that gives a cluster of VMs its volumes.
package kubevirtcsi

import "embed"

// Chart holds the chart's files, with Chart.yaml at the root.
//
//go:embed Chart.yaml values.yaml all:templates
var Chart embed.FS
