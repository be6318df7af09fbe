# An image of the Jupyter Docker Stacks, or one built on them.
image: quay.io/jupyter/scipy-notebook:2025-12-31
# The size of the home folder's volume, which outlives the release.
storage: 10Gi
serviceType: ClusterIP
resources:
  requests: {cpu: 250m, memory: 512Mi}
