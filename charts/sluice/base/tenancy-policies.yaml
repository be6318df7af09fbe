# The selector matches an object that has the label before or after a request, so
# the label is guarded too. A deletecollection is judged object by object.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sluice-restricted
  labels:
    app.kubernetes.io/name: sluice
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels:
        sluice.dev/restricted: "true"
    resourceRules:
    - apiGroups: [apps.sluice.dev]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE, DELETE]
      resources: ["*"]
    - apiGroups: [sluice.dev]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE, DELETE]
      resources: [kuberneteses, tenantmeshlinks]
  validations:
  # The second check admits the namespace controller and the garbage collector.
  - expression: >-
      authorizer.group('sluice.dev').resource('tiers').namespace(request.namespace).name('privileged').check('use').allowed() ||
      authorizer.group('*').resource('*').check('delete').allowed()
    reason: Forbidden
    message: only the privileged tier (sluice-tenant-admin) may set the label sluice.dev/restricted, or change or delete what has it
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sluice-restricted
  labels:
    app.kubernetes.io/name: sluice
spec:
  policyName: sluice-restricted
  validationActions: [Deny]
---
# Otherwise two tenants could open a path between them that the operator never saw.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sluice-shared-services
  labels:
    app.kubernetes.io/name: sluice
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels:
        sluice.dev/shared: "true"
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [services, services/status]
  matchConditions:
  - name: becomes-shared
    expression: oldObject == null || oldObject.metadata.?labels[?'sluice.dev/shared'].orValue('') != 'true'
  validations:
  - expression: authorizer.group('sluice.dev').resource('isolationprofiles').check('update').allowed()
    reason: Forbidden
    message: only the operator, who may update IsolationProfiles, may set the label sluice.dev/shared
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sluice-shared-services
  labels:
    app.kubernetes.io/name: sluice
spec:
  policyName: sluice-shared-services
  validationActions: [Deny]
---
# Deleting a cluster, or pointing it at another, would take its apps along. The controller sets the label.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sluice-guarded-clusters
  labels:
    app.kubernetes.io/name: sluice
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels:
        sluice.dev/guarded: "true"
    resourceRules:
    - apiGroups: [sluice.dev]
      apiVersions: ["*"]
      operations: [UPDATE, DELETE]
      resources: [kuberneteses]
  matchConditions:
  - name: endangers-apps
    expression: >-
      object == null ||
      object.metadata.?labels[?'sluice.dev/guarded'].orValue('') != oldObject.metadata.?labels[?'sluice.dev/guarded'].orValue('') ||
      object.?spec.?kubeconfigSecretRef != oldObject.?spec.?kubeconfigSecretRef
  validations:
  # The garbage collector is not admitted, since regular users can give a cluster an owner.
  - expression: >-
      authorizer.group('sluice.dev').resource('tiers').namespace(request.namespace).name('privileged').check('use').allowed() ||
      namespaceObject.status.phase == 'Terminating'
    reason: Forbidden
    message: >-
      only the privileged tier (sluice-tenant-admin) may delete a cluster with the label sluice.dev/guarded,
      or change that label or its kubeconfigSecretRef
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sluice-guarded-clusters
  labels:
    app.kubernetes.io/name: sluice
spec:
  policyName: sluice-guarded-clusters
  validationActions: [Deny]
