#!/bin/sh
# Regenerates the lock files from pyproject.toml. Pins that still fit are kept: to move them,
# pass `--upgrade` or `--upgrade-package NAME`.
set -eu
cd "$(dirname "$0")/.."

compile() {
    .venv/bin/uv pip compile --quiet --universal --no-header --no-annotate "$@" pyproject.toml
}

compile --python-version 3.11 --extra dev --output-file requirements/dev.txt "$@"

# What Lambda runs, held to the versions that the tests run on.
compile --python-version 3.13 --extra server --constraint requirements/dev.txt \
    --output-file requirements/layer.txt
compile --python-version 3.13 --extra readers --constraint requirements/dev.txt \
    --output-file requirements/readers.txt
