#!/bin/bash
# A real slurmd, on loopback, runs dist/slurm/ibdiag-node-check on a host with made-up adapters.
# packages: slurmctld slurmd slurm-client python3
# shellcheck source=lib
source "$(dirname "$0")/lib"
fabric_up "$cases/mixed.topo" --no-sm
sys=$scratch/sys script=$scratch/ibdiag-node-check

# put DEVICE FILE TEXT: at once, since a check may be reading.
put() {
  echo "$3" > "$scratch/new"
  mv "$scratch/new" "$sys/infiniband/$1/ports/1/$2"
}

for number in 0 1 2 3; do
  "$root/tests/system/support/add-port" "$sys" "mlx5_$number" 1
  mkdir "$sys/infiniband/mlx5_$number/ports/1/counters"
  put "mlx5_$number" counters/symbol_error 0
done
put mlx5_3 state '1: DOWN'

"$lab" run "$fabric" --sysfs "$sys" -- "$ibdiag" check --local --adapters 3 --interval 0 > "$scratch/out" 2> "$scratch/err"
expect_match '^Healthy .* of 3 adapters: mlx5_\[0-2\]' "$scratch/out"
if grep 'lab: opened' "$scratch/err"; then fail "the check opened a device"; fi

mkdir "$scratch"/{bin,state,spool}
printf '#!/bin/bash\nexec %s "$@"\n' \
  "$(printf '%q ' env "PATH=$PATH" "LAB_HOME=${LAB_HOME:-/tmp/ibdiag-lab}" "$lab" run "$fabric" --sysfs "$sys" -- "$ibdiag")" > "$scratch/bin/ibdiag"
chmod +x "$scratch/bin/ibdiag"
ln -s "$root/dist/slurm/ibdiag-node-check" "$script"
export SLURM_CONF=$scratch/slurm.conf

# configure LINE...: the script's settings. Each of its runs adds a line to a file as it ends.
configure() {
  printf '%s\n' "export SLURM_CONF=$SLURM_CONF PATH=$scratch/bin:\$PATH" "trap 'echo >> $scratch/runs' EXIT" \
    'options=(--adapters 3 --interval 0.2)' "$@" > "$scratch/new.conf"
  mv "$scratch/new.conf" "$script.conf"
}
configure
: > "$scratch/runs"

read -r controller daemon < <(python3 -c '
import socket
print(*(held.getsockname()[1] for held in [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]))')
printf '%s\n' ClusterName=lab "SlurmctldHost=$(hostname -s)(127.0.0.1)" "SlurmctldPort=$controller" "SlurmdPort=$daemon" \
  AuthType=auth/none CredType=cred/none "SlurmUser=$(id -un)" "SlurmdUser=$(id -un)" MailProg=/bin/true MpiDefault=none \
  "StateSaveLocation=$scratch/state" "SlurmdSpoolDir=$scratch/spool" "SlurmctldPidFile=$scratch/slurmctld.pid" \
  "SlurmdPidFile=$scratch/slurmd.pid" CommunicationParameters=NoCtldInAddrAny,NoInAddrAny ProctrackType=proctrack/pgid \
  "HealthCheckProgram=$script" HealthCheckInterval=2 \
  "NodeName=gpu01 NodeHostname=$(hostname -s) NodeAddr=127.0.0.1" "PartitionName=all Nodes=gpu01" > "$SLURM_CONF"
spawn slurmctld -D -c > "$scratch/slurmctld.log" 2>&1
slurmctld=$pid
eventually scontrol ping > /dev/null 2>&1
spawn slurmd -D -N gpu01 > "$scratch/slurmd.log" 2>&1
slurmd=$pid

# A star only says that the node has yet to be pinged.
node() { sinfo --noheader --Node --format '%T|%E' | tr -d '*'; }
is() { [ "$(node)" = "$1" ]; }
has_run() { [ "$(wc -l < "$scratch/runs")" -ge "$1" ]; }
# stays STATE: through one whole run, and one that may be under way.
stays() {
  eventually has_run $(($(wc -l < "$scratch/runs") + 2))
  is "$1" || fail "the node is '$(node)', not '$1'"
}

eventually is 'idle|none'
stays 'idle|none'
put mlx5_1 counters/link_downed 1
put mlx5_1 state '1: DOWN'
eventually is 'drained|ibdiag: mlx5_1 down'
put mlx5_2 rate '100 Gb/sec (2X HDR)'
eventually is 'drained|ibdiag: mlx5_1 down; mlx5_2 at 2xHDR, not 4xHDR'
put mlx5_1 state '4: ACTIVE'
put mlx5_2 rate '200 Gb/sec (4X HDR)'
eventually is 'idle|none'

# For the rest the script is run from here, to save waiting. Slurm's own runs would race with these.
sed -i '/^HealthCheck/d' "$SLURM_CONF"
scontrol reconfigure
is_quiet() {
  local before
  before=$(wc -l < "$scratch/runs")
  sleep 3
  ! has_run $((before + 1))
}
eventually is_quiet

# leaves STATE [STATUS]
leaves() {
  expect_status "${2:-0}" env -i SLURMD_NODENAME=gpu01 "$script" 2> "$scratch/err"
  is "$1" || fail "the node is '$(node)', not '$1': $(cat "$scratch/err")"
}

scontrol update NodeName=gpu01 State=DRAIN Reason='new DIMMs [ticket 7]'
leaves 'drained|new DIMMs [ticket 7]'
put mlx5_0 lid 0x0
leaves 'drained|new DIMMs [ticket 7]'
scontrol update NodeName=gpu01 State=UNDRAIN

configure 'options=(--adaptors 3)'
leaves 'idle|none' 1
expect_match 'could not check' "$scratch/err"
configure undrain=no
leaves 'drained|ibdiag: mlx5_0 no LID'
put mlx5_0 lid 0x1
leaves 'drained|ibdiag: mlx5_0 no LID'
put mlx5_2 rate '100 Gb/sec (2X HDR)'
configure drain_on_warnings=true
leaves 'drained|ibdiag: mlx5_0 no LID' 1
configure drain_on_warnings=no
put mlx5_0 lid unknown
leaves 'drained|ibdiag: mlx5_0 no LID'
put mlx5_0 lid 0x1
leaves 'idle|none'
put mlx5_2 rate '200 Gb/sec (4X HDR)'

# A counter that is a pipe makes the check wait, as hung firmware would.
counter=$sys/infiniband/mlx5_0/ports/1/counters/symbol_error
hang() { rm "$counter" && mkfifo "$counter"; }
# answer FIRST LATER: gives one value to the check that waits, and the other from then on.
answer() { { put mlx5_0 counters/symbol_error "$2" && echo "$1"; } > "$counter"; }

configure
hang
spawn answer 0 9
leaves 'drained|ibdiag: mlx5_0 SymbolErrorCounter rising'
# The counter now stands still.
leaves 'drained|ibdiag: mlx5_0 SymbolErrorCounter rising'
scontrol update NodeName=gpu01 State=UNDRAIN

configure time_limit=1
hang
leaves 'drained|ibdiag: no answer from the adapters in 1 s'
answer 9 9

# They write to the scratch folder as they end.
kill "$slurmd" "$slurmctld"
wait "$slurmd" "$slurmctld" || true
