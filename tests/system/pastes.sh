#!/bin/bash
# rdma-core's iblinkinfo, read back, gives each lab fabric's links, rates and port states. What the
# tools say of a silent node on standard error reads back as the same gaps as on the live fabric.
# packages: jq
# shellcheck source=lib
source "$(dirname "$0")/lib"
cd "$scratch"

live() { "$lab" run "$fabric" "$@"; }
saved() { "$ibdiag" --fabric "$@" 2>stderr || fail "$*: $(cat stderr)"; }
# A row for each port, without the remarks and a director's sockets. Those follow from what the ports
# support and from the switch's model, which the listing lacks.
rows() { grep -F '==(' | sed -E 's/" \(( |Could be).*\)$/"/; s/\[[ 0-9]{2}\]//g' | sort; }
# A row for each end of each cable.
cables() { grep -F ' - ' | grep -F "' )" | sed 's/^RT/CA/; s/ - RT / - CA /' | sort; }

# reads_back EFFECT...
reads_back() {
  live "$@" -- iblinkinfo -t 50 -l 2>/dev/null | rows >expected-rows
  live "$@" -- ibnetdiscover -t 50 -p 2>/dev/null | cables >expected-cables
  [ -s expected-cables ] || fail "the reference finds no cables"
  for form in "" -p -l "-l -p"; do
    read -ra words <<<"$form"
    live "$@" -- iblinkinfo -t 50 "${words[@]}" >listing 2>&1
    saved listing iblinkinfo -l | rows | diff expected-rows - || fail "ports differ: $form"
    saved listing ibnetdiscover -p | cables | diff expected-cables - || fail "cables differ: $form"
  done
}

gaps() { jq -r '.gaps[] | "\(.name) \(.port) \(.missing)"' | sort; }

# same_gaps WHOSE EFFECT...: in captures of "theirs", "ours" or both.
same_gaps() {
  local effects=("${@:2}")
  live "${effects[@]}" -- "$ibdiag" ibnetdiscover -t 50 --json 2>/dev/null | gaps >expected-gaps
  [ -s expected-gaps ] || fail "no gaps with ${effects[*]}"
  for command in ibnetdiscover "ibnetdiscover -g" "ibnetdiscover -p" iblinkinfo "iblinkinfo -l"; do
    read -ra words <<<"$command -t 50"
    for whose in $1; do
      if [ "$whose" = ours ]; then program=("$ibdiag"); else program=(); fi
      live "${effects[@]}" -- "${program[@]}" "${words[@]}" >capture 2>&1
      saved capture ibnetdiscover --json | gaps | diff expected-gaps - ||
        fail "gaps differ: $whose, $command, ${effects[*]}"
    done
  done
}

"$lab" tree 60 >tree.topo
for topology in "$cases"/*.topo tree.topo; do
  fabric_up "$topology"
  reads_back
done

fabric_up "$cases/mixed.topo"
same_gaps "theirs ours" --silent 22
same_gaps "theirs ours" --drop 1:0x10@23
same_gaps theirs --drop 1:0x15@4
# ibdiag names that adapter by its node GUID, which `-p` lacks. So it is only quoted.
live --drop 1:0x15@4 -- "$ibdiag" ibnetdiscover -p -t 50 >capture 2>&1
saved capture ibswitches >/dev/null
expect_match 'the tool complained: node002 .* no answer to PortInfo' stderr

"$lab" console "$fabric" 'Unlink "S-0c42a10300010000"[9]' >/dev/null
reads_back --silent 5 --patch 1:0x15/3@20:33=32
for state in 'Down/ Polling' 'Down/Disabled' 'Port not available'; do
  expect_match "$state" listing
done
expect_status 2 "$ibdiag" --fabric listing check >report 2>stderr
expect_match 'does not answer, though the link is up' report

for part in --switches-only --cas-only -d "-l -d" "-l --switches-only" "-S 0x0002c90300020000"; do
  read -ra words <<<"$part"
  live -- iblinkinfo "${words[@]}" >listing
  ! "$ibdiag" --fabric listing ibswitches >/dev/null 2>stderr || fail "$part reads as a fabric"
  expect_match 'line [0-9]+: .*save all the output of' stderr
done
