package tenancy_test

import (
	"fmt"
	"strings"
	"testing"

	discoveryv1 "k8s.io/api/discovery/v1"
)

func TestOnlyWhatIsOpenHasAName(t *testing.T) {
	around := surroundings(t)
	for i := range around.Services {
		around.Services[i].Spec.ClusterIPs = []string{"fd00::1", fmt.Sprint("10.96.0.", i)}
	}
	// The links also name team-b's postgres, which is not shared, and anywhere selects no pods.
	for profile, want := range map[string]string{
		"cluster-meshed": "logs.platform=10.96.0.5 postgres.team-a=10.96.0.0 queue.team-a=10.96.0.1",
		"sandbox":        "postgres.team-a=10.96.0.0",
	} {
		var got []string
		for _, object := range plan(t, "", "isolationProfile: "+profile+", egress: [{service: postgres, port: 5432}, {service: anywhere, port: 443}]").Names(around) {
			if object.GetKind() != "EndpointSlice" {
				continue
			}
			slice := convert[discoveryv1.EndpointSlice](t, object)
			for _, endpoint := range slice.Endpoints {
				got = append(got, *endpoint.Hostname+"."+slice.Labels[discoveryv1.LabelServiceName]+"="+endpoint.Addresses[0])
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q", profile, got)
		}
	}
}
