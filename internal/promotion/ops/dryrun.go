package ops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/manifest/review"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/repos"
	"github.com/sluice-cd/sluice/internal/promotion/step"
	"github.com/sluice-cd/sluice/internal/remote/forge/forges"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
)

// DryRun is what a release would do if it were created now.
type DryRun struct {
	Namespace string `json:"namespace"`
	Pipeline  string `json:"pipeline"`
	Version   string `json:"version"`
	// At is the time at which the gates were evaluated.
	At time.Time `json:"at"`
	// Hidden names the policy that the caller may not read, and which is left out.
	Hidden []string `json:"hidden,omitempty"`
	// LeftOut is what a tested set would lack of its environment.
	LeftOut []string `json:"leftOut,omitempty"`
	// Environments are those on the release's route.
	Environments []Preview `json:"environments"`
}

// Preview is what a release would do to one environment.
type Preview struct {
	Name string `json:"name"`
	// Files is a unified diff of the repository's files, without what goes into Secrets.
	Files string `json:"files,omitempty"`
	// Rendered is a diff of the rendered objects, without Secrets' values.
	Rendered string             `json:"rendered,omitempty"`
	Findings []v1alpha1.Finding `json:"findings"`
	// Change has the commits that the release brings, and whatever else gates read of it.
	Change *v1alpha1.Change `json:"change,omitempty"`
	// Proof says whether a rendering has shown the edit of the images to be right.
	Proof *v1alpha1.EditProof `json:"proof,omitempty"`
	// SharedCommit is that of the shared files, with the branch layout.
	SharedCommit string `json:"sharedCommit,omitempty"`
	// Subject is the commit's, and Title and Labels are the pull request's if there would
	// be one. They are set where the Pipeline has conventions.
	Subject string   `json:"subject,omitempty"`
	Title   string   `json:"title,omitempty"`
	Labels  []string `json:"labels,omitempty"`
	// Gates answer as if the release had only just passed what is upstream.
	Gates []GateCheck `json:"gates"`
	// Approvals says who would have to approve, where the environment names them.
	Approvals string `json:"approvals,omitempty"`
	// Held is set where something other than a gate would make it wait.
	Held *Cause `json:"held,omitempty"`
	// Failure is what the promotion would fail with.
	Failure string `json:"failure,omitempty"`
}

// DryRun builds a release's change to each environment, and writes nothing. It reads
// the Pipeline's Secret with the caller's rights and fetches whatever repository the
// Pipeline names, local ones too: so it is for the caller's own machine, and not
// for a server. Remote bases and charts are fetched from the hosts in remoteSources.
func (s *Service) DryRun(ctx context.Context, request BundleRequest, remoteSources []string, validate review.Validator) (run DryRun, err error) {
	snapshot, err := s.load(ctx, types.NamespacedName{Namespace: request.Namespace, Name: request.Spec.Pipeline})
	if err != nil {
		return run, err
	}
	leftOut, err := s.takeTested(ctx, &request)
	if err != nil {
		return run, err
	}
	r, err := s.imagine(ctx, snapshot, request)
	if err != nil {
		return run, err
	}
	route, block := snapshot.Route(r)
	if block != nil {
		return run, access.Conflict("%s", block.Message)
	}

	now := s.clock.Now().Truncate(time.Second)
	run = DryRun{Namespace: request.Namespace, Pipeline: request.Spec.Pipeline, Version: r.Bundle.Spec.Version(), At: now.UTC(), Hidden: snapshot.Hidden, LeftOut: leftOut}
	err = s.fromThisMachine(ctx, snapshot.Pipeline, remoteSources, func(services change.Services) error {
		services.Validate = validate
		for _, env := range route.Order {
			run.Environments = append(run.Environments, preview(ctx, services, target{snapshot, r, env, now}))
		}
		return ctx.Err()
	})
	return run, err
}

// fromThisMachine calls read with the means to reach a Pipeline's repository, and an empty cache.
func (s *Service) fromThisMachine(ctx context.Context, pipeline *v1alpha1.Pipeline, remoteSources []string, read func(change.Services) error) (err error) {
	cache, err := os.MkdirTemp("", "sluice-git-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(cache)) }()
	engine, err := git.NewEngine(git.Options{CacheDir: cache, AllowLocal: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	policy := outbound.Policy{Loopback: true}
	remotes, err := change.NewRemotes(remoteSources, policy, true)
	if err != nil {
		return err
	}
	opener := &repos.Opener{Git: engine, Forges: forges.New(policy), Secrets: control.NewSecrets(s.client, s.client), Outbound: policy}
	services := change.Services{Repos: opener, Remotes: remotes, Objects: s.client, Readings: change.NewReadings(), Listings: change.NewListings(time.Minute)}
	// Trouble in reaching the repository from here says nothing about the release.
	if err := reach(ctx, opener, pipeline); err != nil {
		return fmt.Errorf("reading the Pipeline's repository from this machine: %w", err)
	}
	return read(services)
}

// imagine adds a release to the snapshot alone. The API server checks its Bundle,
// if the caller could have created it.
func (s *Service) imagine(ctx context.Context, snapshot *promotion.Snapshot, request BundleRequest) (*promotion.Release, error) {
	bundle, err := request.bundle(snapshot.Pipeline)
	if err != nil {
		return nil, err
	}
	if err := s.client.Create(ctx, bundle, client.DryRunAll); apierrors.IsForbidden(err) {
		bundle.Name, bundle.CreationTimestamp = bundle.Name+bundle.GenerateName, metav1.NewTime(s.clock.Now())
	} else if err != nil {
		return nil, fmt.Errorf("checking the Bundle: %w", err)
	}
	r := promotion.NewRelease(bundle)
	snapshot.Releases = append(snapshot.Releases, r)
	return r, nil
}

func reach(ctx context.Context, opener *repos.Opener, pipeline *v1alpha1.Pipeline) error {
	repo, err := opener.Open(ctx, pipeline, pipeline.Spec.Git)
	if err == nil {
		_, err = repo.Head(ctx, pipeline.Spec.Git.Branch, 0)
	}
	return err
}

func preview(ctx context.Context, services change.Services, t target) Preview {
	built, err := step.Preview(ctx, services, t.Snapshot, t.release, t.env)
	view := Preview{Name: t.env, Files: built.Files, Rendered: built.Rendered, Proof: built.Proof, Change: built.Summary, SharedCommit: built.SharedCommit, Findings: append([]v1alpha1.Finding{}, built.Findings...)}
	if err != nil {
		view.Failure = err.Error()
	}
	if t.Pipeline.Spec.Conventions != nil {
		view.Subject = built.Wording.Subject
		if promotion.Proposes(t.Pipeline.Environment(t.env)) {
			view.Title, view.Labels = built.Wording.Title, built.Wording.Labels
		}
	}
	if env := t.Pipeline.Environment(t.env); namesApprovers(env) {
		view.Approvals = promotion.DescribeApprovals(env.Approvals)
	}
	t = t.arriving(nil, built.Summary)
	view.Gates = []GateCheck{}
	for _, g := range t.meets() {
		view.Gates = append(view.Gates, t.check(g))
	}
	holds := []string{promotion.ReasonPaused, promotion.ReasonHeldBack, promotion.ReasonSkipNotPermitted}
	if block := t.Admit(t.release, t.env, t.now); block != nil && slices.Contains(holds, block.Reason) {
		view.Held = new(causeOf(block.Outcome))
	}
	return view
}
