package tenancy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/cli/command"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/tenancy/ops"
)

// clusterWait is the flags --wait and --timeout.
type clusterWait struct {
	app     *command.App
	on      bool
	timeout time.Duration
}

func newClusterWait(a *command.App, cmd *cobra.Command, until string) *clusterWait {
	w := &clusterWait{app: a}
	cmd.Flags().BoolVar(&w.on, "wait", false, "wait until the cluster "+until)
	cmd.Flags().DurationVar(&w.timeout, "timeout", 0, "stop waiting after this `DURATION`, such as 10m (default: never)")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("timeout") && (!w.on || w.timeout < 0) {
			return command.Usagef("--timeout needs --wait, and may not be negative")
		}
		return nil
	}
	return w
}

// follow shows each new message until done.
func (w *clusterWait) follow(ctx context.Context, service *ops.Service, cluster ops.Cluster, done func(ops.Cluster) bool) (ops.Cluster, error) {
	if w.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, w.timeout, fmt.Errorf("not done after %s", w.timeout))
		defer cancel()
	}
	said := cluster.Message
	return service.AwaitCluster(ctx, cluster, func(now ops.Cluster) bool {
		if now.Message != said && now.Reason != "" {
			said = now.Message
			w.app.Log.Printf("%s: %s\n", standing(now.Standing), now.Message)
		}
		return done(now)
	})
}

// clusterFlags is a cluster's spec as the command line gives it.
type clusterFlags struct {
	spec               v1alpha1.KubernetesSpec
	secret             string
	nodeGroups, egress []string
}

func newClusterCreate(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a tenant cluster from two presets",
		Long: `Create a tenant cluster from two presets.

With --wait, the exit status is 1 if the cluster stalls: someone then has to
change something, and the message says what.`,
		Example: `  sluice cluster create dev --wait
  sluice cluster create notebooks --isolation-profile sandbox --component-profile gpu \
    --node-group workers=0:4 --egress postgres:5432`,
		Args:              command.Needs("NAME"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var f clusterFlags
	flags := cmd.Flags()
	flags.StringVar(&f.spec.IsolationProfile, "isolation-profile", v1alpha1.DefaultIsolationProfile, "trust the cluster as this `PROFILE` says; it cannot be changed later")
	flags.StringVar(&f.spec.ComponentProfile, "component-profile", v1alpha1.DefaultComponentProfile, "install what this `PROFILE` says")
	flags.StringVar((*string)(&f.spec.Version), "version", "", "run this `VERSION` of Kubernetes (default: the component profile's)")
	flags.StringVar((*string)(&f.spec.Provisioner), "provisioner", "", "make it with this `PROVISIONER`: kamaji, existing or local (default: the controller's)")
	flags.StringVar(&f.secret, "kubeconfig-secret", "", "adopt the cluster whose kubeconfig is in this `SECRET`; implies --provisioner existing")
	flags.StringArrayVar(&f.nodeGroups, "node-group", nil, "bound a node group, as `NAME=MIN:MAX`; repeat for more")
	flags.StringArrayVar(&f.egress, "egress", nil, "let the nodes reach this `SERVICE:PORT` of the namespace; repeat for more")
	wait, printer := newClusterWait(a, cmd, "is ready or stalls"), command.NewPrinter(a, cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := f.parse(); err != nil {
			return err
		}
		service, name, err := connectTo(a, args[0])
		if err != nil {
			return err
		}
		cluster, err := service.CreateCluster(cmd.Context(), name, f.spec)
		if err != nil {
			return err
		}
		a.Log.Printf("Created cluster %s in namespace %s.\n", name.Name, name.Namespace)
		if wait.on {
			cluster, err = wait.follow(cmd.Context(), service, cluster, func(c ops.Cluster) bool { return c.State != ops.StandingPending && c.State != ops.StandingDeleting })
		}
		if err == nil {
			err = printer.Print(cluster, func() { a.Out.Printf("%s\n", cluster.Name) })
		}
		if err == nil && cluster.State == ops.StandingStalled {
			return command.ErrNegative
		}
		return err
	}
	return cmd
}

func (f *clusterFlags) parse() error {
	number := func(text string) (*int32, error) {
		n, err := strconv.ParseInt(text, 10, 32)
		return new(int32(n)), err
	}
	if f.secret != "" {
		f.spec.KubeconfigSecretRef = &v1alpha1.KubeconfigReference{LocalReference: v1alpha1.LocalReference{Name: f.secret}}
		f.spec.Provisioner = cmp.Or(f.spec.Provisioner, v1alpha1.ProvisionerExisting)
	}
	f.spec.NodeGroups = map[string]v1alpha1.Replicas{}
	for _, group := range f.nodeGroups {
		name, bounds, _ := strings.Cut(group, "=")
		lowText, highText, _ := strings.Cut(bounds, ":")
		low, lowErr := number(lowText)
		high, highErr := number(highText)
		if name == "" || lowErr != nil || highErr != nil {
			return command.Usagef("--node-group %q is not NAME=MIN:MAX", group)
		}
		f.spec.NodeGroups[name] = v1alpha1.Replicas{MinReplicas: low, MaxReplicas: high}
	}
	for _, egress := range f.egress {
		service, portText, _ := strings.Cut(egress, ":")
		port, err := number(portText)
		if err != nil {
			return command.Usagef("--egress %q is not SERVICE:PORT", egress)
		}
		f.spec.Egress = append(f.spec.Egress, v1alpha1.Egress{Service: service, Port: *port})
	}
	return nil
}

func newClusterDelete(a *command.App) *cobra.Command {
	cmd := aboutCluster(a, &cobra.Command{
		Use:   "delete NAME",
		Short: "Delete a cluster, after removing what was placed on it",
		Long: `Delete a cluster, after removing what was placed on it.

If its API server is down, a deadline ends the wait, and an Event says what was
abandoned. An adopted cluster itself keeps running.`,
		Example: "  sluice cluster delete dev --wait",
	})
	wait := newClusterWait(a, cmd, "has gone")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		service, name, err := connectTo(a, args[0])
		if err != nil {
			return err
		}
		cluster, err := service.DeleteCluster(cmd.Context(), name)
		if err != nil {
			return err
		}
		if !wait.on {
			a.Out.Printf("Cluster %s is being deleted.\n", name.Name)
			return nil
		}
		if _, err := wait.follow(cmd.Context(), service, cluster, func(ops.Cluster) bool { return false }); !errors.Is(err, access.ErrDeleted) {
			return err
		}
		a.Out.Printf("Cluster %s is deleted.\n", name.Name)
		return nil
	}
	return cmd
}
