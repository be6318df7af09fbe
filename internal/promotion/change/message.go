package change

import (
	"cmp"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/ledger"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// Trailers are the lines that end a commit's message.
type Trailers struct {
	// Identity finds the commit again, so it must not change during an attempt.
	Identity []git.Trailer
	// Notes are only written.
	Notes []git.Trailer
}

// Identity returns the trailers that identify the commit of one attempt at a promotion.
func Identity(namespace string, release v1alpha1.BundleReference, env string, attempt int32) []git.Trailer {
	trailers := []git.Trailer{
		{Key: ledger.KeyPipeline, Value: namespace + "/" + release.Pipeline},
		{Key: ledger.KeyBundle, Value: release.Bundle},
		{Key: "Sluice-Bundle-UID", Value: string(release.BundleUID)},
		{Key: ledger.KeyEnvironment, Value: env},
	}
	if attempt > 0 {
		trailers = append(trailers, git.Trailer{Key: "Sluice-Attempt", Value: strconv.Itoa(int(attempt) + 1)})
	}
	return trailers
}

// ofSources returns the edits as a change to the source branch.
func (c *Change) ofSources() git.Change {
	author := ptr.Deref(c.Plan.Git.Author, v1alpha1.GitAuthor{})
	return git.Change{
		Branch:   c.draft.Base().Branch,
		Edit:     c.redoStaged,
		Author:   git.Author{Name: cmp.Or(author.Name, "Sluice"), Email: cmp.Or(author.Email, "sluice@sluice.invalid")},
		Subject:  c.Wording().Subject,
		Body:     commitBody(c.effect, &c.Bundle.Spec) + item("keeps the live Bundles", strings.Join(c.caughtUp, ", ")) + item("left out:", strings.Join(c.effect.Notes, "; ")),
		Trailers: c.Trailers.Identity,
		Notes:    c.Trailers.Notes,
	}
}

func (c *Change) promotion() convention.Promotion {
	return convention.Promotion{Pipeline: c.Pipeline.Name, Environment: c.env.Name, Bundle: c.Bundle, Rollback: c.Rollback}
}

// Wording returns what the commit and its pull request are called.
func (c *Change) Wording() convention.Wording { return c.promotion().Word(c.Pipeline.Spec.Conventions) }

// commitBody lists the artifacts and where they came from.
func commitBody(effect Effect, bundle *v1alpha1.BundleSpec) string {
	var body string
	for _, img := range effect.Used {
		body += item("image", img.String())
	}
	for _, ref := range effect.Charts {
		body += item("chart", ref.String())
	}
	if ref := bundle.ConfigRef; ref != nil {
		body += item("config", ref.CommitSHA)
	}
	from := bundle.Provenance
	return body + item("built from", from.CommitSHA) + item("authored by", from.Author) + item("build", from.CIRunURL)
}

// item returns a line of a list, or "" for no value. The value loses its line
// breaks, so that it cannot pass for a trailer.
func item(label, value string) string {
	if value = convention.OneLine(value); value == "" {
		return ""
	}
	return "- " + label + " " + value + "\n"
}
