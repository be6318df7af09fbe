package server

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/sluice-cd/sluice/internal/server/signon"
	"github.com/sluice-cd/sluice/internal/server/web"
	"github.com/sluice-cd/sluice/internal/server/wiring"
)

// addSignOn adds sign-on, if it is on, to the options of a site. An issuer that is away is logged.
func addSignOn(ctx context.Context, o signon.Flags, config *rest.Config, site *web.Options) error {
	settings, err := o.Settings(site.ExternalURL)
	if settings == nil {
		return err
	}
	issuers := signon.NewIssuers(*settings, clock.RealClock{}, site.Log.WithName("sign-on"))
	go issuers.Probe(ctx)
	if site.Issuers = issuers; settings.Issuer == "" {
		return nil
	}
	sessions, err := issuers.Sessions(config, signon.SessionOptions{
		SecretFile: o.SecretFile, RedirectURL: strings.TrimSuffix(site.ExternalURL, "/") + web.CallbackPath, Namespace: wiring.Namespace,
	})
	if err != nil {
		return fmt.Errorf("setting up sessions: %w", err)
	}
	site.Sessions = sessions
	return nil
}
