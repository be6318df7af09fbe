// Package review finds what is wrong with Kubernetes manifests, Kustomize
// overlays and Helm charts, and says at which line.
//
// It reads only the [fs.FS] that it is given, whose root is the root of a
// repository, and of that only what the paths reach, the nearest
// .sluice.yaml, and the definitions of custom kinds.
// Bad manifests are findings; an error means bad options, bad
// settings or a path that is not there. All functions are safe for concurrent use.
package review

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/review/checks"
	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// Severity is how urgent a finding is.
type Severity = checks.Severity

// The severities, from one that blocks a merge to one that is optional.
const (
	P0 = checks.P0
	P1 = checks.P1
	P2 = checks.P2
	P3 = checks.P3
)

// Validator is the API server's validation of its own kinds: builtin.Validate.
type Validator = checks.Validator

// ParseSeverity reads P0 to P3, in either case.
func ParseSeverity(text string) (Severity, error) { return checks.ParseSeverity(text) }

// Options say what to review, and for which cluster.
type Options struct {
	// Paths are files or folders. None means the root.
	Paths []string
	// PodSecurity is the level that the cluster enforces: privileged, baseline
	// or restricted. What that level refuses is P0. If it is empty, the
	// settings decide, and then each Namespace's label.
	PodSecurity string
	// Values are files that are laid over the values of every chart.
	Values []string
	// Release and Namespace are what charts are rendered as: by default their own name, in default.
	Release, Namespace string
	// KubeVersion, such as 1.33, defaults to the settings' and then to [LatestKubeVersion].
	KubeVersion string
	// Skip, if set, leaves out files and folders that are found below Paths.
	Skip func(name string, folder bool) bool
	// Validate is for the built-in kinds. Without it, only their fields' names and types are checked.
	Validate Validator
	// Deployed says that Paths are one environment, which is applied as it is. No folder is then
	// passed over as a test's, and neither Flux nor Argo CD is followed.
	Deployed bool
	// Repository, if set, lists the files that git does not ignore. It is called at
	// most once, and only to find a custom kind's definition or a generator's file.
	Repository func() []string
	// Home tells this repository from the others that Flux and Argo CD read.
	Home world.Home
	// Remotes is nil where nothing may be fetched.
	Remotes *fetch.Remotes
	// Changed, unless it is nil, lists all files that differ between two revisions. Only what they reach is then built.
	Changed []string
	// Mends asks for the edits of [Result.Mend].
	Mends bool
}

// Mend is the edit that answers a finding.
type Mend = checks.Mend

// LatestKubeVersion is the release of Kubernetes whose types the checks know.
const LatestKubeVersion = "1.37"

// Run returns the findings, by checklist and then by place.
func Run(ctx context.Context, fsys fs.FS, o Options) ([]Finding, error) {
	result, err := Review(ctx, nil, fsys, o)
	return result.Findings, err
}

// Introduced returns the findings that after has and before has not, and those
// of the removal plan. Paths need exist in only one of the two. The settings of
// after hold for both.
func Introduced(ctx context.Context, before, after fs.FS, o Options) ([]Finding, error) {
	result, err := Review(ctx, before, after, o)
	return result.Findings, err
}

// Result is a review, and what it covered.
type Result struct {
	Findings []Finding
	// Objects is how many objects were checked.
	Objects int
	// Charts are the folders of the charts, and Fixtures those that were passed over as the input of tests.
	Charts, Fixtures []string
	// KubeVersion is the one that was asked for, as 1.33.0, or empty.
	KubeVersion string
	// Rendered yields every object as it would be applied, with its file.
	Rendered func(yield func(file string, object map[string]any) bool)
	// Diff compares the objects with those of the earlier revision.
	Diff func() (Diff, error)
	// Mend returns the edit for one of the findings, or nil if it has no one right answer.
	Mend func(Finding) *Mend
}

