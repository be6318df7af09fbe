package controlplane

import (
	"runtime/debug"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/server"
	"k8s.io/component-base/compatibility"
	baseversion "k8s.io/component-base/version"
)

// Version returns the version of the Kubernetes in this program, such as
// v1.37.2. Kubernetes itself learns it only from linker flags, which go install
// does not pass, but every build records the versions of its modules.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "k8s.io/kubernetes" {
				return module.Version
			}
		}
	}
	return "v" + baseversion.DefaultKubeBinaryVersion + ".0"
}

// reportRealVersion replaces v0.0.0-master, which kubectl and Helm reject.
func reportRealVersion(servers ...*server.Config) {
	for _, config := range servers {
		config.EffectiveVersion = realVersion{config.EffectiveVersion}
	}
}

type realVersion struct{ compatibility.EffectiveVersion }

func (v realVersion) Info() *version.Info {
	info := v.EffectiveVersion.Info()
	info.GitVersion, info.GitCommit = Version(), ""
	return info
}
