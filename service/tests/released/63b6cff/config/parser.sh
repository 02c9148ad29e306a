#!/bin/sh
# Stands in for a libFuzzer binary, which is known by this flag in its help.
echo artifact_prefix >&2
