# Sluice sends a Secret to the address that stands beside its name. So whoever names a
# Secret, or changes that address, must be allowed to get or use it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sluice-secrets
  labels:
    app.kubernetes.io/name: sluice
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [sluice.dev]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [kuberneteses, metricchecks, notificationhooks, pipelines, policygates, subscriptions]
  matchConditions:
  - name: lacks-the-right-on-every-secret
    expression: >-
      (oldObject == null || object.spec != oldObject.spec) &&
      !['get', 'use'].exists(verb, authorizer.group('').resource('secrets').namespace(request.namespace).check(verb).allowed())
  variables:
  # For the new spec and the old, a text "SECRET FIELD ADDRESS" for each part of an
  # address. Kubernetes 1.31 cannot flatten a list, so the steps' are joined and split;
  # a webhook's URL holds no white space.
  - name: bindings
    expression: >-
      [object, oldObject].map(o, o == null ? [] : [dyn(o.spec)].map(s,
        has(s.environments) ?
          (has(s.git.secretRef) ? [
            s.git.secretRef.name + ' git.secretRef url=' + s.git.url,
            s.git.secretRef.name + ' git.secretRef apiURL=' + s.git.?apiURL.orValue(''),
            s.git.secretRef.name + ' git.secretRef provider=' + s.git.?provider.orValue('')] : []) +
          s.?remoteSources.orValue([]).map(r, r.secretRef.name + ' remoteSources[].secretRef ' + r.url) +
          s.?sources.orValue([]).map(r, has(r.secretRef), r.secretRef.name + ' sources[].secretRef ' + r.url) +
          s.environments.map(e, e.?health.?cluster.orValue('') != '', e.health.cluster + ' environments[].health.cluster ') +
          s.environments.map(e, e.?health.?kubeconfigSecretRef.hasValue(),
            e.health.kubeconfigSecretRef.name + ' environments[].health.kubeconfigSecretRef ' + e.health.kubeconfigSecretRef.?key.orValue('')) +
          s.environments.map(e, e.?steps.orValue([]).map(step, step.?webhook.?secretRef.hasValue(),
            step.webhook.secretRef.name + ' environments[].steps[].webhook.secretRef ' + step.webhook.url).join('\n')).join('\n').split('\n').filter(b, b != '') :
        s.?webhook.?secretRef.hasValue() ? [s.webhook.secretRef.name + ' webhook.secretRef ' + s.webhook.?url.orValue('')] :
        has(s.kubeconfigSecretRef) ? [s.kubeconfigSecretRef.name + ' kubeconfigSecretRef ' + s.kubeconfigSecretRef.?key.orValue('')] :
        s.?verify.?secretRef.hasValue() ? [s.verify.secretRef.name + ' verify.secretRef '] :
        !has(s.secretRef) ? [] :
        has(s.prometheusURL) ? [s.secretRef.name + ' secretRef ' + s.prometheusURL] :
        has(s.image) ? ([s.image.registry] + s.image.?with.orValue([])).map(r, s.secretRef.name + ' secretRef image=' + r) :
        has(s.chart) ? [s.secretRef.name + ' secretRef chart=' + s.chart.repository] :
        [s.secretRef.name + ' secretRef git=' + s.git.repoURL])[0])
  # The new ones, as [SECRET, FIELD, ADDRESS].
  - name: from0
    expression: variables.bindings[0].filter(b, !(b in variables.bindings[1])).map(b, b.split(' ', 3))
  # The API server lets an expression ask it twice, and a policy 28 times. So each Secret has
  # a validation of its own, and each of these lists is the one before without its first Secret.
  - {name: from1, expression: 'variables.from0.filter(b, b[0] != variables.from0[0][0])'}
  - {name: from2, expression: 'variables.from1.filter(b, b[0] != variables.from1[0][0])'}
  - {name: from3, expression: 'variables.from2.filter(b, b[0] != variables.from2[0][0])'}
  - {name: from4, expression: 'variables.from3.filter(b, b[0] != variables.from3[0][0])'}
  - {name: from5, expression: 'variables.from4.filter(b, b[0] != variables.from4[0][0])'}
  - {name: from6, expression: 'variables.from5.filter(b, b[0] != variables.from5[0][0])'}
  - {name: from7, expression: 'variables.from6.filter(b, b[0] != variables.from6[0][0])'}
  - {name: from8, expression: 'variables.from7.filter(b, b[0] != variables.from7[0][0])'}
  - {name: from9, expression: 'variables.from8.filter(b, b[0] != variables.from8[0][0])'}
  - {name: from10, expression: 'variables.from9.filter(b, b[0] != variables.from9[0][0])'}
  - {name: from11, expression: 'variables.from10.filter(b, b[0] != variables.from10[0][0])'}
  - {name: from12, expression: 'variables.from11.filter(b, b[0] != variables.from11[0][0])'}
  - name: secrets
    expression: authorizer.group('').resource('secrets').namespace(request.namespace)
  - name: refusal
    expression: >-
      'spec.%s: to name the Secret ' + request.namespace + '/%s, or change where it is sent, you need the verb "get" or "use" on it'
  validations:
  - expression: size(variables.from12) == 0
    reason: Forbidden
    message: >-
      one change may name at most 12 Secrets anew or with a new address, unless you have the verb "get" or "use" on
      every Secret of the namespace; make it in several steps
  - expression: size(variables.from0) == 0 || ['get', 'use'].exists(verb, variables.secrets.name(variables.from0[0][0]).check(verb).allowed())
    reason: Forbidden
    messageExpression: variables.refusal.format([variables.from0[0][1], variables.from0[0][0]])
  - expression: size(variables.from1) == 0 || ['get', 'use'].exists(verb, variables.secrets.name(variables.from1[0][0]).check(verb).allowed())
    reason: Forbidden
    messageExpression: variables.refusal.format([variables.from1[0][1], variables.from1[0][0]])
  - expression: size(variables.from2) == 0 || ['get', 'use'].exists(verb, variables.secrets.name(variables.from2[0][0]).check(verb).allowed())
    reason: Forbidden
    messageExpression: variables.refusal.format([variables.from2[0][1], variables.from2[0][0]])
  - expression: size(variables.from3) == 0 || ['get', 'use'].exists(verb, variables.secrets.name(variables.from3[0][0]).check(verb).allowed())
    reason: Forbidden
    messageExpression: variables.refusal.format([variables.from3[0][1], variables.from3[0][0]])
  - expression: size(variables.from4) == 0 || ['get', 'use'].exists(verb, variables.secrets.name(variables.from4[0][0]).check(verb).allowed())
    reason: Forbidden
    messageExpression: variables.refusal.format([variables.from4[0][1], variables.from4[0][0]])
  - expression: size(variables.from5) == 0 || ['get', 'use'].exists(verb, variables.secrets.name(variables.from5[0][0]).check(verb).allowed())
    reason: Forbidden
    messageExpression: variables.refusal.format([variables.from5[0][1], variables.from5[0][0]])
  - expression: size(variables.from6) == 0 || ['get', 'use'].exists(verb, variables.secrets.name(variables.from6[0][0]).check(verb).allowed())
    reason: Forbidden
    messageExpression: variables.refusal.format([variables.from6[0][1], variables.from6[0][0]])
  - expression: size(variables.from7) == 0 || ['get', 'use'].exists(verb, variables.secrets.name(variables.from7[0][0]).check(verb).allowed())
    reason: Forbidden
    messageExpression: variables.refusal.format([variables.from7[0][1], variables.from7[0][0]])
  - expression: size(variables.from8) == 0 || ['get', 'use'].exists(verb, variables.secrets.name(variables.from8[0][0]).check(verb).allowed())
    reason: Forbidden
    messageExpression: variables.refusal.format([variables.from8[0][1], variables.from8[0][0]])
  - expression: size(variables.from9) == 0 || ['get', 'use'].exists(verb, variables.secrets.name(variables.from9[0][0]).check(verb).allowed())
    reason: Forbidden
    messageExpression: variables.refusal.format([variables.from9[0][1], variables.from9[0][0]])
  - expression: size(variables.from10) == 0 || ['get', 'use'].exists(verb, variables.secrets.name(variables.from10[0][0]).check(verb).allowed())
    reason: Forbidden
    messageExpression: variables.refusal.format([variables.from10[0][1], variables.from10[0][0]])
  - expression: size(variables.from11) == 0 || ['get', 'use'].exists(verb, variables.secrets.name(variables.from11[0][0]).check(verb).allowed())
    reason: Forbidden
    messageExpression: variables.refusal.format([variables.from11[0][1], variables.from11[0][0]])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sluice-secrets
  labels:
    app.kubernetes.io/name: sluice
spec:
  policyName: sluice-secrets
  validationActions: [Deny]
