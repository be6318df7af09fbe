package checks

import "github.com/sluice-cd/sluice/internal/manifest/review/world"

// IgnoreCheck is the check of the comments that silence findings.
const IgnoreCheck = "invalid-ignore"

func schemaChecks() []Check {
	return []Check{
		{ID: "invalid-yaml", Severity: P0, Run: troubles(world.Unreadable),
			Why: "A file that cannot be read cannot be applied, and hides whatever else is wrong in it.",
			Fix: "Correct the file at the place given."},
		{ID: "not-reviewed", Severity: P2, Run: troubles(world.Unavailable),
			Why: "The input needs a remote source, a program or values that the review does not have, so some objects went unchecked.",
			Fix: "Name its host in --allow-remote-sources, copy the source into the repository, pass --values, or review the rendered output."},
		{ID: "missing-field", Severity: P1, Run: func(p *Pass) { troubles(world.NotAnObject)(p); refused(p) },
			Why: "The API server refuses an object that lacks a required field.",
			Fix: "Add the field."},
		{ID: "wrong-type", Severity: P1, Run: refused,
			Why: "The API server refuses a value of the wrong type. Unquoted, 8080 is a number, and yes, no, on and off are booleans.",
			Fix: "Correct the value; quote it if it is meant as text."},
		{ID: "unknown-field", Severity: P1, Run: refused,
			Why: "A misspelt or misplaced field is refused, or dropped in silence along with what it was meant to do.",
			Fix: "Correct its spelling or its indentation."},
		{ID: "invalid-value", Severity: P1, Run: refused,
			Why: "The API server refuses the value, by the rules of Kubernetes or of the kind's CustomResourceDefinition.",
			Fix: "Change the field as the message says."},
		{ID: "duplicate-key", Severity: P1, Run: each(duplicateKeys),
			Why: "Of a key that is written twice, some tools keep the last value and others refuse the file.",
			Fix: "Merge the two."},
		{ID: "unknown-kind", Severity: P1, Run: unknownKinds,
			Why: "Neither Kubernetes, Flux, Argo CD nor the kind's CustomResourceDefinition serves it under this apiVersion.",
			Fix: "Correct apiVersion or kind."},
		{ID: "removed-api", Severity: P1, Run: each(removedAPI),
			Why: "The API is no longer served by the version given with --kube-version. One that a later version removes is P3, and so is an alpha or a beta that Flux has dropped.",
			Fix: "Move to the current version of the API."},
		{ID: "invalid-name", Severity: P1, Run: refused,
			Why: "The API server refuses a name or label that is too long or has the wrong characters.",
			Fix: "Use lower-case letters, digits and dashes in a name, and at most 63 characters in a label."},
		{ID: "recommended-labels", Severity: P3, Run: eachPod(recommendedLabels),
			Why: "Dashboards and cost tools group workloads by app.kubernetes.io/name.",
			Fix: "Add the label app.kubernetes.io/name."},
		{ID: IgnoreCheck, Severity: P2,
			Why: "A sluice:ignore comment needs a check's ID, or it silences nothing, and a reason, or nobody can tell when it may go.",
			Fix: "Write # sluice:ignore ID reason."},
	}
}

func duplicateKeys(p *Pass, o *world.Object) {
	for key, field := range o.Written().Get().Repeated {
		p.Report(field, "%s is written twice", key)
	}
}

func recommendedLabels(p *Pass, pod *Pod) {
	const key = "app.kubernetes.io/name"
	if label := pod.Get("metadata", "labels", key); pod.serves() && !label.Exists() && !pod.PodLabels().Get(key).Exists() {
		p.Report(label, "the label %s is missing", key)
	}
}
