package v1alpha1

func init() {
	kinds = append(kinds,
		&ApplicationDefinition{}, &ApplicationDefinitionList{},
		&ComponentProfile{}, &ComponentProfileList{},
		&IsolationProfile{}, &IsolationProfileList{},
		&Kubernetes{}, &KubernetesList{},
		&TenantMeshLink{}, &TenantMeshLinkList{},
	)
}
