#!/bin/bash
# check on fabrics that OpenSM has routed, with ibdmchk as a second opinion on credit loops.
# packages: ibutils jq
# shellcheck source=lib
source "$(dirname "$0")/lib"
home=${LAB_HOME:-/tmp/ibdiag-lab}/fabrics

# expect STATUS CHECKS [EFFECT...]: the checks that give errors or warnings, once for each finding.
# The simulator has no vendor class, so asking for firmware would only wait for a timeout.
expect() {
  expect_status "$1" "$lab" run "$fabric" "${@:3}" -- \
    "$ibdiag" check --json --interval 0 --skip firmware > "$scratch/report.json"
  local found
  found=$(jq -r '[.findings[] | select(.severity != "info").check] | join(" ")' "$scratch/report.json")
  [ "$found" = "$2" ] || fail "found '$found', not '$2', in $(cat "$scratch/report.json")"
}

# Debian's ibdmchk crashes as it exits, so its report is what counts.
ibdmchk_says() {
  eventually test -s "$home/$fabric/opensm.fdbs" -a -e "$home/$fabric/opensm.mcfdbs"
  local dump=$home/$fabric/opensm
  (stdbuf -oL ibdmchk -s "$dump-subnet.lst" -f "$dump.fdbs" -m "$dump.mcfdbs" > "$scratch/ibdmchk.txt" 2>&1 || true) 2> /dev/null
  expect_match "$1" "$scratch/ibdmchk.txt"
}

ring() { fabric_up "$cases/ring.topo" -- -D 0x43 "$@"; }
loop='Found credit loop'
no_loop='no credit loops found'

ring
expect 2 credit-loop
ibdmchk_says "$loop"
# ibsim's own shim reassembles no long replies from the SA.
expect_status 2 env IBSIM_SOCKNAME="lab-$fabric" ibsim-run "$ibdiag" check --only credit-loop > /dev/null
echo 0x0c42a10300100000 > "$scratch/roots"
for routing in nue "updn -a $scratch/roots"; do
  # shellcheck disable=SC2086
  ring -R $routing
  expect 0 ''
  ibdmchk_says "$no_loop"
done
for engine in lash dfsssp; do
  ring -R "$engine" -Q
  expect 0 ''
  ibdmchk_says "$loop"
done

fabric_up "$cases/mixed.topo"
expect 0 ''
fabric_up "$cases/mixed.topo" --no-sm
expect 2 sm

"$lab" tree 26 --radix 8 > "$scratch/two-tiers.topo"
"$lab" tree 70 --radix 8 > "$scratch/three-tiers.topo"
fabric_up "$scratch/two-tiers.topo" -- -l 2
expect 0 ''
fabric_up "$scratch/two-tiers.topo" -- -R ftree
expect 0 ''

# Hosts have LIDs 1 to 70, leaves 71 to 88 and spines 89 to 108.
fabric_up "$scratch/three-tiers.topo"
# A host at each end joins a group, so that there is a multicast tree to check.
"$lab" run "$fabric" -- "$ibdiag" ibnetdiscover -p | awk '/^CA/ { print $4 }' | sed -n '1p;$p' > "$scratch/members"
"$lab" run "$fabric" -- "$ibdiag" mcm_rereg_test "$scratch/members" 2> /dev/null
expect 0 ''
expect 1 link-degraded --patch 1:0x15/5@72:31=01
expect 2 route --patch 1:0x19/0@72:40=ff
expect 2 multicast --patch 1:0x1b/0@71:0=0002
expect 2 unresponsive --silent 75
expect_match 'leaf005' "$scratch/report.json"

# spine006 is unlinked, and OpenSM routes round it.
"$lab" console "$fabric" 'Unlink "S-0c42a103000005d0"' > /dev/null
expect_status 1 "$lab" run "$fabric" -- "$ibdiag" check --only uplinks,rails,adapters > "$scratch/report.txt"
expect_match '^1 warning' "$scratch/report.txt"
expect_match 'A spine is probably absent above leaf\[005-008\]' "$scratch/report.txt"

# Part-filled leaves and pods, and cables that do not divide evenly among the spines.
for size in $(seq 1 3 128 | sed 's/$/:8/') 21:40 100:40 260:40 790:40 801:40 1180:40 2000:40; do
  "$lab" tree "${size%:*}" --radix "${size#*:}" > "$scratch/tree.topo"
  "$ibdiag" --fabric "$scratch/tree.topo" check > "$scratch/report.txt" 2>&1 || fail "$size: $(cat "$scratch/report.txt")"
done
