# The sandbox reads the trigger from this file, and plays the jobs itself.
name: Run Sweep
run-name: Run Sweep - ${{ github.event.pull_request.title }}

on:
  pull_request:
    branches: [main]
    types: [synchronize, labeled, unlabeled]
    paths: [inferencex-e2e/perf-changelog.yaml]

jobs:
  check-changelog:
    runs-on: ubuntu-latest
    steps:
      - run: echo "The sandbox checks the changelog and runs the sweep."
