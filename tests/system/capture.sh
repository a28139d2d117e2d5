#!/bin/bash
# tshark decodes what --pcap records, and finds no key in it.
# packages: python3 tshark
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"
fabric_up "$cases/mixed.topo"
cd "$scratch"
key=a5a5a5a5a5a5a5a5

# Every PortInfo that comes back holds the key, alone or as the first record of a table.
capture() {
  "$lab" run "$fabric" --patch "1:0x15:0=$key" --patch "3:0x12:4=$key" -- "$ibdiag" --pcap "$@" >out
}

# decode FILE FIELD...
decode() {
  local fields=("${@:2}")
  tshark -r "$1" -T fields -E separator=' ' "${fields[@]/#/-einfiniband.}" -e _ws.malformed 2>/dev/null >decoded
  if grep -qi malformed decoded; then fail "tshark finds $1 malformed"; fi
}

has_no_key() {
  expect_match "$key" out
  if od -An -v -tx1 "$1" | tr -d ' \n' | grep "$key" >/dev/null; then fail "$1 holds the key"; fi
}

capture lid.pcap smpquery -K -y "0x$key" portinfo 3 1
has_no_key lid.pcap
decode lid.pcap lrh.slid lrh.dlid mad.mgmtclass mad.method mad.attributeid portinfo.lid
expect_match '^1 3 0x01 0x01 0x0015 ' decoded
expect_match '^3 1 0x01 0x81 0x0015 0x0003' decoded

capture directed.pcap smpquery -D nodeinfo 0,1
decode directed.pcap mad.mgmtclass mad.method smpdirected.hopcount nodeinfo.nodeguid
expect_match '^0x81 0x81 0x01 0x0c42a10300010000' decoded

capture counters.pcap perfquery 3 1
decode counters.pcap mad.mgmtclass mad.method portcounters.portselect
expect_match '^0x04 0x81 0x01' decoded

capture table.pcap saquery --show_keys PIR
has_no_key table.pcap
decode table.pcap mad.mgmtclass mad.method rmpp.segmentnumber
expect_match '^0x03 0x92 0x00000001' decoded
expect_match '^0x03 0x92 0x00000005' decoded

"$ibdiag" --demo --pcap demo.pcap ibsysstat 3 cpu >out
decode demo.pcap mad.mgmtclass mad.method mad.attributeid
expect_match '^0x33 0x81 0x0012' decoded
