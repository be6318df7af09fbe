package tenancy

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/tenancy/ops"
)

func newCluster(a *command.App) *cobra.Command {
	return command.Parent(&cobra.Command{
		Use:     "cluster",
		Aliases: []string{"clusters"},
		Short:   "Create, list, describe and delete tenant clusters",
		Example: `  sluice cluster create dev --wait
  sluice cluster kubeconfig dev > dev.kubeconfig`,
	}, newClusterCreate(a), newClusterList(a), newClusterDescribe(a), newClusterKubeconfig(a), newClusterDelete(a), newClusterRender(a))
}

func newClusterList(a *command.App) *cobra.Command {
	return inventory[ops.Cluster]{
		kinds:  "clusters",
		list:   (*ops.Service).Clusters,
		header: []string{"NAMESPACE", "NAME", "ISOLATION", "COMPONENTS", "PROVISIONER", "STATE", "AGE", "MESSAGE"},
		row: func(c ops.Cluster) []any {
			return []any{c.Namespace, c.Name, c.IsolationProfile, c.ComponentProfile, cmp.Or(c.Provisioner, "-"), standing(c.Standing), command.Age(c.CreatedAt), c.Message}
		},
	}.command(a, &cobra.Command{Use: "list", Short: "List tenant clusters", Example: "  sluice cluster list -A"})
}

func newApps(a *command.App) *cobra.Command {
	list := inventory[ops.App]{
		kinds:  "apps",
		list:   (*ops.Service).Apps,
		header: []string{"NAMESPACE", "KIND", "NAME", "PLACEMENT", "VERSION", "STATE", "AGE", "MESSAGE"},
		row: func(app ops.App) []any {
			return []any{app.Namespace, app.Kind, app.Name, cmp.Or(app.Placement, "-"), cmp.Or(app.Version, "-"), standing(app.Standing), command.Age(app.CreatedAt), app.Message}
		},
	}.command(a, &cobra.Command{Use: "list", Short: "List the apps of every kind that you may see", Example: "  sluice app list -A"})
	return command.Parent(&cobra.Command{Use: "app", Aliases: []string{"apps"}, Short: "List apps and where they run", Example: "  sluice app list"}, list)
}

// inventory is a kind of thing that is listed by namespace.
type inventory[T any] struct {
	kinds string
	list  func(*ops.Service, context.Context, string) (access.List[T], error)
	// header and row start with the namespace.
	header []string
	row    func(T) []any
}

func (l inventory[T]) command(a *command.App, cmd *cobra.Command) *cobra.Command {
	scope, printer := command.NewScope(a, cmd), command.NewPrinter(a, cmd)
	cmd.Args, cmd.ValidArgsFunction = command.Needs(), cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		kube, err := scope.Client(nil)
		if err != nil {
			return err
		}
		list, err := l.list(ops.New(kube), cmd.Context(), scope.Query.Namespace)
		if err != nil {
			return err
		}
		return printer.Print(list, func() { command.ShowRows(scope, l.kinds, list.Items, l.header, l.row) })
	}
	return cmd
}

// connectTo returns the service, and a cluster's name in the chosen namespace.
func connectTo(a *command.App, name string) (*ops.Service, types.NamespacedName, error) {
	kube, namespace, err := a.Client()
	return ops.New(kube), types.NamespacedName{Namespace: namespace, Name: name}, err
}

func standing(s ops.Standing) terminal.Text {
	switch s.State {
	case ops.StandingReady:
		return terminal.Good.Of(s.State)
	case ops.StandingStalled:
		return terminal.Bad.Of(s.State)
	}
	return terminal.Caution.Of(s.State)
}

// aboutCluster makes a command take the name of a cluster that exists.
func aboutCluster(a *command.App, cmd *cobra.Command) *cobra.Command {
	cmd.Args = command.Needs("NAME")
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		*a.Flags.Timeout = command.CompletionTimeout.String()
		var names []string
		if kube, namespace, err := a.Client(); err == nil && len(args) == 0 {
			clusters, _ := ops.New(kube).Clusters(cmd.Context(), namespace) // A shell has no place to show an error.
			for _, cluster := range clusters.Items {
				names = append(names, cluster.Name)
			}
		}
		return command.Completions(names, prefix)
	}
	return cmd
}

func newClusterDescribe(a *command.App) *cobra.Command {
	cmd := aboutCluster(a, &cobra.Command{Use: "describe NAME", Short: "Show a cluster's guarantees and its add-ons", Example: "  sluice cluster describe dev"})
	printer := command.NewPrinter(a, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		service, name, err := connectTo(a, args[0])
		if err != nil {
			return err
		}
		cluster, err := service.Cluster(cmd.Context(), name)
		if err != nil {
			return err
		}
		return printer.Print(cluster, func() { printCluster(a.Out, cluster) })
	}
	return cmd
}

func printCluster(out *terminal.Stream, c ops.Cluster) {
	out.Printf("Cluster %s in namespace %s: %s\n", terminal.Strong.Of(c.Name), c.Namespace, standing(c.Standing))
	if c.State != ops.StandingReady {
		out.Paragraph("  ", c.Message)
	}
	kubeconfig := "-"
	if c.ViewerSecret != "" {
		kubeconfig = "withheld; a read-only one is in Secret " + c.ViewerSecret
	} else if c.ManagedDataplane {
		kubeconfig = "withheld"
	} else if c.KubeconfigSecret != "" {
		kubeconfig = "Secret " + c.KubeconfigSecret
	}
	facts := &terminal.Table{}
	facts.Row("Isolation profile", c.IsolationProfile)
	facts.Row("Component profile", c.ComponentProfile)
	facts.Row("Provisioner", cmp.Or(c.Provisioner, "-"))
	facts.Row("API server", cmp.Or(strings.TrimSpace(c.Endpoint+" "+c.Version), "-"))
	facts.Row("Pod Security", cmp.Or(c.PodSecurity, "not enforced"))
	facts.Row("Kubeconfig", kubeconfig)
	out.Printf("\n")
	out.Table(facts)

	if len(c.Limitations) > 0 {
		out.Printf("\n%s\n", terminal.Strong.Of("Limitations"))
	}
	for _, limitation := range c.Limitations {
		out.Paragraph("- ", limitation)
	}
	if len(c.Components) > 0 {
		table := terminal.NewTable("COMPONENT", "VERSION", "STATE", "MESSAGE")
		for _, component := range c.Components {
			table.Row(component.Name, cmp.Or(component.Version, "-"), cmp.Or(component.State, "-"), component.Message)
		}
		out.Printf("\n")
		out.Table(table)
	}
}

func newClusterKubeconfig(a *command.App) *cobra.Command {
	var readOnly bool
	cmd := aboutCluster(a, &cobra.Command{
		Use:     "kubeconfig NAME",
		Short:   "Print a cluster's admin kubeconfig, or a sandbox's read-only one",
		Example: "  sluice cluster kubeconfig dev > dev.kubeconfig\n  sluice cluster kubeconfig notebooks --read-only > notebooks.kubeconfig",
		RunE: func(cmd *cobra.Command, args []string) error {
			service, name, err := connectTo(a, args[0])
			if err != nil {
				return err
			}
			read := service.Kubeconfig
			if readOnly {
				read = service.ViewerKubeconfig
			}
			kubeconfig, err := read(cmd.Context(), name)
			if err == nil {
				_, err = a.Out.Write(kubeconfig)
			}
			return err
		},
	})
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "print the kubeconfig that reads a sandbox's pods, logs and events, for a day or more")
	return cmd
}
