package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/cli/command"
)

const localProgram = "sluice-local"

var errNoLocal = errors.New(localProgram + ` is neither beside this program nor on PATH
It holds a Kubernetes control plane, so it comes as a program of its own. A release
archive has both. In a checkout, run 'go install ./cmd/sluice-local' or 'make build'.`)

func newUp(*command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run Sluice and a Kubernetes control plane on this machine",
		Long: `Run Sluice and a Kubernetes control plane on this machine, until Ctrl-C.

This becomes the program sluice-local, found beside sluice or on PATH, and hands
it every flag. It listens on loopback only, keeps its state between runs, and
prints the KUBECONFIG to use.`,
		Example: `  # Watch a release cross three environments
  sluice up --demo

  # Promote your own repositories, with simulated nodes to roll out on
  sluice up --data-dir ./state --simulate-nodes 3`,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
				return cmd.Help()
			}
			path, err := findLocal()
			if err != nil {
				return err
			}
			// Replacing this process leaves signals and the exit status to sluice-local.
			err = syscall.Exec(path, append([]string{path}, args...), os.Environ())
			return fmt.Errorf("starting %s: %w", path, err)
		},
	}
	// These are for help and completion. sluice-local reads them.
	flags := cmd.Flags()
	flags.Bool("demo", false, "promote a release through a demo Pipeline on simulated nodes, and leave another waiting for approval")
	flags.String("data-dir", "", "keep all state in `DIR` (default $XDG_DATA_HOME/sluice or ~/.local/share/sluice)")
	flags.Int("simulate-nodes", 0, "simulate `N` nodes, on which pods become ready and no container runs")
	flags.Bool("control-plane-only", false, "run Kubernetes without Sluice's controllers")
	flags.StringSlice("policy-namespaces", []string{v1alpha1.DefaultPolicyNamespace}, "apply the gates of these `NAMESPACES` to every Pipeline")
	flags.StringSlice("allow-remote-sources", nil, "let rendering fetch bases and charts from these `HOSTS`")
	flags.String("default-provisioner", string(v1alpha1.ProvisionerLocal), "make the tenant clusters that name none with this `PROVISIONER`: kamaji, existing or local")
	flags.Duration("cluster-deletion-timeout", 90*time.Second, "when a tenant cluster is deleted, wait this `DURATION` for what was placed on it to go")
	flags.Uint16("port", 0, "serve the UI and the API on this `PORT` of 127.0.0.1 (default: the same as last time)")
	flags.String("external-url", "", "the `URL` at which people reach the UI (default: that port's)")
	flags.String("sign-on-config", "", "trust the OpenID issuers in this YAML `FILE`")
	flags.String("sign-on-secret-file", "", "`FILE` with the client secret by which the UI signs people in")
	cmd.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		// It makes a cluster, so it takes none of the flags that choose one.
		cmd.InheritedFlags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
		cmd.Parent().HelpFunc()(cmd, args)
	})
	return cmd
}

// findLocal prefers the program that was installed together with this one.
func findLocal() (string, error) {
	candidates := []string{localProgram}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err == nil {
		candidates = []string{filepath.Join(filepath.Dir(self), localProgram), localProgram}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", errNoLocal
}
