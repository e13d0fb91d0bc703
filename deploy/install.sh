#!/bin/sh
# Installs the locked versions into a new environment, and leaves out what never runs. From the top of a checkout:
#   sh deploy/install.sh FOLDER REQUIREMENT [UNUSED PACKAGE...]
set -eu
environment=$1
requirement=$2
shift 2

python -m venv "$environment"
"$environment/bin/pip" install --quiet --no-cache-dir --no-compile --constraint deploy/lock.txt "$requirement"
cd "$environment"/lib/python*/site-packages

if [ "$(uname -m)" = x86_64 ]; then
    set -- "$@" polars-runtime-32  # Polars prefers its other runtime, which needs no AVX2
fi
"$environment/bin/pip" uninstall --quiet --yes pip setuptools "$@"
find . -type d -name tests -prune -exec rm -r {} +
strip --strip-unneeded _polars_runtime_*/*.so llvmlite/binding/*.so
