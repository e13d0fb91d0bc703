#!/bin/sh
# Brings deploy/lock.txt up to date with pyproject.toml. With --upgrade, it also takes the newest versions.
cd "$(dirname "$0")/.." || exit
uv pip compile pyproject.toml --extra postgres --python-version 3.11 --python-platform x86_64-manylinux_2_36 \
    --no-annotate --custom-compile-command "sh deploy/lock.sh" --quiet --output-file deploy/lock.txt "$@"
