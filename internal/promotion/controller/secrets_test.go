package controller_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-cd/sluice/charts"
	"github.com/sluice-cd/sluice/internal/testkit"
	"github.com/sluice-cd/sluice/internal/testkit/scenario"
)

const (
	repository = "git: {url: 'https://git.invalid/x'}, "
	gitSteps   = "{uses: git-clone}, {uses: git-commit}, {uses: git-push}"
)

// secretFields has a spec for each field that names a Secret. It names "mine", and
// each of moves, as "old>new", sends that elsewhere.
var secretFields = map[string]struct {
	spec  string
	moves []string
}{
	"Pipeline git.secretRef": {
		"{git: {url: 'https://git.invalid/x', secretRef: {name: mine}}, environments: [{name: a}]}",
		[]string{"git.invalid>other.invalid", "/x'>/y'", "/x'>/x', apiURL: 'https://other.invalid'", "/x'>/x', provider: gitea"},
	},
	"Pipeline remoteSources[].secretRef": {
		"{" + repository + "remoteSources: [{url: 'https://charts.invalid', secretRef: {name: mine}}], environments: [{name: a}]}",
		[]string{"charts.invalid>other.invalid", "/x'}>/x', secretRef: {name: mine}}"},
	},
	"Pipeline sources[].secretRef": {
		"{" + repository + "sources: [{image: a, url: 'https://code.invalid/a', secretRef: {name: mine}}, {image: b, url: 'https://open.invalid/b'}], environments: [{name: a}]}",
		[]string{"code.invalid>other.invalid"},
	},
	"Pipeline environments[].steps[].webhook.secretRef": {
		"{" + repository + "environments: [{name: a}, {name: b, steps: [" + gitSteps + ", {uses: ask, webhook: {url: 'https://hook.invalid', secretRef: {name: mine}}}]}]}",
		[]string{"hook.invalid>other.invalid", "{name: a}>{name: a, health: {cluster: mine}}"},
	},
	"Pipeline environments[].health.cluster": {"{" + repository + "environments: [{name: a}, {name: b, health: {cluster: mine}}]}", nil},
	"Pipeline environments[].health.kubeconfigSecretRef": {
		"{" + repository + "environments: [{name: a, health: {kubeconfigSecretRef: {name: mine, key: viewer}}}]}", []string{"viewer>admin"},
	},
	"Subscription secretRef": {
		"{type: image, pipeline: none, secretRef: {name: mine}, image: {registry: registry.invalid/a}}",
		[]string{"registry.invalid>other.invalid", "registry.invalid>http://registry.invalid", "/a}>/a, with: [other.invalid/b]}"},
	},
	"Subscription secretRef for a chart": {
		"{type: chart, pipeline: none, secretRef: {name: mine}, chart: {repository: 'oci://charts.invalid/a'}}", []string{"charts.invalid>other.invalid"},
	},
	"Subscription secretRef for git": {
		"{type: git, pipeline: none, secretRef: {name: mine}, git: {repoURL: 'https://git.invalid/x'}}", []string{"git.invalid>other.invalid"},
	},
	"MetricCheck secretRef": {
		"{prometheusURL: 'https://metrics.invalid', secretRef: {name: mine}, query: up, threshold: {operator: gt, value: 0}}",
		[]string{"metrics.invalid>other.invalid"},
	},
	"PolicyGate verify.secretRef":        {"{verify: {secretRef: {name: mine}}}", nil},
	"NotificationHook webhook.secretRef": {"{webhook: {secretRef: {name: mine}}}", []string{"mine}>mine}, url: 'https://other.invalid'"}},
	"Kubernetes kubeconfigSecretRef":     {"{provisioner: existing, kubeconfigSecretRef: {name: mine, key: viewer}}", []string{"viewer>admin"}},
}

// grantSecrets lets an account write every kind of Sluice's, and do one thing with some Secrets, or with all.
func grantSecrets(tm *scenario.Team, account, verb string, names ...string) {
	tm.Apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %s}, rules: [
		{apiGroups: [sluice.dev], resources: ['*'], verbs: [create, patch]},
		{apiGroups: [''], resources: [secrets], verbs: [%s], resourceNames: [%s]}]}`, account, verb, strings.Join(names, ", ")))
	tm.Apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}, subjects: [{kind: ServiceAccount, name: %[1]s}]}`, account))
	testkit.Eventually(tm.T, func() error {
		return tm.TryApply(tm.As(account), scenario.Manifest("Pipeline", account, "{"+repository+"environments: [{name: a}]}"))
	})
}

func wantRefusal(t *testing.T, what string, err error, words string) {
	t.Helper()
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), words) {
		t.Errorf("%s gave %v, want a refusal with %q", what, err, words)
	}
}

