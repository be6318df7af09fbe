package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion/artifact"
)

// These stand for the config commit, and for that of the shared files. No image has such a name.
const configArtifact, sharedArtifact = "(config)", "(shared files)"

// Comparison sets the artifacts of two Bundles, or of two environments, side by side.
type Comparison struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Artifacts are all that either has, by name.
	Artifacts []Artifact `json:"artifacts"`
}

// Artifact is an image, a chart or the config commit, with its version on each side.
type Artifact struct {
	Name string `json:"name"`
	// From and To are empty where that side lacks it.
	From    string `json:"from,omitempty"`
	To      string `json:"to,omitempty"`
	Changed bool   `json:"changed"`
}

// versions maps an artifact's name to its version.
type versions map[string]string

// versionsOf keeps the first version of each image and chart, and the first config commit.
func versionsOf(set artifact.Set) versions {
	v := versions{}
	for _, a := range set {
		name := configArtifact
		if artifact.Versioned(a) {
			name = artifact.Slot(a)
		}
		v[name] = cmp.Or(v[name], strings.Trim(a.Version+"@"+a.Digest, "@"))
	}
	return v
}

func compare(fromName, toName string, read func(name string) (versions, error)) (Comparison, error) {
	from, err := read(fromName)
	if err != nil {
		return Comparison{}, err
	}
	to, err := read(toName)
	if err != nil {
		return Comparison{}, err
	}
	comparison, all := Comparison{From: fromName, To: toName, Artifacts: []Artifact{}}, maps.Clone(from)
	maps.Copy(all, to)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		comparison.Artifacts = append(comparison.Artifacts, Artifact{Name: name, From: from[name], To: to[name], Changed: from[name] != to[name]})
	}
	return comparison, nil
}

// CompareBundles compares two Bundles of a namespace.
func (s *Service) CompareBundles(ctx context.Context, namespace, from, to string) (Comparison, error) {
	return compare(from, to, func(name string) (versions, error) {
		key := types.NamespacedName{Namespace: namespace, Name: name}
		if !access.PossibleName(name) {
			return nil, &NotFoundError{Kind: "Bundle", Name: key}
		}
		var bundle v1alpha1.Bundle
		if err := s.client.Get(ctx, key, &bundle); apierrors.IsNotFound(err) {
			return nil, &NotFoundError{Kind: "Bundle", Name: key}
		} else if err != nil {
			return nil, fmt.Errorf("reading Bundle %s: %w", key, err)
		}
		return versionsOf(artifact.Of(&bundle.Spec)), nil
	})
}

// CompareEnvironments compares what two environments hold of each artifact.
func (s *Service) CompareEnvironments(ctx context.Context, pipeline types.NamespacedName, from, to string) (Comparison, error) {
	if from == "" {
		return Comparison{}, access.Invalid("no environment is named")
	}
	snapshot, err := s.loadEnvironment(ctx, pipeline, to)
	if err != nil {
		return Comparison{}, err
	}
	return compare(from, to, func(env string) (versions, error) {
		record := snapshot.Record(env)
		held := versionsOf(record.State())
		if commit := record.Shared().Commit; commit != "" {
			held[sharedArtifact] = commit
		}
		return held, checkEnvironment(snapshot.Pipeline, env)
	})
}
