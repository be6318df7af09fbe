package step

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/git"
)

// gitCommit describes the promotion's commit. The branch's writer makes it.
func gitCommit(ctx context.Context, p *pass) (string, error) {
	if _, err := p.podSecurity(ctx); err != nil {
		return "", err
	}
	// A landed commit cannot be corrected, so one that later steps would find
	// broken is not made. One that Sluice merely cannot render is.
	if p.needsRendering() {
		if _, err := p.render(p.draft); err != nil && !unrenderable(err) {
			return "", fileError(err)
		}
	}

	author := ptr.Deref(p.Status.Plan.Git.Author, v1alpha1.GitAuthor{})
	p.change = git.Change{
		Branch:  p.draft.Base().Branch,
		Author:  git.Author{Name: cmp.Or(author.Name, "Sluice"), Email: cmp.Or(author.Email, "sluice@sluice.invalid")},
		Subject: fmt.Sprintf("Promote %s %s to %s", p.Pipeline.Name, p.Bundle.Spec.Version(), p.env.Name),
		Body:    commitBody(p.Status.Images, p.Bundle.Spec.Provenance),
		Trailers: []git.Trailer{
			{Key: "Sluice-Pipeline", Value: p.Pipeline.Namespace + "/" + p.Pipeline.Name},
			{Key: "Sluice-Bundle", Value: p.Bundle.Name},
			{Key: "Sluice-Bundle-UID", Value: string(p.Bundle.UID)},
			{Key: "Sluice-Environment", Value: p.env.Name},
		},
	}
	return p.change.Subject, nil
}

// commitBody lists the images and where they came from. Each value is on a list
// item of its own, with its line breaks removed, so that none can pass for a
// trailer.
func commitBody(images []string, from v1alpha1.Provenance) string {
	var lines []string
	add := func(label, value string) {
		if value = strings.Join(strings.Fields(value), " "); value != "" {
			lines = append(lines, "- "+label+" "+value)
		}
	}
	for _, img := range images {
		add("image", img)
	}
	add("built from", from.CommitSHA)
	add("authored by", from.Author)
	add("build", from.CIRunURL)
	return strings.Join(lines, "\n")
}
