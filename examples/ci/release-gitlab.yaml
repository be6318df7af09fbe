# Add to .gitlab-ci.yml. A tag v1.4.0 releases the image with the tag v1.4.0, and
# the job ends with the release's verdict. docs/ci.md lists the settings.
release:
  stage: deploy
  image: buildpack-deps:stable-scm
  rules:
  - if: $CI_COMMIT_TAG =~ /^v/
  variables:
    GIT_STRATEGY: none
  before_script:
  - dir=$(mktemp -d)
  - curl -fsSL -o "$dir/sluice.tar.gz" "$SLUICE_ARCHIVE_URL"
  - echo "$SLUICE_ARCHIVE_SHA256  $dir/sluice.tar.gz" | sha256sum -c -
  - tar -xzf "$dir/sluice.tar.gz" -C "$dir" --strip-components=1
  - export PATH="$dir:$PATH"
  script:
  - >-
    sluice create bundle shop --kubeconfig "$SLUICE_KUBECONFIG"
    --image "registry.example/shop:$CI_COMMIT_TAG"
    --commit-sha "$CI_COMMIT_SHA" --author "$CI_COMMIT_AUTHOR" --ci-run-url "$CI_PIPELINE_URL"
    --idempotency-key "$CI_PIPELINE_ID" --wait --timeout 50m
