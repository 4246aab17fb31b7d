name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  reproduce:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Lint, verify, check and test
        run: .ci/run
      - name: Regenerate the figures and the report
        if: ${{ !cancelled() }}
        run: make figures beyond report
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: figures-and-report
          path: figures/
