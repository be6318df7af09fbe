# Save as .github/workflows/manifests.yaml. A pull request fails if a manifest is
# not formatted, or if it adds a P0 or P1 finding. Findings show on their lines.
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
    - uses: actions/setup-go@v5
      with:
        go-version: stable
        cache: false
    - name: Install Sluice
      run: go install "github.com/sluice-cd/sluice/cmd/sluice@$SLUICE_VERSION"
      env:
        SLUICE_VERSION: latest # Pin this: a new release may bring new checks.
    - name: Check the format
      run: sluice fmt --check --diff
    - name: Review the change
      if: ${{ !cancelled() }}
      run: sluice review --base "$BASE" --fail-on P1 -o github
      env:
        BASE: origin/${{ github.base_ref }}
