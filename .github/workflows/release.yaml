# test/release runs each "run" of this file. CONTRIBUTING.md says what a release consists of.
name: release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+", "v[0-9]+.[0-9]+.[0-9]+-*"]
permissions: {}
defaults:
  run: {shell: bash}
jobs:
  packages:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions: {contents: read, packages: write}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      # A release is built from source alone, and not from what other runs have cached.
      - uses: actions/setup-go@v6
        with: {go-version: "1.26", check-latest: true, cache: false}
      - uses: azure/setup-helm@v4
        with: {version: v4.2.0}
      - name: Publish the image and the chart
        env:
          REGISTRY: ghcr.io
          TOKEN: ${{ github.token }}
        run: |
          # A registry allows no capitals in a name.
          location=$REGISTRY/${GITHUB_REPOSITORY,,}
          image=$location/muster-controller
          tag=$GITHUB_REF_NAME

          sed -i "s|^  repository: \"\"|  repository: $image|" deploy/chart/values.yaml
          helm package deploy/chart --version "${tag#v}" --app-version "$tag" --destination "$RUNNER_TEMP"

          # Both pushes read this one login.
          export DOCKER_CONFIG=$RUNNER_TEMP HELM_REGISTRY_CONFIG=$RUNNER_TEMP/config.json
          helm registry login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          go run ./deploy/image -arch amd64,arm64 -version "$tag" -push "$image:$tag"
          helm push "$RUNNER_TEMP/muster-${tag#v}.tgz" "oci://$location/charts"

  # The release's page appears last, when all that belongs to it can be pulled.
  binaries:
    needs: packages
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions: {contents: write}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: actions/setup-go@v6
        with: {go-version: "1.26", check-latest: true, cache: false}
      - uses: goreleaser/goreleaser-action@v6
        with: {version: "~> v2", install-only: true}
      - name: Publish the binaries
        env:
          GITHUB_TOKEN: ${{ github.token }}
          # The commit may have the tag of a release candidate too.
          GORELEASER_CURRENT_TAG: ${{ github.ref_name }}
        # Each target compiles Kubernetes, which takes all cores and much memory.
        run: goreleaser release --clean --parallelism 1 --timeout 2h
