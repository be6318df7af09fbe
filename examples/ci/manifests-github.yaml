# Save as .github/workflows/manifests.yaml. A pull request fails if a manifest is
# not formatted, or if it adds a P0 or P1 finding. Findings show on their lines.
# docs/ci.md lists the settings.
name: manifests
on: pull_request
permissions:
  contents: read
jobs:
  manifests:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v4
      with:
        fetch-depth: 0 # --base needs the commit at which the branch began
        persist-credentials: false
    - name: Install Sluice
      run: |
        mkdir "$RUNNER_TEMP/sluice" && cd "$RUNNER_TEMP/sluice"
        curl -fsSL -o sluice.tar.gz "$SLUICE_ARCHIVE_URL"
        echo "$SLUICE_ARCHIVE_SHA256  sluice.tar.gz" | sha256sum -c -
        tar -xzf sluice.tar.gz --strip-components=1
        pwd >>"$GITHUB_PATH"
      env:
        SLUICE_ARCHIVE_URL: ${{ vars.SLUICE_ARCHIVE_URL }}
        SLUICE_ARCHIVE_SHA256: ${{ vars.SLUICE_ARCHIVE_SHA256 }}
    - name: Check the format
      run: sluice fmt --check --diff
    - name: Review the change
      if: ${{ !cancelled() }}
      run: sluice review --base "$BASE" --fail-on P1 -o github
      env:
        BASE: origin/${{ github.base_ref }}
