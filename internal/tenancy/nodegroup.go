package tenancy

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

const (
	defaultImage = "quay.io/capk/ubuntu-2404-container-disk:${KUBERNETES_VERSION}"
	// drainSeconds keeps a workload that will not leave from holding a VM for ever.
	drainSeconds = 300

	// A machine is replaced when its node has not come, has been silent, or has not been
	// ready for this long. The first and the last leave time for a slow pull.
	startupSeconds, silentSeconds, notReadySeconds = 1200, 300, 1800
)

// MachineDeploymentName returns the name of a node group's MachineDeployment.
func (p *Plan) MachineDeploymentName(group string) string { return p.Cluster.Name + "-" + group }

func (p *Plan) nodeGroup(groupName string) []*unstructured.Unstructured {
	namespace, name, group := p.Cluster.MachineryNamespace(), p.MachineDeploymentName(groupName), p.NodeGroups[groupName]
	cpu, memory := ptr.Deref(group.CPU, resource.MustParse("2")), ptr.Deref(group.Memory, resource.MustParse("4Gi"))

	labels := nodeLabels(groupName, group)

	machine := p.machine(group, cpu.Value(), memory.String())
	template := object(kubevirtAPI, MachineTemplateKind, namespace, name+"-"+digest(machine)[:10], fields{"spec": fields{"template": fields{"spec": machine}}})
	join := fields{"joinConfiguration": fields{"nodeRegistration": fields{"kubeletExtraArgs": []fields{{"name": "node-labels", "value": labels}}}}}
	if files := p.mirrorFiles(); len(files) > 0 {
		join["files"] = files
	}
	// It keeps its name, so an edit reaches new machines and replaces none.
	bootstrap := object("bootstrap.cluster.x-k8s.io/v1beta2", "KubeadmConfigTemplate", namespace, name, fields{"spec": fields{"template": fields{"spec": join}}})

	// The capacity lets the autoscaler grow a group that has no node to learn from.
	annotations := fields{
		"cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size": strconv.Itoa(int(*group.MinReplicas)),
		"cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": strconv.Itoa(int(*group.MaxReplicas)),
		"capacity.cluster-autoscaler.kubernetes.io/cpu":               strconv.FormatInt(cpu.Value(), 10),
		"capacity.cluster-autoscaler.kubernetes.io/memory":            memory.String(),
		"capacity.cluster-autoscaler.kubernetes.io/labels":            labels,
	}
	if len(group.GPUs) > 0 {
		annotations["capacity.cluster-autoscaler.kubernetes.io/gpu-type"] = "nvidia.com/gpu"
		annotations["capacity.cluster-autoscaler.kubernetes.io/gpu-count"] = strconv.Itoa(len(group.GPUs))
	}
	// Replicas is the autoscaler's field. Cluster API starts it at the minimum.
	selector := fields{"cluster.x-k8s.io/cluster-name": p.Cluster.Name, "cluster.x-k8s.io/deployment-name": name}
	deployment := object(ClusterAPI, "MachineDeployment", namespace, name, fields{
		"metadata": fields{"annotations": annotations},
		"spec": fields{
			"clusterName": p.Cluster.Name,
			"selector":    fields{"matchLabels": selector},
			"remediation": fields{"maxInFlight": 1},
			"template": fields{"metadata": fields{"labels": selector}, "spec": fields{
				"clusterName":       p.Cluster.Name,
				"version":           p.Version,
				"bootstrap":         fields{"configRef": reference(bootstrap)},
				"infrastructureRef": reference(template),
				"deletion":          fields{"nodeDrainTimeoutSeconds": drainSeconds, "nodeVolumeDetachTimeoutSeconds": drainSeconds},
			}},
		},
	})
	// A VM that restarts has a blank disk and an expired token, so it can never join again.
	// There is no threshold, since one host's restart may take all of a small group.
	check := object(ClusterAPI, "MachineHealthCheck", namespace, name, fields{"spec": fields{
		"clusterName": p.Cluster.Name,
		"selector":    fields{"matchLabels": selector},
		"checks": fields{"nodeStartupTimeoutSeconds": startupSeconds, "unhealthyNodeConditions": []fields{
			{"type": "Ready", "status": "Unknown", "timeoutSeconds": silentSeconds},
			{"type": "Ready", "status": "False", "timeoutSeconds": notReadySeconds},
		}},
	}})
	return []*unstructured.Unstructured{template, bootstrap, deployment, check}
}

// nodeLabels returns the labels of a group's nodes, as the kubelet and the autoscaler read them.
func nodeLabels(name string, group v1alpha1.NodeGroup) string {
	labels := "sluice.dev/node-group=" + name
	if len(group.GPUs) > 0 {
		// By this the autoscaler waits for a new node's driver, where it would add another node.
		labels += ",cluster-api/accelerator=" + path.Base(group.GPUs[0])
	}
	return labels
}

// machine returns the spec of a VM. Any change to it replaces every node of every cluster.
func (p *Plan) machine(group v1alpha1.NodeGroup, cores int64, memory string) fields {
	devices := fields{"disks": []fields{{"name": "system", "disk": fields{"bus": "virtio"}}}, "networkInterfaceMultiqueue": true}
	var gpus []fields
	for i, device := range group.GPUs {
		gpus = append(gpus, fields{"name": "gpu" + strconv.Itoa(i), "deviceName": device})
	}
	if len(gpus) > 0 {
		devices["gpus"] = gpus
	}
	image := strings.ReplaceAll(cmp.Or(group.Image, defaultImage), "${KUBERNETES_VERSION}", p.Version)
	return fields{
		// The check by SSH would need a way through the network rules.
		"virtualMachineBootstrapCheck": fields{"checkStrategy": "none"},
		"virtualMachineTemplate": fields{"spec": fields{"runStrategy": "Always", "template": fields{
			"metadata": fields{"labels": fields{LabelRole: roleWorker}},
			"spec": fields{
				"domain":           fields{"cpu": fields{"cores": cores}, "memory": fields{"guest": memory}, "devices": devices},
				"evictionStrategy": "External",
				"volumes":          []fields{{"name": "system", "containerDisk": fields{"image": image}}},
			},
		}}},
	}
}
