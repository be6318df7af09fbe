package engines_test

import (
	"fmt"
	"strings"

	"github.com/sluice-cd/sluice/internal/testkit/forgetest"
)

// app is the Application of a scenario that has only one.
var app = object{"Application", "argocd", "$NS"}

const (
	argoCDHealth = "type: argocd, resource: {name: $NS}"

	prodSource = "source: {repoURL: $URL, targetRevision: main, path: environments/prod}"
	autoSync   = "syncPolicy: {automated: {prune: true}}"
	// By default Argo CD tries a sync again for five minutes before it calls it failed.
	retriesOnce = "spec: {syncPolicy: {retry: {limit: 1, backoff: {duration: 1s}}}}"
)

// application returns an Application that deploys to the team's namespace, given the rest of its spec.
func application(name string, fields ...string) string {
	return withSpec(fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s, namespace: argocd}
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: $NS}
`, name), fields...)
}

// argoCDCredentials returns the Secret with which Argo CD reads the team's repository,
// or with the type repository-write pushes to it.
func argoCDCredentials(secretType string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Secret
metadata:
  name: $NS-%[1]s
  namespace: argocd
  labels: {argocd.argoproj.io/secret-type: %[1]s}
stringData: {url: $URL, username: %[2]s, password: $TOKEN}`, secretType, forgetest.Bot)
}

// useArgoCD commits the files, grants what the guide asks for, and applies Argo CD's objects.
func (tm *team) useArgoCD(files map[string]string, objects ...string) {
	tm.T.Helper()
	tm.commit("Start the repository", files)
	tm.Grant("default", "view")
	tm.allow("argocd", "list, watch, patch", "argoproj.io", "applications")
	tm.apply(append([]string{argoCDCredentials("repository")}, objects...)...)
}

// underArgoCD has one Application sync the files of prod, and waits for its first sync.
func (tm *team) underArgoCD(files map[string]string) {
	tm.T.Helper()
	tm.useArgoCD(files, application(app.name, prodSource, autoSync))
	tm.await(app, "{.status.operationState.phase}", "Succeeded")
}

// refresh asks Argo CD to look at Git, as a webhook does.
func (tm *team) refresh(o object) {
	tm.T.Helper()
	tm.patch(o, "metadata: {annotations: {argocd.argoproj.io/refresh: normal}}")
}

// sync starts a sync to the branch's head, as `argocd app sync` does. If the last
// operation's state stayed, Argo CD would take its results for this one's.
func (tm *team) sync(o object, options ...string) {
	tm.T.Helper()
	head := tm.Repo.Tip(tm.T, "main")
	tm.refresh(o)
	tm.await(o, "{.status.sync.revision}", head)
	tm.patch(o, fmt.Sprintf("operation: {initiatedBy: {username: alice}, sync: {revision: %q, syncOptions: [%s]}}\nstatus: {operationState: null}",
		head, strings.Join(options, ", ")))
}
