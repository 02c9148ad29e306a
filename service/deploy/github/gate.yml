# Fails a pull request that makes a tool worse. Copy this file to .github/workflows/, put your own build
# commands into "Build both", and set the variable SPVTRIP_REPOSITORY to spvtrip's git URL.
# Your spvtrip.toml defines the subjects head and main, as spvtrip's docs/gate.md shows.
name: spvtrip gate

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      # This is the pull request merged into its base, so the first parent is the base as it is now.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - name: Build both
        run: |
          git worktree add base HEAD^1
          for tree in . base; do
            cmake -S "$tree" -B "$tree/build" -DCMAKE_BUILD_TYPE=Release
            cmake --build "$tree/build" --parallel "$(nproc)"
          done
      - name: Find spvtrip's latest commit
        id: spvtrip
        env:
          REPOSITORY: ${{ vars.SPVTRIP_REPOSITORY }}
        run: echo "commit=$(git ls-remote "$REPOSITORY" HEAD | cut -f 1)" >>"$GITHUB_OUTPUT"
      # Unlike actions/cache, a separate step saves it also when the gate fails.
      - uses: actions/cache/restore@v4
        id: cache
        with:
          path: ~/.cargo/bin/spvtrip
          key: spvtrip-${{ steps.spvtrip.outputs.commit }}
      - name: Build spvtrip
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          REPOSITORY: ${{ vars.SPVTRIP_REPOSITORY }}
          COMMIT: ${{ steps.spvtrip.outputs.commit }}
        run: cargo install --locked --git "$REPOSITORY" --rev "$COMMIT" spvtrip
      - uses: actions/cache/save@v4
        if: steps.cache.outputs.cache-hit != 'true'
        with:
          path: ~/.cargo/bin/spvtrip
          key: spvtrip-${{ steps.spvtrip.outputs.commit }}
      # spvtrip writes the annotations and the job's summary by itself.
      - run: spvtrip run --subject head --base main --time 5m
      - name: Keep the reduced cases
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: spvtrip-regressions
          path: spvtrip-regressions
          if-no-files-found: ignore
