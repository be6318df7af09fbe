package pipeline

import (
	"cmp"
	"fmt"

	"github.com/sluice-cd/sluice/internal/promotion"
)

// oversize returns why the Pipeline needs a larger object than can be stored, or nil.
// The route is measured again only when something changes that selects gates.
func (p *pass) oversize() *promotion.Block {
	s := p.snapshot
	policy := fmt.Append(nil, s.Pipeline.Labels, s.NamespaceLabels)
	for i := range s.Gates {
		policy = append(append(policy, ' '), s.Gates[i].ResourceVersion...)
	}
	for i := range s.Windows {
		policy = append(append(policy, ' '), s.Windows[i].ResourceVersion...)
	}
	if p.measuredFor != string(policy) {
		p.measuredFor, p.tooLarge = string(policy), s.CheckRoute()
	}
	return cmp.Or(p.tooLarge, s.CheckLedgers())
}
