#!/usr/bin/env bash
# Usage: scenario.sh CACHE WORK
#
# Follows the manual with a real kubelet: kpssh joins a machine with each shipped profile, and then
# Sluice is installed on that machine and promotes a release. run.sh starts this.
# shellcheck disable=SC2317 # Some functions are called by name.
set -euo pipefail
cache=$1 work=$2
cd "$(dirname "$0")/../.."
# shellcheck source=hack/vm/world.sh
. hack/vm/world.sh

say() { printf '\n==> %s (%dm%02ds)\n' "$1" $((SECONDS / 60)) $((SECONDS % 60)); }

host_is() { kubectl -n kpssh-system get sshhost guest -o jsonpath='{.status.state} {.status.conditions[0].message}' | tee /dev/stderr | grep -q "^$1 "; }
no_nodes() { [[ -z $(kubectl get nodes,nodeclaims -o name) ]]; }
app_runs() { kubectl logs deployment/app | grep -x running; }

install_kpssh() {
	kubectl create namespace kpssh-system
	helm template kpssh charts/kpssh --namespace kpssh-system --include-crds --set replicas=0 >"$work/kpssh.yaml"
	eventually kubectl apply --server-side -f "$work/kpssh.yaml"
	# There is no node for the controller yet, so it runs here, with its pod's rights.
	local own=(--kubeconfig "$work/kpssh.conf")
	kubectl config "${own[@]}" set-cluster test --server "https://$host:6443" --certificate-authority "$work/kubernetes/pki/ca.crt"
	kubectl config "${own[@]}" set-credentials kpssh --token "$(kubectl -n kpssh-system create token kpssh-controller --duration 6h)"
	kubectl config "${own[@]}" set-context test --cluster test --user kpssh
	kubectl config "${own[@]}" use-context test
	daemon kpssh kpssh-controller "${own[@]}" --probe-interval 20s --disable-leader-election
	eventually kubectl get nodepools
	sluice host add guest --address "$guest" --key "$cache/guest/key" --yes
	eventually host_is Available
}

use_profile() {
	kubectl apply -f - <<-POOL
		apiVersion: karpenter.dklesev.github.io/v1beta1
		kind: SSHNodeClass
		metadata: {name: rack}
		spec: {joinProfileRef: {name: $1}, vars: {k8sMinor: "1.34", aptRepository: "http://$host:8000"}}
		---
		apiVersion: karpenter.sh/v1
		kind: NodePool
		metadata: {name: rack}
		spec: {template: {spec: {nodeClassRef: {group: karpenter.dklesev.github.io, kind: SSHNodeClass, name: rack}, requirements: []}}, disruption: {consolidateAfter: 10s}}
	POOL
}

join() {
	kubectl scale deployment app --replicas 1
	eventually host_is InUse
	eventually app_runs
	on_guest 'cat /var/lib/containerd/io.containerd.grpc.v1.cri/sandboxes/*/resolv.conf' | grep -x 'nameserver 10.95.0.10'
}

leave() {
	kubectl scale deployment app --replicas 0
	eventually host_is Available
	eventually no_nodes
	nothing_runs
}

nothing_runs() { on_guest '! ps -e -o comm= | grep -Ex "kubelet|app|containerd.*" && ! grep /var/lib/kubelet /proc/mounts'; }

reboot_guest() {
	local before
	before=$(on_guest cat /proc/sys/kernel/random/boot_id)
	on_guest systemctl reboot || true
	eventually on_guest "! grep $before /proc/sys/kernel/random/boot_id && systemctl is-active multi-user.target"
}

promote() {
	route_api
	sluice install --image localhost/sluice:vm --set replicas=1 --timeout 15m
	kubectl create namespace shop
	git init --quiet --initial-branch main "$work/deploy"
	mkdir -p "$work/deploy/environments/test"
	kubectl create deployment shop --image localhost/app:1 --dry-run=client -o yaml >"$work/deploy/environments/test/shop.yaml"
	git -C "$work/deploy" add .
	git -C "$work/deploy" -c user.name=test -c user.email=test@example.com commit --quiet -m 'Add the shop'
	git -C "$work/deploy" push --quiet "$work/deploy.git" main
	kubectl -n shop create secret generic git --from-file identity="$work/git_key" --from-file "$work/known_hosts"
	kubectl -n shop create rolebinding deployer --clusterrole edit --serviceaccount shop:default
	kubectl -n shop apply -f - <<-PIPELINE
		apiVersion: sluice.dev/v1alpha1
		kind: Pipeline
		metadata: {name: shop}
		spec: {git: {url: "ssh://root@$host:2222$work/deploy.git", secretRef: {name: git}}, environments: [{name: test, update: {strategy: yaml}, apply: {namespace: shop}}]}
	PIPELINE
	sluice -n shop create bundle shop --image localhost/app:2 --wait --timeout 15m
	git -C "$work/deploy.git" grep 'image: localhost/app:2' main
	kubectl -n shop get pods -o jsonpath='{.items[*].status.containerStatuses[?(@.ready)].imageID}' | grep .
	[[ $(kubectl -n sluice-system get pods -o jsonpath='{.items[*].status.containerStatuses[*].restartCount}') == 0 ]]
}

main() {
	say 'Starting a cluster, and a machine'
	start_network
	start_guest
	start_package_server
	start_git_server
	start_cluster
	prepare_guest
	install_kpssh
	kubectl create deployment app --image localhost/app:1 --replicas 0
	for profile in tls-bootstrap kubeadm; do
		say "$profile: join, and run a pod"
		use_profile "$profile"
		join
		say "$profile: leave, and reboot"
		leave
		reboot_guest
		nothing_runs
		say "$profile: join again"
		join
		[[ $profile == kubeadm ]] || leave
	done
	say 'Installing Sluice from its image, and promoting a release'
	promote
	say 'Everything has passed'
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then main; fi
