package local

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"strconv"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/control"
	"github.com/sluice-cd/sluice/internal/local/children"
	"github.com/sluice-cd/sluice/internal/local/controlplane"
	"github.com/sluice-cd/sluice/internal/local/datadir"
	"github.com/sluice-cd/sluice/internal/local/demo"
	"github.com/sluice-cd/sluice/internal/server"
	"github.com/sluice-cd/sluice/internal/server/install"
)

// AddControllerFlags binds those of the controller's flags that make sense on one machine.
func (o *Options) AddControllerFlags(flags *pflag.FlagSet) {
	all := pflag.NewFlagSet("controller", pflag.ContinueOnError)
	o.Controller.Tenancy.DefaultProvisioner = v1alpha1.ProvisionerLocal
	o.Controller.AddFlags(all)
	for _, name := range []string{"policy-namespaces", "allow-remote-sources", "default-provisioner", "cluster-deletion-timeout", "external-url"} {
		flags.AddFlag(all.Lookup(name))
	}
	o.SignOn.AddFlags(flags)
	flags.Uint16Var(&o.Port, "port", 0, "serve the UI and the API on this `PORT` of 127.0.0.1 (default: the same as last time)")
}

// tenantClusters runs the provisioner local, whose clusters are like this one but for Sluice.
func tenantClusters(dir *datadir.Dir, o Options) (*children.Supervisor, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find this program, to start tenant clusters with: %w", err)
	}
	return children.NewSupervisor(dir.Path("clusters"), self, "--control-plane-only", "--exit-with-parent",
		"--simulate-nodes="+strconv.Itoa(o.SimulateNodes), "--unsafe-no-fsync="+strconv.FormatBool(o.UnsafeNoFsync)), nil
}

// listen takes the last start's port unless one is named, so that open pages and bookmarks go on working.
func listen(dir *datadir.Dir, port uint16) (net.Listener, error) {
	file, named := dir.Path("ui-port"), strconv.Itoa(int(port))
	if port == 0 {
		return controlplane.Listen(file)
	}
	if err := os.WriteFile(file, []byte(named+"\n"), 0o600); err != nil {
		return nil, err
	}
	return net.Listen("tcp", net.JoinHostPort("127.0.0.1", named))
}

// runSluice installs or upgrades Sluice's API and runs its controllers. Once they
// are ready it calls announce with their address, and then plays the demo.
func runSluice(ctx context.Context, admin *rest.Config, dir *datadir.Dir, o Options, announce func(url string) error) error {
	logger := klog.Background().WithName("sluice")
	log.SetLogger(logger)
	kube, err := client.NewWithWatch(admin, client.Options{Scheme: control.NewScheme()})
	if err != nil {
		return err
	}
	if err := install.Base(ctx, kube); err != nil {
		return fmt.Errorf("install Sluice's API: %w", err)
	}
	if err := install.PolicyNamespaces(ctx, kube, o.Controller.PolicyNamespaces); err != nil {
		return err
	}
	listener, err := listen(dir, o.Port)
	if err != nil {
		return fmt.Errorf("--port: %w", err)
	}

	tenants, err := tenantClusters(dir, o)
	if err != nil {
		return err
	}
	defer tenants.Stop()

	ready := make(chan struct{})
	address, link := "http://"+listener.Addr().String(), ""
	options := server.Options{Listener: listener, Controller: o.Controller, SessionFile: dir.Path("ui-sessions"), Link: func(path string) { link = address + path }}
	options.SignOn, options.Controller.ExternalURL = o.SignOn, cmp.Or(o.Controller.ExternalURL, address)
	options.Controller.CacheDir = dir.Path("cache")
	options.Controller.AllowLocalGit, options.Controller.AllowLoopback = true, true
	options.Controller.Tenancy.Local = tenants
	options.Controller.Log, options.Controller.Ready = logger, func() { close(ready) }
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return server.Run(ctx, admin, options) })
	tasks.Go(func() error {
		select {
		case <-ctx.Done():
			return nil
		case <-ready:
		}
		if err := announce(address); err != nil {
			return err
		}
		o.say("Open the UI. This link signs in once, as the administrator; 'sluice ui' makes another:\n  %s", link)
		if !o.Demo {
			return nil
		}
		// Sluice works without its demo, and whoever changed that may want to go on.
		if err := demo.Play(ctx, kube, dir, o.Out); err != nil && ctx.Err() == nil {
			o.say("The demo stopped: %v", err)
		}
		if ctx.Err() == nil {
			// The demo has scrolled the link out of sight.
			o.say("\nSee it all in the browser:\n  %s", link)
		}
		return nil
	})
	return tasks.Wait()
}
