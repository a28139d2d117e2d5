#!/bin/bash
# `sample` around a job on a lab fabric: counters, resets, signals and exit statuses.
# packages: jq
# shellcheck source=tests/system/lib
. "$(dirname "$0")/lib"

fabric_up "$cases/mixed.topo"
sample=("$lab" run "$fabric" --log "$scratch/requests" -- "$ibdiag" sample --json --output "$scratch/report")

expect_report() {
  jq -e "$1" "$scratch/report" >/dev/null || fail "not $1: $(cat "$scratch/report")"
}

# job_setting COUNTER=VALUE: a job that sets a counter of the local port's switch port.
job_setting() {
  job=("$lab" console "$fabric" "PerformanceSet \"S-0c42a10300010000\"[1] $1")
}

echo "A job's traffic and errors are reported, from the peer's side too"
job_setting PortCountersExtended.PortRcvData=1000000000
"${sample[@]}" --peer -- "${job[@]}" >/dev/null
expect_report '.ports[0] | .transmit_bytes > 3.99e9 and .transmit_bytes < 4.01e9 and .receive_bytes < 1e6'
job_setting PortCounters.SymbolErrorCounter=50
"${sample[@]}" leaf1/1 -- "${job[@]}" >/dev/null
expect_report '.ports[0] | .errors == 50 and .reset == []'
job_setting PortCounters.SymbolErrorCounter=3
"${sample[@]}" 20/1 -- "${job[@]}" >/dev/null
expect_report '.ports[0] | .errors == 3 and .reset == ["symbol_error"]'

echo "The job keeps its streams and its status, and gets our signals"
[ "$(echo through | "${sample[@]}" node001 -- cat)" = through ] || fail "the job's streams were touched"
expect_status 9 "${sample[@]}" -- sh -c 'exit 9'
spawn "${sample[@]}" -- sh -c "touch '$scratch/started'; exec sleep 60"
eventually test -e "$scratch/started"
kill "$pid"
expect_status 143 wait "$pid"
expect_report '.exit_status == 143 and .ports[0].interval_seconds > 0'

echo "On a terminal, the job gets a SIGINT that did not come from the keyboard"
expect_status 130 script -qec "env --default-signal=INT '$ibdiag' sample --demo -- \
  sh -c 'sleep 0.5; kill -INT \$PPID; exec sleep 10'" /dev/null </dev/null >/dev/null

echo "A report to a standard stream is added to the job's log, and does not replace it"
for stream in - /dev/stdout /dev/stderr; do
  (cd "$scratch" && "$ibdiag" sample --demo --output "$stream" -- echo result >job.log 2>&1)
  expect_match '^result$' "$scratch/job.log"
  expect_match 'transmit bytes' "$scratch/job.log"
done

expect_match '^method=01 class=04' "$scratch/requests"
! grep -q '^method=02' "$scratch/requests" || fail "a Set was sent"
