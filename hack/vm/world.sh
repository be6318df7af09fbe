# shellcheck shell=bash
# The servers and the machine of the scenario, which sources this. It is in namespaces of its own, where
# loopback is the only network, and which end with it. The guest sees that loopback as 10.0.2.2.

: "${cache:?}" "${work:?}"
host=10.0.2.2 guest=10.0.2.15
export KUBECONFIG=$work/kubernetes/super-admin.conf

# daemon NAME COMMAND... starts a server, with its output in NAME.log.
daemon() { "${@:2}" >"$work/$1.log" 2>&1 & }

# eventually COMMAND... is patient, since the guest is emulated.
eventually() {
	local deadline=$((SECONDS + 900))
	until "$@" >"$work/last.log" 2>&1; do
		((SECONDS < deadline)) || { echo "Still failing: $*" && cat "$work/last.log" && return 1; } >&2
		sleep 2
	done
}

on_guest() {
	ssh -F none -i "$cache/guest/key" -o BatchMode=yes -o ConnectTimeout=60 -o LogLevel=ERROR \
		-o StrictHostKeyChecking=accept-new -o UserKnownHostsFile="$work/guest_keys" "root@$guest" "$@"
}

start_network() {
	mount -t tmpfs none /run
	ip link set lo up
	ip address add "$host/32" dev lo
	# QEMU listens on the guest's address, and passes on the caller's.
	ip route add local "$guest" dev lo src "$host"
}

start_guest() {
	daemon qemu qemu-system-x86_64 -machine q35 -accel tcg -cpu Nehalem -smp 2 -m 4096 -nodefaults -display none -serial "file:$work/console.log" \
		-kernel "$cache/guest/vmlinuz" -initrd "$cache/guest/initrd.img" -append 'root=/dev/vda rw console=ttyS0 quiet mitigations=off' \
		-drive "file=$cache/guest/disk,format=raw,if=virtio,snapshot=on,cache=unsafe" -device virtio-rng-pci \
		-drive "file=$cache/images,format=raw,if=virtio,snapshot=on,cache=unsafe" \
		-nic "user,model=virtio-net-pci,ipv6=off,hostfwd=tcp:$guest:22-$guest:22,hostfwd=tcp:$guest:10250-$guest:10250"
}

# start_cluster has kubeadm make all that it would for a cluster, but runs the control plane as plain processes.
start_cluster() {
	local dir=$work/kubernetes pki=$work/kubernetes/pki phase
	cat >"$work/kubeadm.yaml" <<-CONFIG
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: InitConfiguration
		localAPIEndpoint: {advertiseAddress: $host}
		nodeRegistration: {name: control-plane, criSocket: "unix:///none"}
		---
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: ClusterConfiguration
		kubernetesVersion: $(kubeadm version -o short | grep -o '^v[0-9.]*')
		certificatesDir: $pki
		networking: {serviceSubnet: 10.95.0.0/16}
	CONFIG
	init() { kubeadm init phase "$@" --config "$work/kubeadm.yaml" >>"$work/kubeadm.log" 2>&1; }
	init certs all
	init kubeconfig all --kubeconfig-dir "$dir"
	daemon etcd etcd --data-dir "$work/etcd" --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
	daemon apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$host" --service-cluster-ip-range 10.95.0.0/16 \
		--tls-cert-file "$pki/apiserver.crt" --tls-private-key-file "$pki/apiserver.key" --client-ca-file "$pki/ca.crt" \
		--kubelet-client-certificate "$pki/apiserver-kubelet-client.crt" --kubelet-client-key "$pki/apiserver-kubelet-client.key" \
		--kubelet-preferred-address-types InternalIP --authorization-mode Node,RBAC --enable-admission-plugins NodeRestriction --enable-bootstrap-token-auth \
		--service-account-issuer https://kubernetes.default.svc --service-account-key-file "$pki/sa.pub" --service-account-signing-key-file "$pki/sa.key"
	eventually kubectl get --raw /readyz
	daemon controllers kube-controller-manager --kubeconfig "$dir/controller-manager.conf" --secure-port 0 --leader-elect=false \
		--controllers '*,bootstrapsigner' --use-service-account-credentials --root-ca-file "$pki/ca.crt" --service-account-private-key-file "$pki/sa.key" \
		--cluster-signing-cert-file "$pki/ca.crt" --cluster-signing-key-file "$pki/ca.key" --flex-volume-plugin-dir "$work/flex" --node-monitor-grace-period 3m
	daemon scheduler kube-scheduler --kubeconfig "$dir/scheduler.conf" --secure-port 0 --leader-elect=false
	kubectl create clusterrolebinding kubeadm:cluster-admins --clusterrole cluster-admin --group kubeadm:cluster-admins
	for phase in 'upload-config kubeadm' bootstrap-token; do
		# shellcheck disable=SC2086 # A phase may be two words.
		init $phase --kubeconfig "$dir/admin.conf"
	done
	# That phase of kubeadm would go on to wait for this machine's Node.
	kubeadm config print init-defaults --component-configs KubeletConfiguration 2>/dev/null |
		sed -e '1,/^apiVersion: kubelet/{/^apiVersion: kubelet/!d}' -e 's/10\.96\.0\.10/10.95.0.10/' -e '/^resolvConf:/d' >"$work/kubelet"
	kubectl -n kube-system create configmap kubelet-config --from-file "$work/kubelet"
	kubectl -n kube-system create role kubelet-config --verb get --resource configmaps --resource-name kubelet-config
	kubectl -n kube-system create rolebinding kubelet-config --role kubelet-config --group system:bootstrappers:kubeadm:default-node-token
}

start_package_server() { daemon packages busybox httpd -f -p 127.0.0.1:8000 -h "$cache/packages"; }

# start_git_server serves $work/deploy.git over SSH to the key $work/git_key, which can do nothing else.
start_git_server() {
	ssh-keygen -q -t ed25519 -N '' -f "$work/git_host"
	ssh-keygen -q -t ed25519 -N '' -f "$work/git_key"
	echo "[$host]:2222 $(cat "$work/git_host.pub")" >"$work/known_hosts"
	git init --quiet --bare --initial-branch main "$work/deploy.git"
	mkdir /run/sshd
	# shellcheck disable=SC2016 # sshd's shell expands it.
	daemon sshd "$(command -v sshd)" -D -e -f /dev/null -o ListenAddress=127.0.0.1:2222 -h "$work/git_host" -o StrictModes=no -o PasswordAuthentication=no \
		-o AuthorizedKeysFile="$work/git_key.pub" -o ForceCommand='git-shell -c "$SSH_ORIGINAL_COMMAND"'
}

# prepare_guest does what a CNI's DaemonSet would.
prepare_guest() {
	eventually on_guest true
	on_guest 'mkdir -p /etc/cni/net.d && cat >/etc/cni/net.d/10-test.conflist' <<-CNI
		{"cniVersion": "1.0.0", "name": "test", "plugins": [{"type": "bridge", "bridge": "cni0", "isGateway": true, "ipMasq": true,
		"ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
	CNI
}

# route_api lets pods reach the API server's Service, until the next reboot.
route_api() { on_guest iptables -t nat -A PREROUTING -d 10.95.0.1 -p tcp --dport 443 -j DNAT --to-destination "$host:6443"; }
