# The branch that the Pipeline writes. Sluice asks Flux to fetch it after each
# push, so the interval can be long. The Secret has a username and a password.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: shop
  namespace: flux-system
spec:
  interval: 10m
  url: https://git.example.com/team-a/deploy.git
  ref: {branch: main}
  secretRef: {name: shop-git}
