apiVersion: v2
name: kpssh
description: Karpenter for machines that are reachable over SSH
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"
