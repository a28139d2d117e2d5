#!/bin/bash
# What a lab case cannot compare: the multicast trace, on which the reference crashes, against
# Debian's version; and the two Perl scripts, which need files and a module.
# packages: infiniband-diags perl
source "$(dirname "$0")/lib"

# agree THEIRS COMMAND...: the program THEIRS and our COMMAND print the same and end alike, on
# $fabric with $effects. What they print is left in $scratch/ours.
agree() {
  { "$lab" run "$fabric" "${effects[@]}" -- "$1" "${@:3}" || echo "status $?"; } 2> /dev/null |
    sed 's/^.*: iberror/iberror/' > "$scratch/theirs"
  { "$lab" run "$fabric" "${effects[@]}" -- "$ibdiag" "${@:2}" || echo "status $?"; } 2> /dev/null |
    sed 's/^.*: iberror/iberror/' > "$scratch/ours"
  diff "$scratch/theirs" "$scratch/ours" || fail "they differ: ${*:2}"
}

# member LID POSITION MASK: puts 16 of a switch's ports in the group 0xc000.
member() { effects+=(--patch "1:0x1b/$(($2 << 28))@$1:0=$3"); }

compare_multicast() {
  local pair
  for pair in "1 3" "3 1" "3 4" "8 6" "4 7" "20 5" "22 3" "1 21" "3 2"; do
    # shellcheck disable=SC2086 # a pair is two operands
    agree /usr/sbin/ibtracert ibtracert -m 0xc000 $pair
  done
  agree /usr/sbin/ibtracert ibtracert -m 0xc001 3 4
  agree /usr/sbin/ibtracert ibtracert -m 0xc000 -n 3 4
}

# The module would keep a topology under /var/cache.
use_private_module() {
  export PERL5LIB=$scratch
  sed "s|/var/cache/infiniband-diags|$scratch/cache|" \
    "${LAB_HOME:-/tmp/ibdiag-lab}/rdma-core-65/share/perl5/IBswcountlimits.pm" > "$scratch/IBswcountlimits.pm"
}

compare_users() { agree ibfindnodesusing.pl ibfindnodesusing.pl -R "$@"; }

compare_balance() {
  "$lab" run "$fabric" -- dump_lfts.sh > "$scratch/lfts"
  "$lab" run "$fabric" -- ibnetdiscover --cache "$scratch/nodes" > /dev/null
  local options
  for options in "" -e -v; do
    agree check_lft_balance.pl check_lft_balance.pl -l "$scratch/lfts" -i "$scratch/nodes" $options
  done
  expect_match '^Port 0' "$scratch/ours"
}

fabric_up "$cases/mixed.topo"
effects=()
member 20 0 0216
member 21 0 00ac
member 22 0 0006
member 22 5 0002
compare_multicast
expect_match '^To ca 0x2c90300003000 port 1' "$scratch/ours"
# The second cable between the same two switches closes a circle.
member 20 0 0616
member 22 4 0040
compare_multicast
expect_match '^ERR: circle' "$scratch/ours"

effects=()
use_private_module
compare_users 0x0c42a10300010000 2
compare_users 0x0c42a10300010000 3
compare_users 0x99 1
compare_users C42A10300010000 9
expect_match '^ .*mlx5_0' "$scratch/ours"

"$lab" tree 150 --radix 16 > "$scratch/tree.topo"
for lmc in 0 1; do
  fabric_up "$scratch/tree.topo" -- --lmc $lmc --reassign_lids
  compare_balance
  compare_users "$(sed -n '1s/.* guid \(0x[0-9a-f]*\) .*/\1/p' "$scratch/lfts")" 12
done
