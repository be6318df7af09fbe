package checks

import (
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// control ties a check of Kubernetes' own evaluator to the fields that it
// judges, since the evaluator gives a verdict but no place. Fields are dotted
// paths, and the first is blamed if none is there.
type control struct {
	id             policy.CheckID
	pod, container []string
	// covered is the baseline check that reports the worse cases of a restricted one.
	covered policy.CheckID
}

func podSecurityChecks() []Check {
	both := func(id policy.CheckID, field string, covered policy.CheckID) func(*Pass) {
		fields := []string{"securityContext." + field}
		return control{id, fields, fields, covered}.run
	}
	container := func(id policy.CheckID, covered policy.CheckID, fields ...string) func(*Pass) {
		return control{id: id, container: fields, covered: covered}.run
	}
	table := []Check{
		{ID: "privileged-container", Severity: P0, Run: container("privileged", "", "securityContext.privileged"),
			Why: "A privileged container has every capability and device of its node, so whoever takes it over owns the node.",
			Fix: "Remove privileged, and add only the capabilities that the process needs."},
		{ID: "host-process", Severity: P0, Run: both("windowsHostProcess", "windowsOptions.hostProcess", ""),
			Why: "A Windows HostProcess container runs directly on the node, with no isolation.",
			Fix: "Remove hostProcess."},
		{ID: "host-namespace", Severity: P1, Run: control{id: "hostNamespaces", pod: []string{"hostNetwork", "hostPID", "hostIPC"}}.run,
			Why: "A pod that shares its node's network, processes or IPC can watch and reach everything else on the node.",
			Fix: "Remove hostNetwork, hostPID and hostIPC."},
		{ID: "host-path", Severity: P1, Run: control{id: "hostPathVolumes"}.run,
			Why: "A hostPath volume exposes the node's files. The container runtime's socket, or a writable system folder, gives away the node and is P0.",
			Fix: "Use an emptyDir, a ConfigMap or a PersistentVolumeClaim."},
		{ID: "host-port", Severity: P2, Run: container("hostPorts", "", "ports.hostPort"),
			Why: "A hostPort opens a port on the node itself, and allows one such pod a node.",
			Fix: "Remove hostPort and use a Service."},
		{ID: "added-capability", Severity: P1, Run: container("capabilities_baseline", "", "securityContext.capabilities.add"),
			Why: "Capabilities beyond the runtime's default set, such as SYS_ADMIN or NET_ADMIN, weaken the container's isolation.",
			Fix: "Remove the capability from add."},
		{ID: "probe-host", Severity: P1, Run: container("hostProbesAndHostLifecycle", "", hostFields()...),
			Why: "A probe or hook with a host makes the kubelet send requests to any address that the node can reach.",
			Fix: "Remove host, so that the pod's own address is used."},
		{ID: "apparmor-unconfined", Severity: P1, Run: both("appArmorProfile", "appArmorProfile", ""),
			Why: "Without its AppArmor profile, a container loses the runtime's limits on mounts and on /proc.",
			Fix: "Use the type RuntimeDefault or Localhost."},
		{ID: "selinux-options", Severity: P1, Run: both("seLinuxOptions", "seLinuxOptions", ""),
			Why: "A custom SELinux user, role or type can lift the confinement of containers.",
			Fix: "Remove user and role, and use a container type such as container_t."},
		{ID: "unmasked-proc", Severity: P1, Run: container("procMount", "", "securityContext.procMount"),
			Why: "An unmasked /proc shows kernel interfaces that the runtime otherwise hides.",
			Fix: "Remove procMount."},
		{ID: "seccomp-unconfined", Severity: P1, Run: both("seccompProfile_baseline", "seccompProfile", ""),
			Why: "An unconfined container can make every system call, including those most used to escape.",
			Fix: "Set seccompProfile.type to RuntimeDefault."},
		{ID: "unsafe-sysctl", Severity: P1, Run: control{id: "sysctls", pod: []string{"securityContext.sysctls"}}.run,
			Why: "A sysctl outside the safe set can affect other pods, and the kubelet refuses it unless told otherwise.",
			Fix: "Remove the sysctl, or set it on the node."},
		{ID: "privilege-escalation", Severity: P2, Run: container("allowPrivilegeEscalation", "privileged", "securityContext.allowPrivilegeEscalation"),
			Why: "Unless it is forbidden, a process can gain privileges through a setuid program.",
			Fix: "Set securityContext.allowPrivilegeEscalation to false."},
		{ID: "run-as-non-root", Severity: P2, Run: both("runAsNonRoot", "runAsNonRoot", "runAsUser"),
			Why: "Nothing stops the image from running as root, which makes any escape worse.",
			Fix: "Set securityContext.runAsNonRoot to true, on the pod or the container."},
		{ID: "root-user", Severity: P2, Run: both("runAsUser", "runAsUser", ""),
			Why: "User 0 in a container is root on the node, unless the pod has a user namespace.",
			Fix: "Set runAsUser to a number other than 0."},
		{ID: "drop-capabilities", Severity: P3, Run: container("capabilities_restricted", "capabilities_baseline", "securityContext.capabilities"),
			Why: "Containers start with a dozen capabilities that few programs need.",
			Fix: "Set capabilities.drop to [ALL], and add back at most NET_BIND_SERVICE."},
		{ID: "seccomp-profile", Severity: P3, Run: both("seccompProfile_restricted", "seccompProfile", "seccompProfile_baseline"),
			Why: "Without a seccomp profile, most clusters run a container unconfined.",
			Fix: "Set the pod's securityContext.seccompProfile.type to RuntimeDefault."},
		{ID: "restricted-volume", Severity: P3, Run: control{id: "restrictedVolumes", covered: "hostPathVolumes"}.run,
			Why: "An inline volume such as nfs or iscsi reaches storage that no administrator has granted.",
			Fix: "Mount it through a PersistentVolumeClaim."},
		{ID: "user-namespace-proc", Severity: P3, Run: container("procMount_restricted", "procMount", "securityContext.procMount"),
			Why: "The restricted level refuses an unmasked /proc even in a user namespace.",
			Fix: "Remove procMount."},
	}
	for i := range table {
		// Where the fault is that something is absent, a step towards the fix is not a new fault.
		table[i].ByValue = !slices.Contains([]string{"drop-capabilities", "seccomp-profile"}, table[i].ID)
	}
	return table
}

func hostFields() []string {
	var fields []string
	for _, handler := range []string{"livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"} {
		fields = append(fields, handler+".httpGet.host", handler+".tcpSocket.host")
	}
	return fields
}

var evaluatorChecks = sync.OnceValue(policy.DefaultChecks)

// evaluatorCheck returns a check as it is in a version of Kubernetes. One that did not exist yet allows all.
func evaluatorCheck(id policy.CheckID, minor int) (policy.CheckPodFn, api.Level) {
	judge := func(*metav1.ObjectMeta, *corev1.PodSpec) policy.CheckResult { return policy.CheckResult{Allowed: true} }
	for _, check := range evaluatorChecks() {
		if check.ID == id {
			for _, version := range check.Versions {
				if version.MinimumVersion.Minor() <= minor {
					judge = version.CheckPod
				}
			}
			return judge, check.Level
		}
	}
	return judge, api.LevelBaseline
}

// typed decodes a pod once. What does not fit is left out, and is the schema checks' to report.
func (pod *Pod) typed() *corev1.PodTemplateSpec {
	if pod.decoded == nil {
		pod.decoded = &corev1.PodTemplateSpec{}
		pod.Template().Get("metadata", "annotations").Decode(&pod.decoded.Annotations)
		pod.Spec.Decode(&pod.decoded.Spec)
	}
	return pod.decoded
}

func (c control) run(p *Pass) {
	judge, level := evaluatorCheck(c.id, p.KubeMinor)
	covered, _ := evaluatorCheck(c.covered, p.KubeMinor)
	for _, pod := range p.Pods() {
		severity, wanted := p.urgency(pod, level)
		if typed := pod.typed(); !wanted || judge(&typed.ObjectMeta, &typed.Spec).Allowed {
			continue
		}
		podFails := false
		for _, part := range c.parts(pod) {
			result := judge(&part.ObjectMeta, &part.Spec)
			// A container inherits the pod's fault, and has one of its own only if it sets the field.
			if podFails && part.container {
				part.Spec.SecurityContext = nil
				if result = judge(&part.ObjectMeta, &part.Spec); !part.blamed()[0].Exists() {
					continue
				}
			}
			podFails = podFails || !result.Allowed && part.podLevel
			if result.Allowed || !covered(&part.ObjectMeta, &part.Spec).Allowed {
				continue
			}
			for _, field := range part.blamed() {
				c.report(p, pod, severity, field, result)
			}
		}
	}
}

// part is a pod cut down to one thing that can be at fault.
type part struct {
	corev1.PodTemplateSpec
	field               world.Field
	paths               []string
	podLevel, container bool
}

func (c control) parts(pod *Pod) []part {
	typed := pod.typed()
	bare := typed.Spec
	bare.Containers, bare.InitContainers, bare.EphemeralContainers, bare.Volumes = nil, nil, nil, nil
	parts := []part{{PodTemplateSpec: corev1.PodTemplateSpec{Spec: bare}, field: pod.Spec, paths: c.pod, podLevel: true}}
	if len(c.pod) == 0 && len(c.container) == 0 {
		for i, field := range pod.Spec.Get("volumes").Items() {
			volume := part{PodTemplateSpec: corev1.PodTemplateSpec{Spec: bare}, field: field, paths: []string{"", "hostPath"}}
			volume.Spec.Volumes = typed.Spec.Volumes[i : i+1]
			parts = append(parts, volume)
		}
	}
	// Older ways to set a profile are annotations.
	for key, field := range pod.Template().Get("metadata", "annotations").Entries() {
		if strings.Contains(key, "security.") && len(c.pod) > 0 && strings.Contains(key, strings.ToLower(strings.Split(string(c.id), "Profile")[0])) {
			parts = append(parts, part{PodTemplateSpec: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: field.Text()}}}, field: field})
		}
	}
	if len(c.container) == 0 {
		return parts
	}
	containers := slices.Concat(typed.Spec.Containers, typed.Spec.InitContainers)
	for _, ephemeral := range typed.Spec.EphemeralContainers {
		containers = append(containers, corev1.Container(ephemeral.EphemeralContainerCommon))
	}
	for i, field := range pod.Containers {
		container := part{PodTemplateSpec: corev1.PodTemplateSpec{Spec: bare}, field: field, paths: c.container, container: true}
		container.Spec.Containers = containers[i : i+1]
		parts = append(parts, container)
	}
	return parts
}

