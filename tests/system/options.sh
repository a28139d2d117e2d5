#!/bin/bash
# Every option that a reference tool's -h lists is an option of ours, and takes a value if theirs does.
# packages: python3 perl
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"
python3 "$root/tests/system/support/compare_options.py" "$ibdiag" "$("$lab" setup)"
