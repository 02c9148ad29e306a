# Four workers each night on GitHub's runners. Copy this file to .github/workflows/, and set the
# variables SPVTRIP_REPOSITORY (spvtrip's git URL) and SPVTRIP_SERVER, and the secret SPVTRIP_TOKEN.
name: spvtrip nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - name: Build spvtrip
        env:
          REPOSITORY: ${{ vars.SPVTRIP_REPOSITORY }}
        run: cargo install --locked --git "$REPOSITORY" --root . spvtrip
      - uses: actions/upload-artifact@v4
        with:
          name: spvtrip
          path: bin/spvtrip
          retention-days: 1

  fuzz:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 330
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      # For the project's own spvtrip.toml. Build the tool that it names after this step.
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: spvtrip
          path: bin
      - name: Fuzz
        env:
          SPVTRIP_SERVER: ${{ vars.SPVTRIP_SERVER }}
          SPVTRIP_TOKEN: ${{ secrets.SPVTRIP_TOKEN }}
          SHARD: ${{ matrix.shard }}
        run: |
          chmod +x bin/spvtrip
          bin/spvtrip worker --run "GitHub run $GITHUB_RUN_ID" --seed "$GITHUB_RUN_ID" \
            --shard "$SHARD" --time 5h --spool bundle --fail-on new
      - name: Keep what did not reach the service, for spvtrip submit
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: bundle-${{ matrix.shard }}
          path: bundle
          if-no-files-found: ignore