func TestNamingASecretOrMovingItsAddressTakesARight(t *testing.T) {
	tm := newTeam(t, nil)
	grantSecrets(tm, "nobody", "list")
	grantSecrets(tm, "getter", "get", "mine")
	grantSecrets(tm, "user", "use", "mine")
	grantSecrets(tm, "wide", "use")
	nobody := tm.As("nobody")
	// A new API server takes a moment to load its policies.
	testkit.Eventually(t, func() error {
		if tm.TryApply(client.NewDryRunClient(nobody), scenario.Manifest("PolicyGate", "probe", secretFields["PolicyGate verify.secretRef"].spec)) == nil {
			return errors.New("the policy is not in force")
		}
		return nil
	})
	for i, key := range slices.Sorted(maps.Keys(secretFields)) {
		words, field := strings.Fields(key), secretFields[key]
		manifest := scenario.Manifest(words[0], fmt.Sprint("o", i), field.spec)
		wantRefusal(t, key, tm.TryApply(nobody, manifest), "spec."+words[1]+": to name the Secret "+tm.Namespace+"/mine")

		for _, account := range []string{"getter", "user", "wide"} {
			if err := tm.TryApply(tm.As(account), scenario.Manifest(words[0], fmt.Sprint(account, i), field.spec)); err != nil {
				t.Errorf("%s as %s: %v", key, account, err)
			}
		}
		tm.Apply(manifest)
		wantRefusal(t, key+" with another Secret", tm.TryApply(tm.As("user"), strings.Replace(manifest, "mine", "theirs", 1)), "/theirs")
		for _, move := range field.moves {
			from, to, _ := strings.Cut(move, ">")
			wantRefusal(t, key+" with "+to, tm.TryApply(nobody, strings.Replace(manifest, from, to, 1)), "/mine")
		}
		other := map[string]string{
			"Pipeline": "{paused: true, ", "Subscription": "{", "MetricCheck": "{interval: 9m, ",
			"NotificationHook": "{format: slack, ", "Kubernetes": "{componentProfile: minimal, ", "PolicyGate": "{message: hello, ",
		}[words[0]]
		edited := strings.NewReplacer("pipeline: none", "pipeline: next", "[{name: a", "[{name: first}, {name: a").Replace(other + field.spec[1:])
		if err := tm.TryApply(nobody, scenario.Manifest(words[0], fmt.Sprint("o", i), edited)); err != nil {
			t.Errorf("%s: an edit that moves no Secret: %v", key, err)
		}
	}
}

func TestEachOfManySecretsIsChecked(t *testing.T) {
	tm := newTeam(t, nil)
	var names []string
	for i := range 13 {
		names = append(names, fmt.Sprint("s", i))
	}
	grantSecrets(tm, "user", "use", names...)
	user := tm.As("user")
	// Each of 100 environments has a cluster and a webhook.
	pipeline := func(secrets ...string) string {
		var environments []string
		for i := range 100 {
			environments = append(environments, fmt.Sprintf(
				"{name: e%[1]d, health: {cluster: %[2]s}, steps: [%[3]s, {uses: ask, webhook: {url: 'https://hook.invalid/%[1]d', secretRef: {name: %[2]s}}}]}",
				i, secrets[i%len(secrets)], gitSteps))
		}
		return scenario.Manifest("Pipeline", "p", "{"+repository+"environments: ["+strings.Join(environments, ", ")+"]}")
	}
	for i := range 12 {
		wantRefusal(t, fmt.Sprint("another's Secret in place ", i), tm.TryApply(user, pipeline(slices.Insert(slices.Clone(names[:11]), i, "theirs")...)), "/theirs")
	}
	wantRefusal(t, "13 at once", tm.TryApply(user, pipeline(names...)), "at most 12")
	for _, secrets := range [][]string{names[:12], names[1:]} {
		if err := tm.TryApply(user, pipeline(secrets...)); err != nil {
			t.Errorf("12 at once: %v", err)
		}
	}
}

// A field that is added to the API must be added to the policy.
func TestEveryFieldThatNamesASecretHasACase(t *testing.T) {
	objects, err := charts.Base()
	if err != nil {
		t.Fatal(err)
	}
	found := 0
	var walk func(kind, path string, schema map[string]any)
	walk = func(kind, path string, schema map[string]any) {
		if items, ok := schema["items"].(map[string]any); ok {
			walk(kind, path+"[]", items)
		}
		properties, _ := schema["properties"].(map[string]any)
		for name, property := range properties {
			at := strings.TrimPrefix(path+"."+name, ".")
			if strings.Contains(strings.ToLower(name), "secret") {
				if found++; secretFields[kind+" "+at].spec == "" {
					t.Errorf("%s's spec.%s has no case", kind, at)
				}
			}
			walk(kind, at, property.(map[string]any))
		}
	}
	for _, crd := range objects {
		kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
		versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
		// Only the controller writes a PRStatus.
		if len(versions) > 0 && kind != "PRStatus" {
			spec, _, _ := unstructured.NestedMap(versions[0].(map[string]any), "schema", "openAPIV3Schema", "properties", "spec")
			walk(kind, "", spec)
		}
	}
	if found == 0 {
		t.Error("the walk found no field")
	}
}
