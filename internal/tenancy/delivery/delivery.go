// Package delivery installs, upgrades and removes Helm charts: as Flux
// HelmReleases where Flux is installed, and otherwise by rendering them and
// applying the objects.
//
// All that a later call needs is in the release's status, which is changed in
// memory. No call waits for a rollout; a watch wakes the caller instead. Calls
// for different releases may run side by side.
package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/applier"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/render"
	"github.com/sluice-cd/sluice/internal/tenancy"
	"github.com/sluice-cd/sluice/internal/version"
)

const (
	maxMessage = 2048
	// retried is added to the subject of an apply whose failed hook has been deleted.
	retried = "/retried"
)

// Deliverer holds what all deliveries share.
type Deliverer struct {
	// Objects reads the management cluster from a cache.
	Objects  client.Reader
	Clusters *kube.Clusters
	Charts   *fetch.Cache
}

// Driver is what a delivery needs from the controller that runs it.
type Driver interface {
	// Checkpoint stores the status now, ahead of objects that must not be forgotten.
	Checkpoint(ctx context.Context) error
	// Wake asks for another call.
	Wake()
}

// Install brings a release one step nearer to Ready in a cluster. After an error
// the status says what it was, and the caller must try again by itself.
func (d *Deliverer) Install(ctx context.Context, release tenancy.Release, into *kube.Cluster, status *v1alpha1.Installation, driver Driver) error {
	err := d.install(ctx, release, into, status, driver)
	if err != nil {
		report(status, v1alpha1.ChartFailed, err.Error())
	}
	return err
}

func (d *Deliverer) install(ctx context.Context, release tenancy.Release, into *kube.Cluster, status *v1alpha1.Installation, driver Driver) (err error) {
	if tenancy.Builtin(release.Chart) {
		// So that upgrading Sluice upgrades the release.
		release.Version = version.Get().Version
	}
	if len(status.Inventory) == 0 {
		if status.Delivery, err = d.choose(ctx, release); err == nil && status.Delivery == v1alpha1.InstallerFlux {
			err = claimName(ctx, release, into)
		}
		if err != nil {
			return err
		}
	}
	if status.Delivery == v1alpha1.InstallerFlux {
		release = release.ByFlux()
	}
	home := d.home(into, status)
	if status.Digest == release.Digest() {
		if err := judge(ctx, release.Owner, home, status, driver); !errors.Is(err, errMissing) {
			return err
		}
	}
	err = d.apply(ctx, release, home, status, driver)
	waiting, waits := errors.AsType[*applier.Waiting](err)
	failure, failed := errors.AsType[*applier.HookError](err)
	switch {
	case waits:
		report(status, v1alpha1.ChartInstalling, waiting.Message)
		return nil
	case failed:
		return awaitRemoval(ctx, release.Owner, home, failure, status, driver)
	case err != nil:
		return err
	}
	status.Digest, status.Version = release.Digest(), release.Version
	// The watches are for what was applied before.
	d.Clusters.Forget(release.Owner)
	return judge(ctx, release.Owner, home, status, driver)
}

func (d *Deliverer) choose(ctx context.Context, release tenancy.Release) (v1alpha1.Installer, error) {
	flux := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	err := d.Objects.Get(ctx, client.ObjectKey{Name: "helmreleases.helm.toolkit.fluxcd.io"}, flux)
	if err == nil && release.FluxObjects() != nil {
		return v1alpha1.InstallerFlux, nil
	}
	return v1alpha1.InstallerSluice, client.IgnoreNotFound(err)
}

// home returns the cluster that holds a release's inventory.
func (d *Deliverer) home(into *kube.Cluster, status *v1alpha1.Installation) *kube.Cluster {
	if status.Delivery == v1alpha1.InstallerFlux {
		return d.Clusters.AsController()
	}
	return into
}

