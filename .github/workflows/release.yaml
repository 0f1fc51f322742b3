name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yaml

  release:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ github.ref_name }}
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
        cache: false
    - uses: mamba-org/setup-micromamba@v2
    - uses: docker/setup-buildx-action@v3
    - uses: docker/login-action@v3
      with:
        registry: ghcr.io
        username: ${{ github.actor }}
        password: ${{ github.token }}
    - name: Name the registry
      run: echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_ENV"
    - name: Build the installers, the chart and the SDKs
      run: make build-installer chart sdk-packages
    - name: Build the programs that run outside a cluster
      run: |
        for platform in {linux,darwin}-{amd64,arm64}; do
          GOOS=${platform%-*} GOARCH=${platform#*-} make build
          tar -czf "dist/agentdrain-$VERSION-$platform.tar.gz" -C bin kubectl-agentdrain agentdrain-local
        done
    - name: Push the image
      run: docker buildx build --push --platform linux/amd64,linux/arm64 --build-arg VERSION -t "$REGISTRY/agentdrain:$VERSION" .
    - name: Draft the release
      env:
        GH_TOKEN: ${{ github.token }}
      run: |
        (cd dist && sha256sum -- *) >bin/checksums.txt
        gh release create "$VERSION" --draft --verify-tag --generate-notes dist/* bin/checksums.txt
