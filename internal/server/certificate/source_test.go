package certificate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/internal/server/certificate"
)

func TestASourceThatCannotWorkIsRefused(t *testing.T) {
	pair := certificate.Source{CertFile: "a", KeyFile: "b"}
	for _, tt := range []struct {
		why       string
		source    certificate.Source
		listening bool
		want      string
	}{
		{"plain HTTP works", certificate.Source{}, false, "<nil>"},
		{"a pair works", pair, true, "<nil>"},
		{"half a pair must not fall back to plain HTTP", certificate.Source{KeyFile: "b"}, true, "go together"},
		{"a pair with no port would do nothing", pair, false, "needs --listen"},
		{"no certificate has a port", certificate.Source{Hosts: []string{"sluice.test:443"}}, true, `"sluice.test:443" is neither`},
	} {
		if got := fmt.Sprint(tt.source.Validate(tt.listening)); !strings.Contains(got, tt.want) {
			t.Errorf("%s: got %s, want %s", tt.why, got, tt.want)
		}
	}
}
