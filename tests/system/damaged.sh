#!/bin/bash
# Hung and stalled nodes under the limits of Linux 6.17, and replies that are lost.
# packages: jq
# shellcheck source=lib
source "$(dirname "$0")/lib"
out=$scratch/out

# Hosts have LIDs 1 to 400, leaves 401 to 420 and spines 421 to 440. A shorter timeout saves time.
"$lab" tree 400 > "$scratch/tree.topo"
fabric_up "$scratch/tree.topo"

# expect_hosts COUNT EFFECT...
expect_hosts() {
  run_gently --timed "${@:2}" -- "$ibdiag" ibhosts -t 300 > "$out" 2> /dev/null
  [ "$(wc -l < "$out")" = "$1" ] || fail "$(wc -l < "$out") hosts, not $1, with ${*:2}"
}

expect_hosts 400 --silent 422 --silent 425 --silent 430
mapfile -t hung < <(printf -- '--silent=%d\n' $(seq 2 2 400))
expect_hosts 200 "${hung[@]}"

# A stalled switch gets two requests with their repeats, and two trials.
expect_hosts 380 --drop 1:0x15@407 --log "$scratch/log"
# Its route is the one by which it was asked for PortInfo and never answered, and so the most repeated.
route=$(grep 'attr=0015' "$scratch/log" | sort | uniq -c | sort -rn | awk 'NR == 1 { print $10 }')
[ "$(grep -c "attr=0015 .* $route " "$scratch/log")" = 10 ] || fail "$(grep "attr=0015 .* $route " "$scratch/log")"
[ "$(jq .peak_in_flight "$scratch/stats")" -le $((16 + 5)) ] || fail "$(cat "$scratch/stats")"

# most_sets PROGRAM...: how often a reset is sent at most, when replies are lost.
most_sets() {
  for seed in $(seq 12); do
    : > "$scratch/log"
    "$lab" run "$fabric" --scramble 1:0x15 --loss 0.5 --seed "$seed" --log "$scratch/log" -- "$@" 401 1 reset &> /dev/null || true
    grep -c method=02 "$scratch/log" || true
  done | sort -n | tail -n 1
}
[ "$(most_sets "$ibdiag" ibportstate) $(most_sets ibportstate)" = "3 3" ] || fail "a Set is not repeated as the reference does it"

# Agents that answer one request at a time, each after two timeouts. rdma-core just manages that.
"$lab" tree 3 --radix 4 > "$scratch/small.topo"
fabric_up "$scratch/small.topo"
run_gently --model '20 10 300000 300000 8' -- "$ibdiag" ibhosts -t 150 > "$out" 2> "$scratch/err"
[ "$(wc -l < "$out")" = 3 ] && [ ! -s "$scratch/err" ] || fail "$(cat "$out" "$scratch/err")"
