#!/bin/bash
# systemd accepts the units without a word of complaint, and rates them as well confined.
# packages: systemd
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"
cd "$scratch"

for tool in ibping ibsysstat; do
  sed "s|/usr/bin/ibdiag|$ibdiag|" "$root/dist/systemd/$tool@.service" >"$tool@.service"
  systemd-analyze verify --man=no "$tool@.service" 2>&1 | tee complaints
  [ ! -s complaints ] || fail "systemd-analyze complains of $tool@.service"
  systemd-analyze security --offline=true --threshold=20 "$tool@.service" | tail -n 1

  # The unit's own command line serves.
  read -ra command < <(sed -n 's/^ExecStart=//; T; s/%i/mlx5_0:1/p' "$tool@.service")
  spawn "${command[@]}" --demo 2>"$tool.log"
  eventually grep -q 'serving on mlx5_0 port 1' "$tool.log"
  kill "$pid"
  expect_status 0 wait "$pid"
done

mkdir etc
systemd-sysusers --root="$scratch" "$root/dist/sysusers/ibdiag.conf"
expect_match '^ibdiag:' etc/group
