#!/bin/bash
# Every value that both ibdiag and NVIDIA's mstlink or mstreg print, on mixed.registers and on
# random registers. A second argument is the first of the four seeds.
# shellcheck source=lib
source "$(dirname "$0")/lib"

"$lab" setup --mstflint > /dev/null
fabric_up "$cases/mixed.topo"
fabric_up "$root/tests/system/support/registers.topo"
python3 -B "$root/tests/system/support/compare_registers.py" "$ibdiag" "${fabrics[@]}" "${2:-0}"
