// Package controlplane runs etcd, kube-apiserver, the scheduler and Kubernetes'
// controllers in this process, on loopback. It knows nothing of Sluice.
//
// Kubernetes keeps global state, so a process may call Start once, and should
// exit after Stop or a failed Start. Every part logs to standard error.
package controlplane

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
)

// stopTimeout is how long each part gets to stop. Whatever it was doing is safe
// to cut short, because etcd recovers from a crash.
const stopTimeout = 3 * time.Second

// Options configure a control plane.
type Options struct {
	// Dir holds the state, in etcd/, pki/ and apiserver-port. It must exist, be
	// private, and be used by no other control plane.
	Dir string
	// UnsafeNoFsync keeps etcd from waiting for the disk.
	UnsafeNoFsync bool
}

// ControlPlane is a running control plane.
type ControlPlane struct {
	admin      *rest.Config
	kubeconfig []byte
	// stored is how many bytes etcd had in use at the start.
	stored int64
	// life ends, with a cause, when a part fails.
	life context.Context
	fail context.CancelCauseFunc
	// stops has an entry for each started part, in the order of starting.
	stops []func()
}

// Start returns once the API is served and the controllers are at work. Ending
// ctx abandons the start, but has no effect on a control plane that has started.
func Start(ctx context.Context, o Options) (*ControlPlane, error) {
	p := &ControlPlane{}
	p.life, p.fail = context.WithCancelCause(context.Background())
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.life, cancel)()

	if err := p.start(ctx, o); err != nil {
		if cause := context.Cause(p.life); cause != nil {
			err = cause
		}
		p.Stop()
		return nil, err
	}
	return p, nil
}

func (p *ControlPlane) start(ctx context.Context, o Options) error {
	keys, err := openPKI(filepath.Join(o.Dir, "pki"))
	if err != nil {
		return fmt.Errorf("prepare certificates: %w", err)
	}
	etcdURL, err := p.startEtcd(ctx, o, keys)
	if err != nil {
		return fmt.Errorf("start etcd: %w", err)
	}
	listener, err := Listen(filepath.Join(o.Dir, "apiserver-port"))
	if err != nil {
		return fmt.Errorf("listen for the API server: %w", err)
	}
	if err := p.makeAdmin("https://"+listener.Addr().String(), keys); err != nil {
		return fmt.Errorf("make the kubeconfig: %w", err)
	}
	if err := p.startAPIServer(ctx, listener, etcdURL, keys); err != nil {
		return fmt.Errorf("start the API server: %w", err)
	}
	if err := p.startControllers(ctx, keys); err != nil {
		return fmt.Errorf("start Kubernetes' controllers: %w", err)
	}
	if err := publishClusterInfo(ctx, p.Config()); err != nil {
		return fmt.Errorf("publish cluster-info: %w", err)
	}
	return nil
}

func (p *ControlPlane) makeAdmin(server string, keys *pki) (err error) {
	const name = "sluice-local"
	config := clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: keys.ca.certPEM}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: keys.admin.certPEM, ClientKeyData: keys.admin.keyPEM}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
	if p.kubeconfig, err = clientcmd.Write(config); err != nil {
		return err
	}
	if p.admin, err = clientcmd.RESTConfigFromKubeConfig(p.kubeconfig); err != nil {
		return err
	}
	p.admin.QPS = -1
	return nil
}

// Config returns a new copy of the administrator's client configuration, which
// has no client-side rate limit.
func (p *ControlPlane) Config() *rest.Config { return rest.CopyConfig(p.admin) }

// Kubeconfig returns the administrator's kubeconfig. It refers to no other file,
// and stays valid over restarts for as long as the port stays free.
func (p *ControlPlane) Kubeconfig() []byte { return slices.Clone(p.kubeconfig) }

// Wait returns nil when ctx ends, or the error of a part that fails before that.
func (p *ControlPlane) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-p.life.Done():
		return context.Cause(p.life)
	}
}

// Stop stops the parts, the last to start first, within a few seconds.
func (p *ControlPlane) Stop() {
	for _, stop := range slices.Backward(p.stops) {
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			stop()
		}()
		select {
		case <-stopped:
		case <-time.After(stopTimeout):
			klog.InfoS("Leaving behind a part that is slow to stop")
		}
	}
	p.stops = nil
}
