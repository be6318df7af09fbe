package signon

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// Flags turn single sign-on on.
type Flags struct {
	// ConfigFile holds [Settings]. Without it, only the cluster's own tokens count.
	ConfigFile string
	// SecretFile holds the secret of the UI's client.
	SecretFile string
}

// AddFlags binds them to a program's flags.
func (o *Flags) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.ConfigFile, "sign-on-config", "", "trust the OpenID issuers in this YAML `FILE`")
	flags.StringVar(&o.SecretFile, "sign-on-secret-file", "", "`FILE` with the client secret by which the UI signs people in, read again for each use")
}

// Validate says which of the flags or settings cannot work. It calls no issuer.
func (o Flags) Validate(externalURL string, listening bool) error {
	if o.ConfigFile != "" && !listening {
		return errors.New("--sign-on-config needs --listen")
	}
	_, err := o.Settings(externalURL)
	return err
}

// Settings returns nil if sign-on is off.
func (o Flags) Settings(externalURL string) (*Settings, error) {
	external, err := url.Parse(externalURL)
	if externalURL != "" && (err != nil || external.Hostname() == "" || external.Scheme != "https" && external.Scheme != "http" ||
		strings.TrimSuffix(externalURL, "/") != external.Scheme+"://"+external.Host) {
		return nil, fmt.Errorf("--external-url %q must be a scheme and a host with no path, such as https://sluice.example.com", externalURL)
	}
	if o.ConfigFile == "" {
		if o.SecretFile != "" {
			return nil, errors.New("--sign-on-secret-file needs --sign-on-config")
		}
		return nil, nil
	}
	text, err := os.ReadFile(o.ConfigFile)
	if err != nil {
		return nil, fmt.Errorf("--sign-on-config: %w", err)
	}
	settings, err := Parse(text)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--sign-on-config %s: %w", o.ConfigFile, err)
	case settings.Issuer == "" && o.SecretFile != "":
		return nil, fmt.Errorf("--sign-on-secret-file needs an issuer for the UI in %s", o.ConfigFile)
	case settings.Issuer == "":
		return &settings, nil
	case o.SecretFile == "":
		return nil, errors.New("signing in to the UI needs --sign-on-secret-file")
	case !Confidential(external):
		return nil, errors.New("signing in to the UI needs --external-url, with the https:// address at which browsers reach it")
	}
	if _, err := ReadSecret(o.SecretFile); err != nil {
		return nil, fmt.Errorf("--sign-on-secret-file: %w", err)
	}
	return &settings, nil
}
