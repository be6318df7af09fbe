// Package server runs Sluice beside a cluster: its controllers and its HTTP port.
package server

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/sluice-cd/sluice/internal/server/certificate"
	"github.com/sluice-cd/sluice/internal/server/ratelimit"
	"github.com/sluice-cd/sluice/internal/server/signon"
	"github.com/sluice-cd/sluice/internal/server/web"
	"github.com/sluice-cd/sluice/internal/server/wiring"
)

// Options configure [Run].
type Options struct {
	Controller wiring.Options
	// Listener is the HTTP port. With none, nothing is served.
	Listener net.Listener
	TLS      certificate.Source
	// RateLimit is the requests a second that one caller may keep up. Zero means the default.
	RateLimit int
	// Link, if set, is called once, before the controllers start, with the path of a
	// one-time link that signs in with Run's own credentials. The Listener must be on loopback.
	Link func(path string)
	// SessionFile, if set, keeps those who came by the link signed in over a restart.
	SessionFile string
	// SignOn lets the port take the ID tokens of OpenID issuers.
	SignOn signon.Flags
}

// AddFlags binds the options to a program's flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Controller.AddFlags(flags)
	addTLSFlags(flags, &o.TLS)
	o.SignOn.AddFlags(flags)
	flags.IntVar(&o.RateLimit, "rate-limit", ratelimit.Default, "HTTP `REQUESTS` a second that one caller may keep up; ten times as many may come at once")
}

// Validate says which of the flags cannot work. listening tells whether there will be a Listener.
func (o *Options) Validate(listening bool) error {
	if o.RateLimit < 1 {
		return fmt.Errorf("--rate-limit must be 1 or more, not %d", o.RateLimit)
	}
	return cmp.Or(o.TLS.Validate(listening), o.SignOn.Validate(o.Controller.ExternalURL, listening))
}

// Run serves until the context ends or a part fails.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	var shared atomic.Pointer[wiring.Shared]
	options.Controller.Share = func(s wiring.Shared) { shared.Store(&s) }
	options.Controller.Metrics = metrics.Registry

	tasks, ctx := errgroup.WithContext(ctx)
	if options.Listener != nil {
		handler, err := options.routes(ctx, config, &shared)
		if err != nil {
			return err
		}
		tlsConfig, err := options.startTLS(ctx, config, tasks)
		if err != nil {
			return err
		}
		tasks.Go(func() error { return web.Serve(ctx, options.Listener, handler, tlsConfig, options.Controller.Log) })
	}
	tasks.Go(func() error { return wiring.Run(ctx, config, options.Controller) })
	return tasks.Wait()
}

func (o *Options) routes(ctx context.Context, config *rest.Config, shared *atomic.Pointer[wiring.Shared]) (http.Handler, error) {
	settings := web.Options{Tokens: true, Links: o.Link != nil, SessionFile: o.SessionFile, ExternalURL: o.Controller.ExternalURL, RateLimit: o.RateLimit, Log: o.Controller.Log}
	if err := addSignOn(ctx, o.SignOn, config, &settings); err != nil {
		return nil, err
	}
	site, err := web.New(config, settings)
	if err != nil {
		return nil, err
	}
	if o.Link != nil {
		path, err := site.Link(ctx)
		if err != nil {
			return nil, fmt.Errorf("making a link to the UI: %w", err)
		}
		o.Link(path)
	}

	ok := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	whenReady := func(handler func(wiring.Shared) http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if s := shared.Load(); s != nil {
				handler(*s).ServeHTTP(w, r)
			} else {
				http.Error(w, "the caches are not filled yet", http.StatusServiceUnavailable)
			}
		}
	}
	forges, registries := ratelimit.New(o.RateLimit), ratelimit.New(o.RateLimit)
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", ok)
	mux.Handle("GET /readyz", whenReady(func(wiring.Shared) http.Handler { return ok }))
	mux.Handle("POST /webhook/scm", whenReady(func(s wiring.Shared) http.Handler { return webhook{s, forges} }))
	mux.Handle("POST /webhook/registry", whenReady(func(s wiring.Shared) http.Handler { return registryWebhook{s, registries} }))
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics.Registry, promhttp.HandlerOpts{}))
	mux.Handle("/", site)
	return mux, nil
}
