package format

import (
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// The methods here follow a resource's structure to the mappings that
// Kubernetes defines. A mapping that they do not reach is the user's own.

var (
	builtInGroups  = []string{"", "apps", "batch", "extensions"}
	workloadKinds  = []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob"}
	containerLists = []string{"initContainers", "containers", "ephemeralContainers"}
	// foreignKeys hold Helm values and schemas, which may look like anything.
	foreignKeys = []string{"values", "valuesObject", "valuesInline", "helm", "helmValues", "schema", "openAPIV3Schema"}
)

func (p *plan) resource(n *yamldoc.Node) {
	opts := p.file.forResource(n)
	if p.options[n] = opts; opts.Ignored {
		return
	}
	p.excludePaths(n, opts)
	p.object(n, opts)

	group, _, grouped := strings.Cut(n.Get("apiVersion").Text(), "/")
	builtIn := !grouped || slices.Contains(builtInGroups, group)
	switch kind, spec := n.Get("kind").Text(), own(n, "spec"); {
	case builtIn && kind == "Pod":
		p.podSpec(spec, opts)
	case builtIn && kind == "PodTemplate":
		p.podTemplate(own(n, "template"), opts)
	case builtIn && slices.Contains(workloadKinds, kind):
		p.workload(spec, opts)
	case strings.HasSuffix(kind, "List") && own(n, "items") != nil:
		if n.Parent == nil {
			p.list = own(n, "items")
		}
		for _, item := range ownItems(n, "items") {
			p.item(item)
		}
	case kind != "CustomResourceDefinition" && spec != nil:
		p.custom(spec, opts)
	}
}

func (p *plan) item(n *yamldoc.Node) {
	if n.Kind == yamldoc.Mapping && isResource(n) {
		p.resource(n)
	}
}

// object plans what a resource and a template have in common.
func (p *plan) object(n *yamldoc.Node, opts *Options) {
	metadata := own(n, "metadata")
	p.excludeNames(n, opts)
	p.excludeNames(metadata, opts)
	p.order(n, opts.FieldOrder.Resource, asWritten)
	p.order(metadata, opts.FieldOrder.Metadata, strings.Compare)
}

func (p *plan) workload(spec *yamldoc.Node, opts *Options) {
	p.order(spec, opts.FieldOrder.PodSpec, asWritten)
	p.podTemplate(own(spec, "template"), opts)
	if job := own(spec, "jobTemplate"); job != nil {
		p.object(job, opts)
		p.workload(own(job, "spec"), opts)
	}
	for _, claim := range ownItems(spec, "volumeClaimTemplates") {
		p.object(claim, opts)
	}
}

func (p *plan) podTemplate(n *yamldoc.Node, opts *Options) {
	p.object(n, opts)
	p.podSpec(own(n, "spec"), opts)
}

func (p *plan) podSpec(spec *yamldoc.Node, opts *Options) {
	p.order(spec, opts.FieldOrder.PodSpec, asWritten)
	for _, list := range containerLists {
		for _, container := range ownItems(spec, list) {
			p.order(container, opts.FieldOrder.Container, asWritten)
		}
	}
}

// custom searches a custom resource for pod templates. With no schema to go
// by, one must have both the name and the shape.
func (p *plan) custom(n *yamldoc.Node, opts *Options) {
	if n.Kind == yamldoc.Sequence {
		for _, item := range n.Children {
			p.custom(item, opts)
		}
		return
	}
	for i := 0; i < len(n.Children); i += 2 {
		switch key, value := n.Children[i].Value, n.Children[i+1]; {
		case value.Style != yamldoc.Block || slices.Contains(foreignKeys, key):
		case (key == "template" || strings.Contains(key, "Template")) && isPodTemplate(value):
			p.podTemplate(value, opts)
			if key == "template" {
				p.order(n, opts.FieldOrder.PodSpec, asWritten)
			}
		default:
			p.custom(value, opts)
		}
	}
}

func isPodTemplate(n *yamldoc.Node) bool {
	return slices.ContainsFunc(containerLists, func(list string) bool { return n.At("spec", list, 0).Is(yamldoc.Mapping) })
}

// own returns the value that a mapping itself holds. What it has through an
// alias or a merge key is written elsewhere, and formatted by its place there.
func own(n *yamldoc.Node, key string) *yamldoc.Node {
	if n == nil || n.Kind != yamldoc.Mapping {
		return nil
	}
	for i := len(n.Children) - 2; i >= 0; i -= 2 {
		if n.Children[i].Text() == key {
			return n.Children[i+1]
		}
	}
	return nil
}

func ownItems(n *yamldoc.Node, key string) []*yamldoc.Node {
	if list := own(n, key); list != nil && list.Kind == yamldoc.Sequence {
		return list.Children
	}
	return nil
}
