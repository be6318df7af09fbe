package promotion

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

func newCreate(a *app) *cobra.Command {
	return command.Parent(&cobra.Command{
		Use:     "create",
		Short:   "Create a Bundle, which starts a release",
		Example: "  sluice create bundle shop --image registry.example/shop:1.4.0 --wait",
	}, newCreateBundle(a))
}

type createBundle struct {
	*app
	printer                *command.Printer
	request                ops.BundleRequest
	images, charts, labels []string
	waiter                 *waiter
	config                 v1alpha1.ConfigRef
	dryRun                 bool
	remoteSources          []string
}

func newCreateBundle(a *app) *cobra.Command {
	c := &createBundle{app: a}
	cmd := &cobra.Command{
		Use:   "bundle PIPELINE (--image REF... | --chart REF... | --config-commit SHA | --from ENV)",
		Short: "Release images, charts or a config commit through a Pipeline",
		Long: `Release images, charts, a config commit or several of those through a Pipeline,
and print the new Bundle's name.

With --from, the Bundle has all that is live and verified in that environment,
and starts after it. If you name artifacts too, it has only those, and they must
have been verified there.

With --wait, show the release's progress until its verdict. A closed gate, a
pause or a stall is shown and waited out. The exit status is then 0 if the Bundle
is Verified, 1 if it is Failed or Superseded, and 2 if the wait ended early. The
release goes on whether or not anyone waits.

With --dry-run, show each environment's diff, new findings and gates, and write
nothing. It fetches the repository with the Pipeline's Secret, which you must be
allowed to read. The exit status is 1 if a promotion would fail.`,
		Example: `  # Release an image, and follow it
  sluice create bundle shop --image registry.example/shop:1.4.0 --wait

  # Release two images together, as far as uat
  sluice create bundle shop --image registry.example/web:2.1 --image registry.example/api:2.1 --target uat

  # Release a version of a Helm chart
  sluice create bundle shop --chart oci://registry.example/charts/shop@2.1.0

  # See what a change to the configuration would do
  sluice create bundle shop --config-commit 3f2a9c1 --dry-run

  # Release all that staging runs to the environments after it
  sluice create bundle shop --from staging

  # From CI
  sluice create bundle shop --image "$IMAGE@$DIGEST" --commit-sha "$SHA" --ci-run-url "$RUN" --wait --timeout 30m`,
		Args:              command.Needs("PIPELINE"),
		ValidArgsFunction: a.completePipeline,
		RunE:              c.run,
	}
	c.printer = command.NewPrinter(a.App, cmd)
	flags, spec := cmd.Flags(), &c.request.Spec
	flags.StringArrayVar(&c.images, "image", nil, "release `REF`, an image with a tag, a digest or both; repeat for more, the first gives the version")
	flags.StringArrayVar(&c.charts, "chart", nil, "release `REF`, a Helm chart as oci://HOST/NAME@VERSION or https://HOST/NAME@VERSION; repeat for more")
	flags.StringVar(&c.request.Name, "name", "", "give the Bundle this `NAME` (default: from the Pipeline and the version)")
	flags.StringVar(&spec.Intent.TargetEnvironment, "target-environment", "", "stop after `ENV`; --target is short for this")
	flags.StringVar(&spec.Intent.StartAfter, "from", "", "release what is verified in `ENV`, and start after it")
	flags.BoolVar(&spec.Intent.Preempt, "preempt", false, "take each environment at once from an older Bundle; gates still apply")
	flags.StringVar(&spec.Provenance.CommitSHA, "commit-sha", "", "record the `SHA` of the source commit that was built")
	flags.StringVar(&spec.Provenance.CIRunURL, "ci-run-url", "", "record the `URL` of the build")
	flags.StringVar(&spec.Provenance.Author, "author", "", "record `WHO` made the change")
	flags.StringArrayVar(&c.labels, "label", nil, "put `KEY=VALUE` on the Bundle, for gates to read; repeat for more")
	flags.StringVar(&c.config.CommitSHA, "config-commit", "", "merge the change of commit `SHA` into each environment's folder")
	flags.StringVar(&c.config.GitRepo, "config-repo", "", "take that commit from the repository at `URL` (default: the Pipeline's)")
	flags.StringSliceVar(&spec.Intent.SkipEnvironments, "skip", nil, "leave out `ENV`; one with an organisation gate needs permission; repeat for more")
	flags.StringVar(&c.request.IdempotencyKey, "idempotency-key", "", "use the Bundle that an earlier request with this `KEY` made, if there is one")
	flags.BoolVar(&c.dryRun, "dry-run", false, "show what the release would do, and write nothing")
	flags.StringSliceVar(&c.remoteSources, "allow-remote-sources", nil, "with --dry-run, fetch remote bases and charts from these `HOSTS`")
	c.waiter = newWaiter(cmd, "follow the release until its verdict")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "target" {
			name = "target-environment"
		}
		return pflag.NormalizedName(name)
	})
	command.CompleteFlag(cmd, "target-environment", a.completeEnvironment)
	command.CompleteFlag(cmd, "from", a.completeEnvironment)
	command.CompleteFlag(cmd, "skip", a.completeEnvironment)
	return cmd
}

