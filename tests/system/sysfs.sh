#!/bin/bash
# Which device a command opens on hosts of many kinds, and ibstat and ibstatus against the
# reference on each of them.
# packages: python3
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"
fabric_up "$cases/mixed.topo"
reference=$("$lab" setup)
cd "$scratch"

no_qp0=cap_mask=0xa651ec48
shared_guid=gids/0=fe80:0000:0000:0000:b859:9f03:0000:1001

host() { sys=$scratch/$1; }
port() { "$root/tests/system/support/add-port" "$sys" "$@"; }
ours() { "$lab" run "$fabric" --sysfs "$sys" -- "$ibdiag" "$@" >out 2>err; }

# opens DEVICES COMMAND...
opens() {
  ours "${@:2}" || fail "${*:2}: $(cat err)"
  local opened
  opened=$(sed -n 's|^lab: opened /dev/infiniband/||p' err | sort | xargs)
  [ "$opened" = "$1" ] || fail "${*:2} opened '$opened', not '$1'"
}

# refuses PATTERN COMMAND...
refuses() {
  expect_status 255 ours "${@:2}"
  expect_match "$1" err
}

same_ibstat() { "$lab" compare "$fabric" --sysfs "$sys" --bin "$ibdiag" -- ibstat "$@"; }

# The reference is a shell script, whose own file tests the lab cannot redirect.
same_ibstatus() {
  local status=0
  sed "s|^infiniband_base=.*|infiniband_base=$sys/infiniband|" "$reference/ibstatus" >ibstatus
  sh ibstatus "$@" >expected 2>/dev/null || status=$?
  expect_status "$status" ours ibstatus "$@"
  sed "s|$sys|/sys/class|" expected | diff - out || fail "ibstatus $* differs"
}

host mixed
port mlx5_0 1 link_layer=Ethernet 'rate=2.5 Gb/sec (1X SDR)'
port mlx5_1 1 gids/0=fe80:0000:0000:0000:0000:0000:0000:0000
refuses 'mlx5_1 port 1 has GUID 0, mlx5_0 port 1 is Ethernet' smpquery nodeinfo 3
port mlx5_10 1 'state=1: DOWN' 'phys_state=3: Disabled' lid=0xffff
refuses 'ibportstate -C mlx5_10 -P 1 -D 0 1 enable' smpquery nodeinfo 3
port mlx5_10 2 'rate=40 Gb/sec (4X FDR10)' lid_mask_count=2
port mlx5_2 1 'state=2: INIT' 'rate=800 Gb/sec (4X XDR)'
rm "$sys"/infiniband/mlx5_2/{hca_type,hw_rev,ports/1/link_layer}
opens umad3 smpquery nodeinfo 3
opens umad4 smpquery -P 1 nodeinfo 3
opens umad1 smpquery -C mlx5_1 nodeinfo 3
opens umad2 smpquery -C mlx5_10 -P 1 -D nodeinfo 0
refuses 'no InfiniBand device "mlx5"' smpquery -C mlx5 nodeinfo 3
for arguments in '' -l -s -p mlx5_1 '-p mlx5_10' 'mlx5_10 2' 'mlx5_10 3' '-s mlx5_10 2' mlx5; do
  read -ra words <<<"$arguments"
  same_ibstat "${words[@]}"
done
same_ibstatus
same_ibstatus mlx5_10:2 mlx5_1 mlx5_0:7 mlx5

rm "$sys/infiniband/mlx5_0/ports/1/rate"
ours ibstat
expect_match 'Rate: 0$' out
expect_match "^CA 'mlx5_2'" out
same_ibstatus
rm -r "$sys/infiniband_mad"
refuses 'modprobe ib_umad' smpquery nodeinfo 3

host switch
port sx 0
opens umad0 smpquery nodeinfo 3
same_ibstat
same_ibstat sx 0

host split
port mlx5_0 1 "$no_qp0" "$shared_guid"
refuses 'no QP0' smpquery nodeinfo 3
opens umad0 perfquery 3 1
port smi0 1 "$shared_guid"
opens umad1 smpquery nodeinfo 3
opens umad1 smpquery -C mlx5_0 nodeinfo 3
opens umad0 perfquery -C smi0 3 1
opens 'umad0 umad1' smpquery -G nodeinfo 0xb8599f0300001001

host many
for number in $(seq 0 199); do port "mlx5_$number" 1; done
opens umad199 smpquery -C mlx5_199 nodeinfo 3
same_ibstat

host none
mkdir "$sys"
refuses 'no InfiniBand device was found' smpquery nodeinfo 3
same_ibstat
same_ibstatus
