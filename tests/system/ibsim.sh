#!/bin/bash
# Under ibsim's own preloaded library, which has the short header, no RMPP and made-up
# descriptors, each kind of request gives what the reference gives.
# packages: ibsim-utils libumad2sim0 opensm python3
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"
fabric_up "$cases/mixed.topo"
reference=$("$lab" setup)
export IBSIM_SOCKNAME=lab-$fabric
cd "$scratch"

observe() {
  local status=0
  timeout 60 ibsim-run "$@" 2>/dev/null >raw || status=$?
  sed -E "s/(generated on |activity count ).*/\1/; s|^$reference/||" raw
  echo "[exit $status]"
}

# same STATUS TOOL ARGUMENTS...
same() {
  observe "$reference/$2" "${@:3}" >expected
  expect_match "^\[exit $1\]" expected
  observe "$ibdiag" "${@:2}" | diff expected - || fail "differs: ${*:2}"
}

same 0 smpquery nodeinfo 3
same 0 smpquery -D portinfo 0,1 1
same 0 smpquery -G nodedesc 0xb8599f0300001001
same 255 smpquery nodeinfo 333
same 0 smpdump 3 0x11
same 0 perfquery -E 3 1
same 0 sminfo
same 0 ibnetdiscover
same 0 ibroute 20
same 0 ibstat

echo "A server under the same library answers, and ends on SIGTERM"
# To get requests it must pose as a manager. OpenSM then queries it, which crashes the library if
# that happens while the library starts, so OpenSM is held until then.
opensm=$(cat "$reference/../../fabrics/$fabric/opensm.pid")
kill -STOP "$opensm"
SIM_HOST=H-b8599f0300002000 SIM_SET_ISSM=1 spawn ibsim-run "$ibdiag" ibsysstat -S 2>server.log
eventually grep -q serving server.log
kill -CONT "$opensm"
same 0 saquery -c
same 0 ibsysstat 3 host
kill "$pid"
expect_status 0 wait "$pid"
