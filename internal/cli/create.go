package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/cli/progress"
	"github.com/sluice-cd/sluice/internal/ops"
)

func newCreate(a *app) *cobra.Command {
	return parent(&cobra.Command{
		Use:     "create",
		Short:   "Create a Bundle, which starts a release",
		Example: "  sluice create bundle shop --image registry.example/shop:1.4.0 --wait",
	}, newCreateBundle(a))
}

type createBundle struct {
	*app
	printer        *printer
	request        ops.BundleRequest
	images, labels []string
	wait           bool
	timeout        time.Duration
}

func newCreateBundle(a *app) *cobra.Command {
	c := &createBundle{app: a}
	cmd := &cobra.Command{
		Use:   "bundle PIPELINE --image REF...",
		Short: "Release images through a Pipeline",
		Long: `Release images through a Pipeline, and print the new Bundle's name.

With --wait, show the release's progress until its verdict. A closed gate, a
pause or a stall is shown and waited out. The exit status is then 0 if the Bundle
is Verified, 1 if it is Failed or Superseded, and 2 if the wait ended early. The
release goes on whether or not anyone waits.`,
		Example: `  # Release an image, and follow it
  sluice create bundle shop --image registry.example/shop:1.4.0 --wait

  # Release two images together, as far as uat
  sluice create bundle shop --image registry.example/web:2.1 --image registry.example/api:2.1 --target uat

  # From CI
  sluice create bundle shop --image "$IMAGE@$DIGEST" --commit-sha "$SHA" --ci-run-url "$RUN" --wait --timeout 30m`,
		Args:              needs("PIPELINE"),
		ValidArgsFunction: a.completePipeline,
		RunE:              c.run,
	}
	c.printer = newPrinter(a, cmd)
	flags, spec := cmd.Flags(), &c.request.Spec
	flags.StringSliceVar(&c.images, "image", nil, "release `REF`, an image with a tag, a digest or both; repeat for more, the first gives the version")
	flags.StringVar(&c.request.Name, "name", "", "give the Bundle this `NAME` (default: from the Pipeline and the version)")
	flags.StringVar(&spec.Intent.TargetEnvironment, "target-environment", "", "stop after `ENV`; --target is short for this")
	flags.BoolVar(&spec.Intent.Preempt, "preempt", false, "take each environment at once from an older Bundle; gates still apply")
	flags.StringVar(&spec.Provenance.CommitSHA, "commit-sha", "", "record the `SHA` of the source commit that was built")
	flags.StringVar(&spec.Provenance.CIRunURL, "ci-run-url", "", "record the `URL` of the build")
	flags.StringVar(&spec.Provenance.Author, "author", "", "record `WHO` made the change")
	flags.StringArrayVar(&c.labels, "label", nil, "put `KEY=VALUE` on the Bundle, for gates to read; repeat for more")
	flags.BoolVar(&c.wait, "wait", false, "follow the release until its verdict")
	flags.DurationVar(&c.timeout, "timeout", 0, "stop waiting after this `DURATION`, such as 30m (default: never)")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "target" {
			name = "target-environment"
		}
		return pflag.NormalizedName(name)
	})
	completeFlag(cmd, "target-environment", a.completeEnvironment)
	return cmd
}

func (c *createBundle) run(cmd *cobra.Command, args []string) error {
	if err := c.readFlags(cmd.Flags()); err != nil {
		return err
	}
	service, pipeline, err := c.connectTo(args[0])
	if err != nil {
		return err
	}
	c.request.Namespace, c.request.Spec.Pipeline = pipeline.Namespace, pipeline.Name
	bundle, err := service.CreateBundle(cmd.Context(), c.request)
	if err != nil {
		return err
	}
	c.log.Printf("Created Bundle %s: version %s of Pipeline %s.\n", bundle.Name, bundle.Version, bundle.Pipeline)

	var verdict error
	if c.wait {
		bundle, verdict = c.follow(cmd.Context(), service, bundle)
	}
	if !errors.Is(verdict, ops.ErrDeleted) {
		progress.Conclude(c.log, bundle)
	}
	if err := c.printer.print(bundle, func() { c.out.Printf("%s\n", bundle.Name) }); err != nil {
		return err
	}
	return verdict
}

func (c *createBundle) readFlags(flags *pflag.FlagSet) (err error) {
	switch {
	case len(c.images) == 0:
		return usagef("missing --image")
	case flags.Changed("target-environment") && c.request.Spec.Intent.TargetEnvironment == "":
		return usagef("--target-environment is empty; leave it out to release to every environment")
	case flags.Changed("timeout") && !c.wait:
		return usagef("--timeout needs --wait")
	case c.timeout < 0:
		return usagef("--timeout is negative")
	}
	c.request.Labels = map[string]string{}
	for _, label := range c.labels {
		key, value, ok := strings.Cut(label, "=")
		if !ok {
			return usagef("--label %q is not KEY=VALUE", label)
		}
		c.request.Labels[key] = value
	}
	c.request.Spec.Images, err = ops.ParseImages(c.images)
	return err
}

// follow returns no error only for a Bundle that is verified.
func (c *createBundle) follow(ctx context.Context, service *ops.Service, bundle ops.Bundle) (ops.Bundle, error) {
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("no verdict after %s", c.timeout))
		defer cancel()
	}
	bundle, err := progress.Follow(ctx, service, bundle, c.log)
	if err == nil && bundle.Phase != v1alpha1.BundleVerified {
		err = errNegative
	}
	return bundle, err
}
