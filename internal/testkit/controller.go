package testkit

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// Controller is a sluice-controller process beside a cluster.
type Controller struct {
	*Process
	// Address is where it serves HTTP.
	Address string
}

// StartController runs sluice-controller with leave to reach the test's servers.
func (c *Cluster) StartController(t testing.TB, cacheDir string, args ...string) *Controller {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	_ = listener.Close()
	args = append([]string{"--kubeconfig", c.Kubeconfig, "--allow-local-git", "--allow-loopback", "--cache-dir", cacheDir, "--listen", address}, args...)
	return &Controller{Process: Start(t, Binary(t, "sluice-controller"), args...), Address: address}
}

// AwaitReady returns once the controller has filled its caches.
func (c *Controller) AwaitReady(t testing.TB) {
	t.Helper()
	Eventually(t, func() error {
		_, err := c.get("/readyz")
		return err
	})
}

// Metric adds up a metric's series whose labels hold all the given texts.
func (c *Controller) Metric(t testing.TB, name string, labels ...string) float64 {
	t.Helper()
	page, err := c.get("/metrics")
	if err != nil {
		t.Fatal(err)
	}
	var sum float64
	for lines := bufio.NewScanner(strings.NewReader(page)); lines.Scan(); {
		line := lines.Text()
		matches := strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{")
		for _, label := range labels {
			matches = matches && strings.Contains(line, label)
		}
		if value, err := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64); matches && err == nil {
			sum += value
		}
	}
	return sum
}

// APIWrites counts the requests with which the controller has written to the API.
func (c *Controller) APIWrites(t testing.TB) float64 {
	t.Helper()
	var sum float64
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE"} {
		sum += c.Metric(t, "rest_client_requests_total", `method="`+method+`"`)
	}
	return sum
}

func (c *Controller) get(path string) (string, error) {
	response, err := http.Get("http://" + c.Address + path)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answers %s", path, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
