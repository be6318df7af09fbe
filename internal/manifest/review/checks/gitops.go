package checks

import (
	"slices"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

func gitopsChecks() []Check {
	return []Check{
		{ID: "missing-path", Severity: P1, Run: faults(world.MissingPath),
			Why: "Flux or Argo CD deploys nothing from a folder or a chart that is not there. It is P2 where the address is none of this checkout's remotes.",
			Fix: "Correct the path, or the chart's name and version."},
		{ID: "missing-source", Severity: P1, Run: faults(world.MissingSource),
			Why: "Flux waits for ever for a source that does not exist. It is P2 where the source may come from elsewhere.",
			Fix: "Correct its kind, name or namespace, or add the source."},
		{ID: "missing-dependency", Severity: P1, Run: faults(world.MissingDependency),
			Why: "Flux applies nothing until all of dependsOn is ready, which one that is missing, or that waits in turn, never is. It is P2 where that may come from elsewhere.",
			Fix: "Correct the name or the namespace, or remove the entry."},
		{ID: "missing-values", Severity: P1, Run: faults(world.MissingValues),
			Why: "A release fails without a values file that it names. A ConfigMap may be made with the cluster, and is P2.",
			Fix: "Correct the name, or mark the values as optional."},
		{ID: "bad-substitution", Severity: P1, Run: faults(world.BadSubstitution),
			Why: "Flux stops at a ${...} that is no variable, as in a script or a dashboard. A variable that is not set becomes empty, and is P2.",
			Fix: "Set the variable in postBuild, or write $${...} for text that is to stay."},
	}
}

func faults(kind world.FaultKind) func(*Pass) {
	return func(p *Pass) {
		for _, fault := range p.Faults {
			if fault.Kind != kind {
				continue
			}
			hint, severity := suggestion(fault.Name, fault.Known), P1
			if fault.Doubtful {
				severity = P2
			}
			// A variable in a shared patch is one finding, and not one for each object.
			if kind == world.BadSubstitution && fault.Name != "" {
				p.record(Hit{Check: p.check, Severity: severity, Place: fault.Field.Place(), Message: fault.Message, About: fault.Name})
				continue
			}
			p.reportAbout(fault.Name, severity, fault.Field, "%s%s", fault.Message, hint)
		}
	}
}

// addedByOperator recognises the kinds that Flux Operator adds to the definitions of Alerts and Receivers.
func addedByOperator(f world.Field) bool {
	return f.Object.Group == "notification.toolkit.fluxcd.io" && f.Key() == "kind" &&
		slices.Contains([]string{"FluxInstance", "ResourceSet", "ResourceSetInputProvider"}, f.Text())
}

func removedReleases(p *Pass) {
	for _, old := range p.Before.Syncs() {
		if _, gone := p.successor(old); gone && !kept(old) && !old.Fragment {
			p.Report(whole(old), "it is removed, and what it deploys is deleted or left unmanaged")
		}
	}
}
