package server_test

import (
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-cd/sluice/internal/server/web"
)

func TestALinksSessionIsOfNoUseToAnotherUserOfTheMachine(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a socket to another user")
	}
	site, handler := newTeam(t).site(web.Options{Links: true})
	session := call(t, "GET", site+must(handler.Link(t.Context())), "").want(http.StatusSeeOther).cookies()

	for user, want := range map[int]int{0: http.StatusOK, 65534: http.StatusUnauthorized} {
		dialer := net.Dialer{Control: func(_, _ string, socket syscall.RawConn) error {
			return socket.Control(func(fd uintptr) {
				if err := syscall.Fchown(int(fd), user, user); err != nil {
					t.Error(err)
				}
			})
		}}
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, site+"/", nil))
		request.Header.Set("Cookie", strings.TrimPrefix(session, "Cookie: "))
		response := must((&http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}).RoundTrip(request))
		if err := response.Body.Close(); err != nil || response.StatusCode != want {
			t.Errorf("user %d gets %s, want %d: %v", user, response.Status, want, err)
		}
	}
}
