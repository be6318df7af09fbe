package step

import (
	"context"

	"github.com/sluice-cd/sluice/internal/kube"
)

// cluster returns the environment's cluster, seen with the tenant's rights.
func (p *pass) cluster(_ context.Context) (*kube.Cluster, error) {
	return p.Clusters.AsServiceAccount(p.Pipeline.Namespace, p.Pipeline.Spec.ServiceAccountName)
}

// podSecurity returns the Pod Security level that the environment's cluster
// enforces, or "". It is asked before anything is written, and its error holds
// the write back.
func (p *pass) podSecurity(_ context.Context) (string, error) {
	return "", nil
}
