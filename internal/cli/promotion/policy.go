package promotion

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

const trialHelp = `

The release is taken to have passed every environment before the one in question.
The exit status is 0 if every gate is open, and 1 if one is closed or invalid.`

func newPolicy(a *app) *cobra.Command {
	return command.Parent(&cobra.Command{
		Use:   "policy",
		Short: "List gates, and try them at a given time and soak",
		Example: `  sluice policy list shop
  sluice policy test gates.yaml --at "Saturday 15:00"
  sluice policy simulate shop --env prod --soak 45m`,
	}, newPolicyList(a), newPolicyTest(a), newPolicySimulate(a))
}

func newPolicyList(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [PIPELINE]",
		Short: "List the gates and windows in front of each environment",
		Example: `  sluice policy list shop
  sluice policy list -A --env prod`,
	}
	var env string
	envFlag(a, cmd, &env, "list only those of `ENV`")
	return listing[ops.Rule]{
		kinds: "gates",
		list: func(service *ops.Service, ctx context.Context, query ops.Query) (access.List[ops.Rule], error) {
			return service.Policy(ctx, query, env)
		},
		header: []string{"NAMESPACE", "PIPELINE", "GATE", "OWNER", "WHEN", "ENVIRONMENTS", "EXPRESSION"},
		row: func(r ops.Rule) []any {
			name := strings.TrimPrefix(strings.TrimPrefix(r.Gate, r.Namespace+"/"), "/")
			return []any{r.Namespace, r.Pipeline, name, r.Owner, cmp.Or(r.When, v1alpha1.GatePreDeploy), strings.Join(r.Environments, ","), strings.TrimSpace(r.Expression)}
		},
	}.command(a, cmd)
}

func newPolicyTest(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test FILE...",
		Short: "Try the gates in files, with no cluster",
		Long: `Try the PolicyGates and ChangeWindows in files, with no cluster. A FILE may be a
folder, or - for standard input.

The files may also hold MetricChecks, Bundles, one Pipeline and its Namespace.
With a Pipeline, gates apply as their scopes say; a namespaceSelector is taken to
match unless the Namespace is there. Without one, every gate is tried at --env
(default: prod), which comes after an environment called "upstream".` + trialHelp,
		Example: `  sluice policy test gates.yaml --at 2027-01-02T15:00:00Z
  sluice policy test gates.yaml pipeline.yaml --env prod --soak 30m --metric error-rate=0.02
  sluice policy test gates.yaml --change change.yaml --live api/prod=2.1.0`,
		Args: someFiles,
	}
	flags, printer := newTrialFlags(a, cmd), command.NewPrinter(a.App, cmd)
	cmd.RunE = func(_ *cobra.Command, files []string) error {
		trial, err := flags.read(files)
		if err != nil {
			return err
		}
		simulation, err := ops.Test(trial)
		if err != nil {
			return err
		}
		return printSimulation(a, printer, simulation)
	}
	return cmd
}

func newPolicySimulate(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate PIPELINE",
		Short: "Try a Pipeline's gates at a given time and soak",
		Long: `Try the gates of a Pipeline in the cluster, and change nothing. A metric keeps its
last sample, which counts as fresh.` + trialHelp,
		Example: `  sluice policy simulate shop --env prod --at "Saturday 15:00" --soak 45m

  # With a gate that is not applied yet
  sluice policy simulate shop -f new-gate.yaml --image registry.example/shop:2.0-rc1`,
		Args:              command.Needs("PIPELINE"),
		ValidArgsFunction: a.completePipeline,
	}
	files := cmd.Flags().StringArrayP("filename", "f", nil, "add the gates, windows and metrics in `FILE`, in place of those of the same name")
	flags, printer := newTrialFlags(a, cmd), command.NewPrinter(a.App, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		trial, err := flags.read(*files)
		if err != nil {
			return err
		}
		service, name, err := a.connectTo(args[0])
		if err != nil {
			return err
		}
		simulation, err := service.Simulate(cmd.Context(), name, trial)
		if err != nil {
			return err
		}
		return printSimulation(a, printer, simulation)
	}
	return cmd
}

func printSimulation(a *app, printer *command.Printer, s ops.Simulation) error {
	err := printer.Print(s, func() {
		a.Out.Printf("At %s", moment(s.At))
		if s.Bundle != "" {
			a.Out.Printf(", for Bundle %s (%s)", s.Bundle, s.Version)
		} else if s.Version != "" {
			a.Out.Printf(", for version %s", s.Version)
		}
		a.Out.Printf(":\n")
		for _, env := range s.Environments {
			a.Out.Printf("  %s: %s\n", env.Name, entranceState(env, len(s.Hidden) > 0))
			for _, check := range env.Gates {
				printGateCheck(a.Out, "    ", check, s.At)
			}
		}
	})
	sayHidden(a.Log, s.Hidden, "Gates that no release has met are left out, and others may lack what they read.")
	if err == nil && !s.Open {
		return command.ErrNegative
	}
	return err
}

func entranceState(env ops.Entrance, hidden bool) terminal.Text {
	for _, check := range env.Gates {
		if !check.Open {
			return terminal.Caution.Of("Blocked")
		}
	}
	switch {
	case hidden:
		return terminal.Caution.Of("no gate that you can see is closed")
	case len(env.Gates) == 0:
		return terminal.Faint.Of("no gates")
	}
	return terminal.Good.Of("Passes")
}
