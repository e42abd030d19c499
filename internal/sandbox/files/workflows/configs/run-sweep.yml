# The sandbox reads the trigger and the draft condition from this file, and plays the jobs itself.
name: Run Sweep
run-name: Run Sweep - ${{ github.event.pull_request.title }}

on:
  pull_request:
    branches: [main]
    types: [ready_for_review, synchronize, labeled, unlabeled]
    paths: [perf-changelog.yaml]

jobs:
  check-changelog:
    if: github.event_name == 'pull_request' && !github.event.pull_request.draft
    runs-on: ubuntu-latest
    steps:
      - run: echo "The sandbox checks the changelog and runs the sweep."
