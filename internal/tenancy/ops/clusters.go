package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/access"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/tenancy"
)

// The states of a cluster or an app.
const (
	StandingReady    = "Ready"
	StandingDegraded = "Degraded"
	StandingPending  = "Pending"
	StandingStalled  = "Stalled"
	StandingDeleting = "Deleting"
)

// Standing is how a cluster or an app is doing. A status that describes an earlier spec counts as Pending.
type Standing struct {
	State   string `json:"state"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func standingOf(object condition.Object, deleted *metav1.Time) Standing {
	outcome := condition.Of(object)
	standing := Standing{StandingPending, outcome.Reason, outcome.Message}
	switch {
	case object.Common().ObservedGeneration != object.GetGeneration():
		standing.Reason, standing.Message = "", "waiting for the controller"
	case outcome.State == condition.Ready && (outcome.Reason == tenancy.ReasonDegraded || outcome.Reason == tenancy.ReasonComponentFailed):
		standing.State = StandingDegraded
	case outcome.State == condition.Ready:
		standing.State = StandingReady
	case outcome.State == condition.Stalled:
		standing.State = StandingStalled
	}
	if deleted != nil {
		standing.State = StandingDeleting
	}
	return standing
}

// Cluster is the view of a tenant cluster.
type Cluster struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
	CreatedAt time.Time `json:"createdAt"`
	Standing

	IsolationProfile string `json:"isolationProfile"`
	ComponentProfile string `json:"componentProfile"`
	Provisioner      string `json:"provisioner"`
	Version          string `json:"version"`
	Endpoint         string `json:"endpoint"`
	// PodSecurity is empty where no level is enforced.
	PodSecurity      string `json:"podSecurity"`
	ManagedDataplane bool   `json:"managedDataplane"`
	// KubeconfigSecret is empty until there is one, and where it is withheld.
	KubeconfigSecret string `json:"kubeconfigSecret"`
	// ViewerSecret holds a read-only kubeconfig where the other is withheld.
	ViewerSecret string             `json:"viewerSecret,omitempty"`
	Limitations  []string           `json:"limitations"`
	Components   []ClusterComponent `json:"components"`
}

// ClusterComponent is the view of an add-on.
type ClusterComponent struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	State   string `json:"state"`
	Message string `json:"message"`
}

func newCluster(k *v1alpha1.Kubernetes) Cluster {
	view := Cluster{
		Namespace: k.Namespace, Name: k.Name, UID: k.UID, CreatedAt: k.CreationTimestamp.UTC(), Standing: standingOf(k, k.DeletionTimestamp),
		IsolationProfile: k.Spec.IsolationProfile, ComponentProfile: k.Spec.ComponentProfile,
		Provisioner: string(cmp.Or(k.Status.Provisioner, k.Spec.Provisioner)), Version: k.Status.Version, Endpoint: k.Status.Endpoint,
		PodSecurity: string(k.Status.PodSecurity), ManagedDataplane: k.Status.ManagedDataplane, KubeconfigSecret: k.Status.KubeconfigSecret,
		ViewerSecret: k.Status.ViewerSecret, Limitations: append([]string{}, k.Status.Limitations...), Components: []ClusterComponent{},
	}
	for _, c := range k.Status.Components {
		view.Components = append(view.Components, ClusterComponent{c.Name, c.Version, string(c.State), c.Message})
	}
	return view
}

// Clusters lists the clusters of a namespace, or of all, in order.
func (s *Service) Clusters(ctx context.Context, namespace string) (access.List[Cluster], error) {
	var list v1alpha1.KubernetesList
	if err := s.client.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return access.List[Cluster]{}, fmt.Errorf("listing clusters: %w", err)
	}
	var views []Cluster
	for i := range list.Items {
		views = append(views, newCluster(&list.Items[i]))
	}
	slices.SortFunc(views, func(a, b Cluster) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return access.ListOf(views), nil
}

// Cluster returns one cluster. For a name that means none, [apierrors.IsNotFound] holds of the error.
func (s *Service) Cluster(ctx context.Context, name types.NamespacedName) (Cluster, error) {
	if access.PossibleName(name.Name) {
		var cluster v1alpha1.Kubernetes
		if err := s.client.Get(ctx, name, &cluster); err == nil {
			return newCluster(&cluster), nil
		} else if !apierrors.IsNotFound(err) {
			return Cluster{}, fmt.Errorf("reading cluster %s: %w", name, err)
		}
	}
	message := fmt.Sprintf("there is no cluster %q in namespace %q", name.Name, name.Namespace)
	// The hint is left out if it cannot be read.
	if others, _ := s.Clusters(ctx, name.Namespace); len(others.Items) > 0 {
		var names []string
		for _, other := range others.Items {
			names = append(names, other.Name)
		}
		message += "; its clusters are: " + access.Some(names)
	}
	return Cluster{}, &apierrors.StatusError{ErrStatus: metav1.Status{Code: http.StatusNotFound, Reason: metav1.StatusReasonNotFound, Message: message}}
}

// CreateCluster asks for a cluster.
func (s *Service) CreateCluster(ctx context.Context, name types.NamespacedName, spec v1alpha1.KubernetesSpec) (Cluster, error) {
	cluster := &v1alpha1.Kubernetes{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}, Spec: spec}
	if err := s.client.Create(ctx, cluster); err != nil {
		return Cluster{}, fmt.Errorf("creating cluster %s: %w", name, err)
	}
	return newCluster(cluster), nil
}

// DeleteCluster starts deleting a cluster, and returns it as it was.
func (s *Service) DeleteCluster(ctx context.Context, name types.NamespacedName) (Cluster, error) {
	view, err := s.Cluster(ctx, name)
	if err != nil {
		return view, err
	}
	cluster := &v1alpha1.Kubernetes{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}}
	if err := s.client.Delete(ctx, cluster, client.Preconditions{UID: &view.UID}); err != nil {
		return view, fmt.Errorf("deleting cluster %s: %w", name, err)
	}
	return view, nil
}

// Kubeconfig returns the administrator's kubeconfig of a cluster whose profile allows it.
func (s *Service) Kubeconfig(ctx context.Context, name types.NamespacedName) ([]byte, error) {
	cluster, err := s.Cluster(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case cluster.ManagedDataplane:
		return nil, access.Invalid("the kubeconfig of cluster %s is withheld by its isolationProfile, %s; place apps or Pipelines on it instead, and look at them with --read-only", name.Name, cluster.IsolationProfile)
	case cluster.KubeconfigSecret == "":
		return nil, access.Invalid("cluster %s has no kubeconfig yet: %s", name.Name, cluster.Message)
	}
	return s.readKubeconfig(ctx, name, cluster.KubeconfigSecret)
}

// ViewerKubeconfig returns the read-only kubeconfig of a cluster that withholds the administrator's.
func (s *Service) ViewerKubeconfig(ctx context.Context, name types.NamespacedName) ([]byte, error) {
	cluster, err := s.Cluster(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case cluster.KubeconfigSecret != "":
		return nil, access.Invalid("cluster %s has no read-only kubeconfig, since its administrator's is not withheld", name.Name)
	case cluster.ViewerSecret == "":
		return nil, access.Invalid("cluster %s has no read-only kubeconfig yet; see: sluice cluster describe %[1]s", name.Name)
	}
	return s.readKubeconfig(ctx, name, cluster.ViewerSecret)
}

func (s *Service) readKubeconfig(ctx context.Context, name types.NamespacedName, secretName string) ([]byte, error) {
	var secret corev1.Secret
	if err := s.client.Get(ctx, client.ObjectKey{Namespace: name.Namespace, Name: secretName}, &secret); err != nil {
		return nil, fmt.Errorf("reading the kubeconfig of cluster %s: %w", name.Name, err)
	}
	if len(secret.Data[v1alpha1.KubeconfigKey]) == 0 {
		return nil, access.Invalid("the Secret %s has no key %s", secret.Name, v1alpha1.KubeconfigKey)
	}
	return secret.Data[v1alpha1.KubeconfigKey], nil
}

// AwaitCluster shows each state of a cluster to done, until that returns true.
// It returns the last state, with [access.ErrDeleted] if the cluster has gone.
func (s *Service) AwaitCluster(ctx context.Context, cluster Cluster, done func(Cluster) bool) (Cluster, error) {
	for {
		finished, err := s.followCluster(ctx, &cluster, done)
		if finished || errors.Is(err, access.ErrDeleted) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
			return cluster, err
		}
		select {
		case <-ctx.Done():
			return cluster, fmt.Errorf("waiting for cluster %s: %w", cluster.Name, errors.Join(context.Cause(ctx), err))
		case <-time.After(access.MinPause):
		}
	}
}

// followCluster reads the cluster after each event of one watch.
func (s *Service) followCluster(ctx context.Context, last *Cluster, done func(Cluster) bool) (bool, error) {
	limit := &client.ListOptions{Raw: &metav1.ListOptions{TimeoutSeconds: new(int64(access.WatchSeconds))}}
	events, err := s.client.Watch(ctx, &v1alpha1.KubernetesList{}, limit, client.InNamespace(last.Namespace), client.MatchingFields{"metadata.name": last.Name})
	if err != nil {
		return false, err
	}
	defer events.Stop()
	for open := true; open; _, open = <-events.ResultChan() {
		var cluster v1alpha1.Kubernetes
		if err := s.client.Get(ctx, client.ObjectKey{Namespace: last.Namespace, Name: last.Name}, &cluster); client.IgnoreNotFound(err) != nil {
			return false, err
		} else if cluster.UID != last.UID {
			return false, access.ErrDeleted
		}
		if *last = newCluster(&cluster); done(*last) {
			return true, nil
		}
	}
	return false, nil
}
