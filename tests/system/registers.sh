#!/bin/bash
# link, cables, inventory and their checks on devices with NVIDIA's registers: what they find, what
# they send, and how they bear keys, snapshots and nonsense. registers-decoding.sh checks the values.
# packages: jq
# shellcheck source=lib
source "$(dirname "$0")/lib"
out=$scratch/out
log=$scratch/log
registers=(--registers "$cases/mixed.registers")
physical=module,ber,hardware,pcie
leaf=0x0c42a10300010000 spine=0x0c42a10300030000
# Every link of mixed.topo has an end on one of these switches.
commands=('link 20 21 22 23' cables inventory)

# expect_json FILTER: jq makes of $out the lines on the standard input, in any order.
expect_json() {
  diff <(sort) <(jq -r "$1" "$out" | sort) >&2 || fail "$1"
}

# expect_stats CONDITION: it holds for the lab's figures of the last run.
expect_stats() {
  jq -e "$1" "$scratch/stats" > /dev/null || fail "not $1: $(cat "$scratch/stats")"
}

fabric_up "$cases/mixed.topo"

# Each planted fault is found, and nothing else.
expect_status 2 run_gently "${registers[@]}" -- "$ibdiag" check --interval 0 --json > "$out"
expect_json '.findings[] | "\(.severity) \(.id)"' << FINDINGS
error ber:$leaf/9
warning module:$leaf/10
warning module:unread:cables:$leaf/11
info module:unplugged
error hardware:$spine:sensor0
warning hardware:$spine:fans
warning hardware:$spine:supply1
warning pcie:0xb8599f0300002000
FINDINGS
for said in 'lane 2 at leaf1/9.*LABCABLE0009' 'symbol BER is 4e-12' 'effective BER is 3e-9' '83.0 C' 'leaf1/3 has gone down 7 times' \
  '107.0 C' 'fan 3 .*900 rpm' 'supply 1 .*LABPSU000002' 'Gen3 x8'; do
  expect_match "$said" "$out"
done
# Without the module's readings, the bit errors alone give that cable away.
expect_status 2 run_gently "${registers[@]}" -- "$ibdiag" check --only ber --json > "$out"
expect_json '.findings[].id' <<< "ber:$leaf/9"$'\n'"ber:unread:cables:$leaf/11"

run_gently "${registers[@]}" -- "$ibdiag" link 20 21 22 23 --json > "$out" 2> /dev/null
expect_json '.links[] | . as $link | .faults[] | $link.ends[.end] as $at | "\($at.lid)/\($at.port) \(.symptom) \(.lane)"' << 'FAULTS'
20/9 dim_lane 2
20/9 bit_errors 2
20/9 bit_errors 2
20/10 hot null
FAULTS
expect_json '.links[].ends[] | select(.last_down) | "\(.lid)/\(.port) \(.last_down.reason) \(.link_downs)"' <<< '20/3 unplugged 7'
expect_json '.links[].ends[] | select(.unread // "" | test("busy")) | "\(.lid)/\(.port)"' <<< 20/11
# Port 2 of login01 must not be given the cable of its port 1.
expect_json '.links[].ends[] | select(.lid == 2) | .module' <<< null

run_gently "${registers[@]}" -- "$ibdiag" cables --json > "$out" 2> /dev/null
expect_json '[.cables[:2][] | "\(.verdict) \(.ends[.suspect_end].module.serial_number)"] | join(", ")' <<< 'error LABCABLE0009, warning LABCABLE0010'
expect_json '[.cables[2:][].verdict] | unique[]' <<< $'healthy\nunknown'

run_gently "${registers[@]}" -- "$ibdiag" inventory --json > "$out"
expect_json '.devices[] | "\(.lid) \(.faults[].part)"' <<< $'22 sensor0\n22 fans\n22 supply1'
expect_json '.devices[] | select(.pcie.active != .pcie.capable) | .lid' <<< 3

# They send only Gets. After the key and the block's number, a register's request has only its index.
for line in "${commands[@]}" 'link --interval 0.01 20/9' "check --only $physical"; do
  read -ra command <<< "$line"
  run_gently "${registers[@]}" --log "$log" -- "$ibdiag" "${command[@]}" > /dev/null 2>&1 || [ "${command[0]}" = check ]
done
! grep -Ev '^method=(01|12 class=03) ' "$log" || fail "a request is not a Get"
! grep 'class=0a' "$log" | grep -Ev 'attr=(0001|0017) .* body=$|attr=0051' || fail "another vendor attribute was asked for"
sed -nE 's/.* class=0a .* attr=0051 mod=0000(....) .* body=(0{24})?/\1 /p' "$log" | sort -u > "$out"
cat > "$scratch/allowed" << 'REQUESTS'
(500a|5002|503e|5031) 00..
5031 00..0000(0000000[136]|20000003)
5008 00..00(12|16|23)
900a (0000[0-3].)?
9003 0.
(9001|9007|9009|900d|9021|9050) ?
REQUESTS
! grep -Evxf "$scratch/allowed" "$out" || fail "a request has more than its index"
[ "$(cut -c-4 "$out" | uniq | wc -l)" = 13 ] || fail "not every register was asked for: $(cut -c-4 "$out" | uniq | xargs)"

