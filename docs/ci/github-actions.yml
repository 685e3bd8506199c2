# Spreads a check over four jobs. Copy it to .github/workflows/crashtest.yml, and make `gate` a required check.
# It expects outbox-crashtest among your devDependencies, and crashtest.yaml at the top of the repository.
name: Crash test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # If the package is not installed, npx must fail, not fetch something else of that name.
  npm_config_yes: "false"
  # Every shard must test the same code, with the same seed.
  SEED: 1
  # To accept known findings: --baseline crashtest-baseline.json
  BASELINE: ""
  # To run saved replays as regression tests: --replays crashtest-replays
  # Leave this empty until that folder holds a replay file: a folder with none is an error.
  REPLAYS: ""

jobs:
  shard:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - run: npm ci
      # Build your relay here.
      - name: Check one shard
        # A shard that fails must still be merged. One that wrote nothing fails the upload, and then the merge.
        continue-on-error: true
        run: >-
          GITHUB_STEP_SUMMARY=""
          npx outbox-crashtest check --shard ${{ matrix.shard }}/${{ strategy.job-total }}
          --seed "$SEED" --out shard ${{ env.BASELINE }} ${{ env.REPLAYS }}
      - uses: actions/upload-artifact@v4
        with:
          name: crashtest-shard-${{ matrix.shard }}
          path: shard
          if-no-files-found: error
          overwrite: true

  gate:
    needs: shard
    # GitHub counts a skipped job as a passed check, so this one runs whatever became of the shards.
    if: ${{ always() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - run: npm ci
      - uses: actions/download-artifact@v4
        with:
          pattern: crashtest-shard-*
          path: shards
      - run: npx outbox-crashtest merge shards/* --out reports ${{ env.BASELINE }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: crashtest-report
          path: reports
          if-no-files-found: ignore
          overwrite: true
