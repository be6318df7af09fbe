apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: demo-uat
resources:
- ../../base
replicas:
- name: shop
  count: 2
images:
- name: registry.example/shop
  newTag: 1.0.0 # Sluice changes this value and nothing else.