// Review is [Introduced] with more in its result, or [Run] if before is nil.
func Review(ctx context.Context, before, after fs.FS, o Options) (Result, error) {
	r, err := newReviewer(after, o)
	if err != nil {
		return Result{}, err
	}
	go checks.Prepare()
	if o.Mends {
		r.mends = map[Finding]*Mend{}
	}
	var result Result
	if before == nil {
		result, err = r.all(ctx, after)
	} else if err = existInEither(before, after, r.input.Paths, o.Values); err == nil {
		result, err = r.since(ctx, before, after, o.Changed)
	}
	result.KubeVersion = r.input.KubeVersion
	result.Mend = func(f Finding) *Mend { return r.mends[f] }
	return result, err
}

func (r *reviewer) all(ctx context.Context, fsys fs.FS) (Result, error) {
	w, err := world.Load(ctx, fsys, r.input)
	if err != nil {
		return Result{}, err
	}
	findings, err := r.check(ctx, w, nil)
	return resultOf(w, findings), err
}

func existInEither(before, after fs.FS, paths, values []string) error {
	for i, name := range slices.Concat(paths, values) {
		_, err := fs.Lstat(after, path.Clean(name))
		if err != nil && i < len(paths) {
			_, err = fs.Lstat(before, path.Clean(name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func resultOf(w *world.World, findings []Finding) Result {
	result := Result{Findings: findings, Objects: len(w.Objects), Fixtures: w.Fixtures}
	result.Diff = func() (Diff, error) { return diffOf(w, w) }
	for _, chart := range w.Charts {
		result.Charts = append(result.Charts, chart.Dir)
	}
	result.Rendered = func(yield func(string, map[string]any) bool) {
		for _, o := range w.Objects {
			if fields, ok := o.Data().(map[string]any); ok && !yield(o.File, fields) {
				return
			}
		}
	}
	return result
}

type reviewer struct {
	input       world.Input
	settings    *settingsFinder
	podSecurity string
	kubeMinor   int
	validate    Validator
	// repository is nil where the caller cannot list it.
	repository func() []string
	// mends are those of the last check. It is nil where none are wanted.
	mends map[Finding]*Mend
}

func newReviewer(fsys fs.FS, o Options) (*reviewer, error) {
	r := &reviewer{validate: o.Validate, settings: newSettingsFinder(fsys), input: world.Input{Paths: o.Paths, Values: o.Values, Release: o.Release, Namespace: o.Namespace, Deployed: o.Deployed}}
	if o.Repository != nil {
		r.repository = sync.OnceValue(o.Repository)
	}
	r.input.Repository, r.input.Home, r.input.Remotes = r.repository, o.Home, o.Remotes
	if len(o.Paths) == 0 {
		r.input.Paths = []string{"."}
	}
	first := path.Clean(r.input.Paths[0])
	if !fs.ValidPath(first) {
		return nil, fmt.Errorf("%s: the path leaves the repository", first)
	}
	if info, err := fs.Stat(fsys, first); err != nil || !info.IsDir() {
		first = path.Dir(first)
	}
	s, err := r.settings.in(first)
	if err != nil {
		return nil, err
	}
	r.podSecurity = cmp.Or(o.PodSecurity, s.podSecurity)
	if err := validateLevel(r.podSecurity); err != nil {
		return nil, err
	}
	if r.kubeMinor, err = parseKubeVersion(cmp.Or(o.KubeVersion, s.kubeVersion, LatestKubeVersion)); err != nil {
		return nil, err
	}
	if o.KubeVersion != "" || s.kubeVersion != "" {
		r.input.KubeVersion = fmt.Sprintf("1.%d.0", r.kubeMinor)
	}
	r.input.Skip = func(name string, folder bool) bool {
		return o.Skip != nil && o.Skip(name, folder) || !folder && r.settings.ignores(name)
	}
	return r, nil
}

func validateLevel(level string) error {
	if !slices.Contains([]string{"", "privileged", "baseline", "restricted"}, level) {
		return fmt.Errorf("%q is not a Pod Security level: choose one of privileged, baseline, restricted", level)
	}
	return nil
}

var kubeVersion = regexp.MustCompile(`^v?1\.(\d\d?)(\.\d+([-+].*)?)?$`)

func parseKubeVersion(version string) (minor int, err error) {
	parts := kubeVersion.FindStringSubmatch(version)
	if parts == nil {
		return 0, fmt.Errorf("%q is not a version of Kubernetes, such as %s", version, LatestKubeVersion)
	}
	return strconv.Atoi(parts[1])
}

// passesOver yields a pass for each batch of objects. A hit must not outlive its pass.
func (r *reviewer) passesOver(w, before *world.World) iter.Seq[*checks.Pass] {
	w.LookForDefinitions(func() (names []string) {
		for _, name := range r.settings.definitions() {
			names = append(names, w.FilesIn(name)...)
		}
		if r.repository != nil {
			names = append(names, r.repository()...)
		}
		return slices.Compact(slices.Sorted(slices.Values(names)))
	})
	committed := func(name string) bool { return r.repository == nil || slices.Contains(r.repository(), name) }
	turn := func(w *world.World, batches [][]*world.Object, i int) (batch []*world.Object) {
		if i < len(batches) {
			batch = batches[i]
		}
		if w != nil {
			w.Turn(batch)
		}
		return batch
	}
	return func(yield func(*checks.Pass) bool) {
		var earlier [][]*world.Object
		if before != nil {
			earlier = before.Batches()
		}
		for i, now := 0, w.Batches(); i < max(len(now), len(earlier)); i++ {
			if !yield(&checks.Pass{World: w, Before: before, Objects: turn(w, now, i), Earlier: turn(before, earlier, i),
				PodSecurity: r.podSecurity, KubeMinor: r.kubeMinor, Validate: r.validate, Committed: committed}) {
				return
			}
		}
	}
}

// check runs every check, and keeps the findings that nothing silences.
func (r *reviewer) check(ctx context.Context, w, before *world.World) ([]Finding, error) {
	found, comments, known := newCollector(), comments{}, slices.Clone(checks.All())
	clear(r.mends)
	keep := func(hits []checks.Hit, mend func(checks.Hit) *Mend) error {
		for _, hit := range hits {
			s, err := r.settings.in(path.Dir(hit.Place.File))
			if err != nil {
				return err
			}
			if severity, set := s.severity[hit.Check.ID]; set {
				hit.Severity = severity
			}
			if hit.Field.Sets() && !before.LetGo(hit.Field.Object) && w.Asked(hit.Place.File) && !s.disabled[hit.Check.ID] && !r.settings.ignores(hit.Place.File) && !comments.silence(hit) {
				if f := found.add(hit); r.mends != nil {
					r.mends[f] = mend(hit)
				}
			}
		}
		return nil
	}
	for pass := range r.passesOver(w, before) {
		custom, err := r.settings.customChecks(pass.Objects)
		if err != nil {
			return nil, err
		}
		hits, err := pass.Run(ctx, slices.Concat(checks.All(), custom))
		if err != nil {
			return nil, err
		}
		// A check may have read more files.
		comments.read(w.Texts())
		if err := keep(hits, pass.Mend); err != nil {
			return nil, err
		}
		known = append(known, custom...)
	}
	if err := keep(comments.faults(known), func(checks.Hit) *Mend { return nil }); err != nil {
		return nil, err
	}
	return found.sorted(), nil
}

// PodSecurityViolations returns a line for each object whose pods admission at
// that level would refuse. An unknown level, and a pod that cannot be decoded,
// are violations.
func PodSecurityViolations(objects []*unstructured.Unstructured, level string) []string {
	if err := validateLevel(level); err != nil {
		return []string{err.Error()}
	}
	if level == "" || level == "privileged" {
		return nil
	}
	var violations []string
	for _, object := range objects {
		if refusal := checks.Admit(object, level); refusal != "" {
			violations = append(violations, fmt.Sprintf("%s %s: %s", object.GetKind(), object.GetName(), refusal))
		}
	}
	return violations
}
