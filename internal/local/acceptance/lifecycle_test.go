package acceptance

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/internal/local/datadir"
	"github.com/sluice-cd/sluice/internal/testkit"
)

func TestStateOutlivesTheProcess(t *testing.T) {
	t.Parallel()
	c := testkit.NewCluster(t, "--control-plane-only", "--simulate-nodes=2")
	// The copy keeps the first start's address and certificate.
	first := *c
	s := space{&first, t, c.Namespace(t)}
	if !strings.Contains(c.Output(), "simulated") {
		t.Errorf("the output does not say that nodes are simulated:\n%s", c.Output())
	}
	s.create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "real"}})
	podOn := func(node string) string {
		pod := s.pod("on-"+node, "web:1")
		pod.Spec.NodeName = node
		s.create(pod)
		return "v1 Pod " + pod.Name
	}
	foreign, evicted := podOn("real"), podOn("simulated-2")
	s.await(evicted, podReady, "True")

	second := testkit.Start(t, testkit.Binary(t, "sluice-local"), "--data-dir", c.DataDir)
	if err := second.Wait(); err == nil || !strings.Contains(second.Output(), "in use by another sluice-local") {
		t.Errorf("a second start gave %v:\n%s", err, second.Output())
	}

	c.Kill(t)
	c.Start(t, "--control-plane-only", "--simulate-nodes=1")
	s.awaitGone("v1 Node simulated-2")
	s.awaitGone(evicted)
	s.await(podOn("simulated-1"), podReady, "True")
	s.await(foreign, "{.status.phase}", "Pending")
	if conditions, err := s.read("v1 Node real", "{.status.conditions}"); err == nil {
		t.Errorf("a node that is not simulated was given conditions: %s", conditions)
	}

	watch, err := c.Client.Watch(t.Context(), &corev1.PodList{})
	must(t, err)
	defer watch.Stop()
	c.Stop(t)
	if lines := strings.Count(c.Output(), "\n"); lines > 6 {
		t.Errorf("the terminal got %d lines:\n%s", lines, c.Output())
	}

	// With its port taken it moves, and with no nodes asked for it has none.
	squatter, err := net.Listen("tcp", strings.TrimPrefix(c.Config.Host, "https://"))
	must(t, err)
	defer func() { _ = squatter.Close() }()
	c.Start(t, "--control-plane-only")
	s.Cluster = c
	s.awaitGone("v1 Node simulated-1")
	s.awaitGone("storage.k8s.io/v1 StorageClass simulated")
	s.await("v1 Node real", "{.kind}", "Node")
}

// awaitLog waits for a match in the log, and returns its last group.
func awaitLog(t *testing.T, dir, pattern string) (found string) {
	t.Helper()
	testkit.Eventually(t, func() error {
		log, err := os.ReadFile(filepath.Join(dir, datadir.LogFile))
		if err != nil {
			return err
		}
		match := regexp.MustCompile(pattern).FindSubmatch(log)
		if match == nil {
			return fmt.Errorf("the log lacks %q", pattern)
		}
		found = string(match[len(match)-1])
		return nil
	})
	return found
}

func TestASignalDuringTheStartStopsItCleanly(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ why, after string }{
		{"etcd is starting", "sluice-local starts"},
		{"the API server is in its start-up hooks", "Serving securely"},
	} {
		t.Run(c.why, func(t *testing.T) {
			// Too long for a socket's name, and awkward in a URL or a list.
			dir := filepath.Join(t.TempDir(), strings.Repeat("long, 100% ", 20)+"path")
			p := testkit.Start(t, testkit.Binary(t, "sluice-local"), "--data-dir", dir, "--control-plane-only")
			awaitLog(t, dir, c.after)
			must(t, syscall.Kill(p.PID(), syscall.SIGTERM))
			must(t, p.Wait())
			if strings.Count(p.Output(), "\n") > 6 {
				t.Errorf("logs reached the terminal:\n%s", p.Output())
			}
			if _, err := os.Stat(filepath.Join(dir, datadir.KubeconfigFile)); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("a kubeconfig was left (%v)", err)
			}
		})
	}
}

func TestEtcdAdmitsOnlyTheAPIServer(t *testing.T) {
	s := newSpace(t)
	address := awaitLog(t, s.DataDir, `"Serving etcd" address="([^"]+)"`)
	apiServer, err := tls.LoadX509KeyPair(filepath.Join(s.DataDir, "pki", "etcd-client.crt"), filepath.Join(s.DataDir, "pki", "etcd-client.key"))
	must(t, err)
	admin, err := tls.X509KeyPair(s.Config.CertData, s.Config.KeyData)
	must(t, err)
	for _, c := range []struct {
		why      string
		cert     tls.Certificate
		admitted bool
	}{
		{"the API server shows that this test can get in", apiServer, true},
		{"another local user has no certificate", tls.Certificate{}, false},
		{"the cluster's authority means nothing to etcd", admin, false},
	} {
		conn, err := tls.Dial("tcp", address, &tls.Config{
			InsecureSkipVerify:   true,
			NextProtos:           []string{"h2"},
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &c.cert, nil },
		})
		if err == nil {
			// In TLS 1.3 a refusal arrives in place of the server's first bytes.
			_, err = conn.Read(make([]byte, 1))
			_ = conn.Close()
		}
		if (err == nil) != c.admitted {
			t.Errorf("%s: got %v", c.why, err)
		}
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	for _, c := range []struct{ why, arg, want string }{
		{"a count cannot be negative", "--simulate-nodes=-1", "from 0 to 1000"},
		{"or past the limit", "--simulate-nodes=1001", "from 0 to 1000"},
		{"the folder is a file", "--data-dir=" + file, "not a directory"},
		{"a folder is not an argument", "here", "unknown command"},
	} {
		p := testkit.Start(t, testkit.Binary(t, "sluice-local"), "--data-dir", t.TempDir(), c.arg)
		if err := p.Wait(); err == nil || !strings.Contains(p.Output(), c.want) {
			t.Errorf("%s: got %v and %q, want %q", c.why, err, p.Output(), c.want)
		}
	}
}
