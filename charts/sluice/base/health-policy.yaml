# Several fields can name an environment's health check, and they must agree.
# This is not a rule of the CRD, which would refuse every edit of an environment
# that was stored with a contradiction.
# Environment.CheckHealth is the same rule in Go.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sluice-health
  labels:
    app.kubernetes.io/name: sluice
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [sluice.dev]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [pipelines]
  matchConditions:
  - name: changes-environments
    expression: oldObject == null || object.spec.environments != oldObject.spec.environments
  variables:
  # This and the next two are pairs: for the new Pipeline, and for the stored one.
  - name: environments
    expression: "[dyn(object.spec.environments), oldObject == null ? dyn([]) : dyn(oldObject.spec.environments)]"
  # Each environment has three questions: the type, the object's name, and its
  # namespace. Each question has a list of [field, answer]. The type resource is no
  # answer, since it is the default. A delegate and the type none override the rest.
  - name: claims
    expression: >-
      variables.environments.map(list, list.map(e,
        e.?delivery.?delegate.orValue('none') == 'none' && e.health.type != 'none', {string(e.name): [
        (e.health.type == 'resource' ? [] : [['health.type: ' + string(e.health.type), string(e.health.type)]]) +
        ['argocd', 'flux', 'argoRollouts', 'flagger'].map(f, f in e.health, ['health.' + f, f]) +
        (!e.health.?resource.?kind.hasValue() ? [] : [['health.resource.kind: ' + string(e.health.resource.kind), {
          'Application': 'argocd', 'Kustomization': 'flux', 'HelmRelease': 'flux', 'Rollout': 'argoRollouts', 'Canary': 'flagger'
        }[?e.health.resource.kind].orValue('resource')]])
      ] + ['name', 'namespace'].map(part,
        ['resource', 'argocd', 'flux', 'argoRollouts', 'flagger'].map(f, e.health[?f][?part].orValue('') != '',
          ['health.' + f + '.' + part + ': ' + string(e.health[f][part]), string(e.health[f][part])])
      )}))
  # The first contradiction of each environment that has one.
  - name: contradictions
    expression: >-
      variables.claims.map(list, list.map(e, e.map(name,
        e[name].map(claims, claims.exists(c, c[1] != claims[0][1]),
          'environment "' + name + '": ' + claims[0][0] + ' contradicts ' +
          claims.filter(c, c[1] != claims[0][1])[0][0] + '; remove one of them')
      )[0]).map(found, size(found) > 0, found[0]))
  - name: added
    expression: variables.contradictions[0].filter(c, !(c in variables.contradictions[1]))
  validations:
  - expression: size(variables.added) == 0
    reason: Invalid
    message: the health fields of an environment contradict each other; 'sluice validate' names them
    messageExpression: string(variables.added[0])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sluice-health
  labels:
    app.kubernetes.io/name: sluice
spec:
  policyName: sluice-health
  validationActions: [Deny]
