#!/bin/sh
# The add-on's entry. The Supervisor sets SUPERVISOR_TOKEN; the other variables are for trying it without one.
sh "$(dirname "$0")/backup.sh" restore || exit
exec roomprint serve --host "${ROOMPRINT_HOST:-0.0.0.0}" --supervisor "${ROOMPRINT_SUPERVISOR:-http://supervisor}" "$@"
