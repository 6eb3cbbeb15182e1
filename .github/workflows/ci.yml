name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  all:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: rust:1.95-bookworm
      # The tests make user and mount namespaces, and orphans need a process to reap them.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The examples of each release's commit are compiled.
      - run: git config --global --add safe.directory '*'
      - run: .ci/run

  oldest-rust:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    container: rust:1.88-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: .ci/oldest
