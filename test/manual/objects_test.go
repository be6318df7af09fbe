package manual_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/charts"
	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// submitObjects puts every object of the examples and the pages through the API
// server's strict validation and admission. They are dry runs, because the
// controllers would call the addresses in objects that were stored.
func submitObjects(t *testing.T, sluice instance) {
	terminal, dir := sluice.admin(t), t.TempDir()
	crds := "-f charts/kpssh/crds"
	for _, name := range []string{"argo-cd/application-crd.yaml", "flux/kustomize.toolkit.fluxcd.io_kustomizations.yaml", "karpenter/karpenter.sh_nodepools.yaml"} {
		crds += " -f " + locate.Shared(t, "crds/"+name)
	}
	terminal.run(t, "kubectl apply --server-side "+crds+"\nkubectl wait --for condition=Established --timeout 2m "+crds)

	count, namespaces, definitions := 0, map[string]bool{"objects": true}, ""
	for place, text := range manifests(t, terminal) {
		objects, err := charts.Decode([]byte(text))
		if err != nil {
			t.Fatalf("%s: %v", place, err)
		}
		for _, object := range objects {
			count++
			if object.GetNamespace() != "" {
				namespaces[object.GetNamespace()] = true
			}
			// The kinds of apps exist only once their definitions do.
			if object.GetKind() == "ApplicationDefinition" {
				encoded, err := object.MarshalJSON()
				must(t, err)
				definitions += string(encoded)
			}
		}
		must(t, os.WriteFile(filepath.Join(dir, strings.ReplaceAll(place, "/", "_")+".yaml"), []byte(text), 0o600))
	}
	ensureNamespaces(t, terminal, namespaces)
	terminal.run(t, "kubectl apply --server-side -f - <<'END'\n"+definitions+"END\nkubectl wait --for condition=Ready --timeout 2m applicationdefinitions --all")

	// Objects that name no namespace must not meet the tutorial's.
	terminal.run(t, `cp "$KUBECONFIG" ~/kubeconfig; export KUBECONFIG=~/kubeconfig; kubectl config set-context --current --namespace objects`)
	output := terminal.run(t, "kubectl apply --server-side --force-conflicts --dry-run=server --validate=strict --warnings-as-errors -f "+dir)
	if accepted := strings.Count(output, "(server dry run)"); accepted != count {
		t.Errorf("of %d objects, %d were accepted:\n%s", count, accepted, output)
	}
	// The API server cannot compile a gate or follow dependsOn.
	terminal.run(t, fmt.Sprintf(`for file in $(grep -l '^apiVersion: sluice.dev/' %s/*); do sluice validate "$file"; done`, dir))
}

// manifests returns the examples' files, their overlays as built, and the pages' whole objects, by their places.
func manifests(t *testing.T, terminal *shell) map[string]string {
	t.Helper()
	found := map[string]string{}
	for _, name := range files(t, ".yaml", "examples") {
		dir := path.Dir(name)
		if path.Base(name) == "kustomization.yaml" {
			found[dir] = terminal.run(t, "kubectl kustomize "+dir)
		} else if _, err := fs.Stat(checkout(t), dir+"/kustomization.yaml"); err != nil && dir != "examples/ci" {
			found[name] = read(t, name)
		}
	}
	// Only the engines' tests have its CRD, and they apply it.
	delete(found, "examples/flux/source.yaml")
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			// No test has the CRDs of External Secrets.
			if b.language == "yaml" && strings.Contains("\n"+b.text, "\napiVersion: ") && !strings.Contains(b.text, "external-secrets.io/") {
				found[b.place] = b.text
			}
		}
	}
	return found
}

func ensureNamespaces(t *testing.T, terminal *shell, names map[string]bool) {
	t.Helper()
	var documents strings.Builder
	for name := range names {
		_, _ = fmt.Fprintf(&documents, "---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n", name)
	}
	terminal.run(t, "kubectl apply --server-side -f - <<'END'\n"+documents.String()+"END")
}
