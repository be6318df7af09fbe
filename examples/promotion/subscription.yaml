# Releases each new 1.x tag, pinned by digest, with no call from CI. The Secret
# "registry" is an image pull secret; leave it out for a public image.
apiVersion: sluice.dev/v1alpha1
kind: Subscription
metadata:
  name: shop
  namespace: team-a
spec:
  type: image
  pipeline: shop
  secretRef: {name: registry}
  image:
    registry: registry.example/shop
    semver: ">=1.0 <2"
    interval: 2m
