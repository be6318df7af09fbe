# Add to .gitlab-ci.yml. A merge request fails if a manifest is not formatted, or
# if it adds a P0 or P1 finding.
manifests:
  image: golang:1.26
  rules:
  - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0" # --base needs the commit at which the branch began
    SLUICE_VERSION: latest # Pin this: a new release may bring new checks.
  script:
  - go install "github.com/sluice-cd/sluice/cmd/sluice@$SLUICE_VERSION"
  - sluice fmt --check --diff
  - sluice review --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --fail-on P1
