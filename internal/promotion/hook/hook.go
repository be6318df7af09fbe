// Package hook runs a tenant's own checks as steps of a promotion: Jobs, and calls
// to webhooks.
package hook

import (
	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/hook/protocol"
	"github.com/sluice-cd/sluice/internal/promotion/site"
)

// Hook is one listed step of one attempt at a promotion.
type Hook struct {
	Step v1alpha1.Step
	// Index is the step's place in its list.
	Index   int
	Attempt int32
	Site    *site.Site
	Bundle  *v1alpha1.Bundle
	// Paused, if set, is the error with which to wait instead of starting anything.
	Paused error
}

func (h Hook) id() string {
	return protocol.Run{Bundle: h.Bundle.UID, Environment: h.Site.Env.Name, Attempt: h.Attempt, Index: h.Index, Step: h.Step}.ID()
}
