# These run the sluice on PATH. To build it, pre-commit would compile every
# program in the module, an API server among them.
- id: sluice-fmt
  name: sluice fmt
  description: Put Kubernetes manifests in one order and one indentation.
  entry: sluice fmt --in-place --ignore-unknown
  language: system
  files: &yaml (\.ya?ml|(^|/)Kustomization)$
  require_serial: true

- id: sluice-fmt-check
  name: sluice fmt --check
  description: Fail if a Kubernetes manifest is not formatted, and show the patch.
  entry: sluice fmt --check --diff --ignore-unknown
  language: system
  files: *yaml
  require_serial: true

- id: sluice-review
  name: sluice review
  description: Review manifests, charts and overlays.
  entry: sluice review
  language: system
  # References are resolved across files, so the changed ones are not enough,
  # and a commit that only deletes one can break another.
  pass_filenames: false
  always_run: true
