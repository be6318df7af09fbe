apiVersion: v2
name: sluice
description: Takes a release from CI to production on Kubernetes, and proves each step
type: application
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.31.0-0"
