package gate

import (
	"slices"
	"strings"
	"time"

	"github.com/google/cel-go/common/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

const pipelinesRoot = "pipelines"

// Pipelines returns the names of the Pipelines that a rule reads, sorted. A rule that does
// not compile reads none.
func Pipelines(rule v1alpha1.GateRule) []string {
	// Every reading of a snapshot asks this of every gate.
	if !strings.Contains(rule.Expression, pipelinesRoot) {
		return nil
	}
	p, err := compiled(rule)
	if err != nil {
		return nil
	}
	return slices.Clone(p.pipelines)
}

// Live names one environment of one Pipeline.
type Live struct{ Pipeline, Environment string }

// ReadsLive returns the environments whose live release a rule reads when it guards env. One
// whose name is worked out is taken to be env.
func ReadsLive(rule v1alpha1.GateRule, env string) (read []Live) {
	p, err := compiled(rule)
	if err != nil {
		return nil
	}
	for _, r := range p.reads {
		if r.root.name != pipelinesRoot {
			continue
		}
		name, _ := r.keys[0].(types.String)
		live := Live{string(name), env}
		if len(r.keys) > 2 && r.keys[2] != ownEnvironment {
			other, _ := r.keys[2].(types.String)
			live.Environment = string(other)
		}
		if !slices.Contains(read, live) {
			read = append(read, live)
		}
	}
	return read
}

// findPipelines admits only a Pipeline that is named outright. That tells which to read and
// to watch, and leaves no way to pass where it is missing.
func (p *program) findPipelines() ([]string, error) {
	var names []string
	for _, r := range p.reads {
		if r.root.name != pipelinesRoot {
			continue
		}
		plain := len(r.keys) >= 2
		for node, i := r.node, len(r.keys); i > 0; node, i = node.Children()[0], i-1 {
			plain = plain && plainAccess(node)
		}
		if !plain || r.keys[0] == ownEnvironment {
			return nil, located(p.source.GetStartLocation(r.node.ID()),
				`read another Pipeline as pipelines["NAME"].live[ENVIRONMENT], with a constant name and without has() or '?'`)
		}
		name, _ := r.keys[0].(types.String)
		names = append(names, string(name))
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (f *facts) others(names []string) map[string]any {
	all := make(map[string]any, len(names))
	for _, name := range names {
		i := slices.IndexFunc(f.Others, func(p v1alpha1.Pipeline) bool { return p.Name == name })
		if i < 0 {
			all[name] = record{"live": lacking(faulty, "there is no Pipeline %q in the Bundle's namespace", name).value()}
			continue
		}
		live := map[string]any{}
		unverified := func(env, why string) {
			lack := lacking(absent, "Pipeline %q has no verified release in %s%s", name, env, why).value()
			live[env] = record{"version": lack, "verifiedAt": lack, "soakMinutes": lack}
		}
		for _, env := range f.Others[i].Spec.Environments {
			unverified(env.Name, "")
		}
		for _, env := range f.Others[i].Status.Environments {
			if at := liveSince(env.Live); !at.IsZero() {
				live[env.Name] = record{"version": env.Live.Version, "verifiedAt": at.UTC(), "soakMinutes": f.minutesSince(at)}
			} else if env.Live != nil {
				unverified(env.Name, ": "+env.Live.Version+" was only found in Git")
			}
		}
		all[name] = record{"live": live}
	}
	return all
}

// liveSince is zero unless a release was verified. What was found in Git is no evidence.
func liveSince(live *v1alpha1.ReleaseStatus) time.Time {
	if live == nil || live.Found || live.Phase != v1alpha1.StepVerified || live.CompletedAt == nil {
		return time.Time{}
	}
	return live.CompletedAt.Time
}

func (f *facts) nextLiveMinute() (next time.Time) {
	for i := range f.Others {
		for _, env := range f.Others[i].Status.Environments {
			next = earliest(next, f.nextMinuteSince(liveSince(env.Live)))
		}
	}
	return next
}
