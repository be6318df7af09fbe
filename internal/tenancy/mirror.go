package tenancy

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// hostsFolder is where containerd looks for each registry's settings, in Cluster API's images.
const hostsFolder = "/etc/containerd/certs.d/"

// mirrorFiles returns the files that point a node's containerd at the mirrors.
func (b Boundary) mirrorFiles() []fields {
	var files []fields
	for _, mirror := range b.Network.RegistryMirrors {
		folder := hostsFolder + strings.Replace(mirror.Registry, "*", "_default", 1)
		address := strings.TrimSuffix(mirror.URL, "/")
		hosts := fmt.Sprintf("[host.%q]\ncapabilities = [\"pull\", \"resolve\"]\n", address)
		if _, rest, _ := strings.Cut(address, "://"); strings.Contains(rest, "/") {
			hosts += "override_path = true\n"
		}
		if mirror.CA != "" {
			hosts += fmt.Sprintf("ca = %q\n", folder+"/ca.crt")
			files = append(files, fields{"path": folder + "/ca.crt", "content": strings.ReplaceAll(mirror.CA, "\r", "")})
		}
		files = append(files, fields{"path": folder + "/hosts.toml", "content": hosts})
	}
	return files
}

// registryLimitation says why the nodes can pull no image, or returns "".
func (b Boundary) registryLimitation() string {
	isRange := func(entry string) bool {
		before, _, _ := strings.Cut(entry, "/")
		_, err := netip.ParseAddr(before)
		return err == nil
	}
	lacks := "nodes can reach no registry until IsolationProfile " + b.Profile + " has network."
	switch {
	case !b.Scoped():
	case len(b.Network.PlatformEgress) == 0:
		return lacks + "platformEgress"
	case len(b.Network.RegistryMirrors) == 0 && !slices.ContainsFunc(b.Network.PlatformEgress, isRange):
		// A range may hold the registries themselves, but no add-on's image names a Service.
		return lacks + "registryMirrors"
	}
	return ""
}
