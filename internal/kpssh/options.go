package kpssh

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	karpoptions "sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/sluice-cd/sluice/api/karpenter/v1beta1"
)

// Options are kpssh's flags, and Karpenter's.
type Options struct {
	karpenter     karpoptions.Options
	poolNamespace string
	bindAddress   string
	installCRDs   bool
	probeInterval time.Duration
	leaveDeadline time.Duration
}

// Parse adds the options to a set of flags, and reads a command line.
func Parse(flags *flag.FlagSet, args []string) (*Options, error) {
	o, set := &Options{}, &karpoptions.FlagSet{FlagSet: flags}
	flags.StringVar(&o.poolNamespace, "pool-namespace", v1beta1.DefaultNamespace, "The namespace of the SSHHosts and their Secrets")
	flags.StringVar(&o.bindAddress, "bind-address", "127.0.0.1", "The address on which metrics and health checks are served")
	flags.BoolVar(&o.installCRDs, "install-crds", true, "Install and upgrade the CRDs of kpssh, and those of Karpenter unless something else installed them")
	flags.DurationVar(&o.probeInterval, "probe-interval", time.Minute, "The time between the probes of a host")
	flags.DurationVar(&o.leaveDeadline, "leave-deadline", 10*time.Minute, "How long leave is retried before the host is parked as Unhealthy")
	o.karpenter.AddFlags(set)
	// Another provider in the cluster would hold the Lease of Karpenter's own name.
	if lease := flags.Lookup("leader-election-name"); lease.DefValue == "karpenter-leader-election" {
		lease.DefValue, o.karpenter.LeaderElectionName = "kpssh-leader-election", "kpssh-leader-election"
	}
	if err := o.karpenter.Parse(set, args...); err != nil {
		return nil, err
	}
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case len(validation.IsDNS1123Label(o.poolNamespace)) > 0:
		return nil, fmt.Errorf("--pool-namespace %q is not the name of a namespace", o.poolNamespace)
	case o.probeInterval <= 0 || o.leaveDeadline <= 0:
		return nil, errors.New("--probe-interval and --leave-deadline must be more than zero")
	}
	return o, nil
}

func (o *Options) address(port int) string {
	return net.JoinHostPort(o.bindAddress, strconv.Itoa(port))
}
