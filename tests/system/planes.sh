#!/bin/bash
# In the lab: a Q3400 and its adapters are one switch and whole ports, and one plane down is one
# finding; and switches that say that adaptive routing is on are believed. ibsim knows neither: it
# runs the planes as SDR links with no subnet manager, and the lab answers the vendor's attributes.
# packages: jq
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"

on_fabric() { "$lab" run "$fabric" --stats "$scratch/stats" "$@"; }

# expect_json FILTER: of $scratch/json.
expect_json() {
  jq -e "$1" "$scratch/json" > /dev/null || fail "not $1: $(head -c 3000 "$scratch/json")"
}

chip() { printf '"S-00000000000a000%d"' "$1"; }
host() { printf '"H-00000000000b0%d00"' "$1"; }
for plane in 1 2 3 4; do
  printf 'vendid=0x2c9\ndevid=0xd2f4\nsysimgguid=0xa0000\nswitchguid=0xa000%d\n' $plane
  echo "Switch 149 $(chip $plane) # \"MF0;leaf:Q3400_RA/U$plane\" enhanced port 0 lid $plane lmc 0"
  for port in 1 2 3; do echo "[$port] $(host $port)[$plane] # \"\" lid 1$port 1xXDR"; done
  echo "[145] $(chip $((plane % 4 + 1)))[146] # \"\" lid 0 1xSDR"
  echo "[146] $(chip $(((plane + 2) % 4 + 1)))[145] # \"\" lid 0 1xSDR"
  echo
done > "$scratch/planes.topo"
for port in 1 2 3; do
  printf 'vendid=0x2c9\ndevid=0x1023\nsysimgguid=0xb0%d00\ncaguid=0xb0%d00\n' $port $port
  echo "Ca 4 $(host $port) # \"gpu$port mlx5_0\""
  for plane in 1 2 3 4; do
    echo "[$plane](b0${port}00) $(chip $plane)[$port] # lid 1$port lmc 0 \"\" lid $plane 1xXDR"
  done
  echo
done >> "$scratch/planes.topo"

"$ibdiag" check --fabric "$scratch/planes.topo" --expect 4xXDR > "$scratch/text"
expect_match '^Healthy .* 1 switch, 3 host adapters, 3 links' "$scratch/text"

fabric_up "$scratch/planes.topo" --no-sm
check_planes() {
  on_fabric --no-lid-smps -- "$ibdiag" check --json --skip sm,link-state,errors,congestion > "$scratch/json"
}
check_planes
expect_json '.findings == [] and .summary.switches == 1 and .summary.links == 3'
"$lab" compare "$fabric" --bin "$ibdiag" -- ibnetdiscover
"$lab" console "$fabric" "Unlink $(chip 3)[2]"
expect_status 1 check_planes
expect_json '.findings | length == 1 and (.[0].message | test("^Plane 3 of .*gpu2/mlx5_0"))'
on_fabric -- "$ibdiag" find --json gpu2 > "$scratch/json"
expect_json '[.ports[].planes | map(.plane)] == [[1, 2, 4]]'

# One leaf sends the first 24 hosts up one cable.
"$lab" tree 32 --radix 8 > "$scratch/tree.topo"
fabric_up "$scratch/tree.topo"
leaf=$(on_fabric -- "$ibdiag" find --json node00032 | jq '.ports[0].peer.lid')
lopsided=(--patch "1:0x19/0@$leaf:1=080808080808080808080808080808080808080808080808")
check_routes() {
  on_fabric "${lopsided[@]}" "$@" -- "$ibdiag" check --json --only route,route-balance > "$scratch/json"
}
adaptive_routing() { printf '* 1:0xff17/4 - 00000424\n* 1:0xff20 - 0000000%d\n' "$1" > "$scratch/registers"; }

expect_status 1 check_routes --log "$scratch/log"
[ "$(grep -ci 'ff17' "$scratch/log")" = 12 ] || fail "not just four of ibsim's switches were tried, three times each"
adaptive_routing 0
expect_status 1 check_routes --registers "$scratch/registers"
expect_json '.incomplete == [] and any(.findings[]; .check == "route-balance" and .severity == "warning")'
adaptive_routing 1
check_routes --registers "$scratch/registers"
expect_json '.findings == [] and (.incomplete | length == 2 and all(.reason | test("one path of many")))'
on_fabric --registers "$scratch/registers" -- "$ibdiag" path node00002 node00032 > "$scratch/text"
expect_match '^Adaptive routing is on in .* one path of many' "$scratch/text"
on_fabric --registers "$scratch/registers" -- "$ibdiag" snapshot "$scratch/snap"
"$ibdiag" path --fabric "$scratch/snap" node00002 node00032 > "$scratch/text"
expect_match 'one path of many' "$scratch/text"

jq -s . "$scratch/stats" > "$scratch/json"
expect_json 'all(.held_by_kernel == 0 and .wrong_keys == 0 and .sets == 0)'
