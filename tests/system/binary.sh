#!/bin/bash
# The program runs as root and parses what any host sends, so the loader's defences must apply to it.
# It also needs no library that a bare system lacks.
# packages: binutils
# shellcheck source=tests/system/lib
. "$(dirname "$0")/lib"
cd "$scratch"
LC_ALL=C readelf --wide --file-header --program-headers --dynamic "$ibdiag" >headers

echo "It is position-independent"
expect_match '^ *Type: +DYN ' headers
expect_match '\(FLAGS_1\).* PIE' headers

echo "Its tables are filled in at the start and then made read-only, and its stack is not executable"
expect_match '^ *GNU_RELRO ' headers
expect_match '\(FLAGS\).* BIND_NOW' headers
expect_match '^ *GNU_STACK .* RW +0' headers

echo "It links libc, which lets a simulator preload itself, and no library but libc's own"
sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' headers >libraries
expect_match '^libc\.so\.' libraries
if grep -Ev '^(lib(c|m|dl|pthread|rt|util)|ld-linux.*|ld64)\.so\.' libraries; then
  fail "it needs the libraries above"
fi
