package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/gate"
)

// maxCircle bounds the Pipelines that are read in the search for those that wait for each other.
const maxCircle = 16

// waiter finds the Pipelines whose closed gates read each other.
type waiter struct {
	// waits has those of each Pipeline that has been read, by name.
	waits map[string][]Wait
	load  func(pipeline string) ([]Wait, error)
}

// circles says, for each of a Pipeline's waits that leads back to itself, who waits for whom.
func (s *Service) circles(ctx context.Context, own *promotion.Snapshot, shown []Wait, now time.Time) (circles []string, _ error) {
	w := waiter{waits: map[string][]Wait{}, load: func(pipeline string) ([]Wait, error) {
		if pipeline == own.Name.Name {
			return explain(own, "", now).Waits, nil
		}
		snapshot, err := s.load(ctx, types.NamespacedName{Namespace: own.Name.Namespace, Name: pipeline})
		if _, missing := errors.AsType[*NotFoundError](err); missing || apierrors.IsForbidden(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return explain(snapshot, "", now).Waits, nil
	}}
	for _, wait := range shown {
		if !slices.ContainsFunc(wait.Gates, func(g GateCheck) bool { return g.Closed() && len(gate.Pipelines(g.GateRule)) > 0 }) {
			continue
		}
		start := gate.Live{Pipeline: own.Name.Name, Environment: wait.Environment}
		links, err := w.search(start, start, map[gate.Live]bool{})
		if err != nil {
			return nil, err
		}
		if text := describeCircle(links); text != "" && !slices.Contains(circles, text) {
			circles = append(circles, text)
		}
	}
	return circles, nil
}

// link is a closed gate in front of one environment that reads another.
type link struct {
	from, to gate.Live
	gate     string
}

// search returns the links that lead from one environment to another, or nil.
func (w *waiter) search(from, goal gate.Live, seen map[gate.Live]bool) ([]link, error) {
	waits, known := w.waits[from.Pipeline]
	if seen[from] || !known && len(w.waits) == maxCircle {
		return nil, nil
	}
	seen[from] = true
	if !known {
		var err error
		if waits, err = w.load(from.Pipeline); err != nil {
			return nil, err
		}
		w.waits[from.Pipeline] = waits
	}
	for _, wait := range waits {
		for _, g := range wait.Gates {
			if wait.Environment != from.Environment || wait.Phase.Finished() || !g.Closed() {
				continue
			}
			for _, to := range gate.ReadsLive(g.GateRule, from.Environment) {
				first := []link{{from, to, g.Name}}
				if to == goal {
					return first, nil
				}
				if rest, err := w.search(to, goal, seen); err != nil || rest != nil {
					return append(first, rest...), err
				}
			}
		}
	}
	return nil, nil
}

func describeCircle(links []link) string {
	var names, parts []string
	for _, l := range links {
		if !slices.Contains(names, l.from.Pipeline) {
			names = append(names, l.from.Pipeline)
		}
		parts = append(parts, fmt.Sprintf("gate %s holds %s out of %s until %s changes in %s", l.gate, l.from.Pipeline, l.from.Environment, l.to.Pipeline, l.to.Environment))
	}
	switch len(names) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("%s waits for itself: %s", names[0], strings.Join(parts, "; "))
	}
	return fmt.Sprintf("%s wait for each other: %s", strings.Join(names, " and "), strings.Join(parts, "; "))
}
