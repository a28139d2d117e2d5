#!/bin/bash
# systemd accepts the units without a word of complaint, and rates them as well confined.
# systemd.sh runs them.
# packages: systemd
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"
cd "$scratch"

for source in "$root"/dist/systemd/*; do
  unit=${source##*/}
  sed "s|/usr/bin/ibdiag|$ibdiag|" "$source" >"$unit"
  systemd-analyze verify --man=no "$unit" 2>&1 | tee complaints
  [ ! -s complaints ] || fail "systemd-analyze complains of $unit"
  systemd-analyze security --offline=true --threshold=20 "$unit" | tail -n 1
done
