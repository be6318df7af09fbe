package checks

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

func reliabilityChecks() []Check {
	replicated := []string{"Deployment", "StatefulSet"}
	return []Check{
		{ID: "missing-pdb", Severity: P2, Run: each(missingBudget, replicated...),
			Why: "Without a PodDisruptionBudget, draining nodes can evict every replica at once.",
			Fix: "Add a PodDisruptionBudget with maxUnavailable: 1."},
		{ID: "blocking-pdb", Severity: P1, Run: each(blockingBudget, "PodDisruptionBudget"),
			Why: "A budget that allows no eviction stops every drain, and with it node upgrades.",
			Fix: "Allow one pod to be unavailable, or add replicas."},
		{ID: "conflicting-pdb", Severity: P1, Run: refused,
			Why: "The API server refuses a budget with both minAvailable and maxUnavailable.",
			Fix: "Keep one of them."},
		{ID: "single-replica", Severity: P3, Run: each(singleReplica, "Deployment"),
			Why: "A Service with one pod behind it is down whenever that pod is evicted.",
			Fix: "Run two replicas or more."},
		{ID: "missing-spread", Severity: P3, Run: each(missingSpread, replicated...),
			Why: "The scheduler may put all replicas on one node or in one zone.",
			Fix: "Add topologySpreadConstraints."},
		{ID: "rollout-downtime", Severity: P2, Run: each(rolloutDowntime, "Deployment"),
			Why: "Recreate, or a maxUnavailable of all replicas, stops every pod before a new one is ready.",
			Fix: "Use RollingUpdate with a smaller maxUnavailable."},
		{ID: "rollout-stuck", Severity: P1, Run: refused,
			Why: "The API server refuses a rollout that can neither add nor remove a pod, and one whose deadline is within minReadySeconds.",
			Fix: "Raise maxSurge, or progressDeadlineSeconds."},
		{ID: "no-grace-period", Severity: P2, Run: eachPod(noGracePeriod),
			Why: "A pod that is killed at once, or while its preStop hook still sleeps, drops the requests that it is serving.",
			Fix: "Raise terminationGracePeriodSeconds."},
		{ID: "replicas-under-hpa", Severity: P2, Run: each(replicasUnderAutoscaler, "HorizontalPodAutoscaler"),
			Why: "Each apply resets an autoscaled workload to the replicas in its manifest, however high the load.",
			Fix: "Remove spec.replicas."},
		{ID: "hpa-range", Severity: P1, Run: refused,
			Why: "The API server refuses an autoscaler whose minReplicas is above its maxReplicas.",
			Fix: "Raise maxReplicas."},
		{ID: "hpa-without-requests", Severity: P1, Run: each(autoscalerRequests, "HorizontalPodAutoscaler"),
			Why: "Utilization is a share of the request. If one container has none, the autoscaler does nothing.",
			Fix: "Give every container a request for the resource."},
		{ID: "headless-service", Severity: P2, Run: each(headlessService, "StatefulSet"),
			Why: "The pods of a StatefulSet get their stable DNS names from a headless Service.",
			Fix: "Name a Service with clusterIP: None in serviceName."},
		{ID: "shared-claim", Severity: P2, Run: each(sharedClaim, "Deployment"),
			Why: "A ReadWriteOnce volume attaches to one node, so replicas on other nodes never start.",
			Fix: "Use a StatefulSet with volumeClaimTemplates, or ReadWriteMany."},
	}
}

func targetsOf(p *Pass, autoscaler *world.Object) []*world.Object {
	target := autoscaler.Get("spec", "scaleTargetRef")
	return slices.DeleteFunc(p.Named(autoscaler, target.Get("kind").Text(), autoscaler.Namespace, name(target)),
		func(o *world.Object) bool { return o.Unit != autoscaler.Unit })
}

// replicasOf returns the fewest and the most pods that a workload runs, or zeroes if that is not known.
func replicasOf(p *Pass, o *world.Object) (fewest, most int64) {
	for _, autoscaler := range p.Named(o, world.ScalerOf(o.Kind), o.Namespace, o.Name) {
		if autoscaler.Unit == o.Unit {
			most, _ = autoscaler.Get("spec", "maxReplicas").Int()
			return countOr(autoscaler.Get("spec", "minReplicas").Or(autoscaler.Get("spec", "minReplicaCount")), 1), most
		}
	}
	count := countOr(o.Get("spec", "replicas"), 1)
	return count, count
}

func countOr(f world.Field, absent int64) int64 {
	if !f.Exists() {
		return absent
	}
	count, _ := f.Int()
	return count
}

// share reads a number or a percentage of a total.
func share(f world.Field, total int64, roundUp bool) (int64, bool) {
	value := intstr.Parse(f.Text())
	count, err := intstr.GetScaledValueFromIntOrPercent(&value, int(total), roundUp)
	return int64(count), err == nil
}

func missingBudget(p *Pass, o *world.Object) {
	if fewest, _ := replicasOf(p, o); fewest > 1 && !o.Unit.Partial && !p.Covered(o, "PodDisruptionBudget") {
		p.Report(whole(o), "no PodDisruptionBudget covers the %d replicas", fewest)
	}
}

