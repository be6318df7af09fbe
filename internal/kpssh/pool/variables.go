package pool

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kubeletapis "k8s.io/kubelet/pkg/apis"

	"github.com/sluice-cd/sluice/api/karpenter/v1beta1"
)

// The variables that the controller reads back or adds later.
const (
	VarBootstrapToken = "KPSSH_BOOTSTRAP_TOKEN"
	VarNodeAddress    = "KPSSH_NODE_ADDRESS"

	secretPrefix = "KPSSH_SECRET_"
)

// unregisteredTaint keeps pods off a Node until Karpenter has labelled it.
const unregisteredTaint = "karpenter.sh/unregistered:NoExecute"

// Variables are a script's environment.
type Variables map[string]string

// Node is what a claimed host is to become.
type Node struct {
	Host  *v1beta1.SSHHost
	Claim v1beta1.ClaimReference
	Class *v1beta1.SSHNodeClassSpec
	// Cluster is the class's, with nothing left out.
	Cluster v1beta1.Cluster
	DNS     DNS
	// IP is the address at which the host answered.
	IP string
	// Labels and Taints are the NodeClaim's.
	Labels map[string]string
	Taints []corev1.Taint
}

// Record returns the record of a join that is about to start.
func (n Node) Record(profile *v1beta1.SSHJoinProfile) *v1beta1.JoinRecord {
	return &v1beta1.JoinRecord{
		Phase: v1beta1.JoinStarted, Profile: profile.ID(), NodeClassHash: Hash(n.Class), ProviderID: n.Claim.ProviderID,
		Variables: n.variables(), SecretName: n.Class.JoinSecretName(), Leave: profile.Script(v1beta1.PhaseLeave),
	}
}

// variables returns all that is not secret. The token is there, and empty.
func (n Node) variables() Variables {
	labels := NodeLabels(n.Host, n.Claim.InstanceType)
	maps.Copy(labels, n.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return !kubeletMaySet(key) })
	reserved := map[string]string{}
	for name, amount := range Reserved(n.Class) {
		reserved[string(name)] = amount.String()
	}
	taints := []string{unregisteredTaint}
	for _, taint := range n.Taints {
		if text := taint.ToString(); !slices.Contains(taints, text) {
			taints = append(taints, text)
		}
	}
	variables := Variables{
		"KPSSH_CLUSTER_ENDPOINT": n.Cluster.Endpoint,
		"KPSSH_CLUSTER_CA_B64":   base64.StdEncoding.EncodeToString(n.Cluster.CABundle),
		"KPSSH_CLUSTER_DNS":      strings.Join(n.DNS.Servers, ","),
		"KPSSH_CLUSTER_DOMAIN":   n.DNS.Domain,
		VarBootstrapToken:        "",
		"KPSSH_NODE_NAME":        n.Claim.Name,
		"KPSSH_PROVIDER_ID":      n.Claim.ProviderID,
		"KPSSH_HOST_ADDRESS":     n.Host.Spec.Address,
		VarNodeAddress:           cmp.Or(n.Host.Spec.NodeAddress, n.IP),
		"KPSSH_NODE_LABELS":      pairs(labels),
		"KPSSH_TAINTS":           strings.Join(taints, ","),
		"KPSSH_MAX_PODS":         strconv.Itoa(int(n.Class.MaxPods)),
		"KPSSH_KUBE_RESERVED":    pairs(reserved),
	}
	for key, value := range n.Class.Vars {
		variables["KPSSH_VAR_"+key] = string(value)
	}
	return variables
}

// kubeletMaySet leaves out the labels that a kubelet refuses to start with.
// Karpenter adds them when the Node registers.
func kubeletMaySet(key string) bool {
	domain, _, _ := strings.Cut("."+key, "/")
	reserved := strings.HasSuffix(domain, ".kubernetes.io") || strings.HasSuffix(domain, ".k8s.io")
	return !reserved || kubeletapis.IsKubeletLabel(key)
}

func pairs(values map[string]string) string {
	var list []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		list = append(list, key+"="+values[key])
	}
	return strings.Join(list, ",")
}

// SecretVariables names the entries of a join Secret.
func SecretVariables(name string, data map[string][]byte) (Variables, error) {
	variables := Variables{}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		variable := secretPrefix + strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(key))
		if _, taken := variables[variable]; taken {
			return nil, Failf(ReasonInvalidSecret, "two keys of Secret %s would both be %s", name, variable)
		}
		if bytes.IndexByte(data[key], 0) >= 0 {
			return nil, Failf(ReasonInvalidSecret, "%s of Secret %s holds a NUL byte, which no variable can", key, name)
		}
		variables[variable] = string(data[key])
	}
	return variables, nil
}

// With returns the union of two sets. The other's values win.
func (v Variables) With(other Variables) Variables {
	all := Variables{}
	maps.Copy(all, v)
	maps.Copy(all, other)
	return all
}
