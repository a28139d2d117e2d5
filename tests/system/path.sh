#!/bin/bash
# In the lab: `path` finds a 1x uplink that only the way back crosses and shows BERs and rails, names
# work without a subnet manager, and ibportstate asks on a real terminal before it cuts its own cable.
# packages: bsdutils jq
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"

on_fabric() { "$lab" run "$fabric" "$@"; }

"$lab" tree 32 --radix 8 > "$scratch/tree.topo"
fabric_up "$scratch/tree.topo"

# The reference chooses the uplink, so that the check does not rest on what it checks. It prints
# each cable between switches that a route crosses, as the LID and port at both ends, lower first.
uplinks() {
  on_fabric -- ibtracert "$1" "$2" | sed -nE 's/^\[([0-9]+)\] -> switch port \{[^}]*\}\[([0-9]+)\] lid ([0-9]+)-.*/\1 \2 \3/p' |
    awk 'last { print (last < $3 ? last " " $1 " " $3 " " $2 : $3 " " $2 " " last " " $1) } { last = $3 }' | sort
}
lid_of() { on_fabric -- "$ibdiag" ibaddr --json "$1" | jq .lid; }
a=node00002
for b in node000{32..10}; do
  only_back=$(comm -13 <(uplinks "$(lid_of $a)" "$(lid_of "$b")") <(uplinks "$(lid_of "$b")" "$(lid_of $a)") | head -1)
  [ -z "$only_back" ] || break
done
[ -n "$only_back" ] || fail "every way back is the way there"
read -r lid port peer_lid peer_port <<< "$only_back"
narrow=(--patch "1:0x15/$port@$lid:31=01" --patch "1:0x15/$peer_port@$peer_lid:31=01")

on_fabric "${narrow[@]}" -- "$ibdiag" path $a "$b" > "$scratch/text"
expect_match '^Bottleneck, the way back: .* runs at 1x' "$scratch/text"
on_fabric "${narrow[@]}" -- "$ibdiag" path --json "$(lid_of $a)" "$(lid_of "$b")" > "$scratch/json"
[ "$(jq '[.there.links[] | select(.bottleneck)] | length' "$scratch/json")" = 0 ] || fail "a bottleneck on the way there"
found=$(jq -r '.back.links[] | select(.bottleneck) | [.from, .to] | sort_by(.lid) | map("\(.lid) \(.port)") | join(" ")' "$scratch/json")
[ "$found" = "$only_back" ] || fail "the bottleneck is '$found', not '$only_back'"

jq -e 'all(.there.links[], .back.links[]; .ber == null)' "$scratch/json" > /dev/null || fail "a BER without registers"
on_fabric --registers "$cases/tree.registers" -- "$ibdiag" path --json $a "$b" > "$scratch/json"
jq -e 'all(.there.links[], .back.links[]; .from_ber == 0 and .to_ber == 0)' "$scratch/json" > /dev/null || fail "a port has no BER"

# Four hosts become two, and then one adapter hangs.
sed 's/node00012 mlx5_0/node00002 mlx5_1/; s/node00030 mlx5_0/node00020 mlx5_1/' "$scratch/tree.topo" > "$scratch/rails.topo"
fabric_up "$scratch/rails.topo"
on_fabric -- "$ibdiag" path node00002 node00020 > "$scratch/text"
expect_match '^2 rails between node00002 and node00020: all whole' "$scratch/text"
expect_status 1 on_fabric --silent 30 -- "$ibdiag" path node00002 node00020 > "$scratch/text"
expect_match '^node00002/mlx5_1 +node00020/mlx5_1 .*<- broken$' "$scratch/text"
expect_match '^No answer from node00020/mlx5_1, which the subnet manager last saw on leaf008/2' "$scratch/text"

# Port 9 of LID 20 has bit errors, and is one of the cables to LID 22.
fabric_up "$cases/mixed.topo"
on_fabric --registers "$cases/mixed.registers" -- "$ibdiag" path 3 22 > "$scratch/text"
expect_match '^Highest BER, .*/9\b.*, 4e-12\.$' "$scratch/text"

fabric_up "$cases/mixed.topo" --no-sm
on_fabric -- "$ibdiag" smpquery nodedesc NODE002 > "$scratch/text"
expect_match 'node002 HCA-1' "$scratch/text"

# Port 1 of leaf1 is this host's own cable.
disable_on_terminal() {
  : > "$scratch/log"
  printf '%s\n' "$1" | script -qec "$(printf '%q ' "$lab" run "$fabric" --log "$scratch/log" -- "$ibdiag" ibportstate leaf1 1 disable)" /dev/null > "$scratch/text"
}
expect_status 255 disable_on_terminal n
expect_match 'would cut off this host' "$scratch/text"
expect_status 1 grep -q method=02 "$scratch/log"
# The change may cut off its own reply, so only the Set counts.
disable_on_terminal y || true
expect_match method=02 "$scratch/log"
