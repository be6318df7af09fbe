package certificate

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Source says how the port gets its certificate. With none, it speaks plain HTTP.
type Source struct {
	// CertFile and KeyFile are read again when they change.
	CertFile, KeyFile string
	// Hosts are those of a certificate that Sluice makes and renews itself.
	Hosts []string
}

// Validate says which of the flags that fill it cannot work.
func (s Source) Validate(listening bool) error {
	bad := slices.IndexFunc(s.Hosts, func(host string) bool {
		return net.ParseIP(host) == nil && len(validation.IsDNS1123Subdomain(host)) > 0 && len(validation.IsWildcardDNS1123Subdomain(host)) > 0
	})
	switch {
	case (s.CertFile == "") != (s.KeyFile == ""):
		return errors.New("--tls-cert-file and --tls-key-file go together")
	case s.CertFile != "" && len(s.Hosts) > 0:
		return errors.New("give --tls-cert-file or --tls-hosts, not both")
	case s.CertFile != "" && !listening:
		return errors.New("--tls-cert-file needs --listen")
	case len(s.Hosts) > 0 && !listening:
		return errors.New("--tls-hosts needs --listen")
	case bad >= 0:
		return fmt.Errorf("--tls-hosts: %q is neither a host's name in lower case nor an IP address", s.Hosts[bad])
	}
	return nil
}
