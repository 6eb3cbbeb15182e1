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
      # The version of cargo-semver-checks in .ci/release must read this Rust's rustdoc output.
      image: rust:1.95-bookworm
      # The tests make user and mount namespaces, and orphans need a process to reap them.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The API is compared with that of each release's commit.
      - run: git config --global --add safe.directory '*'
      - run: .ci/run

  oldest-rust:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    container: rust:1.88-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: .ci/oldest