// blamed returns the part's fields that are set, or else the first that could be.
func (p part) blamed() []world.Field {
	var set []world.Field
	fallback := p.field
	for i, path := range p.paths {
		if path == "" {
			continue
		}
		keys := strings.Split(path, ".")
		fields := []world.Field{p.field.Get(keys...)}
		if i == 0 {
			fallback = fields[0]
		}
		for _, item := range p.field.Get(keys[0]).Items() {
			fields = append(fields, item.Get(keys[1:]...))
		}
		set = append(set, slices.DeleteFunc(fields, func(f world.Field) bool { return !f.Exists() || f.False() })...)
	}
	if len(set) == 0 {
		return []world.Field{fallback}
	}
	return set
}

func (c control) report(p *Pass, pod *Pod, severity Severity, field world.Field, result policy.CheckResult) {
	switch {
	case c.id == "hostPathVolumes":
		if givesAwayNode(pod, field) {
			severity = P0
		}
		p.reportAs(severity, field, "%s is the node's %s", result.ForbiddenDetail, field.Get("path").Text())
	case c.id == "hostNamespaces":
		p.reportAs(severity, field, "%s is true", field.Path())
	case strings.Contains(result.ForbiddenDetail, " must "), strings.Contains(result.ForbiddenDetail, " use"):
		p.reportAs(severity, field, "%s", result.ForbiddenDetail)
	default:
		p.reportAs(severity, field, "%s: %s", result.ForbiddenReason, result.ForbiddenDetail)
	}
}

