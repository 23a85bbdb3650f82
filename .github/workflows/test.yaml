# Runs the linters and the tests. The tiers with pods run on kind, with Karmada's published images and the default tags.
name: Test

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    # Naming the shell turns on pipefail.
    shell: bash

jobs:
  without-pods:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - run: make lint
      - run: make test TIERS="unit api"

  on-kind:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {tier: e2e, install-with: helm}
          - {tier: nodes, install-with: manifest}
          - {tier: upgrade, install-with: kustomize}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      INSTALL_WITH: ${{ matrix.install-with }}
      KARMADA_IMAGES: published
      KARMADA_BIN: /tmp/karmada
      TIER: ${{ matrix.tier }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # The tier upgrade builds the last release.
          fetch-depth: 0
      - name: Download karmadactl
        run: |
          mkdir -p "$KARMADA_BIN/v1.18.2"
          curl -fsSL --max-time 300 https://github.com/karmada-io/karmada/releases/download/v1.18.2/karmadactl-linux-amd64.tgz |
            tar -xz -C "$KARMADA_BIN/v1.18.2" karmadactl
      - name: Raise the limit of inotify instances, which all of kind's nodes share
        run: sudo sysctl fs.inotify.max_user_instances=1024
      - run: make test TIERS="$TIER"
