#!/bin/bash
# ibping and ibsysstat against the reference's in both roles, then the servers as services.
# packages: gcc libc6-dev python3
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"
fabric_up "$cases/mixed.topo"
cd "$scratch"
node=H-b8599f0300002000 lid=3

ours() { "$lab" run "$fabric" -- "$ibdiag" "$@"; }
reference() { "$lab" run "$fabric" -- "$@"; }
serve() { spawn "$lab" run "$fabric" --host "$node" --serve "$@" 2>server.log; }
stop() { kill "$pid" && expect_status "$1" wait "$pid"; }
without_times() { sed -E 's/[0-9]+(\.[0-9]{3}| ms)/T/g'; }
answers() { ours "$@" -t 200 "$lid" >/dev/null 2>&1; }

# What a client prints for each kind of request.
transcript() {
  local client=$1 tool=$2
  if [ "$tool" = ibping ]; then
    "$client" ibping "${@:3}" -c 1 "$lid" | without_times
    "$client" ibping "${@:3}" -f -c 50 "$lid" | without_times
  else
    for operation in ping host cpu; do "$client" ibsysstat "${@:3}" "$lid" "$operation"; done |
      sed -E 's/MHZ  [0-9.]+/MHZ  N/'
  fi
}

for line in 'ibping' 'ibsysstat' 'ibping -o 0xabcdef' 'ibsysstat -o 0xabcdef'; do
  read -ra command <<<"$line"
  probe=("${command[@]}")
  [ "${command[0]}" = ibsysstat ] || probe+=(-c 1)

  serve -- "${command[@]}" -S
  eventually answers "${probe[@]}"
  transcript reference "${command[@]}" >expected
  transcript ours "${command[@]}" | diff expected - || fail "our client differs: $line"
  stop 143

  serve -- "$ibdiag" "${command[@]}" -S
  eventually grep -q serving server.log
  transcript reference "${command[@]}" | diff expected - || fail "our server differs: $line"
  if answers "${probe[@]}" -o 7; then fail "another OUI was answered: $line"; fi
  stop 0
done

echo "A flood of malformed requests leaves the server's memory as it was"
cc -O1 -o flood "$root/tests/system/support/flood.c"
resident_kb() { awk '/RssAnon/ {print $2}' "/proc/$pid/status"; }
serve -- "$ibdiag" ibping -S
eventually grep -q serving server.log
reference ./flood 0x32 "$lid" 200
before=$(resident_kb)
reference ./flood 0x32 "$lid" 10000
[ "$(resident_kb)" -le $((before + 128)) ] || fail "the server grew from $before to $(resident_kb) kB"
server=$pid

echo "A signal ends a client with its summary"
spawn "$lab" run "$fabric" -- "$ibdiag" ibping "$lid" >pings
eventually grep -q Pong pings
stop 0
expect_match '[0-9]+ received, 0% packet loss' pings
pid=$server
stop 0

echo "A server tells systemd that it waits for its port, and then that it serves"
port=$scratch/sys/infiniband/mlx5_0/ports/1
"$root/tests/system/support/add-port" "$scratch/sys" mlx5_0 1 'state=1: DOWN'
spawn python3 -u -c '
import socket
manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
manager.bind("notify")
while True:
    print(manager.recv(4096).decode())' >notices
eventually test -S notify
NOTIFY_SOCKET=$scratch/notify serve --sysfs "$scratch/sys" -- "$ibdiag" ibping -S
eventually grep -q '^STATUS=waiting: .*mlx5_0 port 1 is down' notices
expect_match '^READY=1' notices
echo '4: ACTIVE' >"$port/state"
eventually grep -q '^STATUS=serving on mlx5_0 port 1$' notices
answers ibping -c 1 || fail "no reply once the port was up"
stop 0
eventually grep -q '^STOPPING=1' notices
