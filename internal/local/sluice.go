package local

import (
	"context"
	"fmt"
	"net"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sluice-cd/sluice/internal/controller"
	"github.com/sluice-cd/sluice/internal/install"
	"github.com/sluice-cd/sluice/internal/local/datadir"
	"github.com/sluice-cd/sluice/internal/local/demo"
	"github.com/sluice-cd/sluice/internal/server"
	"github.com/sluice-cd/sluice/internal/store"
)

// runSluice installs or upgrades Sluice's API and runs its controllers. Once they
// are ready it calls announce with their address, and then plays the demo.
func runSluice(ctx context.Context, admin *rest.Config, dir *datadir.Dir, o Options, announce func(url string) error) error {
	logger := klog.Background().WithName("sluice")
	log.SetLogger(logger)
	kube, err := client.NewWithWatch(admin, client.Options{Scheme: store.NewScheme()})
	if err != nil {
		return err
	}
	if err := install.Base(ctx, kube); err != nil {
		return fmt.Errorf("install Sluice's API: %w", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}

	ready := make(chan struct{})
	options := server.Options{
		Listener: listener,
		Controller: controller.Options{
			CacheDir:      dir.Path("cache"),
			AllowLocalGit: true,
			AllowLoopback: true,
			Log:           logger,
			Ready:         func() { close(ready) },
		},
	}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return server.Run(ctx, admin, options) })
	tasks.Go(func() error {
		select {
		case <-ctx.Done():
			return nil
		case <-ready:
		}
		if err := announce("http://" + listener.Addr().String()); err != nil || !o.Demo {
			return err
		}
		// Sluice works without its demo, and whoever changed that may want to go on.
		if err := demo.Play(ctx, kube, dir, o.Out); err != nil && ctx.Err() == nil {
			o.say("The demo stopped: %v", err)
		}
		return nil
	})
	return tasks.Wait()
}
