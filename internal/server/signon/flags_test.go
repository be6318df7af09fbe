package signon_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/sluice-cd/sluice/internal/server/signon"
)

func TestFlags(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"ui": "{issuer: 'https://login.test', clientID: sluice}", "ci": "otherIssuers: [{issuer: 'https://ci.test', audience: a, prefix: 'ci:'}]",
		"bad": "otherIssuers: [{issuer: 'https://ci.test', audience: a}]", "secret": "s", "empty": "\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const ui = "--sign-on-config DIR/ui --sign-on-secret-file DIR/secret"
	for _, tt := range []struct{ why, flags, want string }{
		{"all that the UI needs", ui + " --external-url https://sluice.test/", "<nil>"},
		{"CI alone needs no secret or address", "--sign-on-config DIR/ci", "<nil>"},
		{"links need an address without sign-on too", "--external-url http://sluice.test:8080", "<nil>"},
		{"the UI is at the root of its host", "--external-url https://example.test/sluice", "no path"},
		{"a host is no address", "--external-url sluice.test", "a scheme and a host"},
		{"the issuer has to send people somewhere", ui, "needs --external-url"},
		{"a session must not cross the network in the clear", ui + " --external-url http://sluice.test", "https://"},
		{"no secret", "--sign-on-config DIR/ui --external-url https://sluice.test", "needs --sign-on-secret-file"},
		{"an empty secret", "--sign-on-config DIR/ui --sign-on-secret-file DIR/empty --external-url https://sluice.test", "is empty"},
		{"a secret alone would be ignored", "--sign-on-secret-file DIR/secret", "needs --sign-on-config"},
		{"and so would one with no client", "--sign-on-config DIR/ci --sign-on-secret-file DIR/secret", "needs an issuer for the UI"},
		{"a fault is given its file and field", "--sign-on-config DIR/bad", "/bad: otherIssuers[0].prefix"},
		{"a missing file does not turn sign-on off", "--sign-on-config DIR/absent", "--sign-on-config: open"},
	} {
		var options signon.Flags
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		options.AddFlags(flags)
		external := flags.String("external-url", "", "")
		if err := flags.Parse(strings.Fields(strings.ReplaceAll(tt.flags, "DIR", dir))); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(options.Validate(*external, true)); !strings.Contains(got, tt.want) {
			t.Errorf("%s: got %s, want %s", tt.why, got, tt.want)
		}
		if options.ConfigFile != "" && !strings.Contains(fmt.Sprint(options.Validate(*external, false)), "needs --listen") {
			t.Errorf("%s: sign-on is accepted with no port", tt.why)
		}
	}
}