func (c *createBundle) run(cmd *cobra.Command, args []string) error {
	if err := c.readFlags(cmd); err != nil {
		return err
	}
	service, pipeline, err := c.connectTo(args[0])
	if err != nil {
		return err
	}
	c.request.Namespace, c.request.Spec.Pipeline = pipeline.Namespace, pipeline.Name
	if c.dryRun {
		return c.preview(cmd.Context(), service)
	}
	bundle, err := service.CreateBundle(cmd.Context(), c.request)
	if err != nil {
		return err
	}
	verb := "Created"
	if c.request.IdempotencyKey != "" {
		verb = "The key stands for"
	}
	c.Log.Printf("%s Bundle %s: version %s of Pipeline %s.\n", verb, bundle.Name, bundle.Version, bundle.Pipeline)
	if from := bundle.Intent.StartAfter; from != "" {
		c.Log.Printf("It starts after %s, with %s.\n", from, strings.Join(bundle.Artifacts(), ", "))
	}
	c.sayLeftOut(bundle.LeftOut)
	return c.waiter.deliver(c.app, c.printer, service, bundle)
}

func (c *createBundle) sayLeftOut(leftOut []string) {
	for _, text := range leftOut {
		c.Log.Printf("Left out %s.\n", text)
	}
}

func (c *createBundle) readFlags(cmd *cobra.Command) (err error) {
	spec := &c.request.Spec
	switch {
	case len(c.images)+len(c.charts) == 0 && c.config.CommitSHA == "" && !cmd.Flags().Changed("from"):
		return command.Usagef("missing --image, --chart, --config-commit or --from")
	case slices.Contains(c.charts, ""):
		return command.Usagef("--chart is empty")
	case c.config.GitRepo != "" && c.config.CommitSHA == "":
		return command.Usagef("--config-repo needs --config-commit")
	case cmd.Flags().Changed("target-environment") && spec.Intent.TargetEnvironment == "":
		return command.Usagef("--target-environment is empty; leave it out to release to every environment")
	case c.dryRun && c.waiter.wait:
		return command.Usagef("--dry-run leaves nothing to --wait for")
	case !c.dryRun && len(c.remoteSources) > 0:
		return command.Usagef("--allow-remote-sources needs --dry-run; a release fetches from the hosts that the controller allows")
	case c.config.CommitSHA != "":
		spec.ConfigRef = &c.config
	}
	if err := errors.Join(command.NotEmpty(cmd, "config-commit", "config-repo", "from", "idempotency-key"), c.waiter.check()); err != nil {
		return err
	}
	if c.request.Labels, err = command.KeyValues("label", c.labels); err != nil {
		return err
	}
	if spec.Charts, err = ops.ParseCharts(c.charts); err != nil {
		return err
	}
	spec.Images, err = parseImages(c.images)
	return err
}

// parseImages reads the values of --image, each of which may be a list with commas.
// An empty one is refused, or an unset variable would release the others alone.
func parseImages(values []string) ([]v1alpha1.Image, error) {
	var references []string
	for _, value := range values {
		references = append(references, strings.Split(value, ",")...)
	}
	if slices.Contains(references, "") {
		return nil, command.Usagef("--image is empty")
	}
	return ops.ParseImages(references)
}