# A device without registers is not asked for any. In mixed.registers the router even ignores the
# question of what it offers, and that SMP's three brief tries are all that `cables` waits for.
! grep -E 'attr=0051 .* lid=(4|5|7|8|21|23) ' "$log" || fail "a device without registers was asked for one"
run_gently "${registers[@]}" -- "$ibdiag" cables > /dev/null 2>&1
expect_stats '.timeouts <= 3'
# Where the old devices refuse what they lack, nothing waits. Nor does it for LID 6, which says that
# it has no registers and would ignore a request for one.
cat "$cases/mixed.registers" - > "$scratch/refusing" << 'REGISTERS'
4,8,21,23 0x0a:* - status=0x0c
4,8,21,23 1:0xff17 - status=0x0c
6 0x0a:0x17 - 128:00000020
REGISTERS
for line in "${commands[@]}" "check --only $physical"; do
  read -ra command <<< "$line"
  run_gently --registers "$scratch/refusing" --drop 0x0a:0x51@6 -- "$ibdiag" "${command[@]}" > /dev/null 2>&1 || [ "${command[0]}" = check ]
  expect_stats '.timeouts == 0 and .gmps > 40'
done

# With the keys, and from a snapshot, they print what they print on the open, live fabric.
eventually test -s "${LAB_HOME:-/tmp/ibdiag-lab}/fabrics/$fabric/neighbors"
"$lab" keys "$fabric" "$scratch/keys"
run_gently "${registers[@]}" -- "$ibdiag" snapshot "$scratch/snapshot" 2> /dev/null
for line in "${commands[@]}" "${commands[@]/%/ --json}" 'cables --csv' 'inventory --csv'; do
  read -ra command <<< "$line"
  run_gently "${registers[@]}" -- "$ibdiag" "${command[@]}" > "$scratch/live" 2> /dev/null
  expect_match 'LAB(CABLE0009|0000022)' "$scratch/live"
  run_gently "${registers[@]}" --keys -- "$ibdiag" "${command[@]}" --keys "$scratch/keys" 2> /dev/null | diff "$scratch/live" - || fail "$line with keys"
  "$ibdiag" "${command[@]}" --fabric "$scratch/snapshot" 2> /dev/null | diff "$scratch/live" - || fail "$line from a snapshot"
done

# Without the VS_Keys, check does not call the fabric healthy.
rm "$scratch/keys/guid2vskey"
expect_status 1 "$lab" run "$fabric" "${registers[@]}" --keys -- "$ibdiag" check --interval 0 --keys "$scratch/keys" --json > "$out"
expect_json '.findings[] | "\(.severity) \(.id | test(":unread:")) \(.advice | test("VS_Keys"))"' <<< 'warning true true'

# Registers of random bytes. Port mappings are then random too, so it is the adapters' modules that are read.
for seed in {0..9}; do
  for line in 'link 20' 'link 20 --interval 0.01' 'link 20 --json' cables 'cables --csv' inventory 'inventory --csv' "check --only $physical"; do
    read -ra command <<< "$line"
    status=0
    "$lab" run "$fabric" --registers "$scratch/refusing" --scramble 0x0a:0x51 --seed "$seed" -- "$ibdiag" "${command[@]}" > "$out" 2>&1 || status=$?
    [[ $status = 0 || (${command[0]} = check && $status -le 3) ]] || fail "status $status of $line with seed $seed: $(tail -n 5 "$out")"
    ! grep -a panicked "$out" || fail "a panic in $line with seed $seed"
    iconv -f UTF-8 -t UTF-8 "$out" > /dev/null || fail "$line with seed $seed is not UTF-8"
    ! LC_ALL=C.UTF-8 grep -naP '[\x00-\x09\x0b-\x1f\x7f-\x9f]' "$out" || fail "a control character in $line with seed $seed"
    cat "$out" >> "$scratch/scrambled"
  done
done
for row in '^Maker ' '^Rx power, lane 0 ' '^FEC histogram ' ' rpm'; do expect_match "$row" "$scratch/scrambled"; done

# A healthy tree raises nothing, and no node is asked for more than 2 registers at once. Requests of
# all classes are counted by bench/run: on a busy machine the engine adds its probes of late nodes.
"$lab" tree 32 --radix 8 > "$scratch/tree.topo"
fabric_up "$scratch/tree.topo"
registers=(--registers "$cases/tree.registers")
run_gently "${registers[@]}" -- "$ibdiag" check --only "$physical" --json > "$out"
expect_json '.findings, .summary.incomplete // [], (.summary.seen | .cable_readings, .sensors | .read == .expected and .read > 32) | tostring' <<< $'[]\n[]\ntrue\ntrue'
# The long service time fills the queues however slowly this machine sends.
slowly=(--model '20 10 100 50 8 20000')
run_gently "${registers[@]}" "${slowly[@]}" -- "$ibdiag" cables --json > "$out"
expect_json '(.cables | length), ([.cables[].verdict] | unique[])' <<< "$(($(grep -c '^\[' "$scratch/tree.topo") / 2))"$'\nhealthy'
expect_stats '.peak_registers_per_node == 2'
run_gently "${registers[@]}" "${slowly[@]}" -- "$ibdiag" link 33 --json > "$out"
expect_json '[.links[].verdict] | unique[]' <<< healthy
expect_stats '.peak_registers_per_node == 2'
run_gently "${registers[@]}" "${slowly[@]}" -- "$ibdiag" inventory --json > "$out"
expect_json '[.devices[] | .faults, .unread] | unique[] | tostring' <<< $'null\n[]'
expect_stats '.peak_registers_per_node == 1'
