package promotion

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/cli/progress"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

func newGet(a *app) *cobra.Command {
	return command.Parent(&cobra.Command{
		Use:   "get",
		Short: "List Pipelines, releases, gates, what is stuck, or what an environment has",
		Example: `  sluice get pipelines -A
  sluice get bundles shop -o json`,
	}, newGetPipelines(a), newGetBundles(a), newGetSteps(a), newGetGates(a), newGetNotices(a), newGetEnvironment(a), newGetChanges(a))
}

type lister[T any] func(*ops.Service, context.Context, ops.Query) (access.List[T], error)

// listing is a kind of thing that get lists.
type listing[T any] struct {
	kinds string
	list  lister[T]
	// one, if set, gets the thing that a name means, to be encoded with no list around it.
	one func(*ops.Service, context.Context, types.NamespacedName) (T, error)
	// header and row start with the namespace.
	header []string
	row    func(T) []any
}

func (l listing[T]) command(a *app, cmd *cobra.Command) *cobra.Command {
	scope, printer := newScope(a, cmd), command.NewPrinter(a.App, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		service, err := scope.connect(args)
		if err != nil {
			return err
		}
		view, items, err := l.fetch(cmd.Context(), service, scope.query)
		if err != nil {
			return err
		}
		list, _ := view.(access.List[T])
		defer sayHidden(a.Log, list.Hidden, "Of those gates, only the ones that a release has met are listed.")
		return printer.Print(view, func() {
			if len(items) > 0 || len(list.Hidden) == 0 {
				command.ShowRows(scope.Scope, l.kinds, items, l.header, l.row)
			}
		})
	}
	return cmd
}

func (l listing[T]) fetch(ctx context.Context, service *ops.Service, query ops.Query) (view any, items []T, err error) {
	if l.one != nil && query.Name != "" {
		item, err := l.one(service, ctx, types.NamespacedName(query))
		return item, []T{item}, err
	}
	list, err := l.list(service, ctx, query)
	return list, list.Items, err
}

func newGetPipelines(a *app) *cobra.Command {
	return listing[ops.Pipeline]{
		kinds: "Pipelines",
		list: func(service *ops.Service, ctx context.Context, query ops.Query) (access.List[ops.Pipeline], error) {
			return service.Pipelines(ctx, query.Namespace)
		},
		one:    (*ops.Service).Pipeline,
		header: []string{"NAMESPACE", "NAME", "STATE", "AGE", "LIVE"},
		row: func(p ops.Pipeline) []any {
			return []any{p.Namespace, p.Name, pipelineState(p), command.Age(p.CreatedAt), liveVersions(p)}
		},
	}.command(a, &cobra.Command{
		Use:     "pipelines [NAME]",
		Aliases: []string{"pipeline"},
		Short:   "List Pipelines, with the version that is live in each environment",
		Example: `  sluice get pipelines -A
  sluice get pipeline shop -o yaml`,
	})
}

func pipelineState(p ops.Pipeline) terminal.Text {
	switch {
	case p.Stalled:
		return terminal.Bad.Of("Stalled")
	case p.Paused:
		return terminal.Caution.Of("Paused")
	case p.Ready:
		return terminal.Good.Of("Ready")
	}
	return terminal.Caution.Of("Pending")
}

// liveVersions lets a version stand alone only where it is verified.
func liveVersions(p ops.Pipeline) string {
	var versions []string
	for _, env := range p.Environments {
		switch latest := env.Latest(); {
		case latest == nil:
			versions = append(versions, env.Name+"=-")
		case latest.State == ops.StateVerified:
			versions = append(versions, env.Name+"="+withConfig(latest))
		default:
			versions = append(versions, env.Name+"="+withConfig(latest)+"("+string(latest.State)+")")
		}
	}
	return strings.Join(versions, " ")
}

func newGetBundles(a *app) *cobra.Command {
	return listing[ops.Bundle]{
		kinds:  "Bundles",
		list:   (*ops.Service).Bundles,
		header: []string{"NAMESPACE", "NAME", "PIPELINE", "VERSION", "PHASE", "AGE", "STATUS"},
		row: func(b ops.Bundle) []any {
			return []any{b.Namespace, b.Name, b.Pipeline, b.Version, progress.Phase(b.Phase), command.Age(b.CreatedAt), b.Message}
		},
	}.command(a, &cobra.Command{
		Use:     "bundles [PIPELINE | BUNDLE]",
		Aliases: []string{"bundle"},
		Short:   "List releases, oldest first",
		Example: `  sluice get bundles shop
  sluice get bundle shop-1-4-0-x7k2p -o json`,
	})
}

func newGetSteps(a *app) *cobra.Command {
	return listing[ops.Promotion]{
		kinds:  "PromotionSteps",
		list:   (*ops.Service).Promotions,
		header: []string{"NAMESPACE", "BUNDLE", "ENVIRONMENT", "STATE", "STEP", "COMMIT", "AGE", "STATUS"},
		row: func(p ops.Promotion) []any {
			step := cmp.Or(p.CurrentStep(), "-")
			return []any{p.Namespace, p.Bundle, p.Environment, progress.State(p.State), step, progress.Commit(p.Commit), command.Age(p.CreatedAt), p.Message}
		},
	}.command(a, &cobra.Command{
		Use:     "steps [PIPELINE | BUNDLE]",
		Aliases: []string{"step", "promotionsteps", "promotionstep"},
		Short:   "List each release's promotion into each environment",
		Example: `  sluice get steps shop

  # Every step of one release, with its times and messages
  sluice get steps shop-1-4-0-x7k2p -o yaml`,
	})
}

func newGetGates(a *app) *cobra.Command {
	return listing[ops.Gate]{
		kinds:  "PolicyGates",
		list:   (*ops.Service).Gates,
		header: []string{"NAMESPACE", "NAME", "STATE", "GUARDS", "BLOCKED", "EXPRESSION"},
		row:    gateRow,
	}.command(a, &cobra.Command{
		Use:     "gates [PIPELINE | GATE]",
		Aliases: []string{"gate", "policygates", "policygate"},
		Short:   "List gates, with what they guard and which releases they block",
		Long: `List gates, with what they guard and which releases they block.

A gate gives each release its own answer. It is Blocking while a release waits at
it, Clear while none does, and Invalid if it cannot be evaluated.`,
		Example: `  sluice get gates
  sluice get gates shop`,
	})
}

func gateRow(g ops.Gate) []any {
	var guards, blocked []string
	for _, guard := range g.Guards {
		guards = append(guards, guard.Pipeline+"/"+guard.Environment)
		blocked = append(blocked, guard.Blocked...)
	}
	state := terminal.Good.Of("Clear")
	if g.Problem != "" {
		state = terminal.Bad.Of("Invalid")
	} else if len(blocked) > 0 {
		state = terminal.Caution.Of("Blocking")
	}
	return []any{dash(g.Namespace), g.Name, state, command.Few(guards), command.Few(blocked), strings.TrimSpace(g.Expression)}
}
