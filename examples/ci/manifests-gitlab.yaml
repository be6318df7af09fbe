# Add to .gitlab-ci.yml. A merge request fails if a manifest is not formatted, or
# if it adds a P0 or P1 finding. docs/ci.md lists the settings.
manifests:
  image: buildpack-deps:stable-scm
  rules:
  - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0" # --base needs the commit at which the branch began
  before_script:
  - dir=$(mktemp -d)
  - curl -fsSL -o "$dir/sluice.tar.gz" "$SLUICE_ARCHIVE_URL"
  - echo "$SLUICE_ARCHIVE_SHA256  $dir/sluice.tar.gz" | sha256sum -c -
  - tar -xzf "$dir/sluice.tar.gz" -C "$dir" --strip-components=1
  - export PATH="$dir:$PATH"
  script:
  - sluice fmt --check --diff
  - sluice review --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --fail-on P1
