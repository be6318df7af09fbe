module github.com/sluice-cd/sluice/hack/engines/clusterapi

go 1.26.6

// Cluster API takes this module from a folder of its own repository.
replace sigs.k8s.io/cluster-api/api => sigs.k8s.io/cluster-api/api v1.14.0

tool (
	sigs.k8s.io/cluster-api/bootstrap/kubeadm
	sigs.k8s.io/cluster-api/core
)

require sigs.k8s.io/cluster-api v1.14.0 // indirect
