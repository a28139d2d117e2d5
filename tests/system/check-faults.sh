#!/bin/bash
# check where the fabric misleads it: a cable pulled in mid-sweep, a silent SA, LIDs that are swapped
# or shared, and a host on several subnets.
# packages: jq
# shellcheck source=lib
source "$(dirname "$0")/lib"
report=$scratch/report.json

expect_json() {
  jq -e "$1" "$report" > /dev/null || fail "not so: $1, in $(head -c 3000 "$report")"
}

# checked STATUS OPTIONS [EFFECT...]. The simulator has no vendor class, and so no firmware.
checked() {
  # shellcheck disable=SC2086
  expect_status "$1" "$lab" run "$fabric" --stats "$scratch/stats" "${@:3}" -- \
    "$ibdiag" check --json --interval 0 --skip firmware $2 > "$report"
}

uplink='"S-0c42a10300000c80"[9]'

# pull_after PATTERN: pulls the local leaf's first uplink, which most directed routes take, as soon as
# check has sent a request that matches. check is held still meanwhile, since the console is slow.
pull_after() {
  : > "$scratch/log"
  spawn "$lab" run "$fabric" --model '20 10 5000 5000 8' --log "$scratch/log" --stats "$scratch/stats" -- \
    "$ibdiag" check --json --interval 0 --skip firmware > "$report"
  timeout 30 grep -Eq -- "$1" <(tail -n +1 -s 0.01 -f --pid "$pid" "$scratch/log") || fail "nothing like '$1' was sent"
  kill -STOP "$pid"
  "$lab" console "$fabric" "Unlink $uplink" > /dev/null
  kill -CONT "$pid"
  expect_status 1 wait "$pid"
  expect_json '.summary.hosts == 200 and (.findings | length == 1)'
  expect_json '.findings[0] | (.id | startswith("changed:mid-sweep:")) and any(.ports[]; .lid == 201 and .port == 9)'
}

# Hosts have LIDs 1 to 200, and leaves 201 to 225.
"$lab" tree 200 --radix 16 > "$scratch/tree.topo"
fabric_up "$scratch/tree.topo"

checked 1 '' --drop 4
expect_json '.summary.seen.counters == {read: 0, expected: 1312} and .summary.warnings == 1'
checked 1 '' --patch 1:0x19:status=001c
expect_json '.summary.seen.forwarding_tables == {read: 0, expected: 73} and .summary.warnings == 1'
checked 1 '--only errors,route' --drop 1@210
expect_json '.summary.seen.silent_links == 8 and .summary.warnings == 1'

# The simulator's switches have no MulticastFDBTop, so only the SA could list the groups.
checked 1 '' --timed --drop 3
expect_json '.summary.warnings == 1 and .findings[0].check == "multicast"'
expect_json '.subnet.sa_failure | test("did not answer.*SL 0.*sa_key")'
expect_json '.subnet | .prefix == "0xfe80000000000000" and .manager.lid == 1 and .others == []'

# leaf010 claims the LID of leaf011, which has errors; then leaf011 claims that of leaf010.
shared=(--patch 1:0x15/0@210:16=00d3)
errors=(--patch 4:0x12@211:4=7000 --patch 4:0x1d@211:72=0000000000007000)
checked 1 '--only errors' "${errors[@]}"
expect_json 'any(.findings[].ports[]; .lid == 211)'
for swap in '' '--patch 1:0x15/0@211:16=00d2'; do
  # shellcheck disable=SC2086
  checked 1 '--only errors,unresponsive' "${errors[@]}" "${shared[@]}" $swap
  expect_json '[.findings[].id | test("^errors:unread:")] == [true] and (.incomplete[0].reason | test("leads to another node.*leaf.010-011"))'
done

narrow=("${shared[@]}" --patch 1:0x15/3@210:31=01)
checked 1 '--only link-degraded' "${narrow[@]}"
read -ra advised < <(jq -r '.findings[0].advice | split("`")[1]' "$report")
[ "${advised[*]}" = 'ibdiag ibportstate leaf010 3 reset' ] || fail "advised: ${advised[*]}"
"$lab" run "$fabric" "${narrow[@]}" -- "$ibdiag" --dry-run "${advised[@]:1}" > "$scratch/dry" 2>&1
route=$(grep -Eo -m1 'directed route [0-9,]+' "$scratch/dry") || fail "no directed route in $(cat "$scratch/dry")"
"$lab" run "$fabric" -- smpquery -D nodedesc "${route##* }" > "$scratch/reached"
expect_match leaf010 "$scratch/reached"

# add_port DEVICE UMAD GUID
add_port() {
  local device=$scratch/sys/infiniband/$1 umad=$scratch/sys/infiniband_mad/umad$2
  mkdir -p "$device/ports/1/gids" "$umad"
  echo 5 > "$umad/../abi_version"
  echo "$1" > "$umad/ibdev"
  echo 1 > "$umad/port"
  echo '1: CA' > "$device/node_type"
  echo '4: ACTIVE' > "$device/ports/1/state"
  echo 0x1 | tee "$device/ports/1/lid" > "$device/ports/1/sm_lid"
  echo "fe80::$3" > "$device/ports/1/gids/0"
}
add_port mlx5_0 0 b859:9f03:0:1
add_port mlx5_1 1 b859:9f03:0:11
add_port mlx5_2 2 1:2:3:4
checked 0 '--only sm' --sysfs "$scratch/sys"
expect_json '.subnet | .device == "mlx5_0" and [.others[].device] == ["mlx5_2"]'

# In discovery, and then while the tables are read.
pull_after 'path=0,1,9,[0-9]+,'
"$lab" console "$fabric" "ReLink $uplink" > /dev/null
eventually "$lab" run "$fabric" -- "$ibdiag" check --only link-state,uplinks,route > /dev/null
pull_after 'attr=0019'

jq -se 'all(.held_by_kernel == 0 and .wrong_keys == 0)' "$scratch/stats" > /dev/null || fail "$(cat "$scratch/stats")"
