package checks

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	imageref "github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

func containerChecks() []Check {
	return []Check{
		{ID: "mutable-tag", Severity: P1, Run: eachContainer(mutableTag),
			Why: "An image with no tag, or one such as latest or main, can differ from node to node and cannot be rolled back. A bare name with no registry or tag is often filled in by a build tool, and is P2.",
			Fix: "Use a version or a digest."},
		{ID: "invalid-image", Severity: P1, Run: eachContainer(invalidImage),
			Why: "The API server accepts any text as an image, and then no node can pull it. It is P2 where a part seems to be waiting for a chart's values or a build tool.",
			Fix: "Write REGISTRY/NAME:TAG, with one tag and the name in lower case."},
		{ID: "resource-requests", Severity: P2, Run: eachContainer(missingRequests),
			Why: "Without requests, the scheduler overfills nodes, and the pod is the first to be evicted.",
			Fix: "Set resources.requests for cpu and memory."},
		{ID: "memory-limit", Severity: P2, Run: eachContainer(missingLimit),
			Why: "Without a memory limit, one leak can take the node's other pods with it.",
			Fix: "Set resources.limits.memory."},
		{ID: "request-over-limit", Severity: P1, Run: refused,
			Why: "The API server refuses a request that is above its limit.",
			Fix: "Lower the request, or raise the limit."},
		{ID: "memory-unit", Severity: P1, Run: eachContainer(memoryUnit),
			Why: "512m is about half a byte, and 512 is 512 bytes. No container starts in that.",
			Fix: "Write Mi or Gi."},
		{ID: "readiness-probe", Severity: P2, Run: eachPod(missingReadiness),
			Why: "Without a readiness probe, a pod gets traffic before it can answer, and a rollout of a broken version completes.",
			Fix: "Add a readinessProbe."},
		{ID: "identical-probes", Severity: P3, Run: eachContainer(identicalProbes),
			Why: "When liveness fails as early as readiness, an overloaded pod is restarted instead of being given time.",
			Fix: "Give the liveness probe a simpler test, or a higher failureThreshold."},
		{ID: "probe-port", Severity: P1, Run: eachContainer(probePort),
			Why: "A probe of a named port that the container lacks never passes. A number that the pod does not declare may still work, and is P3.",
			Fix: "Use the name or number of one of the container's ports."},
		{ID: "duplicate-env", Severity: P2, Run: eachContainer(duplicateEnv),
			Why: "Only the last of two variables with one name counts, and server-side apply refuses the pair.",
			Fix: "Remove one of them."},
		{ID: "env-order", Severity: P2, Run: eachContainer(envOrder),
			Why: "$(NAME) is replaced only if NAME comes earlier in the list. Otherwise the program gets the text as it is.",
			Fix: "Move the variable above its use."},
		{ID: "duplicate-container", Severity: P1, Run: refused,
			Why: "The API server refuses a pod in which two containers have one name.",
			Fix: "Rename one of them."},
		{ID: "service-port-name", Severity: P1, Run: refused,
			Why: "The API server refuses a Service of several ports unless each has a name of its own.",
			Fix: "Name every port."},
	}
}

func mutableTag(p *Pass, _ *Pod, c world.Field) {
	field := c.Get("image")
	text := field.Text()
	// Istio replaces auto, and ko its own scheme.
	if text == "" || text == "auto" || placeholder(text) || strings.Contains(text, "@") || strings.HasPrefix(text, "ko://") {
		return
	}
	parts := image.Split(text)
	switch repository, tag := parts.Repository, parts.Tag; {
	case tag == "" && !strings.Contains(repository, "/"):
		p.reportAs(P2, field, "the image %s has no tag", repository)
	case tag == "":
		p.Report(field, "the image %s has no tag", repository)
	case slices.Contains([]string{"latest", "main", "master", "stable", "edge", "nightly", "dev", "develop", "canary", "head"}, strings.ToLower(tag)):
		p.Report(field, "the image %s uses the moving tag %s", repository, tag)
	}
}

func invalidImage(p *Pass, _ *Pod, c world.Field) {
	field := c.Get("image")
	text := strings.TrimSpace(field.Text())
	if text == "" || world.Deferred(text) || strings.HasPrefix(text, "ko://") {
		return
	}
	if _, err := imageref.ParseNormalizedNamed(text); err == nil {
		return
	}
	severity := P1
	if unfilled().MatchString(text) && (c.Object.Templated || text != strings.ToLower(text) || strings.ContainsAny(text, "<_")) {
		severity = P2
	}
	p.reportAs(severity, field, "the image of container %q is not a valid reference", name(c))
}

// unfilled matches an empty part of a reference, or one such as PROJECT_ID or <tag>.
var unfilled = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[:/]|[:/]$|//|/:|[A-Z]{3}|<.*>|__`) })

