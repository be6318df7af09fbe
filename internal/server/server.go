// Package server runs Sluice beside a cluster: its controllers and its HTTP port.
package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/sluice-cd/sluice/internal/controller"
)

const (
	headerTimeout   = 10 * time.Second
	shutdownTimeout = 2 * time.Second
)

// Options configure [Run].
type Options struct {
	Controller controller.Options
	// Listener is the HTTP port. With none, nothing is served.
	Listener net.Listener
}

// AddFlags binds the options to a program's flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Controller.AddFlags(flags)
}

// Run serves until the context ends or a part fails.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	var shared atomic.Pointer[controller.Shared]
	options.Controller.Share = func(s controller.Shared) { shared.Store(&s) }
	options.Controller.Metrics = metrics.Registry

	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return controller.Run(ctx, config, options.Controller) })
	if options.Listener != nil {
		tasks.Go(func() error { return serve(ctx, options.Listener, routes(&shared)) })
	}
	return tasks.Wait()
}

func routes(shared *atomic.Pointer[controller.Shared]) http.Handler {
	ok := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	whenReady := func(handler func(controller.Shared) http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if s := shared.Load(); s != nil {
				handler(*s).ServeHTTP(w, r)
			} else {
				http.Error(w, "the caches are not filled yet", http.StatusServiceUnavailable)
			}
		}
	}
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", ok)
	mux.Handle("GET /readyz", whenReady(func(controller.Shared) http.Handler { return ok }))
	mux.Handle("POST /webhook/scm", whenReady(func(s controller.Shared) http.Handler { return webhook{s} }))
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics.Registry, promhttp.HandlerOpts{}))
	return mux
}

func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() {
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		if server.Shutdown(grace) != nil {
			_ = server.Close()
		}
	})()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