func (d *Deliverer) apply(ctx context.Context, release tenancy.Release, home *kube.Cluster, status *v1alpha1.Installation, driver Driver) error {
	if status.Apply != nil && status.Apply.Done {
		// The same release is applied again when one of its workloads has gone.
		status.Apply.Subject = ""
	}
	keep := func(record applier.Record) {
		status.Inventory, status.Apply, status.Hooks = record.Inventory, record.Apply, record.Hooks
	}
	request := applier.Request{
		Cluster: home, Owner: release.Owner, Subject: release.Digest(), Last: status.Apply,
		Retry: status.Apply != nil && status.Apply.Subject == release.Digest()+retried,
		Prune: true, KeepFailed: true, Clock: clock.RealClock{}, Wake: driver.Wake,
		Render: func(ctx context.Context, revision int, lookup render.Lookup) ([]*unstructured.Unstructured, error) {
			if status.Delivery == v1alpha1.InstallerSluice {
				return d.render(ctx, release, home, revision, lookup)
			}
			if objects := release.FluxObjects(); objects != nil {
				return objects, nil
			}
			return nil, fmt.Errorf("the release was installed by Flux, which cannot fetch %s", release.Chart)
		},
		Admit: func(live []*unstructured.Unstructured) error { return claimObjects(release, live, status) },
		Checkpoint: func(ctx context.Context, record applier.Record) error {
			keep(record)
			status.Digest = ""
			// A failure or a wait stays in sight while it is tried again, so that retries write nothing.
			if status.State != v1alpha1.ChartFailed && status.State != v1alpha1.ChartInstalling {
				report(status, v1alpha1.ChartInstalling, "applying "+release.Chart+" "+release.Version)
			}
			return driver.Checkpoint(ctx)
		},
	}
	record, err := request.Run(ctx, applier.Record{Inventory: status.Inventory, Apply: status.Apply, Hooks: status.Hooks})
	keep(record)
	return err
}

// awaitRemoval reports a failed hook for as long as it exists, and then has the release applied again.
func awaitRemoval(ctx context.Context, owner string, home *kube.Cluster, failure *applier.HookError, status *v1alpha1.Installation, driver Driver) error {
	live, err := home.ObserveOne(ctx, owner, kube.Ref(failure.Hook.ObjectReference), driver.Wake)
	if err != nil {
		return err
	}
	if live == nil {
		status.Apply.Subject += retried
		driver.Wake()
	}
	report(status, v1alpha1.ChartFailed, failure.Error()+"; delete it to try again")
	return nil
}

// Remove uninstalls a release, and empties its status once it has gone.
func (d *Deliverer) Remove(ctx context.Context, owner string, from *kube.Cluster, status *v1alpha1.Installation, driver Driver) (gone bool, err error) {
	if len(status.Inventory) > 0 {
		home := d.home(from, status)
		status.Digest, status.Apply, status.Hooks = "", nil, nil
		if _, err := home.Prune(ctx, owner, applier.Refs(status.Inventory), nil); err != nil {
			report(status, v1alpha1.ChartRemoving, err.Error())
			return false, err
		}
		// Flux holds a HelmRelease until it has uninstalled the chart.
		for _, ref := range helmReleases(status) {
			if live, err := home.ObserveOne(ctx, owner, ref, driver.Wake); err != nil || live != nil {
				report(status, v1alpha1.ChartRemoving, "Flux is uninstalling "+ref.String())
				return false, err
			}
		}
	}
	d.Clusters.Forget(owner)
	*status = v1alpha1.Installation{}
	return true, nil
}

// Abandon gives up a release without reaching its cluster. Flux lets go of a
// suspended HelmRelease without uninstalling it.
func (d *Deliverer) Abandon(ctx context.Context, owner string, status *v1alpha1.Installation) error {
	if status.Delivery == v1alpha1.InstallerFlux {
		management := d.Clusters.AsController()
		for _, ref := range helmReleases(status) {
			if err := management.Patch(ctx, ref, []byte(`{"spec": {"suspend": true}}`)); err != nil {
				return err
			}
		}
		if _, err := management.Prune(ctx, owner, applier.Refs(status.Inventory), nil); err != nil {
			return err
		}
	}
	d.Clusters.Forget(owner)
	*status = v1alpha1.Installation{}
	return nil
}

func helmReleases(status *v1alpha1.Installation) []kube.Ref {
	return slices.DeleteFunc(applier.Refs(status.Inventory), func(ref kube.Ref) bool { return !isHelmRelease(ref) })
}

func report(status *v1alpha1.Installation, state v1alpha1.InstallState, message string) {
	status.State, status.Message = state, condition.Clip(message, maxMessage)
}
