#!/bin/bash
# The page of `check --html` in a real browser: it shows the findings, marks them on the map,
# fetches nothing, and keeps descriptions as text.
# packages: chromium chromium-driver python3-selenium
# shellcheck source=lib
source "$(dirname "$0")/lib"

name="</title></svg><img src=x onerror=alert(1)><script>alert(2)</script>"
name=${name:0:64}
sed "s|node[12] mlx5_0|$name|; s|\"ring3\"|\"<b>\&amp;'ring3\"|" "$cases/ring.topo" > "$scratch/odd.topo"

expect_status 2 "$ibdiag" --demo check --json --html "$scratch/demo.html" > "$scratch/demo.json"
expect_status 1 "$ibdiag" --fabric "$scratch/odd.topo" check --json --expect 4xNDR \
  --html "$scratch/odd.html" > "$scratch/odd.json"
grep -qF "$name" "$scratch/odd.json" || fail "the odd name did not reach the report"

# Debian's own interpreter is the one that sees Debian's selenium.
/usr/bin/python3 "$root/tests/system/check_page.py" "$scratch/demo" "$scratch/odd"
