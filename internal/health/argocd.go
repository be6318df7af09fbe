package health

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/image"
)

type application struct {
	// Operation is there from the request for a sync until its end.
	Operation map[string]any `json:"operation"`
	Spec      struct {
		Source      argoSource   `json:"source"`
		Sources     []argoSource `json:"sources"`
		Destination struct {
			Server string `json:"server"`
			Name   string `json:"name"`
		} `json:"destination"`
	} `json:"spec"`
	Status struct {
		Conditions   []metav1.Condition `json:"conditions"`
		ReconciledAt metav1.Time        `json:"reconciledAt"`
		Resources    []Member           `json:"resources"`
		Sync         argoSync           `json:"sync"`
		Health       struct {
			Status  string `json:"status"`
			Message string `json:"message"`
		} `json:"health"`
		Summary struct {
			Images []string `json:"images"`
		} `json:"summary"`
		OperationState struct {
			Phase      string      `json:"phase"`
			Message    string      `json:"message"`
			FinishedAt metav1.Time `json:"finishedAt"`
			SyncResult argoSync    `json:"syncResult"`
			Operation  struct {
				Sync argoSync `json:"sync"`
			} `json:"operation"`
		} `json:"operationState"`
	} `json:"status"`
}

type argoSource struct {
	RepoURL string `json:"repoURL"`
	Chart   string `json:"chart"`
}

type argoSync struct {
	Status    string   `json:"status"`
	Revision  string   `json:"revision"`
	Revisions []string `json:"revisions"`
}

// Application judges an Argo CD Application. One whose only sources are charts
// has no commit to show, and is judged by the images of its pods.
func Application(live *unstructured.Unstructured, release Release) Verdict {
	return read(live, func(app *application) Verdict {
		for _, c := range app.Status.Conditions {
			// The rest of the status then dates from the last comparison that worked.
			if c.Type == "ComparisonError" || c.Type == "InvalidSpecError" {
				return verdict(Unknown, "has a %s%s", c.Type, because(c.Message))
			}
		}
		if v, ok := app.asksFor(release); !ok {
			return v
		}
		if v, ok := app.synced(release); !ok {
			return v
		}
		return app.rolledOut(release)
	})
}

// ApplicationMembers returns what an Application manages in its own cluster.
func ApplicationMembers(live *unstructured.Unstructured) []Member {
	app, err := decode[application](live.Object)
	if err != nil || app.Spec.Destination.Name != "in-cluster" && app.Spec.Destination.Server != "https://kubernetes.default.svc" {
		return nil
	}
	return app.Status.Resources
}

func (app *application) asksFor(release Release) (Verdict, bool) {
	if !app.onlyCharts() {
		at := app.revisions(app.Status.Sync, release)
		return verdict(Waiting, "is at %s, which does not carry the change in %s", brief(at...), brief(release.Commit)), release.in(at...)
	}
	if len(release.Images) == 0 {
		return verdict(Unknown, "has no Git source, so it cannot show a config release; check the Application that manages it"), false
	}
	lacking := Lacking(release.Images, app.images())
	return verdict(Waiting, "has no pod that runs %s", Describe(lacking)), len(lacking) == 0
}

// synced goes by the comparison and not by the last operation's revision, which
// stays put when a commit changes no manifest.
func (app *application) synced(release Release) (Verdict, bool) {
	status, last := &app.Status, &app.Status.OperationState
	switch {
	case app.Operation != nil || last.Phase == "Running" || last.Phase == "Terminating":
		return waiting(true, "is syncing"), false
	case (last.Phase == "Failed" || last.Phase == "Error") && app.lastOperationIsFor(release):
		return verdict(Failed, "failed to sync%s", because(last.Message)), false
	case status.Sync.Status != "Synced":
		return waiting(status.Health.Status != "Degraded" && status.Health.Status != "Missing", "is %s", cmp.Or(status.Sync.Status, "not compared yet")), false
	case status.ReconciledAt.Time.Before(last.FinishedAt.Time):
		return waiting(true, "has not been assessed since its last sync"), false
	}
	return Verdict{}, true
}

func (app *application) rolledOut(release Release) Verdict {
	health := app.Status.Health
	found, related := Runs(release.Images, app.images())
	switch {
	case len(app.Status.Resources) == 0:
		return verdict(Waiting, "manages no resources; check its path")
	case health.Status == "Degraded":
		return verdict(Failed, "is Degraded%s", because(health.Message))
	case health.Status != "Healthy":
		return waiting(health.Status == "Progressing", "is %s%s", cmp.Or(health.Status, "not assessed yet"), because(health.Message))
	case related && !found && slices.ContainsFunc(app.Status.Resources, keepsPods):
		// Its own parameters override the files, or it follows another folder.
		return verdict(Waiting, "is Synced, but has no pod that runs %s", Describe(release.Images))
	default:
		return verdict(Healthy, "is Synced and Healthy at %s", brief(app.revisions(app.Status.Sync, release)...))
	}
}

// keepsPods is false for a CronJob, whose old pods stay until its next run.
func keepsPods(m Member) bool { return m.Group == "apps" || m.Kind == "Rollout" }

func (app *application) lastOperationIsFor(release Release) bool {
	last := &app.Status.OperationState
	at := app.revisions(last.SyncResult, release)
	if len(at) == 0 {
		at = app.revisions(last.Operation.Sync, release)
	}
	return release.in(at...)
}

func (app *application) onlyCharts() bool {
	if len(app.Spec.Sources) == 0 {
		return app.Spec.Source.Chart != ""
	}
	return !slices.ContainsFunc(app.Spec.Sources, func(s argoSource) bool { return s.Chart == "" })
}

// revisions returns those of our source. Where no source has our URL, as behind
// a mirror, any may be ours.
func (app *application) revisions(sync argoSync, release Release) []string {
	if len(sync.Revisions) == 0 {
		return strings.Fields(sync.Revision)
	}
	var ours []string
	for i, source := range app.Spec.Sources {
		if i < len(sync.Revisions) && repository(source.RepoURL) == repository(release.Repository) {
			ours = append(ours, sync.Revisions[i])
		}
	}
	if len(ours) == 0 {
		return sync.Revisions
	}
	return ours
}

func (app *application) images() []image.Ref {
	refs := make([]image.Ref, len(app.Status.Summary.Images))
	for i, name := range app.Status.Summary.Images {
		refs[i] = image.Split(name)
	}
	return refs
}

var urlForm = regexp.MustCompile(`^(?:\w+://)?(?:[^/@]*@)?([^/:]*)(?::\d+/|[:/])(.*?)(?:\.git)?/*$`)

// repository is the same for a repository's HTTPS and SSH addresses.
func repository(url string) string { return urlForm.ReplaceAllString(strings.ToLower(url), "$1/$2") }