func blockingBudget(p *Pass, budget *world.Object) {
	least, most := budget.Get("spec", "minAvailable"), budget.Get("spec", "maxUnavailable")
	if count, ok := share(most, 100, true); ok && count == 0 || least.Text() == "100%" {
		p.Report(most.Or(least), "no pod may ever be evicted")
		return
	}
	selector, ok := budget.Selector("selector")
	if !ok {
		return
	}
	counts := map[string]int64{}
	for _, o := range p.Selected(budget, selector) {
		if o.Type != "Deployment" && o.Type != "StatefulSet" || o.Unit != budget.Unit {
			return
		}
		fewest, _ := replicasOf(p, o)
		counts[o.Name] = max(counts[o.Name], fewest)
	}
	var total int64
	for _, count := range counts {
		total += count
	}
	if needed, ok := share(least, total, true); ok && total > 0 && needed >= total {
		p.Report(least, "minAvailable is %s with %d running, so no pod may be evicted", least.Text(), total)
	}
}

func singleReplica(p *Pass, o *world.Object) {
	if _, most := replicasOf(p, o); most == 1 && o.Get("spec", "strategy", "type").Text() != "Recreate" &&
		slices.ContainsFunc(podOf(o).Containers, func(c world.Field) bool { return c.Get("ports").Len() > 0 }) {
		p.Report(o.Get("spec", "replicas"), "there is only one replica")
	}
}

func missingSpread(p *Pass, o *world.Object) {
	spec := o.Template().Get("spec")
	if fewest, _ := replicasOf(p, o); fewest > 1 && spec.Get("topologySpreadConstraints").Len()+spec.Get("affinity", "podAntiAffinity").Len() == 0 {
		p.Report(spec.Get("topologySpreadConstraints"), "nothing spreads the %d replicas over nodes or zones", fewest)
	}
}

func rolloutDowntime(p *Pass, o *world.Object) {
	strategy := o.Get("spec", "strategy")
	fewest, _ := replicasOf(p, o)
	unavailable := strategy.Get("rollingUpdate", "maxUnavailable")
	if count, ok := share(unavailable, fewest, false); fewest > 1 && ok && count >= fewest {
		p.Report(unavailable, "a rollout may stop all %d replicas at once", fewest)
	} else if fewest > 1 && strategy.Get("type").Text() == "Recreate" {
		p.Report(strategy.Get("type"), "a rollout stops all %d replicas at once", fewest)
	}
}

func noGracePeriod(p *Pass, pod *Pod) {
	field := pod.Spec.Get("terminationGracePeriodSeconds")
	if grace, ok := field.Int(); ok && grace == 0 && pod.serves() {
		p.Report(field, "the pods are killed with no time to finish")
		return
	}
	for _, c := range pod.Containers {
		sleep := c.Get("lifecycle", "preStop", "sleep", "seconds")
		if grace := countOr(field, 30); grace > 0 && countOr(sleep, 0) >= grace {
			p.Report(sleep, "container %q sleeps through its whole grace period of %d seconds", name(c), grace)
		}
	}
}

func replicasUnderAutoscaler(p *Pass, autoscaler *world.Object) {
	for _, o := range targetsOf(p, autoscaler) {
		if replicas := o.Get("spec", "replicas"); replicas.Exists() {
			p.Report(replicas, "replicas is fixed, though %s scales it", autoscaler)
		}
	}
}

func autoscalerRequests(p *Pass, autoscaler *world.Object) {
	needs := func(kind string, at world.Field) {
		for _, o := range targetsOf(p, autoscaler) {
			pod := podOf(o)
			for _, c := range pod.Containers {
				if !c.Get("resources", "requests", kind).Or(c.Get("resources", "limits", kind)).Exists() && !sized(p, pod, c) {
					p.Report(at, "container %q of %s requests no %s", name(c), o, kind)
					return
				}
			}
		}
	}
	metrics := autoscaler.Get("spec", "metrics")
	if metrics.Len() == 0 {
		needs("cpu", autoscaler.Get("spec", "targetCPUUtilizationPercentage"))
	}
	for _, metric := range metrics.Items() {
		if source := metric.Get("resource"); source.Get("target", "type").Text() == "Utilization" {
			needs(name(source), source.Get("name"))
		}
	}
}

func headlessService(p *Pass, set *world.Object) {
	field := set.Get("spec", "serviceName")
	if field.Text() == "" || set.Unit.Partial {
		return
	}
	services := p.Named(set, "Service", set.Namespace, field.Text())
	switch {
	case len(services) == 0 && !p.Alone():
		p.Report(field, "there is no Service %s", field.Text())
	case len(services) > 0 && !slices.ContainsFunc(services, func(s *world.Object) bool { return s.Get("spec", "clusterIP").Text() == "None" }):
		p.Report(field, "%s is not headless", services[0])
	}
}

func sharedClaim(p *Pass, o *world.Object) {
	if _, most := replicasOf(p, o); most < 2 {
		return
	}
	for _, volume := range o.Template().Get("spec", "volumes").Items() {
		field := volume.Get("persistentVolumeClaim", "claimName")
		for _, claim := range p.Named(o, "PersistentVolumeClaim", o.Namespace, field.Text()) {
			if modes := claim.Get("spec", "accessModes"); modes.Len() > 0 && !modes.Has("ReadWriteMany", "ReadOnlyMany") {
				p.Report(field, "several replicas mount %s, which one node can attach", claim)
			}
		}
	}
}
