apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -test
labels:
- pairs: {app.kubernetes.io/instance: shop-test}
  includeSelectors: true
resources:
- ../../base
images:
- name: registry.example/shop
  newTag: 1.0.0
