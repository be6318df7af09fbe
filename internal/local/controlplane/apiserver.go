package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
)

// readyTimeout bounds each wait in the start, generously for a loaded machine.
const readyTimeout = 3 * time.Minute

// Listen takes the loopback port that a file names, so that an address outlasts a restart.
// If it cannot, it takes a free one and writes that down.
func Listen(portFile string) (*net.TCPListener, error) {
	if text, err := os.ReadFile(portFile); err == nil {
		listener, err := listenOn(strings.TrimSpace(string(text)))
		if err == nil {
			return listener, nil
		}
		klog.ErrorS(err, "Cannot have the last port again, so the server moves", "file", portFile)
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback})
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(portFile, fmt.Appendln(nil, listener.Addr().(*net.TCPAddr).Port), 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func listenOn(port string) (*net.TCPListener, error) {
	number, err := strconv.Atoi(port)
	if err != nil {
		return nil, err
	}
	return net.ListenTCP("tcp", &net.TCPAddr{IP: loopback, Port: number})
}

func (p *ControlPlane) startAPIServer(ctx context.Context, listener *net.TCPListener, etcdURL string, keys *pki) error {
	o, err := apiServerOptions(listener, etcdURL, keys)
	if err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(p.admin)
	if err != nil {
		return err
	}
	running, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		p.fail(errors.Join(errors.New("the API server stopped"), runAPIServer(running, o)))
	}()
	// Cancelling an API server in its start-up hooks makes it end the process
	// with a fatal error, so one that is not ready is left to the process's exit.
	ready := false
	p.stops = append(p.stops, func() {
		if ready {
			cancel()
			<-stopped
		}
	})
	err = await(ctx, func(ctx context.Context) error {
		return client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
	ready = err == nil
	return err
}

// apiServerOptions goes through flags, which are the API server's stable interface.
func apiServerOptions(listener *net.TCPListener, etcdURL string, keys *pki) (*options.ServerRunOptions, error) {
	o := options.NewServerRunOptions()
	flags := pflag.NewFlagSet("kube-apiserver", pflag.ContinueOnError)
	for _, set := range o.Flags().FlagSets {
		flags.AddFlagSet(set)
	}
	err := flags.Parse([]string{
		"--etcd-servers=" + etcdURL,
		"--etcd-cafile=" + keys.path(etcdCAFile),
		"--etcd-certfile=" + keys.path(etcdClientCertFile),
		"--etcd-keyfile=" + keys.path(etcdClientKeyFile),
		"--bind-address=" + loopback.String(),
		"--advertise-address=" + loopback.String(),
		"--secure-port=" + strconv.Itoa(listener.Addr().(*net.TCPAddr).Port),
		"--tls-cert-file=" + keys.path(servingCertFile),
		"--tls-private-key-file=" + keys.path(servingKeyFile),
		"--client-ca-file=" + keys.path(caCertFile),
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file=" + keys.path(serviceAccountKeyFile),
		"--service-account-signing-key-file=" + keys.path(serviceAccountKeyFile),
		"--enable-bootstrap-token-auth",
		"--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=NodeRestriction",
		// No node lifecycle controller runs to lift the taint that this one adds.
		"--disable-admission-plugins=TaintNodesByCondition",
		"--allow-privileged",
		"--service-cluster-ip-range=10.96.0.0/16",
		// A loopback address is not valid in the kubernetes Service's endpoints.
		"--endpoint-reconciler-type=none",
		"--profiling=false",
		// This self-check decodes all of etcd every five minutes, which keeps a laptop busy that has nothing to do.
		"--feature-gates=DetectCacheInconsistency=false",
		// Without these two, one open watch holds up a stop for a minute.
		"--shutdown-watch-termination-grace-period=1s",
		"--shutdown-send-retry-after",
	})
	if err != nil {
		return nil, err
	}
	o.SecureServing.Listener = listener
	return o, o.GenericServerRunOptions.ComponentGlobalsRegistry.Set()
}

// runAPIServer takes the steps of app.Run, with the version put right between them.
func runAPIServer(ctx context.Context, o *options.ServerRunOptions) error {
	completedOptions, err := o.Complete(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(completedOptions.Validate()...); err != nil {
		return err
	}
	config, err := app.NewConfig(completedOptions)
	if err != nil {
		return err
	}
	reportRealVersion(config.KubeAPIs.ControlPlane.Generic, &config.ApiExtensions.GenericConfig.Config, &config.Aggregator.GenericConfig.Config)
	completed, err := config.Complete()
	if err != nil {
		return err
	}
	server, err := app.CreateServerChain(completed)
	if err != nil {
		return err
	}
	prepared, err := server.PrepareRun()
	if err != nil {
		return err
	}
	return prepared.Run(ctx)
}

// await polls until check passes, and otherwise returns why it did not.
func await(ctx context.Context, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, readyTimeout, true, func(ctx context.Context) (bool, error) {
		last = check(ctx)
		return last == nil, nil
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}
