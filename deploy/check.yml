# Copy to .github/workflows/ in the benchmark repository, and set two repository
# variables: NIGHTBUMP_REPOSITORY (OWNER/NAME of nightbump's source) and
# NIGHTBUMP_REF (a commit or tag of it).
name: Check image bumps

on:
  pull_request:
    types: [opened, edited, synchronize, reopened]
    paths: ["**/*-master.yaml"]

permissions:
  contents: read

concurrency:
  group: nightbump-check-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  check:
    if: vars.NIGHTBUMP_REPOSITORY != ''
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.NIGHTBUMP_REPOSITORY }}
          ref: ${{ vars.NIGHTBUMP_REF }}
          path: tool
          persist-credentials: false

      - uses: actions/setup-go@v6
        with:
          go-version-file: tool/go.mod
          cache-dependency-path: tool/go.sum

      - name: Build nightbump without the Temporal server
        run: go build -C tool -tags slim -o "$RUNNER_TEMP/nightbump" ./cmd/nightbump

      # In a folder of its own, so that a nightbump.yaml in it is not read.
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          path: pull
          fetch-depth: 0
          persist-credentials: false

      - name: Check
        # The author writes these. As variables they stay text; in the script they would be code.
        env:
          TITLE: ${{ github.event.pull_request.title }}
          BODY: ${{ github.event.pull_request.body }}
          BASE: ${{ github.base_ref }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          printf '%s' "$BODY" > "$RUNNER_TEMP/body.md"
          "$RUNNER_TEMP/nightbump" check --dir pull --repo "$GITHUB_REPOSITORY" --base "origin/$BASE" \
            --pr "$NUMBER" --title="$TITLE" --body "$RUNNER_TEMP/body.md"
