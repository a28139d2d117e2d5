#!/bin/bash
# On a real kernel's ib_umad: ibping and ibsysstat against Debian's in both roles, replies longer
# than one MAD, a second server, malformed requests, and a device that goes and returns.
# packages: binutils busybox-static cpio gcc infiniband-diags iproute2 libc6-dev qemu-system-x86 xz-utils
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"

strip -o "$scratch/ibdiag" "$ibdiag"
cc -O1 -o "$scratch/flood" "$root/tests/system/support/flood.c"
"$root/tests/lab/kernel/boot" "$root/tests/system/support/kernel-guest" "$scratch/ibdiag" "$scratch/flood"