// urgency weighs a violation of a level against the one that is enforced: by
// the cluster, or else by the label of the pod's Namespace.
func (p *Pass) urgency(pod *Pod, violated api.Level) (severity Severity, wanted bool) {
	enforced := api.Level(p.PodSecurity)
	if enforced == "" && pod.Namespace != "" {
		for _, namespace := range p.Named(pod.Object, "Namespace", "", pod.Namespace) {
			enforced = api.Level(namespace.Get("metadata", "labels", api.EnforceLevelLabel).Text())
		}
	}
	switch {
	case enforced == api.LevelRestricted, enforced == violated:
		return P0, true
	case enforced == api.LevelPrivileged && p.check.Severity == P1:
		return P2, true
	}
	return p.check.Severity, violated == api.LevelBaseline || !enforced.Valid()
}

func givesAwayNode(pod *Pod, hostPath world.Field) bool {
	path := strings.TrimRight(hostPath.Get("path").Text(), "/")
	for _, runtime := range []string{"docker", "containerd", "crio", "dockershim", "cri-dockerd"} {
		if strings.HasSuffix(path, "/"+runtime+".sock") {
			return true
		}
	}
	if !hostPath.Get("path").Exists() || !slices.Contains([]string{"", "/etc", "/root", "/run", "/var/run", "/etc/kubernetes"}, path) {
		return false
	}
	for _, volume := range pod.Spec.Get("volumes").Items() {
		for _, c := range pod.Containers {
			if mount := c.Get("volumeMounts").Find("name", name(volume)); volume.Get("hostPath") == hostPath && mount.Exists() && !mount.Get("readOnly").True() {
				return true
			}
		}
	}
	return false
}
