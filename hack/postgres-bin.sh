#!/usr/bin/env bash
# Prints a folder that holds PostgreSQL's initdb and pg_ctl, for tests:
# POSTGRES_BIN if set, else Debian's, else from conda-forge.
set -euo pipefail

fetched=$(cd "$(dirname "$0")/.." && pwd)/bin/conda/postgres
for folder in "${POSTGRES_BIN:-}" /usr/lib/postgresql/*/bin "$fetched/bin"; do
  if [[ -x $folder/initdb ]]; then
    echo "$folder"
    exit
  fi
done
if ! command -v micromamba >/dev/null; then
  echo "install PostgreSQL and set POSTGRES_BIN to the folder of its initdb, or install micromamba" >&2
  exit 1
fi
micromamba create --always-copy -q -y -p "$fetched" --override-channels -c conda-forge postgresql=18 >&2
echo "$fetched/bin"
