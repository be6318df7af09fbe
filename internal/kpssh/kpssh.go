// Package kpssh runs Karpenter's core with the provider for SSH hosts.
//
// Karpenter keeps its scheme, its metrics and some settings in global variables,
// so a process calls [Run] once.
package kpssh

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/awslabs/operatorpkg/serrors"
	"github.com/go-logr/zapr"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	providermetrics "sigs.k8s.io/karpenter/pkg/cloudprovider/metrics"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/overlay"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/lifecycle"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/logging"

	"github.com/sluice-cd/sluice/api/karpenter/v1beta1"
	"github.com/sluice-cd/sluice/api/karpenter/v1beta1/nodeclass"
	"github.com/sluice-cd/sluice/internal/kpssh/bootstrap"
	"github.com/sluice-cd/sluice/internal/kpssh/controller/sshhost"
	"github.com/sluice-cd/sluice/internal/kpssh/controller/sshkey"
	"github.com/sluice-cd/sluice/internal/kpssh/controller/sshnodeclass"
	"github.com/sluice-cd/sluice/internal/kpssh/provider"
	"github.com/sluice-cd/sluice/internal/kube/control"
)

// Run runs the controllers until the context ends.
func Run(ctx context.Context, config *rest.Config, o *Options) error {
	ctx = o.karpenter.ToContext(ctx)
	if err := setGlobals(ctx, o); err != nil {
		return err
	}
	if o.installCRDs {
		c, err := client.New(config, client.Options{})
		if err == nil {
			err = installCRDs(ctx, c, o.karpenter.FeatureGates)
		}
		if err != nil {
			return fmt.Errorf("installing the CRDs (--install-crds=false skips this): %w", err)
		}
	}
	m, err := newManager(ctx, config, o)
	if err != nil {
		return fmt.Errorf("setting up against %s: %w", config.Host, err)
	}
	if err := addKpssh(m, o); err != nil {
		return err
	}
	if err := addKarpenter(ctx, m, o); err != nil {
		return err
	}
	return m.Start(ctx)
}

func setGlobals(ctx context.Context, o *Options) error {
	logger := serrors.NewLogger(zapr.NewLogger(logging.NewLogger(ctx, "kpssh")))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	if limit := o.karpenter.MemoryLimit; limit > 0 {
		debug.SetMemoryLimit(limit / 10 * 9)
	}
	// Pods may select a host class though no NodePool mentions it.
	karpv1.WellKnownLabels.Insert(v1beta1.LabelHostClass)
	// A launch that adopts lasts until the Node registers, so it gets as long as that does.
	lifecycle.LaunchTimeout = 15 * time.Minute
	return nodeclass.AddToScheme(scheme.Scheme)
}

func addKpssh(m manager.Manager, o *Options) error {
	secrets := bootstrap.Secrets{Store: control.NewSecrets(m.GetCache(), m.GetAPIReader()), Namespace: o.poolNamespace}
	if err := sshnodeclass.Register(m, secrets, clock.RealClock{}); err != nil {
		return err
	}
	if err := sshkey.Register(m); err != nil {
		return err
	}
	return sshhost.Register(m, metrics.Registry, sshhost.Options{
		Secrets: secrets, Clock: clock.RealClock{}, ProbeInterval: o.probeInterval, LeaveDeadline: o.leaveDeadline,
	})
}

func addKarpenter(ctx context.Context, m manager.Manager, o *Options) error {
	c, wall, overlays := m.GetClient(), clock.RealClock{}, nodeoverlay.NewInstanceTypeStore()
	plain := providermetrics.Decorate(provider.New(c, m.GetAPIReader(), wall, o.poolNamespace))
	overlaid := overlay.Decorate(plain, c, overlays)
	recorder := events.NewRecorder(m.GetEventRecorderFor("karpenter"))
	for _, controller := range controllers.NewControllers(ctx, m, wall, c, recorder, overlaid, plain, state.NewCluster(wall, c, overlaid), overlays) {
		if err := controller.Register(ctx, m); err != nil {
			return fmt.Errorf("starting Karpenter: %w", err)
		}
	}
	return nil
}
