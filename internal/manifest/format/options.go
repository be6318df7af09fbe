package format

import (
	"errors"
	"fmt"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// The bounds of [Options.Indent].
const (
	MinIndent = 1
	MaxIndent = 16
)

// SequenceIndent says where the dashes of a list under a key stand.
type SequenceIndent string

// The places for dashes.
const (
	// Flush is level with the key.
	Flush SequenceIndent = "flush"
	// Indented is one indent further in.
	Indented SequenceIndent = "indented"
	// Preserve is whichever of the two each list has now.
	Preserve SequenceIndent = "preserve"
)

func (s SequenceIndent) valid() bool { return s == Flush || s == Indented || s == Preserve }

// Others stands in a field order for the keys that it does not name. Without
// it they come last.
const Others = "*"

// FieldOrder is the order of keys in the mappings that Kubernetes defines.
type FieldOrder struct {
	Resource, Metadata, Container, PodSpec []string
}

// Options say how to format one file. Start from [Default] or [OptionsFor].
type Options struct {
	Indent         int
	SequenceIndent SequenceIndent
	FieldOrder     FieldOrder
	// ExcludeFields are removed. A path of one key names a field of a resource
	// or of any metadata; a longer one starts at the resource.
	ExcludeFields []yamldoc.Path
	StripComments bool
	// Ignored leaves the file alone or, under Kinds, the resources of a kind.
	Ignored bool
	// Kinds replaces the options above for the resources of a kind.
	Kinds map[string]Options
	// Kustomization says that the file is one, and needs no apiVersion or kind.
	Kustomization bool
}

// Default returns the options that apply where there is no configuration.
func Default() Options {
	return Options{
		Indent:         2,
		SequenceIndent: Preserve,
		FieldOrder: FieldOrder{
			Resource: []string{"apiVersion", "kind", "metadata", "spec", "data", Others, "status"},
			Metadata: []string{"name", "namespace", "labels", "annotations"},
			Container: []string{
				"name", "image", "imagePullPolicy", "command", "args", "workingDir", "ports", "env", "resources",
				"volumeMounts", "livenessProbe", "readinessProbe", "startupProbe", "lifecycle", "securityContext",
			},
			PodSpec: []string{
				"replicas", "selector", "template", "serviceName", "serviceAccountName", "serviceAccount",
				"automountServiceAccountToken", "nodeSelector", "affinity", "tolerations", "initContainers",
				"containers", "volumes", "restartPolicy", "terminationGracePeriodSeconds",
			},
		},
	}
}

// WithIndent returns the options with one indent for every kind.
func (o Options) WithIndent(indent int) Options {
	return o.forEveryKind(func(own *Options) { own.Indent = indent })
}

// WithSequenceIndent returns the options with one place for the dashes of every kind.
func (o Options) WithSequenceIndent(place SequenceIndent) Options {
	return o.forEveryKind(func(own *Options) { own.SequenceIndent = place })
}

func (o Options) forEveryKind(set func(*Options)) Options {
	set(&o)
	kinds := make(map[string]Options, len(o.Kinds))
	for kind, own := range o.Kinds {
		set(&own)
		kinds[kind] = own
	}
	o.Kinds = kinds
	return o
}

// Validate returns an error for options that [Source] cannot follow.
func (o Options) Validate() error {
	if o.Indent < MinIndent || o.Indent > MaxIndent {
		return fmt.Errorf("the indent must be from %d to %d", MinIndent, MaxIndent)
	}
	if !o.SequenceIndent.valid() {
		return errors.New("the sequence indent must be flush, indented or preserve")
	}
	for kind, own := range o.Kinds {
		if err := own.Validate(); err != nil {
			return fmt.Errorf("kind %s: %w", kind, err)
		}
	}
	return nil
}

func (o *Options) forResource(n *yamldoc.Node) *Options {
	kind := n.Get("kind").Text()
	if kind == "" {
		kind = "Kustomization"
	}
	if _, overridden := o.Kinds[kind]; overridden {
		return new(o.Kinds[kind])
	}
	return o
}
