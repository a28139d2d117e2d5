#!/bin/bash
# check --hosts on routes that OpenSM has made, with the reference's ibtracert following each one.
# packages: jq
# shellcheck source=lib
source "$(dirname "$0")/lib"

"$lab" tree 200 --radix 16 > "$scratch/tree.topo"
fabric_up "$scratch/tree.topo" -- -l 1
hosts='node00[003-005,011,090,150]'
run() { "$lab" run "$fabric" "$@"; }
job() { run "$@" -- "$ibdiag" check --json --interval 0 --skip firmware --hosts "$hosts" > "$scratch/job.json"; }
holds() { jq -e "$@" "$scratch/job.json" > /dev/null || fail "not $*: $(cat "$scratch/job.json")"; }

# Each port that sends to another switch, as `GUID PORT`, once for each route. A port has two LIDs.
run -- "$ibdiag" find --json "$hosts" | jq '.ports[].lid' > "$scratch/lids"
mapfile -t lids < "$scratch/lids"
for from in "${lids[@]}"; do
  for to in "${lids[@]}"; do
    [ "$from" = "$to" ] || printf '%s %s\n' "$from" "$to" "$from" $((to + 1))
  done
done > "$scratch/pairs"
run -- ibtracert --ports-file "$scratch/pairs" | awk -F '[][{}]' '
  /-> switch port/ { if (at) print at, $2; at = $4 }
  /^From/ { at = "" }' | sort | uniq -c | sort -rn > "$scratch/loads"

expect_status 0 job
holds --argjson routes "$(wc -l < "$scratch/pairs")" --argjson links "$(wc -l < "$scratch/loads")" \
  '.job | .routes == $routes and .links_used == $links and (.leaves | length) == 4'
jq -r '.job.crowded_links[] | "\(.routes) \(.from.node_guid) \(.from.port)"' "$scratch/job.json" > "$scratch/crowded"
[ "$(cut -d ' ' -f 1 "$scratch/crowded")" = "$(awk 'NR <= 10 { print $1 }' "$scratch/loads")" ] || fail "other loads"
while read -r link; do expect_match "^ *$link\$" "$scratch/loads"; done < "$scratch/crowded"

# The real SA gives a hung host's name, whether it is the job's or not.
expect_status 2 job --silent "${lids[1]}"
holds '[.findings[] | select(.severity != "info") | [.check, .job.hosts, .job.routes]] == [["unresponsive", ["node00004"], 20]]'
hosts='node00[003,005,011]'
expect_status 0 job --silent "${lids[1]}"
holds '.job.elsewhere.errors == 1'
run --silent "${lids[1]}" -- "$ibdiag" find node00004 > "$scratch/found" 2> /dev/null
expect_match '^node00004/mlx5_0 .* does not answer .* leaf001 +4 ' "$scratch/found"
