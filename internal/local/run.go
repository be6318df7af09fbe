// Package local is sluice-local: a Kubernetes control plane, optional simulated
// nodes and Sluice's controllers in one process, with their state in one folder.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-cd/sluice/internal/cli/terminal"
	"github.com/sluice-cd/sluice/internal/local/controlplane"
	"github.com/sluice-cd/sluice/internal/local/datadir"
	"github.com/sluice-cd/sluice/internal/local/logfile"
	"github.com/sluice-cd/sluice/internal/local/simulation"
	"github.com/sluice-cd/sluice/internal/server/signon"
	"github.com/sluice-cd/sluice/internal/server/wiring"
)

const demoNodes = 3

// Options say what Run starts.
type Options struct {
	// DataDir holds all state. Empty means datadir.Default.
	DataDir string
	// SimulateNodes is the number of simulated nodes.
	SimulateNodes int
	// Demo promotes a release through a demo Pipeline. It implies simulated nodes.
	Demo bool
	// ControlPlaneOnly leaves out Sluice's controllers.
	ControlPlaneOnly bool
	// UnsafeNoFsync makes writes fast, and a power cut fatal to the data.
	UnsafeNoFsync bool
	// Controller holds the settings of [Options.AddControllerFlags].
	Controller wiring.Options
	SignOn     signon.Flags
	// Port is that of Sluice's HTTP server on 127.0.0.1. Zero means the last start's, or else any that is free.
	Port uint16
	// Out receives the few lines that are meant for a person.
	Out io.Writer
}

// Run serves until ctx ends, which is not an error, or until a part fails. It may
// be called once, and the process should exit when it returns. It takes standard
// error for the log file, so its error should be printed to logfile.Terminal.
func Run(ctx context.Context, o Options) (err error) {
	if o.SimulateNodes < 0 || o.SimulateNodes > simulation.MaxNodes {
		return fmt.Errorf("--simulate-nodes must be from 0 to %d, not %d", simulation.MaxNodes, o.SimulateNodes)
	}
	if err := o.SignOn.Validate(cmp.Or(o.Controller.ExternalURL, "http://127.0.0.1"), true); err != nil {
		return err
	}
	if o.Demo && o.SimulateNodes == 0 {
		o.SimulateNodes = demoNodes
	}
	dir, err := datadir.Open(o.DataDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	closeLog, err := logfile.Redirect(dir.Path(datadir.LogFile))
	if err != nil {
		return err
	}
	defer closeLog()

	o.say("Starting Kubernetes %s in %s", controlplane.Version(), dir.Path())
	if err := serve(ctx, dir, o); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w (the log is %s)", err, dir.Path(datadir.LogFile))
	}
	o.say("Stopped. The state is kept in %s", dir.Path())
	return nil
}

func serve(ctx context.Context, dir *datadir.Dir, o Options) error {
	plane, err := controlplane.Start(ctx, controlplane.Options{Dir: dir.Path(), UnsafeNoFsync: o.UnsafeNoFsync})
	if err != nil {
		return err
	}
	defer plane.Stop()
	// The control plane's clients end before it does.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	admin := plane.Config()

	if err := simulation.Start(ctx, admin, o.SimulateNodes); err != nil {
		return fmt.Errorf("simulate nodes: %w", err)
	}
	if o.SimulateNodes > 0 {
		o.say("Nodes are simulated (%d): pods are scheduled and become ready, but no container runs", o.SimulateNodes)
	}

	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return plane.Wait(ctx) })
	announce := func(url string) error {
		if err := dir.Publish(plane.Kubeconfig(), url); err != nil {
			return err
		}
		o.say("Ready at %s. Press Ctrl-C to stop.\n  export KUBECONFIG=%s", admin.Host, terminal.ShellWord(dir.Path(datadir.KubeconfigFile)))
		return nil
	}
	tasks.Go(func() error {
		if o.ControlPlaneOnly {
			return announce("")
		}
		return runSluice(ctx, admin, dir, o, announce)
	})
	return tasks.Wait()
}

// say prints a line for the person at the terminal.
func (o Options) say(format string, args ...any) {
	_, _ = fmt.Fprintf(o.Out, format+"\n", args...)
}
