package promotion

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// ApplySubject identifies the apply of one attempt at a promotion.
func ApplySubject(bundle *v1alpha1.Bundle, attempt int32) string {
	return fmt.Sprintf("%s/%d", bundle.UID, attempt)
}

// ReleaseName returns the name under which an environment's chart is rendered.
func ReleaseName(pipeline string, env *v1alpha1.Environment) string {
	var named string
	if env.Update.Helm != nil {
		named = env.Update.Helm.ReleaseName
	}
	return cmp.Or(named, pipeline+"-"+env.Name)
}

// appliedFrom returns nil unless the present attempt has applied and pruned its objects.
func (r *Release) appliedFrom(env string) *v1alpha1.AppliedFrom {
	status := &r.Steps[env].Status
	succeeded := slices.ContainsFunc(status.Steps, func(s v1alpha1.StepStatus) bool { return s.Name == StepApply && s.State == v1alpha1.StateSucceeded })
	// A hook that runs after the objects may still fail the step.
	pruned := status.Apply != nil && status.Apply.Objects != "" && status.Apply.Subject == ApplySubject(r.Bundle, status.Attempt)
	if status.Plan == nil || status.Commit == "" || !succeeded && !pruned {
		return nil
	}
	spec := &status.Plan.Environment
	from := &v1alpha1.AppliedFrom{Commit: status.Commit, Strategy: string(spec.Update.Strategy), ReleaseName: ReleaseName(r.Bundle.Spec.Pipeline, spec)}
	if spec.Update.Helm != nil {
		from.Chart = spec.Update.Helm.Chart
	}
	if spec.Apply != nil {
		from.Namespace = spec.Apply.Namespace
	}
	return from
}

// LastApplied returns what was last applied to an environment before a release came, or nil.
func (s *Snapshot) LastApplied(r *Release, env string) *v1alpha1.AppliedFrom {
	if e := s.earlier(r, env).LastApplied(); e != nil {
		return e.AppliedFrom
	}
	return nil
}
