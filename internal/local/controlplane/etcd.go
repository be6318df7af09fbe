package controlplane

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
	"k8s.io/klog/v2"
)

// startEtcd returns the URL of a one-member etcd. Its only listener speaks gRPC
// over mutual TLS, which, unlike a socket file, puts no limit on the length of
// the folder's path.
func (p *ControlPlane) startEtcd(ctx context.Context, o Options, keys *pki) (string, error) {
	config := embed.NewConfig()
	config.Dir = filepath.Join(o.Dir, "etcd")
	config.UnsafeNoFsync = o.UnsafeNoFsync
	// The most that etcd advises. Its default is full at a few thousand Pipelines.
	config.QuotaBackendBytes = 8 << 30
	config.LogLevel = "warn"
	config.ListenPeerUrls, config.ListenClientUrls = nil, nil
	// A lone member wins every election, so waiting for one only delays the start.
	config.ElectionMs = 5 * config.TickMs

	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return "", err
	}
	p.stops = append(p.stops, etcd.Close)
	go func() {
		<-etcd.Server.StopNotify()
		p.fail(errors.New("etcd stopped"))
	}()
	select {
	case <-etcd.Server.ReadyNotify():
	case <-ctx.Done():
		return "", ctx.Err()
	}

	p.stored = etcd.Server.Backend().SizeInUse()

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback})
	if err != nil {
		return "", err
	}
	// By default gRPC hangs up on a client that pings as often as the API server does.
	pings := grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second})
	server := v3rpc.Server(etcd.Server, etcdTLS(keys), nil, pings)
	p.stops = append(p.stops, server.Stop)
	go func() {
		if err := server.Serve(listener); err != nil {
			p.fail(fmt.Errorf("serve etcd: %w", err))
		}
	}()
	klog.InfoS("Serving etcd", "address", listener.Addr().String())
	return "https://" + listener.Addr().String(), nil
}

func etcdTLS(keys *pki) *tls.Config {
	clients := x509.NewCertPool()
	clients.AddCert(keys.etcdCA.Leaf)
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{keys.etcdServer.Certificate},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    clients,
	}
}
