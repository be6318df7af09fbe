// Package kpssh embeds the Helm chart of kpssh.
package kpssh

import "embed"

//go:generate ../../.tools/bin/controller-gen object crd paths=../../api/karpenter/... output:crd:dir=crds

// Chart holds the chart's files, with Chart.yaml at the root.
//
//go:embed Chart.yaml values.yaml values.schema.json crds profiles all:templates
var Chart embed.FS
