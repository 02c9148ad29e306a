# A gate with no service: it fails on a bug that the cached database does not know. Copy this file to
# .github/workflows/, and set the variable SPVTRIP_REPOSITORY to spvtrip's git URL.
name: spvtrip gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      # For the project's own spvtrip.toml. Build the tool that it names after this step.
      - uses: actions/checkout@v4
      - name: Build spvtrip
        env:
          REPOSITORY: ${{ vars.SPVTRIP_REPOSITORY }}
        run: cargo install --locked --git "$REPOSITORY" spvtrip
      - uses: actions/cache/restore@v4
        with:
          path: spvtrip.db*
          key: spvtrip-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: spvtrip-
      - run: spvtrip run --subject my-tool --time 5m --fail-on new
      # actions/cache would save only if the gate passed, and so never with a new bug. A pull request
      # saves nothing, so that its bugs stay new until they are fixed.
      - uses: actions/cache/save@v4
        if: always() && github.event_name == 'push'
        with:
          path: spvtrip.db*
          key: spvtrip-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Keep the bugs, for spvtrip export
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: spvtrip-bugs
          path: spvtrip.db*
