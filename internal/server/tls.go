package server

import (
	"context"
	"crypto/tls"
	"fmt"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/internal/server/certificate"
	"github.com/sluice-cd/sluice/internal/server/wiring"
)

// authorityName is that of the Secret and the ConfigMap with Sluice's own authority.
const authorityName = "sluice-ca"

func addTLSFlags(flags *pflag.FlagSet, t *certificate.Source) {
	flags.StringVar(&t.CertFile, "tls-cert-file", "", "serve HTTPS with the PEM certificate chain in this `FILE`, read again when it changes")
	flags.StringVar(&t.KeyFile, "tls-key-file", "", "`FILE` with the certificate's private key")
	flags.StringSliceVar(&t.Hosts, "tls-hosts", nil, "serve HTTPS with a certificate for these `HOSTS` that Sluice makes and renews; its authority is in the ConfigMap "+wiring.Namespace+"/"+authorityName)
}

// startTLS returns nil for plain HTTP. A certificate that cannot be had is an error
// now; later, as when only one file has been replaced, the last good one stays.
func (o *Options) startTLS(ctx context.Context, config *rest.Config, tasks *errgroup.Group) (*tls.Config, error) {
	served := &tls.Config{MinVersion: tls.VersionTLS12}
	switch {
	case o.TLS.CertFile != "":
		watcher, err := certwatcher.New(o.TLS.CertFile, o.TLS.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("reading --tls-cert-file and --tls-key-file: %w", err)
		}
		tasks.Go(func() error { return watcher.Start(ctx) })
		served.GetCertificate = watcher.GetCertificate
	case len(o.TLS.Hosts) > 0:
		c, err := client.New(config, client.Options{})
		if err != nil {
			return nil, err
		}
		keeper := &certificate.Keeper{Client: c, Authority: types.NamespacedName{Namespace: wiring.Namespace, Name: authorityName}, Hosts: o.TLS.Hosts, Clock: clock.RealClock{}}
		if err := keeper.Renew(ctx); err != nil {
			return nil, fmt.Errorf("--tls-hosts: %w", err)
		}
		tasks.Go(func() error { keeper.Run(ctx, o.Controller.Log); return nil })
		served.GetCertificate = keeper.GetCertificate
	default:
		return nil, nil
	}
	return served, nil
}
