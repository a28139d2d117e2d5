#!/bin/bash
# Traps and joins have their effect on OpenSM, a snapshot's SA answers as OpenSM does, and a table
# may have any size.
# packages: python3
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"
cd "$scratch"
on() { "$lab" run "$fabric" "$@"; }

# same_from_snapshot ARGUMENTS...: each is a query, which OpenSM and the snapshot must answer alike.
same_from_snapshot() {
  local query words
  on -- "$ibdiag" snapshot --full fabric.snap >/dev/null
  for query in "$@"; do
    read -ra words <<<"$query"
    on -- saquery "${words[@]}" 2>/dev/null >live || echo "status $?" >>live
    "$ibdiag" --fabric fabric.snap saquery "${words[@]}" 2>stderr >saved || echo "status $?" >>saved
    diff live saved >difference || fail "saquery $query: $(head -n 20 stderr difference)"
  done
}

fabric_up "$cases/mixed.topo"
log=${LAB_HOME:-/tmp/ibdiag-lab}/fabrics/$fabric/opensm.log

# OpenSM drops some traps, so each is sent until one more is in the log.
trap_is_logged() {
  on --host 'node001 mlx5_0' -- "$ibdiag" ibsendtrap "$name" 1
  sleep 0.1
  [ "$(grep -c "num:$number .*from LID:3 " "$log")" -gt "$before" ]
}
for trap in node_desc_change:144 link_speed_enabled_change:144 sys_image_guid_change:145 \
  mkey_lid:256 mkey_dr:256 pkey:257 qkey:258 local_link_integrity:129; do
  name=${trap%:*} number=${trap#*:}
  before=$(grep -c "num:$number .*from LID:3 " "$log" || true)
  eventually trap_is_logged
  echo "OpenSM logged $name"
done

echo "mcm_rereg_test joins the ports that are listed, whether or not they were members"
printf '%s\n' 0xb8599f0300002001 0x0002c90300003001 >port_guids.list
for members_before in 0 2; do
  [ "$(on -- saquery --smkey 1 -m | grep -c PortGid)" = $members_before ] || fail "not $members_before members"
  on -- "$ibdiag" mcm_rereg_test
done
on -- saquery --smkey 1 -m >members
expect_match 'node001 mlx5_0' members
expect_match 'node002 HCA-1' members
"$lab" compare "$fabric" --bin "$ibdiag" -- saquery --smkey 1 -m 0xc000
"$lab" compare "$fabric" --bin "$ibdiag" -- saquery --smkey 1 MCMR -X 1 -J 1
# This port is too slow for the group.
echo 0x0011750000004001 >slow.list
expect_status 1 on -- "$ibdiag" mcm_rereg_test slow.list

echo "The SA of a snapshot"
has_multicast_routes() { [ -n "$(on -- saquery MFTR)" ]; }
eventually has_multicast_routes
same_from_snapshot MFTR 'MFTR 22/4' LFTR 'LFTR 22/1' GIR 'GIR 3/2' '--smkey 1 PKTR' '--smkey 1 PKTR 20/1/1' \
  'LR 20 22' 'LR 2' 'LR 20/10 22/70' 'PIR 20/9/0x80' 'PIR 2/1' 'SWIR 3' \
  '-p --dlid 22' '-p --slid 3 -M 0x83' '-p --slid 3 -M 0x44' '-p --slid 1 -R 0x07' '-p --slid 1 -R 0x46' \
  '-p --slid 1 -R 0x87' '-p --slid 3 --pkt_lifetime 0x50' '-p --slid 3 -M 0x89' '-p --slid 3 --pkey 0x8001' \
  '-p --slid 3 --sl 5' '-p --slid 99' '-p --sgid fe80::b859:9f03:0:2001 --slid 4'

echo "The same with several LIDs to a port"
fabric_up "$cases/mixed.topo" -- --lmc 1 --reassign_lids
same_from_snapshot NR 'NR 3' 'PIR 3' LR 'LR 3' -p '-p -n 3' '-p --slid 3'

echo "A table of 2,260 nodes"
"$lab" tree 2000 >big.topo
fabric_up big.topo
"$lab" compare "$fabric" --bin "$ibdiag" -- saquery -t 30000
[ "$(on -- "$ibdiag" saquery -t 30000 | grep -c '^NodeRecord')" = 2260 ] || fail "nodes are missing"
