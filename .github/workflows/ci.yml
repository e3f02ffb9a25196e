name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: python:3.11-bookworm # .ci/run installs Debian's chromium and sctk
      options: --init # reaps the jobs that tests kill
    steps:
      - uses: actions/checkout@v4
      - name: Install torch's CPU build, since PyPI's brings gigabytes of CUDA
        run: |
          python -m venv .venv
          .venv/bin/python -m pip install --quiet --no-deps --constraint scripts/constraints.txt \
            --index-url https://download.pytorch.org/whl/cpu torch
      - run: .ci/run
