package promotion

import (
	"fmt"

	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/source"
)

// readChange reads a change that is written as an expression reads it.
func readChange(path string) (*v1alpha1.Change, error) {
	data, err := source.Read(path)
	if err != nil {
		return nil, err
	}
	var given struct {
		Objects        []v1alpha1.ObjectChange `json:"objects"`
		OnlyImages     bool                    `json:"onlyImages"`
		Findings       []v1alpha1.Finding      `json:"findings"`
		Commits        []v1alpha1.SourceCommit `json:"commits"`
		DroppedCommits []v1alpha1.SourceCommit `json:"droppedCommits"`
	}
	if err := yaml.UnmarshalStrict(data, &given); err != nil {
		return nil, fmt.Errorf("%s: a change has objects, onlyImages, findings, commits and droppedCommits: %w", path, err)
	}
	for i, o := range given.Objects {
		if o.Action != v1alpha1.ObjectCreate && o.Action != v1alpha1.ObjectUpdate && o.Action != v1alpha1.ObjectDelete {
			return nil, fmt.Errorf("%s: objects[%d].action is %q; it must be create, update or delete", path, i, o.Action)
		}
	}
	return &v1alpha1.Change{
		Rendered: &v1alpha1.RenderedChange{Objects: given.Objects, OnlyImages: given.OnlyImages},
		Review:   &v1alpha1.ReviewedChange{Findings: given.Findings},
		Commits:  &v1alpha1.CommitChange{Sources: []v1alpha1.SourceChange{{Commits: given.Commits, Dropped: given.DroppedCommits}}},
	}, nil
}