// sized reports whether something other than the container gives it resources.
func sized(p *Pass, pod *Pod, c world.Field) bool {
	return !slices.Contains(pod.Containers[:pod.main], c) && c.Get("restartPolicy").Text() != "Always" ||
		pod.Spec.Get("resources").Len() > 0 || p.Any(pod.Object, "LimitRange", anything)
}

func missingRequests(p *Pass, pod *Pod, c world.Field) {
	var absent []string
	for _, kind := range []string{"cpu", "memory"} {
		// A limit is also the default request.
		if !c.Get("resources", "requests", kind).Or(c.Get("resources", "limits", kind)).Exists() {
			absent = append(absent, kind)
		}
	}
	if len(absent) > 0 && !sized(p, pod, c) {
		p.Report(c.Get("resources", "requests"), "container %q requests no %s", name(c), strings.Join(absent, " or "))
	}
}

func missingLimit(p *Pass, pod *Pod, c world.Field) {
	if limit := c.Get("resources", "limits", "memory"); !limit.Exists() && !sized(p, pod, c) {
		p.Report(limit, "container %q has no memory limit", name(c))
	}
}

func quantity(f world.Field) (resource.Quantity, bool) {
	// Comparing a number with a huge exponent would take for ever.
	if _, exponent, _ := strings.Cut(strings.ToLower(f.Text()), "e"); len(exponent) > 3 {
		return resource.Quantity{}, false
	}
	q, err := resource.ParseQuantity(f.Text())
	return q, err == nil
}

func tooLittleMemory(q resource.Quantity) bool { return q.Sign() > 0 && q.CmpInt64(100_000) < 0 }

func memoryUnit(p *Pass, _ *Pod, c world.Field) {
	for _, side := range []string{"requests", "limits"} {
		field := c.Get("resources", side, "memory")
		if q, ok := quantity(field); ok && tooLittleMemory(q) {
			p.Report(field, "%s of memory is %g bytes", field.Text(), q.AsApproximateFloat64())
		}
	}
}

func missingReadiness(p *Pass, pod *Pod) {
	main := pod.Containers[:pod.main]
	if !pod.serves() || slices.ContainsFunc(main, func(c world.Field) bool { return c.Get("readinessProbe").Exists() }) {
		return
	}
	// A worker that listens on no port has nothing to be ready for.
	if i := slices.IndexFunc(main, func(c world.Field) bool { return c.Get("ports").Len() > 0 }); i >= 0 {
		p.Report(main[i].Get("readinessProbe"), "container %q has ports but no readiness probe", name(main[i]))
	}
}

func identicalProbes(p *Pass, _ *Pod, c world.Field) {
	if liveness := c.Get("livenessProbe"); liveness.Len() > 0 && reflect.DeepEqual(liveness.Value(), c.Get("readinessProbe").Value()) {
		p.Report(liveness, "container %q has the same probe for liveness and readiness", name(c))
	}
}

func probePort(p *Pass, pod *Pod, c world.Field) {
	for _, kind := range []string{"startupProbe", "readinessProbe", "livenessProbe"} {
		probe := c.Get(kind)
		if !probe.Exists() {
			continue
		}
		port := probe.Get("httpGet", "port").Or(probe.Get("tcpSocket", "port")).Or(probe.Get("grpc", "port"))
		_, numeric := port.Int()
		switch {
		case !port.Exists() || placeholder(port.Text()):
		case !numeric && !c.Get("ports").Find("name", port.Text()).Exists():
			p.Report(port, "container %q has no port named %q", name(c), port.Text())
		case numeric && c.Get("ports").Len() > 0 && !slices.ContainsFunc(pod.Containers, func(c world.Field) bool { return hasPort(c.Get("ports").Items(), port) }):
			p.reportAs(P3, port, "the pod declares no port %s", port.Text())
		}
	}
}

// repeats returns the items whose name an earlier one has.
func repeats(items []world.Field) []world.Field {
	seen := make(map[string]bool, len(items))
	var later []world.Field
	for _, item := range items {
		if seen[name(item)] && name(item) != "" {
			later = append(later, item)
		}
		seen[name(item)] = true
	}
	return later
}

func duplicateEnv(p *Pass, _ *Pod, c world.Field) {
	for _, variable := range repeats(c.Get("env").Items()) {
		// PATH: $(PATH):/more builds on the earlier one.
		if !strings.Contains(variable.Get("value").Text(), "$("+name(variable)+")") {
			p.Report(variable.Get("name"), "container %q sets %s twice", name(c), name(variable))
		}
	}
}

func envOrder(p *Pass, _ *Pod, c world.Field) {
	variables := c.Get("env").Items()
	first := make(map[string]int, len(variables))
	for i, variable := range slices.Backward(variables) {
		first[name(variable)] = i
	}
	for i, variable := range variables {
		for _, use := range strings.Split(strings.ReplaceAll(variable.Get("value").Text(), "$$", ""), "$(")[1:] {
			if used, _, _ := strings.Cut(use, ")"); first[used] > i {
				p.Report(variable.Get("value"), "%s uses $(%s), which is defined after it", name(variable), used)
			}
		}
	}
}
