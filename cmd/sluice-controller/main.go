// Command sluice-controller runs Sluice's controllers, in a cluster or beside one.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/remote/outbound"
	"github.com/sluice-cd/sluice/internal/server"
	"github.com/sluice-cd/sluice/internal/server/install"
	"github.com/sluice-cd/sluice/internal/server/wiring"
)

func main() {
	stderr, flush := render.MuteKustomize()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand(stderr).ExecuteContext(ctx)
	stop()
	flush()
	if err != nil {
		os.Exit(2)
	}
}

func newCommand(stderr io.Writer) *cobra.Command {
	var (
		options   server.Options
		address   string
		level     string
		loading   = clientcmd.NewDefaultClientConfigLoadingRules()
		overrides clientcmd.ConfigOverrides
	)
	command := &cobra.Command{
		Use:   "sluice-controller",
		Short: "Run Sluice's controllers, in a cluster or beside one",
		Long: `Run Sluice's controllers, in a cluster or beside one.

In a cluster that lacks Sluice's CRDs, it installs them first, with the
admission policies, roles and policy namespaces that go with them.`,
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if options.Controller.Log, err = newLogger(stderr, level); err != nil {
				return err
			}
			if err := options.Validate(address != ""); err != nil {
				return err
			}
			if err := errors.Join(outbound.SettleEnvironment(), limitMemory()); err != nil {
				return err
			}
			config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, &overrides).ClientConfig()
			if err != nil {
				return fmt.Errorf("finding a cluster (give --kubeconfig): %w", err)
			}
			if err := ensureInstalled(command.Context(), config, options.Controller.PolicyNamespaces, options.Controller.Log); err != nil {
				return err
			}
			if address != "" {
				if options.Listener, err = net.Listen("tcp", address); err != nil {
					return fmt.Errorf("--listen: %w", err)
				}
			}
			go wiring.PaceCollector(command.Context())
			return server.Run(command.Context(), config, options)
		},
	}
	command.SetErr(stderr)
	flags := command.Flags()
	flags.StringVar(&loading.ExplicitPath, "kubeconfig", "", "kubeconfig file; the default is $KUBECONFIG, ~/.kube/config or the pod's own account")
	flags.StringVar(&overrides.CurrentContext, "context", "", "kubeconfig context")
	flags.StringVar(&level, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&address, "listen", "", "serve the UI, the API, probes and metrics at this `ADDRESS`, such as :8080; the default is not to")
	options.AddFlags(flags)
	return command
}

// newLogger sends this program's log and its libraries' to stderr, as JSON.
func newLogger(stderr io.Writer, level string) (logr.Logger, error) {
	var threshold slog.Level
	if err := threshold.UnmarshalText([]byte(level)); err != nil {
		return logr.Logger{}, fmt.Errorf("--log-level %q is not debug, info, warn or error", level)
	}
	logger := logr.FromSlogHandler(slog.NewJSONHandler(stderr, &slog.HandlerOptions{Level: threshold}))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	return logger, nil
}

func ensureInstalled(ctx context.Context, config *rest.Config, policyNamespaces []string, logger logr.Logger) error {
	c, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	if present, err := install.Present(c); err != nil {
		return fmt.Errorf("reaching %s: %w", config.Host, err)
	} else if present {
		return nil
	}
	logger.Info("Installing Sluice's CRDs, admission policies and roles")
	if err := install.Base(ctx, c); err != nil {
		return fmt.Errorf("the cluster lacks Sluice's CRDs, and they could not be installed: %w", err)
	}
	return install.PolicyNamespaces(ctx, c, policyNamespaces)
}
