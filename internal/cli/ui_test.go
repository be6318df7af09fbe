package cli_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/cli"
	"github.com/sluice-cd/sluice/internal/testkit"
)

// The kubeconfig has a client certificate, so there is no token to hand over.
func TestUISignsOneBrowserInAsTheKubeconfigsUser(t *testing.T) {
	args := []string{"ui", "--no-browser", "--kubeconfig", testkit.SharedCluster(t).Kubeconfig}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	printed, stdout := io.Pipe()
	var stderr strings.Builder
	exit := make(chan int, 1)
	go func() {
		exit <- cli.Run(ctx, args, nil, stdout, &stderr)
		_ = stdout.Close()
	}()
	link, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil || !strings.HasPrefix(link, "http://127.0.0.1:") {
		t.Fatalf("got %q, %v, want a link on loopback", link, err)
	}

	for _, want := range []int{http.StatusOK, http.StatusUnauthorized} {
		jar, _ := cookiejar.New(nil)
		response, err := (&http.Client{Jar: jar}).Get(strings.TrimSpace(link))
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("got %s, want %d", response.Status, want)
		}
	}
	interrupt()
	if status := <-exit; status != 0 {
		t.Errorf("exit status %d after Ctrl-C: %s", status, stderr.String())
	}
}
