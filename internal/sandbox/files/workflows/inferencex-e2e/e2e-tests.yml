# The sandbox reads the trigger and the inputs from this file, and plays the jobs itself.
name: End-to-End Tests
run-name: e2e Test - ${{ inputs.test-name || inputs.generate-cli-command }}

on:
  workflow_dispatch:
    inputs:
      generate-cli-command:
        description: Arguments of the matrix generator
        type: string
      test-name:
        description: Shown in the title of the run
        type: string
      ref:
        description: The branch or commit to measure
        type: string
      fail-fast:
        description: Cancel a matrix when one of its jobs fails
        type: boolean
        default: false
      klaud-run:
        description: Queue behind all other jobs
        type: boolean
        default: false

jobs:
  get-jobs:
    runs-on: ubuntu-latest
    steps:
      - run: echo "The sandbox plans and runs the benchmarks."
