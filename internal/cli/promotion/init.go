package promotion

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/source"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/checkout"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/discover"
	"github.com/sluice-cd/sluice/internal/remote/git"
)

// placeholderURL is in a domain that is reserved never to exist.
const placeholderURL = "https://git.invalid/replace-this.git"

// initOptions are the flags of init.
type initOptions struct {
	discover.Settings
	filter    discover.Filter
	name      string
	all       bool
	approvals []string
}

func newInit(a *app) *cobra.Command {
	var o initOptions
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Print a Pipeline for an existing GitOps repository",
		Long: `Print a Pipeline for the overlays, values files, HelmReleases, Applications or
folders of manifests in a checkout of a GitOps repository. Nothing is changed,
and no cluster is needed. What the files do not settle is a warning and a comment.

The exit status is 1 if no environments are found.`,
		Example: `  sluice init > pipeline.yaml
  sluice init ~/deploy --app apps/shop --secret git | kubectl apply -f -
  sluice init --all -n team-a --approval prod=pr-review --rollback > pipelines.yaml`,
		Args: command.AtMost(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Namespace = *a.Flags.Namespace
			if err := o.complete(); err != nil {
				return err
			}
			return a.runInit(cmd.Context(), cmp.Or(strings.Join(args, ""), "."), o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.URL, "url", "", "the repository's `URL` (default: the checkout's origin)")
	flags.StringVar(&o.filter.Branch, "branch", "", "the `BRANCH` to write (default: the one that Flux or Argo CD follows, or the remote's HEAD)")
	flags.StringVar(&o.Secret, "secret", "", "the `NAME` of the Secret with the repository's credentials")
	flags.StringVar(&o.name, "name", "", "the Pipeline's `NAME` (default: the image's)")
	flags.StringVar(&o.filter.Image, "image", "", "the `REPOSITORY` of the application's image (default: the one used most)")
	flags.StringVar(&o.filter.App, "app", "", "choose the application that has this `TEXT` as its name, or in its path")
	flags.BoolVar(&o.all, "all", false, "print a Pipeline for each application, and the roles that their health checks need")
	flags.StringSliceVar(&o.approvals, "approval", nil, "an environment's approval, as `ENV=MODE` with auto, manual, pr-review or pr-auto; prod also stands for prod-eu")
	flags.BoolVar(&o.Rollback, "rollback", false, "roll back a release that fails its health check")
	flags.BoolVar(&o.NoHealth, "no-health", false, "check no health, as for a trial on a copy that nothing syncs")
	return cmd
}

// complete checks the flags, and fills in what follows from them.
func (o *initOptions) complete() error {
	switch {
	case o.name != "" && len(validation.IsDNS1123Label(o.name)) > 0:
		return command.Usagef("--name takes up to 63 lower-case letters, digits and dashes, not %q", o.name)
	case o.Namespace != "" && len(validation.IsDNS1123Label(o.Namespace)) > 0:
		return command.Usagef("--namespace takes up to 63 lower-case letters, digits and dashes, not %q", o.Namespace)
	case o.name != "" && o.all:
		return command.Usagef("--name is for one Pipeline, and cannot be used with --all")
	case o.Rollback && o.NoHealth:
		return command.Usagef("--rollback needs a health check, and cannot be used with --no-health")
	case o.all:
		// The bindings name the account's namespace, so the Pipelines must not end up in another.
		o.Namespace = cmp.Or(o.Namespace, "default")
	}
	o.filter.Image = image.Split(o.filter.Image).Repository
	o.Approvals = map[string]v1alpha1.ApprovalMode{}
	for _, given := range o.approvals {
		name, text, _ := strings.Cut(given, "=")
		mode := v1alpha1.ApprovalMode(text)
		if name == "" || !mode.Known() {
			return command.Usagef("--approval takes ENV=auto, ENV=manual, ENV=pr-review or ENV=pr-auto, not %q", given)
		}
		o.Approvals[name] = mode
	}
	return nil
}

func (a *app) runInit(ctx context.Context, dir string, o initOptions) error {
	root, within, files, err := repositoryFiles(dir)
	if err != nil {
		return err
	}
	if o.URL, err = repositoryURL(ctx, root, o.URL); err != nil {
		return err
	}
	if o.filter.Dir = within; o.URL != placeholderURL {
		o.filter.URL = o.URL
	}
	o.filter.DefaultBranch = defaultBranch(ctx, root)
	found, err := discover.Find(os.DirFS(root), files, o.filter)
	if len(found.Unread) > 0 {
		a.warnf("files that are not YAML were passed over (%d), such as %s", len(found.Unread), found.Unread[0].Error())
	}
	if errors.Is(err, discover.ErrNothing) {
		a.Log.Printf("%s: %s\n", dir, err.Error())
		return command.ErrNegative
	} else if err != nil {
		return err
	}

	chosen, others := found.Apps[:1], found.Apps[1:]
	for o.all && len(others) > 0 && others[0].Writable() {
		chosen, others = found.Apps[:len(chosen)+1], others[1:]
	}
	chosen[0].Name = cmp.Or(o.name, chosen[0].Name)
	if err := o.Configure(chosen); err != nil {
		return command.Usagef("--approval: %w", err)
	}
	var documents []string
	for _, app := range chosen {
		var roles string
		if o.all {
			roles = app.Roles(o.Namespace)
		}
		documents = append(documents, app.Pipeline(o.Settings)+roles)
	}
	if _, err := a.Out.Write([]byte(strings.Join(documents, "---\n"))); err != nil {
		return err
	}

	if o.URL == placeholderURL {
		a.warnf("the folder has no origin that Sluice can use; give --url, or replace git.url")
	}
	if len(chosen) > 1 {
		a.reportApps(chosen)
	} else {
		a.reportApp(chosen[0])
	}
	if len(others) > 0 && o.all {
		a.warnf("%s left out: no environment there has a file of its own", discover.Patterns(others))
	} else if len(others) > 0 {
		a.Log.Printf("Also found %s; choose with --app, or take --all.\n", discover.Patterns(others))
	}
	a.reportNext(chosen[0])
	return nil
}

// repositoryFiles returns the root of the checkout that holds dir, and from that root dir and all YAML files.
func repositoryFiles(dir string) (root, within string, names []string, err error) {
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", "", nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", "", nil, err
	}
	root, found := source.Root(dir)
	if !found {
		root = dir
	}
	// The folder is named too, since the root's ignore rules may hide it.
	files, errs := source.Walk(slices.Compact([]string{root, dir}), func(path string) bool { return source.IsYAML(path) || source.IsKustomization(path) })
	fromRoot := func(path string) string {
		name, err := filepath.Abs(path)
		if err == nil {
			name, err = filepath.Rel(root, name)
		}
		errs = append(errs, err)
		return filepath.ToSlash(name)
	}
	for _, file := range files {
		names = append(names, fromRoot(file.Path))
	}
	within = fromRoot(dir)
	return root, within, names, errors.Join(errs...)
}

// repositoryURL returns the address that was given, or else the checkout's origin, without credentials.
func repositoryURL(ctx context.Context, root, given string) (string, error) {
	if given != "" {
		given = checkout.WithoutCredentials(given)
		if err := git.CheckURL(given, true); err != nil {
			return "", command.Usagef("--url: %w", err)
		}
		return given, nil
	}
	out, err := exec.CommandContext(ctx, "git", "-C", root, "config", "--local", "--get", "remote.origin.url").Output()
	origin := checkout.WithoutCredentials(strings.TrimSpace(string(out)))
	if filepath.IsAbs(origin) {
		origin = "file://" + origin
	}
	if err != nil || git.CheckURL(origin, true) != nil {
		return placeholderURL, nil
	}
	return origin, nil
}

// defaultBranch returns the origin's, or nothing if the checkout has not recorded it.
func defaultBranch(ctx context.Context, root string) string {
	out, _ := exec.CommandContext(ctx, "git", "-C", root, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD").Output() // It prints nothing if it fails.
	return strings.TrimPrefix(strings.TrimSpace(string(out)), "refs/remotes/origin/")
}
